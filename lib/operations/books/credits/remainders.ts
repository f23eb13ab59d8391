import type { Grant } from "../../../credits/grant.js";
import { inSpendingOrder } from "../../../credits/spending.js";
import { addTo, isTotal, totalId } from "../../../credits/wallet.js";
import { type Holdings, type Lot, lotId } from "./holdings.js";

// What is left of each grant. Where grants are kept together, as in a total, the oldest was used first.

/** A grant as its account keeps it, or a total. `amount` is what is left and not on hold, and below zero it is a debt. */
export interface Remainder extends Omit<Grant, "amount"> {
  amount: number;
  held: number;
  expired: number;
  /** What is left or on hold, less what it has to cover of the account's debts. */
  unused: number;
  /** The grants that it is made of, oldest first. */
  readonly lots: Lot[];
}

export function isLasting({ usableAt = 0, expiresAt }: Lot["terms"], at: number): boolean {
  return expiresAt === undefined && usableAt <= at;
}

function hostOf({ lots }: Holdings, lot: Lot): Lot {
  const chain = new Set([lot]);
  for (const { keptIn = "" } of chain) chain.add(lots.get(keptIn) ?? lot);
  return [...chain].at(-1) as Lot;
}

export function heldByLot({ holds }: Holdings): Map<string, number> {
  const held = new Map<string, number>();
  for (const { id, amount } of [...holds.values()].flat()) addTo(held, lotId(id), amount);
  return held;
}

/** Every unit's, in the order of spending. */
export function remaindersOf(holdings: Holdings): Remainder[] {
  const { at, units, early } = holdings;
  const found = new Map<string, Remainder>();
  const remainderAt = (id: string, unit: string, terms: Lot["terms"]): Remainder => {
    if (!found.has(id)) found.set(id, { ...terms, id, unit, amount: 0, held: 0, expired: 0, unused: 0, lots: [] });
    return found.get(id) as Remainder;
  };
  const total = (source: Grant["source"], unit: string): Remainder =>
    remainderAt(totalId(source, unit), unit, { source });
  const held = heldByLot(holdings);
  const age = ({ since, terms }: Lot): number => Math.max(since, terms.usableAt ?? 0);
  for (const lot of [...holdings.lots.values()].sort((a, b) => age(a) - age(b))) {
    const { id, unit, terms } = hostOf(holdings, lot);
    const usableAt = (terms.usableAt ?? 0) > at ? terms.usableAt : undefined;
    const own = isLasting(terms, at) ? total(terms.source, unit) : remainderAt(id, unit, { ...terms, usableAt });
    const left = lot.left < 0 ? Math.min(0, lot.left + (lot.debt ?? 0)) : lot.left;
    own.amount += left + (early.get(lot.id) ?? 0);
    own.held += held.get(lot.id) ?? 0;
    own.expired += lot.expired;
    own.lots.push(lot);
  }
  return [...units].flatMap(([unit, levels]) => {
    total("free", unit).amount += Math.min(levels.oldFree, Math.max(0, levels.balance));
    // An earlier format's entries say how much is to come, but not when.
    if (holdings.isOld)
      remainderAt(`to come ${unit}`, unit, { source: "paid", usableAt: Infinity }).amount = levels.deferred;
    // As on the account's item, the paid total is whatever the others leave.
    const paid = total("paid", unit);
    const own = inSpendingOrder([...found.values()].filter((each) => each.unit === unit)) as Remainder[];
    paid.amount += own.reduce((rest, { amount }) => rest - amount, levels.balance + levels.deferred);
    paid.held += own.reduce((rest, each) => rest - each.held, levels.held);
    coverDebts(own, at);
    return own;
  });
}

/** Credits that are owed are as good as used. Months still to come cover nothing until they begin. */
function coverDebts(remainders: readonly Remainder[], at: number): void {
  for (const each of remainders) each.unused = Math.max(0, each.amount + each.held);
  const usable = remainders.filter(({ usableAt }) => usableAt === undefined);
  const isOver = ({ expiresAt = Infinity }: Remainder): boolean => expiresAt <= at;
  for (const debtor of usable.filter(({ amount, held }) => amount + held < 0)) {
    const rank = (payer: Remainder): number => {
      if (isOver(payer)) return 0;
      if (payer.source !== debtor.source) return 3;
      return isOver(debtor) && isTotal(payer) ? 1 : 2;
    };
    let owed = -(debtor.amount + debtor.held);
    for (const payer of usable.filter(({ unused }) => unused > 0).sort((a, b) => rank(a) - rank(b))) {
      const paid = Math.min(owed, payer.unused);
      payer.unused -= paid;
      owed -= paid;
    }
  }
}

/** Which lots so many credits belong to: the newest first. What no lot explains came from an earlier format. */
export function sharedOut(lots: readonly Lot[], amount: number): { shares: Map<Lot, number>; unexplained: number } {
  const shares = new Map<Lot, number>();
  let rest = amount;
  // The second round is for spends that were returned.
  for (const most of [({ given, spent = 0 }: Lot) => given - spent, ({ given }: Lot) => given]) {
    for (const lot of lots.toReversed()) {
      const had = shares.get(lot) ?? 0;
      const more = Math.max(0, Math.min(rest, most(lot) - had));
      shares.set(lot, had + more);
      rest -= more;
    }
  }
  return { shares, unexplained: rest };
}
