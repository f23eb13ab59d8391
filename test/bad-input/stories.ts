import {
  charge,
  checkoutSession,
  dispute,
  paymentIntent,
  refund,
  stripeEvent,
} from "../../lib/testing/stripe-events.js";
import { invoice, invoicePayment, subscription, subscriptionSession } from "../../lib/testing/stripe-subscriptions.js";
import { legacyEvents } from "../stripe-legacy.js";

// Short histories of the account `ann`. Between them they hold every kind of object that is read.

const SALE = { account_id: "ann", sku: "pack-100" };

function checkout() {
  const intent = paymentIntent();
  const session = checkoutSession({
    payment_intent: intent.id,
    client_reference_id: "ann",
    metadata: { sku: "pack-100", quantity: "1", order_id: "order_1" },
  });
  return [
    stripeEvent("checkout.session.completed", session),
    stripeEvent("refund.created", refund(charge(intent), { amount: 300 })),
  ];
}

function payment() {
  const intent = paymentIntent({ metadata: SALE, customer: "cus_1" });
  // With the labels and no PaymentIntent, the Charge would be a sale of its own.
  const paid = charge(intent, { amount_refunded: 200, metadata: {} });
  const chargeback = dispute(paid, { amount: 500, balance_transactions: [{ amount: -500 }] });
  return [
    stripeEvent("payment_intent.succeeded", intent),
    stripeEvent("charge.refunded", paid),
    stripeEvent("charge.dispute.created", chargeback),
  ];
}

function signup() {
  const plan = subscription("price_pro", { metadata: { account_id: "ann" } });
  const first = invoice(plan);
  return [
    stripeEvent("checkout.session.completed", subscriptionSession(plan, first)),
    stripeEvent("customer.subscription.created", plan),
    stripeEvent("invoice.paid", first),
    stripeEvent("invoice_payment.paid", invoicePayment(first, paymentIntent())),
  ];
}

function nothingPaid() {
  const intent = paymentIntent({ metadata: SALE, status: "processing" });
  const plan = subscription("price_pro", { metadata: { account_id: "ann" }, status: "incomplete" });
  const session = checkoutSession({ metadata: SALE, payment_intent: intent.id, payment_status: "unpaid" });
  return [
    stripeEvent("checkout.session.completed", session),
    stripeEvent("payment_intent.processing", intent),
    stripeEvent("charge.pending", charge(intent, { status: "pending", paid: false })),
    stripeEvent("customer.subscription.created", plan),
    stripeEvent("invoice.finalized", invoice(plan, { status: "open" })),
  ];
}

/** `sold` is the points that were paid for, and `kept` what reversals leave of them. */
export const STORIES = [
  { name: "a checkout and its refund", events: checkout(), sold: 100, kept: 70 },
  { name: "a payment and its dispute", events: payment(), sold: 100, kept: 30 },
  { name: "a subscription", events: signup(), sold: 500, kept: 500 },
  { name: "sales that are not paid", events: nothingPaid(), sold: 0, kept: 0 },
].flatMap((story) => [
  story,
  { ...story, name: `${story.name}, in the older shape`, events: legacyEvents(story.events) },
]);
