import { CfnOutput, Stack } from "aws-cdk-lib";
import type { OutputKey } from "../deployment/outputs.js";
import type { PaidOnce } from "./paidonce.js";

/** The command line finds a deployment by these, in whichever stack it is. */
export function addOutputs(paidOnce: PaidOnce): void {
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
