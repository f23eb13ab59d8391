import { join } from "node:path";
import { CfnOutput, Duration, Stack, Stage } from "aws-cdk-lib";
import type { HttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import { type Alarm, type Dashboard, Metric, type MetricOptions } from "aws-cdk-lib/aws-cloudwatch";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Rule, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction as LambdaTarget } from "aws-cdk-lib/aws-events-targets";
import type { Grant, IGrantable, ManagedPolicy } from "aws-cdk-lib/aws-iam";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import { SPEND_PREFIX } from "../api/authorize.js";
import type { Right } from "../api/route.js";
import type { Variable } from "../aws/environment.js";
import { FORMAT } from "../aws/formats.js";
import { eventQueue, OUTBOX_QUEUE } from "../aws/schema.js";
import type { Mode, Settings } from "../config/types.js";
import { bundleFunctions } from "../deployment/bundle.js";
import {
  FUNCTION_NAMES,
  type FunctionName,
  ingestSettings,
  SWEEP_INTERVAL_SECONDS,
  stripeCallsPerSecond,
  WEBHOOK_PATH,
} from "../deployment/functions.js";
import { loadSettings } from "../deployment/load-config.js";
import type { OutputKey } from "../deployment/outputs.js";
import { STRIPE_ADDRESS_LIST_URL } from "../stripe/addresses.js";
import { Alarms } from "./alarms.js";
import type { AlarmName } from "./alarms-list.js";
import { unreservedWorkers, workersOf } from "./concurrency.js";
import { checkDestinations, checkVariables } from "./config-checks.js";
import { createDashboard } from "./dashboard.js";
import { createGateway } from "./gateway.js";
import { type Binding, createLambda } from "./lambdas.js";
import { combined } from "./permissions.js";
import { createOperatorPolicy, createSupportPolicy } from "./policies.js";
import { MAX_NAME_LENGTH, type Options, optionsOf, type PaidOnceProps } from "./props.js";
import { queuePair } from "./queues.js";
import { emptySecret, generatedSecret, grantReadSecret } from "./secrets.js";
import { checkSupplied, keyOfTable } from "./supplied.js";
import { tableFor } from "./table.js";
import { userTables } from "./user-tables.js";

/** Nothing caps the API's copies. This many are assumed to call Stripe at once. */
const API_CONCURRENCY = 4;

/** Receives Stripe's webhooks, and makes each payment take effect exactly once. */
export class PaidOnce extends Construct {
  readonly mode: Mode;
  /** The dimension of this deployment's metrics. */
  readonly deploymentName: string;
  /** Holds the events, the ledger and the balances. It outlives the stack. */
  readonly table: ITable;
  readonly eventQueue: IQueue;
  readonly eventDeadLetterQueue: IQueue;
  /** Notifications and jobs on their way to the dispatcher. */
  readonly outboxQueue: IQueue;
  readonly outboxDeadLetterQueue: IQueue;
  /** The endpoint's signing secrets. Empty until you store one. */
  readonly webhookSecret: ISecret;
  /** A restricted Stripe API key. Empty until you store one. */
  readonly stripeKey: ISecret;
  /** The bearer token of `/v1` that has every right, generated at the first deploy. */
  readonly apiToken: ISecret;
  /** A bearer token that may only read. */
  readonly readToken: ISecret;
  /** A bearer token that may read, spend and hold. */
  readonly spendToken: ISecret;
  /** Signs notifications, generated at the first deploy. */
  readonly notifySecret: ISecret;
  /** Jobs run in `dispatcher`. Give it the variables and the permissions that they need. */
  readonly functions: Readonly<Record<FunctionName, LambdaFunction>>;
  readonly httpApi: HttpApi;
  /** What the routes' paths are added to. */
  readonly apiUrl: string;
  /** What a role with `grantSpend` calls in place of `apiUrl`. They differ only under `iam` authorization. */
  readonly spendUrl: string;
  /** The address to give Stripe. */
  readonly webhookUrl: string;
  /** Every alarm goes to it. Subscribe your pager or chat. */
  readonly alarmTopic: ITopic;
  readonly alarms: Readonly<Record<AlarmName, Alarm>>;
  readonly dashboard: Dashboard | undefined;
  /** For whoever runs the command line, or redrives from the console. Attach it to their role. */
  readonly operatorPolicy: ManagedPolicy;
  /** For support staff: it reads the ledger, the queues and the logs, and no secret. Attach it to their role. */
  readonly supportPolicy: ManagedPolicy;
  private readonly queuePairs: readonly ReturnType<typeof queuePair>[];
  private readonly gateway: ReturnType<typeof createGateway>;
  private readonly connectTable: (name: string, table: ITable) => void;

