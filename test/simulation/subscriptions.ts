import { planChange, renewal, trial } from "../../lib/testing/stripe-changes.js";
import { charge, paymentIntent, refund } from "../../lib/testing/stripe-events.js";
import * as recurring from "../../lib/testing/stripe-subscriptions.js";
import { creditNote, voidInvoice } from "../../lib/testing/stripe-write-offs.js";
import { DAY, HOUR, SECOND } from "./scheduler.js";
import { PLANS } from "./shop.js";

// A subscription's life at Stripe, with the customer's balance and the prorations that wait for the next invoice.

const periodEnd = ({ object }) => object.items.data[0].current_period_end;

function tell(life, type, changes, options) {
  life.object = { ...life.object, ...changes };
  life.timeline.record(`customer.subscription.${type}`, life.object, options);
}

function collect(timeline, invoice) {
  const fields = { amount: invoice.amount_paid, customer: invoice.customer, latest_charge: timeline.fresh("ch").id };
  const intent = paymentIntent({ ...timeline.fresh("pi"), ...fields });
  timeline.record("payment_intent.succeeded", intent, { spare: true });
  timeline.record("invoice_payment.paid", recurring.invoicePayment(invoice, intent, timeline.fresh("inpay")));
  return timeline.record(undefined, charge(intent));
}

/** `beforePayment` may lower what is due. */
function bill(life, lines, beforePayment = (invoice) => invoice) {
  const { timeline, object, balance, unbilled } = life;
  const number = `SHOP-${`${life.bills.length + 1}`.padStart(4, "0")}`;
  const fields = { ...timeline.fresh("in"), number, lines: [...unbilled.splice(0), ...lines], fromBalance: balance };
  const invoice = timeline.record("invoice.paid", beforePayment(recurring.invoice(object, fields)));
  life.balance = -invoice.ending_balance;
  life.bills.push({ invoice, paid: invoice.amount_paid > 0 ? collect(timeline, invoice) : undefined });
  return invoice;
}

/** Stripe collects an hour after the period ends. */
function renew(life, beforePayment) {
  const { timeline } = life;
  timeline.now = Math.max(timeline.now + SECOND, periodEnd(life) * SECOND);
  tell(life, "updated", renewal(life.object, { cancel_at: null, cancel_at_period_end: false }));
  timeline.now += HOUR;
  bill(life, recurring.itemLines(life.object, timeline.seconds), beforePayment);
}

function changePlan(life, { plan, days, billed }) {
  const { timeline, plans, object } = life;
  const others = plans.filter(({ id }) => id !== object.items.data[0].price.id);
  timeline.now += days * DAY;
  while (timeline.seconds >= periodEnd(life)) renew(life);
  const to = [[others[plan % others.length], object.items.data[0].quantity]];
  const { subscription, lines, previous_attributes } = planChange(life.object, to, { at: timeline.seconds });
  tell(life, "updated", subscription, { previous_attributes });
  const startsPeriod = lines.some(({ parent }) => !parent.subscription_item_details.proration);
  if (startsPeriod || billed === "now") bill(life, lines);
  else life.unbilled.push(...lines);
}

/** A renewal with a credit note before its payment. */
function writeOff(life, percent, isVoided) {
  const { timeline } = life;
  renew(life, (invoice) => {
    const amount = Math.floor((invoice.amount_paid * percent) / 100);
    if (amount === 0) return invoice;
    const note = creditNote({ ...invoice, status: "open" }, { ...timeline.fresh("cn"), amount });
    timeline.record("credit_note.created", note, { spare: !isVoided });
    if (isVoided) return timeline.record("credit_note.voided", { ...note, status: "void" }) && invoice;
    const due = invoice.amount_paid - amount;
    return { ...invoice, amount_due: due, amount_paid: due, pre_payment_credit_notes_amount: amount };
  });
}

/** A credit note on the last payment. What it does not refund goes to the customer's balance. */
function credit(life, percent, refundedShare) {
  const { timeline } = life;
  const last = life.bills.findLast(({ paid }) => paid);
  const amount = Math.floor(((last?.paid.amount ?? 0) * percent) / 100);
  if (amount === 0 || last.isCredited) return;
  last.isCredited = true;
  const refunded = Math.floor(amount * refundedShare);
  const made = refunded > 0 ? refund(last.paid, { ...timeline.fresh("re"), amount: refunded }) : undefined;
  if (made) {
    timeline.record("refund.created", made);
    timeline.record("charge.refunded", Object.assign(last.paid, { amount_refunded: refunded }), { spare: true });
  }
  timeline.record("credit_note.created", creditNote(last.invoice, { ...timeline.fresh("cn"), amount, refund: made }));
  timeline.record(undefined, { ...last.invoice, post_payment_credit_notes_amount: amount });
  life.balance += amount - refunded;
}

const CHANGES = {
  "another plan": changePlan,
  renewal: (life) => renew(life),
  "written off": (life, { percent }) => writeOff(life, percent, false),
  "written off in error": (life, { percent }) => writeOff(life, percent, true),
  credited: (life, { percent }) => credit(life, percent, 0),
  "credited and refunded": (life, { percent }) => credit(life, percent, 0.5),
  "due to end": (life) => tell(life, "updated", { cancel_at: periodEnd(life), cancel_at_period_end: true }),
  canceled: (life) => tell(life, "deleted", { status: "canceled" }),
};

function changeStatus(life, { to }) {
  if (life.object.status === "trialing") renew(life);
  tell(life, "updated", { status: to });
}

function open(life, { account, namedBy, opening }) {
  const { timeline, object } = life;
  // A later read would not show that a trial which was cancelled had ever run.
  tell(life, "created", opening === "incomplete" ? { status: opening } : {}, { neverThin: opening === "trialing" });
  const lines = recurring.itemLines(object, timeline.seconds);
  const isBounced = opening === "bounced";
  const first = isBounced ? voidInvoice(object, { ...timeline.fresh("in"), lines }) : bill(life, lines);
  if (opening === "incomplete") tell(life, "updated", { status: "active" });
  const session = recurring.subscriptionSession(object, first, {
    ...timeline.fresh("cs_test"),
    payment_status: isBounced ? "unpaid" : "paid",
    client_reference_id: namedBy === "reference" ? account : null,
  });
  timeline.record("checkout.session.completed", session);
  if (isBounced) timeline.record("invoice.voided", first);
}

/** Returns the first Charge that no credit note concerns. */
export function subscribe(timeline, story, customer) {
  const { account, namedBy, opening, quantity, changes } = story;
  const plans = PLANS[story.plans];
  const fields = {
    ...timeline.fresh("sub"),
    customer,
    billing_mode: { type: story.mode ?? "flexible" },
    metadata: namedBy === "metadata" ? { account_id: account } : {},
  };
  const object = (opening === "trialing" ? trial : recurring.subscription)([[plans[story.plan], quantity]], fields);
  const life = { timeline, plans, object, balance: 0, unbilled: [], bills: [] };
  open(life, story);
  // An allowance ends at its renewal or after the grace. Stories bring the first, and this aims at the second.
  if (story.plans === "expiring") timeline.expiriesMs.push(periodEnd(life) * SECOND + DAY);
  for (const [position, change] of changes.entries()) {
    if (change.to === "canceled" || (position === 0 && opening !== "incomplete")) timeline.now += change.gapMs;
    else timeline.waitUntilRankable(change.gapMs);
    (CHANGES[change.to] ?? changeStatus)(life, change);
    if (change.to === "canceled") break;
  }
  return life.bills.find(({ paid, isCredited }) => paid && !isCredited)?.paid;
}
