import { randomUUID } from "node:crypto";
import { ChangeMessageVisibilityCommand } from "@aws-sdk/client-sqs";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { enqueue, type Queue, ticketIn } from "../../lib/aws/queue.js";
import { eventQueue } from "../../lib/aws/schema.js";
import { type Engines, startEngines } from "../../lib/local/engines.js";
import { receiveBatch, redrive, settleBatch } from "../../lib/local/event-source.js";

let engines: Engines;
let queue: Queue;
let deadLetters: Queue;
beforeAll(async () => {
  engines = await startEngines();
});
afterAll(() => engines.close());
beforeEach(async () => {
  ({ queue, deadLetters } = await engines.createQueue(randomUUID(), eventQueue({ retryDelaysSeconds: [0] })));
});

/** Ends the visibility timeout of whatever was not deleted. */
function release(records) {
  const show = ({ receiptHandle }) =>
    new ChangeMessageVisibilityCommand({ QueueUrl: queue.url, ReceiptHandle: receiptHandle, VisibilityTimeout: 0 });
  return Promise.allSettled(records.map((record) => queue.client.send(show(record))));
}

test.each([
  ["no response", () => undefined, []],
  ["no failures", () => ({ batchItemFailures: [] }), []],
  ["one failure", ([, second]) => ({ batchItemFailures: [{ itemIdentifier: second.messageId }] }), ["b"]],
  ["an id from outside the batch", () => ({ batchItemFailures: [{ itemIdentifier: "other" }] }), ["a", "b"]],
])("after %s, the right messages come back", async (_, respond, left) => {
  for (const id of ["a", "b"]) await enqueue(queue, { id, group: id });
  const records = await receiveBatch(queue, { batchSize: 10 });
  expect(records.map((message) => ticketIn(message).id)).toEqual(["a", "b"]);
  await settleBatch(queue, records, respond(records));
  await release(records);
  expect((await receiveBatch(queue, { batchSize: 10 })).map((message) => ticketIn(message).id).sort()).toEqual(left);
});

test("a message that uses up its receives is dead, and a redrive brings it back as new", async () => {
  await enqueue(queue, { id: "evt_1", group: "payment" });
  const [first] = await receiveBatch(queue);
  await release([first]);
  const [second] = await receiveBatch(queue);
  expect(second.attributes.ApproximateReceiveCount).toBe("2");
  await release([second]);
  expect(await receiveBatch(queue)).toEqual([]);

  expect(await redrive(deadLetters, queue)).toBe(1);
  const [again] = await receiveBatch(queue);
  expect(again).toMatchObject({
    body: first.body,
    attributes: { MessageGroupId: "payment", ApproximateReceiveCount: "1" },
  });
  expect(again.messageId).not.toBe(first.messageId);
  expect(again.attributes.MessageDeduplicationId).not.toBe(first.attributes.MessageDeduplicationId);
  expect(await redrive(deadLetters, queue)).toBe(0);
});
