import * as v from "valibot";
import { name, show, text, userId } from "../../../config/checks.js";
import { MAX_UNITS_PER_ACCOUNT } from "../../../config/limits.js";
import { requestKey } from "../../../ledger/keys.js";
import type { EntryRequest } from "../../../ledger/request-keys.js";
import { unitProblem } from "../../../ledger/units.js";
import { Tally } from "../../bulk.js";
import { those } from "../../change.js";
import type { Column } from "./header.js";
import { type RowRules, requestIn } from "./request.js";
import type { ImportProblem, SheetRow } from "./sheet.js";

// What a file asks for, and all that is wrong with it by itself. What is wrong beside the table is in plan.ts.

/** Why a row needs no posting. */
export const SKIPS = {
  alreadyPosted: "posted before",
  alreadyLinked: "linked before",
  zeros: "with a balance of zero",
  halves: "with only an account or only a customer",
  freeMonths: "of a free month that was given here already",
  monthsToSync: "of months after grantsFrom, which come when you adopt the subscriptions",
  exportedHere: "exported from these very accounts, edited or not. To change a balance, adjust it",
};

export interface Opening extends Pick<SheetRow, "row" | "origin"> {
  readonly request: EntryRequest;
  /** `moved`: the row names an id that has been merged into its account. */
  readonly keyed: "byFile" | "byContent" | "moved";
}

export type Link = Pick<SheetRow, "row"> & Pick<SheetRow["cells"], "customer" | "account">;

/** What a file asks for, or what is left of that, or what was done. */
export interface Work {
  readonly openings: Opening[];
  readonly links: Link[];
  /** By the names of `SKIPS`. */
  readonly skipped: Tally;
  readonly problems: ImportProblem[];
}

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

function textProblems({ cells, isIntact }: SheetRow): string[] {
  return Object.entries(TEXTS).flatMap(([column, schema]) => {
    const value = cells[column as Column];
    if (value === "") return column === "account" ? "It has no account." : [];
    const [issue] = v.safeParse(schema, value).issues ?? [];
    if (issue) return `The ${column} ${show(value)} must be ${issue.message}.`;
    if (isIntact) return [];
    if (INVISIBLE.test(value)) return `The ${column} ${show(value)} holds a control character.`;
    if (!MANGLED.test(value)) return [];
    return `The ${column} ${show(value)} is a spreadsheet's, and the real one is lost. Load that column as text.`;
  });
}

function originProblems({ cells: { account, exported_from }, origin, isIntact }: SheetRow): string[] {
  if (exported_from && !origin) return [`The exported_from ${show(exported_from)} is not as it was exported.`];
  if (!origin || isIntact || !/^[\d.,]+$/.test(account)) return [];
  const fix = "Load that column as text. If you changed it yourself, empty its exported_from.";
  return [`The account ${show(account)} was exported as another id, and a spreadsheet may have cut its digits. ${fix}`];
}

const hasCredits = ({ cells }: SheetRow): boolean => cells.amount + cells.unit + cells.expires_at !== "";

/** `point` or `points.` would open a balance that the app never reads, and an entry cannot be deleted. */
function slipIn(unit: string, { namedUnits }: RowRules): string | undefined {
  const stem = (text: string): string => text.toLowerCase().replace(/s?\p{P}*$|\p{P}/gu, "");
  const meant = namedUnits.includes(unit) ? undefined : namedUnits.find((each) => stem(each) === stem(unit));
  return (
    meant && `The unit ${show(unit)} looks like a slip for ${show(meant)}. If it is not, list it in the setting units.`
  );
}

export function wantedBy(rows: readonly SheetRow[], rules: RowRules): Work {
  const [openings, links] = [new Map<string, Opening>(), new Map<string, Link>()];
  const [units, skipped] = [new Set<string>(), new Tally()];

  function addOpening({ row, cells, origin, isIntact }: SheetRow, request: EntryRequest): string | undefined {
    const problem =
      unitProblem(request.unit, [...units], rules) ?? (isIntact ? undefined : slipIn(request.unit, rules));
    if (problem) return problem;
    if (units.size < MAX_UNITS_PER_ACCOUNT) units.add(request.unit);
    const key = requestKey(request.account, request.idempotencyKey);
    const earlier = openings.get(key)?.row;
    // A free month that is used up must not come again.
    if (request.amount === 0 && !request.carried?.freeMonth) skipped.add("zeros");
    else if (!earlier) openings.set(key, { row, request, keyed: cells.key ? "byFile" : "byContent", origin });
    else if (cells.key) return `It has the account and the key of row ${earlier}.`;
    else return `It has the account, unit, source and expiry of row ${earlier}. Add them up, or give each a key.`;
    return undefined;
  }

  function addLink({ row, cells: { customer, account } }: SheetRow): string | undefined {
    const first = links.get(customer) ?? { row, customer, account };
    links.set(customer, first);
    return first.account === account ? undefined : `Row ${first.row} links ${customer} to another account.`;
  }

  function add(each: SheetRow): string[] {
    const request = hasCredits(each) ? requestIn(each, rules) : undefined;
    const wrong = [...textProblems(each), ...originProblems(each)];
    if (Array.isArray(request)) return [...wrong, ...request];
    return wrong.length > 0
      ? wrong
      : those(request && addOpening(each, request), each.cells.customer !== "" && addLink(each));
  }

  // A list of accounts or of customers also has those who lack the other.
  const whole = rows.filter((each) => hasCredits(each) || (each.cells.account && each.cells.customer));
  skipped.add("halves", rows.length - whole.length);
  const problems = whole.flatMap((each) => add(each).map((message) => ({ row: each.row, message })));
  return { openings: [...openings.values()], links: [...links.values()], skipped, problems };
}
