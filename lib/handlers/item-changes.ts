import { updateOf } from "../aws/expression.js";
import type { Key } from "../aws/keys.js";
import type { Write } from "../aws/transaction.js";

// Handlers' writes to the user's own tables. A transaction may touch an item only once, and whether a sale and its
// refund share a commit depends on the order in which Stripe sent them. So writes to one item are folded into one.

export interface ItemChange {
  readonly tableName: string;
  readonly key: Readonly<Record<string, unknown>>;
  readonly type: "put" | "update" | "delete";
  readonly set: ReadonlyMap<string, unknown>;
  readonly add: ReadonlyMap<string, number>;
}

/** The one change that leaves the item as these two would. */
function followedBy(first: ItemChange, next: ItemChange): ItemChange {
  if (next.type !== "update") return next;
  const type = first.type === "update" ? "update" : "put";
  const set = new Map([...first.set, ...next.set]);
  const add = new Map([...first.add].filter(([name]) => !next.set.has(name)));
  for (const [name, amount] of next.add) {
    if (type === "put" || set.has(name)) set.set(name, Number(set.get(name) ?? 0) + amount);
    else add.set(name, (add.get(name) ?? 0) + amount);
  }
  return { ...first, type, set, add };
}

export function itemWrites(changes: readonly ItemChange[]): Write[] {
  const items = new Map<string, ItemChange>();
  for (const change of changes) {
    const id = JSON.stringify([change.tableName, change.key]);
    const earlier = items.get(id);
    items.set(id, earlier ? followedBy(earlier, change) : change);
  }
  return [...items.values()].map(({ tableName: TableName, key, type, set, add }) => {
    if (type === "delete") return { Delete: { TableName, Key: key } };
    if (type === "put") return { Put: { TableName, Item: { ...Object.fromEntries(set), ...key } } };
    return {
      Update: { ...updateOf(key as Key, { set: Object.fromEntries(set), add: Object.fromEntries(add) }), TableName },
    };
  });
}
