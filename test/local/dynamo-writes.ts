import { updateOf } from "../../lib/aws/expression.js";
import { queryAll } from "../../lib/aws/table.js";
import type { Write } from "../../lib/aws/transaction.js";

export const COUNTER = { pk: "account", sk: "counter" };

/** A new entry, which the due index shows, and one more on the counter. */
export function countedEntry(id: string): Write[] {
  const Item = { pk: "account", sk: `entry#${id}`, id, lane: "open#0", dueAt: 1 };
  return [
    { Put: { Item, ConditionExpression: "attribute_not_exists(pk)" }, guard: { kind: "key", key: id } },
    { Update: updateOf(COUNTER, { add: { count: 1 } }) },
  ];
}

/** Due in the same millisecond. dynalite's hash of their keys is the same. */
export const ALIKE = ["user_1751", "user_3986"].map((id) => ({ pk: id, sk: "-", id, lane: "open#0", dueAt: 1 }));

export async function all(items) {
  const list = [];
  for await (const item of items) list.push(item);
  return list;
}

export async function books(of) {
  const rows = await all(
    queryAll(of, { KeyConditionExpression: "pk = :pk", ExpressionAttributeValues: { ":pk": COUNTER.pk } }),
  );
  return { count: rows.find(({ sk }) => sk === COUNTER.sk)?.count ?? 0, ids: rows.flatMap(({ id }) => id ?? []) };
}
