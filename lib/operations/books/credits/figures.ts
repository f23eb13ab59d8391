import type { EntryKind } from "../../../ledger/kinds.js";
import { type Exact, exact } from "../../bulk.js";
import { KINDS } from "../../choices.js";
import type { OperatorContext } from "../../context.js";
import { iso } from "../../phrases.js";
import { monthStartsUpTo, type Period } from "../period.js";
import type { Sums, UnitFigure, ValueFigure } from "./sums.js";
import { totalsAt } from "./totals.js";

// The credits' half of a report.

const MONTHS_PLOTTED = 12;

/** `opening` plus the sums of `byKind` is `closing`. */
export type UnitReport = ReturnType<typeof unitReport>;

function unitReport(unit: string, before: Sums, after: Sums) {
  const balance = (sums: Sums): bigint => KINDS.reduce((total, kind) => total + sums.get(kind, unit), 0n);
  const byKind = Object.fromEntries(KINDS.map((kind) => [kind, exact(after.get(kind, unit) - before.get(kind, unit))]));
  const atClose = (figure: UnitFigure): Exact => exact(after.get(figure, unit));
  return {
    opening: exact(balance(before)),
    byKind: byKind as Record<EntryKind, Exact>,
    closing: exact(balance(after)),
    /** They add up to `closing`. */
    sources: { paid: exact(balance(after) - after.get("free", unit)), free: atClose("free") },
    /** At the close, and no part of `closing`: what open holds have taken, and what is paid for but not usable yet. */
    held: atClose("held"),
    deferred: atClose("deferred"),
    /** At the close: the unused paid credits whose price is not known, and which `value` therefore leaves out. */
    unpriced: atClose("unpriced"),
  };
}

/** Of the unused paid credits. The first five add up to the last. */
export type ValueReport = ReturnType<typeof valueReport>;

function valueReport(currency: string, before: Sums, after: Sums) {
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

function byName<View>(names: readonly string[], view: (name: string) => View): Record<string, View> {
  return Object.fromEntries(names.map((name) => [name, view(name)]));
}

export async function creditsIn(context: OperatorContext, period: Period, onAccount: () => void) {
  // One reading of the clock, or what a catch-up would post now could fall just after the period.
  const [{ table, timeZone }, now] = [context, context.inbox.now()];
  const until = Math.min(period.untilMs ?? Infinity, now + 1);
  const since = Math.min(period.sinceMs ?? 0, until);
  const starts = monthStartsUpTo(until - 1, MONTHS_PLOTTED, timeZone);
  const ends = [...starts.slice(1), until];
  const monthEnds = [since, until].flatMap((time) => monthStartsUpTo(time, 1, timeZone));
  const at = await totalsAt({ table, now }, [since, ...ends], [...starts, ...monthEnds], onAccount);
  const [before, after] = [at(since), at(until)];

  const valueIn = (currency: string): ValueReport => valueReport(currency, before, after);
  const currencies = after.namesWith(["sold", "returned"]);
  const hasValue = (currency: string): boolean => Object.values(valueIn(currency)).some((amount) => amount !== 0);
  const valued = currencies.filter(hasValue);
  return {
    units: byName(after.namesWith(KINDS), (unit) => unitReport(unit, before, after)),
    value: byName(valued, valueIn),
    /** The closing value of each month up to the period's end, which is the last one's. */
    valueByMonth: ends.map((end, n) => ({
      since: iso(starts[n] ?? 0),
      closingMinor: byName(valued, (currency) => exact(at(end).get("unused", currency))),
    })),
  };
}
