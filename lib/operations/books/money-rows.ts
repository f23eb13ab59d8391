import pMap from "p-map";
import { readDeployment } from "../../aws/deployment.js";
import { FORMAT } from "../../aws/formats.js";
import type { Key } from "../../aws/keys.js";
import type { Table } from "../../aws/table.js";
import type { MoneyEntry } from "../../billing/cash/entries.js";
import { PREFIXES } from "../../ledger/keys.js";
import { isUnbooked, type MoneyItem, moneyItems, planOpening } from "../../ledger/money.js";
import { MONEY_SCANS } from "../../sweeper/money.js";
import { isScanDone } from "../../sweeper/scans.js";
import { deployedRules } from "../rules.js";
import { holderIn, scanByPrefix } from "../scan.js";
import { isWithin, type Period } from "./period.js";

// The entries of money in a period. The report and both exports add up these same rows.

export type MoneyRow = MoneyEntry & { readonly createdAt: number };

const ROWS_PER_PAGE = 500;
const RECORDS_AT_ONCE = 8;

/** A table that this format began has no older money. */
async function isAllBooked(table: Table): Promise<boolean> {
  const { v = FORMAT } = (await readDeployment(table)) ?? {};
  return v === FORMAT || (await Promise.all(MONEY_SCANS.map((name) => isScanDone(table, name)))).every(Boolean);
}

const nameOf = ({ pk, sk }: Key): string => `${pk} ${sk}`;

/** The items that the sweeper has yet to write after an upgrade, under the keys that they will have. */
async function unwritten(table: Table, period: Period): Promise<Map<string, MoneyItem>> {
  const items = new Map<string, MoneyItem>();
  if (await isAllBooked(table)) return items;
  const rules = await deployedRules({ table });
  for await (const page of scanByPrefix(table, PREFIXES.purchases)) {
    const records = page.flatMap((item) => holderIn(item) ?? []).filter(isUnbooked);
    const plans = await pMap(records, (record) => planOpening(table, rules, record), { concurrency: RECORDS_AT_ONCE });
    for (const item of plans.flatMap((plan) => plan?.items ?? []))
      if (isWithin(period, item.createdAt)) items.set(nameOf(item), item);
  }
  return items;
}

/** In no set order. */
export async function* moneyRows(table: Table, period: Period): AsyncGenerator<MoneyRow[]> {
  const { sinceMs = 0, untilMs = Infinity } = period;
  // First, so that an item which is written meanwhile is met twice, and not missed.
  const due = await unwritten(table, { sinceMs, untilMs });
  async function* items(): AsyncGenerator<MoneyItem> {
    for await (const item of moneyItems(table, sinceMs, untilMs)) {
      due.delete(nameOf(item));
      yield item;
    }
    yield* due.values();
  }
  const rows: MoneyRow[] = [];
  for await (const { entries, createdAt } of items()) {
    rows.push(...entries.map((entry) => ({ ...entry, createdAt })));
    if (rows.length >= ROWS_PER_PAGE) yield rows.splice(0);
  }
  yield rows;
}
