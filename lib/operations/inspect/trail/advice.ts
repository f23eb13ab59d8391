import type { Table } from "../../../aws/table.js";
import type { WaitingFor } from "../../../billing/records.js";
import type { EventItem } from "../../../inbox/event-item.js";
import type { OutboxRow } from "../../../outbox/rows.js";
import { targetId } from "../../../outbox/targets.js";
import { readRules } from "../../../sweeper/deployed-rules.js";
import { type NextStep, type OperatorContext, stripeIfAny } from "../../context.js";
import { counted, LACKS, type TimeStyle } from "../../phrases.js";
import { enableStep } from "../../recover/outbox.js";
import { Refusal } from "../../refusal.js";
import { askStripe, canAskAbout, type StripeLeads } from "./at-stripe.js";
import { namesIn } from "./mentions.js";
import { idsIn, kindOf, relatedTo } from "./related.js";
import { eventsOf, isStray, type Story } from "./stories.js";
import type { PurchaseSummary, SubscriptionSummary } from "./summaries.js";
import { distinct, type Trail, trailOf } from "./trail.js";
import { unpaidText, verdictOn } from "./verdict.js";

// What to do next, for each way in which a purchase can be stuck.

const MAX_MISSED_LISTED = 3;
const ONLY_AT_STRIPE = "Stripe holds this address, and no event found here does. An erasure does not reach Stripe.";

/** Without an API key, nothing can be synced. */
type Means = TimeStyle & { readonly hasKey?: boolean };

/** For each fact that a purchase can wait for: an assignment of `askFor`, or else an API key. */
export const REMEDIES: Readonly<Record<WaitingFor, { remedy: string; askFor?: ("account" | "sku" | "quantity")[] }>> = {
  account: { remedy: "Give it an account", askFor: ["account"] },
  sku: { remedy: "Add the product and deploy, or name another", askFor: ["sku"] },
  quantity: { remedy: "Say what was bought", askFor: ["sku", "quantity"] },
  interval: { remedy: "If no event brings that, store an API key that can read prices" },
  payment: { remedy: "If no event brings that, store an API key that can read payments" },
  api_key: { remedy: "Store one, and it goes on by itself" },
};

function forLack(id: string, lack: WaitingFor): NextStep {
  const { remedy, askFor } = REMEDIES[lack];
  const why = `${id} waits: ${LACKS[lack]}. ${remedy}:`;
  return askFor ? { action: "assign", id, askFor, why } : { action: "storeKey", why };
}

function forEvent({ id, state, waitingFor }: EventItem): NextStep[] {
  if (state === "waiting") return waitingFor === "api_key" ? [forLack(id, waitingFor)] : [];
  if (state === "processed" || state === "dead") return [];
  const why = state === "retrying" ? "has failed, and will be tried again" : "is in the queue";
  return [{ action: "status", why: `${id} ${why}. If it stays so, look at the whole pipeline:` }];
}

function forDead(events: readonly EventItem[]): NextStep[] {
  const ids = events.flatMap(({ id, state }) => (state === "dead" ? id : []));
  const why = `${counted(ids.length, "event is", "events are")} dead. Fix the cause, deploy, then:`;
  return ids.length > 0 ? [{ action: "replay", ids, why }] : [];
}

function forPaidTwice({ purchaseId, paymentIds }: PurchaseSummary): NextStep {
  const why = `The buyer paid twice, and was granted once. In Stripe, refund all but one of ${paymentIds.join(", ")}.`;
  return { action: "show", id: purchaseId, why: `${why} Then look again:` };
}

function forUnmatched(purchase: PurchaseSummary, event: EventItem | undefined): NextStep[] {
  const { purchaseId: id, sessionId, kind, account, named } = purchase;
  const why = `${id} is paid, and names nothing in the catalog.`;
  const byCatalog: NextStep | undefined =
    event && named?.length
      ? { action: "replay", ids: [event.id], why: `${why} Add its price and deploy, then:` }
      : undefined;
  if (kind !== "payment") return byCatalog ? [byCatalog] : [];
  const ask = named ? `${why} If an event was missed, ask Stripe:` : `${why} Its line items take an API key to read:`;
  const unknown = [...(named ? [] : ["quantity" as const]), ...(account === null ? ["account" as const] : [])];
  return [
    byCatalog ?? { action: "sync", id: sessionId ?? id, why: ask },
    { action: "assign", id, askFor: ["sku", ...unknown], why: "Or say what was bought:" },
  ];
}

function forMissed(id: string, why: string, type: string, { hasKey = true }: Means): NextStep {
  if (hasKey) return { action: "sync", id, why: `${why} read it from there:` };
  const how = `resend its ${type} event in the Dashboard. Or store an API key, and sync ${id}:`;
  return { action: "storeKey", why: `${why} ${how}` };
}

