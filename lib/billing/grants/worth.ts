import { midnightAfter } from "../../config/midnight.js";
import type { GrantTerms } from "../../credits/grant.js";
import type { Period } from "../calendar.js";
import { compareText } from "../merge.js";
import { share, sum } from "../money.js";
import type { Credit } from "../records.js";
import { grantId, grantTermsOf } from "./given.js";
import { overlap, type Span, spansOf } from "./spans.js";
import { afterLoss } from "./take.js";
import type { Item } from "./terms.js";

// From what was bought to the grants that it is worth, and when each of them is usable.

export interface Occasion {
  /** The purchase's. */
  readonly id: string;
  readonly paidAtSeconds: number;
  /** When the invoice was made. */
  readonly createdSeconds?: number;
  readonly currency?: string;
  /** What all of it cost after discounts and before tax, which is the price of an only item that has none. */
  readonly netMinor?: number;
  /** Neither money nor the customer's balance paid for any of it. */
  readonly isFree: boolean;
}

/** One unit of one month or period of a line. */
export interface Piece {
  readonly id: string;
  /** The grant that gave the time which it hands back. */
  readonly fromId?: string;
  readonly unit: string;
  readonly item: Item;
  readonly span: Span;
  /** The first of a line that is usable at once. */
  readonly opens: boolean;
  readonly exact: Exact;
  /** In whole credits, before and after netting. */
  gross: number;
  amount: number;
  priceMinor?: number;
}

/** An exact fraction. */
type Exact = readonly [over: bigint, under: bigint];

/** Of a one-off sale, with what its losses take. */
export function worthOf(items: readonly Item[], occasion: Occasion, lostMinor: number, priceMinor: number): Credit[] {
  const priced =
    items.length === 1 ? items.map((item) => ({ ...item, priceMinor: item.priceMinor ?? occasion.netMinor })) : items;
  return afterLoss(creditsOf(piecesOf(priced, occasion), occasion), lostMinor, priceMinor);
}

/** The ids of a line's grants for this time. */
export function grantsFor(purchaseId: string, item: Item, unit: string, period: Period): string[] {
  return spansOf(item).flatMap((span, position) =>
    overlap(span, period) > 0 ? idOf(purchaseId, item, position, unit) : [],
  );
}

/** Whole amounts. What a month hands back has come off what it buys, and only the rest is below zero. */
export function piecesOf(items: readonly Item[], occasion: Occasion): Piece[] {
  const opening = openingItems(items);
  const pieces = items
    .flatMap((item) => piecesIn(item, opening.has(item), occasion))
    .sort((a, b) => a.span.end - b.span.end || (a.item.proration ?? 2) - (b.item.proration ?? 2));
  const [totals, months] = [new Map<string, Exact>(), new Map<string, Piece[]>()];
  for (const piece of pieces) {
    const { subscriptionId, terms } = piece.item;
    const { expires, every } = terms;
    const month = JSON.stringify([piece.unit, subscriptionId, piece.span.end, Object.entries(expires ?? {}).sort()]);
    // Each fraction is carried on to the next line, so a month is rounded once, and so are all credits that last.
    const pool = expires || every ? month : JSON.stringify([piece.unit, subscriptionId]);
    const before = totals.get(pool) ?? [0n, 1n];
    const after = plus(before, piece.exact);
    totals.set(pool, after);
    piece.gross = Number(floor(after) - floor(before));
    piece.amount = piece.gross;
    const earlier = months.get(month) ?? [];
    for (const back of earlier) net(back, piece);
    months.set(month, [...earlier, piece]);
  }
  return pieces;
}

function piecesIn(item: Item, opens: boolean, { id, paidAtSeconds }: Occasion): Piece[] {
  const { terms, period, priceMinor, quantity, proration = 1, from } = item;
  const spans = spansOf(from ?? item, paidAtSeconds);
  const secondsOf = (span: Period): number => Math.max(0, overlap(span, period ?? span));
  const whole = sum(spans.map(secondsOf)) * terms.credits.length;
  let [counted, pricedMinor] = [0, 0];
  return spans.flatMap((span, position) =>
    (secondsOf(span) > 0 ? terms.credits : []).map(({ unit, amount }): Piece => {
      counted += secondsOf(span);
      const ownMinor = share(priceMinor ?? 0, counted, whole) - pricedMinor;
      pricedMinor += ownMinor;
      const over = BigInt(amount) * BigInt(quantity) * BigInt(proration * secondsOf(span));
      return {
        id: idOf(id, item, position, unit),
        fromId: from && idOf(from.invoiceId, from, position, unit),
        unit,
        item,
        span,
        opens: opens && position === 0,
        exact: [over, BigInt(span.end - span.opens)],
        gross: 0,
        amount: 0,
        priceMinor: priceMinor === undefined ? undefined : ownMinor,
      };
    }),
  );
}

/** The grant of a line's month at this position. */
function idOf(purchaseId: string, { line = 0 }: Item, position: number, unit: string): string {
  return grantId(purchaseId, position === 0 ? `${line}` : `${line}.${position}`, unit);
}

