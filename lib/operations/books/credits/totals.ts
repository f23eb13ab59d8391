import pMap from "p-map";
import type { Table } from "../../../aws/table.js";
import { type Close, readClose, readEdition, storeClose } from "../../../ledger/closes.js";
import { readLastSweep } from "../../../sweeper/last-sweep.js";
import { groupedBy } from "../../bulk.js";
import { ACCOUNTS_AT_ONCE, idsChanged, readDueAccount } from "../entries.js";
import { storedHoldings } from "./holdings.js";
import { Sums, standingOf } from "./sums.js";
import { type Reading, type Start, startsOf, walk } from "./walk.js";

// The figures of all accounts at a time: the last close before it, and what has changed in the accounts written since.

/** By then every write that is dated in the month has landed, and the index shows it. */
const SETTLING_MS = 3_600_000;

interface Work extends Reading {
  /** The times at which a close may be stored. */
  readonly closable: Set<number>;
  isDenied?: true;
  onAccount(): void;
}

type StoredSums = ReturnType<Sums["toJSON"]>;

/** The closes of all accounts that this process may not store, so that its console reads a history only once. */
const unstored = new WeakMap<Table, (Close<StoredSums> & Pick<Reading, "edition">)[]>();

/** An operator who may only read gets the same figures, and leaves the next process the same work. */
async function store(work: Work, close: Close<object>, account?: string): Promise<void> {
  if (!work.closable.has(close.at) || work.isDenied) return;
  await storeClose(work.table, work.edition, close, account).catch((error: Error) => {
    if (!error.name.startsWith("AccessDenied")) throw error;
    work.isDenied = true;
  });
}

async function closeBy({ table, edition }: Work, by: number): Promise<Close<StoredSums> | undefined> {
  if (by <= 0) return { at: by, content: [] };
  const stored = await readClose<StoredSums>(table, edition, by);
  const own = unstored.get(table)?.filter((each) => each.edition === edition && each.at <= by) ?? [];
  return [...own, stored ?? []].flat().sort((a, b) => b.at - a.at)[0];
}

/** Adds to each time's sums how the account changed between the time before and that one. */
async function addAccount(work: Work, start: Start, since: number, changes: ReadonlyMap<number, Sums>): Promise<void> {
  const account = { ...start, ...(await readDueAccount(work.table, start.stored, work.now)) };
  let [before, isUnstored] = [new Sums(), false];
  let close: Close<object> | undefined;
  for await (const { at, holdings, flows, hasChanged } of walk(work, account, [since, ...changes.keys()])) {
    if (hasChanged || at === since) {
      const standing = standingOf(holdings);
      for (const [sums, sign] of [
        [flows, 1n],
        [standing, 1n],
        [before, -1n],
      ] as const)
        changes.get(at)?.addAll(sums, sign);
      before = standing;
    }
    isUnstored ||= hasChanged;
    if (isUnstored && work.closable.has(at)) close = { at, content: structuredClone(storedHoldings(holdings)) };
  }
  if (close) await store(work, close, start.stored.id);
  work.onAccount();
}

async function totalsAfter(
  work: Work,
  base: Close<StoredSums> | undefined,
  times: number[],
): Promise<[number, Sums][]> {
  const [{ table, edition }, since] = [work, base?.at ?? 0];
  const changes = new Map(times.map((at) => [at, new Sums()]));
  const accounts = startsOf(work, idsChanged(table, since, Math.max(...times)), since);
  await pMap(accounts, (each) => addAccount(work, each, since, changes), { concurrency: ACCOUNTS_AT_ONCE });
  let before = new Sums(base?.content);
  for (const [at, sums] of changes) {
    sums.addAll(before);
    await store(work, { at, content: sums });
    if (work.isDenied && work.closable.has(at))
      unstored.set(table, [...(unstored.get(table) ?? []), { edition, at, content: sums.toJSON() }]);
    before = sums;
  }
  return [...changes];
}

/** By time: the sums of all that is dated before it. Those at `monthEnds` are stored, once they can no longer change. */
export async function totalsAt(
  { table, now }: Pick<Reading, "table" | "now">,
  times: readonly number[],
  monthEnds: readonly number[],
  onAccount: () => void,
): Promise<Map<number, Sums>> {
  const [edition, sweep] = await Promise.all([readEdition(table), readLastSweep(table)]);
  // The operator's clock may be wrong, so the sweeper's must agree.
  const settledUntil = Math.min(now, sweep?.at ?? 0) - SETTLING_MS;
  const work = { table, now, edition, onAccount, closable: new Set(monthEnds.filter((at) => at <= settledUntil)) };
  const wanted = await Promise.all(
    [...new Set(times)].sort((a, b) => a - b).map(async (at) => ({ at, base: await closeBy(work, at) })),
  );
  const emptyUntil = wanted.findLast(({ base }) => base?.content.length === 0)?.base?.at ?? 0;
  const totals = new Map<number, Sums>();
  for (const { at, base } of wanted) if (base?.at === at || at <= emptyUntil) totals.set(at, new Sums(base?.content));
  const missing = wanted.filter(({ at }) => !totals.has(at));
  for (const group of groupedBy(missing, ({ base }) => `${base?.at}`).values()) {
    const found = await totalsAfter(
      work,
      group[0]?.base,
      group.map(({ at }) => at),
    );
    for (const [at, sums] of found) totals.set(at, sums);
  }
  return totals;
}
