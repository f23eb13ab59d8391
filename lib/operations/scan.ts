import { paginateScan, type ScanCommandInput } from "@aws-sdk/lib-dynamodb";
import type { Key } from "../aws/keys.js";
import { allOpened, type Table } from "../aws/table.js";
import type { Records } from "../billing/records.js";
import { giverAt } from "../ledger/keys.js";
import type { RecordData } from "../ledger/records.js";
import { parsedData } from "../migrations/packing.js";

// No index leads from a product, a Charge or a time to the records, so the rare commands that need one scan.

/** Bounds what is held at once, whatever the size of the table. */
export const ITEMS_PER_PAGE = 500;

type Selection = Omit<ScanCommandInput, "TableName" | "ConsistentRead">;

/** A page for each megabyte of the table, or for each `Limit` items. A page may be empty. */
export async function* scanTable<Item = Key>(table: Table, selection: Selection): AsyncGenerator<Item[]> {
  const input = { ...selection, TableName: table.name, ConsistentRead: true };
  for await (const { Items = [] } of paginateScan({ client: table.client, pageSize: selection.Limit }, input)) {
    yield allOpened<Item>(table, Items);
  }
}

/** The items whose partition key begins in one of these ways. */
export function scanByPrefix(table: Table, prefixes: readonly string[]): AsyncGenerator<Key[]> {
  return scanTable(table, {
    FilterExpression: prefixes.map((_, index) => `begins_with(pk, :p${index})`).join(" OR "),
    ExpressionAttributeValues: Object.fromEntries(prefixes.map((prefix, index) => [`:p${index}`, prefix])),
    Limit: ITEMS_PER_PAGE,
  });
}

/** Leaves the other attributes out, which saves their transfer but not the read. A filter can say `#name` for these. */
export function onlyAttributes(...names: readonly string[]): Selection {
  const all = ["pk", "v", ...names];
  return {
    ProjectionExpression: all.map((name) => `#${name}`).join(),
    ExpressionAttributeNames: Object.fromEntries(all.map((name) => [`#${name}`, name])),
  };
}

type Held = "payment" | "invoice" | "subscription";

export type HolderRecord = { [Kind in Held]: { kind: Kind; id: string; record: Records[Kind] } }[Held];

export function holderIn({ pk, data }: { readonly pk: string; readonly data?: RecordData }): HolderRecord | undefined {
  const giver = giverAt(pk);
  return giver && data !== undefined ? ({ ...giver, record: parsedData(data) } as HolderRecord) : undefined;
}
