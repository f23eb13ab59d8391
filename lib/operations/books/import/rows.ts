import * as v from "valibot";
import { name, show, text, userId } from "../../../config/checks.js";
import type { Conventions } from "../../../config/conventions.js";
import type { DateOrder } from "../../../config/instant.js";
import { MAX_UNITS_PER_ACCOUNT } from "../../../config/limits.js";
import { requestKey } from "../../../ledger/keys.js";
import type { EntryRequest } from "../../../ledger/request-keys.js";
import { unitProblem } from "../../../ledger/units.js";
import { paidTermsIn } from "../../correct/paid-terms.js";
import { iso } from "../../phrases.js";
import { parseAmount, type ThousandsMark } from "./amount.js";
import { parseExpiry } from "./expiry.js";
import type { Column } from "./header.js";
import type { ImportProblem, SheetRow } from "./sheet.js";

// What a file asks for, and all that is wrong with it by itself. What is wrong beside the table is in plan.ts.

/** The start of the key of a row that has none of its own. It is permanent, so never change its spelling. */
export const OPENING = "opening-";

export interface Opening {
  readonly row: number;
  readonly request: EntryRequest;
  readonly hasOwnKey: boolean;
}

export interface Link {
  readonly row: number;
  readonly customer: string;
  readonly account: string;
}

export interface Wanted {
  readonly openings: Opening[];
  readonly links: Link[];
  /** Rows whose amount is zero, which post nothing. */
  zeros: number;
  /** Rows that name only an account or only a customer, as lists of either do for those who lack the other. */
  halves: number;
  readonly problems: ImportProblem[];
}

/** What a file cannot say of itself. */
export interface Notation {
  readonly thousands?: ThousandsMark;
  readonly dateOrder?: DateOrder;
}

type RowRules = Conventions & Notation;

const TEXTS: Readonly<Partial<Record<Column, v.GenericSchema<string>>>> = {
  account: userId,
  unit: name,
  key: text(255),
  reason: text(500),
  customer: v.pipe(v.string(), v.regex(/^g?cus_[\w-]{1,250}$/, "a Stripe customer id, such as cus_123")),
  subscription: v.pipe(v.string(), v.regex(/^sub_[\w-]{1,250}$/, "a Stripe subscription id, such as sub_123")),
};

