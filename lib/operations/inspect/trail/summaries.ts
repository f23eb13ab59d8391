import type { Table } from "../../../aws/table.js";
import { Books, type Loaded } from "../../../billing/books.js";
import type { Rules } from "../../../billing/changes.js";
import type { PaymentFacts, PriceLine } from "../../../billing/facts.js";
import { byUnit } from "../../../billing/grants/given.js";
import { purchaseData } from "../../../billing/grants/notices.js";
import { findPurchase } from "../../../billing/lookup.js";
import { sum, takingsOf } from "../../../billing/money.js";
import { type Purchase, stands } from "../../../billing/purchase.js";
import type { SubscriptionRecord, WaitingFor } from "../../../billing/records.js";
import { firstTrialOf } from "../../../billing/subscriptions/trial.js";
import { claimsOn, type Testimony } from "../../../billing/witnesses.js";
import type { SubscriptionDetails } from "../../../config/notices.js";
import { settingsOf } from "../../../config/settings.js";
import { consult } from "../../../ledger/records.js";
import { iso } from "../../phrases.js";
import { idsOfKind } from "./related.js";

// How purchases and subscriptions stand, from their records.

/** A grant holds its own terms, so what is stored can be read without the deployed configuration. */
const NO_RULES: Rules = settingsOf({ catalog: {} });

/** A product as the sale gives it, whether or not the catalog has it. */
export interface NamedProduct {
  /** A sku, or a price's id. */
  readonly name: string;
  readonly quantity: string;
}

function namedIn(books: Books, { holder: { kind, id }, sessionId, subscriptionId }: Purchase): NamedProduct[] | null {
  const plans = (subscriptionId && books.get("subscription", subscriptionId)?.access?.terms) || [];
  const nameOf = (price: string): string => plans.find((each) => each.price === price)?.sku ?? price;
  const byPrice = (lines?: readonly PriceLine[]): NamedProduct[] | null =>
    lines?.map(({ price, quantity }) => ({ name: nameOf(price), quantity: `${quantity}` })) ?? null;
  if (kind === "session") return [];
  const bill = kind === "invoice" ? (books.get(kind, id)?.facts ?? {}) : undefined;
  if (bill && !bill.sale) return byPrice(bill.lines);
  const facts: PaymentFacts & Testimony = bill
    ? { operator: bill.operator, invoice: bill.sale }
    : (books.get("payment", id)?.facts ?? {});
  const { lineItems, ...testimony } = facts;
  const [product] = claimsOn([testimony], "product");
  if (product) return [{ name: product.sku, quantity: product.quantity ?? "1" }];
  return sessionId === undefined ? [] : byPrice(lineItems);
}

function isPaidTwice(books: Books, { holder, paymentIds, priceMinor }: Purchase): boolean {
  if (holder.kind !== "payment") return false;
  const kept = paymentIds
    .map((id) => takingsOf(books.get("payment", id)?.facts ?? {}))
    .map(({ receivedMinor, refundedMinor, disputedMinor }) => receivedMinor - refundedMinor - disputedMinor)
    .filter((keptMinor) => keptMinor > 0);
  return kept.length > 1 && sum(kept) > priceMinor;
}

/** What a subscription's invoice of nothing is for, if that is a trial: the credits that the trial itself gave. */
function trialOf(
  books: Books,
  { holder, subscriptionId, priceMinor, grant, createdSeconds = 0 }: Purchase,
): Record<string, number> | undefined {
  if (holder.kind !== "invoice" || subscriptionId === undefined || priceMinor !== 0 || stands(grant)) return undefined;
  const { facts = {}, trialGrant } = books.get("subscription", subscriptionId) ?? {};
  const end = firstTrialOf(facts)?.end ?? facts.schedule?.value.trialEnd ?? 0;
  return createdSeconds < end ? byUnit(trialGrant?.account ? trialGrant.credits : [], "granted") : undefined;
}

/** It is paid, and only its invoice can say for what. */
function lacksInvoice(
  books: Books,
  { holder: { kind, id }, ...purchase }: Purchase,
  invoiceId: string | null,
): boolean {
  const { paid, isVoid } = (invoiceId !== null && books.get("invoice", invoiceId)?.facts) || {};
  if (invoiceId === null || paid || isVoid) return false;
  if (kind === "session") return books.get(kind, id)?.facts.signup === "paid";
  return kind === "payment" && purchase.paidAtSeconds !== undefined && !purchase.ours && !purchase.sessionId;
}

