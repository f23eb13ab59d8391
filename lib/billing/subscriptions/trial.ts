import type { DraftDecision, Posting, Rules } from "../changes.js";
import type { SubscriptionFacts, Trial } from "../facts.js";
import { grantId } from "../grants/given.js";
import { movesBetween } from "../grants/moves.js";
import { isKnownFromStart } from "../invoices/history.js";
import { compareText, RANK, same } from "../merge.js";
import { precedesCutOver } from "../purchase.js";
import type { SubscriptionRecord, TrialGrant } from "../records.js";
import { entryOfPrice, failedFirstDebit } from "./plans.js";

// A trial's own credits: once for each subscription, for the plan that the trial began with, whatever its quantity.

/** A trial with a price begins when that is paid. */
const NOT_BEGUN = new Set(["incomplete", "incomplete_expired"]);

/** The one that began first, whether Stripe shows it by the status or as an offer on the items. */
export function firstTrialOf(facts: SubscriptionFacts): (Trial & { readonly start: number }) | undefined {
  const offers = (facts.prices ?? []).flatMap(({ id, trialOffer }) => (trialOffer ? { id, ...trialOffer } : []));
  const start = Math.min(...offers.map((offer) => offer.start));
  const byStatus = trialByStatus(facts);
  if (offers.length === 0 || (byStatus && byStatus.start <= start)) return byStatus;
  const first = offers.filter((offer) => offer.start === start);
  return { start, end: Math.max(...first.map(({ end }) => end)), prices: first.map(({ id }) => id) };
}

/** It follows the trial when that is extended or cut short, and not a second one that is given later. */
function trialByStatus({ trial, schedule, trialOverSeconds = 0 }: SubscriptionFacts): ReturnType<typeof firstTrialOf> {
  if (!trial) return undefined;
  const { start = trial.atSeconds, end, prices } = trial.value;
  // In classic billing mode a second trial has the first one's start, so only having seen that one over tells them apart.
  if (trialOverSeconds > start) return { start, end: trialOverSeconds, prices };
  const { trialStart, trialEnd = end } = schedule?.value ?? {};
  return { start, end: trialStart === trial.value.start ? trialEnd : end, prices };
}

/** The event of the subscription's creation has come, which is to a trial what its own event is to an invoice. */
export function wasSeenToBegin(facts: SubscriptionFacts): boolean {
  return facts.trial?.rank === RANK.opening || isKnownFromStart(facts);
}

/** `isNews`: the trial is running, or these facts tell of it. A catalog edit must not reach trials that are long over. */
export function regrantTrial(
  { rules, changes, requests }: DraftDecision,
  id: string,
  record: SubscriptionRecord,
  owner: string | undefined,
  isNews: boolean,
): TrialGrant | undefined {
  const { facts, trialGrant: before } = record;
  const trial = firstTrialOf(facts);
  if (!trial || (!before && (!isNews || NOT_BEGUN.has(facts.state?.value.status ?? "")))) return before;
  const { start, end, prices } = trial;
  const isFixed = before && same(before.prices, prices);
  const amounts = isFixed
    ? before.credits.map(({ unit, granted }) => [unit, granted] as const)
    : amountsFor(rules, facts, prices);
  const mayBeServed =
    rules.grantsFromSeconds === undefined
      ? facts.trialPrecedesUse && !wasSeenToBegin(facts) && !requests?.reopened.has(id)
      : precedesCutOver(start, rules);
  if (!before && (amounts.length === 0 || mayBeServed)) return undefined;

  const terms = { source: "free", expiresAt: end * 1000, subscriptionId: id } as const;
  const credits = amounts.map(([unit, granted]) => {
    return { id: grantId(id, "t", unit), unit, granted, takenBack: 0, ...terms };
  });
  const account = facts.voided?.value || failedFirstDebit(record) ? undefined : owner;
  const due = { revision: before?.revision ?? 0, account, credits, prices };
  if (same(due, before)) return before;
  // Kept until it has an owner, by when the trial may no longer be news.
  const isFirst = due.revision === 0;
  if (isFirst && due.account === undefined) return due;

  const after = { ...due, revision: due.revision + 1 };
  for (const { step, of, ...entry } of movesBetween(id, before, after)) {
    const posting: Posting = { purchaseId: id, revision: after.revision, step: isFirst ? "trial" : step, of };
    changes.entries.push({ ...entry, posting, reason: isFirst ? "trial" : "correction" });
  }
  return after;
}

function amountsFor(rules: Rules, facts: SubscriptionFacts, prices: readonly string[]): [string, number][] {
  const amounts = new Map<string, number>();
  for (const entry of new Set(prices.map((price) => entryOfPrice(rules, facts, price)))) {
    for (const { unit, amount } of entry?.trialCredits ?? []) amounts.set(unit, (amounts.get(unit) ?? 0) + amount);
  }
  return [...amounts].sort(([a], [b]) => compareText(a, b));
}
