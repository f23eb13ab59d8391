import type { StripeEvent, StripeObject } from "../lib/testing/stripe-events.js";
import type { Invoice, InvoiceLine, InvoicePayment, Subscription } from "../lib/testing/stripe-subscriptions.js";

// The shapes from before API version 2025-03-31.

const API_VERSION = "2025-02-24.acacia";

function legacyLine({ pricing, parent, subtotal: _, ...line }: InvoiceLine): object {
  const details = parent.subscription_item_details ?? parent.invoice_item_details;
  return {
    ...line,
    price: { id: pricing.price_details.price, object: "price", product: pricing.price_details.product },
    proration: details?.proration,
    proration_details: details?.proration_details,
    subscription: details?.subscription,
    type: parent.subscription_item_details ? "subscription" : "invoiceitem",
  };
}

function legacyInvoice({ parent, lines, ...invoice }: Invoice, links: readonly InvoicePayment[]): StripeObject {
  const payment = links.find((link) => link.invoice === invoice.id)?.payment;
  return {
    ...invoice,
    paid: invoice.status === "paid",
    subscription: parent?.subscription_details.subscription ?? null,
    subscription_details: { metadata: parent?.subscription_details.metadata ?? null },
    payment_intent: payment?.payment_intent ?? null,
    charge: payment?.charge ?? null,
    lines: { ...lines, data: lines.data.map(legacyLine) },
  };
}

function legacySubscription({ items, ...subscription }: Subscription): StripeObject {
  const { current_period_start, current_period_end } = items.data[0] ?? {};
  const data = items.data.map(({ current_period_start: _start, current_period_end: _end, ...item }) => item);
  return { ...subscription, current_period_start, current_period_end, items: { ...items, data } };
}

function legacyObject(object: StripeObject, links: readonly InvoicePayment[]): StripeObject {
  if (object.object === "invoice") return legacyInvoice(object as Invoice, links);
  if (object.object === "subscription") return legacySubscription(object as Subscription);
  if (object.object !== "payment_intent" && object.object !== "charge") return object;
  const paymentId = object.payment_intent ?? object.id;
  const link = links.find(({ payment }) => (payment.payment_intent ?? payment.charge) === paymentId);
  return { ...object, invoice: link?.invoice ?? null };
}

/**
 * The same events as an endpoint on an older API version gets them. It gets no `invoice_payment.paid`: what those
 * events say is written on the invoice and on its payment instead.
 */
export function legacyEvents(events: readonly StripeEvent[]): StripeEvent[] {
  const isLink = ({ data }: StripeEvent): boolean => data.object.object === "invoice_payment";
  const links = events.filter(isLink).map(({ data }) => data.object as InvoicePayment);
  return events
    .filter((event) => !isLink(event))
    .map((event) => ({
      ...event,
      api_version: API_VERSION,
      data: { ...event.data, object: legacyObject(event.data.object, links) },
    }));
}
