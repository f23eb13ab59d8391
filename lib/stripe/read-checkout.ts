import type { Fact, PaymentFacts } from "../billing/facts.js";
import * as objects from "./objects.js";
import { customerOf, paidTime, type Sighting, witnessOf } from "./sighting.js";

export function readCheckoutSession(object: object, sighting: Sighting): Fact[] {
  const session = objects.readAs("Checkout Session", objects.checkoutSession, object);
  const { id, mode, status, subscription, invoice, created: createdSeconds } = session;
  const type = sighting.event?.type;
  // An open Session has no payment yet to be known by.
  if (status === "open" || (mode !== "payment" && mode !== "subscription")) return [];

  const expired = status === "expired" || type === "checkout.session.expired";
  // A free Session needs no payment even when it has expired.
  const paid = !expired && (session.payment_status === "paid" || session.payment_status === "no_payment_required");
  const failed = type === "checkout.session.async_payment_failed" ? "failed" : undefined;
  const ended = expired ? "expired" : failed;
  const witness = witnessOf(sighting, session.metadata, paid, session.client_reference_id);
  const customer = customerOf(sighting, session, paid);

  if (mode === "subscription") {
    const signup = paid ? "paid" : (ended ?? "pending");
    const facts = { subscriptionId: subscription, invoiceId: invoice, order: witness?.order, createdSeconds };
    const owner = { customer, session: witness && { account: witness.account, reference: witness.reference } };
    const signedUp: Fact[] =
      subscription === undefined ? [] : [{ kind: "subscription", id: subscription, facts: owner }];
    return [...signedUp, { kind: "session", id, facts: { signup, ...facts } }];
  }

  const paymentId = session.payment_intent ?? id;
  const { amount_tax: tax = 0, amount_shipping: shipping = 0 } = session.total_details ?? {};
  const facts: PaymentFacts = {
    paid: paid ? paidTime(sighting, createdSeconds) : undefined,
    ended,
    quotedMinor: session.amount_total,
    netMinor: session.amount_total && session.amount_total - tax - shipping,
    subtotalMinor: session.metadata?.[objects.ATTEMPT_MARKER] === undefined ? undefined : session.amount_subtotal,
    isFromLink: session.payment_link === undefined ? undefined : true,
    currency: session.currency,
    customer,
    createdSeconds,
    sessionId: id,
    session: witness,
    invoices: invoice === undefined ? undefined : [{ id: invoice }],
  };
  return [
    { kind: "payment", id: paymentId, facts },
    { kind: "session", id, facts: { paymentId } },
  ];
}

export function readLineItems(items: readonly object[]): NonNullable<PaymentFacts["lineItems"]> {
  const lines = items.map((item) => objects.readAs("line item", objects.lineItem, item));
  return lines.flatMap(({ price, quantity = 1, amount_total: total, amount_tax: tax = 0 }) => {
    return price ? { price: price.id, product: price.product, quantity, netMinor: total && total - tax } : [];
  });
}
