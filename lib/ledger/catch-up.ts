import { ContentionError, pause } from "../aws/contention.js";
import type { Table } from "../aws/table.js";
import { transact } from "../aws/transaction.js";
import { advance, openWallet } from "../credits/advance.js";
import type { Wallet } from "../credits/wallet.js";
import { readOwnAccount, readStoredAccount, type StoredAccount } from "./account-item.js";
import { type Found, lookUp, type OpenedWallet } from "./traces.js";
import { type Beside, walletWrites } from "./wallet-writes.js";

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
  run: (wallet: OpenedWallet) => Result,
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
  run: (wallet: Wallet, stored: StoredAccount) => Result,
  maxWrites = MAX_STEP_WRITES,
): Promise<{ stored: StoredAccount; wallet: OpenedWallet; result: Result } | typeof STALE> {
  for (let stored = first; ; stored = await readOwnAccount(table, first.id)) {
    if (stored.mergedInto !== undefined) return STALE;
    const ran = await onWallet(
      table,
      stored,
      (wallet) => advance(wallet, now, maxWrites) && { result: run(wallet, stored) },
    );
    if (ran === STALE) return STALE;
    const [wallet, current] = ran;
    if (current) return { stored, wallet, result: current.result };
    wallet.steppedAt = Math.max(wallet.steppedAt ?? 0, now);
    if ((await transact(table, walletWrites(stored, wallet))).length > 0) return STALE;
  }
}

/** A result, and what is stored beside the wallet. With no `beside`, the wallet is not stored either. */
export interface Changed<Result> {
  readonly result: Result;
  readonly beside?: Beside;
}

/** Runs a pure function on the account as it stands at `now`, and stores the wallet that it leaves. */
export async function tryChange<Result>(
  table: Table,
  found: StoredAccount,
  now: number,
  change: (wallet: Wallet, stored: StoredAccount) => Changed<Result>,
): Promise<Result | typeof STALE> {
  const current = await onCurrentWallet(table, found, now, change);
  if (current === STALE) return STALE;
  const { stored, wallet } = current;
  const { result, beside } = current.result;
  if (!beside) return result;
  const despiteSpends = stored.dueAt > now ? [] : undefined;
  if ((await transact(table, walletWrites(stored, wallet, { despiteSpends, ...beside }))).length > 0) return STALE;
  await beside.committed?.();
  return result;
}

export function changeAccount<Result>(
  table: Table,
  account: string,
  now: number,
  change: (wallet: Wallet, stored: StoredAccount) => Changed<Result>,
): Promise<Result> {
  return untilSettled(async () => tryChange(table, await readStoredAccount(table, account), now, change));
}

/** Posts all that is pending or has fallen due. Returns whether there was any. */
export function catchUp(table: Table, account: string, now: number): Promise<boolean> {
  return untilSettled(async () => {
    const found = await readStoredAccount(table, account);
    return found.dueAt <= now && tryChange(table, found, now, () => ({ result: true, beside: {} }));
  });
}