  constructor(scope: Construct, id: string, props: PaidOnceProps = {}) {
    super(scope, id);
    const options = checkSupplied(this, optionsOf(props, this.node.path));
    const settings = loadSettings(options.configFile, options.mode);
    checkDestinations(this, settings);
    const workers = workersOf(options, settings);
    const key = options.encryptionKey;
    this.mode = settings.mode;
    this.deploymentName = options.deploymentName ?? this.node.path.replace(/[^\w./-]/g, "-").slice(-MAX_NAME_LENGTH);

    // The ids below are part of the logical ids. A new id would replace its resource.
    this.table = tableFor(this, options);
    const events = queuePair(this, "Events", eventQueue(settings), key);
    this.eventQueue = events.queue;
    this.eventDeadLetterQueue = events.deadLetterQueue;
    const outbox = queuePair(this, "Outbox", OUTBOX_QUEUE, key);
    this.outboxQueue = outbox.queue;
    this.outboxDeadLetterQueue = outbox.deadLetterQueue;
    this.queuePairs = [events, outbox];
    const kept = { mode: this.mode, key };
    this.webhookSecret = emptySecret(this, "WebhookSecret", "Stripe webhook signing secrets, comma-separated", kept);
    this.stripeKey = emptySecret(this, "StripeKey", "A restricted Stripe API key", kept);
    this.apiToken = generatedSecret(this, "ApiToken", "Bearer tokens of the paidonce API, comma-separated", kept);
    this.readToken = generatedSecret(this, "ReadToken", "Bearer tokens that may only read, comma-separated", kept);
    this.spendToken = generatedSecret(this, "SpendToken", "Bearer tokens that may also spend, comma-separated", kept);
    // Its 48 letters and digits are valid base64, as Standard Webhooks asks.
    this.notifySecret = generatedSecret(this, "NotifySecret", "Secrets that sign notifications, comma-separated", kept);

    this.functions = this.createFunctions(options, settings);
    checkVariables(this, options.configFile, this.functions);
    events.feed(this.functions.consumer, options);
    outbox.feed(this.functions.dispatcher, { batchSize: 1, maxConcurrency: workers.dispatcher });
    this.scheduleSweeps();
    this.connectTable = userTables(this, settings.tables, [this.functions.consumer, this.functions.api]);

    this.gateway = createGateway(this, { ...options, name: this.deploymentName, functions: this.functions });
    this.httpApi = this.gateway.httpApi;
    this.apiUrl = this.gateway.url;
    this.spendUrl = this.apiUrl + (this.gateway.signed ? SPEND_PREFIX : "");
    this.webhookUrl = this.apiUrl + WEBHOOK_PATH;

    const { topic, alarms } = new Alarms(this, "Alarms", { ...options, name: this.deploymentName, measured: this });
    this.alarmTopic = topic;
    this.alarms = alarms;
    const heard = Object.values(alarms).filter(({ node }) => !options.mutedAlarms.includes(node.id as AlarmName));
    this.dashboard = options.dashboard ? createDashboard(this, this, heard) : undefined;
    const parts = {
      table: this.table,
      queues: [this.eventQueue, this.outboxQueue],
      deadLetterQueues: [this.eventDeadLetterQueue, this.outboxDeadLetterQueue],
      secrets: [this.webhookSecret, this.stripeKey, this.apiToken, this.notifySecret, this.readToken, this.spendToken],
      logGroups: [...Object.values(this.functions).map(({ logGroup }) => logGroup), this.gateway.accessLog],
      keys: [key, keyOfTable(this.table, "table")],
    };
    this.operatorPolicy = createOperatorPolicy(this, parts);
    this.supportPolicy = createSupportPolicy(this, parts);
    addOutputs(this, this.gateway.accessLog, unreservedWorkers(workers, options));
  }

