import { addShare, isSameLot, remainderOf, soonestFirst } from "./lots.js";
import type { Lot, Redating, Share, Wallet } from "./wallet.js";

// Credits can get another expiry, as when a trial is extended. Taking them from one lot and granting them to another
// would leave the first owing what was spent, and that would come off credits that the buyer paid for.

function isLot(share: Share): share is Share & Lot {
  return share.usableAt === undefined && share.expiresAt !== undefined;
}

/** Pairs the lots that one grant leaves with those that it joins, each in order. `others` is what remains of the shares. */
export function redatingsIn(shares: readonly Share[]): { redatings: Redating[]; others: Share[] } {
  const [left, joined] = [-1, 1].map((sign) => shares.filter(isLot).filter(({ amount }) => amount * sign > 0));
  const paired = new Map<Share, number>();
  const redatings = (left ?? []).flatMap((from, position) => {
    const to = joined?.[position];
    if (!to) return [];
    const amount = Math.min(-from.amount, to.amount);
    paired.set(from, -amount).set(to, amount);
    return { from: { ...from, amount }, to: { ...to, amount } };
  });
  const others = shares.map((share) => ({ ...share, amount: share.amount - (paired.get(share) ?? 0) }));
  return { redatings, others: others.filter(({ amount }) => amount !== 0) };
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
