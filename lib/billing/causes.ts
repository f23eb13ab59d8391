import type { Books } from "./books.js";
import type { Cause } from "./changes.js";
import type { Fact } from "./facts.js";
import { same } from "./merge.js";
import { takingsOf } from "./money.js";
import type { Grant } from "./records.js";

// Why a grant changed, for its entries and its notices.

/** What these facts have newly told about their payments. */
export function causesIn(books: Books, facts: readonly Fact[]): Cause[] {
  return facts.flatMap(({ kind, id }): Cause[] => {
    if (kind !== "payment") return [];
    const [was, is] = [takingsOf(books.stored(kind, id)?.facts ?? {}), takingsOf(books.get(kind, id)?.facts ?? {})];
    const causes: Cause[] = [];
    if (is.disputedMinor !== was.disputedMinor)
      causes.push(is.disputedMinor > was.disputedMinor ? "dispute" : "dispute_won");
    if (is.refundedMinor !== was.refundedMinor)
      causes.push(is.refundedMinor > was.refundedMinor ? "refund" : "refund_failed");
    return causes;
  });
}

/** Whether it now gives something else, or to someone else. */
export function isRedone(before: Grant | undefined, after: Grant): boolean {
  const deal = ({ account, items, credits }: Grant): unknown => [account, items, credits.map(({ granted }) => granted)];
  return before !== undefined && !same(deal(before), deal(after));
}

/** Above zero if a greater share of the price is lost than before, and below zero if a smaller. */
export function lossTrend(before: Grant | undefined, after: Grant): number {
  const lostShare = (grant: Grant | undefined): number => (grant?.lostMinor ? grant.lostMinor / grant.priceMinor : 0);
  return lostShare(after) - lostShare(before);
}

export function causeOf(causes: readonly Cause[], before: Grant | undefined, after: Grant): Cause {
  if (isRedone(before, after) || (before && before.paymentCount !== after.paymentCount)) return "correction";
  if (lossTrend(before, after) < 0)
    return causes.find((each) => each === "dispute_won" || each === "refund_failed") ?? "correction";
  // With no news of a loss, it came before the sale did, or before the payment's link to its invoice.
  return (
    causes.find((each) => each === "dispute" || each === "refund") ?? (after.disputedMinor > 0 ? "dispute" : "refund")
  );
}