  /** Lets `grantee` call all of `/v1`: with its own signature under `iam` authorization, or else by reading the token. */
  grantInvoke(grantee: IGrantable): Grant {
    return this.grantRight(grantee, "full", this.apiToken);
  }

  /** Lets `grantee` make the GET requests of `/v1`: with its own signature, or else by reading `readToken`. */
  grantRead(grantee: IGrantable): Grant {
    return this.grantRight(grantee, "read", this.readToken);
  }

  /** Lets `grantee` read, spend and hold at `spendUrl`: with its own signature, or else by reading `spendToken`. */
  grantSpend(grantee: IGrantable): Grant {
    return this.grantRight(grantee, "spend", this.spendToken);
  }

  /** Lets `grantee` move dead messages back to their queue, with SQS's redrive: those of events and of the outbox. */
  grantRedrive(grantee: IGrantable): Grant {
    return combined(this.queuePairs.map((pair) => pair.grantRedrive(grantee)));
  }

  /**
   * Makes `table` the one that the configuration's `tables` calls `name`, and lets handlers' effects write to it.
   * A table with its own KMS key needs this even if it has a `tableName`.
   */
  addHandlerTable(name: string, table: ITable): void {
    this.connectTable(name, table);
  }

  /** One of the metrics that the functions publish. By default, its sum over 5 minutes. */
  metric(metricName: string, props?: MetricOptions): Metric {
    const dimensionsMap = { service: this.deploymentName };
    return new Metric({ namespace: "paidonce", metricName, dimensionsMap, statistic: "Sum", ...props }).attachTo(this);
  }

  /** The events that wait for a consumer. By default, the most over 5 minutes. */
  metricEventBacklog(props?: MetricOptions): Metric {
    return this.eventQueue.metricApproximateNumberOfMessagesVisible(props);
  }

  /** The messages in `eventDeadLetterQueue`. By default, the most over 5 minutes. */
  metricEventDeadLetters(props?: MetricOptions): Metric {
    return this.eventDeadLetterQueue.metricApproximateNumberOfMessagesVisible(props);
  }

  /** The notifications and jobs that wait for a dispatcher. By default, the most over 5 minutes. */
  metricOutboxBacklog(props?: MetricOptions): Metric {
    return this.outboxQueue.metricApproximateNumberOfMessagesVisible(props);
  }

  /** The messages in `outboxDeadLetterQueue`. By default, the most over 5 minutes. */
  metricOutboxDeadLetters(props?: MetricOptions): Metric {
    return this.outboxDeadLetterQueue.metricApproximateNumberOfMessagesVisible(props);
  }

  /** Answers of 500 and above, on any route. By default, their sum over 5 minutes. */
  metricServerErrors(props?: MetricOptions): Metric {
    return this.httpApi.metricServerError(props);
  }

  private grantRight(grantee: IGrantable, right: Right, token: ISecret): Grant {
    return this.gateway.signed ? this.gateway.grantSigning(grantee, right) : grantReadSecret(grantee, token);
  }

  private createFunctions(options: Options, settings: Settings): Record<FunctionName, LambdaFunction> {
    const outDir = join(Stage.of(this)?.outdir ?? "cdk.out", `paidonce.${this.node.addr}`);
    const bundles = bundleFunctions({ configFile: options.configFile, outDir });
    const functions = FUNCTION_NAMES.map((name) => {
      const bindings = this.bindings(name, options, settings);
      return [name, createLambda(this, name, { ...options, bundleFile: bundles[name], table: this.table, bindings })];
    });
    return Object.fromEntries(functions);
  }

