import type { PurchaseStatus } from "../config/notices.js";
import type { Rules } from "./changes.js";
import type { PaidTime, PaymentFacts } from "./facts.js";
import { entitlementsOf, type Item } from "./grants/terms.js";
import type { Loss } from "./money.js";
import type { Award, Credit, InvoiceRecord, Listed, PaymentRecord, Terms, WaitingFor } from "./records.js";

/** What was bought, and for whom, according to all the facts. It is worked out each time and never stored. */
export interface Purchase extends Loss {
  /** The record that holds the grant. */
  readonly holder: { readonly kind: "payment" | "invoice" | "session"; readonly id: string };
  readonly status: PurchaseStatus;
  readonly orderId?: string;
  readonly paymentIds: readonly string[];
  readonly sessionId?: string;
  readonly invoiceId?: string;
  readonly subscriptionId?: string;
  readonly customer?: string;
  readonly account?: string;
  /** Whether it is a plain order, or names something that is, or is meant to be, in the catalog. */
  readonly ours: boolean;
  /** It names an order and no product. */
  readonly isPlain?: boolean;
  readonly items: readonly Item[];
  /** Terms to fix, beside those of its items. */
  readonly terms?: readonly Terms[];
  /** Its grants, with what its losses take. */
  readonly worth: readonly Credit[];
  /** An operator has withdrawn it. */
  readonly voided: boolean;
  readonly currency?: string;
  readonly priceMinor: number;
  readonly createdSeconds?: number;
  /** Absent until it is paid. */
  readonly paidAtSeconds?: number;
  /** Paid before `grantsFrom`, so the previous system gave its credits. */
  readonly precedesCutOver?: boolean;
  readonly lacks?: WaitingFor;
  /** The fields on which its witnesses disagree. */
  readonly contradictions: readonly string[];
  /** The state of a refund or dispute rests on a tie between events, or what was bought on metadata alone. */
  readonly unconfirmed: boolean;
  readonly grant?: Award;
}

export function paidSeconds(paid: PaidTime = {}): number {
  return paid.bySeconds ?? paid.afterSeconds ?? 0;
}

/** A grant keeps the `grantsFrom` that it was first given under. */
export function precedesCutOver(paidAtSeconds: number | undefined, under: Pick<Award, "grantsFromSeconds">): boolean {
  return paidAtSeconds !== undefined && paidAtSeconds < (under.grantsFromSeconds ?? -Infinity);
}

export function wasPaidBeforeCutOver(invoice: InvoiceRecord | undefined, rules: Rules): boolean {
  return precedesCutOver(invoice?.facts.paid && paidSeconds(invoice.facts.paid), invoice?.grant ?? rules);
}

/**
 * Of a purchase from before the cut-over, only the months that begin after it, and what it takes from other purchases'
 * grants, which its money may have paid for. The previous system gave the rest.
 */
export function creditsDue(
  { holder, worth, precedesCutOver }: Purchase,
  { grantsFromSeconds = 0 }: Pick<Award, "grantsFromSeconds">,
): readonly Credit[] {
  const isDue = ({ usableAt = 0, of }: Credit): boolean =>
    usableAt >= grantsFromSeconds * 1000 || (of !== undefined && of.purchaseId !== holder.id);
  return precedesCutOver ? worth.filter(isDue) : worth;
}

export function paidStatus({ lostMinor, disputedMinor }: Loss, priceMinor: number): PurchaseStatus {
  if (lostMinor === 0) return "paid";
  if (disputedMinor > 0) return "disputed";
  return lostMinor < priceMinor ? "partially_refunded" : "refunded";
}

/** A declined card ends only an attempt, with the buyer there to try again. A debit that bounces ends the payment. */
export function unpaidStatus(facts: PaymentFacts): PurchaseStatus {
  const { ended, processingSeconds = Infinity, declinedSeconds = 0 } = facts;
  if (ended) return ended === "expired" ? "expired" : "failed";
  return declinedSeconds >= processingSeconds ? "failed" : "pending";
}

/** False once a correction has withdrawn it. */
export function stands(grant: Award | undefined): boolean {
  return (grant?.account ?? grant?.plainOrderId) !== undefined;
}

export function restsOnTie(payments: readonly PaymentFacts[]): boolean {
  return payments.some(({ refunds = [], disputes = [] }) =>
    [...refunds, ...disputes].some(({ state }) => state.unconfirmed),
  );
}

/** The operator's latest word on any of its records counts. */
export function isVoided(records: readonly Pick<PaymentFacts, "voided">[]): boolean {
  return records.flatMap(({ voided }) => voided ?? []).sort((a, b) => b.stamp - a.stamp)[0]?.value ?? false;
}

/** Paid, and matched against the catalog of its day. What did not match then stays unmatched until a person asks. */
export function isSettled(stored: PaymentRecord | InvoiceRecord | undefined, knewItsItems: boolean): boolean {
  return knewItsItems && stored?.facts.paid !== undefined && !stored.waitingFor && !stored.isOurs;
}

/** What the record of a purchase keeps, beside its facts. */
export function resultOf(purchase: Purchase, grant: Award | undefined, listed?: Listed): Omit<PaymentRecord, "facts"> {
  const waits = waitingFor(purchase);
  const isOurs = purchase.ours && purchase.paidAtSeconds !== undefined && !grant && !waits;
  return { grant, waitingFor: waits, isOurs: isOurs || undefined, listed: listingOf({ ...purchase, grant }, listed) };
}

/** It keeps its first time, so that it never moves between two pages. An abandoned Session was never a purchase. */
export function listingOf(purchase: Purchase, before?: Listed): Listed | undefined {
  const account = purchase.grant?.account ?? (purchase.ours ? purchase.account : undefined);
  if (account === undefined || purchase.status === "expired") return undefined;
  return { account, seconds: before?.seconds ?? purchase.paidAtSeconds ?? purchase.createdSeconds ?? 0 };
}

export function isAllLost({ lostMinor, priceMinor }: Purchase): boolean {
  return priceMinor > 0 && lostMinor >= priceMinor;
}

/** A purchase that is owed nothing waits for nothing: unpaid, voided, all returned, or of credits from before the cut-over. */
export function waitingFor(purchase: Purchase): WaitingFor | undefined {
  const { paidAtSeconds, lacks, items } = purchase;
  if (paidAtSeconds === undefined || purchase.voided) return undefined;
  // But an interval is on its way in the subscription's events, which may as well have come first.
  if (isAllLost(purchase) && lacks !== "interval") return undefined;
  const givesLater = entitlementsOf(items).length > 0 || purchase.worth.some(({ usableAt }) => usableAt !== undefined);
  return lacks === "account" && purchase.precedesCutOver && !givesLater ? undefined : lacks;
}
