import type { Charge, PaymentIntent, StripeObject } from "../stripe-events.js";
import { charge, paymentIntent, refund, stripeId, stripeObject } from "../stripe-events.js";
import { metadataAt, wholeNumber } from "./params.js";
import { allOf, announce, objectIn, Refusal, type Store, save } from "./store.js";

// Payments, the cards that make them, and refunds.

export function newPayment(fields: Partial<PaymentIntent>): PaymentIntent {
  return paymentIntent({ status: "requires_confirmation", ...fields });
}

export function succeed(store: Store, intent: PaymentIntent): PaymentIntent {
  const outcome = { status: "succeeded", amount_received: intent.amount, latest_charge: stripeId("ch") };
  const paid = { ...intent, ...outcome, next_action: null, last_payment_error: null };
  save(store, charge(paid));
  return announce(store, "payment_intent.succeeded", paid);
}

export function fail(store: Store, intent: PaymentIntent, code = "card_declined"): PaymentIntent {
  const failed = { status: "requires_payment_method", payment_method: null, next_action: null };
  return announce(store, "payment_intent.payment_failed", { ...intent, ...failed, last_payment_error: { code } });
}

export function saveCard(store: Store, customer: string): void {
  save(store, { ...stripeObject("payment_method", "pm"), type: "card", customer, declines: false });
}

export function cardOf(store: Store, customer: string): StripeObject | undefined {
  return allOf(store, "payment_method").findLast((card) => card.customer === customer);
}

export function declineSavedCards(store: Store, customer: string): void {
  for (const card of allOf(store, "payment_method")) if (card.customer === customer) card.declines = true;
}

export function createPayment(store: Store, params: URLSearchParams): PaymentIntent {
  const card = objectIn(store, "payment_method", params.get("payment_method") ?? "");
  const customer = params.get("customer");
  if (card.customer !== customer) throw new Refusal(400, "The payment method is not this customer's.");
  const sum = { amount: wholeNumber(params, "amount"), currency: params.get("currency") ?? "usd" };
  const intent = newPayment({ ...sum, customer, payment_method: card.id, metadata: metadataAt(params, "metadata") });
  return params.get("confirm") === "true" ? confirmPayment(store, intent) : save(store, intent);
}

function demandUnconfirmed({ status }: PaymentIntent): void {
  if (status !== "requires_confirmation") throw new Refusal(400, `This PaymentIntent's status is ${status}.`);
}

export function confirmPayment(store: Store, intent: PaymentIntent): PaymentIntent {
  demandUnconfirmed(intent);
  if (!objectIn(store, "payment_method", `${intent.payment_method}`).declines) return succeed(store, intent);
  fail(store, intent);
  throw new Refusal(402, "The fake Stripe was told to decline this card.", "card_error");
}

export function cancelPayment(store: Store, intent: PaymentIntent): PaymentIntent {
  demandUnconfirmed(intent);
  return announce(store, "payment_intent.canceled", { ...intent, status: "canceled" });
}

/** All that is left of the payment, unless there is an `amount`. */
export function refundPayment(store: Store, params: URLSearchParams): StripeObject {
  const id =
    params.get("charge") ?? objectIn(store, "payment_intent", params.get("payment_intent") ?? "").latest_charge;
  const paid = objectIn<Charge>(store, "charge", `${id}`);
  const left = paid.amount - paid.amount_refunded;
  const amount = wholeNumber(params, "amount", left);
  if (amount === 0 || amount > left) throw new Refusal(400, `${left} of this payment is left to refund.`);
  const made = announce(store, "refund.created", refund(paid, { amount }));
  const amount_refunded = paid.amount_refunded + amount;
  announce(store, "charge.refunded", { ...paid, amount_refunded, refunded: amount === left });
  return made;
}
