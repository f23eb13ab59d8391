import { pMapIterable } from "p-map";
import type { Table } from "../../aws/table.js";
import { compareText } from "../../billing/merge.js";
import type { StoredAccount } from "../../ledger/account-item.js";
import { exact } from "../bulk.js";
import type { OperatorContext } from "../context.js";
import { timeText } from "../phrases.js";
import { deployedRules } from "../rules.js";
import { type Cell, type Columns, Decimal, type Sheet, sheetOf } from "./csv.js";
import { ACCOUNTS_AT_ONCE, accountsChanged, type DatedEntry, entriesBetween, readDueAccount } from "./entries.js";
import { moneySheet, purchasesSheet } from "./money-sheets.js";
import type { Period } from "./period.js";

export interface ExportFilter extends Period {
  readonly account?: string;
  readonly unit?: string;
}

const BALANCES_PER_PAGE = 1000;

const ENTRIES_PER_PAGE = 1000;

const matches = (wanted: string | undefined, value: string | null): boolean => wanted === undefined || wanted === value;

async function* pagesOfAccount(table: Table, account: string | StoredAccount, period: Required<Period>, now: number) {
  const page: DatedEntry[] = [];
  for await (const entry of entriesBetween(
    table,
    await readDueAccount(table, account, now),
    period.sinceMs,
    period.untilMs,
  ))
    if (page.push(entry) === ENTRIES_PER_PAGE) yield page.splice(0);
  yield page;
}

/** Account by account, each oldest first. */
async function* entryPages({ table, inbox }: OperatorContext, filter: ExportFilter): AsyncGenerator<DatedEntry[]> {
  // Until the deployed time zone is known, a month would be cut in the wrong place.
  await deployedRules({ table });
  const now = inbox.now();
  const period = { sinceMs: filter.sinceMs ?? 0, untilMs: Math.min(filter.untilMs ?? Infinity, now + 1) };
  const accounts =
    filter.account === undefined ? accountsChanged(table, period.sinceMs, period.untilMs) : [filter.account];
  // Only an account's first page is read ahead, so that a long history is never held whole.
  const begin = async (account: string | StoredAccount): Promise<[DatedEntry[], AsyncIterable<DatedEntry[]>]> => {
    const pages = pagesOfAccount(table, account, period, now);
    return [(await pages.next()).value ?? [], pages];
  };
  const wanted = ({ unit }: DatedEntry): boolean => matches(filter.unit, unit);
  for await (const [first, rest] of pMapIterable(accounts, begin, { concurrency: ACCOUNTS_AT_ONCE })) {
    yield first.filter(wanted);
    for await (const page of rest) yield page.filter(wanted);
  }
}

function entries(context: OperatorContext, filter: ExportFilter): Sheet {
  const time = (ms: number | undefined): string | null => (ms === undefined ? null : timeText(ms, context.timeZone));
  const columns: Columns<DatedEntry> = {
    account: (entry) => entry.account,
    unit: (entry) => entry.unit,
    amount: (entry) => entry.amount,
    kind: (entry) => entry.kind,
    key: (entry) => entry.key,
    created_at: (entry) => time(entry.createdAt),
    date: (entry) => time(entry.createdAt)?.slice(0, 10),
    reason: (entry) => entry.reason,
    purchase_id: (entry) => entry.purchaseId,
    event_id: (entry) => entry.eventId,
    hold_id: (entry) => entry.holdId,
    expires_at: (entry) => time(entry.creditsExpireAt),
    by: (entry) => entry.by,
  };
  return sheetOf(columns, entryPages(context, filter));
}

interface Balance {
  readonly account: string;
  readonly unit: string;
  balance: bigint;
  held: bigint;
}

/** Holds one sum for each account and unit, since a scan promises no order. */
async function* balancePages(context: OperatorContext, filter: ExportFilter): AsyncGenerator<Balance[]> {
  const sums = new Map<string, Balance>();
  for await (const page of entryPages(context, { ...filter, sinceMs: undefined })) {
    for (const { account, unit, amount, kind, held = 0 } of page) {
      const key = JSON.stringify([account, unit]);
      const found = sums.get(key) ?? { account, unit, balance: 0n, held: 0n };
      found.balance += BigInt(amount);
      found.held += BigInt(kind === "hold" || kind === "release" ? -amount : held);
      sums.set(key, found);
    }
    yield [];
  }
  const all = [...sums.values()].sort((a, b) => compareText(a.account, b.account) || compareText(a.unit, b.unit));
  for (let start = 0; start < all.length; start += BALANCES_PER_PAGE) yield all.slice(start, start + BALANCES_PER_PAGE);
}

/** As they stood at the period's end. */
function balances(context: OperatorContext, filter: ExportFilter): Sheet {
  const whole = (amount: bigint): Cell =>
    typeof exact(amount) === "number" ? Number(amount) : new Decimal(`${amount}`);
  const columns: Columns<Balance> = {
    account: (row) => row.account,
    unit: (row) => row.unit,
    balance: (row) => whole(row.balance),
    held: (row) => whole(row.held),
  };
  return sheetOf(columns, balancePages(context, filter));
}

const SHEETS = { entries, money: moneySheet, purchases: purchasesSheet, balances };

export type SheetName = keyof typeof SHEETS;

/** Nothing is read until its pages are, and nothing is written. `csvOf` turns it into text. */
export function exportSheet(context: OperatorContext, name: SheetName, filter: ExportFilter = {}): Sheet {
  return SHEETS[name](context, filter);
}
