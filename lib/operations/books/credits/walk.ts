import type { Table } from "../../../aws/table.js";
import { readOwnAccount, type StoredAccount } from "../../../ledger/account-item.js";
import { type Close, type Closes, readOwnCloses } from "../../../ledger/closes.js";
import { between } from "../../../ledger/entries.js";
import { mergeKey, shiftsKey } from "../../../ledger/keys.js";
import { lastRowAt, type ShiftsRow, shiftsRows } from "../../../ledger/shifts.js";
import { ACCOUNTS_AT_ONCE, type DatedEntry, type DueAccount, entriesBetween, readAccounts } from "../entries.js";
import { inBatches } from "../streams.js";
import { type Holdings, openHoldings, type StoredHoldings } from "./holdings.js";
import { type Moment, record, shareEarly } from "./record.js";
import { Sums } from "./sums.js";

// Reads one account's history in order, from its last close.

export type Reading = Closes & { readonly now: number };

export interface Stop {
  readonly at: number;
  /** It changes again when the walk goes on. */
  readonly holdings: Holdings;
  /** Of the walk so far: what its entries add up to, and at how many moments anything happened. */
  readonly flows: Sums;
  readonly moments: number;
}

export interface Start extends DueAccount {
  /** Where the walk begins, which uses it up. */
  readonly close?: Close<StoredHoldings>;
}

/** These accounts in their order, each with its close if that is not after `by`. */
export async function* startsOf(reading: Reading, ids: Iterable<string>, by: number): AsyncGenerator<Start> {
  const { table, now } = reading;
  for await (const batch of inBatches(ids, ACCOUNTS_AT_ONCE)) {
    const closeOf = await readOwnCloses<StoredHoldings>(reading, by, batch);
    for await (const account of readAccounts(table, batch, now))
      yield { ...account, close: closeOf(account.stored.id) };
  }
}

/** A part of a moment. Each stream of them is in order of time. */
type Happening = Pick<Moment, "at"> & {
  readonly entry?: DatedEntry;
  readonly row?: ShiftsRow;
  readonly arrival?: Holdings;
};

async function* entriesOf(table: Table, account: DueAccount, since: number, until: number): AsyncGenerator<Happening> {
  for await (const entry of entriesBetween(table, account, since, until)) yield { at: entry.createdAt, entry };
}

async function* rowsOf(table: Table, account: DueAccount, since: number, until: number): AsyncGenerator<Happening> {
  const { stored, unposted } = account;
  const hasRows = lastRowAt(stored.schedule) >= Math.max(1, since);
  for await (const row of hasRows ? shiftsRows(table, stored.id, between(shiftsKey(stored.id), since, until)) : []) {
    const [at = 0, revision = 0] = row.place.split("-").map(Number);
    // A catch-up that has landed since the account was read is the one that was worked out.
    if (!unposted || revision < stored.revision) yield { at, row };
  }
  if (unposted?.row && unposted.row.at < until) yield { at: unposted.row.at, row: unposted.row };
}

/** Nothing changes an account's grants after it has been merged away. */
const mergedAt = ({ mergedInto, schedule }: StoredAccount): number =>
  mergedInto === undefined ? Infinity : schedule.clock;

async function* mergesOf(
  reading: Reading,
  { stored }: DueAccount,
  since: number,
  until: number,
): AsyncGenerator<Happening> {
  const former = await Promise.all(stored.formerIds.map((id) => readOwnAccount(reading.table, id)));
  const direct = former.filter(({ mergedInto }) => mergedInto === stored.id).sort((a, b) => mergedAt(a) - mergedAt(b));
  for (const each of [...direct, stored]) {
    const at = mergedAt(each);
    if (at < since || at >= until) continue;
    if (each === stored) yield { at };
    else
      for await (const from of startsOf(reading, [each.id], at))
        yield { at, arrival: await holdingsAt(reading, from, at + 1, true) };
  }
}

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
      entries: all.flatMap(({ entry }) => entry ?? []),
      rows: all.flatMap(({ row }) => row ?? []),
      arrivals: all.flatMap(({ arrival }) => arrival ?? []),
    };
  }
}

/** Stops just before each of these times, which ascend. With `staysWhole`, a merge takes nothing from the account. */
export async function* walk(reading: Reading, start: Start, times: number[], staysWhole = false): AsyncGenerator<Stop> {
  const [{ table }, { stored, close }] = [reading, start];
  const [since, until] = [close?.at ?? 0, times.at(-1) ?? 0];
  const history = momentsIn([
    entriesOf(table, start, since, until),
    rowsOf(table, start, since, until),
    mergesOf(reading, start, since, until),
  ]);
  const isKept = ({ key, unit }: DatedEntry): boolean => !staysWhole || key !== mergeKey(stored.id, stored.id, unit);
  const [holdings, flows] = [openHoldings(close?.content), new Sums()];
  let [{ value: moment }, moments] = [await history.next(), 0];
  for (const at of times) {
    for (; moment && moment.at < at; { value: moment } = await history.next()) {
      record(holdings, { ...moment, entries: moment.entries.filter(isKept) }, flows);
      if (!staysWhole && moment.at >= mergedAt(stored))
        for (const part of [holdings.lots, holdings.holds]) part.clear();
      moments++;
    }
    shareEarly(holdings);
    yield { at, holdings, flows, moments };
  }
}

export async function holdingsAt(reading: Reading, start: Start, time: number, staysWhole = false): Promise<Holdings> {
  return (await walk(reading, start, [time], staysWhole).next()).value.holdings;
}
