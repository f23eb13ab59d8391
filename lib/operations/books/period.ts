import { startOfDay } from "../../config/instant.js";

/** From `sinceMs`, and before `untilMs`. An end that is left out is open. */
export interface Period {
  readonly sinceMs?: number;
  readonly untilMs?: number;
}

/** Its `month` is from 1 to 12. */
type Month = { readonly year: number; readonly month: number };

/** Takes `2027-01`, `2027/1` and `2027年1月`. */
export function parseMonth(text: string): Month | undefined {
  const [, year, month] = /^([2-9]\d{3})[-/.年](0?[1-9]|1[0-2])月?$/.exec(text.normalize("NFKC").trim()) ?? [];
  return year === undefined ? undefined : { year: Number(year), month: Number(month) };
}

/** One month's end is the next one's start, so every entry is in one month. */
export function periodOfMonth({ year, month }: Month, timeZone = "UTC"): Required<Period> {
  const startOf = (index: number): number => startOfDay(Date.UTC(year, index), timeZone);
  return { sinceMs: startOf(month - 1), untilMs: startOf(month) };
}

export function isWithin({ sinceMs = -Infinity, untilMs = Infinity }: Period, ms: number): boolean {
  return sinceMs <= ms && ms < untilMs;
}

/** The starts of so many months, oldest first. The last is that of the month which this time is in. */
export function monthStartsUpTo(ms: number, count: number, timeZone = "UTC"): number[] {
  const date = new Date(ms);
  // The zone's month may be the one before UTC's, or the one after.
  const starts = Array.from({ length: count + 2 }, (_, n) =>
    startOfDay(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() - count + n), timeZone),
  );
  return starts.filter((start) => start <= ms).slice(-count);
}
