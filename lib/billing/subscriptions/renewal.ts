import type { DraftDecision, Rules } from "../changes.js";
import { same } from "../merge.js";
import type { RenewalWait, SubscriptionRecord } from "../records.js";

// The old allowance lasts while its renewal is under way: a bank debit, an invoice on terms, a billing date put off.

/** Stripe makes a period's invoice when that period begins, give or take this much. */
const SLACK_SECONDS = 3600;

/** Tells the account when the subscription enters a period that is not paid for, and when that is over. */
export function settleRenewal({ rules, books, changes }: DraftDecision, subscriptionId: string): void {
  const record = books.get("subscription", subscriptionId);
  if (!record) return;
  const [before, after] = [record.wait, waitOf(rules, record)];
  if (same(before, after)) return;
  if (before && before.account !== after?.account) {
    changes.others.push({ account: before.account, change: { wait: { subscriptionId, from: 0, until: 0 } } });
  }
  if (after) {
    const { account, ...times } = after;
    changes.others.push({ account, change: { wait: { subscriptionId, ...times } } });
  }
  books.put("subscription", subscriptionId, { ...record, wait: after });
}

function waitOf({ catalog }: Rules, { facts, history, access, wait }: SubscriptionRecord): RenewalWait | undefined {
  const { periodEnd, paused } = facts.schedule?.value ?? {};
  const { reachedSeconds: periodStart, createdSeconds = Infinity } = facts;
  const status = facts.state?.value.status;
  const isBeingCollected = (status === "active" || status === "trialing") && !paused && !facts.voided?.value;
  if (!access || !isBeingCollected || periodStart === undefined || periodEnd === undefined) return undefined;
  // Most shops have no credits that could wait, and their renewals should not pay for a write.
  const canWait = [...catalog.bySku.values(), ...access.terms].some(({ expires }) => expires && "periods" in expires);
  if (!canWait) return undefined;

  const { at = createdSeconds, end } = history?.lastBought ?? {};
  const hasMovedOn = periodStart > at + SLACK_SECONDS;
  // Items can have periods of their own, and then the longest does not say whether the shortest is paid.
  const isUnbought = end === undefined ? hasMovedOn : periodEnd > end || (hasMovedOn && access.terms.length > 1);
  // A plan that costs nothing buys no time, and is paid for all the same. The trial that puts a date off is not.
  const isPaid = status === "active" && (history?.lastOrdinary?.at ?? 0) > Math.max(at, periodStart - SLACK_SECONDS);
  if (!isUnbought || isPaid) return undefined;
  const since = Math.max(wait?.from ?? Infinity, (end ?? 0) * 1000);
  return { account: access.account, from: Math.min(periodStart * 1000, since), until: periodEnd * 1000 };
}
