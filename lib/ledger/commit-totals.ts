import { allOf, updateOf } from "../aws/expression.js";
import { FORMAT } from "../aws/formats.js";
import type { Write } from "../aws/transaction.js";
import type { AccountChange, EntitlementChange } from "../billing/changes.js";
import { MAX_PENDING_BYTES } from "../config/limits.js";
import { pendingAt } from "../credits/advance.js";
import { placeOf } from "../credits/changes.js";
import { addTo, type Change, type Pending, toComeOf, totalId } from "../credits/wallet.js";
import { packed } from "../migrations/packing.js";
import { BALANCE, dueAttributes, listingAttributes, NEW_OR_CURRENT, nothingDue, SOURCES } from "./account-item.js";
import type { LedgerEntry } from "./entries.js";
import { totalsKey } from "./keys.js";
import { kindOf } from "./kinds.js";

// What a commit does to accounts. It reads none of them, so no number of spends can keep a grant out.
//
// The amount of a commit's entry is the whole difference, months still to come included. One that names no grants is
// taken as a spend is.

export interface Timing {
  readonly now: number;
  /** How long a subscription's grant waits for its renewal. */
  readonly graceMs?: number;
  /** The accounts that refused an earlier try, because something was due on them. */
  readonly overdue?: ReadonlySet<string>;
  readonly others?: readonly AccountChange[];
  /** The ids that are known to have been merged. Only their counts of entitlements are still written. */
  readonly merged?: ReadonlyMap<string, string>;
  /** Those that a notification names. The commit is refused if one has been merged, so that it can name the new id. */
  readonly named?: readonly string[];
  /** Those that may have gone on or off the free plan. */
  readonly replanned?: readonly string[];
}

/** The entry as it is stored. Its amount is what is usable now, and each later month gets an entry when it begins. */
export function postedNow(entry: LedgerEntry, now: number): LedgerEntry {
  const grants = entry.grants?.map((grant) =>
    (grant.usableAt ?? 0) > now ? grant : { ...grant, usableAt: undefined },
  );
  const deferred = grants?.reduce((sum, grant) => sum + toComeOf(grant), 0) ?? 0;
  return { ...entry, grants, amount: entry.amount - deferred, deferred: deferred || undefined };
}

function grantChangesOf(entry: LedgerEntry, graceMs: number | undefined): Change[] {
  const kind = kindOf(entry);
  return (entry.grants ?? []).map(({ price: _, ...grant }) => ({
    grant: grant.subscriptionId ? { ...grant, graceMs } : grant,
    mayForgive: grant.amount > 0 && (kind === "reversal" || kind === "correction") ? kind : undefined,
  }));
}

/** Empty if the balance alone can take the account's entries, as it can those of paid credits that never expire. */
export function pendingFor(account: string, entries: readonly LedgerEntry[], timing: Timing): Pending[] {
  const { now, graceMs, others = [], overdue } = timing;
  const posted = entries.filter((entry) => entry.account === account).map((entry) => postedNow(entry, now));
  const changes = [
    ...posted.flatMap((entry) => grantChangesOf(entry, graceMs)),
    ...posted.flatMap(({ grants, unit, amount }) => (grants ? [] : { draw: { unit, amount: -amount } })),
    ...others.flatMap((other) => (other.account === account ? other.change : [])),
  ];
  const isPlain = (change: Change): boolean =>
    "grant" in change && !change.mayForgive && placeOf(change.grant) === totalId("paid", change.grant.unit);
  return changes.every(isPlain) && !overdue?.has(account) ? [] : pendingAt(now, changes);
}

function accountsOf(...lists: readonly (readonly { readonly account: string }[] | undefined)[]): string[] {
  return [...new Set(lists.flatMap((list = []) => list.map(({ account }) => account)))];
}

/** The accounts that need a catch-up after the commit. */
export function leftPending(entries: readonly LedgerEntry[], timing: Timing): string[] {
  return accountsOf(entries, timing.others).filter((account) => pendingFor(account, entries, timing).length > 0);
}

const NOT_MERGED = { when: "attribute_not_exists(#mergedInto)" };
const HAS_ROOM = {
  when: "attribute_not_exists(#pendingBytes) OR #pendingBytes < :room",
  values: { ":room": MAX_PENDING_BYTES },
};

/** One write for each account, since a transaction may touch an item only once. `ADD` needs no read and loses no race. */
export function totalsWrites(
  entries: readonly LedgerEntry[],
  entitlements: readonly EntitlementChange[],
  timing: Timing = { now: 0 },
): Write[] {
  const { others, merged, named = [], replanned = [] } = timing;
  return [...new Set([...accountsOf(entries, entitlements, others), ...named, ...replanned])].map((account): Write => {
    const sums = new Map<string, number>();
    for (const entry of entries.filter((each) => each.account === account)) {
      addTo(sums, BALANCE + entry.unit, postedNow(entry, timing.now).amount);
      addTo(sums, "entryCount", 1);
    }
    for (const each of entitlements) if (each.account === account) addTo(sums, SOURCES + each.entitlement, each.by);
    const [key, guard, add] = [totalsKey(account), { kind: "account", account } as const, Object.fromEntries(sums)];

    const isOwn = merged?.has(account) ? [] : [NOT_MERGED];
    const changes = pendingFor(account, entries, timing);
    const isReplanned = replanned.includes(account);
    if (sums.size + changes.length === 0 && !isReplanned) {
      return { guard, ConditionCheck: { Key: key, ConditionExpression: "attribute_not_exists(mergedInto)" } };
    }
    const listing = listingAttributes(account, timing.now);
    const set = { v: FORMAT, account, ...listing, ...(isReplanned && { freeCheckedUntil: undefined }) };
    if (changes.length === 0) {
      // What expires depends on what is owed, so an entry must not slip in ahead of an expiry that was due before it.
      const inTurn = add.entryCount && !timing.overdue?.has(account) ? [nothingDue(timing.now)] : [];
      const change = { set, add: isReplanned ? { ...add, revision: 1 } : add };
      return { guard, Update: updateOf(key, { ...change, ...allOf(NEW_OR_CURRENT, ...isOwn, ...inTurn) }) };
    }
    const bytes = packed(changes);
    const change = {
      set: { ...set, ...dueAttributes(account, 0) },
      append: { pending: [bytes] },
      add: { ...add, revision: 1, pendingBytes: bytes.length },
    };
    return { guard, Update: updateOf(key, { ...change, ...allOf(NEW_OR_CURRENT, NOT_MERGED, HAS_ROOM) }) };
  });
}
