import { type Interval, intervalShownBy, midnightAfter, type Period, shifted, wholeMonthsIn } from "./calendar.js";
import { compareText } from "./merge.js";
import { sum } from "./money.js";
import type { LotShare, Worth } from "./records.js";
import type { Item } from "./terms.js";

// From what was bought to the credits that it is worth, and when each of them is usable.

export interface Occasion {
  readonly paidAtSeconds: number;
  /** When the invoice was made. */
  readonly createdSeconds?: number;
  readonly subscriptionId?: string;
}

type Dates = Omit<LotShare, "amount">;

/** One month or billing period, and how much of it a line pays for. */
interface Span extends Period {
  readonly part: number;
  readonly whole: number;
  /** The end of the span that comes so many after this one. */
  endAfter(count: number): number;
}

/** An exact fraction of credits. */
interface Piece {
  readonly dates: Dates;
  readonly over: bigint;
  readonly under: bigint;
}

const MONTH: Interval = { months: 1 };

export function worthOf(items: readonly Item[], occasion: Occasion): Worth[] {
  const byUnit = new Map<string, Piece[]>();
  const opening = openingItems(items);
  for (const item of items) {
    for (const [position, span] of spansOf(item, occasion).entries()) {
      const dates = datesOf(item, span, position === 0 && opening.has(item), occasion);
      const times = BigInt(item.quantity) * BigInt(item.proration ?? 1) * BigInt(span.part);
      for (const { unit, amount } of item.terms.credits) {
        const pieces = byUnit.get(unit) ?? [];
        pieces.push({ dates, over: BigInt(amount) * times, under: BigInt(span.whole) });
        byUnit.set(unit, pieces);
      }
    }
  }
  return [...byUnit]
    .sort(([a], [b]) => compareText(a, b))
    .map(([unit, pieces]) => {
      const lots = withLateOnesMoved(addedByLot(pieces), occasion).map((lot) => ({ ...lot.dates, amount: floor(lot) }));
      return { unit, granted: sum(lots.map(({ amount }) => amount)), lots: lots.some(isTimed) ? lots : undefined };
    });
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

export function isTimed({ usableAtSeconds, expiresAtSeconds }: Dates): boolean {
  return (usableAtSeconds ?? expiresAtSeconds) !== undefined;
}

/** Earliest first. They are counted back from the period's end, so a proration meets the months that it corrects. */
function spansOf({ terms, period, proration, cycleDay }: Item, { paidAtSeconds }: Occasion): Span[] {
  const paidFor = period ?? { start: paidAtSeconds, end: shifted(paidAtSeconds, MONTH, 1) };
  const shown = intervalShownBy(paidFor);
  const ordinary = terms.every ? { ...MONTH, day: "day" in shown ? shown.day : undefined } : shown;
  const length = (proration && terms.interval) || ordinary;
  const interval = "months" in length ? { ...length, day: cycleDay ?? length.day } : length;
  const spanAt = (back: number): Span => {
    const endAfter = (count: number): number => shifted(paidFor.end, interval, count - back);
    return { start: endAfter(-1), end: endAfter(0), part: 1, whole: 1, endAfter };
  };

  if (!proration) {
    const count = terms.every ? wholeMonthsIn(paidFor) : 1;
    return Array.from({ length: count }, (_, position) => ({
      ...spanAt(count - 1 - position),
      ...(position === 0 && { start: paidFor.start }),
    }));
  }
  const spans: Span[] = [];
  for (let span = spanAt(0); span.end > paidFor.start; span = spanAt(spans.length)) {
    spans.push({ ...span, part: span.end - Math.max(span.start, paidFor.start), whole: span.end - span.start });
  }
  return spans.reverse();
}

function datesOf({ terms, period, proration }: Item, span: Span, opens: boolean, occasion: Occasion): Dates {
  const { paidAtSeconds, createdSeconds = paidAtSeconds } = occasion;
  const { expires } = terms;
  const followsPeriods = terms.every || (expires && "periods" in expires);
  const usableAtSeconds = !opens && followsPeriods && span.start > createdSeconds ? span.start : undefined;
  if (!expires) return { usableAtSeconds };
  if ("days" in expires) {
    // Time that is handed back was paid for when it began, and its credits are in that day's lot.
    const from = proration === -1 ? span.start : (usableAtSeconds ?? paidAtSeconds);
    return { usableAtSeconds, expiresAtSeconds: midnightAfter(from, expires.days, expires.timeZone) };
  }
  const renewal = period && { subscriptionId: occasion.subscriptionId, renewsAtSeconds: span.start };
  return { usableAtSeconds, expiresAtSeconds: span.endAfter(expires.periods - 1), ...renewal };
}

/** Earliest first. */
function addedByLot(pieces: readonly Piece[]): Piece[] {
  const lots = new Map<string, Piece>();
  for (const piece of pieces) {
    const { usableAtSeconds, expiresAtSeconds, subscriptionId } = piece.dates;
    const key = JSON.stringify([usableAtSeconds, expiresAtSeconds, subscriptionId]);
    const known = lots.get(key);
    lots.set(key, known ? plus(known, piece) : piece);
  }
  const never = Number.MAX_SAFE_INTEGER;
  return [...lots.values()].sort(
    ({ dates: a }, { dates: b }) =>
      (a.usableAtSeconds ?? 0) - (b.usableAtSeconds ?? 0) ||
      (a.expiresAtSeconds ?? never) - (b.expiresAtSeconds ?? never),
  );
}

/** By default Stripe bills an upgrade with the next renewal, when its own lot is over. The buyer must still get it. */
function withLateOnesMoved(lots: readonly Piece[], { createdSeconds = -Infinity }: Occasion): readonly Piece[] {
  const isOver = ({ dates }: Piece): boolean => (dates.expiresAtSeconds ?? Infinity) <= createdSeconds;
  const late = lots.filter((lot) => isOver(lot) && lot.over > 0n);
  const running = lots.find((lot) => !isOver(lot));
  if (!running) return lots;
  return lots.filter((lot) => !late.includes(lot)).map((lot) => (lot === running ? late.reduce(plus, lot) : lot));
}

function plus(a: Piece, b: Piece): Piece {
  const common = (x: bigint, y: bigint): bigint => (y === 0n ? x : common(y, x % y));
  const under = (a.under / common(a.under, b.under)) * b.under;
  return { dates: a.dates, over: a.over * (under / a.under) + b.over * (under / b.under), under };
}

/** Down, below zero too, so that no run of plan changes gains from rounding. */
function floor({ over, under }: Piece): number {
  return Number(over / under - (over % under < 0n ? 1n : 0n));
}
