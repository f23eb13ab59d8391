import type { Key } from "../../aws/keys.js";
import type { Table } from "../../aws/table.js";
import type { MoneyEntry, MoneyKind } from "../../billing/cash/entries.js";
import { compareText } from "../../billing/merge.js";
import { addTo } from "../../credits/wallet.js";
import { MONEY_SHARDS } from "../../ledger/keys.js";
import { type MoneyItem, moneyItems } from "../../ledger/money.js";
import type { OperatorContext } from "../context.js";
import { timeText } from "../phrases.js";
import { isWithin, type Period } from "./period.js";
import { joined } from "./streams.js";
import { unbookedItems } from "./upgrade.js";

// The entries of money in a period. The report and both exports add up these same rows.

export type MoneyRow = MoneyEntry & { readonly purchaseId: string; readonly createdAt: number };

function rowsIn({ entries, createdAt }: MoneyItem): MoneyRow[] {
  return entries.map((entry) => ({ ...entry, purchaseId: entry.purchaseId ?? entry.id, createdAt }));
}

/** In no set order. */
export async function* moneyRows(table: Table, period: Period): AsyncGenerator<MoneyRow> {
  const { sinceMs = 0, untilMs = Infinity } = period;
  const nameOf = ({ pk, sk }: Key): string => `${pk} ${sk}`;
  // First, so that an item which is written meanwhile is met twice, and not missed.
  const due = new Map<string, MoneyItem>();
  for await (const item of unbookedItems(table)) if (isWithin(period, item.createdAt)) due.set(nameOf(item), item);
  const shards = Array(MONEY_SHARDS).keys();
  for await (const item of joined(shards, (shard) => moneyItems(table, shard, sinceMs, untilMs), MONEY_SHARDS)) {
    due.delete(nameOf(item));
    yield* rowsIn(item);
  }
  yield* [...due.values()].flatMap(rowsIn);
}

/** The net is what was taken, less the other three. Those are below zero if more came back than went. */
export const NO_MONEY = { payments: 0, takenMinor: 0, refundedMinor: 0, disputedMinor: 0, voidedMinor: 0, netMinor: 0 };

export type MoneySums = typeof NO_MONEY;

const COLUMN_OF: Record<MoneyKind, keyof MoneySums> = {
  payment: "takenMinor",
  refund: "refundedMinor",
  refund_failed: "refundedMinor",
  dispute: "disputedMinor",
  dispute_won: "disputedMinor",
  void: "voidedMinor",
  unvoid: "voidedMinor",
};

export function addMoney<Sums extends MoneySums>(sums: Sums, { kind, amountMinor, payments = 0 }: MoneyRow): Sums {
  sums[COLUMN_OF[kind]] += kind === "payment" ? amountMinor : -amountMinor;
  sums.netMinor += amountMinor;
  sums.payments += payments;
  return sums;
}

/** A product or a purchase whose money was all moved to another has nothing to show. */
export function hasMoved(sums: MoneySums): boolean {
  return sums.payments !== 0 || Object.values(COLUMN_OF).some((column) => sums[column] !== 0);
}

type ProductLine = MoneySums & { readonly skus: readonly string[] };

export interface CurrencyReport extends MoneySums {
  readonly products: readonly ProductLine[];
  /** The part of the net that Stripe dates outside the period, by Stripe's month. */
  readonly datedOutside: Readonly<Record<string, number>>;
}

type Tally = MoneySums & { readonly products: Map<string, ProductLine>; readonly outside: Map<string, number> };

function reportOf({ products, outside, ...all }: Tally): CurrencyReport {
  const lines = [...products.values()].filter(hasMoved);
  const months = [...outside].filter(([, netMinor]) => netMinor !== 0).sort(([a], [b]) => compareText(a, b));
  return {
    ...all,
    products: lines.sort((a, b) => b.takenMinor - a.takenMinor || compareText(`${a.skus}`, `${b.skus}`)),
    datedOutside: Object.fromEntries(months),
  };
}

/** By currency. */
export async function moneyIn(context: OperatorContext, period: Period): Promise<Record<string, CurrencyReport>> {
  const tallies = new Map<string, Tally>();
  for await (const row of moneyRows(context.table, period)) {
    const { currency, skus, stripeSeconds, amountMinor, payments } = row;
    if (amountMinor === 0 && !payments) continue;
    const tally: Tally = tallies.get(currency) ?? { ...NO_MONEY, products: new Map(), outside: new Map() };
    tallies.set(currency, addMoney(tally, row.isSecondary ? { ...row, payments: 0 } : row));
    const product = JSON.stringify(skus);
    tally.products.set(product, addMoney(tally.products.get(product) ?? { skus, ...NO_MONEY }, row));
    if (stripeSeconds === undefined || isWithin(period, stripeSeconds * 1000)) continue;
    addTo(tally.outside, timeText(stripeSeconds * 1000, context.timeZone).slice(0, 7), amountMinor);
  }
  const inOrder = [...tallies].sort(([a], [b]) => compareText(a, b));
  return Object.fromEntries(inOrder.map(([currency, tally]) => [currency, reportOf(tally)]));
}
