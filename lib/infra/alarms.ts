import { Aws, Duration } from "aws-cdk-lib";
import {
  Alarm,
  ComparisonOperator,
  type IMetric,
  MathExpression,
  type Metric,
  TreatMissingData,
} from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { type ITopic, Topic } from "aws-cdk-lib/aws-sns";
import { EmailSubscription } from "aws-cdk-lib/aws-sns-subscriptions";
import { Construct } from "constructs";
import { ALARMS, type AlarmDefinition, type AlarmName, type Measured } from "./alarms-list.js";
import type { Options } from "./props.js";

export interface AlarmsProps extends Pick<Options, "alarmEmail" | "alarmTopic" | "mutedAlarms" | "runbookUrl"> {
  readonly name: string;
  readonly measured: Measured;
}

/** `ALARMS`, and the topic that they go to. */
export class Alarms extends Construct {
  readonly topic: ITopic;
  readonly alarms: Readonly<Record<AlarmName, Alarm>>;

  constructor(scope: Construct, id: string, props: AlarmsProps) {
    super(scope, id);
    this.topic = props.alarmTopic ?? this.createTopic();
    if (props.alarmEmail) this.topic.addSubscription(new EmailSubscription(props.alarmEmail));
    const alarms = Object.keys(ALARMS).map((name) => [name, this.createAlarm(name as AlarmName, props)]);
    this.alarms = Object.fromEntries(alarms);
  }

  private createTopic(): ITopic {
    // Not encrypted: CloudWatch cannot use the key that AWS manages for SNS, and an alarm holds only names and counts.
    const topic = new Topic(this, "Topic", { enforceSSL: true });
    // The policy that enforces TLS replaces the topic's default one, which is what let CloudWatch in.
    topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal("cloudwatch.amazonaws.com")],
        actions: ["sns:Publish"],
        resources: [topic.topicArn],
        conditions: { StringEquals: { "aws:SourceAccount": Aws.ACCOUNT_ID } },
      }),
    );
    return topic;
  }

  private createAlarm(name: AlarmName, { name: deployment, measured, runbookUrl, mutedAlarms }: AlarmsProps): Alarm {
    const { meaning, metrics, threshold = 1, minutes = 5, periods = 1, onSilence }: AlarmDefinition = ALARMS[name];
    const anchor = name.replace(/(?<!^)[A-Z]/g, "-$&").toLowerCase();
    const alarm = new Alarm(this, name, {
      alarmDescription: `${deployment}: ${meaning} What to do: ${runbookUrl}#${anchor}`,
      metric: sumOf(metrics(measured), Duration.minutes(minutes), name, onSilence),
      actionsEnabled: mutedAlarms.includes(name) ? false : undefined,
      threshold,
      evaluationPeriods: periods,
      comparisonOperator: onSilence
        ? ComparisonOperator.LESS_THAN_THRESHOLD
        : ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
      // The functions publish no zeros, and an idle queue publishes nothing.
      treatMissingData: onSilence ? TreatMissingData.BREACHING : TreatMissingData.NOT_BREACHING,
    });
    alarm.addAlarmAction(new SnsAction(this.topic));
    // A pager keeps its incident open until it hears this, and takes the next alarm for the same one.
    alarm.addOkAction(new SnsAction(this.topic));
    return alarm;
  }
}

/**
 * Metric math takes a missing value as 0 if another metric has one. With `fill`, every gap is 0. Otherwise CloudWatch
 * looks further back for values when the latest are missing, and three silent periods take five to raise an alarm.
 */
function sumOf(metrics: readonly [Metric, ...Metric[]], period: Duration, label: string, fill = false): IMetric {
  if (metrics.length === 1 && !fill) return metrics[0].with({ period });
  const usingMetrics = Object.fromEntries(metrics.map((metric, position) => [`m${position}`, metric]));
  const terms = Object.keys(usingMetrics).map((id) => (fill ? `FILL(${id}, 0)` : id));
  return new MathExpression({ expression: terms.join(" + "), usingMetrics, period, label });
}
