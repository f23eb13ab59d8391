import { total } from "./account.js";
import { DAY } from "./prices.js";

// Cash: payments in, and refunds and chargebacks out.

export function newPayment(stripe, customer, fields) {
  return stripe.create("payment_intent", "pi", customer, { method: "card", refunds: [], ...fields });
}

export function succeed(stripe, payment) {
  payment.status = "succeeded";
  payment.charge = stripe.create("charge", "ch", payment.customer, { payment });
  stripe.emit("payment_intent.succeeded", payment);
}

const IS_OUT = ["succeeded", "pending", "requires_action", "needs_response", "under_review", "lost"];

/** Of a refund or a dispute: what the seller is without. A bank's inquiry takes nothing. */
export const outOf = ({ status, yen }) => (IS_OUT.includes(status) ? yen : 0);

/** What the seller still has of it. */
export function keptOf({ status, yen, refunds, dispute }) {
  return status === "succeeded" ? yen - total([...refunds, ...(dispute ? [dispute] : [])], outOf) : 0;
}

/** A refund or a dispute takes each status in turn, `gap` seconds apart. Its `moves` are those of the seller's cash. */
function goThrough(stripe, row, [status, ...later], gap, announce) {
  const before = outOf(row);
  row.status = status;
  if (outOf(row) !== before) row.moves.push({ at: stripe.now, yen: before - outOf(row) });
  stripe.tell(`the ${row.kind} of ¥${row.yen} of ${row.payment.invoice?.id ?? row.payment.id} is ${status}`);
  announce(row.events === 0);
  if (later.length > 0) stripe.after(gap, () => goThrough(stripe, row, later, gap, announce));
}

export function refund(stripe, payment, yen, { statuses = ["succeeded"], gap = 4 * DAY } = {}) {
  const made = stripe.create("refund", "re", payment.customer, { payment, yen, moves: [] });
  payment.refunds.push(made);
  goThrough(stripe, made, statuses, gap, (isNew) => {
    const types =
      made.status === "failed" ? ["refund.failed", "refund.updated", "charge.refund.updated"] : ["refund.updated"];
    for (const type of isNew ? ["refund.created"] : types) stripe.emit(type, made);
    if (isNew) stripe.emit("charge.refunded", payment.charge);
  });
  return made;
}

export function chargeBack(stripe, payment, yen, { statuses = ["needs_response", "lost"], gap = 25 * DAY }) {
  const dispute = stripe.create("dispute", "dp", payment.customer, { payment, yen, moves: [] });
  payment.dispute = dispute;
  goThrough(stripe, dispute, statuses, gap, (isNew) => {
    const change = ["won", "lost", "warning_closed"].includes(dispute.status) ? "closed" : "updated";
    stripe.emit(`charge.dispute.${isNew ? "created" : change}`, dispute);
  });
}

/** Stripe has no such operation: the seller refunds what it can of the balance, and then should clear that by hand. */
export function payOut(stripe, customer, { share, forgets }) {
  let left = Math.round(customer.balance * share);
  for (const payment of stripe.all("payment_intent", customer).toReversed()) {
    const yen = payment.invoice && !payment.dispute ? Math.min(left, keptOf(payment)) : 0;
    if (yen === 0) continue;
    refund(stripe, payment, yen);
    left -= yen;
    if (!forgets) customer.balance -= yen;
    stripe.tell(`the balance is ¥${customer.balance}`);
  }
}
