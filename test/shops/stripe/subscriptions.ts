import { OWNERS } from "./account.js";
import { draft, finalize, voidInvoice } from "./invoices.js";
import { cycleAt, DAY, HOUR } from "./prices.js";
import { wireOf } from "./wire.js";

// A subscription of one plan, and perhaps a meter. A line's `share` is how much of its price's interval it bills, and is
// below zero for time that is handed back. Such a line's `credited` is the line that billed that time, if any did.

export const hasEnded = ({ status }) => status === "canceled" || status === "incomplete_expired";

function lineOf({ price, quantity, percentOff }, period, share, fields) {
  const listYen = Math.round(price.yen * quantity * share);
  const yen = Math.round((price.yen * quantity * share * (100 - percentOff)) / 100);
  return { price, quantity, percentOff, period, share, listYen: listYen + 0, yen: yen + 0, ...fields };
}

/** Bills the plan from now until the period ends. */
function debit(stripe, subscription, isProration) {
  const { price, quantity, period, customer, status } = subscription;
  const rest = { start: stripe.now, end: period.end };
  const share = status === "trialing" ? 0 : (rest.end - rest.start) / (period.end - period.start);
  subscription.billed = lineOf({ price, quantity, percentOff: customer.percentOff }, rest, share, { isProration });
  return subscription.billed;
}

/** Flexible mode credits what was billed, and classic mode the plan of the moment. Neither asks whether it was paid. */
function handBack(stripe, subscription) {
  const { billed, period, mode } = subscription;
  const { price, quantity } = mode === "flexible" ? billed : subscription;
  const credited = price === billed.price && quantity === billed.quantity ? billed : undefined;
  const share = (stripe.now - period.end) / (period.end - period.start);
  const rest = { start: stripe.now, end: period.end };
  return lineOf({ ...billed, price, quantity }, rest, share, { isProration: true, credited });
}

function bill(stripe, subscription, reason, lines) {
  return draft(stripe, subscription, reason, [...subscription.pending.splice(0), ...lines]);
}

function show(stripe, subscription) {
  const [was, is] = [subscription.shown, wireOf(subscription)];
  subscription.shown = is;
  const changed = Object.entries(was ?? {}).filter(([key, old]) => JSON.stringify(old) !== JSON.stringify(is[key]));
  if (was && changed.length === 0) return;
  if (was?.status !== is.status) stripe.tell(`${is.id} is ${is.status}`);
  if (!was) stripe.emit("customer.subscription.created", subscription);
  else if (is.status === "canceled") stripe.emit("customer.subscription.deleted", subscription);
  else stripe.emit("customer.subscription.updated", subscription, Object.fromEntries(changed));
}

/** One event tells of all that one act has changed. */
const announce = (stripe, subscription) => stripe.soon(() => show(stripe, subscription));

/** For a `status` whose cause is not modelled, and for `endsWithPeriod`. */
export function update(stripe, subscription, fields) {
  Object.assign(subscription, fields);
  announce(stripe, subscription);
}

function enter(stripe, subscription, period) {
  subscription.period = period;
  stripe.schedule(period.end, () => subscription.period === period && renew(stripe, subscription));
  announce(stripe, subscription);
}

/** One that has a `namedBy` is sold through Checkout. */
export function subscribe(stripe, customer, { price, quantity, hasTrial, meter, namedBy, opensIncomplete }) {
  const trial = hasTrial ? { start: stripe.now, end: stripe.now + 14 * DAY } : undefined;
  const fields = {
    price,
    quantity,
    trial,
    meter,
    namedBy,
    mode: stripe.mode,
    anchor: trial?.end ?? stripe.now,
    pending: [],
  };
  const subscription = stripe.create("subscription", "sub", customer, fields);
  subscription.status = trial ? "trialing" : "active";
  subscription.onOutcome = (invoice, outcome) => hear(stripe, subscription, invoice, outcome);
  enter(stripe, subscription, trial ?? cycleAt(stripe.now, price, stripe.now));
  if (opensIncomplete && !trial && customer.method === "card") {
    subscription.status = "incomplete";
    show(stripe, subscription);
  }
  const invoice = bill(stripe, subscription, "subscription_create", [debit(stripe, subscription)]);
  finalize(stripe, invoice);
  if (!namedBy) return;
  const reference = namedBy === "reference" ? OWNERS[customer.name] : null;
  const session = {
    subscription,
    invoice,
    payment: invoice.payment,
    yen: invoice.dueYen,
    reference,
    status: "complete",
  };
  stripe.emit("checkout.session.completed", stripe.create("checkout.session", "cs", customer, session));
}

