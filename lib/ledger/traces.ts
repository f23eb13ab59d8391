import type { Key } from "../aws/keys.js";
import { getItem, latestItems, otherItems, partition, queryAll, type Table } from "../aws/table.js";
import { compareText } from "../billing/merge.js";
import type { Grant } from "../credits/grant.js";
import { isTotal, type KeptGrant, type PastMerge, sumOf, type Trace, type Wallet } from "../credits/wallet.js";
import { lotIdOf } from "../migrations/account.js";
import { lastingChangesIn } from "../migrations/account-history.js";
import { idsOf, type StoredAccount } from "./account-item.js";
import type { StoredEntry } from "./entries.js";
import { closedGrantKey, closedGrantsKey, entriesKey, mergeKey, usedKeyAt } from "./keys.js";

// Looks up a grant that is not on its account's item.

/** New entries may push this share of the oldest out of reach, between a check and the catch-up that it is for. */
const SOON_UNREAD = 0.02;

export interface ClosedRow {
  /** The account's, when the row was written. */
  readonly revision: number;
  /** How many former ids the account had then. */
  readonly merges?: number;
  readonly grant: KeptGrant;
  /** Set by a migration: no entry tells of this grant. */
  readonly isOpening?: true;
}

export interface Found extends Trace {
  /** Absent if the grant had no row. */
  readonly row?: ClosedRow;
  /** No entry of the account tells of the closed grant: it is of an earlier format, or of a former id. */
  readonly isOpening?: boolean;
}

/** A wallet, with the rows that it rests on. */
export type OpenedWallet = Omit<Wallet, "traces"> & { readonly traces: ReadonlyMap<string, Found> };

export function closedRowsOf(table: Table, account: string): AsyncGenerator<ClosedRow & Key> {
  return queryAll(table, partition(closedGrantsKey(account)));
}

export async function lookUp(table: Table, stored: StoredAccount, grant: Grant): Promise<Found> {
  const rowOf = (account: string, id: string): Promise<ClosedRow | undefined> =>
    getItem(table, closedGrantKey(account, id));
  if ((grant.expiresAt ?? grant.usableAt) === undefined) {
    const { history: posted = [], since } = await historyOf(table, idsOf(stored), grant);
    const history = [...posted, ...(stored.planned ?? []).filter(({ unit }) => unit === grant.unit)];
    // A total has no row, and is asked only when some credits were taken.
    if (isTotal(grant)) return { history, since };
    const rows = await Promise.all(idsOf(stored).map((account) => rowOf(account, grant.id)));
    return { history, since, merges: await mergesOf(table, stored), closed: rows.find(Boolean)?.grant };
  }
  // A row stands for those of the ids that had been merged into its own by then, which follow that id in the list.
  const [ids, rows] = [idsOf(stored), [] as (ClosedRow | undefined)[]];
  for (let at = 0; at < ids.length; at += 1 + (rows.at(-1)?.merges ?? 0))
    rows.push(await rowOf(`${ids[at]}`, grant.id));
  // Of a purchase that was moved between two of them, only its last holder has credits that expired.
  const [row, found] = [rows[0], rows.find((each) => each && each.grant.amount > 0) ?? rows.find(Boolean)];
  if (found)
    return { row, closed: found.grant, isOpening: found === row ? row.isOpening : found.grant.id === grant.id };
  const lots = await Promise.all(idsOf(stored).map((account) => rowOf(account, lotIdOf(grant))));
  return { closed: lots.find(Boolean)?.grant };
}

async function mergesOf(table: Table, { formerIds }: StoredAccount): Promise<PastMerge[]> {
  const claims = await Promise.all(
    formerIds.map((id) => getItem<Omit<PastMerge, "at"> & { usedAt: number }>(table, usedKeyAt(mergeKey(id, id, "")))),
  );
  return claims.flatMap((claim) => (claim?.totals ? { ...claim, at: claim.usedAt } : [])).sort((a, b) => a.at - b.at);
}

/** Whether the recent entries go back far enough to tell what is left of a grant that is part of a total. */
export async function isTraceable(table: Table, stored: StoredAccount, grant: Grant): Promise<boolean> {
  const makesIt = ({ grants = [] }: StoredEntry): boolean =>
    grants.some(({ id, isFirst }) => isFirst && id === grant.id);
  const { history = [], cutAt } = await historyOf(table, idsOf(stored), grant, makesIt);
  if (cutAt === undefined) return true;
  const own = history.filter(({ id, at }) => id === grant.id && at > cutAt);
  // An earlier format's entries do not say which is the first.
  return own.some(({ isFirst }) => isFirst) || sumOf(own, grant.unit) >= grant.amount;
}

/** A grant that is older than the recent entries is not among them. They can be relied on after `cutAt`. */
async function historyOf(
  table: Table,
  accounts: readonly string[],
  asked: Grant,
  isEnough?: (entry: StoredEntry) => boolean,
): Promise<Trace & { readonly cutAt?: number }> {
  const histories = await Promise.all(accounts.map((account) => latestItems(table, entriesKey(account), isEnough)));
  const latest = histories.flatMap(({ items }) => items).sort((a, b) => compareText(a.sk, b.sk));
  const entries = latest.filter(({ unit }) => unit === asked.unit);
  const old = await lastingChangesIn(accounts, entries, otherItems(table), asked);
  const history = entries.flatMap(({ key, grants = [old.get(key) ?? []].flat(), createdAt: at, account }) =>
    grants.map((change) => ({ ...change, at, account })),
  );
  const cuts = histories.flatMap(({ items, isCut }) =>
    isCut ? (items[Math.floor(items.length * SOON_UNREAD)]?.createdAt ?? []) : [],
  );
  return { history, since: latest[0]?.createdAt, cutAt: cuts.length > 0 ? Math.max(...cuts) : undefined };
}
