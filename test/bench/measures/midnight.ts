import { BatchWriteCommand } from "@aws-sdk/lib-dynamodb";
import { getItem } from "../../../lib/aws/table.js";
import { FUNCTIONS, SWEEP_INTERVAL_SECONDS } from "../../../lib/deployment/functions.js";
import { dueAttributes } from "../../../lib/ledger/account-item.js";
import { totalsKey } from "../../../lib/ledger/keys.js";
import { inParallel } from "../../../lib/operations/bulk.js";
import { RESERVE_MS } from "../../../lib/sweeper/due-accounts.js";
import { allItems } from "../../../lib/testing/sandbox.js";
import { deliver, deployLive } from "../rig/deployment.js";
import { SMALLEST_MB, timeAtSize } from "../rig/lambda.js";
import { buyerWithLots, DAY_MS } from "../rig/lots.js";
import { sale } from "../traffic/stories.js";

const ITEMS_PER_WRITE = 25;
const { memoryMb, timeoutSeconds } = FUNCTIONS.sweeper;

/** Copies of one real account, whose one lot expires tomorrow. */
async function expiringAccounts(table, count) {
  const model = await getItem(table, totalsKey((await buyerWithLots(table, 1, 100)).account));
  const puts = Array.from({ length: count - 1 }, (_, copy) => {
    const account = `user_${copy}`;
    const Item = { ...model, ...totalsKey(account), account, ...dueAttributes(account, model.dueAt) };
    return { PutRequest: { Item } };
  });
  const batches = [];
  while (puts.length > 0) batches.push(puts.splice(0, ITEMS_PER_WRITE));
  await inParallel(batches, (batch) =>
    table.client.send(new BatchWriteCommand({ RequestItems: { [table.name]: batch } })),
  );
}

/** A pass works for only part of its minute. */
function minutesFor100k(msPerAccount) {
  const passes = (100_000 * msPerAccount) / (timeoutSeconds * 1000 - RESERVE_MS);
  return (passes * SWEEP_INTERVAL_SECONDS) / 60;
}

async function catchUpOn(rig, accounts) {
  const { start, table } = await deployLive(rig, "ours");
  await expiringAccounts(table, accounts);
  // No consumer takes it, so by midnight it has stalled.
  await deliver(await start("ingest"), sale()[0]);

  const sweeper = await start("sweeper", { memoryMb: SMALLEST_MB });
  const [startedAt, spent, logs] = [Date.now(), { ms: 0, cpuMs: 0 }, []];
  let peakMb = 0;
  do {
    const { time } = await sweeper.invoke({}, { aheadMs: 1.5 * DAY_MS, timeoutMs: timeoutSeconds * 1000 });
    [spent.ms, spent.cpuMs] = [spent.ms + time.ms, spent.cpuMs + time.cpuMs];
    const seen = await sweeper.look();
    logs.push(...seen.lines.map((line) => JSON.parse(line)));
    peakMb = seen.peakMb;
  } while (logs.findLast((line) => line.accounts)?.accounts.unfinished);

  const items = await allItems(table);
  const expired = items.filter(({ kind }) => kind === "expiry").length;
  if (expired !== accounts) throw new Error(`${accounts} accounts expired, and the ledger has ${expired} expiries.`);
  const requeue = logs.find(({ requeued }) => requeued === 1);
  if (!requeue) throw new Error("The sweeper did not queue the stalled event again.");
  return {
    accounts,
    perSecond: (accounts * 1000) / spent.ms,
    peakMb,
    stalledMs: Date.parse(requeue.timestamp) - startedAt,
    minutesFor100k: minutesFor100k(spent.ms / accounts),
    minutesFor100kAtSize: minutesFor100k(timeAtSize(memoryMb, spent) / accounts),
  };
}

/** The sweeper's catch-up when all accounts expire at once, with the heap of Lambda's smallest size. */
export async function midnight(rig, { accounts }) {
  const runs = [];
  for (const count of accounts) runs.push(await catchUpOn(rig, count));
  return runs;
}
