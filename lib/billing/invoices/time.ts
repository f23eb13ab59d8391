import type { Books } from "../books.js";
import type { Period } from "../calendar.js";
import type { InvoiceFacts, InvoiceLine } from "../facts.js";
import { overlap } from "../grants/spans.js";
import { sum } from "../money.js";
import type { InvoiceRecord, Sign } from "../records.js";
import { compareMoments, historyOf, invoicesSince, type Moment, rowOf, subscriptionsOf } from "./history.js";

// Which paid line each hand-back returns the time of. Nothing here knows the catalog.

export interface Stretch extends Period {
  readonly quantity: number;
}

/** An invoice's line that has a period. */
export interface TimeLine extends Stretch {
  readonly invoiceId: string;
  readonly position: number;
  readonly subscriptionId: string;
  readonly line: InvoiceLine;
}

export interface Bought extends TimeLine {
  readonly returned: Stretch[];
}

/** Part of a line that hands time back. With no `from`, no paid line covers it. */
export interface Returned extends TimeLine {
  readonly from?: Bought;
}

export interface MatchedTime {
  readonly signs: Sign[];
  /** What this invoice and the earlier ones bought of the time that it hands back, latest first. */
  readonly bought: readonly Bought[];
  readonly returned: readonly Returned[];
}

function timeLinesOf(invoiceId: string, { lines = [], subscriptionId = "" }: InvoiceFacts): TimeLine[] {
  return lines
    .flatMap((line, position) => {
      const { period, quantity } = line;
      const own = { invoiceId, position, subscriptionId: line.subscriptionId ?? subscriptionId, line, quantity };
      return period && quantity > 0 ? { ...own, ...period } : [];
    })
    .sort((a, b) => a.start - b.start);
}

const covers = (outer: Period, inner: Period): boolean => outer.start <= inner.start && inner.end <= outer.end;

function leftOf(bought: Bought, period: Period): number {
  const returned = bought.returned.filter((each) => covers(each, period));
  return covers(bought, period) ? bought.quantity - sum(returned.map(({ quantity }) => quantity)) : 0;
}

/** The period in parts, in each of which all of these stay the same. */
function partsOf(period: Period, bought: readonly Bought[]): Period[] {
  const edges = bought.flatMap((each) => [each, ...each.returned]).flatMap(({ start, end }) => [start, end]);
  const cuts = [...new Set(edges.filter((edge) => edge > period.start && edge < period.end))].sort((a, b) => a - b);
  return [period.start, ...cuts].map((start, position) => ({ start, end: cuts[position] ?? period.end }));
}

/** The lines that it may hand back, best first: one that Stripe names, and then the latest. */
function candidatesFor(back: TimeLine, bought: readonly Bought[]): Bought[] {
  const isNamed = ({ line }: Bought): number =>
    Number(!!line.ids?.some((id) => back.line.credited?.lineIds.includes(id)));
  return bought
    .filter(({ subscriptionId, line }) => subscriptionId === back.subscriptionId && line.price === back.line.price)
    .filter(
      // The seats that a change buys are not those that it hands back, unless a second change undid it.
      ({ invoiceId, start, quantity }) =>
        invoiceId !== back.invoiceId || start < back.start || quantity === back.quantity,
    )
    .sort((a, b) => isNamed(b) - isNamed(a));
}

function match(back: TimeLine, candidates: readonly Bought[]): Returned[] {
  return partsOf(back, candidates).flatMap((period) => {
    let wanted = back.quantity;
    const covered = candidates.flatMap((from) => {
      const quantity = Math.min(wanted, leftOf(from, period));
      wanted -= quantity;
      return quantity > 0 ? { ...back, ...period, quantity, from } : [];
    });
    return wanted > 0 ? [...covered, { ...back, ...period, quantity: wanted }] : covered;
  });
}

function handBack(parts: Returned[]): Returned[] {
  for (const part of parts) part.from?.returned.push(part);
  return parts;
}

/** Adds an invoice's lines to `bought`, and returns what they hand back. */
function play(bought: Bought[], lines: readonly TimeLine[], signs: readonly Sign[]): Returned[] {
  for (const line of lines) if (signs[line.position] === 1) bought.unshift({ ...line, returned: [] });
  return lines.flatMap((back) =>
    signs[back.position] === -1 ? handBack(match(back, candidatesFor(back, bought))) : [],
  );
}

