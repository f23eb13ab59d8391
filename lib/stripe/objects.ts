import type Stripe from "stripe";
import * as v from "valibot";
import { userId, wholeNumber } from "../config/checks.js";
import { stripeId, unixSeconds } from "./envelope.js";

// The fields that paidonce reads, in every shape that they have had. Unknown fields and statuses are normal.

type Schema<Output> = v.GenericSchema<unknown, Output>;

export class UnreadableObjectError extends Error {
  override readonly name = "UnreadableObjectError";
}

/** The message names the field and never its value, since it is logged. */
export function readAs<Output>(kind: string, schema: Schema<Output>, object: unknown): Output {
  const { success, output, issues } = v.safeParse(schema, object, { abortEarly: true });
  if (success) return output;
  throw new UnreadableObjectError(`The ${kind}'s \`${v.getDotPath(issues[0]) ?? "object"}\` is missing or malformed.`);
}

function maybe<Output>(schema: Schema<Output>): Schema<Output | undefined> {
  return v.pipe(
    v.optional(v.nullable(schema), null),
    v.transform((value) => value ?? undefined),
  );
}

/** An object whose listed fields are read, and may each be absent or null if wrapped in `maybe`. */
function shape<const Entries extends Record<string, v.GenericSchema>>(
  entries: Entries,
): Schema<{ [Field in keyof Entries]: v.InferOutput<Entries[Field]> }> {
  return v.object(entries) as never;
}

/** Lets the compiler check field names against the `stripe` package. `Former` names those that Stripe has removed. */
type FieldsOf<Type, Former extends string = never> = Partial<Record<keyof NonNullable<Type> | Former, unknown>>;

const integer = v.pipe(v.number(), v.safeInteger());
const count = v.pipe(integer, v.minValue(0));
/** What the app wrote on an object. A grant to an id that the API refuses would be lost. */
export const label: v.GenericSchema<string> = v.union([v.literal(""), userId]);
const word = maybe(v.string());
const flag = maybe(v.boolean());
const metadata = maybe(v.custom<Readonly<Record<string, unknown>>>((value) => typeof value === "object"));

/** An expandable field is an id in events, and may be the whole object in a read. */
const ref = maybe(
  v.pipe(
    v.union([v.literal(""), stripeId, v.object({ id: stripeId })]),
    v.transform((value) => (typeof value === "string" ? value || undefined : value.id)),
  ),
);

function list<Item>(item: Schema<Item>): Schema<{ data: Item[]; has_more?: boolean } | undefined> {
  return maybe(shape({ data: v.array(item), has_more: flag }));
}

const seconds = maybe(unixSeconds);

/** For what can be learned elsewhere, and so is no reason to refuse an event. */
const lenient = <Output>(schema: Schema<Output | undefined>): typeof schema => v.fallback(schema, undefined);
const cadence = {
  interval: lenient(word),
  usage_type: lenient(word),
  interval_count: lenient(maybe(wholeNumber(1, 1100))),
};
export const price = shape({
  id: stripeId,
  product: lenient(ref),
  recurring: lenient(maybe(shape(cadence))),
  unit_amount: lenient(maybe(integer)),
  billing_scheme: lenient(word),
  ...cadence,
});
const barePrice = v.transform((id: string | undefined) => (id === undefined ? undefined : v.parse(price, { id })));
/** An id, or the whole price or plan. */
const priceRef = maybe(v.union([price, v.pipe(ref, barePrice)]));

/** With Accounts v2, the customer is an Account. */
const customers = { customer: ref, customer_account: ref };

const common = { id: stripeId, created: seconds, currency: word, status: word };

/** The metadata key that marks our own Sessions. It finds one again when the reply to its creation was lost. */
export const ATTEMPT_MARKER = "paidonce_attempt";

export const checkoutSession = shape({
  ...common,
  mode: word,
  payment_status: word,
  amount_subtotal: maybe(count),
  amount_total: maybe(count),
  total_details: lenient(maybe(shape({ amount_tax: maybe(count), amount_shipping: maybe(count) }))),
  payment_link: ref,
  client_reference_id: maybe(label),
  ...customers,
  invoice: ref,
  metadata,
  payment_intent: ref,
  subscription: ref,
} satisfies FieldsOf<Stripe.Checkout.Session>);

export const lineItem = shape({
  price: priceRef,
  quantity: maybe(count),
  amount_total: maybe(count),
  amount_tax: maybe(count),
} satisfies FieldsOf<Stripe.LineItem>);

export const paymentIntent = shape({
  ...common,
  amount: count,
  amount_received: maybe(count),
  cancellation_reason: word,
  ...customers,
  invoice: ref,
  last_payment_error: maybe(shape({ payment_method: lenient(maybe(shape({ type: word }))) })),
  latest_charge: ref,
  metadata,
} satisfies FieldsOf<Stripe.PaymentIntent, "invoice">);

export const refund = shape({
  ...common,
  amount: count,
  charge: ref,
  payment_intent: ref,
} satisfies FieldsOf<Stripe.Refund>);

export const charge = shape({
  ...common,
  amount: count,
  amount_captured: maybe(count),
  amount_refunded: maybe(count),
  // Only a read that expands it shows its time.
  balance_transaction: lenient(maybe(shape({ created: unixSeconds }))),
  captured: flag,
  customer: ref,
  disputed: flag,
  invoice: ref,
  metadata,
  payment_intent: ref,
} satisfies FieldsOf<Stripe.Charge, "invoice">);

