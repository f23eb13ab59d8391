import { charge, dispute, paymentIntent, refund } from "../../../lib/testing/stripe-events.js";
import { invoicePayment } from "../../../lib/testing/stripe-subscriptions.js";
import { creditNote } from "../../../lib/testing/stripe-write-offs.js";
import { cutOff } from "./script.js";

// How money comes in, and every way in which it goes back.

const REFUNDS = [["succeeded"], ["pending", "succeeded"], ["succeeded", "failed"], ["requires_action", "canceled"]];
const DISPUTES = [
  ["needs_response"],
  ["needs_response", "under_review", "won"],
  ["needs_response", "lost"],
  ["needs_response", "lost", "won"],
  ["warning_needs_response", "warning_closed"],
  ["warning_needs_response", "needs_response"],
];

export function newIntent(script, fields) {
  return paymentIntent({ ...script.fresh("pi"), latest_charge: script.fresh("ch").id, ...fields });
}

/** Returns the Charge. */
export function succeed(script, intent) {
  script.send("payment_intent.succeeded", intent);
  const paid = charge(intent, { created: script.now });
  return script.chance(0.3) ? script.send("charge.succeeded", paid) : paid;
}

function changeTotal(script, paid, by) {
  paid.amount_refunded += by;
  script.send(by > 0 ? "charge.refunded" : "charge.updated", paid);
}

export function sendRefund(script, paid, amount, [first, ...later] = script.pick(...REFUNDS)) {
  const made = script.send("refund.created", refund(paid, { ...script.fresh("re"), amount, status: first }));
  changeTotal(script, paid, amount);
  for (const status of later) {
    script.wait();
    script.send(script.pick("refund.updated", "charge.refund.updated"), { ...made, status });
    if (status !== "succeeded") changeTotal(script, paid, -amount);
  }
  return made;
}

function partOf(script, whole) {
  return Math.floor(whole * script.pick(1, 1, 0.95, 0.5, 0.33));
}

/** Perhaps not at all. */
export function reverse(script, paid) {
  script.repeat(script.pick(0, 1, 2), () => {
    const amount = partOf(script, paid.amount_captured - paid.amount_refunded);
    script.wait();
    if (amount <= 0) return;
    if (script.chance(0.6)) return sendRefund(script, paid, amount);
    const opened = dispute(paid, { ...script.fresh("dp"), amount });
    paid.disputed = true;
    for (const [position, status] of script.pick(...DISPUTES).entries()) {
      const type = position === 0 ? "created" : /won|lost|closed/.test(status) ? "closed" : "updated";
      script.send(`charge.dispute.${type}`, { ...opened, status });
      script.wait();
    }
  });
}

function link(script, bill, intent, amount) {
  script.send("invoice_payment.paid", invoicePayment(bill, intent, { ...script.fresh("inpay"), amount_paid: amount }));
}

/** Takes an invoice from open to paid. Returns what its credit notes put on the customer's balance. */
export function collect(script, bill, metadata = {}) {
  if (bill.amount_paid > 0 && script.chance(0.2)) {
    const fields = { ...script.fresh("cn"), amount: partOf(script, bill.amount_paid) };
    const note = script.send("credit_note.created", creditNote({ ...bill, status: "open" }, fields));
    if (note.amount < bill.amount_paid && script.chance(0.4))
      script.send("credit_note.voided", { ...note, status: "void" });
    else {
      bill.amount_due = bill.amount_paid -= note.amount;
      bill.pre_payment_credit_notes_amount = note.amount;
    }
  }
  const due = bill.amount_paid;
  const parts = due < 2 ? [] : script.pick([due], [due], [due], [due], [1, due - 1], []);
  if (due > 0 && parts.length === 0) bill.amount_paid_off_stripe = due;
  script.send("invoice.paid", bill, {}, script.chance(0.04) ? { ...bill, lines: cutOff(bill.lines) } : bill);
  const charges = parts.map((amount) => {
    const intent = newIntent(script, { amount, customer: bill.customer, metadata });
    link(script, bill, intent, amount);
    return succeed(script, intent);
  });
  const { now } = script;
  const credited = script.chance(0.25) && due > 0 ? creditAfterPayment(script, bill, charges.at(-1)) : 0;
  for (const paid of charges) reverse(script, paid);
  script.now = now;
  return credited;
}

function creditAfterPayment(script, bill, paid) {
  script.wait();
  const amount = partOf(script, paid?.amount ?? bill.amount_paid);
  const refunded = paid ? Math.floor(amount * script.pick(0, 0.5, 1)) : 0;
  const made = refunded > 0 ? sendRefund(script, paid, refunded) : undefined;
  script.send("credit_note.created", creditNote(bill, { ...script.fresh("cn"), amount, refund: made }));
  script.send("invoice.updated", { ...bill, post_payment_credit_notes_amount: amount });
  return amount - refunded;
}

/** One payment that is attached to several invoices. */
export function collectTogether(script, bills, metadata) {
  const amount = bills.reduce((total, bill) => total + bill.amount_paid, 0);
  const intent = newIntent(script, { amount, customer: bills[0].customer, metadata });
  const paid = succeed(script, intent);
  for (const bill of bills) link(script, script.send("invoice.paid", bill), intent, bill.amount_paid);
  reverse(script, paid);
}
