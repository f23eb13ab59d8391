import { EventEmitter, once } from "node:events";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { calls } from "./measures/calls.js";
import { spendCalls } from "./measures/spends.js";
import { startMeter } from "./money/meter.js";
import { added } from "./money/prices.js";
import { deliver, deploy, deployLive, handle, takeAll } from "./rig/deployment.js";
import { startRig } from "./rig/rig.js";
import { startTap } from "./rig/tap.js";
import { sale } from "./traffic/stories.js";

describe("the built functions", () => {
  let rig;
  beforeAll(async () => {
    rig = await startRig();
  });
  afterAll(() => rig.close());

  it("answer a new sale after two calls, and settle it in three with none to Stripe", async () => {
    const { ack, settle, stripe } = await calls(rig, "ours");
    expect({ ack, stripe }).toEqual({ ack: ["PutItem", "SendMessage"], stripe: 0 });
    // The claim and the read go out together.
    expect([settle.slice(0, 2).sort(), ...settle.slice(2)]).toEqual([
      ["BatchGetItem", "UpdateItem"],
      "TransactWriteItems",
    ]);
  });

  it("spend in one call with or without lots, and in two when a lot has just expired", async () => {
    expect(await spendCalls(rig)).toMatchObject({
      plain: { roundTrips: 1 },
      lots: { roundTrips: 1 },
      expired: { roundTrips: 2 },
    });
  });

  it("make a new ingest's three reads at once", async () => {
    const { start } = await deployLive(rig, "ours");
    // No read is answered until all have been asked for. One after another, they would time out.
    const [reads, gate] = [[], new EventEmitter()];
    const allAsked = once(gate, "open");
    const endpoints = {};
    for (const service of ["dynamo", "secrets"]) {
      const tap = await startTap(rig.connections[service].endpoint, async ({ name, input }, send) => {
        if (name.startsWith("Get") && reads.push(input.SecretId ?? input.Key.pk.S) === 3) gate.emit("open");
        return allAsked.then(send);
      });
      rig.onClear(tap.close);
      endpoints[service] = tap.url;
    }
    await deliver(await start("ingest", { endpoints }), sale()[0]);
    expect([reads.length, new Set(reads).size]).toEqual([3, 3]);
  });

  it("are compared with a recipe that makes no call beyond its library's", async () => {
    expect(await calls(rig, "recipe")).toEqual({
      ack: ["PutItem", "SendMessage", "UpdateItem"],
      settle: ["PutItem", "BatchGetItem", "TransactWriteItems", "UpdateItem"],
      stripe: 0,
    });
  });

  it("keep a PaymentIntent's event within one write unit, from the put to the commit", async () => {
    const { start, queue } = await deploy(rig, "ours");
    const meter = await startMeter(rig);
    const [ingest, consumer] = await Promise.all([start("ingest", meter), start("consumer", meter)]);
    for (const event of [sale()[1], sale()[1]]) {
      meter.take();
      await deliver(ingest, event);
      await handle(consumer, (await takeAll(queue))[0]);
    }
    // The put and the claim; then, at double price, the event, the payment, the order, key, entry and totals, the row in
    // the account's list, and the money.
    const writeUnits = 1 + 1 + 2 * 8;
    // The event enters three indexes and leaves one. The account is listed at its first write of the month.
    const indexUnits = 3 + 1 + 1;
    const used = added(meter.take().map(({ usage }) => usage));
    expect(used).toMatchObject({ writeUnits, indexUnits, readUnits: 2, sqsRequests: 1 });
  });
});