export interface PurchaseSummary extends Omit<ReturnType<typeof purchaseData>, "version"> {
  readonly invoiceId: string | null;
  /** The record that holds it. */
  readonly kind: Purchase["holder"]["kind"];
  readonly paidAt: string | null;
  readonly customer: string | null;
  /** Null while only Stripe knows: a Session's line items, or the lines of an invoice that was cut off. */
  readonly named: NamedProduct[] | null;
  readonly isGranted: boolean;
  readonly isVoided: boolean;
  readonly precedesCutOver: boolean;
  /** The buyer is owed one of its payments back. */
  readonly isPaidTwice: boolean;
  readonly isTrial: boolean;
  /** They belong to its subscription. */
  readonly trialCredits: Record<string, number>;
  /** When the last of its credits do. */
  readonly expiresAt: string | null;
  /** By entitlement: for how many days a pass gives it. */
  readonly passDays: Record<string, number>;
  /** The part that a customer's balance paid, with no money behind it. */
  readonly unbackedMinor: number;
  readonly lacksInvoice: boolean;
  readonly waitingFor: WaitingFor | null;
  readonly contradictions: readonly string[];
}

/** As stored, and so as the deployed configuration last decided. */
function summaryOf(books: Books, purchase: Purchase): PurchaseSummary {
  const { holder, grant, paidAtSeconds, contradictions } = purchase;
  const { version: _, ...data } = purchaseData(purchase, grant, 0);
  const waitingFor = books.get(holder.kind, holder.id)?.waitingFor ?? null;
  const [link] = (holder.kind === "payment" && books.get("payment", holder.id)?.facts.invoices) || [];
  const invoiceId = data.invoiceId ?? link?.id ?? null;
  const signup = holder.kind === "session" && data.subscriptionId && books.get("subscription", data.subscriptionId);
  const expiries = grant?.credits.flatMap(({ expiresAt, granted }) => (granted > 0 && expiresAt) || []) ?? [];
  const trial = trialOf(books, purchase);
  return {
    ...data,
    invoiceId,
    kind: holder.kind,
    account: waitingFor === "account" ? null : data.account,
    paidAt: paidAtSeconds === undefined ? null : iso(paidAtSeconds * 1000),
    customer: purchase.customer ?? (signup ? signup.facts.customer?.value : null) ?? null,
    named: namedIn(books, purchase),
    isGranted: stands(grant),
    isVoided: purchase.voided === true,
    precedesCutOver: purchase.precedesCutOver === true,
    isPaidTwice: isPaidTwice(books, purchase),
    isTrial: trial !== undefined,
    trialCredits: trial ?? {},
    expiresAt: expiries.length > 0 ? iso(Math.max(...expiries)) : null,
    passDays: Object.fromEntries(
      grant?.passes?.flatMap(({ entitlements, lasts }) =>
        lasts ? entitlements.map((name) => [name, lasts.days]) : [],
      ) ?? [],
    ),
    unbackedMinor: (invoiceId !== null && books.get("invoice", invoiceId)?.backing?.unbackedMinor) || 0,
    lacksInvoice: lacksInvoice(books, purchase, invoiceId),
    waitingFor,
    contradictions,
  };
}

/** The purchases that these ids find, each once. */
export function purchasesOf(table: Table, ids: readonly string[]): Promise<PurchaseSummary[]> {
  return consult(table, (books) => {
    const found = ids.flatMap((id) => findPurchase({ rules: NO_RULES, books }, id) ?? []);
    // A Session's view of an invoice knows its order too.
    const bySessionLast = found.toSorted((a, b) => Number(Boolean(a.sessionId)) - Number(Boolean(b.sessionId)));
    return [...new Map(bySessionLast.map((each) => [each.holder.id, summaryOf(books, each)])).values()];
  });
}

/** `details` are null until an event has shown them. */
export interface SubscriptionSummary {
  readonly id: string;
  readonly status: string | null;
  readonly account: string | null;
  readonly customer: string | null;
  readonly prices: readonly string[];
  readonly entitlements: readonly string[];
  readonly isVoided: boolean;
  readonly details: SubscriptionDetails | null;
  readonly waitingFor: WaitingFor | null;
  readonly unpaidPeriods: string[];
  readonly lastBilledAt: string | null;
}

export function subscriptionsIn(
  records: Loaded,
  unpaidIn = (_: SubscriptionRecord): number[] => [],
): SubscriptionSummary[] {
  const books = new Books(records);
  return idsOfKind(records, "subscription").map((id) => {
    const record = books.get("subscription", id) ?? { facts: {} };
    const { facts, access, waitingFor = null } = record;
    const unpaidPeriods = unpaidIn(record).map((seconds) => iso(seconds * 1000));
    const { status = null, prices = [] } = facts.state?.value ?? {};
    const { account = null, entitlements = [], details = null } = access ?? {};
    const [customer, isVoided] = [facts.customer?.value ?? null, facts.voided?.value === true];
    const lastBilledAt = record.history?.lastOrdinary ? iso(record.history.lastOrdinary.at * 1000) : null;
    const billing = { unpaidPeriods, lastBilledAt };
    return { id, status, account, customer, prices, entitlements, isVoided, details, waitingFor, ...billing };
  });
}
