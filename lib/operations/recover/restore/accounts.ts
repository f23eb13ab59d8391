import { paginateQuery } from "@aws-sdk/lib-dynamodb";
import { FORMAT } from "../../../aws/formats.js";
import { partition, type Table } from "../../../aws/table.js";
import { pendingAt } from "../../../credits/advance.js";
import { entriesKey } from "../../../ledger/keys.js";
import { readable } from "../../../ledger/rebuild.js";
import { packed } from "../../../migrations/packing.js";
import type { Pair, Tables } from "./differences.js";
import type { Item } from "./kinds.js";

// Which of an account's two items to go on from. The audit then checks the chosen one against the entries.

/** Only a write that raises the revision changes these. */
const OF_A_REVISION = "schedule pending pendingBytes lane dueAt topUp watched mergedInto formerIds merges".split(" ");

async function countEntries({ client, name }: Table, account: string): Promise<number> {
  let count = 0;
  const query = { ...partition(entriesKey(account)), TableName: name, Select: "COUNT" } as const;
  for await (const { Count = 0 } of paginateQuery({ client }, query)) count += Count;
  return count;
}

/** `coming` is how many entries the restored table is about to get. Unless `isSound`, the account must be mended. */
export async function chooseItem(
  tables: Tables,
  account: string,
  { backup, old, standing }: Pair,
  coming: number,
): Promise<{ item?: Item; isSound: boolean }> {
  const later = standing === "unreadable" ? undefined : await readable(tables.old, account, old);
  if (!old || !later) return { item: backup, isSound: false };
  const revision = Number(backup?.revision ?? 0);
  // An item that was deleted starts again with its account's next sale, and counts only the entries since.
  const isSound =
    later.entryCount >= coming + (await countEntries(tables.restored, account)) &&
    later.revision >= revision &&
    (old.schedule !== undefined || backup?.schedule === undefined);
  if (!backup) return { item: old, isSound };
  if (isSound) {
    const kept = later.revision === revision && old.v === backup.v ? OF_A_REVISION : [];
    const attributes = Object.entries({ ...old, ...Object.fromEntries(kept.map((name) => [name, backup[name]])) });
    return { item: Object.fromEntries(attributes.filter(([, value]) => value !== undefined)) as Item, isSound };
  }
  // These have no entries to be worked out from.
  const gifts = later.schedule.gifts.map((gift) => ({ gift }));
  const pending = [...((backup.pending ?? []) as unknown[]), packed(pendingAt(later.schedule.clock, gifts))];
  const topUp = old.topUp !== undefined && { topUp: old.topUp, watched: old.watched };
  return { item: { ...backup, ...(gifts.length > 0 && backup.v === FORMAT && { pending }), ...topUp }, isSound };
}
