import type { DraftDecision, Reader } from "../changes.js";
import type { InvoiceFacts, InvoiceLine, PriceRow } from "../facts.js";
import type { BoughtItem, Item, Pricing } from "../grants/terms.js";
import { compareText } from "../merge.js";
import type { InvoiceRecord, InvoiceTime, Sign, Terms } from "../records.js";
import { grantedBy, isNeverPaid, itemsHandedBack } from "./hand-backs.js";
import { isPricedTrial, itemOf, priceRowOf } from "./line.js";
import { matchTime } from "./time.js";

// From a subscription invoice's lines to the items that grant.

export interface MatchedLines {
  readonly items: Item[];
  /** Those of its lines, which are fixed even while they count for nothing. */
  readonly terms: Terms[];
  /** Whether any line is in the catalog, even one that grants nothing. */
  readonly anyMatches: boolean;
  /** Whether it hands back time for which an earlier invoice gave credits. */
  readonly takesCredits: boolean;
  /** Prices of which it is not known yet how long their interval is, or whether they are metered. */
  readonly unknownPrices: string[];
  /** The `period` records of its lines of zero that grant. */
  readonly freePeriods: string[];
  readonly time?: InvoiceTime;
  /** The lines that bought the time which it hands back, latest first. */
  readonly bought: readonly BoughtItem[];
}

/** With the interval that a proration is a share of, if that is known. */
function withInterval(terms: Terms, { proration, period }: InvoiceLine, price: Partial<PriceRow>): Terms {
  if (!proration || !period || terms.interval) return terms;
  return { ...terms, interval: terms.every ? { months: 1 } : price.interval };
}

export function matchLines(reader: Reader, id: string, record: InvoiceRecord, pricing: Pricing): MatchedLines {
  const { facts } = record;
  const { lines = [], totalMinor = 0, createdSeconds = 0 } = facts;
  const time = matchTime(reader.books, id, record);
  const { signs, returned } = time;
  // Stripe credits unused time even if it was never paid for. Then nothing that this credit pays for counts.
  const counts = totalMinor >= 0 || !returned.some((part) => isNeverPaid(reader, facts, part));
  const [sold, unknown, freePeriods] = [new Map<number, Item>(), new Set<string>(), [] as string[]];
  let anyMatches = false;

  for (const [position, line] of lines.entries()) {
    const { quantity, period, proration, free, recurring, sign } = line;
    const price = priceRowOf(reader, facts, line);
    if (price.metered) signs[position] = 0;
    // More seats of a plan that has left the catalog are sold on the terms of those that they replace.
    const replaced = returned.find(({ from }) => proration && from?.line.price === line.price)?.from;
    const terms = pricing.ofPrice(line) ?? (replaced && grantedBy(reader, replaced)?.terms);
    if (!terms || (facts.standsAlone && !proration)) continue;
    anyMatches = true;
    if (quantity === 0 || price.metered || isPricedTrial(price, line)) continue;
    if (!proration && free && (!terms.grantsWhenFree || sign === -1)) continue;
    // A line does not say that it is metered, but one that is bills in arrears.
    const mayBeMetered =
      recurring && !proration && period && period.end <= createdSeconds && price.metered === undefined;
    if (mayBeMetered && pricing.isOpen && terms.credits.length > 0) {
      unknown.add(line.price);
      continue;
    }
    if (!proration && free && period && counts) {
      const freePeriod = JSON.stringify([facts.subscriptionId, line.price, period.end]);
      if (!isFirstIn(reader, freePeriod, id, facts)) continue;
      freePeriods.push(freePeriod);
      signs[position] = 1;
    }
    sold.set(position, itemOf(reader, facts, position, line, withInterval(terms, line, price)));
  }

  const handed = itemsHandedBack(reader, id, facts, time, sold);
  const buying = [...sold].flatMap(([position, item]) => (item.proration && signs[position] === 1 ? item : []));
  const prorations = counts ? [...buying, ...handed.items].filter(({ terms }) => terms.credits.length > 0) : [];
  for (const { terms, from } of prorations) if (!from && !terms.interval) unknown.add(terms.price ?? "");
  const reaches = returned.some(({ from }) => !from) || undefined;
  return {
    // All the prorations count or none does, since one side of a plan change alone would be wrong.
    items: [
      ...[...sold.values()].filter(({ proration }) => counts && !proration),
      ...(unknown.size > 0 ? [] : prorations),
    ],
    terms: [...sold.values()].map(({ terms }) => terms),
    anyMatches,
    takesCredits: handed.items.some(({ from }) => from && from.invoiceId !== id),
    unknownPrices: [...unknown],
    freePeriods,
    time: counts ? { signs, reaches } : { signs: signs.map((): Sign => 0), reaches, unbackedMinor: -totalMinor },
    bought: handed.bought,
  };
}

/** Each change during a trial makes another invoice of zero for the same period. Only the earliest one grants. */
function isFirstIn({ books }: Reader, freePeriod: string, id: string, { createdSeconds = 0 }: InvoiceFacts): boolean {
  const first = books.get("period", freePeriod);
  return !first || (createdSeconds - first.createdSeconds || compareText(id, first.invoiceId)) <= 0;
}

/** Returns the later invoices that had these periods until now. Their grants must be withdrawn. */
export function claimFreePeriods(
  { books }: DraftDecision,
  invoiceId: string,
  facts: InvoiceFacts,
  periods: readonly string[],
): string[] {
  return periods.flatMap((period) => {
    const former = books.get("period", period)?.invoiceId;
    books.putIfChanged("period", period, { invoiceId, createdSeconds: facts.createdSeconds ?? 0 });
    return former === undefined || former === invoiceId ? [] : former;
  });
}
