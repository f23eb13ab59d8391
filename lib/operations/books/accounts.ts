import { TIME_INDEX } from "../../aws/schema.js";
import { queryAll, type Table } from "../../aws/table.js";
import { ACCOUNT_SHARDS, listingMonth, listingShard } from "../../ledger/account-item.js";
import { unlistedAccounts } from "./upgrade.js";

/** In no order: every id that was written since then, merged ones included, and some that were not. */
export async function listAccounts(table: Table, sinceMs = 0): Promise<Set<string>> {
  const ids = new Set<string>();
  for await (const id of unlistedAccounts(table)) ids.add(id);
  for (let shard = 0; shard < ACCOUNT_SHARDS; shard++) {
    // Oldest first, so that an account which is written meanwhile moves ahead of the reader.
    const accounts = queryAll<{ id: string }>(table, {
      IndexName: TIME_INDEX.name,
      KeyConditionExpression: "#shard = :shard AND receivedAt >= :month",
      ExpressionAttributeNames: { "#shard": "shard" },
      ExpressionAttributeValues: { ":shard": listingShard(shard), ":month": listingMonth(sinceMs) },
    });
    for await (const { id } of accounts) ids.add(id);
  }
  return ids;
}
