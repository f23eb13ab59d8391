import type { MoneyKind } from "../../billing/cash/entries.js";
import { compareText } from "../../billing/merge.js";
import type { OperatorContext } from "../context.js";
import { timeText } from "../phrases.js";
import { type MoneyRow, moneyRows } from "./money-rows.js";
import { isWithin, type Period } from "./period.js";

/** The net is what was taken, less the other three. Those are below zero if more came back than went. */
export interface MoneySums {
  /** How many payments took the money. */
  payments: number;
  takenMinor: number;
  refundedMinor: number;
  disputedMinor: number;
  voidedMinor: number;
  netMinor: number;
}

export interface CurrencyReport extends MoneySums {
  readonly products: readonly (MoneySums & { readonly skus: readonly string[] })[];
  /** The part of the net that Stripe dates outside the period, by Stripe's month. */
  readonly datedOutside: Readonly<Record<string, number>>;
}

const COLUMN_OF: Record<MoneyKind, keyof MoneySums> = {
  payment: "takenMinor",
  refund: "refundedMinor",
  refund_failed: "refundedMinor",
  dispute: "disputedMinor",
  dispute_won: "disputedMinor",
  void: "voidedMinor",
  unvoid: "voidedMinor",
};

export function noMoney(): MoneySums {
  return { payments: 0, takenMinor: 0, refundedMinor: 0, disputedMinor: 0, voidedMinor: 0, netMinor: 0 };
}

export function addMoney(sums: MoneySums, { kind, amountMinor, payments = 0 }: MoneyRow): void {
  sums[COLUMN_OF[kind]] += kind === "payment" ? amountMinor : -amountMinor;
  sums.netMinor += amountMinor;
  sums.payments += payments;
}

interface Tally {
  readonly all: MoneySums;
  readonly products: Map<string, CurrencyReport["products"][number]>;
  readonly outside: Map<string, number>;
}

function reportOf({ all, products, outside }: Tally): CurrencyReport {
  // A product whose money was all moved to another has nothing to show.
  const lines = [...products.values()].filter(({ skus: _, ...sums }) => Object.values(sums).some(Boolean));
  const months = [...outside].filter(([, netMinor]) => netMinor !== 0).sort(([a], [b]) => compareText(a, b));
  return {
    ...all,
    products: lines.sort((a, b) => b.takenMinor - a.takenMinor || compareText(`${a.skus}`, `${b.skus}`)),
    datedOutside: Object.fromEntries(months),
  };
}

/** By currency. It reads only the period's entries, which never change. */
export async function moneyIn(context: OperatorContext, period: Period): Promise<Record<string, CurrencyReport>> {
  const tallies = new Map<string, Tally>();
  for await (const rows of moneyRows(context.table, period)) {
    for (const row of rows.filter(({ amountMinor, payments }) => amountMinor !== 0 || payments)) {
      const { currency, skus, stripeSeconds, amountMinor } = row;
      const tally: Tally = tallies.get(currency) ?? { all: noMoney(), products: new Map(), outside: new Map() };
      const line = tally.products.get(JSON.stringify(skus)) ?? { skus, ...noMoney() };
      tallies.set(currency, tally);
      tally.products.set(JSON.stringify(skus), line);
      addMoney(line, row);
      addMoney(tally.all, row.isSecondary ? { ...row, payments: 0 } : row);
      if (stripeSeconds === undefined || isWithin(period, stripeSeconds * 1000)) continue;
      const month = timeText(stripeSeconds * 1000, context.timeZone).slice(0, 7);
      tally.outside.set(month, (tally.outside.get(month) ?? 0) + amountMinor);
    }
  }
  const inOrder = [...tallies].sort(([a], [b]) => compareText(a, b));
  return Object.fromEntries(inOrder.map(([currency, tally]) => [currency, reportOf(tally)]));
}
