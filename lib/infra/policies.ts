import { Aws } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { ManagedPolicy } from "aws-cdk-lib/aws-iam";
import type { Construct } from "constructs";
import { TABLE } from "../aws/schema.js";
import { allow } from "./permissions.js";

// The policies for people. They are attached to nobody.
// Never change a description: a new one replaces the policy, which then has to be attached again.

/** By their ARNs. `keys` are those of the queues, the secrets and the table. */
type Parts = Readonly<Record<"queues" | "deadLetterQueues" | "secrets" | "logGroups" | "keys", string[]>>;

const READ_TABLE = ["GetItem", "BatchGetItem", "Query", "Scan"];
const DESCRIBE_TABLE = ["DescribeTable", "DescribeTimeToLive", "DescribeContinuousBackups"];
/** IAM checks a transaction by the actions inside it. */
const WRITE_TABLE = ["PutItem", "UpdateItem", "DeleteItem", "ConditionCheckItem"];
const READ_QUEUE = ["GetQueueAttributes", "GetQueueUrl"];
const REDRIVE = ["StartMessageMoveTask", "CancelMessageMoveTask", "ListDeadLetterSourceQueues"];
const READ_LOGS = ["DescribeLogStreams", "GetLogEvents", "FilterLogEvents", "StartQuery", "GetQueryResults"];

function allowReading(policy: ManagedPolicy, { tableArn }: ITable, parts: Parts): void {
  const indexes = TABLE.indexes.map(({ name }) => `${tableArn}/index/${name}`);
  allow(policy, "cloudformation", ["DescribeStacks"], Aws.STACK_ID);
  allow(policy, "dynamodb", [...READ_TABLE, ...DESCRIBE_TABLE], tableArn);
  allow(policy, "dynamodb", ["Query", "Scan"], indexes);
  allow(policy, "sqs", READ_QUEUE, parts.queues);
  allow(policy, "sqs", [...READ_QUEUE, "ListMessageMoveTasks"], parts.deadLetterQueues);
  allow(policy, "logs", READ_LOGS, parts.logGroups);
  // AWS's console opens on a list of log groups, and this action cannot be limited to some of them.
  allow(policy, "logs", ["DescribeLogGroups"], "*");
}

export function createOperatorPolicy(scope: Construct, table: ITable, parts: Parts): ManagedPolicy {
  const description = "Operates one paidonce deployment, from its command line and the SQS console";
  const policy = new ManagedPolicy(scope, "OperatorPolicy", { description });
  allowReading(policy, table, parts);
  allow(policy, "dynamodb", WRITE_TABLE, table.tableArn);
  allow(policy, "sqs", ["SendMessage"], parts.queues);
  // SQS's redrive receives and deletes with its caller's rights.
  allow(policy, "sqs", [...REDRIVE, "ReceiveMessage", "DeleteMessage"], parts.deadLetterQueues);
  // Neither takes a resource. The first is for the SQS console, and the second for `doctor`.
  allow(policy, "sqs", ["ListQueues"], "*");
  allow(policy, "lambda", ["GetAccountSettings"], "*");
  allow(policy, "secretsmanager", ["GetSecretValue", "PutSecretValue", "DescribeSecret"], parts.secrets);
  if (parts.keys.length > 0) allow(policy, "kms", ["Decrypt", "GenerateDataKey"], parts.keys);
  return policy;
}

export function createSupportPolicy(scope: Construct, table: ITable, parts: Parts): ManagedPolicy {
  const description = "Reads one paidonce deployment, less its secrets, and changes nothing";
  const policy = new ManagedPolicy(scope, "SupportPolicy", { description });
  allowReading(policy, table, parts);
  // The secrets may be under the same key.
  const throughDynamo = { StringLike: { "kms:ViaService": "dynamodb.*.amazonaws.com" } };
  if (parts.keys.length > 0) allow(policy, "kms", ["Decrypt"], parts.keys, throughDynamo);
  return policy;
}
