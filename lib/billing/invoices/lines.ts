import type { Books } from "../books.js";
import type { Reader } from "../changes.js";
import type { InvoiceLine, PriceRow } from "../facts.js";
import { type BoughtItem, entryOf, type Item, type Pricing, pricingOf } from "../grants/terms.js";
import { isSettled, type Purchase, wasPaidBeforeCutOver } from "../purchase.js";
import type { InvoiceRecord, Sign, Terms } from "../records.js";
import { itemsNamed, productOf } from "../sales/one-off.js";
import { grantedBy, isPaidByUnpaidTime, itemsHandedBack, mayBeOwed } from "./hand-backs.js";
import { compareMoments, invoicesSince, rowOf } from "./history.js";
import { isPricedTrial, itemOf, priceRowOf } from "./line.js";
import { type MatchedTime, matchTime } from "./time.js";

// From a subscription invoice's lines to the items that grant.

/** What an invoice sells, whoever it is for and whatever has been refunded. */
export interface Contents
  extends Pick<Purchase, "items" | "terms" | "ours" | "lacks">,
    Pick<InvoiceRecord, "time" | "kept"> {
  /** False if it is of the kind that a person should look at, and replay once the catalog has it. */
  readonly matched: boolean;
  /** Prices of which it is not known yet how long their interval is, or whether they are metered. */
  readonly unknownPrices?: readonly string[];
  /** The lines that bought the time which it hands back, latest first. */
  readonly bought?: readonly BoughtItem[];
}

export function contentsOf(reader: Reader, id: string, record: InvoiceRecord): Contents {
  const { books, requests } = reader;
  const { facts, grant } = record;
  const { lines, totalMinor = 0, amountPaidMinor = 0 } = facts;
  if (!lines) return { items: [], ours: true, matched: true, lacks: "api_key" };
  if (isKept(reader, id, record)) return asKept(reader, record);
  const stored = books.stored("invoice", id);
  const settled = isSettled(stored, stored?.facts.lines !== undefined);
  // With no grant, today's catalog is asked even of a settled invoice, to tell a trial's from an unmatched one.
  const pricing = pricingOf(reader, [id], grant ? [grant] : [], settled && grant !== undefined);

  const matchedTime = matchTime(books, id, record);
  const { signs, returned } = matchedTime;
  const { sold, unknown, anyMatches } = linesSold(books, id, record, pricing, matchedTime);
  const handed = itemsHandedBack(reader, id, facts, matchedTime, sold);
  const counts = !isPaidByUnpaidTime(books, facts, returned);
  const reaches = returned.some(({ from }) => !from) || undefined;
  const unbackedMinor = Math.max(0, -totalMinor);
  const isOwed = (!counts && mayBeOwed(books, id, matchedTime)) || undefined;
  const time = counts ? { signs, reaches } : { signs: signs.map((): Sign => 0), reaches, unbackedMinor, isOwed };

  const buying = [...sold].flatMap(([position, item]) => (item.proration && signs[position] === 1 ? item : []));
  const prorations = counts ? [...buying, ...handed.items].filter(({ terms }) => terms.credits.length > 0) : [];
  for (const { terms, from } of prorations) if (!from && !terms.interval) unknown.add(terms.price ?? "");
  const product = facts.standsAlone && productOf(facts);
  const named = product ? itemsNamed(pricing, product) : { items: [] };
  const items = [
    ...[...sold.values()].filter(({ proration }) => counts && !proration),
    // All the prorations count or none does, since one side of a plan change alone would be wrong.
    ...(unknown.size > 0 ? [] : prorations),
    ...named.items.map((item) => ({ ...item, line: lines.length })),
  ];

  // A trial's invoice is no sale. One of prorations alone is, and stays so when its prices leave the catalog.
  const sells = items.length + unknown.size > 0 || !!product || (anyMatches && (amountPaidMinor > 0 || !counts));
  // Time that gave credits is handed back whenever that becomes known.
  const takesCredits = handed.items.some(({ from }) => from && from.invoiceId !== id);
  const staysUnmatched = settled && !grant && !requests?.reopened.has(id) && !takesCredits;
  if (sells && staysUnmatched) return { items: [], ours: false, matched: false, time };
  const ours = sells || grant !== undefined;
  // Its lines' terms are fixed even while they count for nothing.
  const terms = [...sold.values()].map((item) => item.terms);
  const lacks = unknown.size > 0 ? "interval" : named.lacks;
  return {
    items,
    terms,
    ours,
    matched: ours || anyMatches,
    lacks,
    unknownPrices: [...unknown],
    time,
    bought: handed.bought,
  };
}

