import type { Rules } from "../changes.js";
import { isKnownFromStart } from "../invoices/history.js";
import type { SubscriptionRecord } from "../records.js";

// The periods of a subscription that no paid invoice is recorded for. Stripe is still collecting, or an event was missed.

/** Stripe makes a period's invoice when that period begins, and charges it about an hour later. */
const SLACK_SECONDS = 2 * 3600;
const LOOK_BACK_SECONDS = 366 * 86_400;
const BILLED = new Set(["trialing", "active", "past_due", "unpaid"]);

/** What was paid before this time was a previous system's to grant. */
export function billedHereSince(
  record: SubscriptionRecord | undefined,
  { grantsFromSeconds }: Partial<Pick<Rules, "grantsFromSeconds">>,
  installedAtMs: number,
): number {
  if (grantsFromSeconds !== undefined) return grantsFromSeconds;
  if (isKnownFromStart(record?.facts)) return 0;
  return Math.min(installedAtMs / 1000, ...(record?.history?.rows ?? []).map(({ at }) => at));
}

/** When each began, earliest first. Of several in a row, only the first and the latest are known. */
export function unpaidPeriods(
  { facts, history, access }: SubscriptionRecord,
  { nowSeconds, sinceSeconds }: { readonly nowSeconds: number; readonly sinceSeconds: number },
): number[] {
  const { periodEnd, cancelAt, endsWithPeriod, trialEnd = 0, paused } = facts.schedule?.value ?? {};
  if (!access?.terms.length || !BILLED.has(access.status) || paused || facts.voided?.value) return [];
  const { rows = [], older } = history ?? {};
  const lastEnd = cancelAt ?? (endsWithPeriod && periodEnd) ?? Infinity;
  // A period follows each one that has ended, whether or not an event has told of it.
  const ends = [...rows.map(({ end }) => end), periodEnd ?? Infinity].filter(
    (end) => end + SLACK_SECONDS < Math.min(nowSeconds, lastEnd) && end > nowSeconds - LOOK_BACK_SECONDS,
  );
  // Usage is billed in arrears, so an invoice that was made at the time counts too.
  const isPaid = (seconds: number): boolean =>
    rows.some(({ start, end, at }) => {
      const soonAfter = seconds + SLACK_SECONDS;
      return (start <= soonAfter && soonAfter < end) || Math.abs(at - seconds) < SLACK_SECONDS;
    });
  const earliest = Math.max(sinceSeconds, trialEnd, (older?.last ?? 0) + 1);
  return [...new Set([...ends, facts.reachedSeconds ?? 0])]
    .filter((start) => start >= earliest && !isPaid(start))
    .sort((a, b) => a - b);
}
