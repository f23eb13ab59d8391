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
import type { Variable } from "../aws/environment.js";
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
import { widestTarget } from "../outbox/targets.js";
import { STRIPE_ADDRESS_LIST_URL } from "../stripe/addresses.js";
import { Alarms } from "./alarms.js";
import type { AlarmName } from "./alarms-list.js";
import { createDashboard } from "./dashboard.js";
import { Gateway } from "./gateway.js";
import { type Binding, createLambda, queueBinding, secretBinding } from "./lambdas.js";
import { combined, createOperatorPolicy } from "./permissions.js";
import { MAX_NAME_LENGTH, type Options, optionsOf, type PaidOnceProps } from "./props.js";
import { QueuePair } from "./queues.js";
import { emptySecret, generatedSecret, grantReadSecret } from "./secrets.js";
import { createTable } from "./table.js";
import { UserTables } from "./user-tables.js";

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
  /** The bearer token of `/v1`, generated at the first deploy. */
  readonly apiToken: ISecret;
  /** Signs notifications, generated at the first deploy. */
  readonly notifySecret: ISecret;
  /** Jobs run in `dispatcher`. Give it the variables and the permissions that they need. */
  readonly functions: Readonly<Record<FunctionName, LambdaFunction>>;
  readonly httpApi: HttpApi;
  /** What the routes' paths are added to. */
  readonly apiUrl: string;
  /** The address to give Stripe. */
  readonly webhookUrl: string;
  /** Every alarm goes to it. Subscribe your pager or chat. */
  readonly alarmTopic: ITopic;
  readonly alarms: Readonly<Record<AlarmName, Alarm>>;
  readonly dashboard: Dashboard | undefined;
  /** For whoever runs the command line, or redrives from the console. Attach it to their role. */
  readonly operatorPolicy: ManagedPolicy;
  private readonly queuePairs: readonly QueuePair[];
  private readonly gateway: Gateway;
  private readonly userTables: UserTables;

  constructor(scope: Construct, id: string, props: PaidOnceProps = {}) {
    super(scope, id);
    const options = optionsOf(props, this.node.path);
    const settings = loadSettings(options.configFile, options.mode);
    const key = options.encryptionKey;
    this.mode = settings.mode;
    this.deploymentName = options.deploymentName ?? this.node.path.replace(/[^\w./-]/g, "-").slice(-MAX_NAME_LENGTH);

    // The ids below are part of the logical ids. A new id would replace its resource.
    this.table = options.table ?? createTable(this, key);
    const events = new QueuePair(this, "Events", eventQueue(settings), key);
    this.eventQueue = events.queue;
    this.eventDeadLetterQueue = events.deadLetterQueue;
    const outbox = new QueuePair(this, "Outbox", OUTBOX_QUEUE, key);
    this.outboxQueue = outbox.queue;
    this.outboxDeadLetterQueue = outbox.deadLetterQueue;
    this.queuePairs = [events, outbox];
    this.webhookSecret = emptySecret(this, "WebhookSecret", "Stripe webhook signing secrets, comma-separated", key);
    this.stripeKey = emptySecret(this, "StripeKey", "A restricted Stripe API key", key);
    this.apiToken = generatedSecret(this, "ApiToken", "Bearer tokens of the paidonce API, comma-separated", key);
    // Its 48 letters and digits are valid base64, as Standard Webhooks asks.
    this.notifySecret = generatedSecret(this, "NotifySecret", "Secrets that sign notifications, comma-separated", key);

    this.functions = this.createFunctions(options, settings);
    events.feed(this.functions.consumer, options);
    const maxDispatchers = options.maxDispatchers ?? widestTarget(settings) + 1;
    outbox.feed(this.functions.dispatcher, { batchSize: 1, maxConcurrency: maxDispatchers });
    this.scheduleSweeps();
    const { consumer, api } = this.functions;
    this.userTables = new UserTables(this, "UserTables", settings.tables, [consumer, api]);

    this.gateway = new Gateway(this, "Gateway", { ...options, name: this.deploymentName, functions: this.functions });
    this.httpApi = this.gateway.httpApi;
    this.apiUrl = this.gateway.url;
    this.webhookUrl = this.apiUrl + WEBHOOK_PATH;

    const { topic, alarms } = new Alarms(this, "Alarms", { ...options, name: this.deploymentName, measured: this });
    this.alarmTopic = topic;
    this.alarms = alarms;
    this.dashboard = options.dashboard ? createDashboard(this, this, Object.values(alarms)) : undefined;
    this.operatorPolicy = createOperatorPolicy(this, this, key);
    addOutputs(this);
  }

  /** Lets `grantee` call `/v1`: with its own signature under `iam` authorization, or else by reading the token. */
  grantInvoke(grantee: IGrantable): Grant {
    const grants = this.gateway.iamRoutes.map((route) => route.grantInvoke(grantee));
    return grants.length > 0 ? combined(grants) : grantReadSecret(grantee, this.apiToken);
  }

  /** Lets `grantee` move dead messages back to their queue, with SQS's redrive: those of events and of the outbox. */
  grantRedrive(grantee: IGrantable): Grant {
    return combined(this.queuePairs.map((pair) => pair.grantRedrive(grantee)));
  }

  /** Makes `table` the one that the configuration's `tables` calls `name`, and lets handlers' effects write to it. */
  addHandlerTable(name: string, table: ITable): void {
    this.userTables.connect(name, table);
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
      PAIDONCE_NAME: { value: this.deploymentName },
      PAIDONCE_MODE: { value: settings.mode },
      PAIDONCE_TABLE: { value: this.table.tableName },
      PAIDONCE_QUEUE_URL: queueBinding(this.eventQueue),
      PAIDONCE_OUTBOX_QUEUE_URL: queueBinding(this.outboxQueue),
      // `UserTables` fills it in.
      PAIDONCE_USER_TABLES: { value: "{}" },
      PAIDONCE_INGEST_SETTINGS: { value: ingestSettings(settings) },
      PAIDONCE_ADDRESS_LIST_URL: { value: settings.sourceAddresses.check ? STRIPE_ADDRESS_LIST_URL : "off" },
      PAIDONCE_WEBHOOK_SECRET_ID: secretBinding(this.webhookSecret),
      PAIDONCE_STRIPE_KEY_ID: secretBinding(this.stripeKey),
      PAIDONCE_STRIPE_CALLS_PER_SECOND: { value: String(stripeCallsPerSecond(concurrency)) },
      PAIDONCE_NOTIFY_SECRET_ID: secretBinding(this.notifySecret),
      PAIDONCE_API_TOKEN_ID: secretBinding(this.apiToken),
      PAIDONCE_API_AUTHORIZATION: { value: options.apiAuthorization },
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
function addOutputs(paidOnce: PaidOnce): void {
  const values: Record<OutputKey, string> = {
    WebhookUrl: paidOnce.webhookUrl,
    ApiUrl: paidOnce.apiUrl,
    Mode: paidOnce.mode,
    TableName: paidOnce.table.tableName,
    EventQueueUrl: paidOnce.eventQueue.queueUrl,
    EventDeadLetterQueueUrl: paidOnce.eventDeadLetterQueue.queueUrl,
    OutboxQueueUrl: paidOnce.outboxQueue.queueUrl,
    OutboxDeadLetterQueueUrl: paidOnce.outboxDeadLetterQueue.queueUrl,
    WebhookSecretArn: paidOnce.webhookSecret.secretArn,
    StripeKeyArn: paidOnce.stripeKey.secretArn,
    ApiTokenArn: paidOnce.apiToken.secretArn,
    NotifySecretArn: paidOnce.notifySecret.secretArn,
    AlarmTopicArn: paidOnce.alarmTopic.topicArn,
    OperatorPolicyArn: paidOnce.operatorPolicy.managedPolicyArn,
  };
  for (const [key, value] of Object.entries(values)) new CfnOutput(paidOnce, key, { value });
  if (!paidOnce.dashboard) return;
  const page = `https://console.aws.amazon.com/cloudwatch/home?region=${Stack.of(paidOnce).region}#dashboards:name=`;
  new CfnOutput(paidOnce, "DashboardUrl", { value: page + paidOnce.dashboard.dashboardName });
}
