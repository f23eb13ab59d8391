import type { Table } from "../../../aws/table.js";
import { readOwnAccount, type StoredAccount } from "../../../ledger/account-item.js";
import { type Close, readOwnCloses } from "../../../ledger/closes.js";
import { placeAt } from "../../../ledger/entries.js";
import { mergeKey, shiftsKey } from "../../../ledger/keys.js";
import { lastRowAt, shiftsRows } from "../../../ledger/shifts.js";
import { accountBatches, type DatedEntry, type DueAccount, entriesBetween, type Ids } from "../entries.js";
import { type Holdings, openHoldings, type StoredHoldings } from "./holdings.js";
import { type Moment, record, shareEarly } from "./record.js";
import { Sums } from "./sums.js";

// Reads one account's history in order, from its last close.

export interface Reading {
  readonly table: Table;
  readonly now: number;
  readonly edition: string;
}

export interface Stop {
  readonly at: number;
  /** It changes again when the walk goes on. */
  readonly holdings: Holdings;
  /** What the entries since the last stop add up to. */
  readonly flows: Sums;
  /** Whether anything has happened since the last stop, or for the first since the account's close. */
  readonly hasChanged: boolean;
}

export interface Start extends DueAccount {
  /** Where the walk begins, which uses it up. */
  readonly close?: Close<StoredHoldings>;
}

/** These accounts in their order, each with its close if that is not after `by`. */
export async function* startsOf({ table, edition }: Reading, ids: Ids, by: number): AsyncGenerator<Start> {
  for await (const batch of accountBatches(table, ids)) {
    const closes = await readOwnCloses<StoredHoldings>(
      table,
      edition,
      by,
      batch.map(({ id }) => id),
    );
    for (const stored of batch) yield { stored, close: closes.get(stored.id) };
  }
}

type Happening = Pick<Moment, "at"> & Partial<Moment>;

async function* entriesOf(table: Table, account: DueAccount, since: number, until: number): AsyncGenerator<Happening> {
  for await (const entry of entriesBetween(table, account, since, until))
    yield { at: entry.createdAt, entries: [entry] };
}

async function* rowsOf(table: Table, account: DueAccount, since: number, until: number): AsyncGenerator<Happening> {
  const { stored, unposted } = account;
  const rows = shiftsRows(table, stored.id, {
    KeyConditionExpression: "pk = :pk AND sk BETWEEN :from AND :to",
    ExpressionAttributeValues: { ":pk": shiftsKey(stored.id), ":from": placeAt(since), ":to": placeAt(until) },
  });
  for await (const row of lastRowAt(stored.schedule) >= Math.max(1, since) ? rows : []) {
    const [at = 0, revision = 0] = row.place.split("-").map(Number);
    // A catch-up that has landed since the account was read is the one that was worked out.
    if (!unposted || revision < stored.revision) yield { at, rows: [row] };
  }
  if (unposted?.row && unposted.row.at < until) yield { at: unposted.row.at, rows: [unposted.row] };
}

/** Nothing changes an account's grants after it has been merged away. */
const mergedAt = ({ mergedInto, schedule }: StoredAccount): number =>
  mergedInto === undefined ? Infinity : schedule.clock;

async function* mergesOf(
  reading: Reading,
  into: StoredAccount,
  since: number,
  until: number,
): AsyncGenerator<Happening> {
  const former = await Promise.all(into.formerIds.map((id) => readOwnAccount(reading.table, id)));
  for (const stored of former.sort((a, b) => mergedAt(a) - mergedAt(b))) {
    const at = mergedAt(stored);
    if (stored.mergedInto !== into.id || at < since || at >= until) continue;
    const close = (await readOwnCloses<StoredHoldings>(reading.table, reading.edition, at, [stored.id])).get(stored.id);
    for await (const { holdings } of walk(reading, { stored, close }, [at + 1], true))
      yield { at, arrivals: [holdings] };
  }
  if (since <= mergedAt(into) && mergedAt(into) < until) yield { at: mergedAt(into) };
}

/** Each stream is in order of time. */
async function* momentsIn(streams: readonly AsyncGenerator<Happening>[]): AsyncGenerator<Moment> {
  const next = async (stream: AsyncGenerator<Happening>): Promise<Happening> =>
    (await stream.next()).value ?? { at: Infinity };
  const heads = await Promise.all(streams.map(next));
  for (;;) {
    const at = Math.min(...heads.map((head) => head.at));
    if (at === Infinity) return;
    const all: Happening[] = [];
    for (const [n, stream] of streams.entries())
      for (; heads[n]?.at === at; heads[n] = await next(stream)) all.push(heads[n] as Happening);
    yield {
      at,
      entries: all.flatMap(({ entries = [] }) => entries),
      rows: all.flatMap(({ rows = [] }) => rows),
      arrivals: all.flatMap(({ arrivals = [] }) => arrivals),
    };
  }
}

/** Stops just before each of these times, which ascend. With `staysWhole`, a merge takes nothing from the account. */
export async function* walk(
  reading: Reading,
  account: Start,
  times: readonly number[],
  staysWhole = false,
): AsyncGenerator<Stop> {
  const [{ table }, { close }] = [reading, account];
  const [id, leavesAt, until] = [account.stored.id, mergedAt(account.stored), times.at(-1) ?? 0];
  const [holdings, since] = [openHoldings(close?.content), close?.at ?? 0];
  const moments = momentsIn([
    entriesOf(table, account, since, until),
    rowsOf(table, account, since, until),
    mergesOf(reading, account.stored, since, until),
  ]);
  let { value: moment } = await moments.next();
  for (const at of times) {
    const [flows, hasChanged] = [new Sums(), moment !== undefined && moment.at < at];
    for (; moment && moment.at < at; { value: moment } = await moments.next()) {
      const { entries }: Moment = moment;
      for (const { kind, unit, amount } of entries) flows.add(kind, unit, amount);
      const isLeaving = ({ key, unit }: DatedEntry): boolean => key === mergeKey(id, id, unit);
      const kept = staysWhole ? entries.filter((entry) => !isLeaving(entry)) : entries;
      record(holdings, { ...moment, entries: kept }, (...flow) => flows.add(...flow));
      if (!staysWhole && moment.at >= leavesAt) for (const part of [holdings.lots, holdings.holds]) part.clear();
    }
    shareEarly(holdings);
    yield { at, holdings, flows, hasChanged };
  }
}
