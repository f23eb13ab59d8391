import type * as v from "valibot";
import { type Interval, intervalShownBy, type Period, secondOfDay } from "../billing/calendar.js";
import type { PriceRow, SubscriptionFacts } from "../billing/facts.js";
import { compareText } from "../billing/merge.js";
import * as objects from "./objects.js";

export type Price = v.InferOutput<typeof objects.price> & Pick<PriceRow, "trialOffer">;

const DAY_SECONDS = 86_400;
/** Stripe bills at most three years at a time. A longer period is taken as none, so no count of months is endless. */
const MAX_PERIOD_SECONDS = 10 * 366 * DAY_SECONDS;
const LAST_SECOND = Date.UTC(9999, 0) / 1000;

function intervalOf(price: Price): Interval | undefined {
  const { interval, interval_count: count = 1 } = price.recurring ?? price;
  if (interval === "month" || interval === "year") return { months: interval === "year" ? 12 * count : count };
  if (interval === "day" || interval === "week")
    return { seconds: (interval === "week" ? 7 : 1) * count * DAY_SECONDS };
  return undefined;
}

/** Sorted, as a merge leaves them. */
export function priceRows(prices: readonly Price[], stamp = 0): PriceRow[] | undefined {
  const rows = new Map<string, PriceRow>();
  for (const price of prices) {
    const { id, product, trialOffer = rows.get(id)?.trialOffer } = price;
    const interval = intervalOf(price);
    const metered = interval && (price.recurring ?? price).usage_type === "metered";
    const costs = (price.unit_amount ?? 0) > 0 || undefined;
    const tiered = price.billing_scheme === "tiered" || undefined;
    rows.set(id, { id, product, interval, metered, costs, tiered, trialOffer, stamp });
  }
  return rows.size > 0 ? [...rows.values()].sort((a, b) => compareText(a.id, b.id)) : undefined;
}

export function readPrices(prices: readonly object[]): PriceRow[] | undefined {
  return priceRows(prices.map((price) => objects.readAs("Price", objects.price, price)));
}

export function periodOf(start: number | undefined, end: number | undefined): Period | undefined {
  if (start === undefined || end === undefined) return undefined;
  const isPlausible = 0 <= start && start < end && end < LAST_SECOND && end - start <= MAX_PERIOD_SECONDS;
  return isPlausible ? { start, end } : undefined;
}

/** A period that ends on 28 February may have begun on any of four days, and a proration's line does not say which. */
export function cyclesIn(periods: readonly (Period | undefined)[]): SubscriptionFacts["cycles"] {
  const days = new Map<string, number>();
  for (const period of periods.flatMap((each) => each ?? [])) {
    const [id, shown] = [`${secondOfDay(period.end)}`, intervalShownBy(period)];
    const day = ("day" in shown && shown.day) || 0;
    if (day > 28) days.set(id, Math.max(day, days.get(id) ?? 0));
  }
  return days.size > 0 ? [...days].sort(([a], [b]) => compareText(a, b)).map(([id, day]) => ({ id, day })) : undefined;
}
