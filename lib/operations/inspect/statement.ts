import { sum } from "../../billing/money.js";
import { sumOf } from "../../credits/wallet.js";
import { readOwnAccount } from "../../ledger/account-item.js";
import { readEntries } from "../../ledger/entries.js";
import type { EntryKind } from "../../ledger/kinds.js";
import { KIND_NAMES, KINDS } from "../choices.js";
import type { OperatorContext } from "../context.js";
import { type Entry, type Holdings, readHoldings } from "./holdings.js";

// An account's entries with the balance that each left. It is worked back from today's, so the cost is that of the
// entries shown, however long the history is.

const MAX_TRIES = 4;
const ENTRIES_PER_PAGE = 25;
const ENTRIES_SUMMED = 1000;

export interface StatementLine extends Entry {
  /** Null if the account changed too fast to tell. */
  readonly balance: number | null;
}

/** Where a page ended, and the balances before its oldest entry. */
export interface StatementCursor {
  readonly after: string;
  readonly balances: [unit: string, balance: number][] | null;
}

type Statement = { readonly lines: StatementLine[]; readonly next: StatementCursor | null };

const isFreePlan = ({ kind, reason }: Entry): boolean => kind === "bonus" && reason === "free_plan";

function statementOf(entries: readonly Entry[], start: StatementCursor["balances"], after?: string): Statement {
  const balances = start && new Map(start);
  // The free plan's credits are stored after the spend that posted them, and were there before it.
  const inOrder = entries.toSorted(
    (a, b) => b.createdAt - a.createdAt || Number(isFreePlan(a)) - Number(isFreePlan(b)),
  );
  const lines = inOrder.map((entry) => {
    const balance = balances ? (balances.get(entry.unit) ?? 0) : null;
    if (balance !== null) balances?.set(entry.unit, balance - entry.amount);
    return { ...entry, balance };
  });
  return { lines, next: after === undefined ? null : { after, balances: balances && [...balances] } };
}

async function firstPage({ table, inbox }: OperatorContext, account: string): Promise<Statement & Holdings> {
  for (let tries = 1; ; tries++) {
    const holdings = await readHoldings(table, account, inbox.now());
    const { entries, next } = await readEntries(table, account, ENTRIES_PER_PAGE);
    // An entry that was posted between the two reads would shift every balance by its amount.
    if ((await readOwnAccount(table, account)).entryCount === holdings.entryCount) {
      return { ...holdings, ...statementOf([...holdings.due.toReversed(), ...entries], [...holdings.balances], next) };
    }
    if (tries === MAX_TRIES) return { ...holdings, ...statementOf(entries, null, next) };
  }
}

/** Newest first. */
export async function readStatement(
  context: OperatorContext,
  account: string,
  cursor?: StatementCursor,
  limit = ENTRIES_PER_PAGE,
): Promise<Statement> {
  if (!cursor) return firstPage(context, account);
  const { entries, next } = await readEntries(context.table, account, limit, cursor.after);
  return statementOf(entries, cursor.balances, next);
}

/** What it changes of the balance and the holds together. So a hold comes to nothing, and its capture is a spend. */
function changeOf({ kind, amount, held = 0 }: Entry): number {
  return kind === "hold" || kind === "release" ? 0 : amount + held;
}

export interface UnitHistory {
  readonly balance: number;
  readonly onHold: number;
  readonly points: { at: number; total: number }[];
  readonly parts: { name: string; amount: number }[];
}

/** The parts add up to the balance. The points are oldest first, and count what is on hold. */
function unitHistory(newestFirst: readonly Entry[], balance: number, onHold: number): UnitHistory {
  const points: { at: number; total: number }[] = [];
  let total = balance + onHold;
  for (const entry of newestFirst.filter(changeOf)) {
    points.unshift({ at: entry.createdAt, total });
    total -= changeOf(entry);
  }
  const sumOfKind = (kind: EntryKind): number => sum(newestFirst.filter((each) => each.kind === kind).map(changeOf));
  const parts = [
    { name: "Carried forward", amount: total },
    ...KINDS.map((kind) => ({ name: KIND_NAMES[kind], amount: sumOfKind(kind) })),
    { name: "On hold", amount: -onHold },
  ];
  return { balance, onHold, points, parts: parts.filter(({ amount }) => amount !== 0) };
}

/** What the latest entries show of each unit: its balance over time, and where it came from and went. */
export async function readHistory(
  context: OperatorContext,
  account: string,
): Promise<{ units: (UnitHistory & { unit: string })[]; limitedTo: number | null }> {
  // Only the first page must be read while the account stands still, so it is short.
  const first = await firstPage(context, account);
  const rest = first.next && (await readStatement(context, account, first.next, ENTRIES_SUMMED - ENTRIES_PER_PAGE));
  const lines = [...first.lines, ...(rest?.lines ?? [])];
  const units = [...new Set([...first.balances.keys(), ...lines.map(({ unit }) => unit)])].sort().map((unit) => {
    const own = lines.filter((line) => line.unit === unit);
    return { unit, ...unitHistory(own, first.balances.get(unit) ?? 0, sumOf(first.holds, unit)) };
  });
  /** `limitedTo` is set if there are older entries than these. */
  return { units, limitedTo: rest?.next ? ENTRIES_SUMMED : null };
}
