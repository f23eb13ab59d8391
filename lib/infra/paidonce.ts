import { join } from "node:path";
import { CfnOutput, Duration, Stack, Stage } from "aws-cdk-lib";
import type { HttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import { type Alarm, type Dashboard, Metric, type MetricOptions } from "aws-cdk-lib/aws-cloudwatch";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Rule, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction as LambdaTarget } from "aws-cdk-lib/aws-events-targets";
import type { Grant, IGrantable, ManagedPolicy } from "aws-cdk-lib/aws-iam";
import type { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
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
import type { Outputs } from "../deployment/outputs.js";
import { SECRET_NAMES, secretsBy } from "../deployment/secrets.js";
import { widestTarget } from "../outbox/targets.js";
import { STRIPE_ADDRESS_LIST_URL } from "../stripe/addresses.js";
import { createAlarms } from "./alarms.js";
import type { AlarmName } from "./alarms-list.js";
import { unreservedWorkers } from "./concurrency.js";
import { checkDestinations, checkVariables } from "./config-checks.js";
import { createDashboard } from "./dashboard.js";
import { createGateway, type Gateway } from "./gateway.js";
import { type Binding, createLambda } from "./lambdas.js";
import { combined } from "./permissions.js";
import { createOperatorPolicy, createSupportPolicy } from "./policies.js";
import { MAX_NAME_LENGTH, type Options, optionsOf, type PaidOnceProps } from "./props.js";
import { type QueuePair, queuePair } from "./queues.js";
import { createSecrets, grantReadSecret, type Secrets } from "./secrets.js";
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
  private readonly secrets: Secrets;
  private readonly queuePairs: readonly QueuePair[];
  private readonly gateway: Gateway;
  private readonly connectTable: ReturnType<typeof userTables>;

  constructor(scope: Construct, id: string, props: PaidOnceProps = {}) {
    super(scope, id);
    const options = checkSupplied(this, optionsOf(props, this.node.path));
    const settings = loadSettings(options.configFile, options.mode);
    checkDestinations(this, settings);
    const dispatchers = options.maxDispatchers ?? widestTarget(settings) + 1;
    const workers = unreservedWorkers(options, dispatchers);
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
    this.secrets = createSecrets(this, this.mode, key);
    this.webhookSecret = this.secrets.webhook;
    this.stripeKey = this.secrets["stripe-key"];
    this.apiToken = this.secrets["api-token"];
    this.readToken = this.secrets["read-token"];
    this.spendToken = this.secrets["spend-token"];
    this.notifySecret = this.secrets.notify;

    this.functions = this.createFunctions(options, settings);
    checkVariables(this, options.configFile, this.functions);
    events.feed(this.functions.consumer, options);
    outbox.feed(this.functions.dispatcher, { batchSize: 1, maxConcurrency: dispatchers });
    this.scheduleSweeps();
    this.connectTable = userTables(this, settings.tables, [this.functions.consumer, this.functions.api]);

    this.gateway = createGateway(this, options);
    this.httpApi = this.gateway.httpApi;
    this.apiUrl = this.gateway.url;
    this.spendUrl = this.apiUrl + (this.gateway.signed ? SPEND_PREFIX : "");
    this.webhookUrl = this.apiUrl + WEBHOOK_PATH;

    const { topic, alarms } = createAlarms(this, options);
    this.alarmTopic = topic;
    this.alarms = alarms;
    const heard = Object.values(alarms).filter(({ node }) => !options.mutedAlarms.includes(node.id as AlarmName));
    this.dashboard = options.dashboard ? createDashboard(this, heard) : undefined;
    const logGroups = [...Object.values(this.functions).map(({ logGroup }) => logGroup), this.gateway.accessLog];
    const parts = {
      queues: this.queuePairs.map(({ queue }) => queue.queueArn),
      deadLetterQueues: this.queuePairs.map(({ deadLetterQueue }) => deadLetterQueue.queueArn),
      secrets: SECRET_NAMES.map((name) => this.secrets[name].secretArn),
      logGroups: logGroups.map(({ logGroupArn }) => logGroupArn),
      keys: [...new Set([key, keyOfTable(this.table, "table")])].flatMap((each) => each?.keyArn ?? []),
    };
    this.operatorPolicy = createOperatorPolicy(this, this.table, parts);
    this.supportPolicy = createSupportPolicy(this, this.table, parts);
    for (const [name, value] of Object.entries(this.outputs(workers))) if (value) new CfnOutput(this, name, { value });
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
      PAIDONCE_STRIPE_CALLS_PER_SECOND: String(stripeCallsPerSecond(concurrency)),
      ...secretsBy("variable", (secret) => this.secrets[secret]),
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

  /** The command line finds a deployment by these, in whichever stack it is. */
  private outputs(workers: number): Outputs & Record<string, string | undefined> {
    const logOf = (name: FunctionName): string => this.functions[name].logGroup.logGroupName;
    const page = `https://console.aws.amazon.com/cloudwatch/home?region=${Stack.of(this).region}#dashboards:name=`;
    return {
      WebhookUrl: this.webhookUrl,
      ApiUrl: this.apiUrl,
      ...(this.gateway.signed && { SpendUrl: this.spendUrl }),
      Mode: this.mode,
      TableName: this.table.tableName,
      StoredFormat: String(FORMAT),
      EventQueueUrl: this.eventQueue.queueUrl,
      EventDeadLetterQueueUrl: this.eventDeadLetterQueue.queueUrl,
      OutboxQueueUrl: this.outboxQueue.queueUrl,
      OutboxDeadLetterQueueUrl: this.outboxDeadLetterQueue.queueUrl,
      ...secretsBy("output", (name) => this.secrets[name].secretArn),
      AlarmTopicArn: this.alarmTopic.topicArn,
      OperatorPolicyArn: this.operatorPolicy.managedPolicyArn,
      SupportPolicyArn: this.supportPolicy.managedPolicyArn,
      IngestLogGroup: logOf("ingest"),
      ConsumerLogGroup: logOf("consumer"),
      DispatcherLogGroup: logOf("dispatcher"),
      SweeperLogGroup: logOf("sweeper"),
      ApiLogGroup: logOf("api"),
      AccessLogGroup: this.gateway.accessLog.logGroupName,
      WorkerConcurrency: String(workers),
      DashboardUrl: this.dashboard && page + this.dashboard.dashboardName,
    };
  }
}
