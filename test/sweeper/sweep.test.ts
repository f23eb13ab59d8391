import { describe, expect, it } from "vitest";
import { consume } from "../../lib/apply/consume.js";
import { pinDeployment } from "../../lib/aws/deployment.js";
import { shardOf } from "../../lib/aws/keys.js";
import { LEASE_MS } from "../../lib/aws/schema.js";
import { GRACE_MS, stalledPauseMs } from "../../lib/inbox/event-item.js";
import { claim } from "../../lib/inbox/lease.js";
import { sweep } from "../../lib/sweeper/stalled-events.js";
import { sweepOutbox } from "../../lib/sweeper/stalled-rows.js";
import { failCalls, holdCalls, intercept } from "../faults.js";
import { COMMIT, depthOf, expectPaidOnce, expectRow, loseMessage, MINUTE_MS, messageFor, sale } from "../inbox/sale.js";
import { useWorlds } from "../world.js";

const newWorld = useWorlds();
const requeued = async (world) => (await sweep(world.app)).requeued;

/** An event whose message was sent and is gone. */
async function stranded({ event = sale(), indexShards = 2 } = {}) {
  const world = await newWorld({ config: { indexShards } });
  await pinDeployment(world.table, world.app.settings, world.app.now());
  await world.deliver(event);
  await loseMessage(world);
  return [world, event];
}

