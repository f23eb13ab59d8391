import { parseInstant } from "../config/instant.js";
import { monthsLater } from "../local/clock.js";
import { spanMs } from "./flags.js";
import { CliError } from "./output.js";

const CALENDAR_SPAN = /^(?<count>\d{1,4})\s*(?:(?<months>mo|months?)|y|years?)$/i;

/** A time as it was typed, or a span after `nowMs`. */
export function futureTime(input: string, nowMs: number, timeZone?: string): number {
  const text = input.normalize("NFKC").trim().replace(/^\+/, "");
  const calendar = CALENDAR_SPAN.exec(text)?.groups;
  const span = calendar
    ? monthsLater(nowMs, Number(calendar.count) * (calendar.months ? 1 : 12)) - nowMs
    : spanMs(text);
  if (span === 0 || /^-|\bago$/i.test(text)) throw new CliError("usage", "Give a span that goes forward, such as 31d.");
  if (span !== undefined) return nowMs + span;
  const instant = parseInstant(text, timeZone);
  if ("ms" in instant) return instant.ms;
  throw new CliError("usage", `Give a span such as 90m, 12h, 31d, 1mo or 1y. For a time, ${instant.problem}.`);
}
