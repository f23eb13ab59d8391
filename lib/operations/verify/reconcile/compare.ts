import { Books } from "../../../billing/books.js";
import type { Reader, Rules } from "../../../billing/changes.js";
import { decide } from "../../../billing/decide.js";
import type { Fact, InvoiceFacts, PaymentFacts, SubscriptionFacts, Witness } from "../../../billing/facts.js";
import { findPurchase } from "../../../billing/lookup.js";
import { creditedMinor, takingsOf } from "../../../billing/money.js";
import { isAllLost, type Purchase, paidSeconds, stands } from "../../../billing/purchase.js";
import { nameOf } from "../../../billing/records.js";
import { namesSku } from "../../../billing/sales/bought.js";
import { hasEnded } from "../../../billing/subscriptions/subscription.js";
import { claimsOn, namedAccount } from "../../../billing/witnesses.js";
import { addTo } from "../../../credits/wallet.js";
import { hasLoss, type StripeFacts } from "./stripe-side.js";
import type { Subject } from "./survey.js";

// One record against what Stripe has. Pure.

type Value = string | number | null;

/** A `field` that ends in `Minor` is money. */
export type Mismatch = { readonly field: string; readonly here: Value; readonly stripe: Value };

export interface Difference extends Subject {
  /** `missing`: Stripe has it, and it has given nothing here. `unknown`: it counts here, and Stripe does not have it. */
  readonly problem: "missing" | "unknown" | "differs";
  readonly account: string | null;
  readonly amountMinor: number | null;
  readonly currency: string | null;
  readonly mismatches: readonly Mismatch[];
  /** The payment's Session at Stripe. */
  readonly sessionId?: string;
}

/**
 * `other`: it names nothing in the catalog. `earlier`: a previous system's. `waiting`: recorded, and lacks a fact.
 * `part`: it agrees, and is counted with its purchase. `unsure`: the lists do not say enough.
 */
export type Verdict = Difference | "agreed" | "other" | "earlier" | "voided" | "waiting" | "part" | "unsure";

export interface Comparison extends Reader {
  readonly inChargeSinceMs: number;
  /** Absent if Stripe does not know the subject. */
  readonly stripe: StripeFacts | undefined;
}

type Fields = Readonly<Record<string, Value | undefined>>;

/** A field that is `undefined` on either side is not known there, and is not compared. */
function mismatchesOf(here: Fields, stripe: Fields): Mismatch[] {
  return Object.entries(here).flatMap(([field, value]) => {
    const other = stripe[field];
    return value === undefined || other === undefined || value === other ? [] : { field, here: value, stripe: other };
  });
}

/** What a deployment that knew nothing else would make of it. */
function alone(rules: Rules, fact: Fact): { purchase?: Purchase; isMatched: boolean } {
  const { written, standing } = decide(rules, new Map(), { facts: [fact], knownSinceMs: 0 });
  const books = new Books(new Map(written.map((each) => [nameOf(each), each])));
  return { purchase: findPurchase({ rules, books }, fact.id), isMatched: !standing.unmatched };
}

function productText(product: NonNullable<Witness["product"]>["value"] | undefined): string | null {
  return product ? `${product.quantity ?? 1} × ${product.sku}` : null;
}

function paymentFields({ rules }: Reader, facts: PaymentFacts, stored: PaymentFacts): Fields {
  // Only the stored record can know that a part was released and never collected.
  const { refunds, refundedTotalMinor, disputes } = facts;
  const { refundedMinor, disputedMinor } = takingsOf({ ...stored, refunds, refundedTotalMinor, disputes });
  const said = [{ session: facts.session, intent: facts.intent }];
  const [product] = claimsOn(said, "product");
  const owner = rules.accounts === "customer" ? facts.customer?.value : namedAccount(said);
  // What an operator has assigned is meant to differ.
  const { operator } = stored;
  return {
    paid: facts.paid ? "yes" : "no",
    amountMinor: stored.receivedMinor === undefined ? facts.quotedMinor : facts.receivedMinor,
    currency: facts.currency,
    refundedMinor,
    disputedMinor,
    product: operator?.product ? undefined : productText(product),
    account: operator?.account ? undefined : (owner ?? null),
  };
}

function invoiceFields(facts: InvoiceFacts): Fields {
  const { paid, amountPaidMinor, totalMinor, currency, subscriptionId, lines, copy, sale } = facts;
  const quantities = new Map<string, number>();
  for (const { price, quantity, proration } of lines ?? []) if (!proration) addTo(quantities, price, quantity);
  const billed = [...quantities].map(([price, quantity]) => `${quantity} × ${price}`);
  return {
    paid: paid ? "yes" : "no",
    amountMinor: amountPaidMinor,
    currency,
    subscription: paid && (subscriptionId ?? null),
    // With no total, credit notes take nothing, so they are not compared.
    creditedMinor: totalMinor === undefined ? undefined : creditedMinor(facts),
    lines: lines && subscriptionId && billed.sort().join(", "),
    product: totalMinor === undefined ? undefined : productText(sale?.product?.value),
    account: (copy ?? sale)?.account?.value,
  };
}

function subscriptionFields({ state, customer, operator }: SubscriptionFacts, stored = operator): Fields {
  const { status = null, prices, account = null } = state?.value ?? {};
  return {
    status,
    prices: prices?.join(", "),
    customer: customer?.value,
    account: stored?.account ? undefined : account,
  };
}

function differenceOf(subject: Subject, problem: Difference["problem"], purchase?: Purchase): Difference {
  const { grant, account, priceMinor = null, currency = null } = purchase ?? {};
  const owner = grant?.account ?? account ?? null;
  return { ...subject, problem, account: owner, amountMinor: priceMinor, currency, mismatches: [] };
}

