import { dueItems } from "../../aws/due.js";
import { getItems, queryAll, type Table } from "../../aws/table.js";
import { advance } from "../../credits/advance.js";
import { ACCOUNT_SHARDS, accountIn, readOwnAccount, type StoredAccount } from "../../ledger/account-item.js";
import { onWallet, STALE, untilSettled } from "../../ledger/catch-up.js";
import { between, type LedgerEntry } from "../../ledger/entries.js";
import { entriesKey, totalsKey } from "../../ledger/keys.js";
import { type EntryKind, withKind } from "../../ledger/kinds.js";
import { type ShiftsRow, shiftsRowOf } from "../../ledger/shifts.js";
import { entryOfMovement } from "../../ledger/wallet-writes.js";
import { listAccounts } from "./accounts.js";
import { inBatches } from "./streams.js";

// An expiry that has fallen due may not be posted yet. Such entries are worked out here, and bear the keys and the
// times that they will be posted with. They are not posted from here, since an operator's clock may be wrong.

/** Each takes a few round trips, and an operator may be far from the table. */
export const ACCOUNTS_AT_ONCE = 32;

export interface DatedEntry extends LedgerEntry {
  readonly kind: EntryKind;
  readonly createdAt: number;
  /** The format that it was written in. */
  readonly v?: number;
  /** Its place, once it is posted. */
  readonly sk?: string;
}

export interface DueAccount {
  readonly stored: StoredAccount;
  /** What a catch-up would write now, if anything is due. */
  readonly unposted?: { readonly entries: readonly DatedEntry[]; readonly row?: ShiftsRow };
}

/** Those with an expiry, a new month or a timeout that the sweeper has yet to post. */
export async function* dueAccounts(table: Table, by: number): AsyncGenerator<string> {
  for (let shard = 0; shard < ACCOUNT_SHARDS; shard++) {
    for await (const { id, dueAt } of dueItems(table, "account", shard, 1000)) {
      if (dueAt > by) break;
      yield id;
    }
  }
}

/** Every account that has an entry in the period, posted or not, and some that have none. */
export async function idsChanged(table: Table, since: number, until: number): Promise<Set<string>> {
  // The due ones first, since a catch-up takes an account off that list and puts it on the other.
  const due: string[] = [];
  for await (const id of dueAccounts(table, until - 1)) due.push(id);
  return new Set([...due, ...(await listAccounts(table, since))]);
}

function withUnposted(table: Table, account: StoredAccount, now: number): Promise<DueAccount> {
  let tries = 0;
  return untilSettled<DueAccount>(async () => {
    const stored = tries++ === 0 ? account : await readOwnAccount(table, account.id);
    if (stored.dueAt > now) return { stored };
    const ran = await onWallet(table, stored, (wallet) => advance(wallet, now));
    if (ran === STALE) return STALE;
    const [wallet] = ran;
    const entries = wallet.movements.map((each) => ({ ...entryOfMovement(stored.id, each), createdAt: each.at }));
    return { stored, unposted: { entries, row: shiftsRowOf(stored, wallet) } };
  });
}

/** These very ids, even if they have been merged into others. */
export async function* readAccounts(table: Table, ids: Iterable<string>, now: number): AsyncGenerator<DueAccount> {
  for await (const batch of inBatches(ids, ACCOUNTS_AT_ONCE)) {
    const items = await getItems<{ account: string }>(table, batch.map(totalsKey));
    const byId = new Map(items.map((item) => [item.account, item]));
    yield* await Promise.all(batch.map((id) => withUnposted(table, accountIn(id, byId.get(id)), now)));
  }
}

/** Oldest first, from `since` and before `until`. */
export async function* entriesBetween(
  table: Table,
  { stored, unposted }: DueAccount,
  since: number,
  until: number,
): AsyncGenerator<DatedEntry> {
  const due = unposted?.entries.filter(({ createdAt }) => since <= createdAt && createdAt < until) ?? [];
  // The sweeper may have posted them since the account was read.
  const keys = new Set(due.map(({ key }) => key));
  for await (const entry of queryAll<DatedEntry>(table, between(entriesKey(stored.id), since, until))) {
    while (due[0] && due[0].createdAt < entry.createdAt) yield due.shift() as DatedEntry;
    if (!keys.has(entry.key)) yield withKind(entry);
  }
  yield* due;
}
