import type { SubscriptionDetails } from "../../config/notices.js";
import type { DraftDecision } from "../changes.js";
import type { SubscriptionFacts } from "../facts.js";
import { same } from "../merge.js";
import { type Standing, waits } from "../standing.js";
import { claimsOn, namedAccount, subscriberOf, testimonyOf } from "../witnesses.js";
import { followLink } from "./handover.js";
import { isRunning, termsNow } from "./plans.js";
import { regrantTrial } from "./trial.js";

/** What an account shows of a subscription until an event has told more. */
export const NO_DETAILS: SubscriptionDetails = {
  customer: null,
  items: [],
  periodEnd: null,
  cancelAt: null,
  trialEnd: null,
  paused: false,
};

const ENDED = new Set(["canceled", "incomplete_expired"]);

export function hasEnded(status: string): boolean {
  return ENDED.has(status);
}

/** All that the owner of one of its invoices can depend on. */
function claimsOf(facts: SubscriptionFacts): unknown {
  const testimonies = [testimonyOf(facts)];
  return [claimsOn(testimonies, "account", ["operator", "session"]), namedAccount(testimonies), facts.claimed];
}

/** `movedInvoiceId` is an invoice whose grant has to follow a new owner, a new cycle or a void in this commit. */
export function settleSubscription(
  draft: DraftDecision,
  id: string,
  tellsOfTrial: boolean,
): { standing: Standing; movedInvoiceId?: string } {
  const { rules, books } = draft;
  const record = followLink(draft, books.get("subscription", id) ?? { facts: {} });
  const { facts } = record;
  const { account, linked, isByLink } = subscriberOf(draft, record);

  const state = facts.state?.value;
  const terms = termsNow(rules, record);
  const holder = account ?? record.access?.account;
  const trialOwner = (isByLink && record.handovers && record.trialGrant?.account) || holder;
  const trialGrant = regrantTrial(draft, id, record, trialOwner, tellsOfTrial || state?.status === "trialing");

  const ownerless = terms.length > 0 && holder === undefined ? "account" : undefined;
  // A trial's credits last until its end even if it is cancelled, so they still need an owner.
  const trialWaits = trialGrant && holder === undefined && !facts.voided?.value ? "account" : undefined;
  const waitingFor = (isRunning(rules, record) ? (state?.prices ? ownerless : "api_key") : undefined) ?? trialWaits;
  const stored = books.stored("subscription", id);
  const ownerChanged = !same([claimsOf(stored?.facts ?? {}), stored?.linked], [claimsOf(facts), linked]);
  // The day that a cycle is anchored to says where its invoices' months begin.
  const cycleChanged = !same(stored?.facts.cycles, facts.cycles);
  const rulingChanged = !same(stored?.facts.voided, facts.voided);
  // One invoice a commit, so that a long history can never overfill a transaction.
  const movedInvoiceId = ownerChanged || cycleChanged || rulingChanged ? record.lastInvoiceId : record.movingInvoiceId;
  const movingInvoiceId = (movedInvoiceId && books.get("invoice", movedInvoiceId)?.previousId) ?? undefined;
  const priceIds = (of: SubscriptionFacts | undefined): unknown =>
    of?.prices?.map(({ id, interval, metered }) => [id, interval, metered]);
  const isAwaited = same(priceIds(stored?.facts), priceIds(facts)) ? record.isAwaited : undefined;
  books.putIfChanged("subscription", id, { ...record, linked, trialGrant, waitingFor, isAwaited, movingInvoiceId });

  const unmatched = terms.length === 0 && state?.prices !== undefined;
  const unmatchedPayer = unmatched && (state.status === "active" || state.status === "past_due");
  const wait = waits({ kind: "subscription", id }, waitingFor, { customer: facts.customer?.value });
  return { standing: { account: holder, unmatched, unmatchedPayer, ...wait }, movedInvoiceId };
}
