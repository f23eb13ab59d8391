import type Stripe from "stripe";
import { type Fact, type FactsByKind, merge } from "../../../billing/facts.js";
import { takingsOf } from "../../../billing/money.js";
import { paidSeconds } from "../../../billing/purchase.js";
import { namesSku } from "../../../billing/sales/bought.js";
import type { Topic } from "../../../billing/topics.js";
import type { MetadataKeys } from "../../../config/types.js";
import { answer } from "../../../stripe/answers.js";
import { type CallStripe, StripeNotFoundError } from "../../../stripe/client.js";
import { envelopeOf } from "../../../stripe/envelope.js";
import { EVENT_TYPES, listEvents } from "../../../stripe/event-list.js";
import { factsOf } from "../../../stripe/facts.js";
import { type Lister, listed } from "../../../stripe/paging.js";
import { isDelayed } from "../../../stripe/read-payments.js";
import { ifPermitted, retrieve } from "../../../stripe/reads.js";
import { subjectOf } from "../../../stripe/subject.js";
import { isWithin } from "../../books/period.js";
import { kindOf } from "../../inspect/trail/related.js";
import { sessionOf } from "../../recover/sync.js";
import { LOOK_BACK_MS, type Period, type Subject } from "./survey.js";

// Stripe's side of a reconciliation, read into facts by the same readers as its events.

export interface StripeReader {
  readonly stripe: CallStripe;
  readonly keys: MetadataKeys;
}

/** The facts of Stripe's objects, merged by record as the ledger's are. */
export class StripeFacts {
  readonly #facts = new Map<string, Fact>();
  readonly #keys: MetadataKeys;

  constructor(keys: MetadataKeys) {
    this.#keys = keys;
  }

