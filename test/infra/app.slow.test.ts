import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { Template } from "aws-cdk-lib/assertions";
import { beforeAll, describe, expect, it } from "vitest";
import { LEASE_MS } from "../../lib/aws/schema.js";
import { scratchFolder } from "./scratch.js";
import { flat, permissionsOf, propertiesOf } from "./template.js";

const ROOT = join(import.meta.dirname, "../..");
const TSX = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
const { folder, write } = scratchFolder();

/** Runs the app as the CDK CLI does, so CDK's validator and cdk-nag both have to pass. */
function synth(saved, flags = {}) {
  const context = { ...JSON.parse(readFileSync(join(ROOT, "cdk.json"), "utf8")).context, ...saved };
  write("cdk.json", JSON.stringify({ context }));
  const env = { ...process.env, CDK_OUTDIR: folder, CDK_CONTEXT_JSON: JSON.stringify({ ...context, ...flags }) };
  return promisify(execFile)(process.execPath, ["--import", TSX, join(ROOT, "bin/app.ts")], { cwd: folder, env });
}

let template: Template;
const all = (type, id = "") => propertiesOf(template, type, `PaidOnce${id}`);
const one = (type, id = "") => all(type, id)[0];
const lambda = (name) => one("AWS::Lambda::Function", name);

beforeAll(async () => {
  await synth({
    config: write("live.ts", 'export default { mode: "live", catalog: {}, retryDelaysSeconds: [1, 2] };'),
    mutedAlarms: "UnmatchedSubscriptions, MissedEvents",
    alarmEmail: " on-call@example.com\n",
  });
  template = Template.fromString(readFileSync(join(folder, "paidonce-live.template.json"), "utf8"));
});

