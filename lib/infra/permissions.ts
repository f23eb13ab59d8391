import { Aws } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Grant, type IGrantable, ManagedPolicy, PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { ISecret } from "aws-cdk-lib/aws-secretsmanager";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import type { Construct } from "constructs";
import { TABLE } from "../aws/schema.js";

/** Grants these actions and no others. CDK's own grants are wider: reading a table, for one, includes `Scan`. */
export function allow(grantee: IGrantable, service: string, actions: readonly string[], arn: string): Grant {
  return Grant.addToPrincipal({
    grantee,
    actions: actions.map((action) => `${service}:${action}`),
    resourceArns: [arn],
  });
}

export function combined(grants: readonly Grant[]): Grant {
  return grants.reduce((all, grant) => all.combine(grant));
}

type QueueName = `${"event" | "outbox"}${"Queue" | "DeadLetterQueue"}`;
type SecretName = "webhookSecret" | "stripeKey" | "apiToken" | "notifySecret";
type Operated = { readonly table: ITable } & Record<QueueName, IQueue> & Record<SecretName, ISecret>;

/** IAM checks a transaction by the actions inside it. Only operators scan. */
const ON_TABLE = "GetItem BatchGetItem Query Scan PutItem UpdateItem DeleteItem ConditionCheckItem";
/** SQS's redrive receives and deletes with its caller's rights. */
const ON_DEAD_LETTERS =
  "StartMessageMoveTask ListMessageMoveTasks CancelMessageMoveTask ListDeadLetterSourceQueues " +
  "ReceiveMessage DeleteMessage GetQueueAttributes GetQueueUrl";

function statement(service: string, actions: string, resources: readonly string[]): PolicyStatement {
  return new PolicyStatement({
    actions: actions.split(" ").map((action) => `${service}:${action}`),
    resources: [...resources],
  });
}

/** What the command line and the console's redrive need. It is attached to nobody. */
export function createOperatorPolicy(scope: Construct, of: Operated, key: IKey | undefined): ManagedPolicy {
  const { tableArn } = of.table;
  const indexes = TABLE.indexes.map(({ name }) => `${tableArn}/index/${name}`);
  const secrets = [of.webhookSecret, of.stripeKey, of.apiToken, of.notifySecret].map(({ secretArn }) => secretArn);
  const keys = [...new Set([key, of.table.encryptionKey])].flatMap((each) => each?.keyArn ?? []);
  return new ManagedPolicy(scope, "OperatorPolicy", {
    // Never change it: a new description replaces the policy, which then has to be attached again.
    description: "Operates one paidonce deployment, from its command line and the SQS console",
    statements: [
      statement("cloudformation", "DescribeStacks", [Aws.STACK_ID]),
      statement("dynamodb", ON_TABLE, [tableArn]),
      statement("dynamodb", "Query", indexes),
      statement("sqs", "SendMessage GetQueueAttributes GetQueueUrl", [of.eventQueue.queueArn, of.outboxQueue.queueArn]),
      statement("sqs", ON_DEAD_LETTERS, [of.eventDeadLetterQueue.queueArn, of.outboxDeadLetterQueue.queueArn]),
      // The console opens on a list of queues, and this action cannot be limited to some of them.
      statement("sqs", "ListQueues", ["*"]),
      statement("secretsmanager", "GetSecretValue PutSecretValue DescribeSecret", secrets),
      ...(keys.length > 0 ? [statement("kms", "Decrypt GenerateDataKey", keys)] : []),
    ],
  });
}
