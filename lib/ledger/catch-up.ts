import { ContentionError, pause } from "../aws/contention.js";
import type { Table } from "../aws/table.js";
import { transact } from "../aws/transaction.js";
import { advance, openWallet } from "../credits/advance.js";
import type { Wallet } from "../credits/wallet.js";
import { readOwnAccount, readStoredAccount, type StoredAccount } from "./account-item.js";
import { type Found, lookUp, type OpenedWallet } from "./traces.js";
import { walletWrites } from "./wallet-writes.js";

/** Leaves room in a transaction for a request's own writes, and for a notification to each destination. */
export const MAX_STEP_WRITES = 40;
/** Each try that fails has lost to another writer of the account. The pauses add up to 7 s on average. */
const MAX_RACES = 40;

/** The account changed after it was read. */
export const STALE = Symbol("stale");

export async function untilSettled<Result>(attempt: () => Promise<Result | typeof STALE>): Promise<Result> {
  for (let tries = 1; tries <= MAX_RACES; tries++) {
    const result = await attempt();
    if (result !== STALE) return result;
    await pause(tries);
  }
  throw new ContentionError(`The account was changed by others ${MAX_RACES} times in a row.`);
}

/** Runs a pure function on the account's wallet, until it has every grant that it turns out to need. */
export async function onWallet<Result>(
  table: Table,
  stored: StoredAccount,
  run: (wallet: Wallet) => Result,
): Promise<[OpenedWallet, Result] | typeof STALE> {
  const traces = new Map<string, Found>();
  for (;;) {
    const wallet = openWallet(stored, traces) as OpenedWallet;
    const result = run(wallet);
    const missing = [...wallet.lookedUp].filter(([id]) => !traces.has(id));
    if (missing.length === 0) return [wallet, result];
    await Promise.all(missing.map(async ([id, grant]) => traces.set(id, await lookUp(table, stored, grant))));
    // A later catch-up has already done to this grant what the wallet is about to do.
    if ([...traces.values()].some(({ row }) => row && row.revision > stored.revision)) return STALE;
  }
}

/**
 * Brings the account up to `now`, and then runs a pure function on it. The caller stores that last wallet, or does
 * not. A backlog that is too long for one transaction is stored here first, a step at a time.
 */
export async function onCurrentWallet<Result>(
  table: Table,
  first: StoredAccount,
  now: number,
  run: (wallet: Wallet) => Result,
  maxWrites = MAX_STEP_WRITES,
): Promise<{ stored: StoredAccount; wallet: OpenedWallet; result: Result } | typeof STALE> {
  for (let stored = first; ; stored = await readOwnAccount(table, first.id)) {
    if (stored.mergedInto !== undefined) return STALE;
    const ran = await onWallet(table, stored, (wallet) => advance(wallet, now, maxWrites) && { result: run(wallet) });
    if (ran === STALE) return STALE;
    const [wallet, current] = ran;
    if (current) return { stored, wallet, result: current.result };
    wallet.steppedAt = Math.max(wallet.steppedAt ?? 0, now);
    if ((await transact(table, walletWrites(stored, wallet))).length > 0) return STALE;
  }
}

/** Posts all that is pending or has fallen due. Returns whether there was any. */
export function catchUp(table: Table, account: string, now: number): Promise<boolean> {
  return untilSettled(async () => {
    const found = await readStoredAccount(table, account);
    if (found.dueAt > now) return false;
    const current = await onCurrentWallet(table, found, now, () => undefined);
    if (current === STALE) return STALE;
    return (await transact(table, walletWrites(current.stored, current.wallet))).length === 0 || STALE;
  });
}
