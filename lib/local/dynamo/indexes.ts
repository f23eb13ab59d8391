import {
  type Callback,
  database,
  type IndexRow,
  type Item,
  type Level,
  type LevelWrite,
  type TableDescription,
} from "./dynalite.js";

// dynalite tells apart the rows that share an index's keys by a 24-bit hash, so among thousands some overwrite others.
// Here a row's key ends in its item's whole key. Two of dynalite's functions are replaced for that.

/** Earlier releases' folders lack this. */
const WHOLE_KEYS = "paidonce~whole-index-keys";

function indexWrites(table: TableDescription, before?: Item, after?: Item): LevelWrite[] {
  const item = after ?? before;
  if (!item) return [];
  const { puts, deletes } = database.getIndexActions(table.GlobalSecondaryIndexes ?? [], before, after, table);
  const own = database.createKey(item, table);
  // The prefix is dynalite's own, so that its queries find the row.
  const keyOf = (row: IndexRow): string => `index-global~${table.TableName}~${row.index}~${row.key}${own}`;
  return [
    ...deletes.map((row): LevelWrite => ({ type: "del", key: keyOf(row) })),
    ...puts.map((row): LevelWrite => ({ type: "put", key: keyOf(row), value: row.item })),
  ];
}

const hashedKey = database.createIndexKey;

Object.assign(database, {
  // Where the next page of a query or a scan begins.
  createIndexKey: (item: Item, table: TableDescription, schema: object): string =>
    hashedKey(item, table, schema) + database.createKey(item, table),
  updateIndexes(draft: { writes: LevelWrite[] }, table: TableDescription, before: Item, after: Item, done: Callback) {
    draft.writes.push(...indexWrites(table, before, after));
    done(null);
  },
});

/** Makes an earlier release's indexes again from the items, which also brings back the rows that they had lost. */
export async function upgradeIndexes(db: Level): Promise<void> {
  if (db.getSync(WHOLE_KEYS)) return;
  await db.clear({ gte: "index-", lt: "index." });
  for await (const [key, item] of db.iterator({ gte: "item-", lt: "item." })) {
    const table = db.getSync(`table~${key.slice("item-".length, key.indexOf("~"))}`) as TableDescription;
    await db.batch(indexWrites(table, undefined, item));
  }
  // Last, so that after a kill the next start does it all again.
  await db.batch([{ type: "put", key: WHOLE_KEYS, value: true }]);
}
