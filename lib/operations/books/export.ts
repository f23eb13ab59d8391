import { pMapIterable } from "p-map";
import type { Table } from "../../aws/table.js";
import type { StoredAccount } from "../../ledger/account-item.js";
import type { OperatorContext } from "../context.js";
import { timeText } from "../phrases.js";
import { deployedRules } from "../rules.js";
import { balancesSheet } from "./balances.js";
import { type Columns, type Sheet, sheetOf } from "./csv.js";
import {
  ACCOUNTS_AT_ONCE,
  accountBatches,
  type DatedEntry,
  entriesBetween,
  idsChanged,
  readDueAccount,
} from "./entries.js";
import { moneySheet, purchasesSheet } from "./money-sheets.js";
import type { Period } from "./period.js";

export interface ExportFilter extends Period {
  readonly account?: string;
  readonly unit?: string;
}

const ENTRIES_PER_PAGE = 1000;

const matches = (wanted: string | undefined, value: string | null): boolean => wanted === undefined || wanted === value;

async function* pagesOfAccount(table: Table, account: StoredAccount, period: Required<Period>, now: number) {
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
  const ids = filter.account === undefined ? idsChanged(table, period.sinceMs, period.untilMs) : [filter.account];
  async function* accounts(): AsyncGenerator<StoredAccount> {
    for await (const batch of accountBatches(table, ids)) yield* batch;
  }
  // Only an account's first page is read ahead, so that a long history is never held whole.
  const begin = async (account: StoredAccount): Promise<[DatedEntry[], AsyncIterable<DatedEntry[]>]> => {
    const pages = pagesOfAccount(table, account, period, now);
    return [(await pages.next()).value ?? [], pages];
  };
  const wanted = ({ unit }: DatedEntry): boolean => matches(filter.unit, unit);
  for await (const [first, rest] of pMapIterable(accounts(), begin, { concurrency: ACCOUNTS_AT_ONCE })) {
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

const SHEETS = { entries, money: moneySheet, purchases: purchasesSheet, balances: balancesSheet };

export type SheetName = keyof typeof SHEETS;

/** Nothing is read until its pages are, and nothing is written. `csvOf` turns it into text. */
export function exportSheet(context: OperatorContext, name: SheetName, filter: ExportFilter = {}): Sheet {
  return SHEETS[name](context, filter);
}
