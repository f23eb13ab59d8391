import { setTimeout as sleep } from "node:timers/promises";
import { readAccount } from "../../../lib/ledger/accounts.js";
import { deliver, deploy, handle, takeAll } from "../rig/deployment.js";
import { startTap } from "../rig/tap.js";
import { POINTS_PER_SALE, sale } from "../traffic/stories.js";

/** The recipe takes an event for running until its function would have timed out. A short timeout shortens that wait. */
const RECIPE_TIMEOUT_MS = 500;

/** Kills the consumer of each sale once its effect is stored and before it hears so, then delivers the message again. */
async function crash(rig, pipeline, count, env = {}) {
  const { start, queue, table } = await deploy(rig, pipeline);
  const events = Array.from({ length: count }, () => sale()[0]);
  const ingest = await start("ingest");
  for (const event of events) await deliver(ingest, event);
  const records = await takeAll(queue);

  let [doomed, crashed] = [undefined, 0];
  const tap = await startTap(rig.connections.dynamo.endpoint, async ({ name }, send) => {
    const reply = await send();
    if (name !== "TransactWriteItems" || reply.status !== 200) return reply;
    crashed++;
    await doomed.kill();
    return reply;
  });
  rig.onClear(tap.close);
  const timeout = pipeline === "recipe" ? { timeoutMs: RECIPE_TIMEOUT_MS } : {};
  for (const record of records) {
    doomed = await start("consumer", { endpoints: { dynamo: tap.url }, env });
    await doomed.invoke({ Records: [record] }, timeout).catch(() => undefined);
  }
  if (crashed !== count) throw new Error(`Only ${crashed} of ${count} consumers reached their effect.`);

  await sleep(RECIPE_TIMEOUT_MS);
  const consumer = await start("consumer", { env });
  for (const record of records) await handle(consumer, record);
  const accounts = await Promise.all(
    events.map(({ data }) => readAccount(table, data.object.client_reference_id, Date.now())),
  );
  const points = accounts.map(({ balances }) => balances.points ?? 0);
  return {
    crashed,
    doubled: points.filter((each) => each > POINTS_PER_SALE).length,
    lost: points.filter((each) => each < POINTS_PER_SALE).length,
  };
}

export async function crashes(rig, { sales }) {
  const [ours, trusting, guarded] = await Promise.all([
    crash(rig, "ours", sales),
    crash(rig, "recipe", sales, { RECIPE_STEP: "trusting" }),
    crash(rig, "recipe", sales),
  ]);
  return { ours, trusting, guarded };
}
