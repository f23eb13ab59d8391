import { describe, expect, it } from "vitest";
import { consume } from "../../../lib/apply/consume.js";
import { receiveBatch, redrive } from "../../../lib/local/event-source.js";
import { resendRow } from "../../../lib/outbox/resend.js";
import { enableTarget } from "../../../lib/outbox/switches.js";
import { charge, dispute, paymentIntent, refund, stripeEvent } from "../../../lib/testing/stripe-events.js";
import { holdCalls } from "../../faults.js";
import { effectsIn, expectCleanAudit, expectRestFinished, pointsOf, useShops } from "../frozen.js";
import { FORMAT_1 } from "./release.js";
import { CATALOG } from "./shop.js";

const { FROZEN_AT, frozen, frozenEvent } = FORMAT_1;
const { upgraded } = useShops(FORMAT_1);
const PAST_LEASE_MS = 41_000;
const later = (type, object) => stripeEvent(type, object, { created: FROZEN_AT / 1000 + 1 });
const chargeOf = (name, amount = 1000) =>
  charge(paymentIntent({ id: `pi_${name}`, latest_charge: `ch_${name}`, amount }));
const refundOf = (name, fields) => later("refund.created", refund(chargeOf(name), fields));

describe("what the release left unfinished", () => {
  it("is finished: queued, dead and waiting events", async () => {
    const world = await upgraded({ messages: true });
    world.advance(PAST_LEASE_MS);
    await world.drain();
    // Each is a first pack: 100 points, and 20 of welcome.
    expect(await pointsOf(world, "received", "processing", "retrying", "dead")).toEqual([120, 120, 120, 0]);

    expect(await redrive(world.deadLetters, world.queue)).toBe(1);
    // No sweep has run, so only its waiter's row can wake this one.
    await world.api("PUT", "/v1/accounts/-/customers/cus_waiting?id=linked");
    await world.drain();
    expect(await pointsOf(world, "dead", "linked", "waiting")).toEqual([120, 120, 0]);

    await expectRestFinished(world, CATALOG);
  });

  it("is sent: each unsent row once, with the release's webhook-id and body", async () => {
    const world = await upgraded({ messages: true });
    const rowsIn = (...states) => frozen("outbox#").filter(({ state }) => states.includes(state));
    const calls = (list) => list.map(({ id, body }) => `${id} ${body}`).sort();
    const expectSent = (...states) => expect(calls(world.seen.splice(0))).toEqual(calls(rowsIn(...states)));

    world.advance(PAST_LEASE_MS);
    await world.send();
    expectSent("pending");
    await world.after(101);
    expectSent("sending", "retrying");
    await enableTarget(world.app, { kind: "notification", target: "crm" });
    await world.send();
    expectSent("paused");
    for (const { id } of rowsIn("failed", "held")) await resendRow(world.app, id);
    await world.send();
    expectSent("failed", "held");
    await world.after(3600);
    expectSent();
  });

  it("stays paused for a destination that the release disabled", async () => {
    const world = await upgraded();
    const session = { ...frozenEvent("evt_failed").data.object, id: "cs_new", payment_intent: "pi_new" };
    await world.play(later("checkout.session.async_payment_failed", session));
    await world.send();
    const rows = (await world.rows()).filter(({ objectId }) => objectId === "pi_new");
    expect(Object.fromEntries(rows.map(({ target, state }) => [target, state]))).toEqual({
      app: "sent",
      crm: "paused",
    });
  });
});

describe("what the release granted", () => {
  it("goes back with a refund or a dispute", async () => {
    const world = await upgraded();
    expect(await pointsOf(world, "ann", "eve", "bob", "cy")).toEqual([165, 100, 999, 2000]);

    // A quarter was refunded before. Another takes 25 of the pack's 100 points, and 5 of the bonus that is tied to it.
    await world.play(refundOf("pack", { amount: 250 }));
    expect(await pointsOf(world, "ann")).toEqual([135]);
    // The release moved this purchase to eve.
    await world.play(later("charge.dispute.created", dispute(chargeOf("moved"))));
    await world.play(refundOf("plain", { amount: 500 }));
    expect(await pointsOf(world, "eve", "bob")).toEqual([0, 749]);
    await world.play(refundOf("unmatched_line", { amount: 2000 }));
    expect(await pointsOf(world, "bob")).toEqual([249]);

    // Prorations granted nothing, so there is nothing to take but the renewal's 2,000.
    await world.play(refundOf("proration"));
    expect(await pointsOf(world, "cy")).toEqual([2000]);
    await world.play(refundOf("proration_renewal", { amount: 4000 }));
    expect(await pointsOf(world, "cy")).toEqual([0]);

    // The order was paid twice.
    const entitlements = async () => (await world.api("GET", "/v1/accounts/-?id=ann")).body.entitlements;
    await world.play(refundOf("ebook_twice"));
    expect(await entitlements()).toEqual(["ebook"]);
    await world.play(refundOf("ebook"));
    expect(await entitlements()).toEqual([]);
    await expectCleanAudit(world);
  });

  it("follows its subscription to a new owner, and only for the worker that holds the lease", async () => {
    const world = await upgraded();
    const before = await effectsIn(world);
    const handedOn = { ...frozenEvent("evt_subscribed").data.object, metadata: { account_id: "zoe" } };
    await world.deliver(later("customer.subscription.updated", handedOn));
    const message = await receiveBatch(world.queue);
    async function startWorker() {
      const gate = holdCalls(world.app.table.client, "TransactWriteItems");
      const done = consume(world.app, message);
      await gate.reached;
      return () => gate.open() ?? done;
    }

    // Each invoice moves in a commit of its own, so the first commit does not end the event.
    const finishSlow = await startWorker();
    world.advance(PAST_LEASE_MS);
    const finishSecond = await startWorker();
    await finishSlow();
    expect(await effectsIn(world)).toEqual(before);

    expect(await finishSecond()).toEqual({ batchItemFailures: [] });
    expect(await pointsOf(world, "bob", "zoe")).toEqual([-1, 1000]);
    await expectCleanAudit(world);
  });
});
