import pMap from "p-map";
import type { Table } from "../../../aws/table.js";
import { type Close, readClose, readEdition, storeClose } from "../../../ledger/closes.js";
import { readLastSweep } from "../../../sweeper/last-sweep.js";
import { ACCOUNTS_AT_ONCE, idsChanged } from "../entries.js";
import { storedHoldings } from "./holdings.js";
import { Sums, standingOf } from "./sums.js";
import { type Reading, type Start, startsOf, walk } from "./walk.js";

// The figures of all accounts at a time: the last close before it, and what has changed in the accounts written since.

/** By then every write that is dated in the month has landed, and the index shows it. */
const SETTLING_MS = 3_600_000;

interface Work extends Reading {
  /** The times at which a close may be stored. */
  readonly closable: readonly number[];
  isDenied?: true;
  onAccount(): void;
}

type Totals = Close<ReturnType<Sums["toJSON"]>>;

/** The closes of all accounts that this process may not store, so that its console reads a history only once. */
const unstored = new WeakMap<Table, (Totals & Pick<Reading, "edition">)[]>();

/** An operator who may only read gets the same figures, and leaves the next process the same work. */
async function store(work: Work, close: Close<object>, account?: string): Promise<void> {
  if (work.isDenied) return;
  await storeClose(work, close, account).catch((error: Error) => {
    if (!error.name.startsWith("AccessDenied")) throw error;
    work.isDenied = true;
  });
}

async function closeBy({ table, edition }: Work, by: number): Promise<Totals> {
  const stored: Totals = (await readClose({ table, edition }, by)) ?? { at: 0, content: [] };
  const own = unstored.get(table)?.filter((each) => each.edition === edition && each.at <= by) ?? [];
  return own.reduce<Totals>((latest, each) => (each.at > latest.at ? each : latest), stored);
}

/** Adds how the account stood at each time, counted from its own close. */
async function addAccount(work: Work, start: Start, sums: ReadonlyMap<number, Sums>): Promise<void> {
  const times = [...sums.keys()];
  const closeAt = times.findLast((at) => work.closable.includes(at));
  let last: { moments: number; standing: Sums } | undefined;
  for await (const { at, holdings, flows, moments } of walk(work, start, times)) {
    if (last?.moments !== moments) last = { moments, standing: standingOf(holdings).addAll(flows) };
    sums.get(at)?.addAll(last.standing);
    if (at === closeAt && moments > 0) await store(work, { at, content: storedHoldings(holdings) }, start.stored.id);
  }
  work.onAccount();
}

/** The times ascend, and are after the base. */
async function closesAfter(work: Work, base: Totals, times: readonly number[]): Promise<Totals[]> {
  const { table, edition, closable } = work;
  const [opening, later] = [new Sums(), times.map((at) => [at, new Sums(base.content)] as const)];
  const sums = new Map([[base.at, opening], ...later]);
  const accounts = startsOf(work, await idsChanged(table, base.at, Math.max(...times)), base.at);
  await pMap(accounts, (each) => addAccount(work, each, sums), { concurrency: ACCOUNTS_AT_ONCE });
  const closes = later.map(([at, each]) => ({ at, edition, content: each.addAll(opening, -1n).toJSON() }));
  for (const close of closes.filter(({ at }) => closable.includes(at))) {
    await store(work, close);
    if (work.isDenied) unstored.set(table, [...(unstored.get(table) ?? []), close]);
  }
  return closes;
}

/** For each time: the sums of all that is dated before it. Those at `monthEnds` are stored, once they cannot change. */
export async function totalsAt(
  { table, now }: Pick<Reading, "table" | "now">,
  times: readonly number[],
  monthEnds: readonly number[],
  onAccount: () => void,
): Promise<(time: number) => Sums> {
  const [edition, sweep] = await Promise.all([readEdition(table), readLastSweep(table)]);
  // The operator's clock may be wrong, so the sweeper's must agree.
  const settledUntil = Math.min(now, sweep?.at ?? 0) - SETTLING_MS;
  const work = { table, now, edition, onAccount, closable: monthEnds.filter((at) => at <= settledUntil) };
  const wanted = [...new Set(times)].sort((a, b) => a - b);
  const closes = await Promise.all(wanted.map((at) => closeBy(work, at)));
  const emptyUntil = closes.findLast(({ content }) => content.length === 0)?.at ?? 0;
  const missing = wanted.filter((time, n) => time > emptyUntil && closes[n]?.at !== time);
  const base = closes[wanted.indexOf(missing[0] ?? -1)];
  if (base) closes.push(...(await closesAfter(work, base, missing)));
  return (time) => new Sums(closes.find(({ at }) => at === time)?.content);
}
