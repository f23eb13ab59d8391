import type { Source } from "../../../credits/grant.js";
import type { EntryKind } from "../../../ledger/kinds.js";
import { type Exact, exact } from "../../bulk.js";
import { KINDS, type VALUE_LINES } from "../../choices.js";
import type { OperatorContext } from "../../context.js";
import { iso } from "../../phrases.js";
import { monthStartsUpTo, type Period } from "../period.js";
import type { Sums, ValueFigure } from "./sums.js";
import { totalsAt } from "./totals.js";

// The credits' half of a report.

const MONTHS_PLOTTED = 12;

/** `opening` plus the sums of `byKind` is `closing`, and so is the sum of its `sources`. */
export interface UnitReport extends Record<"opening" | "closing", Exact> {
  readonly byKind: Record<EntryKind, Exact>;
  readonly sources: Record<Source, Exact>;
  /** At the close, and no part of `closing`: what open holds have taken, and what is paid for but not usable yet. */
  readonly held: Exact;
  readonly deferred: Exact;
  /** At the close: the unused paid credits whose price is not known, and which `value` therefore leaves out. */
  readonly unpriced: Exact;
}

/** Of the unused paid credits. The others add up to `closingMinor`. */
export type ValueReport = Record<`${"opening" | (typeof VALUE_LINES)[number] | "closing"}Minor`, Exact>;

export interface CreditsReport {
  readonly units: Record<string, UnitReport>;
  readonly value: Record<string, ValueReport>;
  /** The closing value of each month up to the period's end, which is the last one's. */
  readonly valueByMonth: { readonly since: string; readonly closingMinor: Record<string, Exact> }[];
}

function unitReport(unit: string, before: Sums, after: Sums): UnitReport {
  const balance = (sums: Sums): bigint => KINDS.reduce((total, kind) => total + sums.get(kind, unit), 0n);
  return {
    opening: exact(balance(before)),
    byKind: byName(KINDS, (kind) => exact(after.get(kind, unit) - before.get(kind, unit))),
    closing: exact(balance(after)),
    sources: { paid: exact(balance(after) - after.get("free", unit)), free: exact(after.get("free", unit)) },
    ...byName(["held", "deferred", "unpriced"], (figure) => exact(after.get(figure, unit))),
  };
}

function valueReport(currency: string, before: Sums, after: Sums): ValueReport {
  const change = (figure: ValueFigure): bigint => after.get(figure, currency) - before.get(figure, currency);
  return {
    openingMinor: exact(before.get("unused", currency)),
    soldMinor: exact(change("sold")),
    returnedMinor: exact(change("returned")),
    usedMinor: exact(change("unused") - change("sold") - change("returned") - change("expired")),
    expiredMinor: exact(change("expired")),
    closingMinor: exact(after.get("unused", currency)),
  };
}

function byName<Name extends string, View>(names: readonly Name[], view: (name: Name) => View): Record<Name, View> {
  return Object.fromEntries(names.map((name) => [name, view(name)])) as Record<Name, View>;
}

export async function creditsIn(context: OperatorContext, period: Period, onRead: () => void): Promise<CreditsReport> {
  // One reading of the clock, or what a catch-up would post now could fall just after the period.
  const [{ table, timeZone }, now] = [context, context.inbox.now()];
  const until = Math.min(period.untilMs ?? Infinity, now + 1);
  const since = Math.min(period.sinceMs ?? 0, until);
  const starts = monthStartsUpTo(until - 1, MONTHS_PLOTTED, timeZone);
  const ends = [...starts.slice(1), until];
  const monthEnds = [since, until].flatMap((time) => monthStartsUpTo(time, 1, timeZone));
  const at = await totalsAt({ table, now }, [since, ...ends], [...starts, ...monthEnds], onRead);
  const [before, after] = [at(since), at(until)];

  const valueIn = (currency: string): ValueReport => valueReport(currency, before, after);
  const hasValue = (currency: string): boolean => Object.values(valueIn(currency)).some((amount) => amount !== 0);
  const valued = after.namesWith(["sold", "returned"]).filter(hasValue);
  return {
    units: byName(after.namesWith(KINDS), (unit) => unitReport(unit, before, after)),
    value: byName(valued, valueIn),
    valueByMonth: ends.map((end, n) => ({
      since: iso(starts[n] ?? 0),
      closingMinor: byName(valued, (currency) => exact(at(end).get("unused", currency))),
    })),
  };
}
