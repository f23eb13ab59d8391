import { getItem, type Table } from "../../../aws/table.js";
import type { Write } from "../../../aws/transaction.js";
import { allEntries, claimKey, entryWrite, type LedgerEntry, type StoredEntry } from "../../../ledger/entries.js";
import type { Hold } from "../../../ledger/holds.js";
import { holdKey, usedKeyAt } from "../../../ledger/keys.js";
import { entryOfRequest, type FirstAnswer } from "../../../ledger/request-keys.js";
import { unpacked } from "../../../migrations/packing.js";
import type { Problem } from "../audit/problems.js";

// A request's key and its entry are written together, and each tells nearly all of the other.

async function keyOf(table: Table, entry: StoredEntry): Promise<Write> {
  const { key, kind, unit, amount, reason, by, holdId, createdAt, creditsExpireAt: expiresAt } = entry;
  const hold = holdId === undefined ? undefined : await getItem<Hold>(table, holdKey(holdId));
  const timeoutSeconds = hold && Math.round((hold.timesOutAt - hold.createdAt) / 1000);
  const request = { kind: kind === "adjustment" ? "adjust" : kind, unit, amount, reason, expiresAt, timeoutSeconds };
  return claimKey(key, createdAt, { outcome: "posted", request, by });
}

/** The keys and entries that these problems of one account say are missing. */
export async function missingHalves(
  table: Table,
  account: string,
  problems: readonly Problem[],
): Promise<{ writes: Write[]; entries: LedgerEntry[] }> {
  const named = (rule: Problem["rule"]): string[] => problems.flatMap((each) => (each.rule === rule && each.id) || []);
  const [unclaimed, unposted] = [new Set(named("no_key")), new Set(named("no_entry"))];
  const [writes, entries]: [Write[], LedgerEntry[]] = [[], []];
  for await (const entry of unclaimed.size + unposted.size > 0 ? allEntries(table, account) : []) {
    if (unclaimed.delete(entry.key)) writes.push(await keyOf(table, entry));
    unposted.delete(entry.key);
  }
  for (const key of unposted) {
    const { request, usedAt = 0, by, taken } = (await getItem<FirstAnswer>(table, usedKeyAt(key))) ?? {};
    if (!request) continue;
    const entry = entryOfRequest(key, { reason: "restored", ...request, account, by });
    const parts = taken && unpacked<NonNullable<StoredEntry["parts"]>>(taken).map(({ id, amount }) => ({ id, amount }));
    entries.push(entry);
    writes.push(entryWrite({ ...entry, parts }, usedAt, 0));
  }
  return { writes, entries };
}
