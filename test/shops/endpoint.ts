import { StripeNotFoundError } from "../../lib/stripe/client.js";
import { EVENT_TYPES } from "../../lib/stripe/event-list.js";
import { legacyEvents } from "../stripe-legacy.js";
import { readsOf } from "./stripe/reads.js";

// What the product can learn from the model of Stripe: its endpoint's events, and what an API key reads.

/** Such an endpoint is told of an invoice's payment on the invoice and on the payment. */
function inOldShape(event, subject) {
  const payment = subject.payment ?? subject;
  const link = { object: "invoice_payment", invoice: payment.invoice?.id };
  link.payment = { payment_intent: payment.id, charge: payment.charge?.id };
  return legacyEvents([event, ...(link.invoice ? [{ data: { object: link } }] : [])])[0];
}

/** The entries of Stripe's log, from this position on, that are sent to the shop's endpoint, in its API version. */
export function sentBy(stripe, { oldApi }, position = 0) {
  return stripe.log.slice(position).flatMap((entry) => {
    if (!EVENT_TYPES.includes(entry.event.type)) return [];
    const event = oldApi ? inOldShape(entry.event, entry.subject) : entry.event;
    return event ? { ...entry, event } : [];
  });
}

export function apiOf(stripe, shop) {
  return readsOf(stripe, () => sentBy(stripe, shop).map(({ event }) => event), StripeNotFoundError);
}
