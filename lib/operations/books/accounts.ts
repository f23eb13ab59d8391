import { readDeployment } from "../../aws/deployment.js";
import { FORMAT } from "../../aws/formats.js";
import { TIME_INDEX } from "../../aws/schema.js";
import { queryAll, type Table } from "../../aws/table.js";
import { ACCOUNT_SHARDS, listingMonth, listingShard } from "../../ledger/account-item.js";
import { PREFIXES } from "../../ledger/keys.js";
import { isScanDone } from "../../sweeper/scans.js";
import { scanTable } from "../scan.js";

async function* listed(table: Table, sinceMs: number): AsyncGenerator<string> {
  for (let shard = 0; shard < ACCOUNT_SHARDS; shard++) {
    // Oldest first, so that an account which is written meanwhile moves ahead of the reader.
    const accounts = queryAll<{ id: string }>(table, {
      IndexName: TIME_INDEX.name,
      KeyConditionExpression: "#shard = :shard AND receivedAt >= :month",
      ExpressionAttributeNames: { "#shard": "shard" },
      ExpressionAttributeValues: { ":shard": listingShard(shard), ":month": listingMonth(sinceMs) },
    });
    for await (const { id } of accounts) yield id;
  }
}

async function* scanned(table: Table): AsyncGenerator<string> {
  const pages = scanTable<{ account: string }>(table, {
    FilterExpression: "begins_with(pk, :accounts) AND sk = :own",
    ExpressionAttributeValues: { ":accounts": PREFIXES.accounts, ":own": "-" },
    // With no `v`, nothing is migrated.
    ProjectionExpression: "#account",
    ExpressionAttributeNames: { "#account": "account" },
  });
  for await (const page of pages) yield* page.map(({ account }) => account);
}

/** An earlier format's accounts are in the index only once the sweeper has written them again. */
async function areAllListed(table: Table): Promise<boolean> {
  return (await readDeployment(table))?.v === FORMAT || isScanDone(table, "grants");
}

/** Once each and in no order: every id that was written since then, merged ones included, and some that were not. */
export async function* listAccounts(table: Table, sinceMs = 0): AsyncGenerator<string> {
  const seen = new Set<string>();
  for await (const id of (await areAllListed(table)) ? listed(table, sinceMs) : scanned(table)) {
    if (!seen.has(id)) yield id;
    seen.add(id);
  }
}
