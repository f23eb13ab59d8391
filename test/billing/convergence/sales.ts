import { bouncedDebit, charge, checkoutSession } from "../../../lib/testing/stripe-events.js";
import { invoice, invoiceLine, invoicePayment } from "../../../lib/testing/stripe-subscriptions.js";
import { collect, collectTogether, newIntent, reverse, sendRefund, succeed } from "./payments.js";
import { ACCOUNTS, CUSTOMERS } from "./script.js";

// One-off sales. Each object gets metadata of its own, so witnesses often disagree.

function labels(script) {
  return script.some({
    sku: ["pack", "bundle", "bundle", "pass", "pack-100", "ebook", "unknown"],
    quantity: ["1", "2", "2", "3", "many"],
    account_id: ACCOUNTS,
    order_id: ["o1", "o1", "o2"],
  });
}

function terms(script) {
  return {
    amount: script.pick(1000, 1000, 1500),
    currency: script.pick("usd", "usd", "usd", "eur"),
    customer: script.pick(null, ...CUSTOMERS),
    metadata: labels(script),
  };
}

function oneOffInvoice(script, { amount, customer }) {
  const lines = [invoiceLine("price_pack", { amount, oneOff: true })];
  return invoice(null, { ...script.fresh("in"), customer, lines, metadata: labels(script) });
}

const unpaid = (intent, status) => ({ ...intent, status, amount_received: 0 });

function checkout(script) {
  const intent = newIntent(script, terms(script));
  const { amount: amount_total, currency, customer } = intent;
  const session = checkoutSession({
    ...script.fresh("cs"),
    ...{ amount_total, currency, customer, payment_intent: intent.id, metadata: labels(script) },
    client_reference_id: script.pick(null, ...ACCOUNTS),
  });
  script.lineItems.set(session.id, [{ price: { id: script.pick("price_pack", "price_unlisted") }, quantity: 2 }]);
  const tell = (type, fields) => script.send(`checkout.session.${type}`, { ...session, ...fields });
  const how = script.pick("card", "card", "card", "with an invoice", "slow", "bounced", "expired", "free");
  script.wait();
  if (how === "free")
    return tell("completed", { payment_intent: null, amount_total: 0, payment_status: "no_payment_required" });
  if (how === "expired") {
    script.send("payment_intent.canceled", { ...unpaid(intent, "canceled"), cancellation_reason: "automatic" });
    return tell("expired", { status: "expired", payment_status: "unpaid" });
  }
  const isDebit = how === "slow" || how === "bounced";
  if (isDebit) {
    script.send("payment_intent.processing", unpaid(intent, "processing"));
    tell("completed", { payment_status: "unpaid" });
    script.wait();
  }
  if (how === "bounced") {
    script.send("payment_intent.payment_failed", bouncedDebit(unpaid(intent, "requires_payment_method")));
    return tell("async_payment_failed", { payment_status: "unpaid" });
  }
  const paid = succeed(script, intent);
  script.now += script.pick(0, 1);
  const bill = how === "with an invoice" ? oneOffInvoice(script, intent) : undefined;
  tell(isDebit ? "async_payment_succeeded" : "completed", { invoice: bill?.id ?? null });
  if (bill) {
    script.send("invoice.paid", bill);
    script.send("invoice_payment.paid", invoicePayment(bill, intent, script.fresh("inpay")));
  }
  reverse(script, paid);
}

/** The app may edit the metadata between attempts. */
function plainIntent(script) {
  let intent = newIntent(script, terms(script));
  script.repeat(2, () => {
    if (script.chance(0.5)) script.send("payment_intent.processing", unpaid(intent, "processing"));
    script.wait();
    const last_payment_error = { payment_method: { type: script.pick("card", "sepa_debit") } };
    script.send("payment_intent.payment_failed", { ...unpaid(intent, "requires_payment_method"), last_payment_error });
    intent = { ...intent, ...script.some({ metadata: [labels(script)], customer: CUSTOMERS }) };
    script.wait();
  });
  const ending = script.pick("paid", "paid", "captured in part", "canceled", "left");
  if (ending === "canceled") script.send("payment_intent.canceled", unpaid(intent, "canceled"));
  if (ending === "canceled" || ending === "left") return;
  const paid = succeed(script, ending === "paid" ? intent : { ...intent, amount_received: 600 });
  // An app on an API version before 2025-03-31 makes Stripe report the released part as a refund.
  if (ending !== "paid" && script.chance(0.5)) sendRefund(script, paid, intent.amount - 600, ["succeeded"]);
  reverse(script, paid);
}

function bareCharge(script) {
  const paid = script.send("charge.succeeded", charge(newIntent(script, terms(script)), { payment_intent: null }));
  script.wait();
  if (script.chance(0.3)) script.send("charge.updated", Object.assign(paid, { metadata: labels(script) }));
  reverse(script, paid);
}

function invoiced(script) {
  const metadata = script.chance(0.5) ? labels(script) : {};
  const sold = { ...terms(script), customer: script.pick(...CUSTOMERS) };
  if (script.chance(0.75)) collect(script, oneOffInvoice(script, sold), metadata);
  else collectTogether(script, [oneOffInvoice(script, sold), oneOffInvoice(script, sold)], metadata);
}

export function sell(script) {
  script.pick(checkout, checkout, checkout, plainIntent, plainIntent, bareCharge, invoiced, invoiced)(script);
}