/** Only right within the period, since the invoices that lie outside it are not read. */
function boughtIn(books: Books, subscriptionId: string, period: Period, until?: Moment): Bought[] {
  const bought: Bought[] = [];
  for (const row of invoicesSince(books, subscriptionId, period.start)) {
    const isRead = overlap(row, period) > 0 && (!until || compareMoments(row, until) < 0);
    const { facts = {}, time } = (isRead && books.peek("invoice", row.id)) || {};
    const lines = timeLinesOf(row.id, facts).filter((line) => line.subscriptionId === subscriptionId);
    play(bought, lines, time?.signs ?? []);
  }
  return bought;
}

export function matchTime(books: Books, id: string, record: InvoiceRecord): MatchedTime {
  const { facts } = record;
  const lines = timeLinesOf(id, facts);
  const signs = (facts.lines ?? []).map((): Sign => 0);
  for (const { position, line } of lines) signs[position] = line.proration ? (line.sign ?? 0) : line.free ? 0 : 1;
  const backs = lines.filter(({ line }) => line.proration && line.sign !== 1);
  const period = { start: backs[0]?.start ?? 0, end: Math.max(...backs.map(({ end }) => end)) };
  const bought = (backs.length > 0 ? subscriptionsOf(facts) : []).flatMap((subscriptionId) =>
    boughtIn(books, subscriptionId, period, rowOf(id, record)),
  );
  const returned = play(bought, lines, signs);
  const zeros = backs.filter(({ line }) => line.sign === 0);
  return { signs, bought, returned: [...returned, ...playZeros(bought, zeros, signs)] };
}

/**
 * Under a coupon of 100% a proration has no sign. It hands time back if its price, quantity and period match time that
 * was bought, and then the others buy. A trial's match nothing, so they count for nothing.
 */
function playZeros(bought: Bought[], zeros: readonly TimeLine[], signs: Sign[]): Returned[] {
  const returned: Returned[] = [];
  for (const start of new Set(zeros.map((zero) => zero.start))) {
    const change = zeros.filter((zero) => zero.start === start);
    // Where Stripe says which lines hand time back, the others do not, though they may match time that was bought.
    const named = change.filter(({ line }) => line.credited);
    for (const zero of named.length > 0 ? named : change) {
      const alike = candidatesFor(zero, bought).filter(
        ({ quantity }) => zero.line.credited || quantity === zero.quantity,
      );
      const parts = match(zero, alike);
      if (parts.some(({ from }) => !from)) continue;
      returned.push(...handBack(parts));
      signs[zero.position] = -1;
    }
    const buying = change.filter(({ position, line }) => signs[position] === 0 && !line.credited);
    bought.unshift(...buying.map((zero) => ({ ...zero, returned: [] })));
    for (const { position } of buying) signs[position] = 1;
  }
  if (returned.length === 0) for (const { position } of zeros) signs[position] = 0;
  return returned;
}

export interface PaidLine extends Pick<InvoiceLine, "price" | "product" | "quantity" | "free">, Period {
  readonly invoiceId: string;
}

/**
 * What was last paid for: the lines that run past this time, or else that end last, each without what was handed back.
 * A line of zero is one only if it granted. Nothing at all while no paid invoice with periods is stored.
 */
export function paidLines(books: Books, subscriptionId: string, seconds: number): PaidLine[] | undefined {
  const { firstStart, lastBought } = historyOf(books, subscriptionId);
  if (!lastBought) return firstStart === undefined ? undefined : [];
  const period = { start: Math.min(seconds, lastBought.end - 1), end: Infinity };
  const lines = boughtIn(books, subscriptionId, period).flatMap((bought): PaidLine | [] => {
    const last = partsOf(bought, [bought]).findLast((part) => leftOf(bought, part) > 0);
    const { invoiceId, start } = bought;
    const { price, product, free } = bought.line;
    return last ? { invoiceId, price, product, free, quantity: leftOf(bought, last), start, end: last.end } : [];
  });
  const lastEnd = Math.max(...lines.map(({ end }) => end));
  return lines.filter(({ end }) => end > seconds || end === lastEnd);
}
