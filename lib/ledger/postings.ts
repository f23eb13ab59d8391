import type { Write } from "../aws/transaction.js";
import type { Decision } from "../billing/decide.js";
import type { GrantChange } from "../credits/grant.js";
import { postedNow, type Timing, totalsWrites } from "./commit-totals.js";
import { claimKey, entryWrite, type LedgerEntry } from "./entries.js";
import { postingKey } from "./keys.js";
import { moneyWrites } from "./money.js";
import { listingWrites } from "./purchases.js";
import { recordCheck, recordWrite } from "./records.js";
import { subscriptionWrites } from "./subscriptions.js";

export function entriesOf({ entries }: Decision, eventId: string | undefined): LedgerEntry[] {
  return entries.map(({ posting, grants, ...entry }) => {
    const { purchaseId, step } = posting;
    const isFirst = (grant: GrantChange): boolean =>
      (step === "grant" || step === "trial") && grant.purchaseId === purchaseId;
    const marked = grants.map((grant): GrantChange => (isFirst(grant) ? { ...grant, isFirst: true } : grant));
    return { ...entry, grants: marked, key: postingKey(posting), purchaseId, eventId };
  });
}

/** A decision as writes: each record on the version that was read, and each entry on its key being new. */
export function ledgerWrites(
  decision: Decision,
  entries: readonly LedgerEntry[],
  now: number,
  timing: Omit<Timing, "now"> = {},
): Write[] {
  return [
    ...decision.written.map(recordWrite),
    ...decision.onlyRead.map(recordCheck),
    ...entries.flatMap((entry, position) => [
      claimKey(entry.key, now, { eventId: entry.eventId }),
      entryWrite(postedNow(entry, now), now, position),
    ]),
    ...totalsWrites(entries, decision.entitlements, { ...timing, now }),
    ...decision.access.flatMap(subscriptionWrites),
    ...decision.written.flatMap((record, position) => listingWrites(record, decision.replaced[position])),
    ...moneyWrites(decision, now),
  ];
}
