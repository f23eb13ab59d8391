// Runs in the release's test folder (see make.sh), so these paths are the release's.
import { charge, checkoutSession, dispute, paymentIntent, refund, stripeEvent } from "../lib/local/stripe-events.js";
import {
  invoice,
  invoiceLine,
  invoicePayment,
  subscription,
  subscriptionSession,
} from "../lib/local/stripe-subscriptions.js";
import { OPENED_AT } from "./shop.js";

const created = OPENED_AT / 1000;

export const event = (name, type, object, fields) =>
  stripeEvent(type, object, { id: `evt_${name}`, created, ...fields });

export function sale(name, account, metadata, fields, type = "checkout.session.completed") {
  const session = checkoutSession({
    id: `cs_${name}`,
    created,
    expires_at: created + 86_400,
    payment_intent: `pi_${name}`,
    client_reference_id: account,
    metadata: { sku: "pack-100", ...metadata },
    ...fields,
  });
  return event(name, type, session);
}

const intent = (name, fields) => paymentIntent({ id: `pi_${name}`, created, latest_charge: `ch_${name}`, ...fields });

function paidInvoice(name, of, lines) {
  const bill = invoice(of, { id: `in_${name}`, created, lines });
  const link = invoicePayment(bill, intent(name), { id: `inpay_${name}`, created });
  return [event(name, "invoice.paid", bill), event(`${name}_payment`, "invoice_payment.paid", link)];
}

const call = (method, path, body, key) => ({ method, path, body, headers: key && { "idempotency-key": key } });
const spend = (account, amount, key) => call("POST", `/v1/accounts/${account}/spend`, { unit: "points", amount }, key);

function oneOffSales() {
  const chargeback = dispute(charge(intent("disputed")), { id: "dp_1", created });
  const quarter = refund(charge(intent("pack")), { id: "re_1", created, amount: 250 });
  const mislabelled = intent("moved", { metadata: { sku: "pack-100", account_id: "dee#1\\é" } });
  return [
    sale("pack", "ann", { order_id: "order_pack" }),
    event("pack_intent", "payment_intent.succeeded", intent("pack")),
    event("pack_refund", "refund.created", quarter),
    sale("ebook", "ann", { sku: "ebook", order_id: "order_ebook" }),
    sale("ebook_twice", "ann", { sku: "ebook", order_id: "order_ebook" }, { created: created + 1 }),
    sale("disputed", "ann"),
    event("dispute", "charge.dispute.created", chargeback),
    event("dispute_won", "charge.dispute.closed", { ...chargeback, status: "won" }, { created: created + 1 }),
    sale("failed", "ann", {}, { payment_status: "unpaid" }, "checkout.session.async_payment_failed"),
    event("moved_intent", "payment_intent.succeeded", mislabelled),
    sale("moved", null, { account_id: "eve" }),
    event("ignored", "customer.created", { id: "cus_bob", object: "customer" }),
  ];
}

function subscriptions() {
  const plain = subscription("price_pro", { id: "sub_bob", created, customer: "cus_bob" });
  const first = paidInvoice("plain", plain);
  const signup = { id: "cs_signup", created, expires_at: created + 86_400, metadata: { order_id: "order_signup" } };
  const cys = { id: "sub_cy", created, customer: "cus_cy", metadata: { account_id: "cy" } };
  const upgraded = subscription("price_team", cys);
  const prorations = [
    invoiceLine("price_pro", { amount: -500, proration: true }),
    invoiceLine("price_team", { amount: 1500, proration: true }),
  ];
  const ended = subscription("price_pro", { ...cys, id: "sub_ended", status: "canceled" });
  return [
    call("PUT", "/v1/accounts/bob/customers/cus_bob"),
    event("subscribed", "customer.subscription.created", plain),
    ...first,
    event("signup", "checkout.session.completed", subscriptionSession(plain, first[0].data.object, signup)),
    ...paidInvoice("unmatched_line", plain, [invoiceLine("price_pro"), invoiceLine("price_other")]),
    paidInvoice("unmatched", plain, [invoiceLine("price_other")])[0],
    event("upgraded", "customer.subscription.updated", upgraded),
    event("ended", "customer.subscription.deleted", ended),
    ...paidInvoice("proration", upgraded, prorations),
    ...paidInvoice("proration_renewal", upgraded, [...prorations, invoiceLine("price_team", { amount: 3000 })]),
  ];
}

/** What Stripe and the app sent while all went well: events, and calls of the API. */
export const TRAFFIC = [
  ...oneOffSales(),
  ...subscriptions(),
  call("POST", "/v1/keys", { keys: ["welcome:bob"] }),
  spend("ann", 30, "spend-1"),
  spend("ann", 1000, "spend-refused"),
  // Escaped, this is too long for a part of a key, and is stored as its digest.
  spend("bob", 1, "#".repeat(200)),
  call("POST", "/v1/accounts/ann/adjust", { unit: "points", amount: 5, reason: "goodwill" }, "adjust-1"),
];