  private bindings(name: FunctionName, options: Options, settings: Settings): Record<Variable, Binding> {
    const concurrency = name === "api" ? API_CONCURRENCY : options.maxConcurrency;
    return {
      PAIDONCE_NAME: this.deploymentName,
      PAIDONCE_MODE: settings.mode,
      PAIDONCE_STAGE: settings.mode,
      PAIDONCE_TABLE: this.table.tableName,
      PAIDONCE_QUEUE_URL: this.eventQueue,
      PAIDONCE_OUTBOX_QUEUE_URL: this.outboxQueue,
      // `userTables` fills it in.
      PAIDONCE_USER_TABLES: "{}",
      PAIDONCE_INGEST_SETTINGS: ingestSettings(settings),
      PAIDONCE_ADDRESS_LIST_URL: settings.sourceAddresses.check ? STRIPE_ADDRESS_LIST_URL : "off",
      PAIDONCE_WEBHOOK_SECRET_ID: this.webhookSecret,
      PAIDONCE_STRIPE_KEY_ID: this.stripeKey,
      PAIDONCE_STRIPE_CALLS_PER_SECOND: String(stripeCallsPerSecond(concurrency)),
      PAIDONCE_NOTIFY_SECRET_ID: this.notifySecret,
      PAIDONCE_API_TOKEN_ID: this.apiToken,
      PAIDONCE_READ_TOKEN_ID: this.readToken,
      PAIDONCE_SPEND_TOKEN_ID: this.spendToken,
      PAIDONCE_API_AUTHORIZATION: options.apiAuthorization,
    };
  }

  private scheduleSweeps(): void {
    const interval = Duration.seconds(SWEEP_INTERVAL_SECONDS);
    // The next pass does what a failed or late one left, so retries would only pile up.
    this.functions.sweeper.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: interval });
    new Rule(this, "SweepSchedule", {
      schedule: Schedule.rate(interval),
      targets: [new LambdaTarget(this.functions.sweeper, { retryAttempts: 0 })],
    });
  }
}

/** The command line finds a deployment by these, in whichever stack it is. */
function addOutputs(of: PaidOnce, accessLog: ILogGroup, workerConcurrency: number): void {
  const logOf = (name: FunctionName): string => of.functions[name].logGroup.logGroupName;
  const page = `https://console.aws.amazon.com/cloudwatch/home?region=${Stack.of(of).region}#dashboards:name=`;
  const values: Record<OutputKey, string | undefined> = {
    WebhookUrl: of.webhookUrl,
    ApiUrl: of.apiUrl,
    SpendUrl: of.spendUrl === of.apiUrl ? undefined : of.spendUrl,
    Mode: of.mode,
    TableName: of.table.tableName,
    StoredFormat: String(FORMAT),
    EventQueueUrl: of.eventQueue.queueUrl,
    EventDeadLetterQueueUrl: of.eventDeadLetterQueue.queueUrl,
    OutboxQueueUrl: of.outboxQueue.queueUrl,
    OutboxDeadLetterQueueUrl: of.outboxDeadLetterQueue.queueUrl,
    WebhookSecretArn: of.webhookSecret.secretArn,
    StripeKeyArn: of.stripeKey.secretArn,
    ApiTokenArn: of.apiToken.secretArn,
    ReadTokenArn: of.readToken.secretArn,
    SpendTokenArn: of.spendToken.secretArn,
    NotifySecretArn: of.notifySecret.secretArn,
    AlarmTopicArn: of.alarmTopic.topicArn,
    OperatorPolicyArn: of.operatorPolicy.managedPolicyArn,
    SupportPolicyArn: of.supportPolicy.managedPolicyArn,
    IngestLogGroup: logOf("ingest"),
    ConsumerLogGroup: logOf("consumer"),
    DispatcherLogGroup: logOf("dispatcher"),
    SweeperLogGroup: logOf("sweeper"),
    ApiLogGroup: logOf("api"),
    AccessLogGroup: accessLog.logGroupName,
    WorkerConcurrency: String(workerConcurrency),
    DashboardUrl: of.dashboard && page + of.dashboard.dashboardName,
  };
  for (const [key, value] of Object.entries(values)) if (value !== undefined) new CfnOutput(of, key, { value });
}
