import type { GrantChange, GrantTerms } from "./grant.js";
import { type Absence, addTo, type KeptGrant, type Parting, type Trace, totalId, type Wallet } from "./wallet.js";

// Grants that never expire are one total, spent oldest first. This tells them apart again, from their entries.

/** The oldest gives way, and what is returned of its spends then lasts. */
const MAX_PARTINGS = 24;

/** A grant in a total, with when and where it was given. */
interface Share extends Absence {
  readonly id: string;
  amount: number;
  left: number;
}

export function isLasting({ usableAt, expiresAt }: GrantTerms, now = -Infinity): boolean {
  return expiresAt === undefined && (usableAt ?? now) <= now;
}

/** The grants that these changes leave in the total of this one, oldest first. Those `toCome` have not happened yet. */
function sharesOf(
  { source }: GrantTerms,
  history: NonNullable<Trace["history"]>,
  now: number,
  toCome: readonly GrantChange[] = [],
): Share[] {
  const isInside = (terms: GrantTerms): number => Number(terms.source === source && isLasting(terms, now));
  // Sums, since the order of entries need not be that of their commits.
  const [shares, inside] = [new Map<string, Share>(), new Map<string, number>()];
  const count = (each: GrantChange, sign: 1 | -1): void => {
    const share = shares.get(each.id);
    if (!share) return;
    share.amount += sign * each.amount;
    if (each.was) addTo(inside, each.id, sign * (isInside(each) - isInside(each.was)));
  };
  for (const each of history) {
    const { id, at, account } = each;
    if (!shares.has(id)) {
      shares.set(id, { id, at, account, amount: 0, left: 0 });
      inside.set(id, isInside(each.was ?? each));
    }
    count(each, 1);
  }
  for (const each of toCome) count(each, -1);
  // The first of those takes its grant out, so that one is inside whatever terms its first entry had.
  return [...shares.values()].filter(({ id }) => id === toCome[0]?.id || (inside.get(id) ?? 0) > 0);
}

/**
 * The newest have what is unspent. What was `gone` by a merge comes last, after the credits that no entry tells of,
 * since only a return can have brought it back. Returns what none of them accounts for.
 */
function shareOut(shares: readonly Share[], unspent: number, gone: Map<string, number>, untold: number): number {
  let rest = unspent;
  const fill = (room: (share: Share) => number): void => {
    for (const share of shares.toReversed()) {
      const more = Math.max(0, Math.min(rest, room(share)));
      share.left += more;
      rest -= more;
    }
  };
  fill(({ id, amount }) => amount - (gone.get(id) ?? 0));
  rest -= untold;
  fill(({ amount, left }) => amount - left);
  return Math.max(0, rest);
}

/** By grant: what had been spent of it when its account was last merged. */
function goneByMerges(grant: KeptGrant, { history = [], merges = [] }: Trace): [Map<string, number>, number] {
  const [gone, formerIds] = [new Map<string, number>(), new Map<string, string[]>()];
  const idsOf = (account: string): string[] => formerIds.get(account) ?? [account];
  let untold = 0;
  for (const { at, account, mergedInto, totals } of merges) {
    for (const [side, ids] of [idsOf(account), idsOf(mergedInto)].entries()) {
      const own = history.filter((each) => each.at <= at && ids.includes(each.account ?? ""));
      const shares = sharesOf(grant, own, at);
      const unspent = totals[side]?.find(({ id }) => id === totalId(grant.source, grant.unit))?.amount ?? 0;
      untold += shareOut(shares, unspent, gone, untold);
      for (const { id, amount, left } of shares) gone.set(id, Math.max(0, amount - left));
    }
    formerIds.set(mergedInto, [...idsOf(mergedInto), ...idsOf(account)]);
  }
  return [gone, untold];
}

/** How much of its total's `unspent` credits are this grant's, as `change` takes it out. Remembers what was spent. */
export function partFromTotal(
  wallet: Wallet,
  grant: KeptGrant,
  change: GrantChange,
  trace: Trace,
  unspent: number,
): number {
  const toCome = [change, ...wallet.pending.flatMap((each) => ("grant" in each ? each.grant : []))];
  // A grant that has only now come to last joins the total later, once none of it is on hold.
  const hasJoined = ({ id }: Share): boolean => id === grant.id || !wallet.grants.has(id);
  const shares = sharesOf(grant, trace.history ?? [], wallet.clock, toCome).filter(hasJoined);
  const [gone, untold] = goneByMerges(grant, trace);
  shareOut(shares, unspent, gone, untold);
  const own = shares.find(({ id }) => id === grant.id);
  if (!own) return 0;

  const spenders: Absence[] = [{ at: own.at, account: own.account }];
  for (const { at, account, mergedInto } of trace.merges ?? [])
    if (spenders.at(-1)?.account === account) spenders.push({ at, account: mergedInto });
  const spentOf = ({ id, account, amount, left }: Share): number =>
    Math.max(0, amount - left - (account === own.account ? 0 : (gone.get(id) ?? 0)));
  const later = shares.slice(shares.indexOf(own) + 1).filter((share) => spentOf(share) > 0);
  const { was: _, isFirst: __, price: ___, ...terms } = change;
  const parting: Parting = {
    at: wallet.clock,
    total: totalId(grant.source, grant.unit),
    spent: { ...terms, amount: spentOf(own) },
    spenders,
    later: { at: later[0]?.at ?? 0, amount: later.reduce((sum, share) => sum + spentOf(share), 0) },
  };
  const others = (wallet.partings ?? []).filter(({ spent }) => spent.id !== grant.id);
  keepPartings(wallet, [...others, parting]);
  return own.left;
}

export function keepPartings(wallet: Wallet, partings: readonly Parting[]): void {
  const kept = partings.filter(({ spent }) => spent.amount > 0).slice(-MAX_PARTINGS);
  wallet.partings = kept.length > 0 ? kept : undefined;
}

/** Credits that were spent of a total, by the grant that they go back to. Some may have left it since. */
export function byOwnGrant(wallet: Wallet, back: KeptGrant, absence: Absence | undefined): KeptGrant[] {
  if (!absence || !wallet.partings) return [back];
  const parts: KeptGrant[] = [];
  let rest = back.amount;
  const partings = wallet.partings.map((parting) => {
    const { at, total, spent, spenders, later } = parting;
    const couldSpend = spenders.some((each) => each.account === absence.account && each.at <= absence.at);
    if (total !== back.id || at < absence.at || !couldSpend) return parting;
    const ofLater = later.at <= absence.at ? Math.min(rest, later.amount) : 0;
    const amount = Math.min(rest - ofLater, spent.amount);
    parts.push({ ...spent, amount });
    rest -= amount;
    return {
      ...parting,
      spent: { ...spent, amount: spent.amount - amount },
      later: { ...later, amount: later.amount - ofLater },
    };
  });
  keepPartings(wallet, partings);
  return [{ ...back, amount: rest }, ...parts].filter(({ amount }) => amount > 0);
}
