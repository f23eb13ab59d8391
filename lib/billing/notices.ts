import type { NoticeData, PurchaseData } from "../config/notices.js";
import type { DraftDecision } from "./changes.js";
import { same } from "./merge.js";
import type { Purchase } from "./purchase.js";
import type { Grant } from "./records.js";

type Cause = NoticeData["purchase.reversed" | "purchase.restored"]["reason"];

/** Whether it now gives something else, or to someone else. */
export function isRedone(before: Grant | undefined, after: Grant): boolean {
  const deal = ({ account, items, credits }: Grant): unknown => [account, items, credits.map(({ granted }) => granted)];
  return before !== undefined && !same(deal(before), deal(after));
}

/** Above zero if a greater share of the price is lost than before, and below zero if a smaller. */
function lossTrend(before: Grant | undefined, after: Grant): number {
  const lostShare = (grant: Grant | undefined): number => (grant?.lostMinor ? grant.lostMinor / grant.priceMinor : 0);
  return lostShare(after) - lostShare(before);
}

/** Why a grant changed, for its entries and its notices. */
export function causeOf(before: Grant | undefined, after: Grant): Cause {
  if (isRedone(before, after) || (before && before.paymentCount !== after.paymentCount)) return "correction";
  const disputed = after.disputedMinor - (before?.disputedMinor ?? 0);
  if (lossTrend(before, after) >= 0) return disputed > 0 ? "dispute" : "refund";
  return disputed < 0 ? "dispute_won" : "refund_failed";
}

export function purchaseData(
  purchase: Purchase,
  grant: Grant | undefined,
  version: number,
): NoticeData["purchase.failed"] {
  const byUnit = (field: "granted" | "takenBack"): Record<string, number> =>
    Object.fromEntries(grant?.credits.map((credit) => [credit.unit, credit[field]]) ?? []);
  return {
    purchaseId: purchase.holder.id,
    account: grant?.account ?? purchase.account ?? null,
    status: purchase.status,
    orderId: purchase.orderId ?? null,
    paymentIds: purchase.paymentIds,
    sessionId: purchase.sessionId ?? null,
    invoiceId: purchase.invoiceId ?? null,
    subscriptionId: purchase.subscriptionId ?? null,
    items: grant?.items ?? purchase.items.map(({ terms: { sku }, quantity }) => ({ sku, quantity })),
    amountMinor: purchase.priceMinor,
    lostMinor: purchase.lostMinor,
    currency: purchase.currency ?? null,
    granted: byUnit("granted"),
    takenBack: byUnit("takenBack"),
    entitlements: grant?.entitlements ?? [],
    version: version + (grant?.redos ?? 0),
  };
}

export function announce(
  { books, changes }: DraftDecision,
  purchase: Purchase,
  before: Grant | undefined,
  after: Grant,
): void {
  const { kind, id } = purchase.holder;
  const data = (grant: Grant, account: string): PurchaseData => ({
    ...purchaseData(purchase, grant, books.nextVersion(kind, id)),
    account,
  });
  const key = [id, `${after.revision}`];
  const told = before?.announced ? before : undefined;
  const [reason, redone, trend] = [causeOf(told, after), isRedone(told, after), lossTrend(told, after)];

  // A grant that is redone is reversed in full and then restored, so that each account's side can be undone alone.
  if (redone && told?.account !== undefined) {
    const credits = told.credits.map((credit) => ({ ...credit, takenBack: credit.granted }));
    const undone = data({ ...told, credits, entitlements: [] }, told.account);
    changes.notices.push({ type: "purchase.reversed", key, data: { ...undone, reason: "correction" } });
  }
  if (after.account === undefined) return;

  const now = data(after, after.account);
  if (!told) changes.notices.push({ type: "purchase.paid", key: [id], data: now });
  if (!redone && trend === 0) return;
  if (reason === "refund" || reason === "dispute" || (reason === "correction" && !redone && trend > 0)) {
    changes.notices.push({ type: "purchase.reversed", key, data: { ...now, reason } });
  } else {
    changes.notices.push({ type: "purchase.restored", key, data: { ...now, reason } });
  }
}
