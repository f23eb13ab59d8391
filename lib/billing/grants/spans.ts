import { type Interval, intervalShownBy, type Period, shifted, wholeMonthsIn } from "../calendar.js";
import type { Item } from "./terms.js";

/** The part of one month or billing period that a line pays for. */
export interface Span extends Period {
  /** When all of that month or period begins. */
  readonly opens: number;
  /** The end of the span that comes so many after this one. */
  endAfter(count: number): number;
}

const MONTH: Interval = { months: 1 };

/** Earliest first. They are counted back from the period's end, so a proration meets the months that it corrects. */
export function spansOf({ terms, period, proration, cycleDay }: Item, paidAtSeconds = 0): Span[] {
  const paidFor = period ?? { start: paidAtSeconds, end: shifted(paidAtSeconds, MONTH, 1) };
  const shown = intervalShownBy(paidFor);
  const ordinary = terms.every ? { ...MONTH, day: "day" in shown ? shown.day : undefined } : shown;
  const length = (proration && terms.interval) || ordinary;
  const interval = "months" in length ? { ...length, day: cycleDay ?? length.day } : length;
  const spanAt = (back: number): Span => {
    const endAfter = (count: number): number => shifted(paidFor.end, interval, count - back);
    return { opens: endAfter(-1), start: Math.max(endAfter(-1), paidFor.start), end: endAfter(0), endAfter };
  };

  if (!proration) {
    const count = terms.every ? wholeMonthsIn(paidFor) : 1;
    return Array.from({ length: count }, (_, position) => ({
      ...spanAt(count - 1 - position),
      ...(position === 0 && { opens: paidFor.start, start: paidFor.start }),
    }));
  }
  const spans: Span[] = [];
  for (let span = spanAt(0); span.end > paidFor.start; span = spanAt(spans.length)) spans.push(span);
  return spans.reverse();
}

/** In seconds. Zero or less if they do not meet. */
export function overlap(a: Period, b: Period): number {
  return Math.min(a.end, b.end) - Math.max(a.start, b.start);
}
