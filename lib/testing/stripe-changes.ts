import type Stripe from "stripe";
import type { Some } from "./stripe-events.js";
import { detailsOf, type InvoiceLine, invoiceLine, netOf, withDetails } from "./stripe-lines.js";
import { type Period, type Price, type Prices, periodAt, quantitiesOf } from "./stripe-prices.js";
import {
  anchorOf,
  embeddedList,
  type Invoice,
  inPeriods,
  isFlexible,
  isOnTrial,
  itemLines,
  itemPeriodAt,
  periodOf,
  type Subscription,
  type SubscriptionItem,
  subscription,
  subscriptionItem,
} from "./stripe-subscriptions.js";
import { later, nowSeconds } from "./time.js";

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

/** Under a coupon of 100% the amount is 0, and only the description tells time handed back from time bought. */
const UNUSED = "Unused time";

export interface PlanChangeOptions {
  /** In Unix seconds. @default now */
  at?: number;
  /**
   * The subscription's invoices so far, oldest first, and then any lines that wait for the next one. Unused time names
   * them in `credited_items`, and in flexible mode it is worth what they charged.
   * @default the items count as billed at their prices
   */
  billed?: readonly (Invoice | InvoiceLine)[];
}

export interface PlanChange {
  /** As it is after the change. */
  readonly subscription: Subscription;
  /** The unused time handed back, and then the new prices. Put them on an invoice of their own, or on the next. */
  readonly lines: InvoiceLine[];
  /** For the fields of the `customer.subscription.updated` event. */
  readonly previous_attributes: Pick<Subscription, "items">;
}

/** Replaces the items, and prorates as the subscription's billing mode does. During a trial it prorates nothing. */
export function planChange(of: Subscription, to: Prices, options: PlanChangeOptions = {}): PlanChange {
  const { at = nowSeconds(), billed } = options;
  const before = inPeriods(of, (item) => itemPeriodAt(of, item, at));
  const [first] = before.items.data;
  if (!first || at < first.current_period_start)
    throw new RangeError(`${at} is before the subscription's period. Give \`at\`, or advance the clock.`);
  const wanted = quantitiesOf(to);
  const prices = wanted.map(([price]) => price);
  const restarts = !isOnTrial(of, at) && !isFlexible(of) && restartsInClassic(before, prices);
  const anchor = restarts ? at : anchorOf(of);
  // An item keeps its id through a change of price.
  const replaced = before.items.data.filter((item) => !prices.some(({ id }) => id === item.price.id));
  const items = wanted.map(([price, quantity]) => {
    const old = before.items.data.find((item) => item.price.id === price.id) ?? replaced.shift();
    const keepsPeriod = !restarts && (isOnTrial(of, at) || intervalOf(price) === intervalOf((old ?? first).price));
    const period = keepsPeriod ? periodOf(old ?? first) : periodAt(price, anchor, at);
    return { ...subscriptionItem(of, price, quantity, period), ...(old && { id: old.id }) };
  });
  const after = { ...before, items: embeddedList(items), ...(restarts && { billing_cycle_anchor: at }) };
  const change = { subscription: after, previous_attributes: { items: before.items } };
  if (isOnTrial(of, at)) return { ...change, lines: itemLines(after, at) };

  const [left, joined] = [missingFrom(items, before.items.data), missingFrom(before.items.data, items)];
  const unused = (restarts ? before.items.data : left).flatMap((item) => {
    const debits = billed ? debitsOf(item, billed, at) : [];
    if (billed && isFlexible(of)) return debits.map((debit) => handedBack(debit, at, [debit]));
    return [handedBack(remainingTime(item, item.current_period_start), at, debits)];
  });
  const bought = restarts ? itemLines(after, at) : joined.map((item) => remainingTime(item, at));
  return { ...change, lines: [...unused, ...bought] };
}

const intervalOf = ({ recurring }: Price): string => `${recurring?.interval_count} ${recurring?.interval}`;

/** Classic mode starts a new period for another interval, and when a free plan becomes a paid one. */
function restartsInClassic({ items }: Subscription, to: readonly Price[]): boolean {
  const from = items.data.map(({ price }) => price);
  const isFree = (prices: readonly Price[]): boolean => prices.every(({ unit_amount }) => unit_amount === 0);
  return new Set([...from, ...to].map(intervalOf)).size > 1 || (isFree(from) && !isFree(to));
}

function missingFrom(others: readonly SubscriptionItem[], items: readonly SubscriptionItem[]): SubscriptionItem[] {
  const termsOf = ({ price, quantity }: SubscriptionItem): string => `${quantity} ${price.id}`;
  return items.filter((item) => !others.map(termsOf).includes(termsOf(item)));
}

function shareFrom(at: number, amount: number, { start, end }: Period): number {
  return Math.round((amount * (end - at)) / (end - start));
}

/** What is left of the item's period, to the second. */
function remainingTime(item: SubscriptionItem, at: number): InvoiceLine {
  const { id, price, quantity, subscription, current_period_end: end } = item;
  const amount = shareFrom(at, invoiceLine(price, { quantity }).amount, periodOf(item));
  const line = invoiceLine(price, { quantity, amount, proration: true, period: { start: at, end } });
  return withDetails({ ...line, description: "Remaining time" }, { subscription, subscription_item: id });
}

/** The lines that have charged for the item's time after `at`, since it was last handed back. */
function debitsOf(item: SubscriptionItem, billed: readonly (Invoice | InvoiceLine)[], at: number): InvoiceLine[] {
  const lines = billed
    .flatMap((each) => ("lines" in each ? each.lines.data : [each]))
    .filter((line) => detailsOf(line)?.subscription_item === item.id);
  const last = lines.findLastIndex(({ amount, description }) => amount < 0 || description === UNUSED);
  return lines.slice(last + 1).filter(({ period }) => period && period.end > at);
}

function handedBack(debit: InvoiceLine, at: number, credited: readonly InvoiceLine[]): InvoiceLine {
  const { period = { start: at, end: at }, pricing, quantity } = debit;
  const start = Math.max(at, period.start);
  const amount = 0 - shareFrom(start, netOf(debit), period);
  const line = invoiceLine(pricing.price_details.price, { quantity, amount, proration: true });
  const { id, invoice } = credited.at(-1) ?? line;
  const { subscription, subscription_item } = detailsOf(debit) ?? {};
  const proration_details = { credited_items: invoice ? { invoice, invoice_line_items: [id] } : null };
  return withDetails(
    { ...line, description: UNUSED, pricing, period: { start, end: period.end } },
    { subscription, subscription_item, proration_details },
  );
}
