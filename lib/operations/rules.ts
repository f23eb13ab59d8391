import type { Table } from "../aws/table.js";
import { type Account, readAccount } from "../ledger/accounts.js";
import { listPurchases } from "../ledger/purchases.js";
import { type Deployed, readRules } from "../sweeper/deployed-rules.js";
import type { OperatorContext } from "./context.js";
import { Refusal } from "./refusal.js";

/** The deployed configuration as the sweeper last stored it. No operation reads the one on this machine. */
export async function deployedRules({ table }: Pick<OperatorContext, "table">): Promise<Deployed> {
  const rules = await readRules(table);
  if (rules) return rules;
  const next = [{ action: "status", why: "If that has passed, look at the sweeper:" } as const];
  const message = "The sweeper has not stored the deployed configuration yet. It does so within a minute of a deploy.";
  throw new Refusal("failed", message, { next });
}

/** As the app is shown it: with the deployed catalog's entitlements, and the free plan. Any purchase makes it known. */
export async function accountAt(table: Table, id: string, now: number): Promise<Account> {
  const account = await readAccount(table, id, now, await readRules(table));
  return { ...account, isKnown: account.isKnown || (await listPurchases(table, [account.id], 1)).ids.length > 0 };
}
