import { setTimeout as sleep } from "node:timers/promises";
import { LATENCY_MS } from "./rig.js";
import { startTap } from "./tap.js";

/** The local engine makes transactions take turns. DynamoDB refuses a write to an item that one is holding, as this does. */
function withConflicts(tally, holdMs) {
  const held = new Set();
  return async ({ input }, send) => {
    const writes = input.TransactItems?.flatMap(Object.values) ?? (input.Item || input.UpdateExpression ? [input] : []);
    const keys = writes.map(({ Item, Key = Item }) => JSON.stringify([Key.pk, Key.sk]));
    const reasons = keys.map((key) => ({ Code: held.has(key) ? "TransactionConflict" : "None" }));
    const collides = keys.some((key) => held.has(key));
    const holds = input.TransactItems && !collides ? keys : [];
    for (const key of holds) held.add(key);
    await sleep(holds.length > 0 ? holdMs : LATENCY_MS);
    if (collides) {
      tally.conflicts++;
      const cancelled = { __type: "TransactionCanceledException", CancellationReasons: reasons };
      return { status: 400, output: input.TransactItems ? cancelled : { __type: "TransactionConflictException" } };
    }
    const reply = await send();
    for (const key of holds) held.delete(key);
    return reply;
  };
}

/** Give a function its `endpoints`. `tally.conflicts` counts the writes that were refused. */
export async function startConflicts(rig, holdMs = LATENCY_MS) {
  const tally = { conflicts: 0 };
  const tap = await startTap(rig.connections.dynamo.endpoint, withConflicts(tally, holdMs));
  rig.onClear(tap.close);
  return { endpoints: { dynamo: tap.url }, tally };
}
