import { randomUUID } from "node:crypto";
import { updateOf } from "../aws/expression.js";
import { FORMAT } from "../aws/formats.js";
import type { Key } from "../aws/keys.js";
import { getItem, getItems, queryPage, type Table, updateItem } from "../aws/table.js";
import { packed, unpacked } from "../migrations/packing.js";
import { placeAt } from "./entries.js";
import { closesKey } from "./keys.js";
import { MAX_RECORD_BYTES } from "./records.js";

// A close is what the books had come to at a month's end: one for all accounts at each, and the latest for each account.
// It is only a cache. Any can be missing, and each belongs to an edition, so that one write drops them all.

export interface Close<Content> {
  /** It covers all that is dated before this. */
  readonly at: number;
  readonly content: Content;
}

export interface Closes {
  readonly table: Table;
  readonly edition: string;
}

interface Row extends Key {
  readonly edition: string;
  readonly at: number;
  readonly data: Uint8Array;
}

export async function readEdition(table: Table): Promise<string> {
  return (await getItem<Pick<Row, "edition">>(table, closesKey()))?.edition ?? "first";
}

/** Call it after writing anything that is dated in a month which has ended. */
export async function dropCloses(table: Table): Promise<void> {
  await updateItem(table, updateOf(closesKey(), { set: { v: FORMAT, edition: randomUUID() } }));
}

function totalsAt(edition: string, at: number): Key {
  return { ...closesKey(), sk: `${edition}#${placeAt(at)}` };
}

function closeIn<Content>(row: Row | undefined): Close<Content> | undefined {
  return row && { at: row.at, content: unpacked(row.data) };
}

/** Finds these accounts' closes, if they are at or before `by`. */
export async function readOwnCloses<Content>(
  { table, edition }: Closes,
  by: number,
  accounts: readonly string[],
): Promise<(account: string) => Close<Content> | undefined> {
  const rows = await getItems<Row>(table, by > 0 ? accounts.map((account) => closesKey(account)) : []);
  const usable = new Map(rows.filter((row) => row.edition === edition && row.at <= by).map((row) => [row.pk, row]));
  return (account) => closeIn(usable.get(closesKey(account).pk));
}

/** The latest of all accounts, at or before `by`. */
export async function readClose<Content>({ table, edition }: Closes, by: number): Promise<Close<Content> | undefined> {
  const [from, to] = [totalsAt(edition, 0), totalsAt(edition, by)];
  const { items } = await queryPage<Row>(table, {
    KeyConditionExpression: "pk = :pk AND sk BETWEEN :from AND :to",
    ExpressionAttributeValues: { ":pk": from.pk, ":from": from.sk, ":to": to.sk },
    ScanIndexForward: false,
    ConsistentRead: true,
    Limit: 1,
  });
  return closeIn(items[0]);
}

/** One that is too large is left out, and so is one that is older than the stored one. */
export async function storeClose({ table, edition }: Closes, close: Close<object>, account?: string): Promise<void> {
  const { at, content } = close;
  const key = account === undefined ? totalsAt(edition, at) : closesKey(account);
  const set = { v: FORMAT, edition, at, data: packed(content) };
  const when = "attribute_not_exists(#pk) OR #edition <> :edition OR #at < :at";
  if (set.data.length > MAX_RECORD_BYTES) return;
  await updateItem(table, updateOf(key, { set, when, values: { ":edition": edition, ":at": at } }));
}
