import type { Table } from "../aws/table.js";
import type { Decision, Input } from "../billing/decide.js";
import { givenIn } from "../billing/grants/given.js";
import { isLasting } from "../credits/lasting.js";
import { readStoredAccount } from "./account-item.js";
import { isTraceable } from "./traces.js";

// A grant that gets an expiry leaves its total in the catch-up after the commit, and by then it is too late to refuse.

export const TOO_OLD =
  "The purchase's credits cannot be given an expiry. Its account has had too many entries since then to tell what is left of them. Take them by an adjustment.";

/** What Stripe tells of, such as a refund, is never refused. */
function isAskedFor({ facts }: Input): boolean {
  return facts.some((each) => ["expiredAt", "repriced", "operator"].some((name) => name in each.facts));
}

/** Whether an operator or the app asks to give an expiry to a lasting grant that can no longer be told from its total. */
export async function datesTooOld(table: Table, input: Input, decision: Decision, now: number): Promise<boolean> {
  if (!isAskedFor(input)) return false;
  const changes = decision.entries.flatMap(({ grants }) => grants);
  const dated = changes.filter(({ was, expiresAt }) => was && isLasting(was, now) && expiresAt !== undefined);
  const given = decision.written.flatMap(({ id }, n) => {
    const before = decision.replaced[n];
    return before && "grant" in before ? givenIn(id, before.grant) : [];
  });
  for (const grant of given) {
    if (grant.amount <= 0 || !dated.some(({ id }) => id === grant.id)) continue;
    if (!(await isTraceable(table, await readStoredAccount(table, grant.account), grant))) return true;
  }
  return false;
}
