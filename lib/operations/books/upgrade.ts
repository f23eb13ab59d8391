import pMap from "p-map";
import { readDeployment } from "../../aws/deployment.js";
import { FORMAT } from "../../aws/formats.js";
import type { Table } from "../../aws/table.js";
import { PREFIXES } from "../../ledger/keys.js";
import { isUnbooked, type MoneyItem, planOpening } from "../../ledger/money.js";
import { MONEY_SCANS } from "../../sweeper/money.js";
import { isScanDone } from "../../sweeper/scans.js";
import { deployedRules } from "../rules.js";
import { holderIn, scanByPrefix, scanTable } from "../scan.js";

// After an upgrade, the sweeper lists the old accounts and books the old money. Until it has, the books scan for them.

const RECORDS_AT_ONCE = 8;

async function isSwept(table: Table, scans: readonly string[]): Promise<boolean> {
  const { v = FORMAT } = (await readDeployment(table)) ?? {};
  return v === FORMAT || (await Promise.all(scans.map((name) => isScanDone(table, name)))).every(Boolean);
}

export async function* unlistedAccounts(table: Table): AsyncGenerator<string> {
  if (await isSwept(table, ["grants"])) return;
  const pages = scanTable<{ account: string }>(table, {
    FilterExpression: "begins_with(pk, :accounts) AND sk = :own",
    ExpressionAttributeValues: { ":accounts": PREFIXES.accounts, ":own": "-" },
    // With no `v`, nothing is migrated.
    ProjectionExpression: "#account",
    ExpressionAttributeNames: { "#account": "account" },
  });
  for await (const page of pages) yield* page.map(({ account }) => account);
}

/** Under the keys that the sweeper will give them. */
export async function* unbookedItems(table: Table): AsyncGenerator<MoneyItem> {
  if (await isSwept(table, MONEY_SCANS)) return;
  const rules = await deployedRules({ table });
  for await (const page of scanByPrefix(table, PREFIXES.purchases)) {
    const records = page.flatMap((item) => holderIn(item) ?? []).filter(isUnbooked);
    const plans = await pMap(records, (record) => planOpening(table, rules, record), { concurrency: RECORDS_AT_ONCE });
    yield* plans.flatMap((plan) => plan?.items ?? []);
  }
}
