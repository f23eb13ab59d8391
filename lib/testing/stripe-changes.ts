import type Stripe from "stripe";
import type { Some } from "./stripe-events.js";
import type { Prices } from "./stripe-prices.js";
import { inPeriods, isFlexible, itemPeriodAt, type Subscription, subscription } from "./stripe-subscriptions.js";
import { later, nowSeconds } from "./time.js";

export { planChange } from "./stripe-plan-change.js";

// A subscription's life. Each builder returns a new object, and leaves the one that it was given as it is.

/** A subscription in its free trial, of 14 days by default. Its invoices are of zero until then. */
export function trial(prices: Prices, options: Partial<Subscription> & { days?: number } = {}): Subscription {
  const { days = 14, created: start = nowSeconds(), ...fields } = options;
  const end = later(start * 1000, { days }) / 1000;
  const times = { created: start, trial_start: start, trial_end: end, billing_cycle_anchor: end };
  const trialing = { status: "trialing", ...times } satisfies Some<Stripe.Subscription>;
  return inPeriods(subscription(prices, { ...trialing, ...fields }), () => ({ start, end }));
}

/** The subscription in its next period, and active. That ends a trial. */
export function renewal(of: Subscription, fields: Partial<Subscription> = {}): Subscription {
  return { ...inPeriods(of, (item) => itemPeriodAt(of, item, item.current_period_end)), status: "active", ...fields };
}

/** Still running, and due to end with its period, as the portal leaves it. In flexible mode only `cancel_at` says so. */
export function scheduledCancellation(of: Subscription, fields: Partial<Subscription> = {}): Subscription {
  const now = nowSeconds();
  const end = Math.max(...of.items.data.map((item) => itemPeriodAt(of, item, now).end));
  const scheduled = {
    cancel_at: end,
    cancel_at_period_end: !isFlexible(of),
    canceled_at: now,
    cancellation_details: { reason: "cancellation_requested" },
  } satisfies Some<Stripe.Subscription>;
  return { ...of, ...scheduled, ...fields };
}
