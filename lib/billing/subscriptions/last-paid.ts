import type { Books } from "../books.js";
import type { Reader } from "../changes.js";
import type { InvoiceLine, PriceRow, SubscriptionFacts } from "../facts.js";
import { historyOf, invoicesSince, isKnownFromStart } from "../invoices/history.js";
import { invoicePurchase } from "../invoices/invoice.js";
import { type PaidLine, paidLines } from "../invoices/time.js";
import { priceOf } from "../money.js";
import { paidSeconds } from "../purchase.js";
import type { InvoiceMark, SubscriptionRecord } from "../records.js";

// What a subscription's invoices say about its access. It reads only the latest few, however many there are.

/** Longer than any bank debit takes, and as long as the usual terms. */
const COLLECTION_SECONDS = 30 * 86_400;

export interface LastPaid extends PaidLine {
  /** It ends last, or it was running when the latest billed period ended and the subscription still has its price. */
  readonly awaitsRenewal: boolean;
}

export function priceIn({ prices }: SubscriptionFacts, price: string): Partial<PriceRow> {
  return prices?.find(({ id }) => id === price) ?? {};
}

/** Whether a chargeback holds all that was paid of the latest invoice that has an ordinary line and took a payment. */
export function isChargedBack(reader: Reader, subscriptionId: string): boolean {
  const { id } = historyOf(reader.books, subscriptionId).lastCharged ?? {};
  const invoice = id !== undefined && reader.books.get("invoice", id);
  if (!invoice) return false;
  const { disputedMinor, lostMinor } = invoice.grant ?? invoicePurchase(reader, id, invoice);
  return disputedMinor > 0 && Math.max(disputedMinor, lostMinor) >= (invoice.facts.amountPaidMinor ?? 0);
}

function hasFailedSincePaid(books: Books, id: string, { failedSeconds = -1 }: SubscriptionFacts): boolean {
  const { lastCharged } = historyOf(books, id);
  return failedSeconds >= paidSeconds(lastCharged && books.peek("invoice", lastCharged.id)?.facts.paid);
}

/**
 * Stripe credits unused time even if its invoice was declined, pays later invoices from that credit, and then calls the
 * subscription active. This is whether its latest invoice was paid so, with no money at all.
 */
export function restsOnUnpaidCredit(books: Books, subscriptionId: string, record: SubscriptionRecord): boolean {
  const { unpaidCredits = [], rows, lastOrdinary } = historyOf(books, subscriptionId);
  if (unpaidCredits.length === 0 && record.balanceSinceSeconds === undefined) return false;
  const { id = "", at = 0 } = rows.at(-1) ?? {};
  const { facts = {}, time, backing } = books.peek("invoice", id) ?? {};
  const credits = unpaidCredits.flatMap((creditId) => books.peek("invoice", creditId) ?? []);
  // With no invoice that the buyer could pay, they are not to blame for Stripe's credit.
  const isOwed = backing?.owedSinceSeconds !== undefined || credits.some((credit) => credit.time?.isOwed);
  const hasFailed = credits.length > 0 && hasFailedSincePaid(books, subscriptionId, record.facts);
  if (!isOwed && !hasFailed) return false;
  if (unpaidCredits.includes(id)) return true;
  if ((facts.totalMinor ?? 0) <= 0 || facts.amountPaidMinor || time?.signs.some(Boolean)) return false;
  if (id === lastOrdinary?.id || !paidLines(books, subscriptionId, at)?.some(({ end }) => end > at)) return true;
  // A buyer who has paid for the running period is trusted with a second try of the upgrade that was declined.
  const credited = credits.flatMap((credit) => credit.facts.lines ?? []);
  const wasDeclined = (price: string): boolean => credited.some((line) => line.sign === -1 && line.price === price);
  return facts.lines?.some(({ sign, price }) => sign === 1 && !wasDeclined(price)) ?? false;
}

/**
 * Until when the time that such credit is for may yet be paid, by a bank debit that is under way or an invoice on terms.
 * Stripe calls neither a failure. Zero if a payment has failed since the last one came.
 */
export function collectedUntil(books: Books, id: string, facts: SubscriptionFacts): number {
  if (hasFailedSincePaid(books, id, facts)) return 0;
  const { unpaidCredits = [], lastCharged, rows } = historyOf(books, id);
  const since = lastCharged?.at ?? 0;
  const first = invoicesSince(books, id, since).find((row) => row.at >= since && unpaidCredits.includes(row.id));
  const ofCustomer = books.peek("invoice", rows.at(-1)?.id ?? "")?.backing?.owedSinceSeconds;
  const starts = [first?.at ?? [], ofCustomer ?? []].flat();
  return starts.length > 0 ? Math.min(...starts) + COLLECTION_SECONDS : 0;
}

function ordinaryLinesOf(books: Books, invoiceId: string | undefined): InvoiceLine[] {
  const lines = (invoiceId !== undefined && books.peek("invoice", invoiceId)?.facts.lines) || [];
  return lines.filter(({ recurring, proration }) => recurring && !proration);
}

/** Whether the periods that its latest payment was for were not stored. */
export function isLastPaymentUndated(books: Books, id: string): boolean {
  return ordinaryLinesOf(books, historyOf(books, id).lastCharged?.id).some(({ period }) => !period);
}

/**
 * The paid lines that run past `now` or await their renewal, but for a trial's and what was handed back. Nothing at all
 * while no paid invoice with periods is stored.
 */
export function lastPaidFor(books: Books, id: string, facts: SubscriptionFacts, now: number): LastPaid[] | undefined {
  const isMetered = ({ price }: PaidLine): boolean => priceIn(facts, price).metered === true;
  const isTrial = ({ price, free, start }: PaidLine): boolean =>
    start < Math.max(priceIn(facts, price).trialOffer?.end ?? 0, (free && facts.schedule?.value.trialEnd) || 0);
  const { lastOrdinary, lastCharged } = historyOf(books, id);
  const datedIn = ({ id: invoiceId }: InvoiceMark): PaidLine[] =>
    ordinaryLinesOf(books, invoiceId).flatMap(({ period, ...line }) =>
      period ? { ...line, ...period, invoiceId } : [],
    );
  const billed = lastOrdinary ? datedIn(lastOrdinary) : [];
  // Items can have periods of their own, so a month that awaits its renewal need not end last.
  const ends = billed.flatMap((line) => (isMetered(line) ? [] : line[isTrial(line) ? "start" : "end"] - 1));
  const since = Math.min(now, ...ends);
  const bought = paidLines(books, id, since) ?? (isKnownFromStart(facts) && []);
  if (!bought) return undefined;

  // A plan that costs nothing, and usage that was paid for, buy no time and are the buyer's all the same.
  const free = billed.filter((line) => !isMetered(line) && line.free && line.quantity > 0);
  const latest = lastOrdinary && books.peek("invoice", lastOrdinary.id);
  const isUnbacked = latest && (latest.backing?.unbackedMinor ?? -1) >= priceOf(latest.facts);
  const lastPaid = isUnbacked ? lastCharged : lastOrdinary;
  const usage = lastPaid ? datedIn(lastPaid).filter((line) => isMetered(line) && !line.free) : [];
  const lines = [...bought, ...free, ...usage].filter((line) => !isTrial(line));
  const lastEnd = Math.max(...lines.map(({ end }) => end));
  return lines.flatMap((line) => {
    const isStillItem = facts.state?.value.prices?.includes(line.price) && (line.end > since || isMetered(line));
    const awaitsRenewal = line.end === lastEnd || !!isStillItem;
    return awaitsRenewal || line.end > now ? { ...line, awaitsRenewal } : [];
  });
}
