import type { Table } from "../aws/table.js";
import { errorFields, type Telemetry } from "../aws/telemetry.js";
import { ACCOUNT_SHARDS } from "../ledger/account-item.js";
import { catchUp } from "../ledger/catch-up.js";
import { visitInTurns } from "./turns.js";

export const RESERVE_MS = 10_000;

/** One pass: posts expiries, new months and timeouts on idle accounts. No read or spend waits for it. */
export async function sweepAccounts(
  { table, telemetry, now }: { readonly table: Table; readonly telemetry: Telemetry; now(): number },
  remainingMs: () => number = () => Infinity,
): Promise<{ caughtUp: number; errors: number; unfinished: boolean }> {
  const result = { caughtUp: 0, errors: 0, unfinished: false };
  await visitInTurns(table, "account", ACCOUNT_SHARDS, async ({ id, dueAt }) => {
    if (dueAt > now()) return false;
    // When time runs out, the next pass goes on.
    result.unfinished ||= remainingMs() < RESERVE_MS;
    if (result.unfinished) return false;
    try {
      if (await catchUp(table, id, now())) result.caughtUp++;
    } catch (error) {
      // One account's trouble must not keep the rest from their turn.
      result.errors++;
      telemetry.log("warn", "sweep", { account: id, ...errorFields(error) });
    }
    return true;
  });
  if (Object.values(result).some(Boolean)) telemetry.log("info", "sweep", { accounts: result });
  return result;
}
