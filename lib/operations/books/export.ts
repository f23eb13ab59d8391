import type { OperatorContext } from "../context.js";
import { timeText } from "../phrases.js";
import { deployedRules } from "../rules.js";
import { balancesSheet } from "./balances.js";
import { type Filter, type Sheet, sheetOf } from "./csv.js";
import { ACCOUNTS_AT_ONCE, type DatedEntry, entriesBetween, idsChanged, readAccounts } from "./entries.js";
import { moneySheet, purchasesSheet } from "./money-sheets.js";
import { joined } from "./streams.js";

/** Account by account, each oldest first. */
async function* entryRows({ table, inbox }: OperatorContext, filter: Filter): AsyncGenerator<DatedEntry> {
  // Until the deployed time zone is known, a month would be cut in the wrong place.
  await deployedRules({ table });
  const now = inbox.now();
  const [since, until] = [filter.sinceMs ?? 0, Math.min(filter.untilMs ?? Infinity, now + 1)];
  const ids = filter.account === undefined ? await idsChanged(table, since, until) : [filter.account];
  const accounts = readAccounts(table, ids, now);
  for await (const entry of joined(accounts, (each) => entriesBetween(table, each, since, until), ACCOUNTS_AT_ONCE))
    if (entry.unit === (filter.unit ?? entry.unit)) yield entry;
}

function entriesSheet(context: OperatorContext, filter: Filter): Sheet {
  const time = (ms: number | undefined): string | null => (ms === undefined ? null : timeText(ms, context.timeZone));
  return sheetOf(entryRows(context, filter), {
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
  });
}

const SHEETS = { entries: entriesSheet, money: moneySheet, purchases: purchasesSheet, balances: balancesSheet };

/** Nothing is read until its pages are, and nothing is written. `csvOf` turns it into text. */
export function exportSheet(context: OperatorContext, name: keyof typeof SHEETS, filter: Filter = {}): Sheet {
  return SHEETS[name](context, filter);
}
