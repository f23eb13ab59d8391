import { paginateScan } from "@aws-sdk/lib-dynamodb";
import { inKnownFormat } from "../../aws/formats.js";
import type { Key } from "../../aws/keys.js";
import type { Table } from "../../aws/table.js";

/** Bounds what is held at once, whatever the size of the table. */
const ITEMS_PER_PAGE = 500;

/** The items whose partition key begins in one of these ways. A page may be empty. */
export async function* scanByPrefix(table: Table, prefixes: readonly string[]): AsyncGenerator<Key[]> {
  const input = {
    TableName: table.name,
    ConsistentRead: true,
    FilterExpression: prefixes.map((_, index) => `begins_with(pk, :p${index})`).join(" OR "),
    ExpressionAttributeValues: Object.fromEntries(prefixes.map((prefix, index) => [`:p${index}`, prefix])),
  };
  for await (const { Items = [] } of paginateScan({ client: table.client, pageSize: ITEMS_PER_PAGE }, input)) {
    yield Items.map((item) => inKnownFormat<Key>(item));
  }
}

export function ofPrefix<Item>(page: readonly Key[], prefix: string): (Key & Item)[] {
  return page.filter(({ pk }) => pk.startsWith(prefix)) as (Key & Item)[];
}
