import { describe, expect, it } from "vitest";
import { linkCustomer } from "../../lib/apply/link.js";
import { sweep } from "../../lib/sweeper/stalled-events.js";
import { paymentIntent, stripeEvent } from "../../lib/testing/stripe-events.js";
import { failCalls, loseReply } from "../faults.js";
import {
  COMMIT,
  depthOf,
  expectBooks,
  expectPaidOnce,
  expectRow,
  MINUTE_MS,
  sale,
  stalledWorker,
} from "../inbox/sale.js";
import { CATALOG, useWorlds } from "../world.js";

const newWorld = useWorlds();
const anonymousSale = () => sale({ client_reference_id: null, customer: "cus_1" });

function witnessOf({ data }) {
  const intent = paymentIntent({ id: data.object.payment_intent, metadata: { account_id: "ann" } });
  return stripeEvent("payment_intent.succeeded", intent);
}

async function waitingEvent(event = anonymousSale()) {
  const world = await newWorld();
  await world.play(event);
  return [world, event];
}

describe("an event that lacks a fact", () => {
  it("commits the facts that it has, uses no attempt and leaves the queue", async () => {
    const [world, event] = await waitingEvent();
    await expectRow(world, event, { state: "waiting", waitingFor: "account", attempts: 0 });
    expect(await world.items("payment#")).toHaveLength(1);
    expect([await depthOf(world.queue), await depthOf(world.deadLetters)]).toEqual([0, 0]);
    await expectBooks(world, []);
  });

  it.each([
    ["another event", (world, event) => world.deliver(witnessOf(event))],
    ["a customer link", (world) => linkCustomer(world.app, "cus_1", "ann")],
  ])("is woken by %s that brings it, inside the deduplication window", async (_, bring) => {
    const [world, event] = await waitingEvent();
    await bring(world, event);
    await world.drain();
    await expectPaidOnce(world, event, { attempts: 1, account: "ann" });
    expect([(await world.row(event)).waitingFor, await world.items("waiters#")]).toEqual([undefined, []]);
  });

  it("does not miss a fact that arrives between its decision to wait and its commit", async () => {
    const [world, event] = [await newWorld(), anonymousSale()];
    await world.deliver(event);
    const worker = await stalledWorker(world);
    await linkCustomer(world.app, "cus_1", "ann");
    await worker.resume();
    await expectRow(world, event, { state: "processed", outcome: "applied" });
    await expectBooks(world, [100]);
  });

  it.each([
    ["the wake-up is not sent", ({ queue }) => failCalls(queue.client, "SendMessage")],
    ["the reply to the fact's commit is lost", ({ table }) => loseReply(table.client, COMMIT)],
  ])("is finished after a sweep if %s", async (_, inject) => {
    const [world, event] = await waitingEvent();
    const witness = witnessOf(event);
    await world.deliver(witness);
    const fault = inject(world.app);
    await world.drain();
    expect(fault.hits).toBe(1);
    await expectPaidOnce(world, witness, { attempts: 1 });
    world.advance(2 * MINUTE_MS);
    await sweep(world.app);
    await world.drain();
    await expectPaidOnce(world, event);
  });

  it.each([
    ["the sweeper", (world) => sweep(world.app)],
    ["Stripe's Resend", (world, event) => world.deliver(event)],
  ])("picks up a corrected catalog through %s", async (_, retry) => {
    const [world, event] = await waitingEvent(sale({ metadata: { sku: "new" } }));
    await expectRow(world, event, { state: "waiting", waitingFor: "sku" });
    world.reconfigure({ catalog: { ...CATALOG, new: { credits: { points: 100 } } } });
    world.advance(2 * MINUTE_MS);
    await retry(world, event);
    await world.drain();
    await expectPaidOnce(world, event);
  });

  it("is retried less and less often, but at least hourly, and never dies of it", async () => {
    const [world, event] = await waitingEvent();
    const pauses = [];
    for (let round = 0; round < 9; round++) {
      const pauseMs = (await world.row(event)).dueAt - world.app.now();
      pauses.push(pauseMs / MINUTE_MS);
      world.advance(pauseMs + 1);
      await sweep(world.app);
      expect(await world.step()).toBe(1);
    }
    expect(pauses[0]).toBeLessThanOrEqual(1);
    expect(pauses[4]).toBeGreaterThan(7);
    expect(Math.round(pauses[8])).toBe(60);
    await expectRow(world, event, { state: "waiting", attempts: 0 });
    expect(await world.items("waiters#")).toHaveLength(2);
  });
});
