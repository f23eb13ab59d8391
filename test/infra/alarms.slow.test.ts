import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { App, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { powertools } from "../../lib/aws/telemetry.js";
import { PaidOnce } from "../../lib/infra/index.js";
import { scratchFolder } from "./scratch.js";
import { flat, propertiesOf } from "./template.js";

const ROOT = join(import.meta.dirname, "../..");
const { folder } = scratchFolder();
const read = (file) => readFileSync(join(ROOT, file), "utf8");

let template: Template;
const alarms = (name = "") => propertiesOf(template, "AWS::CloudWatch::Alarm", `ShopAlarms${name}`);
const metricsOf = (alarm) => alarm.Metrics?.flatMap(({ MetricStat }) => MetricStat?.Metric ?? []) ?? [alarm];

beforeAll(() => {
  const stack = new Stack(new App({ outdir: folder }), "Stack");
  new PaidOnce(stack, "Shop", { deploymentName: "shop" });
  template = Template.fromStack(stack);
});

/** The code of the files that publish metrics, less its comments. */
function measuringCode() {
  return readdirSync(join(ROOT, "lib"), { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(".ts"))
    .map((file) => read(`lib/${file}`))
    .filter((code) => code.includes("telemetry.measure("))
    .join("\n")
    .replace(/\/\/.*|\/\*[\s\S]*?\*\//g, "");
}

function expectPublished(names) {
  const code = measuringCode();
  expect(names.length).toBeGreaterThan(10);
  expect(names.filter((name) => !new RegExp(`\\b${name}: |"${name}"`).test(code))).toEqual([]);
}

describe("the alarms", () => {
  it.each([
    ["DeadLetters", "ApproximateNumberOfMessagesVisible ApproximateNumberOfMessagesVisible", 1],
    ["DeadEvents", "DeadEvents", 1],
    ["UnfinishedEvent", "OldestUnfinishedSeconds", 1800],
    ["WaitingEvent", "OldestWaitingSeconds", 3600],
    ["UnmatchedSubscriptions", "UnmatchedSubscriptions", 1],
    ["IngestErrors", "DeliveryFailures Errors Throttles", 1],
    ["BadSignatures", "BadSignatures", 5],
    ["UnlistedSender", "UnlistedSenders", 1],
    ["MissedEvents", "MissedEvents", 1],
    ["BackfillBehind", "BackfillLagSeconds", 14_400],
    ["SweeperFailing", "SweepFailures", 1],
    ["OrderPaidTwice", "OrdersPaidTwice", 1],
    ["DestinationFailing", "OldestFailingOutboxSeconds", 3600],
    ["OutOfAttempts", "FailedOutboxRows HeldOutboxRows", 1],
  ])("%s fires when %s reaches %i, and not on silence", (name, metrics, Threshold) => {
    const [alarm] = alarms(name);
    expect(metricsOf(alarm).map(({ MetricName }) => MetricName)).toEqual(metrics.split(" "));
    const ComparisonOperator = "GreaterThanOrEqualToThreshold";
    expect(alarm).toMatchObject({ Threshold, ComparisonOperator, TreatMissingData: "notBreaching" });
  });

  it("take 15 minutes of silence for a stopped sweeper", () => {
    const silence = { ComparisonOperator: "LessThanThreshold", Threshold: 1, TreatMissingData: "breaching" };
    expect(alarms("SweeperStopped")).toMatchObject([
      {
        // Without FILL, CloudWatch would look back five periods for a value.
        Metrics: [{ Expression: "FILL(m0, 0)" }, { MetricStat: { Metric: { MetricName: "Sweeps" }, Period: 300 } }],
        EvaluationPeriods: 3,
        ...silence,
      },
    ]);
  });

  it("do not add up an age that is measured each minute", () => {
    const ages = alarms().filter(({ MetricName }) => MetricName?.endsWith("Seconds"));
    expect(ages.map(({ Statistic }) => Statistic)).toEqual(Array(4).fill("Maximum"));
  });

  it("watch metrics that the functions publish, under the namespace and dimension that they use", () => {
    const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
    powertools("shop").measure({ Sweeps: 1 });
    const line = JSON.parse(write.mock.calls[0][0]);
    write.mockRestore();
    const [{ Namespace, Dimensions }] = line._aws.CloudWatchMetrics;
    const published = { Namespace, Dimensions: Dimensions.flat().map((Name) => ({ Name, Value: line[Name] })) };
    const ours = alarms()
      .flatMap(metricsOf)
      .filter((metric) => !metric.Namespace.startsWith("AWS/"));
    expect(ours).toMatchObject(ours.map(() => published));
    expectPublished(ours.map(({ MetricName }) => MetricName));
  });

  it("each link to a section of the runbook", () => {
    const headings = [...read("docs/runbook.md").matchAll(/^#+ (.*)/gm)];
    const links = headings.map(([, text]) => `docs/runbook.md#${text.toLowerCase().replaceAll(" ", "-")}`);
    const linked = alarms().map(({ AlarmDescription }) => AlarmDescription.split(" ").at(-1));
    expect(new Set(linked).size).toBe(15);
    expect(links).toEqual(expect.arrayContaining(linked));
  });

  it("go to a topic that this account's CloudWatch may publish to", () => {
    expect(new Set(alarms().map(({ AlarmActions }) => AlarmActions.map(flat).join()))).toEqual(
      new Set(["<ShopAlarmsTopic>"]),
    );
    expect(alarms().map(({ OKActions }) => OKActions)).toEqual(alarms().map(({ AlarmActions }) => AlarmActions));
    expect(propertiesOf(template, "AWS::SNS::TopicPolicy")[0].PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({
        Effect: "Allow",
        Principal: { Service: "cloudwatch.amazonaws.com" },
        Condition: { StringEquals: { "aws:SourceAccount": { Ref: "AWS::AccountId" } } },
      }),
    );
    template.resourceCountIs("AWS::SNS::Subscription", 0);
  });

  it("read as many metrics as the cost in the docs says", () => {
    expect(read("docs/how-it-works.md")).toContain(
      `| Metrics read by alarms | ${alarms().flatMap(metricsOf).length} |`,
    );
  });
});

it("shows published metrics on a dashboard that fits the free allowance", () => {
  const { widgets } = JSON.parse(flat(propertiesOf(template, "AWS::CloudWatch::Dashboard")[0].DashboardBody));
  const metrics = widgets.flatMap(({ properties }) => properties.metrics ?? []);
  expect(metrics.length).toBeLessThanOrEqual(50);
  expectPublished(metrics.filter(([namespace]) => namespace === "paidonce").map(([, name]) => name));
});

describe("the policies for people", () => {
  function allowedBy(policy) {
    const [{ PolicyDocument }] = propertiesOf(template, "AWS::IAM::ManagedPolicy", `Shop${policy}`);
    const allowed = {};
    for (const { Action, Resource } of PolicyDocument.Statement) {
      const actions = [Action].flat().map((action) => action.split(":")[1]);
      for (const arn of [Resource].flat().map(flat))
        allowed[arn] = [...actions, ...(allowed[arn]?.split(" ") ?? [])].sort().join(" ");
    }
    return allowed;
  }
  const each = (resources, actions) => Object.fromEntries(resources.map((resource) => [resource, actions]));
  const ids = (names) => names.split(" ").map((name) => `<Shop${name}>`);
  const shared = {
    "<AWS::StackId>": "DescribeStacks",
    ...each(["<ShopTable>/index/due", "<ShopTable>/index/object", "<ShopTable>/index/time"], "Query Scan"),
    ...each(
      ids("IngestLogs ConsumerLogs DispatcherLogs SweeperLogs ApiLogs GatewayAccessLog"),
      "DescribeLogStreams FilterLogEvents GetLogEvents GetQueryResults StartQuery",
    ),
  };

  it("let operators run the command line and the console's redrive, read the logs, and no more", () => {
    expect(allowedBy("Operator")).toEqual({
      ...shared,
      "*": "DescribeLogGroups GetAccountSettings ListQueues",
      "<ShopTable>":
        "BatchGetItem ConditionCheckItem DeleteItem DescribeContinuousBackups DescribeTable DescribeTimeToLive " +
        "GetItem PutItem Query Scan UpdateItem",
      ...each(ids("EventsQueue OutboxQueue"), "GetQueueAttributes GetQueueUrl SendMessage"),
      ...each(
        ids("EventsDeadLetters OutboxDeadLetters"),
        "CancelMessageMoveTask DeleteMessage GetQueueAttributes GetQueueUrl ListDeadLetterSourceQueues " +
          "ListMessageMoveTasks ReceiveMessage StartMessageMoveTask",
      ),
      ...each(
        ids("WebhookSecret StripeKey ApiToken ReadToken SpendToken NotifySecret"),
        "DescribeSecret GetSecretValue PutSecretValue",
      ),
    });
  });

  it("let support staff read, but no secret and no message", () => {
    expect(allowedBy("Support")).toEqual({
      ...shared,
      "*": "DescribeLogGroups",
      "<ShopTable>": "BatchGetItem DescribeContinuousBackups DescribeTable DescribeTimeToLive GetItem Query Scan",
      ...each(ids("EventsQueue OutboxQueue"), "GetQueueAttributes GetQueueUrl"),
      ...each(ids("EventsDeadLetters OutboxDeadLetters"), "GetQueueAttributes GetQueueUrl ListMessageMoveTasks"),
    });
  });
});
