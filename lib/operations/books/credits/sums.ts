import { sourcesIn } from "../../../credits/summary.js";
import type { EntryKind } from "../../../ledger/kinds.js";
import { costOf, type Holdings, priceOf } from "./holdings.js";
import { remaindersOf, sharedOut } from "./remainders.js";

/** Of a unit. Each is a sum over all accounts, from the start. */
type UnitFigure = EntryKind | "held" | "deferred" | "free" | "unpriced";
/** Of a currency. What was used is the rest. */
export type ValueFigure = "sold" | "returned" | "expired" | "unused";

/** Figures by name and by unit or currency. A period's are the difference between those at its ends. */
export class Sums {
  readonly #sums: Map<string, bigint>;

  constructor(stored: readonly (readonly [string, string])[] = []) {
    this.#sums = new Map(stored.map(([key, digits]) => [key, BigInt(digits)]));
  }

  add(figure: UnitFigure | ValueFigure, of: string, amount: bigint | number): void {
    this.#sums.set(`${figure} ${of}`, this.get(figure, of) + BigInt(amount));
  }

  addAll(other: Sums, sign = 1n): this {
    for (const [key, amount] of other.#sums) this.#sums.set(key, (this.#sums.get(key) ?? 0n) + sign * amount);
    return this;
  }

  get(figure: UnitFigure | ValueFigure, of: string): bigint {
    return this.#sums.get(`${figure} ${of}`) ?? 0n;
  }

  /** The units or currencies that have any of these figures, sorted. */
  namesWith(figures: readonly (UnitFigure | ValueFigure)[]): string[] {
    const keys = [...this.#sums.keys()].filter((key) => figures.some((figure) => key.startsWith(`${figure} `)));
    return [...new Set(keys.map((key) => key.slice(key.indexOf(" ") + 1)))].sort();
  }

  toJSON(): [string, string][] {
    return [...this.#sums].map(([key, amount]) => [key, `${amount}`]);
  }
}

/** The figures that are no sum of entries, of one account. */
export function standingOf(holdings: Holdings): Sums {
  const sums = new Sums();
  const remainders = remaindersOf(holdings);
  const grants = new Map(remainders.map((each) => [each.id, each]));
  for (const [unit, { balance, held, deferred }] of holdings.units) {
    sums.add("held", unit, held);
    sums.add("deferred", unit, deferred);
    sums.add("free", unit, sourcesIn({ grants, balances: new Map([[unit, balance]]) }, unit).free);
  }
  for (const { unit, lots, unused, expired } of remainders.filter(({ source }) => source === "paid")) {
    const { shares, unexplained } = sharedOut(lots, unused);
    const withExpired = sharedOut(lots, unused + Math.max(0, expired)).shares;
    sums.add("unpriced", unit, unexplained);
    for (const [lot, share] of shares) {
      const price = priceOf(lot);
      if (!price) sums.add("unpriced", unit, share);
      else {
        sums.add("unused", price.currency, costOf(price, share));
        sums.add("expired", price.currency, costOf(price, share) - costOf(price, withExpired.get(lot) ?? 0));
      }
    }
  }
  return sums;
}
