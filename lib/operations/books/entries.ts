import { dueItems } from "../../aws/due.js";
import { getItems, queryAll, type Table } from "../../aws/table.js";
import { advance } from "../../credits/advance.js";
import { ACCOUNT_SHARDS, accountIn, readOwnAccount, type StoredAccount } from "../../ledger/account-item.js";
import { onWallet, STALE, untilSettled } from "../../ledger/catch-up.js";
import { type LedgerEntry, placeAt } from "../../ledger/entries.js";
import { entriesKey, totalsKey } from "../../ledger/keys.js";
import { type EntryKind, withKind } from "../../ledger/kinds.js";
import { type ShiftsRow, shiftsRowOf } from "../../ledger/shifts.js";
import { entryOfMovement } from "../../ledger/wallet-writes.js";
import { listAccounts } from "./accounts.js";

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

/** This very id, even if it has been merged into another. */
export function readDueAccount(table: Table, account: StoredAccount, now: number): Promise<DueAccount> {
  let current: string | StoredAccount = account;
  return untilSettled<DueAccount>(async () => {
    const stored = typeof current === "string" ? await readOwnAccount(table, current) : current;
    current = stored.id;
    if (stored.dueAt > now) return { stored };
    const ran = await onWallet(table, stored, (wallet) => advance(wallet, now));
    if (ran === STALE) return STALE;
    const [wallet] = ran;
    const entries = wallet.movements.map((each) => ({ ...entryOfMovement(stored.id, each), createdAt: each.at }));
    return { stored, unposted: { entries, row: shiftsRowOf(stored, wallet) } };
  });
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

/** Once each: every account that has an entry in the period, posted or not, and some that have none. */
export async function* idsChanged(table: Table, since: number, until: number): AsyncGenerator<string> {
  // The due ones first, since a catch-up takes an account off that list and puts it on the other.
  const due = new Set<string>();
  for await (const id of dueAccounts(table, until - 1)) due.add(id);
  yield* due;
  for await (const id of listAccounts(table, since)) if (!due.has(id)) yield id;
}

export type Ids = Iterable<string> | AsyncIterable<string>;

/** These very ids, in their order, with one call for each batch. */
export async function* accountBatches(table: Table, all: Ids): AsyncGenerator<StoredAccount[]> {
  const ids: string[] = [];
  const read = async (): Promise<StoredAccount[]> => {
    const items = await getItems<{ account: string }>(table, ids.map(totalsKey));
    const byId = new Map(items.map((item) => [item.account, item]));
    return ids.splice(0).map((id) => accountIn(id, byId.get(id)));
  };
  for await (const id of all) if (ids.push(id) === ACCOUNTS_AT_ONCE) yield await read();
  yield await read();
}

/** Oldest first, from `since` and before `until`. */
export async function* entriesBetween(
  table: Table,
  { stored, unposted }: DueAccount,
  since: number,
  until: number,
): AsyncGenerator<DatedEntry> {
  if (since >= until) return;
  const due = unposted?.entries.filter(({ createdAt }) => since <= createdAt && createdAt < until) ?? [];
  // The sweeper may have posted them since the account was read.
  const keys = new Set(due.map(({ key }) => key));
  for await (const entry of queryAll<DatedEntry>(table, {
    KeyConditionExpression: "pk = :pk AND sk BETWEEN :from AND :to",
    ExpressionAttributeValues: { ":pk": entriesKey(stored.id), ":from": placeAt(since), ":to": placeAt(until) },
    ConsistentRead: true,
  })) {
    while (due[0] && due[0].createdAt < entry.createdAt) yield due.shift() as DatedEntry;
    if (!keys.has(entry.key)) yield withKind(entry);
  }
  yield* due;
}
