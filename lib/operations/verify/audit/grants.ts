import type { Table } from "../../../aws/table.js";
import { placeOf } from "../../../credits/changes.js";
import { NEVER } from "../../../credits/spending.js";
import { addTo, expiredOf, type KeptGrant, totalId } from "../../../credits/wallet.js";
import { readOwnAccount } from "../../../ledger/account-item.js";
import { closedLotsId, expiriesOf, expiryOf, recount, type Tally } from "../../../ledger/recount.js";
import { closedRowsOf } from "../../../ledger/traces.js";
import type { CheckResult, Problem } from "./problems.js";

// Balances can add up while credits sit in the wrong grant, or expire on the wrong day. So each grant is compared too.

type Figures = Pick<Problem, "rule" | "found" | "expected">;

/** Only a catch-up or a pending change touches a grant, and each raises the revision. */
export async function compareGrants(table: Table, account: string): Promise<CheckResult> {
  const { schedule, pending, revision, opening, mergedInto, formerIds } = await readOwnAccount(table, account);
  if (opening || mergedInto !== undefined) return [];
  const kept = new Map<string, KeptGrant>();
  for await (const { grant, isOpening } of closedRowsOf(table, account)) {
    const id = isOpening ? closedLotsId(grant.unit) : grant.id;
    const amount = isOpening ? expiredOf(grant) + (kept.get(id)?.amount ?? 0) : grant.amount;
    if (amount !== 0) kept.set(id, { ...grant, amount });
  }
  for (const grant of schedule.grants) kept.set(grant.id, grant);
  const coming = new Map<string, number>();
  for (const change of pending) if ("grant" in change) addTo(coming, placeOf(change.grant), change.grant.amount);
  const { tallies } = await recount(table, account);
  if ((await readOwnAccount(table, account)).revision !== revision) return "busy";

  return [...new Set([...kept.keys(), ...tallies.keys()])].flatMap((id) => {
    const [grant, tally] = [kept.get(id), tallies.get(id)];
    const [unit, purchaseId] = [tally?.unit ?? grant?.unit ?? "", (tally?.changes.at(-1) ?? grant)?.purchaseId];
    if (id === totalId("paid", unit)) return [];
    const expired = { rule: "grant_expired", found: expiredOf(grant), expected: tally?.expired ?? 0 } as const;
    const about = (each: Figures): Problem[] =>
      each.found === each.expected ? [] : [{ ...each, account, id: purchaseId, grant: id, name: unit }];
    // What a merge brings has expired under another id.
    if (id === closedLotsId(unit)) return formerIds.length > 0 ? [] : about(expired);
    const figures: Figures[] = [
      { rule: "grant", found: (grant?.amount ?? 0) + (coming.get(id) ?? 0), expected: tally?.amount ?? 0 },
      expired,
      ...(tally?.changes.length ? datesOf(coming.has(id) ? undefined : grant, tally) : []),
    ];
    return figures.flatMap(about);
  });
}

/** A shared grant may last longer than its entries say, and a renewal may end one sooner. */
function datesOf(grant: KeptGrant | undefined, tally: Tally): Figures[] {
  const { expiresAt = NEVER, shared } = grant ?? {};
  const dates = expiriesOf(tally);
  const isRight = !grant || dates.some((date) => (shared ? date <= expiresAt : date === expiresAt));
  if (!isRight) return [{ rule: "grant_date", found: expiresAt, expected: dates[0] }];
  const earliest = Math.min(...tally.changes.flatMap((each) => [each, each.was ?? each]).map(expiryOf));
  const isEarly = !tally.changes.some(({ subscriptionId }) => subscriptionId) && tally.firstExpiredAt < earliest;
  return isEarly ? [{ rule: "grant_date", found: tally.firstExpiredAt, expected: earliest }] : [];
}
