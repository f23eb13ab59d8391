import { randomBytes } from "node:crypto";
import Stripe from "stripe";
import { nowSeconds } from "./time.js";

// Snapshot events and the objects in them, in today's shapes. Every builder makes a fresh id, fills in a paid sale of
// 10.00 USD, and takes any field to set instead. Field names are Stripe's.

const API_VERSION = "2026-12-16.endive";
export const PRICE_MINOR = 1000;

type Metadata = Record<string, string>;

export interface StripeObject {
  id: string;
  object: string;
  created: number;
  currency: string;
  metadata: Metadata;
  [field: string]: unknown;
}

export interface Session extends StripeObject {
  mode: string;
  status: string;
  payment_status: string;
  amount_total: number;
  client_reference_id: string | null;
  customer: string | null;
  payment_intent: string | null;
}

export interface PaymentIntent extends StripeObject {
  status: string;
  amount: number;
  amount_received: number;
  customer: string | null;
  latest_charge: string | null;
}

/** What a Charge, a Refund and a Dispute have in common. */
interface Movement extends StripeObject {
  status: string;
  amount: number;
  payment_intent: string | null;
}

export interface Charge extends Movement {
  amount_captured: number;
  amount_refunded: number;
  customer: string | null;
}

export interface Refund extends Movement {
  charge: string | null;
}

export interface Dispute extends Movement {
  charge: string;
}

export interface StripeEvent<Subject = StripeObject> {
  id: string;
  object: "event";
  type: string;
  created: number;
  livemode: boolean;
  data: { object: Subject; previous_attributes?: object };
  [field: string]: unknown;
}

/** Some of the fields of one of Stripe's types. With `satisfies`, the compiler checks a builder's names and values. */
export type Some<Whole> = Whole extends object ? { [Field in keyof Whole]?: Some<Whole[Field]> } : Whole;

export function stripeId(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString("hex")}`;
}

export function stripeObject(object: string, prefix: string): StripeObject {
  return { id: stripeId(prefix), object, created: nowSeconds(), currency: "usd", metadata: {} };
}

/** A one-off sale. Join it to its PaymentIntent with `payment_intent`. */
export function checkoutSession(fields: Partial<Session> = {}): Session {
  const total = fields.amount_total ?? PRICE_MINOR;
  return {
    ...stripeObject("checkout.session", "cs_test"),
    livemode: false,
    mode: "payment",
    status: "complete",
    payment_status: "paid",
    amount_subtotal: total,
    amount_total: total,
    total_details: { amount_discount: 0, amount_shipping: 0, amount_tax: 0 },
    client_reference_id: null,
    customer: null,
    customer_details: { email: "buyer@example.com", name: null },
    payment_intent: stripeId("pi"),
    payment_method_types: ["card"],
    invoice: null,
    subscription: null,
    expires_at: nowSeconds() + 86_400,
    success_url: "https://example.com/thanks",
    ...fields,
  };
}

export function paymentIntent(fields: Partial<PaymentIntent> = {}): PaymentIntent {
  const { amount = PRICE_MINOR, status = "succeeded" } = fields;
  return {
    ...stripeObject("payment_intent", "pi"),
    livemode: false,
    status,
    amount,
    amount_capturable: 0,
    amount_received: status === "succeeded" ? amount : 0,
    capture_method: "automatic_async",
    customer: null,
    last_payment_error: null,
    latest_charge: status === "succeeded" ? stripeId("ch") : null,
    payment_method_types: ["card"],
    ...fields,
  };
}

/** A bank debit that came back unpaid, days after it began: the object of `payment_intent.payment_failed`. */
export function bouncedDebit(fields: Partial<PaymentIntent> = {}): PaymentIntent {
  const bounce = {
    status: "requires_payment_method",
    payment_method_types: ["us_bank_account"],
    latest_charge: stripeId("py"),
    last_payment_error: { type: "card_error", code: "insufficient_funds", payment_method_type: "us_bank_account" },
  } satisfies Some<Stripe.PaymentIntent>;
  return paymentIntent({ ...bounce, ...fields });
}

export function charge(intent: PaymentIntent, fields: Partial<Charge> = {}): Charge {
  return {
    ...stripeObject("charge", "ch"),
    ...(intent.latest_charge && { id: intent.latest_charge }),
    created: intent.created,
    currency: intent.currency,
    metadata: { ...intent.metadata },
    livemode: false,
    status: "succeeded",
    amount: intent.amount,
    amount_captured: intent.amount_received,
    amount_refunded: 0,
    paid: true,
    captured: true,
    refunded: fields.amount_refunded === intent.amount,
    disputed: false,
    customer: intent.customer,
    payment_intent: intent.id,
    ...fields,
  };
}

/** In full, unless you give `amount`. */
export function refund(of: Charge, fields: Partial<Refund> = {}): Refund {
  return {
    ...stripeObject("refund", "re"),
    currency: of.currency,
    status: "succeeded",
    amount: of.amount_captured,
    reason: "requested_by_customer",
    charge: of.id,
    payment_intent: of.payment_intent,
    ...fields,
  };
}

/** An open one. In full, unless you give `amount`. */
export function dispute(of: Charge, fields: Partial<Dispute> = {}): Dispute {
  return {
    ...stripeObject("dispute", "dp"),
    currency: of.currency,
    livemode: false,
    status: "needs_response",
    amount: of.amount_captured,
    reason: "fraudulent",
    is_charge_refundable: false,
    balance_transactions: [],
    charge: of.id,
    payment_intent: of.payment_intent,
    ...fields,
  };
}

/** Holds a copy of the object, so a later change to it does not reach an event that was already made. */
export function stripeEvent<Subject extends object>(
  type: string,
  subject: Subject,
  { previous_attributes, ...fields }: Partial<StripeEvent<Subject>> & { previous_attributes?: object } = {},
): StripeEvent<Subject> {
  return {
    id: stripeId("evt"),
    object: "event",
    api_version: API_VERSION,
    created: nowSeconds(),
    data: structuredClone({ object: subject, ...(previous_attributes && { previous_attributes }) }),
    livemode: false,
    pending_webhooks: 1,
    request: { id: null, idempotency_key: null },
    type,
    ...fields,
  };
}

/** The `Stripe-Signature` header for a body. It keeps the real time, wherever a clock has been moved. */
export function signatureFor(body: string, secret: string, timeSeconds = Math.floor(Date.now() / 1000)): string {
  return Stripe.webhooks.generateTestHeaderString({ payload: body, secret, timestamp: timeSeconds });
}
