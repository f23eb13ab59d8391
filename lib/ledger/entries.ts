import { FORMAT } from "../aws/formats.js";
import { digest } from "../aws/keys.js";
import { type Query, queryAll, queryPage, type Table } from "../aws/table.js";
import type { Write } from "../aws/transaction.js";
import type { GrantChange } from "../credits/grant.js";
import type { Part } from "../credits/wallet.js";
import { entriesKey, usedKeyAt } from "./keys.js";
import { type EntryKind, withKind } from "./kinds.js";

/** An entry never changes. A correction is a new one. */
export interface LedgerEntry {
  readonly key: string;
  readonly account: string;
  readonly unit: string;
  readonly amount: number;
  readonly reason: string;
  readonly purchaseId?: string;
  readonly eventId?: string;
  /** Stored where the key and the reason do not tell it. */
  readonly kind?: EntryKind;
  /** What it adds to the months still to come, beside its amount. A month that begins moves its own amount out. */
  readonly deferred?: number;
  /** Of a merge: the credits on hold that move, beside its amount. */
  readonly held?: number;
  /** The id that its purchase names, if that has been merged into this account. */
  readonly via?: string;
  /** The grants that it changes, by its amount and what it defers. A spend names none: a catch-up shares those out. */
  readonly grants?: readonly GrantChange[];
  /** What a hold took, or a spend that read its account. The catch-up in the same transaction counts these too. */
  readonly parts?: readonly Part[];
  /** Of a month or an expiry. */
  readonly grantId?: string;
  readonly holdId?: string;
  /** When an adjustment's credits expire. Not `expiresAt`, by which the table would delete the entry. */
  readonly creditsExpireAt?: number;
  /** The operator who asked for it. */
  readonly by?: string;
}

export interface StoredEntry extends LedgerEntry {
  /** The entry's place in its account's history. */
  readonly sk: string;
  readonly createdAt: number;
  readonly kind: EntryKind;
}

/** Times are from `since`, and before `until`. */
export interface EntryFilter {
  readonly unit?: string;
  readonly kind?: EntryKind;
  readonly since?: number;
  readonly until?: number;
}

/** For one filtered page, so that a rare unit or kind cannot make a request read a whole history. */
const MAX_ENTRIES_SEARCHED = 1000;

/** What a place looks like: the time, the position within the commit, and a digest of the key. */
export const PLACE = /^\d{14}-\d{2}-[\w-]{16}$/;

/** Marks that an effect has happened. It never expires. `details` are kept with it, such as a request's first answer. */
export function claimKey(key: string, usedAt: number, details: object): Write {
  const Item = { ...details, ...usedKeyAt(key), v: FORMAT, usedAt };
  return { guard: { kind: "key", key }, Put: { Item, ConditionExpression: "attribute_not_exists(pk)" } };
}

/** Sorts before every place of that millisecond. */
export function placeAt(time: number): string {
  return `${Math.min(Math.max(0, time), 1e14 - 1)}`.padStart(14, "0");
}

/** A consistent query for the rows of a partition whose places are from `since`, and before `until`. */
export function between(pk: string, since: number, until: number): Query {
  const ExpressionAttributeValues = { ":pk": pk, ":from": placeAt(since), ":to": placeAt(Math.max(since, until)) };
  return {
    KeyConditionExpression: "pk = :pk AND sk BETWEEN :from AND :to",
    ExpressionAttributeValues,
    ConsistentRead: true,
  };
}

/** The entry's uniqueness is its business key's, claimed beside it in the same transaction. */
export function entryWrite(entry: LedgerEntry, createdAt: number, position: number): Write {
  const sk = `${placeAt(createdAt)}-${`${position}`.padStart(2, "0")}-${digest(entry.key).slice(0, 16)}`;
  return { Put: { Item: { ...entry, pk: entriesKey(entry.account), sk, v: FORMAT, createdAt } } };
}

/** Oldest first, from a time on. */
export async function* allEntries(table: Table, account: string, since = 0): AsyncGenerator<StoredEntry> {
  for await (const entry of queryAll<StoredEntry>(table, {
    KeyConditionExpression: "pk = :pk AND sk >= :from",
    ExpressionAttributeValues: { ":pk": entriesKey(account), ":from": placeAt(since) },
    ConsistentRead: true,
  })) {
    yield withKind(entry);
  }
}

/** Newest first. With `unit` or `kind`, a page may be short or empty and still have a `next` to go on from. */
export async function readEntries(
  table: Table,
  account: string,
  limit: number,
  after?: string,
  { unit, kind, since = 0, until }: EntryFilter = {},
): Promise<{ entries: (StoredEntry & { kind: EntryKind })[]; next: string | undefined }> {
  const from = placeAt(since);
  const [to = "~"] = [after ?? [], until === undefined ? [] : placeAt(until)].flat().sort();
  if (from >= to) return { entries: [], next: undefined };
  const { items, lastKey } = await queryPage<StoredEntry>(table, {
    KeyConditionExpression: "pk = :pk AND sk BETWEEN :from AND :to",
    ExpressionAttributeValues: { ":pk": entriesKey(account), ":from": from, ":to": to },
    ScanIndexForward: false,
    ConsistentRead: true,
    // The cursor's own entry, and one more than asked, so that a full last page is known to be the last.
    Limit: (unit ?? kind) === undefined ? limit + 2 : Math.max(limit + 2, MAX_ENTRIES_SEARCHED),
  });
  const matches = items
    .map(withKind)
    .filter((each) => each.sk !== after && each.unit === (unit ?? each.unit) && each.kind === (kind ?? each.kind));
  const entries = matches.slice(0, limit);
  return { entries, next: matches.length > limit ? entries.at(-1)?.sk : (lastKey?.sk as string | undefined) };
}
