import type Stripe from "stripe";
import { type CallStripe, StripeNotFoundError } from "./client.js";
import type { Envelope } from "./envelope.js";
import { isReadable, type ObjectKind } from "./facts.js";
import { listAll } from "./paging.js";

const RETRIEVERS: Record<ObjectKind, (stripe: Stripe, id: string, params: { expand?: string[] }) => Promise<object>> = {
  "checkout.session": (stripe, id, params) => stripe.checkout.sessions.retrieve(id, params),
  payment_intent: (stripe, id, params) => stripe.paymentIntents.retrieve(id, params),
  charge: (stripe, id, params) => stripe.charges.retrieve(id, params),
  refund: (stripe, id) => stripe.refunds.retrieve(id),
  dispute: (stripe, id) => stripe.disputes.retrieve(id),
  invoice: (stripe, id, params) => stripe.invoices.retrieve(id, params),
  invoice_payment: (stripe, id) => stripe.invoicePayments.retrieve(id),
  credit_note: (stripe, id) => stripe.creditNotes.retrieve(id),
  subscription: (stripe, id) => stripe.subscriptions.retrieve(id),
  subscription_schedule: (stripe, id) => stripe.subscriptionSchedules.retrieve(id),
};

export function retrieve(call: CallStripe, kind: ObjectKind, id: string, expand?: string[]): Promise<object> {
  return call(`read the ${kind} ${id}`, (stripe) => RETRIEVERS[kind](stripe, id, { expand }));
}

/** Nothing if the key lacks the permission. For reads whose permission is optional. */
export async function ifPermitted<Result>(read: Promise<Result>): Promise<Result | undefined> {
  try {
    return await read;
  } catch (error) {
    if (((error as Error).cause as { statusCode?: number } | undefined)?.statusCode === 403) return undefined;
    throw error;
  }
}

export function invoicePayments(
  call: CallStripe,
  of: { readonly invoice: string } | { readonly payment_intent: string },
): Promise<Stripe.InvoicePayment[]> {
  const filter = "invoice" in of ? of : ({ payment: { type: "payment_intent", ...of } } as const);
  const what = "invoice" in of ? `the payments of ${of.invoice}` : `the invoices of ${of.payment_intent}`;
  return listAll(call, what, (stripe, page) => stripe.invoicePayments.list({ ...filter, ...page }));
}

/** The object of an event that was stored without one: a thin event, or one that is erased or too large. */
export async function readEventObject(call: CallStripe, envelope: Envelope): Promise<object> {
  const { type, objectKind, objectId } = envelope;
  try {
    return await readObject(call, envelope);
  } catch (error) {
    // A "deleted" subscription can still be read, so to miss one means that the key is another account's.
    const isGone = error instanceof StripeNotFoundError && type.endsWith(".deleted") && objectKind !== "subscription";
    if (!isGone) throw error;
    return { id: objectId, object: objectKind, deleted: true };
  }
}

async function readObject(call: CallStripe, { id, thin, objectKind, objectId, body }: Envelope): Promise<object> {
  // An endpoint of an older API version gets no event that links an invoice to its payment: its invoices name it.
  const expand = objectKind === "invoice" ? ["payments"] : undefined;
  if (isReadable(objectKind) && objectId !== undefined) return retrieve(call, objectKind, objectId, expand);
  if (!thin) return (await call(`read the event ${id}`, (stripe) => stripe.events.retrieve(id))).data.object;
  const path = (body.related_object as { url?: unknown } | null | undefined)?.url;
  // Some types have no related object. The key is only ever sent to a path of Stripe's own API.
  if (typeof path !== "string" || !/^\/v[12]\/[\w/.-]+$/.test(path)) return {};
  return call(`read the object of ${id}`, (stripe) => stripe.rawRequest("GET", path));
}
