import { isOfFreeMonth } from "./free-month.js";
import { extendGift } from "./gifts.js";
import { keepPartings } from "./lasting.js";
import { changePass } from "./passes.js";
import {
  addTo,
  heldParts,
  holdInstead,
  isTotal,
  type KeptGrant,
  type PaidDebt,
  type Part,
  usableOf,
  type Wallet,
} from "./wallet.js";

function debtsOf({ paidDebts = [] }: Wallet, within: readonly string[]): PaidDebt[] {
  return paidDebts.map((debt) => ({ within, ...debt }));
}

/** With what is on hold. A merge adds these up, and so must record them to tell later whose credits were spent. */
export function totalsOf(wallet: Wallet): Part[] {
  const held = heldParts(wallet);
  return [...wallet.grants.values()]
    .filter(isTotal)
    .map(({ id, amount }) => ({ id, amount: amount + (held.get(id) ?? 0) }));
}

/** Moves all that one wallet has to another, and returns the grants that arrive. Both are up to date at one time. */
export function absorb(into: Wallet, from: Wallet, intoIds: string[], fromIds: string[]): KeptGrant[] {
  if (into.paidDebts || from.paidDebts) into.paidDebts = [...debtsOf(into, intoIds), ...debtsOf(from, fromIds)];
  keepPartings(
    into,
    [...(into.partings ?? []), ...(from.partings ?? [])].sort((a, b) => a.at - b.at),
  );
  const hasBothFree = into.freeMonth === from.freeMonth;
  const arrived = [...from.grants.values()].map((given) => {
    // The second free month ends here, so that what is on hold of it does not come back either.
    const isSpare = hasBothFree && isOfFreeMonth(given);
    let grant: KeptGrant = isSpare
      ? { ...given, amount: Math.min(0, given.amount), expiresAt: into.clock, ended: true }
      : given;
    let known = into.grants.get(grant.id);
    // A purchase that was moved between the two has a grant in both. They become one, unless their time differs.
    if (isSpare || (known && (known.ended || grant.ended || known.usableAt !== grant.usableAt))) {
      [grant, known] = [{ ...grant, id: `${grant.id}:${into.serial}+${from.serial}` }, undefined];
      holdInstead(from, given.id, grant.id, Infinity);
    }
    into.grants.set(grant.id, known ? { ...known, amount: known.amount + grant.amount } : grant);
    addTo(into.balances, grant.unit, usableOf(grant));
    return grant;
  });
  for (const gift of from.gifts) extendGift(into, gift);
  for (const pass of from.passes) changePass(into, pass);
  into.holds = [...into.holds, ...from.holds];
  into.renewals = [...into.renewals, ...from.renewals];
  into.waits = [...into.waits, ...from.waits];
  into.closedThrough = Math.max(into.closedThrough, from.closedThrough);
  into.freeMonth = [into.freeMonth, from.freeMonth].filter(Boolean).sort().at(-1);
  Object.assign(from, { holds: [], gifts: [], passes: [], renewals: [], waits: [] });
  from.grants.clear();
  return arrived;
}
