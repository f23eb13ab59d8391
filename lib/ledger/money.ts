import { ContentionError, MAX_TRIES, pause } from "../aws/contention.js";
import { FORMAT } from "../aws/formats.js";
import { joinKey, type Key, shardOf } from "../aws/keys.js";
import { queryAll, type Table } from "../aws/table.js";
import { MAX_WRITES, transact, type Write } from "../aws/transaction.js";
import { Books } from "../billing/books.js";
import type { Bookable } from "../billing/cash/booked.js";
import { type MoneyEntry, moneyBetween } from "../billing/cash/entries.js";
import { openingOf } from "../billing/cash/opening.js";
import type { Rules } from "../billing/changes.js";
import type { Decision } from "../billing/decide.js";
import { nameOf, type RecordId, type Versioned } from "../billing/records.js";
import { between, placeAt } from "./entries.js";
import { MONEY_SHARDS, moneyKey } from "./keys.js";
import { loadUntilComplete, recordCheck, recordWrite } from "./records.js";

// Entries of money, in order of time within each shard, so that a period is read without meeting any other. They are
// written with the record whose `booked` counts them, so its version is the only guard that they need.

export interface MoneyItem extends Key {
  readonly createdAt: number;
  readonly entries: readonly MoneyEntry[];
}

/** Well under DynamoDB's 400 KB. An ordinary commit has one. */
const ENTRIES_PER_ITEM = 500;

/** A reader holds a page of every shard at once. */
const ITEMS_PER_PAGE = 200;

function itemsOf(entries: readonly MoneyEntry[], createdAt: number, id: string, occasion: string): MoneyItem[] {
  return Array.from({ length: Math.ceil(entries.length / ENTRIES_PER_ITEM) }, (_, part) => ({
    pk: moneyKey(shardOf(id, MONEY_SHARDS)),
    sk: joinKey(placeAt(createdAt), id, occasion, ...(part === 0 ? [] : [`${part}`])),
    createdAt,
    entries: entries.slice(part * ENTRIES_PER_ITEM, (part + 1) * ENTRIES_PER_ITEM),
  }));
}

const put = (item: MoneyItem): Write => ({ Put: { Item: { ...item, v: FORMAT } } });

const bookable = (record: Versioned["record"]): Bookable => (record ?? {}) as Bookable;

export function moneyWrites({ written, replaced }: Decision, now: number): Write[] {
  const entries = written.flatMap(({ id, record }, position) =>
    moneyBetween(id, bookable(replaced[position]).booked, bookable(record).booked),
  );
  const first = written.find(({ id }) => id === entries[0]?.id);
  return first ? itemsOf(entries, now, first.id, `${first.version}`).map(put) : [];
}

export function moneyItems(table: Table, shard: number, since: number, until: number): AsyncGenerator<MoneyItem> {
  return queryAll(table, { ...between(moneyKey(shard), since, until), Limit: ITEMS_PER_PAGE });
}

export function isUnbooked({ record }: Pick<Versioned, "record">): boolean {
  return bookable(record).isUnbooked === true;
}

interface OpeningPlan {
  readonly stored: Versioned;
  readonly opened: Versioned;
  readonly items: readonly MoneyItem[];
}

/** The items that an earlier release's payment or invoice should have, and its record as it then is. It writes nothing. */
export async function planOpening(
  table: Table,
  rules: Rules,
  { kind, id }: RecordId,
): Promise<OpeningPlan | undefined> {
  const [{ opening }, loaded] = await loadUntilComplete(table, (records) => {
    const books = new Books(records);
    const isDue = (kind === "payment" || kind === "invoice") && books.get(kind, id)?.isUnbooked;
    return { opening: isDue ? openingOf({ rules, books }, kind, id) : undefined, missing: books.missing() };
  });
  const stored = loaded.get(nameOf({ kind, id }));
  if (!opening || !stored) return undefined;
  const record = { ...stored.record, booked: opening.booked, isUnbooked: undefined } as Versioned["record"];
  const items = [...opening.entries].flatMap(([atMs, entries]) => itemsOf(entries, atMs, id, "opening"));
  return { stored, opened: { ...stored, record, version: stored.version + 1 }, items };
}

/**
 * Gives it those items. No commit changes an unbooked record's money before this has succeeded, so each try writes the
 * same items under the same keys, and one with hundreds of refunds can take several transactions.
 */
export async function openBooks(table: Table, rules: Rules, id: RecordId): Promise<void> {
  for (let tries = 1; tries <= MAX_TRIES; tries++) {
    const plan = await planOpening(table, rules, id);
    if (!plan) return;
    const puts = plan.items.map(put);
    let refused: unknown[];
    do {
      const some = puts.splice(0, MAX_WRITES - 1);
      refused = await transact(table, [...some, puts.length > 0 ? recordCheck(plan.stored) : recordWrite(plan.opened)]);
    } while (refused.length === 0 && puts.length > 0);
    if (refused.length === 0) return;
    await pause(tries);
  }
  throw new ContentionError(`The ${id.kind} ${id.id} was changed by others ${MAX_TRIES} times in a row.`);
}