/** A renewal's invoice is a draft for its first hour. Usage is billed in arrears. */
function renew(stripe, subscription) {
  if (hasEnded(subscription)) return;
  if (subscription.endsWithPeriod) return cancel(stripe, subscription);
  const { anchor, price, period, meter, status, customer } = subscription;
  const used = { price: meter, quantity: 900, percentOff: customer.percentOff };
  const usage = meter && status !== "trialing" ? [lineOf(used, period, 1)] : [];
  if (status === "trialing") subscription.status = "active";
  enter(stripe, subscription, cycleAt(anchor, price, stripe.now));
  const invoice = bill(stripe, subscription, "subscription_cycle", [debit(stripe, subscription), ...usage]);
  stripe.schedule(stripe.now + HOUR, () => finalize(stripe, invoice));
}

/** The status follows the latest invoice alone. */
function hear(stripe, subscription, invoice, outcome) {
  const isFirst = invoice.reason === "subscription_create";
  // Stripe has said that a payment failed, and since then no money has come and the seller has forgiven nothing.
  if (outcome === "failed") subscription.hasFailed = true;
  else if (outcome === "paid" && invoice.payment) subscription.hasFailed = false;
  else if (outcome === "void" && !isFirst) subscription.hasFailed = false;
  // A first debit that bounces voids its invoice, and leaves the subscription active.
  if (outcome === "failed" && isFirst && invoice.payment.method !== "card") return voidInvoice(stripe, invoice);
  if (hasEnded(subscription) || invoice !== subscription.latest || subscription.status === "trialing") return;
  announce(stripe, subscription);
  if (outcome === "paid" || outcome === "void") {
    if (outcome === "void" && subscription.status === "incomplete") subscription.status = "incomplete_expired";
    else subscription.status = "active";
  } else if (outcome === "overdue" || !isFirst) {
    subscription.status = "past_due";
    stripe.schedule(stripe.now + 21 * DAY, () => {
      const isUnpaid = subscription.status === "past_due" && invoice.status === "open";
      if (isUnpaid && stripe.cancelsUnpaid) cancel(stripe, subscription, { reason: "payment_failed" });
    });
  } else {
    subscription.status = "incomplete";
    stripe.schedule(stripe.now + 23 * HOUR, () => invoice.status === "open" && voidInvoice(stripe, invoice));
  }
}

export function canChange(subscription, price, quantity, proration) {
  if (subscription.status === "incomplete" || (price === subscription.price && quantity === subscription.quantity))
    return false;
  return price.months === subscription.price.months || !(subscription.meter || proration === "none");
}

/** A new interval restarts the cycle in classic mode, and is billed whole and at once. Flexible mode keeps the anchor. */
export function change(stripe, subscription, { price, quantity, proration, resetsAnchor }) {
  const isNewInterval = price.months !== subscription.price.months;
  const isTrial = subscription.status === "trialing";
  const lines = isTrial || proration === "none" ? [] : [handBack(stripe, subscription)];
  Object.assign(subscription, { price, quantity });
  announce(stripe, subscription);
  if (proration === "none") return;
  const restarts = !isTrial && (resetsAnchor || (isNewInterval && subscription.mode === "classic"));
  if (restarts) subscription.anchor = stripe.now;
  if (restarts || (isNewInterval && !isTrial))
    enter(stripe, subscription, cycleAt(subscription.anchor, price, stripe.now));
  lines.push(debit(stripe, subscription, !restarts && !isTrial));
  if (proration === "create_prorations" && !restarts && !isTrial) subscription.pending.push(...lines);
  else finalize(stripe, bill(stripe, subscription, "subscription_update", lines));
}

/** Without `prorates`, prorations that were waiting for an invoice are dropped. */
export function cancel(stripe, subscription, { prorates, reason = "cancellation_requested" } = {}) {
  const lines = prorates && subscription.status !== "trialing" ? [handBack(stripe, subscription)] : [];
  Object.assign(subscription, { status: "canceled", endedAt: stripe.now, endedFor: reason });
  announce(stripe, subscription);
  if (lines.length > 0) finalize(stripe, bill(stripe, subscription, "subscription_update", lines));
}
