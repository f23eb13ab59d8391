import type { Kind } from "../billing/records.js";
import type { MetadataKeys } from "../config/types.js";
import type { Envelope } from "./envelope.js";

// A glance at an event before it is read. Nothing here can fail, and no result depends on it.

/** Stripe's limit on a value of metadata. Its ids are shorter. */
const MAX_TEXT_LENGTH = 500;

function textAt(value: unknown, ...path: readonly string[]): string | undefined {
  const found = path.reduce((each, field) => (each as Record<string, unknown> | null | undefined)?.[field], value);
  return typeof found === "string" && found !== "" && found.length <= MAX_TEXT_LENGTH ? found : undefined;
}

function subscriptionIn(object: unknown): string | undefined {
  return textAt(object, "subscription") ?? textAt(object, "parent", "subscription_details", "subscription");
}

function paymentIn(object: unknown): string | undefined {
  return textAt(object, "payment_intent") ?? textAt(object, "payment", "payment_intent") ?? textAt(object, "charge");
}

/** The subscription or payment that an event is about. Events of one subject share a queue group. */
export function subjectOf({ id, object, objectId }: Envelope): string {
  return subscriptionIn(object) ?? paymentIn(object) ?? objectId ?? id;
}

/** The order and the account that the event itself names, for the log. */
export function labelsOf({ object }: Envelope, keys: MetadataKeys): { orderId?: string; account?: string } {
  return {
    orderId: textAt(object, "metadata", keys.order),
    account: textAt(object, "metadata", keys.account) ?? textAt(object, "client_reference_id"),
  };
}

/** The ids of the records that the event is likely to need, by kind. */
export function recordsOf(envelope: Envelope, keys: MetadataKeys): Partial<Record<Kind, string>> {
  const { object, objectKind, objectId } = envelope;
  const own = (kind: string): string | undefined => (objectKind === kind ? objectId : undefined);
  return {
    payment: own("payment_intent") ?? paymentIn(object),
    session: own("checkout.session"),
    invoice: own("invoice") ?? ((own("invoice_payment") ?? own("credit_note")) && textAt(object, "invoice")),
    subscription: own("subscription") ?? subscriptionIn(object),
    order: labelsOf(envelope, keys).orderId,
  };
}
