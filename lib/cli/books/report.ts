import * as v from "valibot";
import { dropCloses } from "../../ledger/closes.js";
import type { UnitReport, ValueReport } from "../../operations/books/credits/figures.js";
import type { CurrencyReport, MoneySums } from "../../operations/books/money.js";
import { buildReport, type Report } from "../../operations/books/report.js";
import { KINDS, VALUE_LINES } from "../../operations/choices.js";
import { monthOrPeriod } from "../../operations/inputs.js";
import { moneyText } from "../../operations/money-text.js";
import { grouped, timeText } from "../../operations/phrases.js";
import { periodIn } from "../../operations/times.js";
import { taking } from "../operate/run.js";
import { CliError, progress, report, section, table } from "../output.js";
import { withSmallHeap } from "./small-heap.js";

/** Figures stand to the right, after a column of names. */
function figures(rows: readonly (readonly string[])[]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return table(rows.map((row) => row.map((cell, column) => (column === 0 ? cell : cell.padStart(width(column))))));
}

function unitLines({ opening, byKind, closing, sources, held, deferred, unpriced }: UnitReport): string[] {
  const rows = [
    ["Opening balance", opening],
    ...KINDS.flatMap((kind) => (byKind[kind] === 0 ? [] : [[`  ${kind}`, byKind[kind]] as const])),
    ["Closing balance", closing],
    ["  of which paid", sources.paid],
    ["  of which free", sources.free],
    ...(held === 0 ? [] : [["Besides it, held", held] as const]),
    ...(deferred === 0 ? [] : [["Besides it, not usable yet", deferred] as const]),
    ...(unpriced === 0 ? [] : [["Paid at an unknown price", unpriced] as const]),
  ] as const;
  return figures(rows.map(([name, amount]) => [name, grouped(amount)]));
}

function valueLines(currency: string, value: ValueReport): string[] {
  const money = (amount: ValueReport["closingMinor"]): string => moneyText(Number(amount), currency);
  return figures([
    ["Opening value", money(value.openingMinor)],
    ...VALUE_LINES.map((name) => [`  ${name}`, money(value[`${name}Minor`])]),
    ["Closing value", money(value.closingMinor)],
  ]);
}

function moneyLines(currency: string, all: CurrencyReport): string[] {
  const text = (amountMinor: number): string => moneyText(amountMinor, currency);
  const row = (name: string, sums: MoneySums): string[] => [
    name,
    grouped(sums.payments),
    ...[sums.takenMinor, sums.refundedMinor, sums.disputedMinor, sums.voidedMinor, sums.netMinor].map(text),
  ];
  return [
    ...figures([
      ["Product", "Payments", "Taken", "Refunded", "Disputed", "Voided", "Net"],
      ...all.products.map((line) => row(line.skus.join(" + ") || "(no product)", line)),
      ...(all.products.length > 1 ? [row("Total", all)] : []),
    ]),
    ...Object.entries(all.datedOutside).map(
      ([month, netMinor]) => `Of the net, Stripe dates ${text(netMinor)} outside this period, in ${month}.`,
    ),
  ];
}

function linesOf({ timeZone, since, until, complete, units, value, money }: Report): string[] {
  const time = (text: string): string => timeText(Date.parse(text), timeZone);
  const sections = [
    ...Object.entries(units).flatMap(([unit, sums]) => section(`Credits: ${unit}`, unitLines(sums))),
    ...Object.entries(value).flatMap(([code, sums]) =>
      section(`Unused paid credits: ${code.toUpperCase()}`, valueLines(code, sums)),
    ),
    ...Object.entries(money).flatMap(([code, sums]) => section(`Money: ${code.toUpperCase()}`, moneyLines(code, sums))),
  ];
  return [
    `From ${since ? time(since) : "the start"} until ${time(until)} (${timeZone})`,
    ...(complete ? [] : ["These are the figures so far. They are final a minute after the period ends."]),
    ...(sections.length > 0 ? sections : ["", "There are no credits, and no money moved."]),
  ];
}

export const showReport = taking({ ...monthOrPeriod, recount: v.optional(v.boolean()) }, async (context, input) => {
  if ((input.month ?? input.since ?? input.until) === undefined) {
    throw new CliError("usage", "Give --month, such as --month 2027-01, or a range with --since and --until.");
  }
  const onProgress = (read: number): void => progress(`Read ${grouped(read)} accounts`);
  const period = periodIn(context, input);
  if (input.recount) await dropCloses(context.table);
  const result = await withSmallHeap(() => buildReport(context, period, onProgress));
  report(context, result, () => linesOf(result));
});
