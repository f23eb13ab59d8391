import type { Table } from "../aws/table.js";
import { advance } from "../credits/advance.js";
import { addTo, type Wallet } from "../credits/wallet.js";
import { readStoredAccount, type StoredAccount } from "./account-item.js";
import { onWallet, STALE, untilSettled } from "./catch-up.js";
import { pendingFor, postedNow, type Timing } from "./commit-totals.js";
import type { LedgerEntry } from "./entries.js";
import type { EntryRequest, RequestOptions } from "./request-keys.js";
import { judge } from "./request-rules.js";
import type { OpenedWallet } from "./traces.js";

// The ledger's own rules, run on a copy of an account. Nothing here writes, so a policy that only reads is enough.

/** Runs a pure function on the account as it stands at `now`. Pass the stored account if it has been read. */
export function tryOnAccount<Result>(
  table: Table,
  account: string | StoredAccount,
  now: number,
  run: (wallet: OpenedWallet, stored: StoredAccount) => Result,
  alter = (stored: StoredAccount): StoredAccount => stored,
): Promise<Result> {
  let current = account;
  return untilSettled(async () => {
    const stored = typeof current === "string" ? await readStoredAccount(table, current) : current;
    current = stored.id;
    const ran = await onWallet(table, alter(stored), (wallet) => {
      advance(wallet, now);
      return run(wallet, stored);
    });
    return ran === STALE ? STALE : ran[1];
  });
}

/** What would be wrong with each of these adjustments, in turn and under new keys, and the balances after them. */
export function previewAdjustments(
  table: Table,
  account: string | StoredAccount,
  requests: readonly EntryRequest[],
  now: number,
  terms: RequestOptions,
): Promise<{ problems: (string | undefined)[]; balances: ReadonlyMap<string, number> }> {
  return tryOnAccount(table, account, now, (wallet) => {
    const problems = requests.map((request) => {
      const verdict = judge(wallet, request, terms);
      return verdict.outcome === "invalid" ? verdict.problem : undefined;
    });
    return { problems, balances: wallet.balances };
  });
}

export interface PlannedCommit extends Required<Pick<Timing, "others">> {
  readonly entries: readonly LedgerEntry[];
}

/** An account before and after these commits, whose entries are all its own. */
export async function previewCommits(
  table: Table,
  account: string,
  commits: readonly PlannedCommit[],
  timing: Timing,
): Promise<{ stored: StoredAccount; before: Wallet; after: Wallet }> {
  const { now } = timing;
  const committed = (stored: StoredAccount): StoredAccount => {
    const balances = new Map(stored.balances);
    for (const entry of commits.flatMap(({ entries }) => entries))
      addTo(balances, entry.unit, postedNow(entry, now).amount);
    const inLine = { ...timing, overdue: new Set([account]) };
    const changes = commits.flatMap(({ entries, others }) => pendingFor(account, entries, { ...inLine, others }));
    const planned = changes.flatMap((change) => ("grant" in change ? { ...change.grant, at: now, account } : []));
    return { ...stored, balances, pending: [...stored.pending, ...changes], planned };
  };
  const [before, stored] = await tryOnAccount(table, account, now, (wallet, read) => [wallet, read] as const);
  return { stored, before, after: await tryOnAccount(table, stored, now, (wallet) => wallet, committed) };
}
