import type { Fact } from "../billing/facts.js";
import { readCheckoutSession } from "./read-checkout.js";
import { readCreditNote, readInvoice, readInvoicePayment } from "./read-invoices.js";
import { readCharge, readDispute, readPaymentIntent, readRefund } from "./read-payments.js";
import { readSchedule, readSubscription } from "./read-subscriptions.js";
import type { Sighting } from "./sighting.js";

/** By the object's own kind, which an event's type does not always give: `charge.dispute.*` holds a Dispute. */
const READERS = {
  "checkout.session": readCheckoutSession,
  payment_intent: readPaymentIntent,
  charge: readCharge,
  refund: readRefund,
  dispute: readDispute,
  invoice: readInvoice,
  invoice_payment: readInvoicePayment,
  credit_note: readCreditNote,
  subscription: readSubscription,
  subscription_schedule: readSchedule,
} as const satisfies Record<string, (object: Record<string, unknown>, sighting: Sighting) => Fact[]>;

export type ObjectKind = keyof typeof READERS;

export function isReadable(kind: unknown): kind is ObjectKind {
  return typeof kind === "string" && Object.hasOwn(READERS, kind);
}

/** Empty for an object that says nothing about a sale. */
export function factsOf(object: { readonly object?: unknown }, sighting: Sighting): Fact[] {
  return isReadable(object.object) ? READERS[object.object](object, sighting) : [];
}