/** An invoice's event that is here and unfinished has advice of its own. */
function forUnpaid(subscription: SubscriptionSummary, { events, changes, purchases }: Trail, means: Means): NextStep[] {
  const { id, status, unpaidPeriods, lastBilledAt } = subscription;
  const isHere = events.some(
    (event) => event.type === "invoice.paid" && event.state !== "processed" && namesIn(event).includes(id),
  );
  if (purchases.some((each) => each.lacksInvoice && each.subscriptionId === id)) return [];
  // Stripe has said that these are not paid.
  if (unpaidPeriods.length === 0 || isHere || status === "past_due" || status === "unpaid") return [];
  const syncs = changes.filter(({ action, objectId }) => action === "sync" && objectId === id);
  // A later period has been paid since, and a sync has found nothing: the seller let that one go.
  const isClosed = (start: string): boolean =>
    syncs.some(({ receivedAt }) => receivedAt > Date.parse(start)) && (lastBilledAt ?? "") > start;
  if (unpaidPeriods.every(isClosed)) return [];
  const why = `${id} ${unpaidText(subscription, means)} If Stripe shows one as paid,`;
  return [forMissed(id, why, "invoice.paid", means)];
}

function forPurchase(purchase: Story, { events, purchases, subscriptions }: Trail, means: Means): NextStep[] {
  const { purchaseId: id, sessionId, subscriptionId, invoiceId, orderId, status, waitingFor, isGranted } = purchase;
  const own = eventsOf(purchase, events);
  const isAtRest = own.every(({ state }) => state === "processed");
  if (purchase.isVoided) return [];
  if (purchase.lacksInvoice) {
    const unpaid = subscriptions.find((each) => each.id === subscriptionId && each.unpaidPeriods.length > 0);
    const lack = unpaid ? `${unpaid.id} ${unpaidText(unpaid, means)}` : `${invoiceId} has not arrived.`;
    const why = `${lack} It is paid at Stripe, so`;
    return isAtRest ? [forMissed(invoiceId ?? subscriptionId ?? id, why, "invoice.paid", means)] : [];
  }
  if (purchase.lacksLink) {
    const why = `What went back has taken no credits, since nothing links ${id} to its payment. Stripe does, so`;
    return [forMissed(id, why, "invoice_payment.paid", means)];
  }
  if (waitingFor) {
    // One assignment of the subscription settles its later invoices too.
    const step = forLack((waitingFor === "account" && subscriptionId) || id, waitingFor);
    const isDismissed = own.some(({ dismissedAt }) => dismissedAt !== undefined);
    const caution = isDismissed ? "Stop here if it was dismissed as settled by hand. Otherwise, " : "";
    return [{ ...step, why: caution + step.why }];
  }
  if (isGranted || !isAtRest) return [];
  if (status === "pending") {
    if (orderId !== null && purchases.some((other) => other.orderId === orderId && other.isGranted)) return [];
    return [{ action: "sync", id: sessionId ?? id, why: `${id} is not known to be paid. If it has been, ask Stripe:` }];
  }
  if (status !== "paid" && status !== "partially_refunded") return [];
  const unmatched = own.find(({ outcome }) => outcome === "unmatched");
  return forUnmatched(purchase, unmatched);
}

function forRow({ id, state, kind, target }: OutboxRow): NextStep[] {
  switch (state) {
    case "failed":
      return [{ action: "resend", ids: [id], state, why: `Sending to ${target} has stopped. Fix the receiver, then:` }];
    case "held":
      return [
        { action: "resend", ids: [id], state, why: `${target} may have acted. Look it up there. If it has not:` },
      ];
    case "paused":
      return [enableStep({ kind, target })];
    case "retrying":
      return [{ action: "showRow", id, why: `Sending to ${target} fails, and will be tried again. Its answers:` }];
    default:
      return [];
  }
}

export function adviceOn(trail: Trail, means: Means = {}): NextStep[] {
  const { events, purchases, subscriptions, rows } = trail;
  const forUnpriced = ({ id, outcome, objectId }: EventItem): NextStep[] =>
    outcome === "unmatched" && subscriptions.some((each) => each.id === objectId && each.account === null)
      ? [{ action: "replay", ids: [id], why: `${objectId} has no price of the catalog. Add it and deploy, then:` }]
      : [];
  const steps = [
    ...forDead(events),
    ...events.flatMap(forEvent),
    ...purchases.flatMap((purchase) => forPurchase(purchase, trail, means)),
    ...subscriptions.flatMap((each) => forUnpaid(each, trail, means)),
    ...purchases.filter(({ isPaidTwice }) => isPaidTwice).map(forPaidTwice),
    ...subscriptions.flatMap(({ id, waitingFor }) => (waitingFor ? forLack(id, waitingFor) : [])),
    ...events.flatMap(forUnpriced),
    // One row's answers show what is wrong with its receiver.
    ...distinct(rows, (row) => (row.state === "retrying" ? targetId(row) : row.id)).flatMap(forRow),
  ];
  return once(steps);
}

