import type Stripe from "stripe";
import { PRICE_MINOR, type Some } from "./stripe-events.js";
import { later } from "./time.js";

export type Interval = "day" | "week" | "month" | "year";

export interface Price {
  id: string;
  object: "price";
  product?: string;
  type?: "recurring" | "one_time";
  unit_amount?: number;
  recurring?: { interval: Interval; interval_count: number; usage_type: "licensed" | "metered" } | null;
}

export interface PriceOptions {
  /** Null for a price that is paid once. @default "month" */
  interval?: Interval | null;
  /** 3 with "month" is a quarter. @default 1 */
  intervalCount?: number;
  /** Of one unit, in minor units. @default 10.00 USD */
  amount?: number;
  /** The id of Stripe's product. @default `prod_pro` for `price_pro` */
  product?: string;
}

export function price(id: string, options: PriceOptions = {}): Price {
  const { interval = "month", intervalCount = 1, amount = PRICE_MINOR } = options;
  if (!Number.isInteger(intervalCount) || intervalCount < 1) {
    throw new RangeError(`intervalCount is a whole number from 1. Received ${intervalCount}.`);
  }
  return {
    id,
    object: "price",
    product: options.product ?? `prod_${id.replace(/^price_/, "")}`,
    type: interval ? "recurring" : "one_time",
    unit_amount: amount,
    recurring: interval && { interval, interval_count: intervalCount, usage_type: "licensed" },
  } satisfies Some<Stripe.Price>;
}

export const priceOf = (given: string | Price): Price => (typeof given === "string" ? price(given) : given);

/** One price, ids with their quantities (`{ price_seat: 5 }`), or a list of prices or `[price, quantity]`. */
export type Prices =
  string | Price | Record<string, number> | readonly (string | Price | readonly [string | Price, number])[];

export function quantitiesOf(prices: Prices): (readonly [Price, number])[] {
  const isOne = typeof prices === "string" || (prices as Price).object === "price";
  const list = isOne ? [prices] : Array.isArray(prices) ? prices : Object.entries(prices);
  return list.map((each) => (Array.isArray(each) ? [priceOf(each[0]), each[1]] : [priceOf(each), 1]));
}

/** In Unix seconds. */
export interface Period {
  start: number;
  end: number;
}

/** The billing period that holds `at`. Each is counted from the anchor, so the 31st comes back after February. */
export function periodAt({ recurring }: Price, anchor: number, at = anchor): Period {
  const { interval = "month", interval_count: length = 1 } = recurring ?? {};
  const boundary = (count: number): number => later(anchor * 1000, { [`${interval}s`]: count * length }) / 1000;
  let passed = 0;
  while (boundary(passed + 1) <= at) passed++;
  return { start: boundary(passed), end: boundary(passed + 1) };
}