  /** Returns the record that the object itself is about. */
  read(object: object | string | null | undefined): Fact | undefined {
    if (typeof object !== "object" || !object) return undefined;
    const facts = factsOf(object, { keys: this.#keys, atSeconds: Math.floor(Date.now() / 1000) });
    this.add(facts);
    return facts[0];
  }

  add(facts: readonly Fact[]): void {
    for (const { kind, id, facts: more } of facts) {
      const known = this.get(kind, id) ?? {};
      if (kind !== "session") this.#facts.set(id, { kind, id, facts: merge(kind, known, more) } as Fact);
    }
  }

  get<Kind extends keyof FactsByKind>(kind: Kind, id: string): FactsByKind[Kind] | undefined {
    const fact = this.#facts.get(id);
    return fact?.kind === kind ? (fact.facts as FactsByKind[Kind]) : undefined;
  }

  all(): Iterable<Fact> {
    return this.#facts.values();
  }
}

/** What Stripe lists for a period, and by id which of it was paid, refunded or disputed within the period. */
export async function listPeriod(
  { stripe, keys }: StripeReader,
  period: Period,
): Promise<{ facts: StripeFacts; subjects: Map<string, Subject> }> {
  const [facts, subjects] = [new StripeFacts(keys), new Map<string, Subject>()];
  const note = (fact: Fact | undefined): void => {
    if (fact && fact.kind !== "session") subjects.set(fact.id, { kind: fact.kind, id: fact.id });
  };
  const gte = Math.max(0, Math.floor((period.sinceMs - LOOK_BACK_MS) / 1000));
  const [created, expand] = [{ gte, lt: Math.ceil(period.untilMs / 1000) }, ["data.latest_charge"]];

  const intents = listed(stripe, "payments", (s, page) => s.paymentIntents.list({ created, expand, ...page }));
  for await (const intent of intents) {
    if (intent.status !== "succeeded") continue;
    const fact = facts.read(intent);
    facts.read(intent.latest_charge);
    // Nothing on its Charge says when the money came.
    if (isDelayed((intent.latest_charge as Stripe.Charge | null)?.payment_method_details?.type)) note(fact);
  }
  const complete = { created, status: "complete" } as const;
  const sessions = listed(stripe, "Sessions", (s, page) => s.checkout.sessions.list({ ...complete, ...page }));
  for await (const session of sessions) if (session.mode === "payment") facts.read(session);
  const invoices = listed(stripe, "invoices", (s, page) => s.invoices.list({ created, status: "paid", ...page }));
  for await (const invoice of invoices) facts.read(invoice);

  // Up to now, whatever the period's end, since the ledger's records are as of now.
  async function readReversals(what: string, list: Lister<{ id: string; created: number }>): Promise<void> {
    for await (const reversal of listed(stripe, what, list)) {
      const fact = facts.read(reversal);
      if (isWithin(period, reversal.created * 1000)) note(fact);
    }
  }
  await readReversals("refunds", (s, page) => s.refunds.list({ created: { gte }, ...page }));
  await readReversals("disputes", (s, page) => s.disputes.list({ created: { gte }, ...page }));
  // Without this list, an invoice's own totals still show its credit notes.
  await ifPermitted(readReversals("credit notes", (s, page) => s.creditNotes.list({ created: { gte }, ...page })));
  // With no status given, Stripe lists all that are not canceled.
  const subscriptions = listed(stripe, "subscriptions", (s, page) => s.subscriptions.list(page));
  for await (const subscription of subscriptions) note(facts.read(subscription));

  for (const fact of facts.all())
    if ("paid" in fact.facts && fact.facts.paid && isWithin(period, paidSeconds(fact.facts.paid) * 1000)) note(fact);
  return { facts, subjects };
}

export function hasLoss(facts: FactsByKind["payment"]): boolean {
  const { refundedMinor, disputedMinor } = takingsOf(facts);
  return refundedMinor + disputedMinor > 0;
}

async function readPayment(reader: StripeReader, id: string, facts: StripeFacts): Promise<void> {
  const { stripe, keys } = reader;
  const kind = kindOf(id);
  if (kind === "checkout.session" || kind === "charge") facts.read(await retrieve(stripe, kind, id));
  else {
    const intent = (await retrieve(stripe, "payment_intent", id, ["latest_charge"])) as Stripe.PaymentIntent;
    for (const object of [intent, intent.latest_charge, await sessionOf(stripe, id)]) facts.read(object);
  }
  const known = (): FactsByKind["payment"] => facts.get("payment", id) ?? {};
  const ask = async (topic: Topic, objectId = id): Promise<void> =>
    facts.add(await answer(stripe, { topic, id, objectId, byCharge: kind === "charge" }, keys, Date.now()));

  const { sessionId, isFromLink, disputed, refundedTotalMinor, paid } = known();
  if (!paid) return;
  if (sessionId !== undefined && (isFromLink || !namesSku(known()))) await ask("lineItems", sessionId);
  if (kind === "checkout.session") return;
  if (refundedTotalMinor !== 0) await ask("refunds");
  if (disputed || refundedTotalMinor === undefined) await ask("disputes");
  const mayPayInvoice = kind !== "charge" && sessionId === undefined && !namesSku(known());
  if (mayPayInvoice && hasLoss(known())) await ask("invoices");
}

/** All that Stripe has on one subject now, in one to four reads. No facts at all if Stripe does not know it. */
export async function readSubject(reader: StripeReader, { kind, id }: Subject): Promise<StripeFacts | undefined> {
  const { stripe, keys } = reader;
  const facts = new StripeFacts(keys);
  const ask = (topic: Topic): Promise<Fact[]> => answer(stripe, { topic, id, objectId: id }, keys, Date.now());
  try {
    if (kind === "payment") await readPayment(reader, id, facts);
    if (kind === "subscription") facts.add(await ask("state"));
    if (kind === "invoice") {
      facts.read(await retrieve(stripe, kind, id));
      const { subscriptionId, lines } = facts.get(kind, id) ?? {};
      if (subscriptionId !== undefined && !lines) facts.add(await ask("lines"));
    }
    return facts;
  } catch (error) {
    if (error instanceof StripeNotFoundError) return undefined;
    throw error;
  }
}

/** The objects that Stripe has had news of since then, and their payments and subscriptions. */
export async function changedSince({ stripe }: StripeReader, sinceMs: number): Promise<Set<string>> {
  const ids = new Set<string>();
  const [fromSeconds, toSeconds] = [Math.floor(sinceMs / 1000), Math.ceil(Date.now() / 1000)];
  for await (const { body } of listEvents(stripe, { fromSeconds, toSeconds, types: EVENT_TYPES })) {
    const envelope = envelopeOf(body);
    ids.add(subjectOf(envelope)).add(envelope.objectId ?? envelope.id);
  }
  return ids;
}