export const dispute = shape({
  ...common,
  // The oldest disputes have no id.
  id: ref,
  amount: count,
  balance_transactions: maybe(v.array(shape({ amount: integer, created: lenient(seconds) }))),
  charge: ref,
  payment_intent: ref,
} satisfies FieldsOf<Stripe.Dispute>);

const prorationDetails = lenient(
  maybe(shape({ credited_items: maybe(shape({ invoice: stripeId, invoice_line_items: v.array(stripeId) })) })),
);
const lineOrigin = { proration: flag, proration_details: prorationDetails, subscription: lenient(ref) };
export const lineParent = maybe(shape(lineOrigin));

const amounts = lenient(maybe(v.array(shape({ amount: integer, tax_behavior: word, inclusive: flag }))));
/** `taxes` was `tax_amounts` before API version 2025-03-31. */
const charged = { amount: integer, discount_amounts: amounts, taxes: amounts, tax_amounts: amounts };

export const invoiceLine = shape({
  id: lenient(ref),
  ...charged,
  subtotal: maybe(integer),
  quantity: maybe(count),
  period: maybe(shape({ start: maybe(integer), end: maybe(integer) })),
  // Since API version 2025-03-31.
  pricing: maybe(shape({ price_details: maybe(shape({ price: priceRef, product: ref })) })),
  parent: maybe(shape({ subscription_item_details: lineParent, invoice_item_details: lineParent })),
  // Before it.
  price: priceRef,
  plan: priceRef,
  ...lineOrigin,
  type: word,
} satisfies FieldsOf<
  Stripe.InvoiceLineItem,
  "price" | "plan" | "proration" | "proration_details" | "type" | "tax_amounts"
>);

export const invoice = shape({
  ...common,
  amount_paid: maybe(integer),
  amount_paid_off_stripe: maybe(integer),
  amount_due: maybe(integer),
  billing_reason: word,
  number: word,
  metadata,
  total: maybe(integer),
  total_excluding_tax: maybe(integer),
  discounts: lenient(maybe(v.array(ref))),
  starting_balance: maybe(integer),
  ending_balance: maybe(integer),
  pre_payment_credit_notes_amount: maybe(count),
  post_payment_credit_notes_amount: maybe(count),
  ...customers,
  lines: list(invoiceLine),
  status_transitions: maybe(shape({ paid_at: seconds, finalized_at: seconds, voided_at: seconds })),
  // Since API version 2025-03-31.
  parent: maybe(shape({ subscription_details: maybe(shape({ subscription: ref, metadata })) })),
  payments: list(v.looseObject({})),
  // Before it.
  subscription: ref,
  subscription_details: maybe(shape({ metadata })),
  payment_intent: ref,
  charge: ref,
  paid_out_of_band: flag,
  tax: maybe(integer),
} satisfies FieldsOf<
  Stripe.Invoice,
  "paid_out_of_band" | "subscription" | "subscription_details" | "payment_intent" | "charge" | "tax"
>);

export const invoicePayment = shape({
  ...common,
  amount_paid: maybe(count),
  invoice: ref,
  payment: shape({ payment_intent: ref, charge: ref }),
} satisfies FieldsOf<Stripe.InvoicePayment>);

export const creditNote = shape({
  ...common,
  amount: count,
  invoice: ref,
  customer_balance_transaction: ref,
  lines: list(shape({ ...charged, invoice_line_item: ref })),
  out_of_band_amount: maybe(count),
  type: word,
  // Since API version 2025-03-31.
  pre_payment_amount: maybe(count),
  post_payment_amount: maybe(count),
  refunds: maybe(v.array(shape({ amount_refunded: count, refund: ref }))),
  // Before it.
  refund: ref,
} satisfies FieldsOf<Stripe.CreditNote, "refund">);

/** On each item since API version 2025-03-31, and on the subscription before it. */
const currentPeriod = { current_period_start: seconds, current_period_end: seconds };
const plan = { plan: priceRef, quantity: maybe(count), ...currentPeriod };
const trialOffer = lenient(maybe(shape({ start_date: seconds, end_date: seconds })));

/** All that `previous_attributes` can tell of a former plan. */
export const subscribed = shape({
  items: list(shape({ price: priceRef, current_trial: trialOffer, ...plan })),
  ...plan,
  status: lenient(word),
  trial_end: lenient(seconds),
});

export const subscription = shape({
  ...common,
  ...customers,
  status: v.string(),
  cancel_at: seconds,
  cancel_at_period_end: flag,
  cancellation_details: lenient(maybe(shape({ reason: word }))),
  collection_method: word,
  ended_at: seconds,
  latest_invoice: ref,
  pause_collection: maybe(shape({})),
  trial_start: seconds,
  trial_end: seconds,
  metadata,
} satisfies FieldsOf<Stripe.Subscription>);

export const subscriptionSchedule = shape({
  ...common,
  status: v.string(),
  subscription: ref,
  released_subscription: ref,
  current_phase: maybe(shape({ start_date: seconds })),
  phases: maybe(
    v.array(shape({ start_date: unixSeconds, items: maybe(v.array(shape({ price: ref, quantity: maybe(count) }))) })),
  ),
} satisfies FieldsOf<Stripe.SubscriptionSchedule>);