function net(back: Piece, bought: Piece): void {
  const amount = Math.min(-back.amount, bought.amount);
  if (amount <= 0) return;
  const creditMinor = share(back.priceMinor ?? 0, amount, -back.amount);
  if (back.priceMinor !== undefined) back.priceMinor -= creditMinor;
  if (bought.priceMinor !== undefined) bought.priceMinor += creditMinor;
  back.amount += amount;
  bought.amount -= amount;
}

/**
 * The lines whose first month or period is usable at once. One that is billed ahead, behind another of its price, is
 * not, or it would renew the plan and end the periods before it. Nor is a proration of a month that has not begun.
 */
function openingItems(items: readonly Item[]): Set<Item> {
  const ordinary = items.filter(({ proration }) => !proration);
  const firstEnds = new Map<string | undefined, number>();
  for (const { terms, period } of ordinary) {
    firstEnds.set(terms.price, Math.min(period?.end ?? Infinity, firstEnds.get(terms.price) ?? Infinity));
  }
  return new Set(ordinary.filter(({ terms, period }) => !period || period.start < (firstEnds.get(terms.price) ?? 0)));
}

/** What the pieces buy, earliest first. */
export function creditsOf(pieces: readonly Piece[], occasion: Occasion): Credit[] {
  const { createdSeconds = -Infinity } = occasion;
  const dated = pieces
    .filter(({ item }) => item.proration !== -1)
    .map((piece) => ({ piece, ...datesOf(piece, occasion) }))
    .sort(earliestFirst);
  const isOver = ({ expiresAt = Infinity }: Dates): boolean => expiresAt <= createdSeconds * 1000;
  return dated
    .map((each) => {
      const { unit, item, span } = each.piece;
      const running = dated.find(
        (other) =>
          !isOver(other) && other.piece.unit === unit && other.piece.item.subscriptionId === item.subscriptionId,
      );
      // By default Stripe bills an upgrade with the next renewal, when its own month is over. The buyer must still get it.
      const isCarried = running && span.end <= createdSeconds;
      const dates = isCarried && !isOver(each) ? each : usableDates(isCarried ? running.piece : each.piece, occasion);
      return creditOf(each.piece, occasion, dates);
    })
    .sort((a, b) => compareText(a.unit, b.unit) || earliestFirst(a, b));
}

export function creditOf(piece: Piece, occasion: Occasion, dates = datesOf(piece, occasion)): Credit {
  const { id, unit, item, amount: granted, priceMinor } = piece;
  const { currency, isFree } = occasion;
  const source = isFree || item.priceMinor === 0 ? "free" : "paid";
  const isPriced = source === "paid" && granted > 0 && priceMinor !== undefined && currency !== undefined;
  const price = isPriced ? { amountMinor: Math.max(0, priceMinor), currency, credits: granted } : undefined;
  const of = item.account === undefined ? undefined : { purchaseId: occasion.id, account: item.account };
  return { id, unit, granted, takenBack: 0, ...grantTermsOf({ ...dates, source }), price, of };
}

/** Time that is paid after it has ended lasts from the payment as it would have from its start. */
function usableDates(piece: Piece, occasion: Occasion): Dates {
  const { span, item } = piece;
  const { expires } = item.terms;
  const { paidAtSeconds } = occasion;
  if (!expires || paidAtSeconds < span.end) return datesOf(piece, occasion);
  if ("days" in expires) return datesOf({ ...piece, opens: true }, occasion);
  return { expiresAt: (span.endAfter(expires.periods - 1) + paidAtSeconds - span.start) * 1000 };
}

type Dates = Omit<GrantTerms, "source">;

function earliestFirst(a: Dates, b: Dates): number {
  const never = Number.MAX_SAFE_INTEGER;
  return (a.usableAt ?? 0) - (b.usableAt ?? 0) || (a.expiresAt ?? never) - (b.expiresAt ?? never);
}

function datesOf({ item, span, opens }: Piece, occasion: Occasion): Dates {
  const { terms, period, proration, subscriptionId } = item;
  const { paidAtSeconds, createdSeconds = paidAtSeconds } = occasion;
  const { expires } = terms;
  const followsPeriods = terms.every || (expires && "periods" in expires);
  const isLater = !opens && followsPeriods && span.opens > createdSeconds;
  const usableAt = isLater ? span.opens * 1000 : undefined;
  if (!expires) return { usableAt };
  if ("days" in expires) {
    // Time that is handed back was paid for when it began.
    const from = proration === -1 || isLater ? span.opens : paidAtSeconds;
    return { usableAt, expiresAt: midnightAfter(from * 1000, expires.days, expires.timeZone) };
  }
  const renewal = period && { subscriptionId, renewsAt: span.opens * 1000 };
  return { usableAt, expiresAt: span.endAfter(expires.periods - 1) * 1000, ...renewal };
}

function plus([a, b]: Exact, [c, d]: Exact): Exact {
  const common = (x: bigint, y: bigint): bigint => (y === 0n ? x : common(y, x % y));
  const under = (b / common(b, d)) * d;
  return [a * (under / b) + c * (under / d), under];
}

/** Down, below zero too, so that no run of plan changes gains from rounding. */
function floor([over, under]: Exact): bigint {
  return over / under - (over % under < 0n ? 1n : 0n);
}
