import type { NoticeData } from "../../config/notices.js";
import type { Cause, DraftDecision, Notice, Reader } from "../changes.js";
import { distinct } from "../merge.js";
import { type Purchase, stands } from "../purchase.js";
import type { Award } from "../records.js";
import { orderIn } from "../sales/order.js";
import { claimsOn } from "../witnesses.js";
import { causeOf, isRedone, lossTrend } from "./causes.js";
import { byUnit } from "./given.js";
import { listed } from "./terms.js";

type PurchaseData = NoticeData["purchase.failed"];
type PurchaseNotice = Extract<Notice, { data: { purchaseId: string } }>;

export function purchaseData(purchase: Purchase, grant: Award | undefined, version: number): PurchaseData {
  return {
    purchaseId: purchase.holder.id,
    account: grant?.account ?? purchase.account ?? null,
    status: purchase.status,
    orderId: purchase.orderId ?? null,
    paymentIds: purchase.paymentIds,
    sessionId: purchase.sessionId ?? null,
    invoiceId: purchase.invoiceId ?? null,
    subscriptionId: purchase.subscriptionId ?? null,
    items: grant?.account === undefined ? listed(purchase.items) : grant.items,
    amountMinor: purchase.priceMinor,
    lostMinor: purchase.lostMinor,
    currency: purchase.currency ?? null,
    granted: byUnit(grant?.credits, "granted"),
    takenBack: byUnit(grant?.credits, "takenBack"),
    entitlements: distinct([grant ?? [], grant?.passes ?? []].flat().flatMap(({ entitlements }) => entitlements)),
    version: version + (grant?.redos ?? 0),
  };
}

/** Each key has the value of the best witness that gives it. */
function metadataOf({ rules, books }: Reader, { holder, invoiceId }: Purchase): Pick<PurchaseData, "metadata"> {
  const { forwarded } = rules.metadataKeys;
  if (!forwarded) return {};
  const { copy, sale } = (invoiceId && books.get("invoice", invoiceId)?.facts) || {};
  const payment = holder.kind === "payment" ? books.get("payment", holder.id)?.facts : undefined;
  const worstFirst = claimsOn([{ ...payment, invoice: copy ?? sale }], "metadata").reverse();
  return {
    metadata: Object.fromEntries(worstFirst.flatMap(Object.entries).filter(([key]) => forwarded.includes(key))),
  };
}

/** One payment can fail a plain order and the next pay it, so its notices are numbered across its payments. */
export function tell(
  draft: DraftDecision,
  purchase: Purchase,
  notice: PurchaseNotice,
  isPlain = purchase.isPlain,
): void {
  const { books, changes } = draft;
  const { orderId } = notice.data;
  let { version } = notice.data;
  if (orderId !== null && (isPlain || books.stored("order", orderId)?.toldVersion)) {
    const order = orderIn(books, orderId);
    version = Math.max(version, (order.toldVersion ?? 0) + 1);
    if (books.get("order", orderId)) books.put("order", orderId, { ...order, toldVersion: version });
  }
  changes.notices.push({ ...notice, data: { ...notice.data, version, ...metadataOf(draft, purchase) } } as Notice);
}

/** Receivers know only these reasons. */
function reasonOf(cause: Cause): NoticeData["purchase.reversed" | "purchase.restored"]["reason"] {
  if (cause === "credit_note") return "refund";
  return cause === "refund" || cause === "dispute" || cause === "refund_failed" || cause === "dispute_won"
    ? cause
    : "correction";
}

/** Returns whether the failure has been told, now or before. */
export function announceFailure(draft: DraftDecision, purchase: Purchase, told: true | undefined): true | undefined {
  if (told || purchase.status !== "failed" || !purchase.ours) return told;
  const { kind, id } = purchase.holder;
  const data = purchaseData(purchase, undefined, draft.books.nextVersion(kind, id));
  tell(draft, purchase, { type: "purchase.failed", data });
  return true;
}

/** One that was withdrawn has no owner on record but those of its bonuses. */
function hasNewOwner(told: Award, { account }: Award): boolean {
  if (account === undefined || told.account === account) return false;
  return stands(told) || (told.bonuses ?? []).some(({ buyer = account }) => buyer !== account);
}

export function announce(draft: DraftDecision, purchase: Purchase, before: Award | undefined, after: Award): void {
  const { kind, id } = purchase.holder;
  const data = (grant: Award): PurchaseData => ({
    ...purchaseData(purchase, grant, draft.books.nextVersion(kind, id)),
    account: grant.account ?? null,
  });
  const serial = after.revision;
  const told = before?.announced ? before : undefined;
  const reason = reasonOf(causeOf(draft.causes, told, after));
  const [redone, trend] = [isRedone(told, after), lossTrend(told, after)];

  // A grant that is redone is reversed in full and then restored, so that each account's side can be undone alone.
  if (redone && told && stands(told)) {
    const credits = told.credits.map((credit) => ({ ...credit, takenBack: credit.granted }));
    // A plain order has no credits to show that this payment no longer pays for it.
    const orderId = told.plainOrderId;
    const unpaid = orderId === undefined ? undefined : ({ orderId, status: "pending", items: [] } as const);
    const undone = { ...data({ ...told, credits, entitlements: [] }), ...unpaid, reason: "correction" } as const;
    tell(draft, purchase, { type: "purchase.reversed", serial, data: undone }, unpaid !== undefined);
  }
  if (!stands(after)) return;

  const now = data(after);
  if (!told) tell(draft, purchase, { type: "purchase.paid", data: now });
  else if (hasNewOwner(told, after)) {
    const paid = { type: "purchase.paid", data: { ...now, ...metadataOf(draft, purchase) } } as const;
    draft.changes.handovers.push({ paid, bonuses: after.bonuses ?? [] });
  }
  if (!redone && trend === 0) return;
  if (reason === "refund" || reason === "dispute" || (reason === "correction" && !redone && trend > 0)) {
    tell(draft, purchase, { type: "purchase.reversed", serial, data: { ...now, reason } });
  } else {
    tell(draft, purchase, { type: "purchase.restored", serial, data: { ...now, reason } });
  }
}
