import type { EventItem } from "../../../inbox/event-item.js";
import { payerIn } from "./mentions.js";
import type { PurchaseSummary, SubscriptionSummary } from "./summaries.js";

// One payment is one story. Its Session, its PaymentIntent and its invoice each have a record, and only the paid invoice
// and its link tie those together. While either is missing, they are joined here, for people to read.

const DAY_MS = 86_400_000;

export interface Story extends PurchaseSummary {
  /** An address, or else a customer. Only while it has given nothing, when somebody must find out whose it is. */
  readonly paidBy?: string;
  /** Nothing says that its payment is this invoice's, so what went back has taken nothing. */
  readonly lacksLink?: boolean;
}

/** Stripe makes a PaymentIntent for an invoice with no metadata, and only another event says which invoice. */
export function isStray({ kind, paidAt, sessionId, invoiceId, orderId, named, isGranted, isVoided }: Story): boolean {
  const saysNothing = (sessionId ?? invoiceId ?? orderId) === null && named?.length === 0;
  return kind === "payment" && paidAt !== null && saysNothing && !isGranted && !isVoided;
}

function isSameDay(a: string | null, b: string | null): boolean {
  return Math.abs(Date.parse(a ?? "") - Date.parse(b ?? "")) < DAY_MS;
}

/** The first part leads, and the others fill in what it does not know. */
function joined(lead: Story, other: Story): Story {
  const known = Object.fromEntries(Object.entries(lead).filter(([, value]) => value !== null));
  const { status, amountMinor, lostMinor } = lead.paidAt === null && other.paidAt !== null ? other : lead;
  const paymentIds = [...new Set([...lead.paymentIds, ...other.paymentIds])];
  const lacksInvoice = lead.lacksInvoice || other.lacksInvoice;
  return { ...other, ...known, status, amountMinor, lostMinor, paymentIds, lacksInvoice };
}

function byInvoice(purchases: readonly Story[]): Story[] {
  const rank = ({ kind, isGranted, waitingFor, subscriptionId }: Story): number =>
    isGranted || waitingFor || subscriptionId ? 0 : kind === "payment" ? 1 : 2;
  const stories = new Map<string, Story>();
  for (const part of purchases.toSorted((a, b) => rank(a) - rank(b))) {
    // Each of the payments of an invoice that was paid in parts may sell something of its own.
    const key = (part.kind === "payment" && rank(part) === 0 ? null : part.invoiceId) ?? part.purchaseId;
    const lead = stories.get(key);
    const isAlias = rank(part) === 2 && purchases.some((each) => rank(each) === 0 && each.invoiceId === key);
    if (lead || !isAlias) stories.set(key, lead ? joined(lead, part) : part);
  }
  return [...stories.values()];
}

/** It goes to the same customer's invoice or sign-up of that amount that knows of no payment. */
function withStray(stories: readonly Story[], stray: Story): Story[] {
  const couldBe = (story: Story): boolean => {
    const { subscriptionId, paymentIds, customer, currency, amountMinor, paidAt, lacksInvoice } = story;
    if (subscriptionId === null || paymentIds.length > 0 || customer !== stray.customer) return false;
    const isSameAmount = currency === null || (currency === stray.currency && amountMinor === stray.amountMinor);
    return isSameAmount && (lacksInvoice || isSameDay(paidAt, stray.paidAt));
  };
  const home = stories.find(couldBe);
  if (!home) return [...stories, stray];
  const { status, lostMinor } = stray;
  const lost = lostMinor > home.lostMinor && { status, lostMinor, lacksLink: true };
  return stories.map((each) => (each === home ? { ...joined(home, stray), ...lost } : each));
}

/** A payment that is left over belongs to the customer's subscription if it was made as an unpaid period began. */
function withSubscription(story: Story, subscriptions: readonly SubscriptionSummary[]): Story {
  if (story.subscriptionId !== null || !(story.lacksInvoice || isStray(story))) return story;
  const owner = subscriptions.find(
    ({ customer, unpaidPeriods }) =>
      customer === story.customer && unpaidPeriods.some((start) => isSameDay(start, story.paidAt)),
  );
  return owner ? { ...story, subscriptionId: owner.id, account: owner.account, lacksInvoice: true } : story;
}

export function eventsOf(story: Story, events: readonly EventItem[]): EventItem[] {
  const ids = [story.purchaseId, story.sessionId, story.invoiceId, ...story.paymentIds];
  return events.filter(({ objectId }) => objectId !== undefined && ids.includes(objectId));
}

function withPayer(story: Story, events: readonly EventItem[]): Story {
  if (story.isGranted || story.isTrial) return story;
  const payers = eventsOf(story, events).map((event) => payerIn(event));
  const paidBy = payers.find(({ address }) => address)?.address ?? story.customer ?? undefined;
  // A sign-up's record has no amount.
  const { amountMinor = story.amountMinor, currency = story.currency } =
    (story.currency === null && payers.find((each) => each.amountMinor !== undefined)) || {};
  return { ...story, paidBy, amountMinor, currency };
}

export function storiesOf(
  purchases: readonly PurchaseSummary[],
  subscriptions: readonly SubscriptionSummary[],
  events: readonly EventItem[],
): Story[] {
  const parts = byInvoice(purchases).map((each) => withPayer(each, events));
  const linked = parts.filter((each) => !isStray(each));
  return parts
    .filter(isStray)
    .reduce(withStray, linked)
    .map((each) => withSubscription(each, subscriptions));
}
