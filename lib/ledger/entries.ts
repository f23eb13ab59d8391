import { FIRST_FORMAT } from "../aws/formats.js";
import { digest } from "../aws/keys.js";
import { queryPage, type Table } from "../aws/table.js";
import type { Write } from "../aws/transaction.js";
import { entriesKey, usedKeyAt } from "./keys.js";

/** An entry never changes. A correction is a new one. */
export interface LedgerEntry {
  readonly key: string;
  readonly account: string;
  readonly unit: string;
  readonly amount: number;
  readonly reason: string;
  readonly purchaseId?: string;
  readonly eventId?: string;
}

export interface StoredEntry extends LedgerEntry {
  /** The entry's place in its account's history. */
  readonly sk: string;
  readonly createdAt: number;
}

export interface EntryPage {
  readonly entries: StoredEntry[];
  /** The place to go on from. */
  readonly next: string | undefined;
}

/** What a place looks like: the time, the position within the commit, and a digest of the key. */
export const PLACE = /^\d{14}-\d{2}-[\w-]{16}$/;

/** Marks that an effect has happened. It never expires. `details` are kept with it, such as a request's first answer. */
export function claimKey(key: string, usedAt: number, details: object): Write {
  const Item = { ...details, ...usedKeyAt(key), v: FIRST_FORMAT, usedAt };
  return { guard: { kind: "key", key }, Put: { Item, ConditionExpression: "attribute_not_exists(pk)" } };
}

/** The entry's uniqueness is its business key's, claimed beside it in the same transaction. */
export function entryWrite(entry: LedgerEntry, createdAt: number, position: number): Write {
  const sk = `${`${createdAt}`.padStart(14, "0")}-${`${position}`.padStart(2, "0")}-${digest(entry.key).slice(0, 16)}`;
  return { Put: { Item: { ...entry, pk: entriesKey(entry.account), sk, v: FIRST_FORMAT, createdAt } } };
}

/** Newest first. */
export async function readEntries(table: Table, account: string, limit: number, after?: string): Promise<EntryPage> {
  const pk = entriesKey(account);
  const { items, lastKey } = await queryPage<StoredEntry>(table, {
    KeyConditionExpression: "pk = :pk",
    ExpressionAttributeValues: { ":pk": pk },
    ExclusiveStartKey: after === undefined ? undefined : { pk, sk: after },
    ScanIndexForward: false,
    ConsistentRead: true,
    // One more than asked, so that a full last page is known to be the last.
    Limit: limit + 1,
  });
  const entries = items.slice(0, limit);
  return { entries, next: items.length > limit || lastKey ? entries.at(-1)?.sk : undefined };
}
