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

/** What a walk has to read of one account. */
type Stretch = DueAccount & Reading & { readonly since: number; readonly until: number };

/** A part of a moment. Each stream of them is in order of time. */
type Happening = Pick<Moment, "at"> & Partial<{ entry: DatedEntry; row: ShiftsRow; arrival: Holdings }>;

async function* entriesOf({ table, since, until, ...account }: Stretch): AsyncGenerator<Happening> {
  for await (const entry of entriesBetween(table, account, since, until)) yield { at: entry.createdAt, entry };
}

async function* rowsOf({ table, stored, unposted, since, until }: Stretch): AsyncGenerator<Happening> {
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

async function* mergesOf({ stored, since, until, ...reading }: Stretch): AsyncGenerator<Happening> {
  const isInStretch = (each: StoredAccount): boolean => since <= mergedAt(each) && mergedAt(each) < until;
  const former = await Promise.all(stored.formerIds.map((id) => readOwnAccount(reading.table, id)));
  const direct = former.filter((each) => each.mergedInto === stored.id && isInStretch(each));
  for (const each of direct.sort((a, b) => mergedAt(a) - mergedAt(b))) {
    const at = mergedAt(each);
    const { value: start } = await startsOf(reading, [each.id], at).next();
    yield { at, arrival: await holdingsAt(reading, start, at + 1, true) };
  }
  if (isInStretch(stored)) yield { at: mergedAt(stored) };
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
  const { stored, close, unposted } = start;
  const stretch = { ...reading, stored, unposted, since: close?.at ?? 0, until: times.at(-1) ?? 0 };
  const history = momentsIn([entriesOf(stretch), rowsOf(stretch), mergesOf(stretch)]);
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
