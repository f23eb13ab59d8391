import { sdkError } from "../direct-send.js";
import { injected } from "./gate.js";
import { TABLE_NAME } from "./table.js";

export { sdkError };

// Where a request to AWS is named, gated and served.

const pkOf = (input) => (input.Key ?? input.Item)?.pk.S ?? "";
export const actionsOf = (input) => input.TransactItems?.map((action) => Object.values(action)[0]) ?? [input];
export const isOn = (prefix, action) => pkOf(action).startsWith(prefix);
export const takesLease = ({ ExpressionAttributeValues: values = {} }) =>
  Object.entries(values).some(([name, { S }]) => name.startsWith(":_") && (S === "processing" || S === "sending"));

/** What a fault can aim at. */
function kindOf(operation, input) {
  if (operation === "SendMessage") return "send";
  if (input.QueueUrl) return "queue";
  if (operation === "PutItem") return "put";
  if (operation === "TransactWriteItems" && isOn("account#", actionsOf(input)[0])) return "lots";
  if (operation === "TransactWriteItems") return isOn("key#request", actionsOf(input)[0]) ? "spend" : "commit";
  if (operation === "UpdateItem" && !takesLease(input)) return "update";
  if (operation === "UpdateItem") return isOn("outbox#", input) ? "row claim" : "claim";
  return "read";
}

function cancelled({ TransactItems }, Code, scheduler) {
  const culprit = scheduler.pick(TransactItems);
  const CancellationReasons = TransactItems.map((action) => ({ Code: action === culprit ? Code : "None" }));
  return injected("TransactionCanceledException", { CancellationReasons });
}

function contentionFor(operation, input, scheduler) {
  if (operation === "TransactWriteItems") {
    return {
      conflict: () => cancelled(input, "TransactionConflict", scheduler),
      throttle: () => Promise.reject(cancelled(input, "ThrottlingError", scheduler)),
    };
  }
  if (operation === "BatchGetItem")
    return { throttle: () => ({ Responses: { [TABLE_NAME]: [] }, UnprocessedKeys: input.RequestItems }) };
  return /^(Put|Update)Item$/.test(operation) ? { conflict: () => injected("TransactionConflictException") } : {};
}

/** `rewrite` may change a request, or swallow it by returning nothing. */
export function wireOf({ scheduler, gate, table, queues, auditor }, rewrite) {
  return (operation, given) => {
    const input = rewrite(operation, given, scheduler.worker);
    if (!input) return Promise.resolve({});
    const subject = input.MessageBody ?? input.ReceiptHandle ?? input.IndexName ?? pkOf(actionsOf(input)[0]);
    const call = {
      kind: kindOf(operation, input),
      label: `${operation} ${subject}`,
      ...contentionFor(operation, input, scheduler),
    };
    return gate.pass(call, async (worker) => {
      if (input.QueueUrl) return queues[input.QueueUrl][operation](input);
      auditor.writer = worker;
      try {
        return await table.operations[operation](input);
      } catch (error) {
        if (!error.body) throw error;
        const { CancellationReasons = [] } = error.body;
        auditor.refused(
          call.kind,
          actionsOf(input)
            .filter((_, at) => (CancellationReasons[at]?.Code ?? "") !== "None")
            .map(pkOf),
        );
        throw sdkError(error);
      }
    });
  };
}
