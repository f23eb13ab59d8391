import type Stripe from "stripe";
import type { Some } from "./stripe-events.js";
import { type Period, type Price, type Prices, periodAt, quantitiesOf } from "./stripe-prices.js";
import {
  embeddedList,
  type InvoiceLine,
  invoiceLine,
  isOnTrial,
  itemLines,
  itemPeriodAt,
  type Subscription,
  type SubscriptionItem,
  subscription,
  subscriptionItem,
} from "./stripe-subscriptions.js";
import { later, nowSeconds } from "./time.js";

// A subscription's life. Each builder returns a new object, and leaves the one that it was given as it is.

const periodOf = (item: SubscriptionItem): Period => ({
  start: item.current_period_start,
  end: item.current_period_end,
});
const intervalOf = ({ recurring }: Price): string => `${recurring?.interval_count} ${recurring?.interval}`;

function inPeriods(of: Subscription, periodFor: (item: SubscriptionItem) => Period): Subscription {
  const data = of.items.data.map((item) => {
    const { start, end } = periodFor(item);
    return { ...item, current_period_start: start, current_period_end: end };
  });
  return { ...of, items: { ...of.items, data } };
}

/** A subscription in its free trial, of 14 days by default. Its invoices are of zero until then. */
export function trial(
  prices: Prices,
  { days = 14, ...fields }: Partial<Subscription> & { days?: number } = {},
): Subscription {
  const start = fields.created ?? nowSeconds();
  const end = later(start * 1000, { days }) / 1000;
  const trialing = {
    status: "trialing",
    created: start,
    trial_start: start,
    trial_end: end,
    billing_cycle_anchor: end,
  } satisfies Some<Stripe.Subscription>;
  return inPeriods(subscription(prices, { ...trialing, ...fields }), () => ({ start, end }));
}

/** The subscription in its next period, and active. That ends a trial. */
export function renewal(of: Subscription, fields: Partial<Subscription> = {}): Subscription {
  return { ...inPeriods(of, (item) => itemPeriodAt(of, item, item.current_period_end)), status: "active", ...fields };
}

/** Still running, and due to end with its period. */
export function scheduledCancellation(of: Subscription, fields: Partial<Subscription> = {}): Subscription {
  const now = nowSeconds();
  const end = Math.max(...of.items.data.map((item) => itemPeriodAt(of, item, now).end));
  const scheduled = {
    cancel_at: end,
    cancel_at_period_end: true,
    canceled_at: now,
  } satisfies Some<Stripe.Subscription>;
  return { ...of, ...scheduled, ...fields };
}

export interface PlanChange {
  /** As it is after the change. */
  readonly subscription: Subscription;
  /** The unused time handed back, and then the new prices. Put them on an invoice of their own, or on the next. */
  readonly lines: InvoiceLine[];
  /** For the fields of the `customer.subscription.updated` event. */
  readonly previous_attributes: Pick<Subscription, "items">;
}

/** What is left of the item's period, to the second. */
function prorationOf(item: SubscriptionItem, at: number, sign: 1 | -1): InvoiceLine {
  const [{ price, quantity }, { start, end }] = [item, periodOf(item)];
  const amount = sign * Math.round((invoiceLine(price, { quantity }).amount * (end - at)) / (end - start));
  return invoiceLine(price, { quantity, amount, proration: true, period: { start: at, end } });
}

/**
 * Replaces the items at `at`, in Unix seconds. As in Stripe's classic billing mode, another interval starts a new period
 * and bills all of it, and a change during a trial prorates nothing.
 */
export function planChange(of: Subscription, to: Prices, { at = nowSeconds() }: { at?: number } = {}): PlanChange {
  const before = inPeriods(of, (item) => itemPeriodAt(of, item, at));
  const [first] = before.items.data;
  if (!first || at < first.current_period_start) {
    throw new RangeError(
      `The change is at ${at}, before the subscription's period. Give \`at\`, or advance the clock.`,
    );
  }
  const wanted = quantitiesOf(to);
  const restarts = !isOnTrial(of, at) && wanted.some(([price]) => intervalOf(price) !== intervalOf(first.price));
  const items = wanted.map(([price, quantity]) =>
    subscriptionItem(of, price, quantity, restarts ? periodAt(price, at) : periodOf(first)),
  );
  const after = { ...before, items: embeddedList(items), ...(restarts && { billing_cycle_anchor: at }) };
  const change = { subscription: after, previous_attributes: { items: before.items } };
  if (isOnTrial(of, at)) return { ...change, lines: itemLines(after, at) };

  const missingFrom =
    (others: readonly SubscriptionItem[]) =>
    (item: SubscriptionItem): boolean =>
      restarts || !others.some(({ price, quantity }) => price.id === item.price.id && quantity === item.quantity);
  const unused = before.items.data.filter(missingFrom(items)).map((item) => prorationOf(item, at, -1));
  const added = items.filter(missingFrom(before.items.data)).map((item) => prorationOf(item, at, 1));
  return { ...change, lines: [...unused, ...(restarts ? itemLines(after, at) : added)] };
}
