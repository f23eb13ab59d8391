import { AsyncLocalStorage } from "node:async_hooks";
import { monthsLater } from "../config/instant.js";

const clocks = new AsyncLocalStorage<() => number | Date>();

/** What the builders stamp on objects and events: the time of the deployment under test, or else the real time. */
export function nowSeconds(): number {
  return Math.floor(Number((clocks.getStore() ?? Date.now)()) / 1000);
}

/** Builders that `build` calls follow `now`, even while other tests run on other clocks. */
export function onClock<Result>(now: () => number | Date, build: () => Result): Result {
  return clocks.run(now, build);
}

const UNIT_MS = { weeks: 604_800_000, days: 86_400_000, hours: 3_600_000, minutes: 60_000, seconds: 1000 };
const UNITS = ["years", "months", ...Object.keys(UNIT_MS)];

/** Whole numbers. Years and months go by the calendar in UTC, and are added first. */
export type Span = Readonly<Partial<Record<"years" | "months" | keyof typeof UNIT_MS, number>>>;

export function later(ms: number, span: Span): number {
  const parts = Object.entries(span ?? {});
  const isUsable = ([unit, count]: [string, number]): boolean =>
    UNITS.includes(unit) && Number.isInteger(count) && count >= 0;
  if (parts.length === 0 || !parts.every(isUsable)) {
    const rule = `whole numbers of ${UNITS.join(", ")}, none below zero, such as { days: 31 }`;
    throw new RangeError(`A span holds ${rule}. Received ${JSON.stringify(span)}.`);
  }
  const { years = 0, months = 0, ...rest } = span;
  const fixed = Object.entries(rest).map(([unit, count]) => count * UNIT_MS[unit as keyof typeof rest]);
  return fixed.reduce((sum, part) => sum + part, monthsLater(ms, years * 12 + months));
}