describe("the app", () => {
  it("refuses a mode that does not exist, with no stack trace", async () => {
    const { code, stderr } = await synth({ config: join(ROOT, "paidonce.config.ts") }, { mode: "prod" }).catch(
      (error) => error,
    );
    expect(code).toBe(1);
    expect(stderr).toContain(`mode: received 'prod', expected "test" or "live"`);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  it("refuses a table that was not given, with no stack trace", async () => {
    const config = write("table.ts", 'export default { catalog: {}, tables: { orders: { partitionKey: "id" } } };');
    const { code, stderr } = await synth({ config }).catch((error) => error);
    expect([code, stderr]).toEqual([1, expect.stringContaining("addHandlerTable")]);
    expect(stderr).not.toMatch(/^\s+at /m);
  });

  it("prints where everything is, and the next step", () => {
    const outputs = Object.entries(template.findOutputs("*")).map(([key, { Value }]) => [key, flat(Value)]);
    expect(Object.fromEntries(outputs)).toEqual({
      WebhookUrl: "<PaidOnceGatewayHttpApi>/webhook",
      ApiUrl: "<PaidOnceGatewayHttpApi>",
      Mode: "live",
      TableName: "<PaidOnceTable>",
      StoredFormat: "3",
      EventQueueUrl: "<PaidOnceEventsQueue>",
      EventDeadLetterQueueUrl: "<PaidOnceEventsDeadLetters>",
      OutboxQueueUrl: "<PaidOnceOutboxQueue>",
      OutboxDeadLetterQueueUrl: "<PaidOnceOutboxDeadLetters>",
      NotifySecretArn: "<PaidOnceNotifySecret>",
      WebhookSecretArn: "<PaidOnceWebhookSecret>",
      StripeKeyArn: "<PaidOnceStripeKey>",
      ApiTokenArn: "<PaidOnceApiToken>",
      ReadTokenArn: "<PaidOnceReadToken>",
      SpendTokenArn: "<PaidOnceSpendToken>",
      SupportPolicyArn: "<PaidOnceSupportPolicy>",
      IngestLogGroup: "<PaidOnceIngestLogs>",
      ConsumerLogGroup: "<PaidOnceConsumerLogs>",
      DispatcherLogGroup: "<PaidOnceDispatcherLogs>",
      SweeperLogGroup: "<PaidOnceSweeperLogs>",
      ApiLogGroup: "<PaidOnceApiLogs>",
      AccessLogGroup: "<PaidOnceGatewayAccessLog>",
      WorkerConcurrency: "5",
      AlarmTopicArn: "<PaidOnceAlarmsTopic>",
      OperatorPolicyArn: "<PaidOnceOperatorPolicy>",
      DashboardUrl: expect.stringMatching(/^https:.*region=<AWS::Region>#dashboards:name=<PaidOnceDashboard>$/),
      NextStep: expect.stringMatching(/\/webhook with: npm run paidonce -- setup --mode live --region <AWS::Region>$/),
    });
  });

  it("mails the alarms to the address that it is given", () => {
    const mail = { Protocol: "email", Endpoint: "on-call@example.com" };
    expect(all("AWS::SNS::Subscription")).toMatchObject([mail]);
  });

  it.each([
    ["config", "saas/paidonce.config.ts"],
    ["alarmEmail", "a@example.com"],
    ["runbookUrl", "https://example.com/runbook"],
    ["mutedAlarms", "MissedEvents"],
  ])("refuses a %s that only this deploy would have", async (name, value) => {
    const { code, stderr } = await synth({}, { [name]: value }).catch((error) => error);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`"${name}": "${value}" under "context"`)]);
  });

  it("mutes the alarms that it is told to", () => {
    const muted = template.findResources("AWS::CloudWatch::Alarm", { Properties: { ActionsEnabled: false } });
    const names = Object.keys(muted).map((id) => id.slice("PaidOnceAlarms".length, -8));
    expect(names).toEqual(["UnmatchedSubscriptions", "MissedEvents"]);
  });

  it("protects a live stack from termination, and keeps its secrets if it goes all the same", () => {
    const { artifacts } = JSON.parse(readFileSync(join(folder, "manifest.json"), "utf8"));
    expect(artifacts["paidonce-live"].properties.terminationProtection).toBe(true);
    const secrets = Object.values(template.findResources("AWS::SecretsManager::Secret"));
    const policies = secrets.map(({ DeletionPolicy, UpdateReplacePolicy }) => [DeletionPolicy, UpdateReplacePolicy]);
    expect(policies).toEqual(Array(6).fill(["RetainExceptOnCreate", "Retain"]));
  });

  it("sets each feature flag that CDK recommends", () => {
    const read = (file) => JSON.parse(readFileSync(join(ROOT, file), "utf8"));
    const recommended = read("node_modules/aws-cdk-lib/recommended-feature-flags.json");
    // This one adds to what CDK reports to AWS.
    const ours = { ...recommended, "@aws-cdk/core:enableAdditionalMetadataCollection": false };
    expect(read("cdk.json").context).toMatchObject(ours);
  });

  it("keeps the logical ids of all that holds data or an address", () => {
    const types = ["DynamoDB::Table", "SQS::Queue", "SecretsManager::Secret", "ApiGatewayV2::Api"];
    expect(types.flatMap((type) => Object.keys(template.findResources(`AWS::${type}`)))).toEqual([
      "PaidOnceTable24EB268B",
      "PaidOnceEventsDeadLetters3D219295",
      "PaidOnceEventsQueueA6454AB4",
      "PaidOnceOutboxDeadLetters37670BE5",
      "PaidOnceOutboxQueueA5C888D5",
      "PaidOnceWebhookSecretA419535E",
      "PaidOnceStripeKey7FC0906E",
      "PaidOnceApiToken81F1AA97",
      "PaidOnceReadToken6BB94A77",
      "PaidOnceSpendToken1272FCD3",
      "PaidOnceNotifySecretDFB7B27B",
      "PaidOnceGatewayHttpApiF3659359",
    ]);
  });

  it("keeps every line of ours, and only the warnings among Lambda's own, as the price assumes", () => {
    const logging = all("AWS::Lambda::Function").map(({ LoggingConfig }) => LoggingConfig);
    const expected = { LogFormat: "JSON", SystemLogLevel: "WARN", ApplicationLogLevel: "INFO" };
    expect(logging).toMatchObject(Array(5).fill(expected));
  });

  it("names nothing that could block a deploy after a destroy", () => {
    expect(one("AWS::DynamoDB::Table").TableName).toBeUndefined();
    expect(all("AWS::SecretsManager::Secret").filter(({ Name }) => Name)).toEqual([]);
    const names = all("AWS::Logs::LogGroup").flatMap(({ LogGroupName }) => (LogGroupName ? flat(LogGroupName) : []));
    expect(names).toEqual([expect.stringMatching(/^\/aws\/vendedlogs\/.*AWS::StackId/)]);
  });
});

describe("the table", () => {
  it("is on demand, backed up, protected and retained", () => {
    template.hasResource("AWS::DynamoDB::Table", {
      DeletionPolicy: "Retain",
      UpdateReplacePolicy: "Retain",
      Properties: {
        BillingMode: "PAY_PER_REQUEST",
        DeletionProtectionEnabled: true,
        PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
        TimeToLiveSpecification: { AttributeName: "expiresAt", Enabled: true },
      },
    });
  });

  it("keeps its keys, since a change would replace it or an index", () => {
    const table = one("AWS::DynamoDB::Table");
    const types = new Map(table.AttributeDefinitions.map((key) => [key.AttributeName, key.AttributeType]));
    const keys = ({ KeySchema }) => KeySchema.map(({ AttributeName: name }) => `${name}:${types.get(name)}`).join(" ");
    expect(keys(table)).toBe("pk:S sk:S");
    expect(table.GlobalSecondaryIndexes.map((index) => [index.IndexName, keys(index)])).toEqual([
      ["due", "lane:S dueAt:N"],
      ["object", "objectId:S receivedAt:N"],
      ["time", "shard:N receivedAt:N"],
    ]);
  });
});

