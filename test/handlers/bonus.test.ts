import { describe, expect, test } from "vitest";
import { MAX_GIFT_BYTES } from "../../lib/config/limits.js";
import { charge, dispute, paymentIntent, refund, stripeEvent } from "../../lib/testing/stripe-events.js";
import { ACCOUNT, points, sale, useHandlerWorlds, welcome } from "./world.js";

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

describe("a purchase that changes hands", () => {
  const credit = (key, unit, more) => ({ type: "credit", key, unit, amount: 20, ...more });
  const handlers = {
    "purchase.paid": ({ data: { purchaseId, account } }) => [
      credit(`tied:${purchaseId}`, "stars", { tiedToPurchase: true }),
      credit(`untied:${purchaseId}`, "gems"),
      credit(`welcome:${account}`, "gifts"),
      { type: "job", key: `receipt:${purchaseId}:${account}`, job: "receipt" },
    ],
  };
  const intent = paymentIntent({ metadata: { sku: "pack-100", account_id: "ann" } });
  const events = {
    intent: stripeEvent("payment_intent.succeeded", intent),
    session: sale({
      payment_intent: intent.id,
      client_reference_id: null,
      metadata: { sku: "pack-100", account_id: "bo" },
    }).event,
    refund: stripeEvent("refund.created", refund(charge(intent), { amount: 500 })),
  };

  test.each(["session intent refund", "intent session refund", "intent refund session", "refund intent session"])(
    "brings its new owner the same bonuses after: %s",
    async (order) => {
      const world = await worldWith(handlers);
      for (const name of order.split(" ")) await world.play(events[name]);
      expect((await world.account("bo")).balances).toEqual({ points: 50, stars: 10, gems: 20, gifts: 20 });
      const { points = 0, stars = 0, gems = 0 } = (await world.account("ann")).balances;
      expect([points, stars, gems]).toEqual([0, 0, 0]);
      expect(await world.items("outbox#")).toHaveLength(1);
    },
  );
});

test("entitlements that would fill an account's item fail their handler, and the account goes on", async () => {
  const names = (id) => Array.from({ length: 20 }, (_, n) => `${id}:${n}`.padEnd(100, "席"));
  const world = await worldWith({
    "purchase.paid": ({ data }) =>
      data.orderId !== "plain" && names(data.purchaseId).map((name) => ({ type: "entitlement", key: name, name })),
  });
  const sales = Array.from({ length: 18 }, () => sale());
  for (const { event } of sales) await world.play(event);
  const { entitlements, balances } = await world.account(ACCOUNT);
  expect(Buffer.byteLength(JSON.stringify(entitlements))).toBeLessThan(MAX_GIFT_BYTES);
  expect(balances.points).toBe(entitlements.length * 5);
  expect(JSON.stringify(await world.items(`event#${sales.at(-1).event.id}`))).toContain("no room for more");
  await world.play(sale({ metadata: { sku: "pack-100", order_id: "plain" } }).event);
  expect(await points(world)).toBe(balances.points + 100);
});
