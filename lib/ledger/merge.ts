import type { Table } from "../aws/table.js";
import { transact } from "../aws/transaction.js";
import {
  MAX_BALANCE,
  MAX_FORMER_IDS,
  MAX_GIFTS,
  MAX_OPEN_HOLDS,
  MAX_UNITS_MERGED,
  MAX_UNITS_PER_ACCOUNT,
} from "../config/limits.js";
import { absorb, totalsOf } from "../credits/absorb.js";
import { type KeptGrant, sumOf, toComeOf, usableOf, type Wallet } from "../credits/wallet.js";
import { idsOf, readOwnAccount, readStoredAccount } from "./account-item.js";
import { catchUp, STALE, untilSettled } from "./catch-up.js";
import { claimKey, entryWrite, type LedgerEntry } from "./entries.js";
import { mergeKey } from "./keys.js";
import { tryOnAccount } from "./preview.js";
import { mergedTopUp, topUpAttributes } from "./top-ups.js";
import type { OpenedWallet } from "./traces.js";
import { type Beside, walletWrites } from "./wallet-writes.js";

// One transaction moves an account's credits, holds and gifts, and leaves its item pointing to the new id. Every write
// that still comes for the old id is refused by that item, and follows the pointer. Entries, keys, closed grants,
// subscriptions and the counts of entitlements stay under the old id, where the new one looks for them too.

export type MergeResult =
  /** `into` is the id that both have now. The balances are its own, afterwards. */
  | { readonly outcome: "merged"; readonly into: string; readonly balances: ReadonlyMap<string, number> }
  | { readonly outcome: "repeat" | "merged_elsewhere"; readonly into: string }
  | { readonly outcome: "invalid"; readonly problem: string };

/** With `dryRun` it writes nothing, so a policy that only reads is enough. */
export function mergeAccounts(
  table: Table,
  fromId: string,
  intoId: string,
  now: number,
  { by, dryRun }: { by?: string; dryRun?: boolean } = {},
): Promise<MergeResult> {
  return untilSettled<MergeResult>(async () => {
    if (!dryRun) await Promise.all([fromId, intoId].map((id) => catchUp(table, id, now)));
    const [from, into] = await Promise.all([readOwnAccount(table, fromId), readStoredAccount(table, intoId)]);
    if (fromId === intoId) return { outcome: "invalid", problem: "An account cannot be merged into itself." };
    if (idsOf(into).includes(fromId)) return { outcome: "repeat", into: into.id };
    if (from.mergedInto !== undefined) {
      const { id } = await readStoredAccount(table, fromId);
      return id === into.id ? STALE : { outcome: "merged_elsewhere", into: id };
    }
    const at = Math.max(now, from.schedule.clock, into.schedule.clock);
    const itself = (wallet: OpenedWallet): OpenedWallet => wallet;
    const [source, target] = await Promise.all([
      tryOnAccount(table, from, at, itself),
      tryOnAccount(table, into, at, itself),
    ]);
    const { holds } = source;
    const leaving = entriesOf(from.id, fromId, { holds, grants: [...source.grants.values()] }, -1);
    const totals = [source, target].map(totalsOf);
    const arrived = absorb(target, source, idsOf(into), idsOf(from));
    const arriving = entriesOf(into.id, fromId, { holds, grants: arrived }, 1);
    const formerIds = [...into.formerIds, ...idsOf(from)];
    const problem = limitProblem(target, formerIds, leaving);
    if (problem) return { outcome: "invalid", problem };
    const result = { outcome: "merged", into: into.id, balances: target.balances } as const;
    if (dryRun) return result;

    const posting = (entries: LedgerEntry[]): Beside => ({
      entries,
      writes: entries.map((entry, position) => entryWrite({ ...entry, by }, at, position)),
    });
    const opening = [...(into.opening ?? []), ...arrived];
    const topUp = from.topUp && topUpAttributes(mergedTopUp(from.topUp, into.topUp));
    const set = { formerIds, merges: formerIds.length, freeCheckedUntil: undefined, ...topUp };
    const refused = await transact(table, [
      // A merge that moves no credits has no entry, and must still outlive the two items.
      claimKey(mergeKey(fromId, fromId, ""), at, { account: fromId, mergedInto: into.id, totals }),
      ...walletWrites(from, source, { ...posting(leaving), set: { mergedInto: into.id } }),
      ...walletWrites({ ...into, opening }, target, { ...posting(arriving), set }),
    ]);
    return refused.length === 0 ? result : STALE;
  });
}

/** What moves: the grants, and the credits on hold beside them. */
type Moved = Pick<Wallet, "holds"> & { readonly grants: readonly KeptGrant[] };

function entriesOf(account: string, fromId: string, { holds, grants }: Moved, sign: 1 | -1): LedgerEntry[] {
  return [...new Set([...grants, ...holds].map(({ unit }) => unit))].flatMap((unit) => {
    const own = grants.filter((grant) => grant.unit === unit);
    const sum = (part: typeof usableOf): number => own.reduce((all, grant) => all + sign * part(grant), 0);
    const [amount, deferred, held] = [sum(usableOf), sum(toComeOf), sign * sumOf(holds, unit) || 0];
    const key = mergeKey(fromId, account, unit);
    return amount || deferred || held
      ? { key, account, unit, amount, deferred, held, kind: "merge" as const, reason: "merge" }
      : [];
  });
}

function limitProblem(wallet: Wallet, formerIds: readonly string[], moved: LedgerEntry[]): string | undefined {
  const { holds, gifts, balances } = wallet;
  const counts = [
    [formerIds.length, MAX_FORMER_IDS, "former ids"],
    [holds.length, MAX_OPEN_HOLDS, "open holds"],
    [gifts.length, MAX_GIFTS, "entitlements by hand"],
    [balances.size, MAX_UNITS_PER_ACCOUNT, "units"],
    [moved.length, MAX_UNITS_MERGED, "units to move"],
    [Math.max(0, ...[...balances.values()].map(Math.abs)), MAX_BALANCE, "credits of one unit"],
  ] as const;
  const [count, most, what] = counts.find(([count, most]) => count > most) ?? [];
  return what && `Together the accounts have ${count} ${what}, and the most is ${most}.`;
}
