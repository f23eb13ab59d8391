import { monthsLater, parseInstant } from "../config/instant.js";
import { type Period, periodOfMonth } from "./books/period.js";
import type { OperatorContext } from "./context.js";
import type { eventFilter, Input, monthOrPeriod, period } from "./inputs.js";
import type { EventFilter } from "./inspect/search.js";
import { Refusal } from "./refusal.js";

// Times as operators type them, read in the deployment's zone and by its clock.

type Clocked = Pick<OperatorContext, "timeZone"> & { readonly inbox: { now(): number } };

const UNITS: readonly (readonly [RegExp, ms: number])[] = [
  [/^s(ec(ond)?s?)?$/i, 1000],
  // A capital M alone could mean months.
  [/^(m|[Mm]in(ute)?s?)$/, 60_000],
  [/^h((ou)?rs?)?$/i, 3_600_000],
  [/^d(ays?)?$/i, 86_400_000],
  [/^w(eeks?)?$/i, 604_800_000],
];
const CALENDAR_SPAN = /^(?<count>\d{1,4})\s*(?:(?<months>mo|months?)|y|years?)$/i;
/** A month's name, a year and a zone leave nothing to guess. Alarms' e-mails and `date -u` write times so. */
const SPELLED_OUT =
  /^(?=.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(?=.* \d{4}\b).*(\b(UTC|GMT)\b| [+-]\d{4}$)/i;

const typed = (text: string): string => text.normalize("NFKC").trim();

function spanMs(text: string): number | undefined {
  const span = /^-?((?:\d{1,4}(?:\.\d+)?\s*[a-z]+\s*)+?)(?:\sago)?$/i.exec(text)?.[1];
  if (!span) return undefined;
  let total = 0;
  for (const [, count, unit = ""] of span.matchAll(/([\d.]+)\s*([a-z]+)/gi)) {
    total += Number(count) * (UNITS.find(([form]) => form.test(unit))?.[1] ?? Number.NaN);
  }
  return Number.isNaN(total) ? undefined : Math.round(total);
}

/** A date, a time or Unix time, but no span. `hint` says what else would do. */
export function fixedTime({ timeZone }: Clocked, input: string, field: string | undefined, hint: string): number {
  const text = typed(input);
  // Stripe writes seconds, and our own JSON milliseconds.
  if (/^1\d{9}(\d{3})?$/.test(text)) return Number(text.padEnd(13, "0"));
  const instant = parseInstant(text, timeZone);
  if ("ms" in instant) return instant.ms;
  if (!instant.fault && SPELLED_OUT.test(text) && Date.parse(text) > 0) return Date.parse(text);
  throw new Refusal("usage", `Cannot read the time: ${instant.problem}. ${hint}`, { field });
}

/** A time, or a span before now: `2h`, `1h30m`, `3 days ago`. */
export function pastTime(context: Clocked, input: string | undefined, field: string): number | undefined {
  if (input === undefined) return undefined;
  const agoMs = /^now$/i.test(typed(input)) ? 0 : spanMs(typed(input));
  if (agoMs !== undefined) return context.inbox.now() - agoMs;
  return fixedTime(context, input, field, "A span before now works too: 30m, 2h, 7d.");
}

/** A time, or a span after now. */
export function futureTime(context: Clocked, input: string, field?: string): number {
  const [text, now] = [typed(input).replace(/^\+/, ""), context.inbox.now()];
  const calendar = CALENDAR_SPAN.exec(text)?.groups;
  const span = calendar ? monthsLater(now, Number(calendar.count) * (calendar.months ? 1 : 12)) - now : spanMs(text);
  if (span === 0 || /^-|\bago$/i.test(text)) {
    throw new Refusal("usage", "Give a span that goes forward, such as 31d.", { field });
  }
  if (span !== undefined) return now + span;
  return fixedTime(context, text, field, "A span works too, such as 90m, 12h, 31d, 1mo or 1y.");
}

export function rangeIn(context: Clocked, { since, until }: Input<typeof period>): Period {
  const [sinceMs, untilMs] = [pastTime(context, since, "since"), pastTime(context, until, "until")];
  if ((sinceMs ?? 0) < (untilMs ?? Infinity)) return { sinceMs, untilMs };
  throw new Refusal("usage", "The end must be later than the start.", { field: "until" });
}

export function periodIn(context: Clocked, input: Input<typeof monthOrPeriod>): Period {
  return input.month ? periodOfMonth(input.month, context.timeZone) : rangeIn(context, input);
}

/** For what Stripe has made. Only a fake's clock moves with a local runner's, and it has nothing later than now. */
export function rangeAtStripe(
  { timeZone, stripeNow = Date.now }: Pick<OperatorContext, "timeZone" | "stripeNow">,
  input: Input<typeof period>,
): Period & { untilMs: number } {
  const now = stripeNow();
  const { sinceMs, untilMs = now } = rangeIn({ timeZone, inbox: { now: () => now } }, input);
  if ((sinceMs ?? 0) < now) return { sinceMs, untilMs: Math.min(untilMs, now) };
  throw new Refusal("usage", "That period has not begun at Stripe.", { field: "since" });
}

export function filterIn(context: Clocked, input: Input<typeof eventFilter>): EventFilter {
  const { state: states, type, object: objectId, error: errorClass } = input;
  return { states, type, objectId, errorClass, ...rangeIn(context, input) };
}
