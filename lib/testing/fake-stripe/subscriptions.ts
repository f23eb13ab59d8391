import { planChange, renewal, scheduledCancellation, trial } from "../stripe-changes.js";
import { type Session, stripeId } from "../stripe-events.js";
import type { Price } from "../stripe-prices.js";
import type { Invoice, InvoiceFields, Subscription } from "../stripe-subscriptions.js";
import { invoice, invoicePayment, subscription } from "../stripe-subscriptions.js";
import { declinedInvoice, latePayment } from "../stripe-write-offs.js";
import { nowSeconds, onClock } from "../time.js";
import { metadataAt } from "./params.js";
import { cardOf, newPayment, saveCard, succeed } from "./payments.js";
import { allOf, announce, cartOf, type Store } from "./store.js";

// A subscription's life, from its Session through the portal to its renewals.

export function subscribe(store: Store, session: Session): Partial<Session> {
  const { params, lines, currency, trialDays: days } = cartOf(store, session);
  const customer = session.customer ?? stripeId("cus");
  const isClassic = params.get("subscription_data[billing_mode][type]") === "classic";
  const metadata = metadataAt(params, "subscription_data[metadata]");
  const fields = { customer, metadata, currency, ...(isClassic && { billing_mode: { type: "classic" as const } }) };
  const started = days > 0 ? trial(lines, { days, ...fields }) : subscription(lines, fields);
  saveCard(store, customer);
  announce(store, "customer.subscription.created", started);
  const first = collect(store, invoice(started, billedTo(store, started, { billing_reason: "subscription_create" })));
  return { customer, subscription: started.id, invoice: first.id };
}

function invoicesOf(store: Store, { customer }: Subscription): Invoice[] {
  return allOf<Invoice>(store, "invoice").filter((each) => each.customer === customer);
}

/** The balance that the customer's last invoice left pays first. */
function billedTo(store: Store, of: Subscription, fields: InvoiceFields): InvoiceFields {
  return { ...fields, currency: of.currency, fromBalance: 0 - (invoicesOf(store, of).at(-1)?.ending_balance ?? 0) };
}

function collect(store: Store, bill: Invoice): Invoice {
  const { amount_paid: amount, customer, currency } = bill;
  const payment = amount > 0 && succeed(store, newPayment({ amount, customer, currency }));
  if (payment) announce(store, "invoice_payment.paid", invoicePayment(bill, payment));
  return announce(store, "invoice.paid", bill);
}

/** Announces a change with its invoice. If the card fails, the change stays and the invoice is left open. */
function bill(store: Store, of: Subscription, changed: Subscription, fields: InvoiceFields, before = {}): Subscription {
  const billed = billedTo(store, changed, fields);
  const due = invoice(changed, billed);
  const fails = due.amount_due > 0 && cardOf(store, of.customer)?.declines;
  // The status follows the latest invoice.
  const status = changed.status === "trialing" ? changed.status : fails ? "past_due" : "active";
  const previous = { ...before, ...(status !== of.status && { status: of.status }) };
  const after = announce(store, "customer.subscription.updated", { ...changed, status }, previous);
  if (fails) announce(store, "invoice.payment_failed", declinedInvoice(after, billed));
  else collect(store, due);
  return after;
}

export function runningSubscriptions(store: Store): Subscription[] {
  return allOf<Subscription>(store, "subscription").filter(({ status }) => status !== "canceled");
}

/** As with `always_invoice` and `continue_trial`. */
export function switchPlan(store: Store, of: Subscription, to: Price): void {
  const [item] = of.items.data;
  if (item?.price.id === to.id) return;
  const change = planChange(of, [[to, item?.quantity ?? 1]], { billed: invoicesOf(store, of) });
  const fields = { lines: change.lines, billing_reason: "subscription_update" };
  bill(store, of, change.subscription, fields, change.previous_attributes);
}

export function cancelAtPeriodEnd(store: Store, of: Subscription): void {
  announce(store, "customer.subscription.updated", scheduledCancellation(of));
}

export function resume(store: Store, of: Subscription): void {
  const running = { cancel_at: null, cancel_at_period_end: false, canceled_at: null, cancellation_details: null };
  announce(store, "customer.subscription.updated", { ...of, ...running }, { cancel_at: of.cancel_at });
}

/** A card that works, which pays what is open. */
export function replaceCard(store: Store, customer: string): void {
  saveCard(store, customer);
  for (const open of allOf<Invoice>(store, "invoice"))
    if (open.customer === customer && open.status === "open") collect(store, latePayment(open));
  for (const late of runningSubscriptions(store))
    if (late.customer === customer && late.status === "past_due")
      announce(store, "customer.subscription.updated", { ...late, status: "active" }, { status: late.status });
}

/** Renews or ends each subscription for every period end that has passed, dated at that end. */
export function passPeriods(store: Store): void {
  for (let running of runningSubscriptions(store)) {
    while (running.status !== "canceled" && periodEndOf(running) <= nowSeconds()) running = endPeriod(store, running);
  }
}

export function periodEndOf({ items }: Subscription): number {
  return Math.min(...items.data.map((item) => item.current_period_end));
}

function endPeriod(store: Store, of: Subscription): Subscription {
  const end = periodEndOf(of);
  const ended = { ...of, status: "canceled", ended_at: end };
  return onClock(
    () => end * 1000,
    () => (of.cancel_at ? announce(store, "customer.subscription.deleted", ended) : bill(store, of, renewal(of), {})),
  );
}
