import { Duration } from "aws-cdk-lib";
import type { Grant, IGrantable } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import { DeduplicationScope, FifoThroughputLimit, type IQueue, Queue, QueueEncryption } from "aws-cdk-lib/aws-sqs";
import { Construct } from "constructs";
import type { QueueDefinition } from "../aws/schema.js";
import { allow } from "./permissions.js";
import type { Options } from "./props.js";

export interface QueuePair {
  readonly queue: IQueue;
  readonly deadLetterQueue: IQueue;
  feed(worker: IFunction, options: Pick<Options, "batchSize" | "maxConcurrency">): void;
  grantRedrive(grantee: IGrantable): Grant;
}

/** A FIFO queue and its dead letters. They are deleted with the stack, since the table holds all that they point to. */
export function queuePair(
  parent: Construct,
  id: string,
  definition: QueueDefinition,
  key: IKey | undefined,
): QueuePair {
  const scope = new Construct(parent, id);
  const shared = {
    fifo: true,
    // High-throughput mode is these two together.
    deduplicationScope: DeduplicationScope.MESSAGE_GROUP,
    fifoThroughputLimit: FifoThroughputLimit.PER_MESSAGE_GROUP_ID,
    enforceSSL: true,
    encryption: key ? QueueEncryption.KMS : QueueEncryption.SQS_MANAGED,
    encryptionMasterKey: key,
  };
  const deadLetterQueue: IQueue = new Queue(scope, "DeadLetters", {
    ...shared,
    retentionPeriod: Duration.days(definition.deadLetterRetentionDays),
  });
  const queue: IQueue = new Queue(scope, "Queue", {
    ...shared,
    retentionPeriod: Duration.days(definition.retentionDays),
    visibilityTimeout: Duration.seconds(definition.visibilityTimeoutSeconds),
    deadLetterQueue: { queue: deadLetterQueue, maxReceiveCount: definition.maxReceiveCount },
  });

  /** Caps the poller and not the function: a throttled invocation would use up one of the message's receives. */
  function feed(worker: IFunction, { batchSize, maxConcurrency }: Pick<Options, "batchSize" | "maxConcurrency">): void {
    const actions = ["ReceiveMessage", "DeleteMessage", "ChangeMessageVisibility", "GetQueueAttributes"];
    allow(worker, "sqs", actions, queue.queueArn);
    worker.addEventSourceMapping("Source", {
      eventSourceArn: queue.queueArn,
      batchSize,
      maxConcurrency,
      // Without it, Lambda deletes the messages that the worker reports as failed.
      reportBatchItemFailures: true,
    });
  }

  /** SQS's redrive receives, deletes and sends with its caller's rights. */
  function grantRedrive(grantee: IGrantable): Grant {
    const tasks = ["StartMessageMoveTask", "ListMessageMoveTasks", "CancelMessageMoveTask"];
    return allow(grantee, "sqs", [...tasks, "ListDeadLetterSourceQueues"], deadLetterQueue.queueArn)
      .combine(deadLetterQueue.grantConsumeMessages(grantee))
      .combine(queue.grantSendMessages(grantee));
  }
  return { queue, deadLetterQueue, feed, grantRedrive };
}