/** By position, on the terms of its pricing. It corrects the signs of metered lines, and of lines of zero that grant. */
function linesSold(
  books: Books,
  id: string,
  record: InvoiceRecord,
  pricing: Pricing,
  { signs, returned }: MatchedTime,
): { sold: Map<number, Item>; unknown: Set<string>; anyMatches: boolean } {
  const { lines = [], createdSeconds = 0, standsAlone } = record.facts;
  const [sold, unknown] = [new Map<number, Item>(), new Set<string>()];
  let anyMatches = false;
  for (const [position, line] of lines.entries()) {
    const { quantity, period, proration, free, recurring, sign } = line;
    const price = priceRowOf(books, record.facts, line);
    if (price.metered) signs[position] = 0;
    // More seats of a plan that has left the catalog are sold on the terms of those that they replace.
    const replaced = returned.find(({ from }) => proration && from?.line.price === line.price)?.from;
    const terms = pricing.ofPrice(line) ?? (replaced && grantedBy(books, replaced)?.terms);
    if (!terms || (standsAlone && !proration)) continue;
    anyMatches = true;
    if (quantity === 0 || price.metered || isPricedTrial(price, line)) continue;
    if (!proration && free && (!terms.grantsWhenFree || sign === -1)) continue;
    // A line does not say that it is metered, but one that is bills in arrears.
    const isInArrears = recurring && !proration && period && period.end <= createdSeconds;
    if (isInArrears && price.metered === undefined && pricing.isOpen && terms.credits.length > 0) {
      unknown.add(line.price);
      continue;
    }
    if (!proration && free && period) {
      if (wasGivenFree(books, id, record, line.price, period.end)) continue;
      signs[position] = 1;
    }
    // A coupon of 100% that began in mid-period: paid time is handed back, and what replaces it costs nothing.
    const replacesPaidTime = returned.some((back) => back.line.sign === -1 && back.start === period?.start);
    if (proration && signs[position] === 0 && !line.credited && replacesPaidTime) {
      if (price.costs || (price.tiered && record.facts.hasCoupon)) signs[position] = 1;
      else if (!price.interval && terms.credits.length > 0) unknown.add(line.price);
    }
    sold.set(position, itemOf(books, record.facts, position, line, withInterval(terms, line, price)));
  }
  return { sold, unknown, anyMatches };
}

/** With the interval that a proration is a share of, if that is known. */
function withInterval(terms: Terms, { proration, period }: InvoiceLine, price: Partial<PriceRow>): Terms {
  if (!proration || !period || terms.interval) return terms;
  return { ...terms, interval: terms.every ? { months: 1 } : price.interval };
}

/** Each change during a trial makes another invoice of zero for the same period. Only the earliest one grants. */
function wasGivenFree(books: Books, id: string, record: InvoiceRecord, price: string, end: number): boolean {
  const own = rowOf(id, record);
  return invoicesSince(books, record.facts.subscriptionId ?? "", end).some((row) => {
    const { facts, grant } = (compareMoments(row, own) < 0 && books.peek("invoice", row.id)) || {};
    const lines = facts?.lines?.filter((line) => line.price === price && line.period?.end === end) ?? [];
    const isGiven = grant?.terms.some((terms) => terms.price === price && terms.grantsWhenFree);
    return isGiven && lines.some(({ sign, proration }) => sign === 0 && !proration);
  });
}

/**
 * What an earlier release settled stands until a person reprices it. A replay reopens it only if that would bring a new
 * price, its prorations, or the months of a year that was paid before the cut-over.
 */
function isKept({ rules, requests }: Reader, id: string, record: InvoiceRecord): boolean {
  const { facts, grant, kept } = record;
  if (!kept || !requests?.reopened.has(id)) return kept !== undefined;
  if (requests.repriced.has(id) || wasPaidBeforeCutOver(record, rules)) return false;
  return !facts.lines?.some((line) => {
    const terms = grant?.terms.find(({ price }) => price === line.price);
    const entry = entryOf(rules.catalog, line);
    if (line.proration) return entry?.credits.length && line.sign && !terms?.interval;
    return entry && !terms && (!line.free || entry.grantsWhenFree);
  });
}

/** As it was settled. Its worth is stored, so its items only say what was bought. */
function asKept({ rules }: Reader, { facts, grant, kept }: InvoiceRecord): Contents {
  const time = kept && { signs: kept.signs };
  const items = (facts.lines ?? []).flatMap(({ price, quantity, proration, free, recurring }, position): Item | [] => {
    const terms = grant?.terms.find((each) => each.price === price);
    const isListed = grant?.items.some((item) => item.sku === terms?.sku) || grant?.account === undefined;
    const counts = terms && isListed && !proration && quantity > 0 && (!free || terms.grantsWhenFree);
    return counts ? { terms, quantity, line: position, entitles: !recurring } : [];
  });
  const isTrial = facts.lines?.some((line) => line.free && entryOf(rules.catalog, line)) ?? false;
  return { items, time, kept, ours: grant !== undefined, matched: grant !== undefined || isTrial };
}
