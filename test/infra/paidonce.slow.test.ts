import { App, CfnParameter, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { DomainName } from "aws-cdk-lib/aws-apigatewayv2";
import { Certificate } from "aws-cdk-lib/aws-certificatemanager";
import { Table } from "aws-cdk-lib/aws-dynamodb";
import { AccountRootPrincipal, Role } from "aws-cdk-lib/aws-iam";
import { Key } from "aws-cdk-lib/aws-kms";
import { RetentionDays } from "aws-cdk-lib/aws-logs";
import { beforeAll, describe, expect, it } from "vitest";
import { deploymentsIn } from "../../lib/cli/stack.js";
import { PaidOnce } from "../../lib/infra/index.js";
import { scratchFolder } from "./scratch.js";
import { flat, permissionsOf, propertiesOf } from "./template.js";

const { folder } = scratchFolder();
const newStack = () => new Stack(new App({ outdir: folder }), "Shop");

describe("two constructs in one stack", () => {
  let template: Template;
  let live: PaidOnce;
  let restored: PaidOnce;
  const all = (type, id) => propertiesOf(template, type, id);

  beforeAll(() => {
    const stack = newStack();
    const certificate = new Certificate(stack, "Certificate", { domainName: "pay.example.com" });
    live = new PaidOnce(stack, "Live", {
      mode: "live",
      batchSize: 10,
      dashboard: false,
      alarmEmail: new CfnParameter(stack, "OnCall").valueAsString,
      runbookUrl: "https://example.com/runbook",
      maxConcurrency: 50,
      maxDispatchers: 20,
      throttle: { rateLimit: 20 },
      logRetention: RetentionDays.ONE_WEEK,
      apiAuthorization: "iam",
      encryptionKey: new Key(stack, "Key"),
      domainName: new DomainName(stack, "Domain", { domainName: "pay.example.com", certificate }),
    });
    restored = new PaidOnce(stack, "Restored", { table: Table.fromTableName(stack, "Backup", "from-backup") });
    const role = (id) => new Role(stack, id, { assumedBy: new AccountRootPrincipal() });
    live.grantInvoke(role("Signer"));
    restored.grantInvoke(role("Bearer"));
    live.grantRead(role("SignsReads"));
    live.grantSpend(role("SignsSpends"));
    restored.grantRead(role("BearsReads"));
    restored.grantSpend(role("BearsSpends"));
    restored.grantRedrive(role("Operator"));
    template = Template.fromStack(stack);
  });

  it("can each be found by the command line", () => {
    const Outputs = Object.entries(template.findOutputs("*")).map(([OutputKey, { Value }]) => ({
      OutputKey,
      OutputValue: flat(Value),
    }));
    expect(Object.fromEntries(deploymentsIn({ Outputs }))).toMatchObject({
      Live: { Mode: "live", TableName: "<LiveTable>" },
      Restored: { Mode: "test", TableName: "from-backup" },
    });
  });

  it("share no mode, log group or metric", () => {
    const modes = (id) => all("AWS::Lambda::Function", id).map((fn) => fn.Environment.Variables.PAIDONCE_MODE);
    expect([...new Set(modes("Live")), ...new Set(modes("Restored"))]).toEqual(["live", "test"]);
    const logName = (id) => flat(all("AWS::Logs::LogGroup", `${id}Gateway`)[0].LogGroupName);
    expect(logName("Live")).not.toBe(logName("Restored"));
    expect(live.metric("Any")).toMatchObject({ namespace: "paidonce", dimensions: { service: "Shop/Live" } });
    expect(restored.metric("Any").dimensions).toEqual({ service: "Shop/Restored" });
  });

  it("check senders in live mode, and fetch no list in test mode", () => {
    const urls = (id) =>
      all("AWS::Lambda::Function", id).flatMap((fn) => fn.Environment.Variables.PAIDONCE_ADDRESS_LIST_URL ?? []);
    expect(urls("Live")).toEqual(Array(2).fill(expect.stringContaining("ips_webhooks.json")));
    expect(urls("Restored")).toEqual(["off", "off"]);
  });

  it("have a dashboard unless told not to, and link to the runbook where it is", () => {
    expect(["Live", "Restored"].map((id) => all("AWS::CloudWatch::Dashboard", id).length)).toEqual([0, 1]);
    const [{ AlarmDescription }] = all("AWS::CloudWatch::Alarm", "LiveAlarmsDeadEvents");
    expect(AlarmDescription).toMatch(/^Shop\/Live: .* https:\/\/example.com\/runbook#dead-events$/);
  });

  it("let operators use a customer's key", () => {
    const [{ PolicyDocument }] = all("AWS::IAM::ManagedPolicy", "LiveOperator");
    const onKey = PolicyDocument.Statement.filter(({ Resource }) => flat(Resource) === "<Key>");
    expect(onKey.map(({ Action }) => Action)).toEqual([["kms:Decrypt", "kms:GenerateDataKey"]]);
  });

  it("take their own limits", () => {
    expect(all("AWS::Lambda::EventSourceMapping", "Live")).toMatchObject([
      { BatchSize: 10, ScalingConfig: { MaximumConcurrency: 50 } },
      { BatchSize: 1, ScalingConfig: { MaximumConcurrency: 20 } },
    ]);
    const [consumer] = all("AWS::Lambda::Function", "LiveConsumer");
    expect(consumer.Environment.Variables.PAIDONCE_STRIPE_CALLS_PER_SECOND).toBe("1");
    const [stage] = all("AWS::ApiGatewayV2::Stage", "Live");
    expect(stage.DefaultRouteSettings).toEqual({ ThrottlingRateLimit: 20, ThrottlingBurstLimit: 1000 });
    const days = (id) => [...new Set(all("AWS::Logs::LogGroup", id).map((group) => group.RetentionInDays))];
    expect([days("Live"), days("Restored")]).toEqual([[7], [90]]);
  });

  it("ask for an IAM signature on /v1 alone, and only when told to", () => {
    const signed = (id) => all("AWS::ApiGatewayV2::Route", id).filter((route) => route.AuthorizationType === "AWS_IAM");
    expect(signed("Live").map((route) => route.RouteKey)).toEqual(["ANY /v1/{proxy+}", "ANY /spend/v1/{proxy+}"]);
    expect(signed("Restored")).toEqual([]);
    const told = (id) => all("AWS::Lambda::Function", `${id}Api`)[0].Environment.Variables.PAIDONCE_API_AUTHORIZATION;
    expect([told("Live"), told("Restored")]).toEqual(["iam", "token"]);
  });

  it("let a caller in by its signature or by the token", () => {
    expect(Object.entries(permissionsOf(template, "Signer"))).toEqual([
      [expect.stringMatching(/<LiveGatewayHttpApi>\/\*\/\*\/v1\/\*$/), ["execute-api:Invoke"]],
      [expect.stringMatching(/<LiveGatewayHttpApi>\/\*\/\*\/spend\/v1\/\*$/), ["execute-api:Invoke"]],
    ]);
    expect(permissionsOf(template, "Bearer")).toEqual({
      "<RestoredApiToken>": ["secretsmanager:DescribeSecret", "secretsmanager:GetSecretValue"],
    });
  });

  it("give a limited caller its own token and no other", () => {
    expect(["BearsReads", "BearsSpends"].map((role) => Object.keys(permissionsOf(template, role)))).toEqual([
      ["<RestoredReadToken>"],
      ["<RestoredSpendToken>"],
    ]);
    expect(restored.spendUrl).toBe(restored.apiUrl);
  });

  it.each([
    ["GET /v1/accounts/ann", true, true],
    ["POST /spend/v1/accounts/ann/spend", false, true],
    ["GET /spend/v1/accounts/ann", false, true],
    ["POST /v1/accounts/ann/adjust", false, false],
    ["POST /v1/accounts/ann/adjust?/spend", false, false],
    ["POST /v1/accounts/ann/GET/v1/x/adjust", false, false],
    ["POST /v1/accounts/ann/POST/spend/v1/x/adjust", false, false],
  ])("let %s be signed by a reader: %s, and by a spender: %s", (call, ...expected) => {
    // As IAM matches: a star stands for anything, slashes too.
    const matches = (arn) => {
      const pattern = arn.split("<LiveGatewayHttpApi>")[1].replace("$", "\\$").replaceAll("*", ".*");
      return new RegExp(`^${pattern}$`).test(`/$default/${call.replace(" ", "")}`);
    };
    const may = (role) => Object.keys(permissionsOf(template, role)).some(matches);
    expect(["SignsReads", "SignsSpends"].map(may)).toEqual(expected);
    expect(flat(Stack.of(live).resolve(live.spendUrl))).toBe("https://<Domain>/spend");
  });

  it("let support staff use a customer's key through DynamoDB alone", () => {
    const [{ PolicyDocument }] = all("AWS::IAM::ManagedPolicy", "LiveSupport");
    expect(PolicyDocument.Statement.filter(({ Resource }) => flat(Resource) === "<Key>")).toMatchObject([
      { Action: "kms:Decrypt", Condition: { StringLike: { "kms:ViaService": "dynamodb.*.amazonaws.com" } } },
    ]);
  });

  it("keep their secrets only in live mode", () => {
    const kept = template.findResources("AWS::SecretsManager::Secret", { UpdateReplacePolicy: "Retain" });
    expect(Object.keys(kept).map((id) => id.slice(0, 4))).toEqual(Array(6).fill("Live"));
  });

  it("let an operator redrive both kinds of dead letter", () => {
    const onDeadLetters = ["StartMessageMoveTask", "ReceiveMessage", "DeleteMessage", "GetQueueAttributes"];
    expect(permissionsOf(template, "Operator")).toEqual({
      "<RestoredEventsDeadLetters>": expect.arrayContaining(onDeadLetters.map((action) => `sqs:${action}`)),
      "<RestoredEventsQueue>": expect.arrayContaining(["sqs:SendMessage"]),
      "<RestoredOutboxDeadLetters>": expect.arrayContaining(onDeadLetters.map((action) => `sqs:${action}`)),
      "<RestoredOutboxQueue>": expect.arrayContaining(["sqs:SendMessage"]),
    });
  });

  it.each([
    ["metricEventBacklog", "<LiveEventsQueue>"],
    ["metricEventDeadLetters", "<LiveEventsDeadLetters>"],
    ["metricOutboxBacklog", "<LiveOutboxQueue>"],
    ["metricOutboxDeadLetters", "<LiveOutboxDeadLetters>"],
  ])("have %s count the messages of %s", (method, queue) => {
    const { metricName, statistic, dimensions } = live[method]();
    expect([metricName, statistic]).toEqual(["ApproximateNumberOfMessagesVisible", "Maximum"]);
    expect(flat(Stack.of(live).resolve(dimensions.QueueName))).toBe(queue);
  });

  it("take an address for the alarms that is known only at the deploy", () => {
    expect(all("AWS::SNS::Subscription", "Live").map(({ Endpoint }) => flat(Endpoint))).toEqual(["<OnCall>"]);
  });

  it("keep a customer's key off the logs and the topic, since its policy may not let CloudWatch in", () => {
    expect(all("AWS::Logs::LogGroup", "Live").map(({ KmsKeyId }) => KmsKeyId)).toEqual(Array(6).fill(undefined));
    expect(all("AWS::SNS::Topic", "Live").map((topic) => topic?.KmsMasterKeyId)).toEqual([undefined]);
  });

  it("encrypt the table, the queues and the secrets with a customer's key, which every function may use", () => {
    const keys = [
      ...all("AWS::DynamoDB::Table", "Live").map((table) => table.SSESpecification.KMSMasterKeyId),
      ...all("AWS::SQS::Queue", "Live").map((queue) => queue.KmsMasterKeyId),
      ...all("AWS::SecretsManager::Secret", "Live").map((secret) => secret.KmsKeyId),
    ];
    expect(keys.map(flat)).toEqual(Array(11).fill("<Key>"));
    for (const name of ["Ingest", "Consumer", "Dispatcher", "Sweeper", "Api"]) {
      expect(permissionsOf(template, `Live${name}Role`)["<Key>"]).toEqual(["kms:Decrypt", "kms:GenerateDataKey"]);
    }
  });

  it("serve at the root of a custom domain", () => {
    expect(flat(Stack.of(live).resolve(live.webhookUrl))).toBe("https://<Domain>/webhook");
    const mappings = all("AWS::ApiGatewayV2::ApiMapping", "Live");
    expect(mappings.map((mapping) => [flat(mapping.DomainName), mapping.ApiMappingKey])).toEqual([
      ["<Domain>", undefined],
    ]);
  });

  it("use a table that exists in place of a new one", () => {
    expect(all("AWS::DynamoDB::Table", "Restored")).toEqual([]);
    expect(all("AWS::Lambda::Function", "RestoredIngest")[0].Environment.Variables.PAIDONCE_TABLE).toBe("from-backup");
  });
});

it("grants to a role in a later stack with no cycle, though it has a customer's key", () => {
  const stack = newStack();
  const billing = new PaidOnce(stack, "Billing", { encryptionKey: new Key(stack, "Key") });
  const later = new Stack(stack.node.scope, "Later");
  const role = (id) => new Role(later, id, { assumedBy: new AccountRootPrincipal() });
  billing.grantInvoke(role("Bearer"));
  billing.grantRedrive(role("Operator"));

  const template = Template.fromStack(later);
  const onKey = (id) => Object.entries(permissionsOf(template, id)).find(([resource]) => /AttKey/.test(resource))[1];
  expect(onKey("Bearer")).toEqual(["kms:Decrypt"]);
  const decrypting = Object.entries(template.findResources("AWS::IAM::Policy"))
    .filter(([id]) => id.startsWith("Bearer"))
    .flatMap(([, { Properties }]) => Properties.PolicyDocument.Statement)
    .filter(({ Action }) => Action === "kms:Decrypt");
  expect(decrypting.map(({ Condition }) => flat(Condition.StringEquals["kms:ViaService"]))).toEqual([
    expect.stringMatching(/^secretsmanager\..+\.amazonaws\.com$/),
  ]);
  expect(onKey("Operator")).toEqual(expect.arrayContaining(["kms:Decrypt", "kms:GenerateDataKey*"]));
  expect(stack.dependencies).toEqual([]);
});

it.each([
  [{ batchSize: 11 }, "batchSize: received 11, expected a whole number from 1 to 10"],
  [{ maxConcurrency: 1 }, "maxConcurrency: received 1, expected a whole number from 2 to 1000"],
  [{ maxDispatchers: 1 }, "maxDispatchers: received 1, expected a whole number from 2 to 1000"],
  [{ throttle: { burstLimit: 0 } }, "throttle.burstLimit: received 0, expected a whole number from 1 to 100000"],
  [{ logRetention: 2 }, "logRetention: received 2, expected a RetentionDays: 1, 3, 5"],
  [{ apiAuthorization: "none" }, `apiAuthorization: received 'none', expected "token" or "iam"`],
  [{ deploymentName: "my shop" }, "deploymentName: received 'my shop', expected 1 to 128 letters"],
  [{ deploymentName: "a".repeat(129) }, "expected 1 to 128 letters"],
  [{ domainName: "pay.example.com" }, "domainName: received 'pay.example.com', expected an apigatewayv2.IDomainName"],
  [{ mode: "prod" }, `mode: received 'prod', expected "test" or "live"`],
  [{ alarmEmail: "a@example.com, b@example.com" }, "expected one e-mail address"],
  [{ runbookUrl: "https://example.com/#top" }, "runbookUrl: received 'https://example.com/#top', expected an address"],
  [{ memoryMb: { api: 64 } }, "memoryMb.api: received 64, expected a whole number from 128 to 10240"],
  [{ memoryMb: { worker: 512 } }, "memoryMb.worker: received 'worker', expected no such field"],
  [{ reservedConcurrency: { ingest: 0 } }, "reservedConcurrency.ingest: received 0, expected a whole number from 1"],
  [{ reservedConcurrency: { consumer: 1 } }, "received 1, expected at least maxConcurrency, which is 2"],
  [{ reservedConcurrency: { dispatcher: 3 } }, "received 3, expected at least maxDispatchers, which is 4"],
  [{ mutedAlarms: ["Unmatched"] }, "mutedAlarms.0: received 'Unmatched', expected one of DeadLetters"],
  [{ alarmTopic: "arn:aws:sns:eu-west-1:1:pager" }, "expected an sns.ITopic"],
  [{ vpcFunctions: ["api"] }, "vpcFunctions: this has no effect without vpc"],
  [{ batchsize: 2 }, "batchsize: received 'batchsize', expected no such field"],
])("refuses the props %j", (props, message) => {
  expect(() => new PaidOnce(newStack(), "Billing", props)).toThrow(message);
});
