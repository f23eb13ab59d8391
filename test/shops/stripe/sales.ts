import { OWNERS } from "./account.js";
import { newPayment, succeed } from "./payments.js";

// A one-off sale, which is no object of Stripe's: it is the app's order, with the Sessions and payments made for it.

/** What the app puts on the Session and on the PaymentIntent. */
function labelsOf({ customer, price, quantity, namedBy, paidBy }) {
  const account = OWNERS[customer.name];
  const product = { sku: price.name, quantity: `${quantity}` };
  const all = { ...product, account_id: account };
  const rival = account === "ann" ? "bob" : "ann";
  if (paidBy === "no session") return { intent: namedBy === "link" ? product : all };
  const hasIntent = paidBy !== "free" && paidBy !== "expired";
  const labels = {
    both: { session: all, intent: all },
    intent: hasIntent && { intent: all },
    reference: { session: product, reference: account },
    link: { session: product },
    "line items": { reference: account },
    rivals: { session: all, intent: { sku: "pack", quantity: "7", account_id: rival } },
    "rival reference": hasIntent && { session: product, reference: rival, intent: { account_id: account } },
  };
  return labels[namedBy] || { session: all };
}

/** With a `late` order, only the Session names it. `gap` is how long a debit takes, and the pause before a second payment. */
export function buy(stripe, customer, { order, gap, ...fields }) {
  const sale = stripe.create("sale", "order", customer, { ...fields, payments: [] });
  const { session, intent, reference = null } = labelsOf(sale);
  const ofOrder = order && { order_id: sale.id };
  const isLate = order?.startsWith("late") && sale.paidBy !== "no session";
  const labels = { reference, session: { ...session, ...ofOrder }, intent: { ...intent, ...(!isLate && ofOrder) } };
  const again = () => stripe.after(gap, () => checkOut(stripe, sale, labels, gap));
  checkOut(stripe, sale, labels, gap, order?.endsWith("twice") ? again : undefined);
}

function checkOut(stripe, sale, labels, gap, onPaid) {
  const { customer, price, quantity, paidBy } = sale;
  const yen = paidBy === "free" ? 0 : price.yen * quantity;
  const fields = { sale, yen, metadata: labels.session, reference: labels.reference, status: "complete" };
  const session = paidBy === "no session" ? undefined : stripe.create("checkout.session", "cs", customer, fields);
  const tell = (type) => session && stripe.emit(`checkout.session.${type}`, session);
  if (paidBy === "expired" || paidBy === "free") {
    sale.purchaseId = session.id;
    if (paidBy === "free") sale.paidAt = session.paidAt = stripe.now;
    else session.status = "expired";
    return tell(paidBy === "free" ? "completed" : "expired");
  }

  const payment = newPayment(stripe, customer, { sale, session, yen, metadata: labels.intent });
  sale.payments.push(payment);
  sale.purchaseId ??= payment.id;
  if (session) session.payment = payment;
  const pay = (type) => {
    stripe.tell(`${payment.id} pays ¥${yen}`);
    sale.paidAt ??= stripe.now;
    succeed(stripe, payment);
    tell(type);
    onPaid?.();
  };
  if (!paidBy.endsWith("debit")) return pay("completed");
  Object.assign(payment, { status: "processing", method: "us_bank_account" });
  stripe.emit("payment_intent.processing", payment);
  tell("completed");
  stripe.after(gap, () => {
    if (paidBy === "debit") return pay("async_payment_succeeded");
    payment.status = "requires_payment_method";
    stripe.tell(`${payment.id} bounces`);
    stripe.emit("payment_intent.payment_failed", payment);
    tell("async_payment_failed");
  });
}
