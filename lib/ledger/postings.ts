import type { Write } from "../aws/transaction.js";
import type { Decision } from "../billing/decide.js";
import { totalsWrites } from "./accounts.js";
import { claimKey, entryWrite, type LedgerEntry } from "./entries.js";
import { postingKey } from "./keys.js";
import { recordCheck, recordWrite } from "./records.js";
import { subscriptionWrites } from "./subscriptions.js";

export function entriesOf({ entries }: Decision, eventId: string | undefined): LedgerEntry[] {
  return entries.map(({ posting, ...entry }) => ({
    ...entry,
    key: postingKey(posting),
    purchaseId: posting.purchaseId,
    eventId,
  }));
}

/** A decision as writes: each record on the version that was read, and each entry on its key being new. */
export function ledgerWrites(decision: Decision, entries: readonly LedgerEntry[], now: number): Write[] {
  return [
    ...decision.written.map(recordWrite),
    ...decision.onlyRead.map(recordCheck),
    ...entries.flatMap((entry, position) => [
      claimKey(entry.key, now, { eventId: entry.eventId }),
      entryWrite(entry, now, position),
    ]),
    ...totalsWrites(entries, decision.entitlements),
    ...decision.access.flatMap(subscriptionWrites),
  ];
}
