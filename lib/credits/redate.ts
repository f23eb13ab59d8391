import { addShare, isSameLot, remainderOf, soonestFirst } from "./lots.js";
import type { Lot, Redating, Share, Wallet } from "./wallet.js";

// Credits can get another expiry, as when a trial is extended. Taking them from one lot and granting them to another
// would leave the first owing what was spent, and that would come off credits that the buyer paid for.

/** A share, with what its grant had in that lot until now. That is negative if the grant handed time back. */
export type GrantChange = Share & { readonly before?: number };

export function shareIn<Change extends GrantChange>({ before: _, ...share }: Change): Omit<Change, "before"> {
  return share;
}

function isLot(change: GrantChange): change is GrantChange & Lot {
  return change.usableAt === undefined && change.expiresAt !== undefined;
}

/** Pairs the lots that a grant leaves with those that it joins, each in order. `sign` picks what it gave or handed back. */
function pairsIn(lots: readonly (GrantChange & Lot)[], sign: 1 | -1): (Redating & { readonly amount: number })[] {
  const growth = ({ before = 0, amount }: GrantChange): number =>
    Math.max(0, sign * (before + amount)) - Math.max(0, sign * before);
  const joined = lots.filter((lot) => growth(lot) > 0);
  return lots
    .filter((lot) => growth(lot) < 0)
    .flatMap((from, position) => {
      const to = joined[position];
      return to ? { from, to, amount: -sign * growth(from) } : [];
    });
}

/**
 * Splits one grant's changes into redatings and `others`. A change of amount falls on the new lot. Time that was handed
 * back moves nothing: it has come off the old lot, whose remainder moves with the grant that gave it.
 */
export function redatingsIn(changes: readonly GrantChange[]): { redatings: Redating[]; others: Share[] } {
  const lots = changes.filter(isLot);
  const hasNewDates = lots.some(({ before = 0, amount }) => before === 0 || before + amount === 0);
  const [given, handedBack] = hasNewDates ? [pairsIn(lots, 1), pairsIn(lots, -1)] : [[], []];
  const paired = new Map<Share, number>();
  for (const { from, to, amount } of [...given, ...handedBack]) {
    paired.set(from, (paired.get(from) ?? 0) - amount).set(to, (paired.get(to) ?? 0) + amount);
  }
  const others = changes.map((each) => shareIn({ ...each, amount: each.amount - (paired.get(each) ?? 0) }));
  return {
    redatings: given.map(({ from, to, amount }) => ({
      from: shareIn({ ...from, amount }),
      to: shareIn({ ...to, amount }),
    })),
    others: others.filter(({ amount }) => amount !== 0),
  };
}

/** Moves only what is left of the amount, be that live, expired or on hold. */
export function redate(wallet: Wallet, { from, to }: Redating): void {
  const moved = Math.min(remainderOf(wallet, from), from.amount);
  if (moved !== 0) {
    addShare(wallet, { ...from, amount: -moved });
    addShare(wallet, { ...to, amount: moved });
  }
  let unmoved = from.amount - moved;
  const followed = (part: Lot): Lot => {
    if (!isSameLot(part, from) || part.amount > unmoved) return part;
    unmoved -= part.amount;
    return { ...part, expiresAt: to.expiresAt, subscriptionId: to.subscriptionId, graceMs: to.graceMs };
  };
  wallet.holds = wallet.holds.map((hold) => ({ ...hold, parts: hold.parts.map(followed).sort(soonestFirst) }));
}
