import { show } from "../../../config/checks.js";
import type { Conventions } from "../../../config/conventions.js";
import type { DateOrder } from "../../../config/instant.js";
import { MAX_AMOUNT, MAX_BALANCE } from "../../../config/limits.js";
import type { EntryRequest } from "../../../ledger/request-keys.js";
import { those } from "../../change.js";
import { paidTermsIn } from "../../correct/paid-terms.js";
import { iso } from "../../phrases.js";
import { type Problem, parseAmount, parseExpiry, plainPrice, type ThousandsMark } from "./cells.js";
import type { Column } from "./header.js";
import type { SheetRow } from "./sheet.js";

// The adjustment that one row asks for.

/** The start of the key of a row that has none of its own. It is permanent, so never change its spelling. */
export const OPENING = "opening-";

/** With what a file cannot say of itself. */
export interface RowRules extends Conventions {
  readonly thousands?: ThousandsMark;
  readonly dateOrder?: DateOrder;
}

const HALF_A_MONTH_MS = 15 * 86_400_000;

/** A Mac may write an accent apart from its letter. That is the same unit, and is posted as the app spells it. */
function unitIn({ cells: { unit }, isIntact }: SheetRow, { namedUnits }: RowRules): string {
  if (isIntact || namedUnits.includes(unit)) return unit;
  return namedUnits.find((each) => each.normalize() === unit.normalize()) ?? unit.normalize();
}

/** Or what is wrong with the row. */
export function requestIn(row: SheetRow, rules: RowRules): EntryRequest | string[] {
  const [{ cells, origin }, { thousands, timeZone, dateOrder }] = [row, rules];
  const unit = unitIn(row, rules);
  const problems = those(
    !unit && "It has no unit.",
    !cells.amount && "It has no amount.",
    cells.free_month !== "" &&
      !(/^yes$/i.test(cells.free_month) && cells.expires_at) &&
      "Its free_month must be empty, or yes with the month's end in expires_at.",
  );
  function read<Value extends number | string>(
    column: Column,
    parse: (cell: string) => Value | undefined | Problem,
  ): Value | undefined {
    const value = cells[column] === "" ? undefined : parse(cells[column]);
    if (typeof value !== "object") return value;
    problems.push(`Cannot read the ${column} ${show(cells[column])}: ${value.problem}.`);
    return undefined;
  }
  const [usable = 0, held = 0, toCome = 0] = (["amount", "held", "to_come"] as const).map((column) =>
    read<number>(column, (cell) => parseAmount(cell, thousands, origin ? MAX_BALANCE : MAX_AMOUNT)),
  );
  const [expiresAt, usableAt, waitsUntil] = (["expires_at", "usable_at", "waits_until"] as const).map((column) =>
    read<number>(column, (cell) => parseExpiry(cell, timeZone, dateOrder)),
  );
  const price = read<string>("price", (cell) => plainPrice(cell, cells.currency, thousands));
  if (toCome !== 0 && !cells.usable_at) problems.push("Credits that are to come need usable_at.");
  if (problems.length > 0) return problems;
  // No hold comes along for anyone to end, so what was on hold is released.
  const amount = usable + held + toCome;
  const paid = paidTermsIn({ ...cells, price }, Math.abs(amount));
  if ("problem" in paid) return [paid.problem];
  if (amount < 0 && paid.priceMinor !== undefined) return ["A debt has no price."];

  // The middle of a month is in that month in every time zone.
  const freeMonth = cells.free_month && expiresAt ? iso(expiresAt - HALF_A_MONTH_MS).slice(0, 7) : undefined;
  // A negative amount that says whose debt it is stays one. Any other is taken as a spend is.
  const isCarried = origin || usableAt || waitsUntil || freeMonth || (amount < 0 && cells.source);
  const carried = isCarried ? { usableAt, waitsUntil, freeMonth } : undefined;
  // Credits that never expire wait for no renewal.
  const subscriptionId = (expiresAt !== undefined && cells.subscription) || undefined;
  // From what the row says and not from its place, so that a file can be sorted or added to between two runs.
  const dates = [expiresAt && `until ${iso(expiresAt)}`, usableAt && `from ${iso(usableAt)}`];
  const parts = [unit, ...dates, paid.source, paid.currency, subscriptionId, freeMonth];
  const idempotencyKey = cells.key || OPENING + parts.filter(Boolean).join(" ");
  const [reason, terms] = [cells.reason || "opening balance", { ...paid, expiresAt, subscriptionId, carried }];
  return { kind: "adjust", account: cells.account, unit, amount, ...terms, idempotencyKey, reason };
}