/** What a spreadsheet leaves of a long number, and of a formula that failed. */
const MANGLED = /^(\d([.,]\d+)?E\+\d+|#(N\/A|REF!|VALUE!|NAME\?|DIV\/0!|#+))$/;
/** Terminals and fixed-width exports leave these, and nobody would see why the id does not match. */
const INVISIBLE = /(?![\t\r\n])\p{Cc}/u;

function textProblems(cells: SheetRow["cells"]): string[] {
  return Object.entries(TEXTS).flatMap(([column, schema]) => {
    const value = cells[column as Column];
    if (value === "") return column === "account" ? "It has no account." : [];
    const [issue] = v.safeParse(schema, value).issues ?? [];
    if (issue) return `The ${column} ${show(value)} must be ${issue.message}.`;
    if (INVISIBLE.test(value)) return `The ${column} ${show(value)} holds a control character.`;
    if (!MANGLED.test(value)) return [];
    return `The ${column} ${show(value)} is a spreadsheet's, and the real one is lost. Load that column as text.`;
  });
}

/** A Mac may write an accent apart from its letter. That is the same unit, and is posted as the app spells it. */
function unitIn(cell: string, { namedUnits }: RowRules): string {
  if (namedUnits.includes(cell)) return cell;
  return namedUnits.find((each) => each.normalize() === cell.normalize()) ?? cell.normalize();
}

const hasCredits = ({ cells }: SheetRow): boolean => cells.amount + cells.unit + cells.expires_at !== "";

/** Nothing for a row that only links a customer. */
function requestIn(row: SheetRow, rules: RowRules): EntryRequest | string[] | undefined {
  if (!hasCredits(row)) return undefined;
  const { cells } = row;
  const { account, key, reason } = cells;
  const unit = unitIn(cells.unit, rules);
  const [amount, expiresAt] = [
    parseAmount(cells.amount, rules.thousands),
    parseExpiry(cells.expires_at, rules.timeZone, rules.dateOrder),
  ];
  const unreadable = (column: Column, problem: string): string =>
    cells[column] ? `Cannot read the ${column} ${show(cells[column])}: ${problem}.` : `It has no ${column}.`;
  if (!unit || typeof amount === "object" || typeof expiresAt === "object") {
    return [
      ...(unit ? [] : ["It has no unit."]),
      ...(typeof amount === "object" ? [unreadable("amount", amount.problem)] : []),
      ...(typeof expiresAt === "object" ? [unreadable("expires_at", expiresAt.problem)] : []),
    ];
  }
  const paid = paidTermsIn(cells, amount);
  if ("problem" in paid) return [paid.problem];
  // Credits that never expire wait for no renewal.
  const subscriptionId = (expiresAt !== undefined && cells.subscription) || undefined;
  // From what the row says and not from its place, so that a file can be sorted or added to between two runs.
  const parts = [unit, expiresAt !== undefined && `until ${iso(expiresAt)}`, paid.source, subscriptionId];
  const idempotencyKey = key || OPENING + parts.filter(Boolean).join(" ");
  const terms = { ...paid, expiresAt, subscriptionId };
  return { kind: "adjust", account, unit, amount, ...terms, idempotencyKey, reason: reason || "opening balance" };
}

/** `point` or `points.` would open a balance that the app never reads, and an entry cannot be deleted. */
function slipIn(unit: string, { namedUnits }: RowRules): string | undefined {
  const stem = (text: string): string => text.toLowerCase().replace(/s?\p{P}*$|\p{P}/gu, "");
  const meant = namedUnits.includes(unit) ? undefined : namedUnits.find((each) => stem(each) === stem(unit));
  return (
    meant && `The unit ${show(unit)} looks like a slip for ${show(meant)}. If it is not, list it in the setting units.`
  );
}

export function wantedBy(rows: readonly SheetRow[], rules: RowRules): Wanted {
  const wanted: Wanted = { openings: [], links: [], zeros: 0, halves: 0, problems: [] };
  const [rowOfKey, links, units] = [new Map<string, number>(), new Map<string, Link>(), new Set<string>()];

  const addOpening = ({ row, cells }: SheetRow, request: EntryRequest): string | undefined => {
    const problem = unitProblem(request.unit, [...units], rules) ?? slipIn(request.unit, rules);
    if (problem) return problem;
    if (units.size < MAX_UNITS_PER_ACCOUNT) units.add(request.unit);
    const key = requestKey(request.account, request.idempotencyKey);
    const earlier = rowOfKey.get(key);
    if (request.amount === 0) wanted.zeros++;
    else if (earlier === undefined) {
      rowOfKey.set(key, row);
      wanted.openings.push({ row, request, hasOwnKey: cells.key !== "" });
    } else if (cells.key) return `It has the account and the key of row ${earlier}.`;
    else
      return `It has the account, unit, source and expiry of row ${earlier}. If both count, add them up or give each a key.`;
    return undefined;
  };
  const addLink = ({ row, cells: { customer, account } }: SheetRow): string | undefined => {
    const first = links.get(customer) ?? { row, customer, account };
    links.set(customer, first);
    return first.account === account ? undefined : `Row ${first.row} links ${customer} to another account.`;
  };

  for (const each of rows) {
    if (!hasCredits(each) && !(each.cells.account && each.cells.customer)) {
      wanted.halves++;
      continue;
    }
    const request = requestIn(each, rules);
    const messages: (string | undefined)[] = [...textProblems(each.cells), ...(Array.isArray(request) ? request : [])];
    if (messages.length === 0) {
      if (request && !Array.isArray(request)) messages.push(addOpening(each, request));
      if (each.cells.customer) messages.push(addLink(each));
    }
    for (const message of messages) if (message) wanted.problems.push({ row: each.row, message });
  }
  return { ...wanted, links: [...links.values()] };
}
