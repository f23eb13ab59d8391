import type { Reader, Rules } from "../changes.js";
import type { SubscriptionFacts } from "../facts.js";
import { entryOf } from "../grants/terms.js";
import type { PaidLine } from "../invoices/time.js";
import { compareText } from "../merge.js";
import { paidSeconds } from "../purchase.js";
import type { Plan, SubscriptionRecord, Terms } from "../records.js";
import {
  collectedUntil,
  isChargedBack,
  isLastPaymentUndated,
  lastPaidFor,
  priceIn,
  restsOnUnpaidCredit,
} from "./last-paid.js";

// Through which prices a subscription gives access, and until when.

type Paid = PaidLine & Pick<Plan, "untilSeconds">;

const NEVER = Number.MAX_SAFE_INTEGER;

/** Stripe then voids the invoice, and leaves the subscription active. */
export function failedFirstDebit({ facts, lastInvoiceId }: SubscriptionRecord): boolean {
  return facts.firstInvoiceVoid === true && lastInvoiceId === undefined;
}

function isBarred({ access }: Rules, record: SubscriptionRecord): boolean {
  const { voided, schedule } = record.facts;
  return failedFirstDebit(record) || !!voided?.value || (!!schedule?.value.paused && !access.paused);
}

/** Whether its status alone would give it its items. */
export function isRunning(rules: Rules, record: SubscriptionRecord): boolean {
  const status = record.facts.state?.value.status;
  const runs = status === "trialing" || status === "active" || (status === "past_due" && rules.access.pastDue);
  return runs && !isBarred(rules, record);
}

export function entryOfPrice({ catalog }: Rules, facts: SubscriptionFacts, price: string): ReturnType<typeof entryOf> {
  return entryOf(catalog, { price, product: priceIn(facts, price).product });
}

/** A cut-off list neither grants nor revokes, so the latest whole one stands. */
function pricesNow({ facts, access }: SubscriptionRecord): readonly string[] {
  const listed = facts.state?.value.prices ?? facts.items?.value.map(({ price }) => price);
  return listed ?? access?.terms.flatMap(({ price }) => price ?? []) ?? [];
}

/** Today's catalog, so that a plan can gain an entitlement. A price that has left it keeps its last terms. */
export function termsNow(rules: Rules, record: SubscriptionRecord): Terms[] {
  const { facts, access } = record;
  return pricesNow(record).flatMap((price) => {
    const known = entryOfPrice(rules, facts, price) ?? access?.terms.find((each) => each.price === price);
    return known ? { sku: known.sku, price, credits: [], entitlements: known.entitlements, limits: known.limits } : [];
  });
}

/** Even a price that is not in the catalog, since a deploy may put it there. */
function plansOfItems(rules: Rules, record: SubscriptionRecord): Plan[] {
  const { facts } = record;
  const terms = termsNow(rules, record);
  return pricesNow(record).flatMap((price) => {
    const { product, metered } = priceIn(facts, price);
    const { entitlements = [], limits } = terms.find((each) => each.price === price) ?? {};
    // A metered price is billed by its use, whatever its quantity.
    const isEmpty = facts.items?.value.find((item) => item.price === price)?.quantity === 0 && !metered;
    return isEmpty ? [] : { price, product, entitlements, limits };
  });
}

/** One for each price. A price that has left the catalog has its last entitlements, or else those that were paid for. */
function plansOfLines({ rules, books }: Reader, { access }: SubscriptionRecord, lines: readonly Paid[]): Plan[] {
  const longestLast = lines.toSorted((a, b) => (a.untilSeconds ?? NEVER) - (b.untilSeconds ?? NEVER));
  return [...new Map(longestLast.map((line) => [line.price, line])).values()].map((line) => {
    const { price, product, quantity, untilSeconds, invoiceId } = line;
    const former = [access?.plans, access?.terms, books.peek("invoice", invoiceId)?.grant?.terms];
    const known = entryOf(rules.catalog, line) ?? former.flat().find((each) => each?.price === price);
    return { price, product, entitlements: known?.entitlements ?? [], limits: known?.limits, quantity, untilSeconds };
  });
}

/** The rules have no clock, so this is the latest time that is known to have come. */
function nowOf({ state, reachedSeconds = 0, clockSeconds = 0 }: SubscriptionFacts): number {
  return Math.max(state?.atSeconds ?? 0, reachedSeconds, clockSeconds);
}

/**
 * What was last paid for, so that a declined upgrade stays on its old plan and a trial that never paid has none. It ends
 * with its time, unless it `mayOutlast` that.
 */
function plansLastPaid(
  reader: Reader,
  id: string,
  record: SubscriptionRecord,
  mayOutlast: (price: string) => boolean,
): Plan[] {
  const now = nowOf(record.facts);
  const paid = lastPaidFor(reader.books, id, record.facts, now);
  const lines = (paid ?? []).flatMap((line) => {
    if (line.awaitsRenewal && mayOutlast(line.price)) return line;
    const paidAt = paidSeconds(reader.books.peek("invoice", line.invoiceId)?.facts.paid);
    return line.end > Math.max(now, paidAt) ? { ...line, untilSeconds: line.end } : [];
  });
  // Where the records cannot tell, the subscriber may well have paid.
  const isUnknown = !paid || isLastPaymentUndated(reader.books, id);
  const trusted = isUnknown ? plansOfItems(reader.rules, record).filter(({ price }) => mayOutlast(price)) : [];
  return trusted.length > 0 ? trusted : plansOfLines(reader, record, lines);
}

function plansOnCredit(reader: Reader, id: string, record: SubscriptionRecord): Plan[] {
  const paid = plansLastPaid(reader, id, record, (price) => pricesNow(record).includes(price));
  const untilSeconds = collectedUntil(reader.books, id, record.facts);
  const trusted = untilSeconds > nowOf(record.facts) ? plansOfItems(reader.rules, record) : [];
  const added = trusted.filter(({ price }) => !paid.some((plan) => plan.price === price));
  return [...paid, ...added.map((plan) => ({ ...plan, untilSeconds }))];
}

function plansByStatus(reader: Reader, id: string, record: SubscriptionRecord): Plan[] {
  const { state, cancelReason } = record.facts;
  const status = state?.value.status;
  if (status === "active" && restsOnUnpaidCredit(reader.books, id, record)) return plansOnCredit(reader, id, record);
  if (status === "active" || status === "trialing") return plansOfItems(reader.rules, record);
  if (status === "past_due") return plansLastPaid(reader, id, record, () => reader.rules.access.pastDue);
  // When Stripe gives up on an invoice, time that is paid runs on: a year whose upgrade failed, or that invoice's own.
  const isGivenUp = status === "unpaid" || (status === "canceled" && cancelReason === "payment_failed");
  return isGivenUp ? plansLastPaid(reader, id, record, () => false) : [];
}

export function plansDue(reader: Reader, id: string, record: SubscriptionRecord): Plan[] {
  const plans = isBarred(reader.rules, record) ? [] : plansByStatus(reader, id, record);
  return plans.length > 0 && isChargedBack(reader, id) ? [] : plans.sort((a, b) => compareText(a.price, b.price));
}
