import {
  checkoutSession,
  type PaymentIntent,
  PRICE_MINOR,
  type Session,
  type StripeObject,
  stripeId,
  stripeObject,
} from "./stripe-events.js";

// Subscriptions and their invoices, in today's shapes. As in stripe-events.ts, any field can be set instead.

const MONTH_SECONDS = 30 * 86_400;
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
  price: { id: string; object: "price" };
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
  pricing: { type: "price_details"; price_details: { price: string } };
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
  price: string,
  quantity = 1,
): SubscriptionItem {
  return {
    id: stripeId("si"),
    object: "subscription_item",
    subscription: of.id,
    price: { id: price, object: "price" },
    quantity,
    current_period_start: of.created,
    current_period_end: of.created + MONTH_SECONDS,
  };
}

/** An active subscription to one price, or to several with their quantities: `{ price_seat: 5 }`. */
export function subscription(
  prices: string | Record<string, number>,
  fields: Partial<Subscription> = {},
): Subscription {
  const base = { ...stripeObject("subscription", "sub"), ...fields };
  const quantities = Object.entries(typeof prices === "string" ? { [prices]: 1 } : prices);
  return {
    livemode: false,
    status: "active",
    customer: stripeId("cus"),
    cancel_at_period_end: false,
    collection_method: "charge_automatically",
    items: embeddedList(quantities.map(([price, quantity]) => subscriptionItem(base, price, quantity))),
    ...base,
  };
}

export interface LineOptions {
  /** @default 1 */
  quantity?: number;
  /** Of the whole line. A trial's is 0. @default 10.00 USD for each unit */
  amount?: number;
  /** @default false */
  proration?: boolean;
  /** Sold once beside the subscription, as a setup fee is. @default false */
  oneOff?: boolean;
}

export function invoiceLine(price: string, options: LineOptions = {}): InvoiceLine {
  const { quantity = 1, amount = quantity * PRICE_MINOR, proration = false, oneOff = false } = options;
  const details = { proration, subscription: null };
  return {
    id: stripeId("il"),
    object: "line_item",
    amount,
    subtotal: amount,
    quantity,
    pricing: { type: "price_details", price_details: { price } },
    parent: oneOff
      ? { type: "invoice_item_details", invoice_item_details: details, subscription_item_details: null }
      : { type: "subscription_item_details", invoice_item_details: null, subscription_item_details: details },
  };
}

/** A paid invoice: of a subscription, with a line for each item unless `lines` are given, or, with null, of none. */
export function invoice(
  of: Subscription | null,
  { lines: given, ...fields }: Partial<StripeObject> & { lines?: readonly InvoiceLine[] } = {},
): Invoice {
  const base = { ...stripeObject("invoice", "in"), ...fields };
  const lines = given ?? of?.items.data.map(({ price, quantity }) => invoiceLine(price.id, { quantity })) ?? [];
  const total = lines.reduce((sum, { amount }) => sum + amount, 0);
  const paid = (fields.status ?? "paid") === "paid";
  return {
    livemode: false,
    status: "paid",
    billing_reason: of ? "subscription_cycle" : "manual",
    customer: of?.customer ?? null,
    total,
    amount_due: Math.max(0, total),
    amount_paid: paid ? Math.max(0, total) : 0,
    status_transitions: { finalized_at: base.created, paid_at: paid ? base.created : null },
    lines: embeddedList(lines),
    parent: of && {
      type: "subscription_details",
      subscription_details: { subscription: of.id, metadata: { ...of.metadata } },
    },
    ...base,
  };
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