type Sold = Subject & { readonly kind: "payment" | "invoice" };

const LOSS = /^(refunded|disputed|credited)/;

/** For one that has been granted here, or waits to be. */
function mismatchesIn(comparison: Comparison, stripe: StripeFacts, { kind, id }: Sold): Mismatch[] {
  const { books } = comparison;
  if (kind === "invoice")
    return mismatchesOf(invoiceFields(books.get(kind, id)?.facts ?? {}), invoiceFields(stripe.get(kind, id) ?? {}));
  const [stored = {}, listed = {}] = [books.get(kind, id)?.facts, stripe.get(kind, id)];
  return mismatchesOf(paymentFields(comparison, stored, stored), paymentFields(comparison, listed, stored));
}

/** For one that has given nothing here. */
function compareUnrecorded(comparison: Comparison, stripe: StripeFacts, subject: Sold): Verdict {
  const { rules, books, inChargeSinceMs } = comparison;
  const { kind, id } = subject;
  const listed = stripe.get("payment", id);
  const payment = listed && { ...listed, lineItems: listed.lineItems ?? books.get("payment", id)?.facts.lineItems };
  const facts = payment ?? stripe.get("invoice", id);
  const sessionId = payment?.sessionId;
  const isReversed = payment !== undefined && hasLoss(payment);
  const unlinked = isReversed && !namesSku(payment) && !sessionId && compareUnlinked(comparison, subject, payment);
  if (unlinked) return unlinked;
  // A refund of a sale that is older than the lists comes without the sale.
  if (!facts?.paid) return isReversed ? "unsure" : "other";
  if (paidSeconds(facts.paid) * 1000 < inChargeSinceMs) return "earlier";
  if (payment && sessionId !== undefined && !namesSku(payment) && !payment.lineItems) return "unsure";
  const { purchase } = alone(rules, { kind, id, facts } as Fact);
  return purchase?.ours ? { ...differenceOf(subject, "missing", purchase), sessionId } : "other";
}

function comparePurchase(comparison: Comparison, subject: Sold): Verdict {
  const { books, stripe } = comparison;
  const here = books.get(subject.kind, subject.id) && findPurchase(comparison, subject.id);
  if (here?.voided) return here.holder.kind === subject.kind ? "voided" : "part";
  const isWaiting = here && books.get(here.holder.kind, here.holder.id)?.waitingFor;
  const isRecorded = here && (stands(here.grant) || isWaiting || (here.ours && isAllLost(here)));
  // One that is all taken back, as the smoke test's is, leaves nothing to withdraw.
  if (!stripe) return isRecorded && !isAllLost(here) ? differenceOf(subject, "unknown", here) : "other";
  if (!isRecorded) return compareUnrecorded(comparison, stripe, subject);
  const isHolder = here.holder.kind === subject.kind;
  // A link and its refunds can be all that is stored of a subscription's payment.
  const mismatches = mismatchesIn(comparison, stripe, subject).filter(({ field }) => isHolder || LOSS.test(field));
  if (mismatches.length === 0) return !isHolder ? "part" : isWaiting ? "waiting" : "agreed";
  const { sessionId } = stripe.get("payment", subject.id) ?? {};
  return { ...differenceOf(subject, "differs", here), mismatches, sessionId };
}

/** Money has gone back on a payment that names no product. It may have paid one of our invoices. */
function compareUnlinked(comparison: Comparison, subject: Subject, payment: PaymentFacts): Verdict | undefined {
  const { books } = comparison;
  const stored = books.get("payment", subject.id);
  const wasAsked = stored?.askedAtMs?.invoices !== undefined || stored?.facts.invoices !== undefined;
  if (!payment.invoices) return wasAsked ? undefined : "unsure";
  const invoiceId = payment.invoices.find(({ id }) => books.get("invoice", id)?.grant)?.id;
  if (invoiceId === undefined) return undefined;
  const mismatches = [{ field: "invoice", here: null, stripe: invoiceId }];
  return { ...differenceOf(subject, "differs", findPurchase(comparison, invoiceId)), mismatches };
}

function compareSubscription({ rules, books, stripe, inChargeSinceMs }: Comparison, subject: Subject): Verdict {
  const { id } = subject;
  const stored = books.get("subscription", id);
  if (stored?.facts.voided?.value) return "voided";
  const as = (problem: Difference["problem"]): Difference => ({
    ...differenceOf(subject, problem),
    account: stored?.access?.account ?? null,
  });
  const counts = stored?.facts.state && (stored.access || stored.waitingFor);
  if (!stripe) return counts && !hasEnded(stored.facts.state?.value.status ?? "") ? as("unknown") : "other";
  const facts = stripe.get("subscription", id);
  if (!facts?.state) return stored ? "unsure" : "other";
  const mismatches = mismatchesOf(
    subscriptionFields(stored?.facts ?? {}),
    subscriptionFields(facts, stored?.facts.operator),
  );
  if (counts && mismatches.length > 0) return { ...as("differs"), mismatches };
  if (counts) return stored.waitingFor ? "waiting" : "agreed";
  const { status } = facts.state.value;
  if (hasEnded(status) || !alone(rules, { kind: "subscription", id, facts }).isMatched) return "other";
  // With no owner and no access to give, it has been recorded and is owed nothing.
  if (mismatches.length === 0 && !["trialing", "active", "past_due"].includes(status)) return "agreed";
  return !stored && (facts.createdSeconds ?? 0) * 1000 < inChargeSinceMs ? "earlier" : as("missing");
}

export function compare(comparison: Comparison, { kind, id }: Subject): Verdict {
  return kind === "subscription"
    ? compareSubscription(comparison, { kind, id })
    : comparePurchase(comparison, { kind, id });
}
