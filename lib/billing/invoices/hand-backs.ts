import type { Books } from "../books.js";
import type { Reader } from "../changes.js";
import type { InvoiceFacts } from "../facts.js";
import { overlap, spansOf } from "../grants/spans.js";
import type { Stock, Tally } from "../grants/take.js";
import type { BoughtItem, Item } from "../grants/terms.js";
import { grantsFor, type Piece } from "../grants/worth.js";
import { same } from "../merge.js";
import { share, sum } from "../money.js";
import { wasPaidBeforeCutOver } from "../purchase.js";
import type { InvoiceRow } from "../records.js";
import { historyOf, isKnownFromStart, rowsOf } from "./history.js";
import { isPricedTrial, itemOf, priceRowOf } from "./line.js";
import { stocksOf } from "./stock.js";
import type { Bought, MatchedTime, Returned } from "./time.js";

// Time is handed back on the terms on which it was bought, and comes off the grant that it gave.

/** A line as it was granted. Nothing if it gave no credits. */
export function grantedBy(books: Books, { invoiceId, position, line }: Bought): Item | undefined {
  const { facts = {}, grant, kept } = books.peek("invoice", invoiceId) ?? {};
  const terms = grant?.terms.find(({ price }) => price === line.price);
  if (!terms || (line.proration && !terms.interval)) return undefined;
  if (!kept && isPricedTrial(priceRowOf(books, facts, line), line)) return undefined;
  return itemOf(books, facts, position, line, terms);
}

/** Whether no paid ordinary line that is stored had begun by then, so that the records cannot say what was paid. */
function predatesRecords(books: Books, facts: InvoiceFacts, { subscriptionId, start }: Returned): boolean {
  const { lines = [], createdSeconds = 0 } = facts.subscriptionId === subscriptionId ? facts : {};
  const hadBegun = lines.some(
    ({ proration, period }) => !proration && period && period.start <= start && period.end > createdSeconds,
  );
  if (hadBegun || isKnownFromStart(books.get("subscription", subscriptionId)?.facts)) return false;
  return (historyOf(books, subscriptionId).firstStart ?? Infinity) > start;
}

/** Its share of its line's amount, so zero or less. */
function amountOf(part: Returned): number | undefined {
  const { line, start, end, quantity } = part;
  const whole = line.quantity * overlap(line.period ?? part, line.period ?? part);
  return line.amountMinor && share(line.amountMinor, quantity * (end - start), whole);
}

/** Stripe credits unused time even if it was never paid for. This is whether the invoice asks for next to nothing more. */
export function isPaidByUnpaidTime(books: Books, facts: InvoiceFacts, returned: readonly Returned[]): boolean {
  const unpaid = returned.filter((part) => !part.from && !predatesRecords(books, facts, part));
  const creditMinor = -sum(unpaid.map((part) => amountOf(part) ?? 0));
  // Stripe calls an amount that is too small to charge paid, and carries it over as a debt.
  const askedMinor = (facts.totalMinor ?? 0) + Math.min(0, facts.balance?.endMinor ?? 0);
  return unpaid.length > 0 && askedMinor <= creditMinor / 10;
}

/** Whether an invoice for the unpaid time may still be open, or has failed. */
export function mayBeOwed(books: Books, id: string, { bought, returned }: MatchedTime): boolean {
  return returned.some(({ from, line: { credited }, start }) => {
    if (from) return false;
    // Classic billing credits the plan of the moment, even one that took a paid plan's place with no proration.
    if (!credited) return !bought.some((each) => each.invoiceId !== id && each.start <= start && start < each.end);
    // An invoice that such credit paid is no debt of its own.
    const { time, backing } = books.peek("invoice", credited.invoiceId) ?? {};
    return time?.unbackedMinor === undefined ? !backing?.unbackedMinor : time.isOwed;
  });
}