describe("the sweeper", () => {
  it("gives SQS its time, then queues a stalled event past the deduplication window", async () => {
    const [world, event] = await stranded();
    expect(await requeued(world)).toBe(0);
    world.advance(GRACE_MS);
    expect(await requeued(world)).toBe(1);
    await world.drain();
    await expectPaidOnce(world, event, { attempts: 1 });
    world.advance(1000 * MINUTE_MS);
    expect(await sweep(world.app)).toMatchObject({ requeued: 0, open: { count: 0 } });
  });

  it("reads every shard, and never needs more than the SDK's 50 sockets", async () => {
    const [world] = await stranded({ indexShards: 64 });
    world.advance(GRACE_MS);
    let [open, most] = [0, 0];
    const count = (send) => {
      most = Math.max(most, ++open);
      return send().finally(() => open--);
    };
    const queries = intercept(world.app.table.client, "Query", count, { times: Infinity });
    const [events] = await Promise.all([sweep(world.app), sweepOutbox(world.app)]);
    expect([events.requeued, queries.hits]).toEqual([1, 7 * 64]);
    expect(most).toBeLessThan(50);
  });

  it("shares its time among the shards when there is too little for all", async () => {
    const world = await newWorld({ config: { indexShards: 8 } });
    const ids = Array.from({ length: 200 }, (_, n) => `evt_${n}`);
    const threeOf = (shard) => ids.filter((id) => shardOf(id, 8) === shard).slice(0, 3);
    for (const id of [0, 1, 2, 3, 4, 5, 6, 7].flatMap(threeOf)) await world.deliver(sale({}, { id }));
    world.advance(GRACE_MS);
    const reads = intercept(
      world.app.table.client,
      (name, { Key }) => name === "GetItem" && Key.pk.startsWith("event#"),
      (send) => send(),
      { times: Infinity },
    );
    expect(await sweep(world.app, () => (reads.hits < 12 ? 50_000 : 5000))).toMatchObject({ open: { count: 24 } });
    const swept = (await world.items("event#")).filter(({ sweeps }) => sweeps === 1);
    expect(swept.length).toBeLessThan(24);
    expect(new Set(swept.map(({ shard }) => shard)).size).toBe(8);
  });

  it("queues it once when a pass is run again, in turn or at once", async () => {
    const [world] = await stranded();
    world.advance(GRACE_MS);
    const gate = holdCalls(world.app.table.client, "UpdateItem", { times: 2 });
    const passes = Promise.all([requeued(world), requeued(world)]);
    await gate.reached.then(gate.open);
    expect([...(await passes).sort(), await requeued(world)]).toEqual([0, 1, 0]);
    expect(await depthOf(world.queue)).toBe(1);
  });

  it("doubles its pause, up to six hours", async () => {
    const [world] = await stranded();
    const counts = [];
    for (const minutes of [5, 5, 6, 4, 11, 9]) {
      world.advance(minutes * MINUTE_MS);
      counts.push(await requeued(world));
    }
    expect(counts).toEqual([1, 1, 0, 1, 0, 1]);
    expect(stalledPauseMs(5000)).toBe(360 * MINUTE_MS);
  });

  it("leaves a live lease alone, and not one that has run out", async () => {
    const [world, event] = await stranded();
    world.advance(GRACE_MS);
    await claim(world.app, event.id);
    expect(await requeued(world)).toBe(0);
    world.advance(LEASE_MS + 1);
    expect(await requeued(world)).toBe(1);
    await world.drain();
    await expectPaidOnce(world, event, { attempts: 2 });
  });

  it("counts a dead event and leaves it alone, with its backoff forgotten", async () => {
    const [world, event] = await stranded();
    world.advance(GRACE_MS);
    await sweep(world.app);
    failCalls(world.app.table.client, COMMIT, { times: 3 });
    await world.drain();
    const before = await world.row(event);
    expect([before.state, before.sweeps]).toEqual(["dead", undefined]);
    world.advance(30 * 1440 * MINUTE_MS);
    expect(await sweep(world.app)).toMatchObject({ requeued: 0, dead: { count: 1 } });
    expect(world.metrics).toContainEqual(expect.objectContaining({ DeadEvents: 1 }));
    expect([await world.row(event), await depthOf(world.queue)]).toEqual([before, 0]);
  });

  it.each([
    ["the index", (name, input) => name === "GetItem" && input.Key.pk.startsWith("event#")],
    ["the row", "UpdateItem"],
  ])("leaves an event that was finished after it read %s", async (_, next) => {
    const [world, event] = await stranded();
    world.advance(GRACE_MS);
    const gate = holdCalls(world.app.table.client, next);
    const pass = requeued(world);
    await gate.reached;
    await consume(world.app, [messageFor(event)]);
    gate.open();
    expect(await pass).toBe(0);
    await expectPaidOnce(world, event);
    expect((await world.row(event)).dueAt).toBeUndefined();
  });

  it("goes on past a failed send, and comes back to it", async () => {
    const [world, first] = await stranded();
    const second = sale();
    await world.deliver(second);
    await loseMessage(world);
    failCalls(world.app.queue.client, "SendMessage");
    for (const failed of [1, 0]) {
      world.advance(GRACE_MS + 1);
      expect(await sweep(world.app)).toMatchObject({ requeued: 1, failed });
      await world.drain();
    }
    for (const event of [first, second]) await expectRow(world, event, { state: "processed" });
  });

  it("still finds work in a shard that a lowered setting has dropped", async () => {
    const [world, event] = await stranded({ event: sale({}, { id: "evt_1" }), indexShards: 8 });
    expect(shardOf(event.id, 8)).toBeGreaterThan(0);
    world.reconfigure({ indexShards: 1 });
    world.advance(GRACE_MS);
    await sweep(world.app);
    await world.drain();
    await expectPaidOnce(world, event);
  });

  it("measures the oldest unfinished event, even with no time left to queue it", async () => {
    const [world] = await stranded();
    world.advance(60 * MINUTE_MS);
    expect((await sweep(world.app, () => 0)).requeued).toBe(0);
    const { OldestUnfinishedSeconds } = Object.assign({}, ...world.metrics);
    expect(Math.floor(OldestUnfinishedSeconds / 600)).toBe(6);
  });

  it("refuses a table of the other mode", async () => {
    const [world] = await stranded();
    world.reconfigure({ mode: "live" });
    await expect(sweep(world.app)).rejects.toMatchObject({ name: "WrongModeError" });
  });
});
