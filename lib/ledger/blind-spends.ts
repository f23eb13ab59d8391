import { allOf, type Condition, updateOf } from "../aws/expression.js";
import type { Write } from "../aws/transaction.js";
import { addTo } from "../credits/wallet.js";
import { BALANCE, DRAWN, listingAttributes, NEW_OR_CURRENT, nothingDue } from "./account-item.js";
import type { LedgerEntry } from "./entries.js";
import { totalsKey } from "./keys.js";
import type { RequestOptions } from "./request-keys.js";

// A spend reads nothing, as long as the balance is all that it needs.

function neededFor(entries: readonly LedgerEntry[]): Map<string, number> {
  const needed = new Map<string, number>();
  for (const { kind, unit, amount } of entries) if (kind !== "adjustment") addTo(needed, unit, -amount);
  return needed;
}

/** The funds are there, and taking them crosses no threshold. */
export function enoughFor(entries: readonly LedgerEntry[], low: RequestOptions["low"]): Condition[] {
  return [...neededFor(entries)].flatMap(([unit, amount], n): Condition[] => {
    const names = { [`#balance${n}`]: BALANCE + unit };
    const funds = { when: `#balance${n} >= :needed${n}`, names, values: { [`:needed${n}`]: amount } };
    const threshold = low?.thresholds.get(unit);
    if (threshold === undefined) return [funds];
    const values = { [`:low${n}`]: threshold, [`:clear${n}`]: threshold + amount };
    return [funds, { when: `#balance${n} < :low${n} OR #balance${n} >= :clear${n}`, values }];
  });
}

/** `formerIds` is how many ids are known to have been merged into the account. Any other may have used these keys. */
export function blindSpends(
  entries: readonly LedgerEntry[],
  now: number,
  { low, free }: RequestOptions,
  formerIds: number,
): Write {
  const account = entries[0]?.account ?? "";
  const add: Record<string, number> = { entryCount: entries.length };
  for (const [unit, amount] of neededFor(entries))
    Object.assign(add, { [BALANCE + unit]: -amount, [DRAWN + unit]: amount });
  const noOtherIds =
    formerIds === 0
      ? { when: "attribute_not_exists(#merges)" }
      : { when: "#merges = :merges", values: { ":merges": formerIds } };
  const noFreeMonthDue = free ? [{ when: "#freeCheckedUntil > :now" }] : [];
  const noTopUp = { when: "attribute_not_exists(#watched)" };
  const condition = allOf(
    NEW_OR_CURRENT,
    nothingDue(now),
    noOtherIds,
    noTopUp,
    ...noFreeMonthDue,
    ...enoughFor(entries, low),
  );
  const update = updateOf(totalsKey(account), { set: listingAttributes(account, now), add, ...condition });
  return { guard: { kind: "account", account }, Update: { ...update, ReturnValuesOnConditionCheckFailure: "ALL_OLD" } };
}