/** `sold` has the invoice's own lines by position, on today's terms. Those are for time that no stored line gave. */
export function itemsHandedBack(
  { books, rules }: Reader,
  id: string,
  facts: InvoiceFacts,
  { bought, returned }: MatchedTime,
  sold: ReadonlyMap<number, Item>,
): { readonly items: Item[]; readonly bought: BoughtItem[] } {
  const isOld = ({ invoiceId }: Bought): boolean => wasPaidBeforeCutOver(books.peek("invoice", invoiceId), rules);
  const given = new Map<Bought | undefined, BoughtItem>();
  for (const each of bought) {
    const item = each.invoiceId === id ? sold.get(each.position) : grantedBy(books, each);
    if (item) given.set(each, { ...item, invoiceId: each.invoiceId, precedesCutOver: isOld(each) });
  }
  const items = returned.flatMap((part): Item | [] => {
    const { position, start, end, quantity } = part;
    const from = given.get(part.from);
    const isUnrecorded = !from && !!part.from && isOld(part.from);
    const item = part.from && !isUnrecorded ? from : sold.get(position);
    const priceMinor = amountOf(part);
    const predates = isUnrecorded || predatesRecords(books, facts, part);
    return item
      ? { ...item, line: position, quantity, period: { start, end }, proration: -1, priceMinor, from, predates }
      : [];
  });
  return { items, bought: [...given.values()] };
}

/** What a piece's own grant, and the others of its month, could not cover. */
export interface Excess {
  readonly piece: Piece;
  readonly amount: number;
  /** Credits were given for that month which no stored grant holds. */
  readonly predates: boolean;
}

/** Takes what is left of each hand-back after netting. */
export function takeHandBacks(
  books: Books,
  row: InvoiceRow,
  tally: Tally,
  pieces: readonly Piece[],
  bought: readonly BoughtItem[],
): Excess[] {
  const backs = pieces.filter(({ amount }) => amount < 0);
  const earlier = [...new Set(backs.map(({ item }) => item.subscriptionId ?? ""))].flatMap((subscriptionId) => {
    const giverIds = bought.flatMap((each) => (each.subscriptionId === subscriptionId ? each.invoiceId : []));
    return stocksOf(books, subscriptionId, rowsOf(books, giverIds), row);
  });
  const stocks = new Map([...earlier, ...tally.own()].map((stock) => [stock.credit.id, stock]));
  const stocksAt = (ids: readonly string[]): Stock[] => ids.flatMap((id) => stocks.get(id) ?? []);

  // Each takes from its own grant first, so that no other's excess gets there before it.
  const rests = backs.map(
    (piece) => [piece, tally.take(piece.unit, -piece.amount, stocksAt([piece.fromId ?? ""]))] as const,
  );
  return rests.flatMap(([piece, rest]) => {
    const { unit, span, item } = piece;
    const month = { start: Math.max(span.start, item.period?.start ?? 0), end: span.end };
    const idsOf = (each: BoughtItem): string[] =>
      each.subscriptionId === item.subscriptionId ? grantsFor(each.invoiceId, each, unit, month) : [];
    // An upgrade's grant is only what it added. The rest of that month is in the grants that it was netted with.
    const isAlike = (each: BoughtItem): number => Number(same(each.terms.expires, item.terms.expires));
    // Those end with it. A new period that only overlaps it would lose credits that last longer.
    const endsWithIt = (each: BoughtItem): number => Number(spansOf(each).some(({ end }) => end === span.end));
    const alikeFirst = bought.toSorted((a, b) => isAlike(b) - isAlike(a) || endsWithIt(b) - endsWithIt(a));
    const amount = rest > 0 ? tally.take(unit, rest, stocksAt(alikeFirst.flatMap(idsOf))) : 0;
    const isOlder = (each: BoughtItem): boolean => each.precedesCutOver && idsOf(each).some((id) => !stocks.has(id));
    return amount > 0 ? { piece, amount, predates: !!item.predates || bought.some(isOlder) } : [];
  });
}
