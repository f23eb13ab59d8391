import type { SubscriptionDetails } from "../../config/notices.js";
import { type DraftDecision, entitlementChanges, type Rules } from "../changes.js";
import type { PriceLine, SubscriptionFacts } from "../facts.js";
import { distinct, same } from "../merge.js";
import type { Access, Terms } from "../records.js";
import { subscriberOf } from "../witnesses.js";
import { entryOfPrice, plansDue, termsNow } from "./plans.js";

// What a subscription gives its account now, and what the account shows of it.

/** It depends on the subscription's invoices, so they are settled first. */
export function settleAccess(draft: DraftDecision, id: string): void {
  const { rules, books } = draft;
  const record = books.get("subscription", id);
  const state = record?.facts.state?.value;
  if (!record || !state) return;
  const { facts, access: before } = record;
  // Even if a change of `accounts` leaves it with no owner, its end must reach the account that has it.
  const account = subscriberOf(draft, record).account ?? before?.account;
  // One that has left the catalog stays listed, whether or not its earlier events came first.
  const isOurs = (state.prices ?? facts.items) && facts.prices?.some((price) => entryOfPrice(rules, facts, price.id));
  const terms = termsNow(rules, record);
  if (account === undefined || !(terms.length > 0 || before || isOurs || rules.plainOrders)) return;

  const plans = plansDue(draft, id, record);
  const access = {
    account,
    status: state.status,
    skus: distinct(terms.map(({ sku }) => sku)),
    entitlements: distinct(plans.flatMap(({ entitlements }) => entitlements)),
    plans,
    terms,
    createdSeconds: facts.createdSeconds ?? 0,
    details: detailsOf(rules, facts, terms),
  };
  changeAccess(draft, id, before, access);
  books.putIfChanged("subscription", id, { ...record, access });
}

/** Nothing until an event has shown them. */
function detailsOf(
  { catalog }: Rules,
  { schedule, items, customer, nextPhase, reachedSeconds = 0, endedSeconds }: SubscriptionFacts,
  terms: readonly Terms[],
): SubscriptionDetails | undefined {
  if (!schedule) return undefined;
  const { periodEnd, cancelAt, endsWithPeriod, trialEnd, paused = false } = schedule.value;
  const time = (seconds: number | undefined): string | null =>
    seconds === undefined ? null : new Date(seconds * 1000).toISOString();
  const listed = (lines: readonly PriceLine[] = []): SubscriptionDetails["items"] =>
    lines.map(({ price, quantity }) => {
      const product = terms.find((each) => each.price === price) ?? catalog.byPrice.get(price);
      return { sku: product?.sku ?? null, price, quantity };
    });
  const { atSeconds = 0, items: next } = nextPhase?.value ?? {};
  const isAhead = atSeconds > reachedSeconds && endedSeconds === undefined && !same(next, items?.value);
  return {
    customer: customer?.value ?? null,
    items: listed(items?.value),
    periodEnd: time(periodEnd),
    cancelAt: time(cancelAt ?? (endsWithPeriod && periodEnd)),
    trialEnd: time(trialEnd),
    paused,
    scheduledChange: isAhead ? { at: time(atSeconds) ?? "", items: listed(next) } : undefined,
  };
}

type Gist = Pick<Access, "account" | "status" | "skus" | "entitlements">;
const gist = ({ account, status, skus, entitlements }: Access): Gist => ({ account, status, skus, entitlements });

function changeAccess(draft: DraftDecision, subscriptionId: string, before: Access | undefined, after: Access): void {
  const { books, changes } = draft;
  const moved = before !== undefined && before.account !== after.account;
  const [changed, updated] = [
    !same(before && gist(before), gist(after)),
    moved || !same(before?.details, after.details),
  ];
  const isSameRow = same(before?.plans, after.plans) && before?.createdSeconds === after.createdSeconds;
  if (!changed && !updated && isSameRow) return;
  changes.entitlements.push(...entitlementChanges(before, after));
  changes.access.push({ subscriptionId, before, after });

  const version = books.nextVersion("subscription", subscriptionId);
  const tell = (access: Access, previousStatus: string | null): void => {
    const data = { subscriptionId, ...gist(access), previousStatus, version };
    changes.notices.push({ type: "subscription.changed", data });
  };
  if (moved) tell({ ...before, status: "moved", entitlements: [] }, before.status);
  if (changed) tell(after, moved ? null : (before?.status ?? null));
  if (updated && after.details) {
    const data = { subscriptionId, ...gist(after), ...after.details, version };
    changes.notices.push({ type: "subscription.updated", data });
  }
}
