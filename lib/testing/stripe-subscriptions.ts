import type Stripe from "stripe";
import type { PaymentIntent, Session, Some, StripeObject } from "./stripe-events.js";
import { checkoutSession, stripeId, stripeObject } from "./stripe-events.js";
import { detailsOf, type InvoiceLine, invoiceLine, netOf, withDetails } from "./stripe-lines.js";
import { type Period, type Price, type Prices, periodAt, priceOf, quantitiesOf } from "./stripe-prices.js";

export { type InvoiceLine, invoiceLine };

// Subscriptions and their invoices, in today's shapes. As in stripe-events.ts, any field can be set instead.

/** A list inside another object stops here, and says `has_more`. */
const EMBEDDED_LIST_SIZE = 10;

export interface List<Item> {
  object: "list";
  data: Item[];
  has_more: boolean;
}

export interface SubscriptionItem {
  id: string;
  object: "subscription_item";
  subscription: string;
  price: Price;
  quantity: number;
  current_period_start: number;
  current_period_end: number;
}

export interface Subscription extends StripeObject {
  status: string;
  customer: string;
  billing_mode?: { type: "flexible" | "classic" };
  items: List<SubscriptionItem>;
}

export interface Invoice extends StripeObject {
  status: string;
  customer: string | null;
  amount_due: number;
  amount_paid: number;
  /** Below zero if the customer is left with credit. */
  ending_balance: number;
  lines: List<InvoiceLine>;
  parent: { type: string; subscription_details: { subscription: string; metadata: Record<string, string> } } | null;
}

export interface InvoicePayment extends StripeObject {
  status: string;
  invoice: string;
  amount_paid: number;
  payment: { type: string; payment_intent?: string; charge?: string };
}

export function embeddedList<Item>(items: readonly Item[]): List<Item> {
  return { object: "list", data: items.slice(0, EMBEDDED_LIST_SIZE), has_more: items.length > EMBEDDED_LIST_SIZE };
}

export function subscriptionItem(
  of: Pick<Subscription, "id" | "created">,
  price: string | Price,
  quantity = 1,
  period = periodAt(priceOf(price), of.created),
): SubscriptionItem {
  return {
    id: stripeId("si"),
    object: "subscription_item",
    subscription: of.id,
    price: priceOf(price),
    quantity,
    current_period_start: period.start,
    current_period_end: period.end,
  } satisfies Some<Stripe.SubscriptionItem>;
}

/** An active subscription in its first period, in flexible billing mode. A price that is only an id is monthly. */
export function subscription(prices: Prices, fields: Partial<Subscription> = {}): Subscription {
  const base = { ...stripeObject("subscription", "sub"), ...fields };
  const running = {
    livemode: false,
    status: "active",
    customer: stripeId("cus"),
    billing_cycle_anchor: base.created,
    billing_mode: { type: "flexible" as const, flexible: { proration_discounts: "included" } },
    cancel_at: null,
    cancel_at_period_end: false,
    canceled_at: null,
    collection_method: "charge_automatically",
    ended_at: null,
    pause_collection: null,
    start_date: base.created,
    trial_start: null,
    trial_end: null,
  } satisfies Some<Stripe.Subscription>;
  const items = quantitiesOf(prices).map(([price, quantity]) => subscriptionItem(base, price, quantity));
  return { ...running, items: embeddedList(items), ...base };
}

export const anchorOf = (of: Subscription): number => Number(of.billing_cycle_anchor ?? of.created);
export const isFlexible = (of: Subscription): boolean => of.billing_mode?.type === "flexible";

export function periodOf(item: SubscriptionItem): Period {
  return { start: item.current_period_start, end: item.current_period_end };
}

export function inPeriods(of: Subscription, periodFor: (item: SubscriptionItem) => Period): Subscription {
  const data = of.items.data.map((item) => {
    const { start, end } = periodFor(item);
    return { ...item, current_period_start: start, current_period_end: end };
  });
  return { ...of, items: { ...of.items, data } };
}

/** The item's own period or, once that is over, the one that holds `at`. */
export function itemPeriodAt(of: Subscription, item: SubscriptionItem, at: number): Period {
  if (at < item.current_period_end) return periodOf(item);
  const { start, end } = periodAt(item.price, anchorOf(of), at);
  return { start: Math.max(start, item.current_period_end), end };
}

/** Stripe anchors the billing cycle at a trial's end. */
export function isOnTrial({ trial_end: end, billing_cycle_anchor: anchor }: Subscription, at: number): boolean {
  return end === anchor && at < Number(end);
}

