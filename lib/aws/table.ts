import {
  BatchGetCommand,
  type DynamoDBDocumentClient,
  GetCommand,
  PutCommand,
  paginateQuery,
  QueryCommand,
  type QueryCommandInput,
  UpdateCommand,
  type UpdateCommandInput,
} from "@aws-sdk/lib-dynamodb";
import { migrated } from "../migrations/index.js";
import type { OtherItems, StoredItem } from "../migrations/migration.js";
import { ContentionError, despiteContention, MAX_TRIES, pause } from "./contention.js";
import { FORMAT, refuseNewer } from "./formats.js";
import { itemKey, joinKey, type Key } from "./keys.js";

export interface Table {
  readonly client: DynamoDBDocumentClient;
  readonly name: string;
}

export type Query = Omit<QueryCommandInput, "TableName">;
export type Update = Omit<UpdateCommandInput, "TableName" | "ReturnValues"> & { readonly UpdateExpression: string };

const MAX_BATCH_KEYS = 100;
/** Of 1 MB each, which is some 15,000 entries in all. */
const MAX_LATEST_PAGES = 5;

function isConditionFailure(error: unknown): boolean {
  return error instanceof Error && error.name === "ConditionalCheckFailedException";
}

/** Every read ends here, so that nothing outside migrations/ meets an older shape or a newer one. */
export async function opened<Item>(table: Table, item: StoredItem): Promise<Item> {
  refuseNewer(item);
  return (item.v === FORMAT ? item : await migrated(item, otherItems(table))) as Item;
}

export function allOpened<Item>(table: Table, items: readonly StoredItem[] = []): Promise<Item[]> {
  return Promise.all(items.map((item) => opened<Item>(table, item)));
}

/** A consistent query for all the items of one partition. */
export function partition(pk: string): Query {
  return { KeyConditionExpression: "pk = :pk", ExpressionAttributeValues: { ":pk": pk }, ConsistentRead: true };
}

async function* pagesOf(table: Table, query: Query): AsyncGenerator<{ items: StoredItem[]; hasMore: boolean }> {
  const pages = paginateQuery({ client: table.client }, { ...query, TableName: table.name });
  for await (const { Items: items = [], LastEvaluatedKey } of pages) {
    items.forEach(refuseNewer);
    yield { items, hasMore: LastEvaluatedKey !== undefined };
  }
}

/**
 * A partition's last items as they are stored, in their order, and back to the page with one that `isEnough`.
 * It `isCut` where a request can wait no longer.
 */
export async function latestItems<Item = StoredItem>(
  table: Table,
  pk: string,
  isEnough: (item: Item) => boolean = () => false,
): Promise<{ items: Item[]; isCut: boolean }> {
  const pages: Item[][] = [];
  let isCut = false;
  for await (const { items, hasMore } of pagesOf(table, { ...partition(pk), ScanIndexForward: false })) {
    isCut = pages.push(items as Item[]) === MAX_LATEST_PAGES && hasMore;
    if (isCut || (items as Item[]).some(isEnough)) break;
  }
  return { items: pages.flat().reverse(), isCut };
}

export function otherItems(table: Table): OtherItems {
  return {
    one: (kind, ...ids) => getStored(table, itemKey(kind, ...ids)),
    opened: (kind, ...ids) => getItem(table, itemKey(kind, ...ids)),
    async *all(kind, ...ids) {
      for await (const { items } of pagesOf(table, partition(joinKey(kind, ...ids)))) yield* items;
    },
    latest: async (kind, ...ids) => (await latestItems(table, joinKey(kind, ...ids))).items,
  };
}

async function getStored(table: Table, key: Key): Promise<StoredItem | undefined> {
  const { Item } = await table.client.send(new GetCommand({ TableName: table.name, Key: key, ConsistentRead: true }));
  if (Item) refuseNewer(Item);
  return Item;
}

export async function getItem<Item>(table: Table, key: Key): Promise<Item | undefined> {
  const item = await getStored(table, key);
  return item && opened<Item>(table, item);
}

/** The items that exist, in any order. The keys must be distinct. */
export async function getItems<Item>(table: Table, keys: readonly Key[]): Promise<Item[]> {
  return allOpened(table, await getStoredItems(table, keys));
}

/** The same, each in the format in which it is stored. */
export async function getStoredItems(table: Table, keys: readonly Key[]): Promise<StoredItem[]> {
  const items: StoredItem[] = [];
  const unread: Record<string, unknown>[] = [...keys];
  for (let throttles = 0; unread.length > 0; ) {
    const RequestItems = { [table.name]: { Keys: unread.splice(0, MAX_BATCH_KEYS), ConsistentRead: true } };
    const { Responses, UnprocessedKeys } = await table.client.send(new BatchGetCommand({ RequestItems }));
    items.push(...(Responses?.[table.name] ?? []));
    // A key that was left out must not pass for an item that does not exist.
    const leftOut = UnprocessedKeys?.[table.name]?.Keys ?? [];
    if (leftOut.length === 0) continue;
    if (++throttles === MAX_TRIES) throw new ContentionError(`DynamoDB left keys unread ${throttles} times.`);
    unread.push(...leftOut);
    await pause(throttles);
  }
  return items;
}

export async function queryPage<Item>(
  table: Table,
  query: Query,
): Promise<{ items: Item[]; lastKey: Record<string, unknown> | undefined }> {
  const { Items = [], LastEvaluatedKey } = await table.client.send(
    new QueryCommand({ ...query, TableName: table.name }),
  );
  return { items: await allOpened<Item>(table, Items), lastKey: LastEvaluatedKey };
}

/** Every match, holding one page at a time. */
export async function* queryAll<Item>(table: Table, query: Query): AsyncGenerator<Item> {
  let start = query.ExclusiveStartKey;
  do {
    const page = await queryPage<Item>(table, { ...query, ExclusiveStartKey: start });
    yield* page.items;
    start = page.lastKey;
  } while (start);
}

/** False if the key is taken, which after a retry inside the SDK may be by this very call. */
export async function putNew(table: Table, item: Key): Promise<boolean> {
  const input = { TableName: table.name, Item: item, ConditionExpression: "attribute_not_exists(pk)" };
  try {
    await despiteContention(() => table.client.send(new PutCommand(input)));
    return true;
  } catch (error) {
    if (isConditionFailure(error)) return false;
    throw error;
  }
}

/** The item after the update, or nothing if its condition failed. */
export async function updateItem<Item>(table: Table, update: Update): Promise<Item | undefined> {
  const input = { ...update, TableName: table.name, ReturnValues: "ALL_NEW" } as const;
  try {
    const { Attributes = {} } = await despiteContention(() => table.client.send(new UpdateCommand(input)));
    return await opened<Item>(table, Attributes);
  } catch (error) {
    if (isConditionFailure(error)) return undefined;
    throw error;
  }
}
