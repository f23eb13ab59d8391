import { ChangeMessageVisibilityCommand, GetQueueAttributesCommand } from "@aws-sdk/client-sqs";
import { UpdateCommand } from "@aws-sdk/lib-dynamodb";
import { expect } from "vitest";
import { consume } from "../../lib/apply/consume.js";
import { updateOf } from "../../lib/aws/expression.js";
import { receiveBatch, settleBatch } from "../../lib/local/event-source.js";
import { checkoutSession, stripeEvent } from "../../lib/testing/stripe-events.js";
import { holdCalls } from "../faults.js";

export const MINUTE_MS = 60_000;
export const COMMIT = "TransactWriteItems";

/** A paid Checkout Session that gives the account `ann` 100 points. */
export function sale(session = {}, event = {}) {
  const object = checkoutSession({ client_reference_id: "ann", metadata: { sku: "pack-100" }, ...session });
  return stripeEvent("checkout.session.completed", object, event);
}

/** The ledger holds exactly these amounts, each with a business key of its own, and the balance is their sum. */
export async function expectBooks(world, amounts, account = "ann") {
  const entries = await world.entries(account);
  expect(entries.map(({ amount }) => amount)).toEqual(amounts);
  expect(await world.items("entries#")).toHaveLength(amounts.length);
  expect(await world.items("key#purchase")).toHaveLength(amounts.length);
  const points = amounts.reduce((sum, amount) => sum + amount, 0);
  const { balances, entryCount } = await world.account(account);
  expect({ balances, entryCount }).toEqual({ balances: amounts.length ? { points } : {}, entryCount: amounts.length });
}

/** The row has these fields, nobody holds its claim, and it expires if and only if it is processed. */
export async function expectRow(world, event, fields) {
  const row = await world.row(event);
  expect(row).toMatchObject(fields);
  expect([row.leaseToken, row.leaseUntil, row.openClaims]).toEqual([undefined, undefined, undefined]);
  expect(row.expiresAt !== undefined).toBe(row.state === "processed");
  expect(row.lane === undefined).toBe(row.state === "processed" && row.outcome !== "unmatched");
}

export async function expectPaidOnce(world, event, fields = {}) {
  await expectRow(world, event, { state: "processed", outcome: "applied", ...fields });
  await expectBooks(world, [100]);
  expect(await depthOf(world.queue)).toBe(0);
}

/** Visible or not. */
export async function depthOf({ client, url }) {
  const { Attributes } = await client.send(new GetQueueAttributesCommand({ QueueUrl: url, AttributeNames: ["All"] }));
  return Number(Attributes.ApproximateNumberOfMessages) + Number(Attributes.ApproximateNumberOfMessagesNotVisible);
}

/** Ends a message's visibility timeout now. */
export function showAgain({ queue }, { receiptHandle }) {
  const input = { QueueUrl: queue.url, ReceiptHandle: receiptHandle, VisibilityTimeout: 0 };
  return queue.client.send(new ChangeMessageVisibilityCommand(input));
}

/** Takes the next message off the queue unhandled. */
export async function loseMessage({ queue }) {
  const records = await receiveBatch(queue);
  await settleBatch(queue, records, {});
  return records[0];
}

/** A worker that has claimed the next message's event and is about to commit. It is dead unless it is resumed. */
export async function stalledWorker(world) {
  const gate = holdCalls(world.app.table.client, COMMIT);
  const [message] = await receiveBatch(world.queue);
  const running = consume(world.app, [message], () => 60 * MINUTE_MS);
  await gate.reached;
  return { message, resume: () => gate.open() ?? running };
}

/** A message as Lambda hands it over, which no queue holds. */
export function messageFor({ id }, { group = id, receives = 1, body = JSON.stringify({ v: 1, id }) } = {}) {
  const attributes = { MessageGroupId: group, ApproximateReceiveCount: `${receives}` };
  return { messageId: `message-${id}`, receiptHandle: `receipt-${id}`, body, attributes };
}

export const failedIn = ({ batchItemFailures }) => batchItemFailures.map(({ itemIdentifier }) => itemIdentifier);

/** Changes a stored item behind the functions' backs. */
export const tamper = ({ table }, { pk, sk }, set) =>
  table.client.send(new UpdateCommand({ TableName: table.name, ...updateOf({ pk, sk }, { set }) }));
