import type { Dated } from "../dated.js";
import { share, sum } from "../money.js";
import type { Credit } from "../records.js";
import { byUnit, grantTermsOf } from "./given.js";

// Takes credits off grants, and never more than a grant has given.

/** A grant, and what it has left if the purchase that is being settled is set aside. */
export interface Stock {
  readonly credit: Credit;
  readonly left: number;
}

/** Money that went back, and that takes credits. */
export interface Reversed {
  readonly amountMinor: number;
  /** Set for a subscription's invoice, whose grants others take from too. */
  readonly atSeconds?: number;
  /** What a credit note's lines take, if it names any. */
  readonly named?: readonly { readonly unit: string; readonly amount: number; readonly grantIds: readonly string[] }[];
}

/** What one purchase has put into grants and taken out of them, so far. */
export class Tally {
  readonly #credits: Map<string, Credit>;
  readonly #ownIds: readonly string[];

  constructor(own: readonly Credit[]) {
    this.#credits = new Map(own.map((credit) => [credit.id, credit]));
    this.#ownIds = own.map(({ id }) => id).reverse();
  }

  get credits(): Credit[] {
    return [...this.#credits.values()];
  }

  /** Its own grants, the last months first, so that a refund of eleven months leaves the first one whole. */
  own(ofOthers?: ReadonlyMap<string, number>): Stock[] {
    return this.#ownIds.flatMap((id) => {
      const credit = this.#credits.get(id);
      return credit && credit.granted > 0 ? { credit, left: ofOthers?.get(id) ?? 0 } : [];
    });
  }

  /** Takes from each grant in turn, and returns the rest. With no `loss`, the purchase never gave that much. */
  take(unit: string, amount: number, stocks: readonly Stock[], loss?: Reversed): number {
    let rest = amount;
    for (const { credit, left } of stocks) {
      const { granted = 0, takenBack = 0 } = this.#credits.get(credit.id) ?? {};
      const taken = credit.unit === unit ? Math.min(rest, left + granted - takenBack) : 0;
      if (taken <= 0) continue;
      this.post(credit, taken, loss);
      rest -= taken;
    }
    return rest;
  }

  post({ id, unit, of, ...terms }: Credit, amount: number, loss?: Reversed): void {
    const known: Credit = this.#credits.get(id) ?? { id, unit, granted: 0, takenBack: 0, ...grantTermsOf(terms), of };
    if (amount === 0) return;
    const lost =
      loss?.atSeconds === undefined ? known.lost : [...(known.lost ?? []), [loss.atSeconds, amount] as const];
    const change = loss ? { takenBack: known.takenBack + amount, lost } : { granted: known.granted - amount };
    this.#credits.set(id, { ...known, ...change });
  }
}

/**
 * Takes each loss's share of the credits, from the purchase's own grants and then from `others`, which is asked only if
 * there is a rest. Returns the money for which there were none left to take.
 */
export function takeLosses(
  tally: Tally,
  losses: readonly Reversed[],
  priceMinor: number,
  own: (loss: Reversed) => Stock[] = () => tally.own(),
  others: (loss: Reversed) => Stock[] = () => [],
): Dated[] {
  const worth = tally.credits;
  const [taken, undone] = [new Map<string, number>(), new Map<string, number>()];
  return losses.flatMap((loss, position) => {
    const soFar = losses.slice(0, position + 1);
    const moneyOf = (isNamed: boolean): number =>
      sum(soFar.map(({ named, amountMinor }) => (!!named === isNamed ? amountMinor : 0)));
    const restMinor = Math.max(0, priceMinor - moneyOf(true));
    const shareOf = (amount: number): number => share(amount, Math.min(moneyOf(false), restMinor), restMinor);
    // A payment that was credited to the balance can be charged back too.
    const excessMinor = Math.max(0, moneyOf(false) - restMinor);
    const takenBefore = new Map(taken);
    // What the invoice handed back is undone in proportion, so that a full refund leaves nothing in any grant.
    for (const credit of worth.filter(({ granted }) => granted < 0)) {
      const amount = shareOf(credit.granted) - (undone.get(credit.id) ?? 0);
      tally.post(credit, amount, loss);
      undone.set(credit.id, shareOf(credit.granted));
      taken.set(credit.unit, (taken.get(credit.unit) ?? 0) + amount);
    }
    const droppedMinor = Object.entries(byUnit(worth, "granted")).map(([unit, granted]) => {
      const named = sum(soFar.flatMap(({ named = [] }) => named.map((each) => (each.unit === unit ? each.amount : 0))));
      const due = named + shareOf(granted - named) + share(granted, excessMinor, priceMinor);
      const wanted = Math.max(0, due - (taken.get(unit) ?? 0));
      taken.set(unit, (taken.get(unit) ?? 0) + wanted);
      let rest = wanted;
      for (const { amount, grantIds } of loss.named?.filter((each) => each.unit === unit) ?? []) {
        const ofLine = own(loss).filter(({ credit }) => grantIds.includes(credit.id));
        rest -= Math.min(rest, amount) - tally.take(unit, Math.min(rest, amount), ofLine, loss);
      }
      for (const stocks of [own, others]) if (rest > 0) rest = tally.take(unit, rest, stocks(loss), loss);
      // The money is for the net, while `wanted` also takes again what this loss has just undone.
      const net = due - (takenBefore.get(unit) ?? 0);
      return share(loss.amountMinor, rest, Math.max(rest, net));
    });
    const amountMinor = Math.max(0, ...droppedMinor);
    return amountMinor > 0 ? { atSeconds: loss.atSeconds ?? 0, amountMinor } : [];
  });
}

/** For a purchase whose grants no other takes from. */
export function afterLoss(worth: readonly Credit[], amountMinor: number, priceMinor: number): Credit[] {
  const tally = new Tally(worth);
  takeLosses(tally, [{ amountMinor }], priceMinor);
  return tally.credits;
}
