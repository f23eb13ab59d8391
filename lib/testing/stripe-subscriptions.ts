import type Stripe from "stripe";
import {
  checkoutSession,
  type PaymentIntent,
  PRICE_MINOR,
  type Session,
  type Some,
  type StripeObject,
  stripeId,
  stripeObject,
} from "./stripe-events.js";
import { type Period, type Price, type Prices, periodAt, priceOf, quantitiesOf } from "./stripe-prices.js";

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
  items: List<SubscriptionItem>;
}

interface LineDetails {
  proration: boolean;
  subscription: string | null;
}

export interface InvoiceLine {
  id: string;
  object: "line_item";
  /** Before discounts. */
  amount: number;
  subtotal: number;
  quantity: number;
  period?: Period;
  pricing: { type: "price_details"; price_details: { price: string; product?: string } };
  parent: { type: string; subscription_item_details: LineDetails | null; invoice_item_details: LineDetails | null };
}

export interface Invoice extends StripeObject {
  status: string;
  customer: string | null;
  amount_paid: number;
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

/** An active subscription in its first period. A price that is only an id is monthly. */
export function subscription(prices: Prices, fields: Partial<Subscription> = {}): Subscription {
  const base = { ...stripeObject("subscription", "sub"), ...fields };
  const running = {
    livemode: false,
    status: "active",
    customer: stripeId("cus"),
    billing_cycle_anchor: base.created,
    cancel_at: null,
    cancel_at_period_end: false,
    collection_method: "charge_automatically",
    pause_collection: null,
    trial_end: null,
  } satisfies Some<Stripe.Subscription>;
  const items = quantitiesOf(prices).map(([price, quantity]) => subscriptionItem(base, price, quantity));
  return { ...running, items: embeddedList(items), ...base };
}

/** The item's own period or, once that is over, the one that holds `at`. */
export function itemPeriodAt(of: Subscription, item: SubscriptionItem, at: number): Period {
  if (at < item.current_period_end) return { start: item.current_period_start, end: item.current_period_end };
  const { start, end } = periodAt(item.price, Number(of.billing_cycle_anchor ?? of.created), at);
  return { start: Math.max(start, item.current_period_end), end };
}

/** Stripe anchors the billing cycle at a trial's end. */
export function isOnTrial({ trial_end: end, billing_cycle_anchor: anchor }: Subscription, at: number): boolean {
  return end === anchor && at < Number(end);
}

export interface LineOptions {
  /** @default 1 */
  quantity?: number;
  /** Of the whole line. A trial's is 0. @default the price's amount for each unit */
  amount?: number;
  /** @default false */
  proration?: boolean;
  /** Sold once beside the subscription, as a setup fee is. @default false */
  oneOff?: boolean;
  /** The time that it pays for. @default the period that its invoice is made in; a proration has none */
  period?: Period;
}

export function invoiceLine(price: string | Price, options: LineOptions = {}): InvoiceLine {
  const { id, product, unit_amount: unitAmount = PRICE_MINOR } = priceOf(price);
  const { quantity = 1, amount = quantity * unitAmount, proration = false, oneOff = false, period } = options;
  const details = { proration, subscription: null };
  return {
    id: stripeId("il"),
    object: "line_item",
    amount,
    subtotal: amount,
    quantity,
    ...(period && { period }),
    pricing: { type: "price_details", price_details: { price: id, product } },
    parent: oneOff
      ? { type: "invoice_item_details", invoice_item_details: details, subscription_item_details: null }
      : { type: "subscription_item_details", invoice_item_details: null, subscription_item_details: details },
  } satisfies Some<Stripe.InvoiceLineItem>;
}

/** A line for each item, for the period that holds `at`. */
export function itemLines(of: Subscription, at: number): InvoiceLine[] {
  return of.items.data.map((item) => {
    const period = itemPeriodAt(of, item, at);
    return invoiceLine(item.price, {
      quantity: item.quantity,
      amount: isOnTrial(of, period.start) ? 0 : undefined,
      period,
    });
  });
}

function withPeriod(line: InvoiceLine, of: Subscription | null, at: number): InvoiceLine {
  const { subscription_item_details: ofItem, invoice_item_details: ofOneOff } = line.parent;
  if (line.period || (ofItem ?? ofOneOff)?.proration) return line;
  const items = (ofItem && of?.items.data) || [];
  const item = items.find(({ price }) => price.id === line.pricing.price_details.price) ?? items[0];
  return { ...line, period: of && item ? itemPeriodAt(of, item, at) : { start: at, end: at } };
}

export interface InvoiceFields extends Partial<StripeObject> {
  /** @default one for each of the subscription's items */
  lines?: readonly InvoiceLine[];
  /** How much credit the customer has with the seller. It pays first. @default 0 */
  fromBalance?: number;
}

/** A paid invoice of a subscription or, with null, of none. */
export function invoice(
  of: Subscription | null,
  { lines: given, fromBalance = 0, ...fields }: InvoiceFields = {},
): Invoice {
  const base = { ...stripeObject("invoice", "in"), ...fields };
  const lines = given?.map((line) => withPeriod(line, of, base.created)) ?? (of ? itemLines(of, base.created) : []);
  const total = lines.reduce((sum, { amount }) => sum + amount, 0);
  const due = Math.max(0, total - fromBalance);
  const paid = (fields.status ?? "paid") === "paid";
  const billed = {
    livemode: false,
    status: "paid",
    billing_reason: of ? "subscription_cycle" : "manual",
    customer: of?.customer ?? null,
    total,
    amount_due: due,
    amount_paid: paid ? due : 0,
    // Stripe writes a customer's credit as a negative balance.
    starting_balance: 0 - fromBalance,
    ending_balance: total - fromBalance - due,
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
