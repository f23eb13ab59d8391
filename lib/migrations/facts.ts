import { isSettled } from "../billing/purchase.js";
import type { InvoiceRecord, PaymentRecord, SubscriptionRecord } from "../billing/records.js";

/** Format 1 stored `authorizedMinor` only where the uncaptured part is reported as refunded along with the capture. */
export function withPartialCapture(record: PaymentRecord & { facts: { authorizedMinor?: number } }): PaymentRecord {
  const { authorizedMinor, ...rest } = record.facts;
  if (authorizedMinor === undefined) return record;
  return { ...record, facts: { ...rest, heldMinor: rest.heldMinor ?? authorizedMinor, restRefundedSeconds: 0 } };
}

/**
 * Format 1 ignored prorations, credit notes and an invoice's own `sku`. It kept no total, and neither the sign nor the
 * period of a line. What it settled must not change by itself.
 */
export function pinnedIfBare(record: InvoiceRecord): InvoiceRecord {
  const { paid, totalMinor, lines, subscriptionId } = record.facts;
  const isBare = paid && (totalMinor === undefined || lines?.some(({ sign }) => sign === undefined));
  return isBare && isSettled(record, lines !== undefined || subscriptionId === undefined)
    ? { ...record, pinned: true }
    : record;
}

/** Format 2 kept only the latest schedule, which a second trial overwrites. */
export function withEndedTrial(record: SubscriptionRecord): SubscriptionRecord {
  const { state, schedule } = record.facts;
  if (state?.value.status === "trialing") return record;
  return { ...record, facts: { trialOverSeconds: schedule?.value.trialEnd, ...record.facts } };
}

/** Formats 1 and 2 had no entries of money. The sweeper writes them, or else the next commit that meets this mark. */
export function markedUnbooked(record: PaymentRecord | InvoiceRecord): PaymentRecord | InvoiceRecord {
  return record.facts.paid ? { ...record, isUnbooked: true } : record;
}