describe("the queues", () => {
  it.each(["EventsQueue", "EventsDeadLetters", "OutboxQueue", "OutboxDeadLetters"])(
    "%s is high-throughput FIFO, encrypted and TLS-only",
    (id) => {
      expect(one("AWS::SQS::Queue", id)).toMatchObject({
        FifoQueue: true,
        DeduplicationScope: "messageGroup",
        FifoThroughputLimit: "perMessageGroupId",
        SqsManagedSseEnabled: true,
      });
      expect(one("AWS::SQS::QueuePolicy", id).PolicyDocument.Statement).toMatchObject([
        { Effect: "Deny", Action: "sqs:*", Condition: { Bool: { "aws:SecureTransport": "false" } } },
      ]);
    },
  );

  it("keep a message for 14 days once the configured retries are spent", () => {
    const { maxReceiveCount, deadLetterTargetArn } = one("AWS::SQS::Queue", "EventsQueue").RedrivePolicy;
    expect([maxReceiveCount, flat(deadLetterTargetArn)]).toEqual([3, "<PaidOnceEventsDeadLetters>"]);
    expect(one("AWS::SQS::Queue", "EventsDeadLetters").MessageRetentionPeriod).toBe(14 * 86_400);
  });

  it("redeliver only after the lease has run out, which is after the worker has", () => {
    const { VisibilityTimeout } = one("AWS::SQS::Queue", "EventsQueue");
    expect(lambda("Consumer").Timeout).toBeLessThan(LEASE_MS / 1000);
    expect(LEASE_MS / 1000).toBeLessThan(VisibilityTimeout);
    expect(VisibilityTimeout).toBeGreaterThanOrEqual(6 * lambda("Consumer").Timeout);
  });

  it("give the outbox dispatchers of its own, and a message back only after a dead one's lease", () => {
    const source = one("AWS::Lambda::EventSourceMapping", "Dispatcher");
    expect([flat(source.EventSourceArn), source.BatchSize]).toEqual(["<PaidOnceOutboxQueue>", 1]);
    expect(source.FunctionResponseTypes).toEqual(["ReportBatchItemFailures"]);
    expect(lambda("Dispatcher").Timeout).toBeLessThan(LEASE_MS / 1000);
    expect(LEASE_MS / 1000).toBeLessThan(one("AWS::SQS::Queue", "OutboxQueue").VisibilityTimeout);
  });

  it("feed a few consumers one event at a time, and hear of failures", () => {
    const source = one("AWS::Lambda::EventSourceMapping", "Consumer");
    expect(flat(source.EventSourceArn)).toBe("<PaidOnceEventsQueue>");
    expect(source).toMatchObject({
      BatchSize: 1,
      ScalingConfig: { MaximumConcurrency: 2 },
      FunctionResponseTypes: ["ReportBatchItemFailures"],
    });
  });
});

describe("the secrets", () => {
  it("have no value in the template, and only our own are generated", () => {
    const Description = expect.any(String);
    expect(one("AWS::SecretsManager::Secret", "WebhookSecret")).toEqual({ Description });
    expect(one("AWS::SecretsManager::Secret", "StripeKey")).toEqual({ Description });
    expect(one("AWS::SecretsManager::Secret", "ApiToken")).toEqual({
      Description,
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true },
    });
    // Standard Webhooks reads it as base64, so its length must be a multiple of four.
    expect(one("AWS::SecretsManager::Secret", "NotifySecret")).toEqual({
      Description,
      GenerateSecretString: { PasswordLength: 48, ExcludePunctuation: true },
    });
    expect(JSON.stringify(template)).not.toContain("{{resolve:");
  });
});

