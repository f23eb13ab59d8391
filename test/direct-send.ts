import { randomUUID } from "node:crypto";
import { marshall, unmarshall } from "@aws-sdk/util-dynamodb";
import { CLIENT_LIMITS } from "../lib/aws/clients.js";

const RETRIED = ["TimeoutError", "ThrottlingException"];
const OPERATIONS = {
  Get: "GetItem",
  Put: "PutItem",
  Update: "UpdateItem",
  Delete: "DeleteItem",
  BatchGet: "BatchGetItem",
  BatchWrite: "BatchWriteItem",
  TransactWrite: "TransactWriteItems",
};
const ITEM_FIELDS = /^(Keys?|Items?|Attributes|ExpressionAttributeValues|ExclusiveStartKey|LastEvaluatedKey)$/;

/** A copy of a request or a reply, with each item in it converted. A batch's reply lists them by table. */
function withItems(value, convert, field = "") {
  if (typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((each) => withItems(each, convert, field));
  if (ITEM_FIELDS.test(field)) return convert(value);
  const copy = {};
  for (const name in value) {
    if (value[name] !== undefined) copy[name] = withItems(value[name], convert, field === "Responses" ? "Items" : name);
  }
  return copy;
}

function withBytes(item, convert) {
  const converted = (value) => {
    if (value.B) return { B: convert(value.B) };
    if (value.M) return { M: withBytes(value.M, convert) };
    return value.L ? { L: value.L.map(converted) } : value;
  };
  const copy = {};
  for (const name in item) copy[name] = converted(item[name]);
  return copy;
}
const toWire = (item) =>
  withBytes(marshall(item, { removeUndefinedValues: true }), (bytes) => Buffer.from(bytes).toString("base64"));
const decoded = (item) => withBytes(item, (text) => new Uint8Array(Buffer.from(text, "base64")));
const fromWire = (item) => unmarshall(decoded(item), { wrapNumbers: Number });

/**
 * A client's `send`, onto `wire(operation, json)`. It does what the SDK does that matters here: marshals, gives a
 * transaction its token, and tries three times.
 */
export function directSend(wire) {
  return async (command) => {
    const name = command.constructor.name.replace(/Command$/, "");
    const isForQueue = /Message|Queue/.test(name);
    const input = isForQueue ? command.input : withItems(command.input, toWire);
    if (name === "TransactWrite") input.ClientRequestToken ??= randomUUID();
    for (let tries = 1; ; tries++) {
      try {
        const output = await wire(OPERATIONS[name] ?? name, input);
        return isForQueue ? output : withItems(output, fromWire);
      } catch (error) {
        // The SDK decodes the bytes of an item that refused a write, and does not unmarshall it.
        error.CancellationReasons &&= withItems(error.CancellationReasons, decoded);
        if (tries === CLIENT_LIMITS.maxAttempts || !RETRIED.includes(error.name)) throw error;
      }
    }
  };
}

/** The engine's refusal, as the SDK would throw it. */
export function sdkError({ message, body: { __type, CancellationReasons } }) {
  return Object.assign(new Error(message), { name: __type.split("#").at(-1), CancellationReasons });
}
