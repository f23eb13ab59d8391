import { SANDBOX_SECRET, SANDBOX_TOKEN } from "../../lib/testing/sandbox.js";
import { sdkError } from "../direct-send.js";
import { directClients } from "./clients.js";
import { TABLE_NAME } from "./table.js";

/**
 * What the product's functions are given, but for `settings`, on a table in memory. `onSend` gets each message as the
 * consumer would, with its queue's address. `onError` gets each failure that is logged.
 */
export function memoryApp({ operations }, { now, stripe, onSend, onError }) {
  const { dynamo, sqs } = directClients(async (operation, input) => {
    if (operation === "SendMessage") await onSend(recordOf(input), input.QueueUrl);
    if (input.QueueUrl) return {};
    return operations[operation](input).catch((error) => Promise.reject(error.body ? sdkError(error) : error));
  });
  const log = (_level, _message, fields) => {
    if (fields?.errorClass) onError(`${fields.errorClass}: ${fields.errorMessage}`);
  };
  return {
    table: { client: dynamo, name: TABLE_NAME },
    queue: { client: sqs, url: "events" },
    outboxQueue: { client: sqs, url: "outbox" },
    tableNames: new Map(),
    telemetry: { log, measure() {} },
    now,
    realNow: () => Date.now(),
    stripe,
    signingSecrets: async () => [SANDBOX_SECRET],
    authorization: async () => [SANDBOX_TOKEN],
  };
}

function recordOf({ MessageBody: body, MessageGroupId }) {
  return { messageId: "m", receiptHandle: "r", body, attributes: { MessageGroupId, ApproximateReceiveCount: "1" } };
}