/** A line for each item, for the period that holds `at`. */
export function itemLines(of: Subscription, at: number): InvoiceLine[] {
  return of.items.data.map((item) => {
    const period = itemPeriodAt(of, item, at);
    const amount = isOnTrial(of, period.start) ? 0 : undefined;
    const line = invoiceLine(item.price, { quantity: item.quantity, amount, period });
    return withDetails(line, { subscription: of.id, subscription_item: item.id });
  });
}

/** Fills in the subscription, the item and the period, where the line does not name its own. */
function placed(line: InvoiceLine, of: Subscription | null, at: number): InvoiceLine {
  const { proration, subscription, subscription_item } = detailsOf(line) ?? {};
  const items = (line.parent.subscription_item_details && of?.items.data) || [];
  const item = items.find(({ price }) => price.id === line.pricing.price_details.price) ?? items[0];
  const own = { subscription: of?.id, subscription_item: subscription_item ?? item?.id };
  const named = subscription || !of ? line : withDetails(line, own);
  if (line.period || proration) return named;
  return { ...named, period: of && item ? itemPeriodAt(of, item, at) : { start: at, end: at } };
}

export interface InvoiceFields extends Partial<StripeObject> {
  /** @default one for each of the subscription's items */
  lines?: readonly InvoiceLine[];
  /** How much credit the customer has with the seller. It pays first. @default 0 */
  fromBalance?: number;
}

/** A paid invoice of a subscription or, with null, of none. */
export function invoice(of: Subscription | null, options: InvoiceFields = {}): Invoice {
  const { lines: given, fromBalance = 0, ...fields } = options;
  const base = { ...stripeObject("invoice", "in"), ...fields };
  const billedLines = given?.map((line) => placed(line, of, base.created)) ?? (of ? itemLines(of, base.created) : []);
  const lines = billedLines.map((line) => ({ ...line, invoice: base.id, currency: base.currency }));
  const discounts = lines.flatMap((line) => line.discount_amounts);
  const total = lines.reduce((sum, line) => sum + netOf(line), 0);
  const due = Math.max(0, total - fromBalance);
  const paid = (fields.status ?? "paid") === "paid";
  const billed = {
    livemode: false,
    status: "paid",
    billing_reason: of ? "subscription_cycle" : "manual",
    collection_method: of?.collection_method === "send_invoice" ? "send_invoice" : "charge_automatically",
    customer: of?.customer ?? null,
    subtotal: lines.reduce((sum, { amount }) => sum + amount, 0),
    discounts: discounts.map(({ discount }) => discount),
    total_discount_amounts: discounts,
    total,
    ...(fields.total === undefined && { total_excluding_tax: total }),
    amount_due: due,
    amount_paid: paid ? due : 0,
    amount_remaining: paid ? 0 : due,
    attempt_count: paid && due > 0 ? 1 : 0,
    // Stripe writes a customer's credit as a negative balance.
    starting_balance: 0 - fromBalance,
    ending_balance: total - fromBalance - due,
    pre_payment_credit_notes_amount: 0,
    post_payment_credit_notes_amount: 0,
    status_transitions: { finalized_at: base.created, paid_at: paid ? base.created : null },
    parent: of && {
      type: "subscription_details",
      subscription_details: { subscription: of.id, metadata: { ...of.metadata } },
    },
  } satisfies Some<Stripe.Invoice>;
  return { ...billed, lines: embeddedList(lines), ...base };
}

/** What links a payment to its invoice since API version 2025-03-31. */
export function invoicePayment(of: Invoice, by: PaymentIntent, fields: Partial<InvoicePayment> = {}): InvoicePayment {
  return {
    ...stripeObject("invoice_payment", "inpay"),
    currency: of.currency,
    livemode: false,
    status: "paid",
    invoice: of.id,
    is_default: true,
    amount_paid: of.amount_paid,
    amount_requested: of.amount_paid,
    payment: { type: "payment_intent", payment_intent: by.id },
    ...fields,
  };
}

/** The Checkout Session that started a subscription, with its first invoice. */
export function subscriptionSession(of: Subscription, first: Invoice, fields: Partial<Session> = {}): Session {
  return checkoutSession({
    mode: "subscription",
    payment_intent: null,
    subscription: of.id,
    invoice: first.id,
    customer: of.customer,
    amount_total: first.amount_paid,
    ...fields,
  });
}
