import { Aws, Duration } from "aws-cdk-lib";
import { Alarm, ComparisonOperator, type IMetric, MathExpression, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { type ITopic, Topic } from "aws-cdk-lib/aws-sns";
import { EmailSubscription } from "aws-cdk-lib/aws-sns-subscriptions";
import { Construct } from "constructs";
import { ALARMS, type AlarmDefinition, type AlarmName, type Measured, type Metrics } from "./alarms-list.js";
import type { Options } from "./props.js";

type Alarms = { readonly topic: ITopic; readonly alarms: Readonly<Record<AlarmName, Alarm>> };

/** `ALARMS`, and the topic that they go to. */
export function createAlarms(parent: Measured, { alarmTopic, alarmEmail, mutedAlarms, runbookUrl }: Options): Alarms {
  const scope = new Construct(parent, "Alarms");
  const topic = alarmTopic ?? createTopic(scope);
  if (alarmEmail) topic.addSubscription(new EmailSubscription(alarmEmail));
  const alarms = (Object.keys(ALARMS) as AlarmName[]).map((name) => {
    const { meaning, metrics, threshold = 1, minutes = 5, periods = 1, onSilence }: AlarmDefinition = ALARMS[name];
    const anchor = name.replace(/(?<!^)[A-Z]/g, "-$&").toLowerCase();
    const alarm = new Alarm(scope, name, {
      alarmDescription: `${parent.deploymentName}: ${meaning} What to do: ${runbookUrl}#${anchor}`,
      metric: sumOf(metrics(parent), Duration.minutes(minutes), name, onSilence),
      actionsEnabled: mutedAlarms.includes(name) ? false : undefined,
      threshold,
      evaluationPeriods: periods,
      comparisonOperator: onSilence
        ? ComparisonOperator.LESS_THAN_THRESHOLD
        : ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
      // The functions publish no zeros, and an idle queue publishes nothing.
      treatMissingData: onSilence ? TreatMissingData.BREACHING : TreatMissingData.NOT_BREACHING,
    });
    alarm.addAlarmAction(new SnsAction(topic));
    // A pager keeps its incident open until it hears this, and takes the next alarm for the same one.
    alarm.addOkAction(new SnsAction(topic));
    return [name, alarm];
  });
  return { topic, alarms: Object.fromEntries(alarms) };
}

function createTopic(scope: Construct): ITopic {
  // Not encrypted: CloudWatch cannot use the key that AWS manages for SNS, and an alarm holds only names and counts.
  const topic = new Topic(scope, "Topic", { enforceSSL: true });
  // The policy that enforces TLS replaces the topic's default one, which is what let CloudWatch in.
  const conditions = { StringEquals: { "aws:SourceAccount": Aws.ACCOUNT_ID } };
  const principals = [new ServicePrincipal("cloudwatch.amazonaws.com", { conditions })];
  topic.addToResourcePolicy(new PolicyStatement({ principals, actions: ["sns:Publish"], resources: [topic.topicArn] }));
  return topic;
}

/**
 * Metric math takes a missing value as 0 if another metric has one. With `fill`, every gap is 0. Otherwise CloudWatch
 * looks further back for values when the latest are missing, and three silent periods take five to raise an alarm.
 */
function sumOf(metrics: Metrics, period: Duration, label: string, fill = false): IMetric {
  if (metrics.length === 1 && !fill) return metrics[0].with({ period });
  const usingMetrics = Object.fromEntries(metrics.map((metric, position) => [`m${position}`, metric]));
  const terms = Object.keys(usingMetrics).map((id) => (fill ? `FILL(${id}, 0)` : id));
  return new MathExpression({ expression: terms.join(" + "), usingMetrics, period, label });
}
