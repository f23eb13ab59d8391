import type { Metric, MetricOptions } from "aws-cdk-lib/aws-cloudwatch";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import type { FunctionName } from "../deployment/functions.js";

type AwsMetric = `${"Event" | "Outbox"}${"Backlog" | "DeadLetters"}` | "ServerErrors";

/** The parts of a deployment that have metrics. */
export interface Measured extends Construct, Record<`metric${AwsMetric}`, (props?: MetricOptions) => Metric> {
  readonly deploymentName: string;
  readonly functions: Readonly<Record<FunctionName, IFunction>>;
  metric(name: string, props?: MetricOptions): Metric;
}

/** Their sum is compared. CloudWatch charges for each. */
export type Metrics = readonly [Metric, ...Metric[]];

export interface AlarmDefinition {
  readonly meaning: string;
  metrics(of: Measured): Metrics;
  /** @default 1 */
  readonly threshold?: number;
  /** @default 5 */
  readonly minutes?: number;
  /** How many periods in a row it takes. @default 1 */
  readonly periods?: number;
  /** It fires when the metric stays away. */
  readonly onSilence?: boolean;
}

const HOUR_SECONDS = 3600;

/** Of a metric that the sweeper measures anew on each pass. */
export const level = (of: Measured, name: string): Metric => of.metric(name, { statistic: "Maximum" });

/** The names are logical ids, and in the runbook's spelling its headings. */
export const ALARMS = {
  DeadLetters: {
    meaning: "A dead-letter queue holds messages.",
    metrics: (of) => [of.metricEventDeadLetters(), of.metricOutboxDeadLetters()],
  },
  DeadEvents: {
    meaning: "Events have used up their attempts and have had no effect.",
    metrics: (of) => [level(of, "DeadEvents")],
  },
  UnfinishedEvent: {
    meaning: "An event that was received 30 minutes ago is still unfinished.",
    metrics: (of) => [level(of, "OldestUnfinishedSeconds")],
    // Longer than the default retries take. A replayed event is old at once, and is gone by the next period.
    threshold: HOUR_SECONDS / 2,
    periods: 2,
  },
  WaitingEvent: {
    meaning: "An event has waited an hour for its account, its product or an API key.",
    metrics: (of) => [level(of, "OldestWaitingSeconds")],
    threshold: HOUR_SECONDS,
  },
  UnmatchedSubscriptions: {
    meaning: "A paying subscription matches nothing in the catalog, so its buyer has no access and no credits.",
    metrics: (of) => [of.metric("UnmatchedSubscriptions")],
  },
  IngestErrors: {
    meaning: "The webhook endpoint answered 5xx.",
    // API Gateway's own count is of all routes together. Lambda's two cover a function that never got to answer.
    metrics: (of) => [
      of.metric("DeliveryFailures"),
      of.functions.ingest.metricErrors(),
      of.functions.ingest.metricThrottles(),
    ],
  },
  BadSignatures: {
    meaning: "Five deliveries in an hour had bad signatures.",
    metrics: (of) => [of.metric("BadSignatures")],
    threshold: 5,
    minutes: 60,
  },
  UnlistedSender: {
    meaning: "A correctly signed delivery was refused, because its address is not on Stripe's list.",
    metrics: (of) => [of.metric("UnlistedSenders")],
  },
  MissedEvents: {
    meaning: "Stripe's event list held events that were never delivered.",
    metrics: (of) => [of.metric("MissedEvents")],
  },
  BackfillBehind: {
    meaning: "Stripe's event list has not been read to its end for 4 hours, so missed events are not being recovered.",
    metrics: (of) => [level(of, "BackfillLagSeconds")],
    threshold: 4 * HOUR_SECONDS,
    periods: 3,
  },
  SweeperStopped: {
    meaning: "No sweep has finished for 15 minutes. Stalled work stays stalled, and most other alarms are blind.",
    metrics: (of) => [of.metric("Sweeps")],
    periods: 3,
    onSilence: true,
  },
  SweeperFailing: {
    meaning: "The sweeper has failed on the same kind of work, such as an account's expiry, in three passes in a row.",
    metrics: (of) => [level(of, "SweepFailures")],
  },
  OrderPaidTwice: {
    meaning: "An order was paid twice and granted once. The buyer is owed a refund.",
    metrics: (of) => [of.metric("OrdersPaidTwice")],
  },
  DestinationFailing: {
    meaning: "A notification or a job has been failing for an hour.",
    metrics: (of) => [level(of, "OldestFailingOutboxSeconds")],
    threshold: HOUR_SECONDS,
  },
  OutOfAttempts: {
    meaning: "Notifications or jobs have failed for good or are held past their deadline.",
    metrics: (of) => [level(of, "FailedOutboxRows"), level(of, "HeldOutboxRows")],
  },
} satisfies Record<string, AlarmDefinition>;

export type AlarmName = keyof typeof ALARMS;