function once(steps: readonly NextStep[]): NextStep[] {
  return distinct(steps, ({ why: _, ...action }) => JSON.stringify(action));
}

/** It looks for an API key only if a step would need one. */
export async function adviceFor(context: OperatorContext, trail: Trail): Promise<NextStep[]> {
  const steps = adviceOn(trail, context);
  if (!steps.some(({ action }) => action === "sync") || (await stripeIfAny(context))) return steps;
  return adviceOn(trail, { ...context, hasKey: false });
}

function forUnknown(id: string): NextStep {
  if (kindOf(id))
    return { action: "sync", id, why: "If Stripe has it, its events have not arrived. Read it from there:" };
  return id.startsWith("evt_")
    ? { action: "previewBackfill", why: "It has not arrived, or it has expired. Look for missed events:" }
    : { action: "status", why: "Try the payment's id from Stripe's Dashboard, or look at what waits:" };
}

/** Why finding nothing may not mean that there is nothing. */
function limitsFor(id: string, hasKey: boolean): string[] {
  if (canAskAbout(id)) return hasKey ? [] : ["With an API key, Stripe would be asked too."];
  if (kindOf(id) || /^(evt|op|out)_/.test(id)) return [];
  return ["It cannot search by a name, a receipt number or an invoice number. Stripe's Dashboard can."];
}

/** What Stripe has and nothing here records. An invoice that is awaited comes first, since it brings its payment. */
async function forUnrecorded(table: Table, { purchases, events }: Trail, atStripe?: StripeLeads): Promise<NextStep[]> {
  if (!atStripe || purchases.some(({ lacksInvoice }) => lacksInvoice)) return [];
  const { records } = await relatedTo(table, atStripe.ids, 0);
  const stored = new Set([...records.values()].map((each) => each.id));
  // An event that is here and unfinished has advice of its own.
  const arrived = events.flatMap((each) => (each.state === "processed" ? [] : idsIn(each)));
  const missed = atStripe.ids.filter((id) => !stored.has(id) && !arrived.includes(id));
  const why = "and nothing is recorded of it here. If it is this deployment's, read it from there:";
  return missed
    .filter((id) => !missed.includes(atStripe.sessions.get(id) ?? ""))
    .slice(0, MAX_MISSED_LISTED)
    .map((id) => ({ action: "sync", id, why: `Stripe has ${id}, ${why}` }));
}

function isOnlyAtStripe(id: string, { events, accounts }: Trail, atStripe?: StripeLeads): boolean {
  if (!id.includes("@") || !atStripe || atStripe.ids.length + atStripe.customers.length === 0) return false;
  return !accounts.some((each) => each.id === id) && !events.some((each) => namesIn(each).includes(id.toLowerCase()));
}

/** Only its customer leads from a subscription's payment to its invoice, until the link between them arrives. */
async function withItsInvoice({ table, inbox }: OperatorContext, trail: Trail): Promise<Trail> {
  const [only, other] = trail.purchases;
  if (!only?.customer || other || trail.accounts.length > 0 || !isStray(only)) return trail;
  const wider = await trailOf(table, only.customer, inbox.now());
  const story = wider.purchases.find((each) => each.subscriptionId && each.paymentIds.includes(only.purchaseId));
  return story ? { ...wider, purchases: [story] } : trail;
}

type Answer = { readonly verdict: string; readonly paragraphs: string[]; readonly next: NextStep[] };

/** All that is stored about any id or e-mail address, and what to do about it. */
export async function lookUp(context: OperatorContext, id: string): Promise<Trail & Answer> {
  const { table, inbox } = context;
  const stripe = canAskAbout(id) ? await stripeIfAny(context) : undefined;
  const atStripe = stripe && (await askStripe(stripe, id));
  const trail = await withItsInvoice(context, await trailOf(table, id, inbox.now(), { atStripe }));
  const { accounts, purchases, subscriptions, events, entries, rows, gaps } = trail;
  const syncs = await forUnrecorded(table, trail, atStripe);
  const source = isOnlyAtStripe(id, trail, atStripe) ? [ONLY_AT_STRIPE] : [];
  if ([accounts, purchases, subscriptions, events, entries, rows].some((list) => list.length > 0)) {
    const accountKey = (await readRules(table))?.metadataKeys.account;
    const paragraphs = [...verdictOn(trail, { ...context, now: inbox.now(), accountKey }), ...source];
    const next = once([...(await adviceFor(context, trail)), ...syncs]);
    return { ...trail, verdict: paragraphs.join(" "), paragraphs, next };
  }
  const message = [`Nothing is stored about ${id}.`, ...source, ...gaps, ...limitsFor(id, stripe !== undefined)];
  throw new Refusal("not_found", message.join(" "), { next: [syncs[0] ?? forUnknown(id)] });
}
