import type Stripe from "stripe";
import { type Fact, TOPICS } from "../billing/facts.js";
import type { Question } from "../billing/questions.js";
import type { MetadataKeys } from "../config/types.js";
import { type CallStripe, StripeNotFoundError } from "./client.js";
import type { Envelope } from "./envelope.js";
import { factsOf, isReadable, type ObjectKind } from "./facts.js";
import { type Lister, listAll } from "./paging.js";
import { readLineItems } from "./read-checkout.js";
import { readInvoiceLines } from "./read-subscriptions.js";
import type { Sighting } from "./sighting.js";

const RETRIEVERS: Record<ObjectKind, (stripe: Stripe, id: string, params: { expand?: string[] }) => Promise<object>> = {
  "checkout.session": (stripe, id, params) => stripe.checkout.sessions.retrieve(id, params),
  payment_intent: (stripe, id, params) => stripe.paymentIntents.retrieve(id, params),
  charge: (stripe, id) => stripe.charges.retrieve(id),
  refund: (stripe, id) => stripe.refunds.retrieve(id),
  dispute: (stripe, id) => stripe.disputes.retrieve(id),
  invoice: (stripe, id) => stripe.invoices.retrieve(id),
  invoice_payment: (stripe, id) => stripe.invoicePayments.retrieve(id),
  subscription: (stripe, id) => stripe.subscriptions.retrieve(id),
};

export function retrieve(call: CallStripe, kind: ObjectKind, id: string, expand?: string[]): Promise<object> {
  return call(`read the ${kind} ${id}`, (stripe) => RETRIEVERS[kind](stripe, id, { expand }));
}

/** The Charge shows when a sale was paid and what has been refunded. The subscription and invoice bring the grant. */
const RELATED: Partial<Record<ObjectKind, string[]>> = {
  "checkout.session": ["payment_intent.latest_charge", "subscription", "invoice"],
  payment_intent: ["latest_charge"],
};

/** One read of an object as it is now, with the objects that complete its sale. */
export async function readNow(
  call: CallStripe,
  kind: ObjectKind,
  id: string,
  keys: MetadataKeys,
  nowMs: number,
): Promise<{ readonly object: object; readonly facts: Fact[] }> {
  const object = await retrieve(call, kind, id, RELATED[kind]);
  const along = (from: unknown, [field, ...rest]: readonly string[]): object[] => {
    const next = field === undefined ? undefined : (from as Record<string, unknown>)[field];
    return typeof next === "object" && next !== null ? [next, ...along(next, rest)] : [];
  };
  const related = RELATED[kind]?.flatMap((path) => along(object, path.split("."))) ?? [];
  const sighting = { keys, atSeconds: Math.floor(nowMs / 1000) };
  return { object, facts: [object, ...related].flatMap((each) => factsOf(each, sighting)) };
}

async function factsFor(
  call: CallStripe,
  { topic, id, objectId, byCharge }: Question,
  sighting: Sighting,
): Promise<Fact[]> {
  const ofPayment = byCharge ? { charge: objectId } : { payment_intent: objectId };
  const all = <Item extends { readonly id: string }>(what: string, list: Lister<Item>): Promise<Item[]> =>
    listAll(call, `the ${what} of ${objectId}`, list);
  const read = (objects: readonly object[]): Fact[] => objects.flatMap((object) => factsOf(object, sighting));

  switch (topic) {
    case "refunds":
      return read(await all("refunds", (stripe, page) => stripe.refunds.list({ ...ofPayment, ...page })));
    case "disputes":
      return read(await all("disputes", (stripe, page) => stripe.disputes.list({ ...ofPayment, ...page })));
    case "invoices": {
      const payment = { type: "payment_intent", payment_intent: objectId } as const;
      return read(await all("invoices", (stripe, page) => stripe.invoicePayments.list({ payment, ...page })));
    }
    case "lineItems": {
      const items = await all("line items", (stripe, page) => stripe.checkout.sessions.listLineItems(objectId, page));
      return [{ kind: "payment", id, facts: { lineItems: readLineItems(items) } }];
    }
    case "lines": {
      const lines = await all("lines", (stripe, page) => stripe.invoices.listLineItems(objectId, page));
      return [{ kind: "invoice", id, facts: { lines: readInvoiceLines(lines) } }];
    }
    case "state": {
      const subscription = (await retrieve(call, "subscription", objectId)) as Stripe.Subscription;
      if (!subscription.items.has_more) return read([subscription]);
      const data = await all("items", (stripe, page) =>
        stripe.subscriptionItems.list({ subscription: objectId, ...page }),
      );
      return read([{ ...subscription, items: { data } }]);
    }
  }
}

/** Never empty: that nothing was found is an answer too. */
export async function answer(
  call: CallStripe,
  question: Question,
  keys: MetadataKeys,
  askedAtMs: number,
): Promise<Fact[]> {
  const { topic, id } = question;
  const found = await factsFor(call, question, { keys, atSeconds: Math.floor(askedAtMs / 1000) });
  // Only the record in question had its version taken before the read.
  const facts: Fact[] = [{ kind: TOPICS[topic], id, facts: {} }, ...found.filter((fact) => fact.id === id)];
  return facts.map((fact) => ({ ...fact, answer: { topic, askedAtMs } }));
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
  if (isReadable(objectKind) && objectId !== undefined) return retrieve(call, objectKind, objectId);
  if (!thin) return (await call(`read the event ${id}`, (stripe) => stripe.events.retrieve(id))).data.object;
  const path = (body.related_object as { url?: unknown } | null | undefined)?.url;
  // Some types have no related object. The key is only ever sent to a path of Stripe's own API.
  if (typeof path !== "string" || !/^\/v[12]\/[\w/.-]+$/.test(path)) return {};
  return call(`read the object of ${id}`, (stripe) => stripe.rawRequest("GET", path));
}
