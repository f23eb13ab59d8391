import { digest } from "../../aws/keys.js";
import { MAX_WRITES } from "../../aws/transaction.js";
import { type Input, isRefusal, type Operation, type Refusal, refusal } from "../aws-json.js";
import { draftOn } from "./draft.js";
import { type ActionName, type LevelWrite, runAction, type Store } from "./dynalite.js";

const TOKEN_LIFE_MS = 10 * 60_000;

const KINDS = new Map<string, { readonly action: ActionName; readonly needs?: string }>([
  ["Put", { action: "putItem" }],
  ["Update", { action: "updateItem", needs: "UpdateExpression" }],
  ["Delete", { action: "deleteItem" }],
  // A conditional delete whose changes are dropped.
  ["ConditionCheck", { action: "deleteItem", needs: "ConditionExpression" }],
]);

const invalid = (message: string): Refusal => refusal("ValidationException", message);

/** `TransactWriteItems`, which dynalite lacks. The caller runs one write at a time. */
export function transactWriteItems(store: Store): Operation {
  const committed = new Map<unknown, { readonly request: string; readonly forgetAt: number }>();
  return async ({ TransactItems, ClientRequestToken: token }) => {
    for (const [old, { forgetAt }] of committed) {
      if (forgetAt > Date.now()) break;
      committed.delete(old);
    }
    const request = digest(JSON.stringify(TransactItems ?? null));
    const earlier = committed.get(token);
    if (earlier?.request === request) return {};
    if (earlier) throw refusal("IdempotentParameterMismatchException", "This token came with another request before.");

    await store.db.batch(await writesOf(store, TransactItems));
    if (token) committed.set(token, { request, forgetAt: Date.now() + TOKEN_LIFE_MS });
    return {};
  };
}

async function writesOf(store: Store, actions: unknown): Promise<LevelWrite[]> {
  if (!Array.isArray(actions) || actions.length === 0 || actions.length > MAX_WRITES) {
    throw invalid(`TransactItems must have a length from 1 to ${MAX_WRITES}.`);
  }
  // No two actions share an item, so none needs to see another's changes.
  const steps = await Promise.all(actions.map((action) => rehearse(store, action)));
  if (new Set(steps.map(({ item }) => item)).size < steps.length) {
    throw invalid("Transaction request cannot include multiple operations on one item");
  }
  const codes = steps.map(({ reason }) => reason.Code);
  if (codes.every((code) => code === "None")) return steps.flatMap(({ writes }) => writes);
  throw refusal(
    "TransactionCanceledException",
    `Transaction cancelled, please refer cancellation reasons for specific reasons [${codes.join(", ")}]`,
    { CancellationReasons: steps.map(({ reason }) => reason) },
  );
}

interface Rehearsed {
  readonly item: string | undefined;
  readonly writes: LevelWrite[];
  readonly reason: { readonly Code: string; readonly Message?: string };
}

async function rehearse(store: Store, action: Record<string, Input>): Promise<Rehearsed> {
  const [[name, input] = ["", {}], ...others] = Object.entries(action);
  const kind = KINDS.get(name);
  if (!kind || others.length > 0) throw invalid(`An action holds exactly one of ${[...KINDS.keys()].join(", ")}.`);
  if (kind.needs && !input[kind.needs]) throw invalid(`${name} needs a ${kind.needs}.`);

  // Read first, since dynalite drops the fields that it does not know.
  const { TableName, Key, ReturnValuesOnConditionCheckFailure: returned } = input;
  const wantsItem = returned === "ALL_OLD" && Key !== undefined;
  const draft = draftOn(store);
  const { writes, items } = draft;
  try {
    await runAction(draft, kind.action, input);
    return { item: items[0], writes: name === "ConditionCheck" ? [] : writes, reason: { Code: "None" } };
  } catch (error) {
    // A fault that shows before the item is read is the request's. One that depends on the item is a reason.
    if (!isRefusal(error) || items.length === 0) throw error;
    const failedCondition = error.body.__type.endsWith("ConditionalCheckFailedException");
    const reason = { Code: failedCondition ? "ConditionalCheckFailed" : "ValidationError", Message: error.message };
    const found = failedCondition && wantsItem ? await runAction(store, "getItem", { TableName, Key }) : {};
    return { item: items[0], writes: [], reason: { ...reason, ...found } };
  }
}
