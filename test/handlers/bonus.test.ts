import { describe, expect, test } from "vitest";
import { charge, dispute, refund, stripeEvent } from "../../lib/testing/stripe-events.js";
import { points, sale, useHandlerWorlds, welcome } from "./world.js";

const worldWith = useHandlerWorlds();

describe("a bonus that is tied to its purchase", () => {
  test("goes back in proportion, and returns when the refund fails", async () => {
    const world = await worldWith({ "purchase.paid": welcome });
    const { event, intent } = sale();
    const half = refund(charge(intent), { amount: 500 });
    await world.play(event, stripeEvent("refund.created", half));
    expect(await points(world)).toBe(60);
    await world.play(stripeEvent("refund.failed", { ...half, status: "failed" }));
    expect(await points(world)).toBe(120);
    await world.play(stripeEvent("charge.dispute.created", dispute(charge(intent))));
    expect(await points(world)).toBe(0);
  });

  test("is not taken back by the refund of a later purchase, which earned none", async () => {
    const world = await worldWith({ "purchase.paid": welcome });
    const second = sale();
    await world.play(sale().event, second.event, stripeEvent("refund.created", refund(charge(second.intent))));
    expect(await points(world)).toBe(120);
  });

  test("is not earned again by buying, refunding and buying", async () => {
    const world = await worldWith({ "purchase.paid": welcome });
    const first = sale();
    await world.play(first.event, stripeEvent("refund.created", refund(charge(first.intent))), sale().event);
    expect(await points(world)).toBe(100);
  });

  test("an untied one stays", async () => {
    const world = await worldWith({ "purchase.paid": (change) => ({ ...welcome(change), tiedToPurchase: false }) });
    const { event, intent } = sale();
    await world.play(event, stripeEvent("refund.created", refund(charge(intent))));
    expect(await points(world)).toBe(20);
  });
});
