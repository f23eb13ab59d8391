import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { DeleteMessageCommand, ReceiveMessageCommand, SendMessageCommand } from "@aws-sdk/client-sqs";
import type { SQSBatchResponse, SQSEvent, SQSRecord, SQSRecordAttributes } from "aws-lambda";
import type { Queue } from "../aws/queue.js";
import { depthOf } from "../operations/recover/queues.js";
import { LOCAL_REGION } from "./engines.js";

// What AWS does between a queue and a function.

const CONCURRENCY = 10;
const PAUSE_AFTER_ERROR_MS = 500;

export interface Receive {
  readonly batchSize?: number;
  /** At most 2, to stay inside the client's request timeout. A wait can end early with no message. */
  readonly waitSeconds?: number;
  readonly signal?: AbortSignal;
}

/** One batch as Lambda would hand it to a function. It is empty if no message is visible. */
export async function receiveBatch(queue: Queue, receive: Receive = {}): Promise<SQSRecord[]> {
  const command = new ReceiveMessageCommand({
    QueueUrl: queue.url,
    MaxNumberOfMessages: receive.batchSize ?? 1,
    WaitTimeSeconds: receive.waitSeconds ?? 0,
    MessageSystemAttributeNames: ["All"],
  });
  const { Messages = [] } = await queue.client.send(command, { abortSignal: receive.signal });
  return Messages.map(({ MessageId = "", ReceiptHandle = "", Body = "", MD5OfBody = "", Attributes }) => ({
    messageId: MessageId,
    receiptHandle: ReceiptHandle,
    body: Body,
    md5OfBody: MD5OfBody,
    attributes: Attributes as SQSRecordAttributes,
    messageAttributes: {},
    eventSource: "aws:sqs",
    eventSourceARN: `arn:aws:sqs:${LOCAL_REGION}${new URL(queue.url).pathname.replaceAll("/", ":")}`,
    awsRegion: LOCAL_REGION,
  }));
}

/** Deletes the messages that the response does not list as failed. As in Lambda, an unknown id fails the whole batch. */
export async function settleBatch(
  queue: Queue,
  records: readonly SQSRecord[],
  response: Partial<SQSBatchResponse> | null | undefined,
): Promise<void> {
  const failed = new Set(response?.batchItemFailures?.map(({ itemIdentifier }) => itemIdentifier));
  const finished = records.filter(({ messageId }) => !failed.has(messageId));
  if (finished.length + failed.size !== records.length) return;
  await Promise.all(finished.map((record) => remove(queue, record)));
}

/** The console's redrive: the same body and group, with new message and deduplication ids. Returns how many moved. */
export async function redrive(deadLetters: Queue, queue: Queue): Promise<number> {
  // Counted first, so that a message that dies again at once is not moved twice.
  const { visible } = await depthOf(deadLetters);
  let moved = 0;
  for (; moved < visible; moved++) {
    const [record] = await receiveBatch(deadLetters);
    if (!record) break;
    const message = { QueueUrl: queue.url, MessageBody: record.body, MessageGroupId: record.attributes.MessageGroupId };
    await queue.client.send(new SendMessageCommand({ ...message, MessageDeduplicationId: randomUUID() }));
    await remove(deadLetters, record);
  }
  return moved;
}

async function remove(queue: Queue, { receiptHandle }: SQSRecord): Promise<void> {
  await queue.client.send(new DeleteMessageCommand({ QueueUrl: queue.url, ReceiptHandle: receiptHandle }));
}

/** Invokes a function with one message at a time, several invocations at once, until the signal ends it. */
export async function poll(
  queue: Queue,
  invoke: (event: SQSEvent) => Promise<SQSBatchResponse>,
  report: (error: unknown) => void,
  signal: AbortSignal,
): Promise<void> {
  const running = new Set<Promise<void>>();
  while (!signal.aborted) {
    try {
      // One receive fills every free place: fauxqs never returns two messages of one group together.
      const batchSize = CONCURRENCY - running.size;
      for (const record of await receiveBatch(queue, { batchSize, waitSeconds: 2, signal })) {
        const invocation: Promise<void> = invoke({ Records: [record] })
          .then((response) => settleBatch(queue, [record], response))
          .catch(report)
          .finally(() => running.delete(invocation));
        running.add(invocation);
      }
    } catch (error) {
      if (signal.aborted) return;
      report(error);
      await sleep(PAUSE_AFTER_ERROR_MS);
    }
    if (running.size === CONCURRENCY) await Promise.race(running);
  }
}