describe("the functions", () => {
  const dynamo = (...actions) => actions.map((action) => `dynamodb:${action}`).sort();
  const inbox = dynamo("GetItem", "PutItem", "UpdateItem");
  const ledger = [...inbox, ...dynamo("BatchGetItem", "Query", "DeleteItem", "ConditionCheckItem")].sort();
  const read = ["secretsmanager:GetSecretValue"];
  const consume = ["sqs:ChangeMessageVisibility", "sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage"];

  const send = ["sqs:SendMessage"];
  const sendToBoth = { "<PaidOnceEventsQueue>": send, "<PaidOnceOutboxQueue>": send };
  const worker = { ...sendToBoth, "<PaidOnceTable>": ledger, "<PaidOnceStripeKey>": read };

  it.each([
    ["Ingest", { "<PaidOnceTable>": inbox, "<PaidOnceEventsQueue>": send, "<PaidOnceWebhookSecret>": read }],
    [
      "Sweeper",
      {
        ...sendToBoth,
        "<PaidOnceTable>": [...ledger.filter((action) => action !== "dynamodb:DeleteItem"), ...dynamo("Scan")].sort(),
        "<PaidOnceTable>/index/due": dynamo("Query"),
        "<PaidOnceTable>/index/object": dynamo("Query"),
        "<PaidOnceStripeKey>": read,
      },
    ],
    ["Api", { ...worker, "<PaidOnceApiToken>": read, "<PaidOnceReadToken>": read, "<PaidOnceSpendToken>": read }],
    ["Consumer", { ...worker, "<PaidOnceEventsQueue>": [...consume, ...send] }],
    [
      "Dispatcher",
      {
        "<PaidOnceTable>": [...inbox, ...dynamo("BatchGetItem", "Query", "ConditionCheckItem")].sort(),
        "<PaidOnceStripeKey>": read,
        "<PaidOnceOutboxQueue>": [...consume, ...send],
        "<PaidOnceNotifySecret>": read,
      },
    ],
  ])("%s may do exactly what it needs", (name, own) => {
    expect(flat(lambda(name).Role)).toBe(`<PaidOnce${name}Role>`);
    expect(Object.keys(one("AWS::IAM::Role", name))).toEqual(["AssumeRolePolicyDocument"]);
    expect(permissionsOf(template, `PaidOnce${name}Role`)).toEqual({
      [`<PaidOnce${name}Logs>`]: ["logs:CreateLogStream", "logs:PutLogEvents"],
      ...own,
    });
  });

  it("run on Node 24 and arm64, and reserve no concurrency, which a new account would refuse", () => {
    const settings = all("AWS::Lambda::Function").map((fn) => [
      fn.Runtime,
      fn.Architectures,
      fn.ReservedConcurrentExecutions,
    ]);
    expect(settings).toEqual(Array(5).fill(["nodejs24.x", ["arm64"], undefined]));
  });

  it("are told where things are", () => {
    const variables = Object.entries(lambda("Ingest").Environment.Variables).map(([key, value]) => [key, flat(value)]);
    expect(Object.fromEntries(variables)).toEqual({
      PAIDONCE_NAME: "paidonce-live",
      PAIDONCE_MODE: "live",
      PAIDONCE_TABLE: "<PaidOnceTable>",
      PAIDONCE_QUEUE_URL: "<PaidOnceEventsQueue>",
      PAIDONCE_WEBHOOK_SECRET_ID: "<PaidOnceWebhookSecret>",
      PAIDONCE_INGEST_SETTINGS:
        '{"indexShards":8,"metadataKeys":{"sku":"sku","quantity":"quantity","account":"account_id","order":"order_id"},"allowedAddresses":[]}',
      PAIDONCE_ADDRESS_LIST_URL: "https://stripe.com/files/ips/ips_webhooks.json",
    });
    expect(lambda("Consumer").Environment.Variables.PAIDONCE_STRIPE_CALLS_PER_SECOND).toBe("10");
  });

  it("sweep every minute", () => {
    const { ScheduleExpression, Targets } = one("AWS::Events::Rule");
    expect([ScheduleExpression, flat(Targets[0].Arn)]).toEqual(["rate(1 minute)", "<PaidOnceSweeperFunction>"]);
  });
});

describe("the HTTP API", () => {
  it("sends each route to its function", () => {
    const integrations = template.findResources("AWS::ApiGatewayV2::Integration");
    const routes = all("AWS::ApiGatewayV2::Route").map(({ RouteKey, Target }) => {
      const { IntegrationUri, PayloadFormatVersion } = integrations[Target["Fn::Join"][1][1].Ref].Properties;
      return [RouteKey, flat(IntegrationUri), PayloadFormatVersion];
    });
    expect(routes).toEqual([
      ["POST /webhook", "<PaidOnceIngestFunction>", "2.0"],
      ["GET /health", "<PaidOnceApiFunction>", "2.0"],
      ["ANY /v1/{proxy+}", "<PaidOnceApiFunction>", "2.0"],
    ]);
  });

  it("is throttled, and logs no path, header or caller", () => {
    const { StageName, DefaultRouteSettings, AccessLogSettings } = one("AWS::ApiGatewayV2::Stage");
    expect(StageName).toBe("$default");
    expect(DefaultRouteSettings).toEqual({ ThrottlingRateLimit: 500, ThrottlingBurstLimit: 1000 });
    expect(AccessLogSettings.Format).toContain("$context.routeKey");
    expect(AccessLogSettings.Format).not.toMatch(/path|header|identity|message/i);
  });
});
