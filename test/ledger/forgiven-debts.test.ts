import { describe, expect, it } from "vitest";
import { applyFacts } from "../../lib/apply/commit.js";
import {
  charge,
  checkoutSession,
  dispute,
  paymentIntent,
  refund,
  stripeEvent,
} from "../../lib/testing/stripe-events.js";
import { DAY, HOUR, useShops } from "./shop.js";

const newShop = useShops();
const catalog = { pack: { credits: { points: 100 } }, dated: { credits: { points: 100 }, expires: { days: 10 } } };

async function sell(shop, sku = "pack", account = "ann") {
  const intent = paymentIntent();
  const sale = { client_reference_id: account, payment_intent: intent.id, metadata: { sku } };
  await shop.play(stripeEvent("checkout.session.completed", checkoutSession(sale)));
  return intent;
}

const rule = (shop, { id }, facts) =>
  applyFacts(shop.app, { facts: [{ kind: "payment", id, facts }], knownSinceMs: -Infinity });

/** Returns a way to undo it. */
async function reverse(shop, intent, how, more) {
  if (how === "void") {
    await rule(shop, intent, { voided: { value: true, stamp: 1 } });
    return () => rule(shop, intent, { voided: { value: false, stamp: 2 } });
  }
  const [taken, opening, closing, status] =
    how === "dispute"
      ? [dispute(charge(intent)), "charge.dispute.funds_withdrawn", "charge.dispute.closed", "won"]
      : [refund(charge(intent), more), "refund.created", "refund.failed", "failed"];
  await shop.play(stripeEvent(opening, taken, { created: shop.seconds(0) }));
  return () => shop.play(stripeEvent(closing, { ...taken, status }, { created: shop.seconds(DAY) }));
}

/** Returns a way to take the sale's money back, which returns a way to undo that. */
async function buy(shop, sku = "pack", how = "dispute", account = "ann") {
  const intent = await sell(shop, sku, account);
  return () => reverse(shop, intent, how);
}

/** A pack is spent and its money goes back. Then come credits that expire after 30 days. */
async function inDebt(sku, how, allowance = 500) {
  const shop = await newShop({ catalog });
  const takeBack = await buy(shop, sku, how);
  await shop.spend(100);
  const forgive = await takeBack();
  await shop.adjust(allowance, { expiresAt: shop.iso(30 * DAY) });
  await shop.expectPoints(allowance - 100);
  return { shop, forgive };
}

describe.each([
  ["pack", "dispute"],
  ["pack", "refund"],
  ["pack", "void"],
  ["dated", "dispute"],
])("a spent %s whose %s is undone", (sku, how) => {
  it("within the month leaves the month whole, and nothing after it", async () => {
    const { shop, forgive } = await inDebt(sku, how);
    shop.at(20 * DAY);
    await forgive();
    expect((await shop.view()).expiring).toEqual([{ unit: "points", amount: 500, expiresAt: shop.iso(30 * DAY) }]);
    shop.at(31 * DAY);
    await shop.expectPoints(0);
  });

  it("after the month has paid its debt gives nothing", async () => {
    const { shop, forgive } = await inDebt(sku, how);
    shop.at(31 * DAY);
    await shop.adjust(7);
    await forgive();
    await shop.expectPoints(7);
  });

  it("after the month has ended leaves a later debt owed", async () => {
    const { shop, forgive } = await inDebt(sku, how);
    shop.at(31 * DAY);
    const refundLater = await buy(shop, "pack", "refund");
    await shop.spend(100);
    await refundLater();
    await forgive();
    await shop.expectPoints(-100);
  });

  it("gives back the part of its debt that lasting credits paid", async () => {
    const { shop, forgive } = await inDebt(sku, how, 60);
    shop.at(31 * DAY);
    await buy(shop);
    await shop.expectPoints(60);
    await forgive();
    await shop.expectPoints(100);
  });
});

it("a spend that is returned after the month has paid for it gives nothing", async () => {
  const shop = await newShop({ catalog });
  const takeBack = await buy(shop);
  await shop.spend(100, {}, "job");
  await takeBack();
  await shop.adjust(500, { expiresAt: shop.iso(30 * DAY) });
  shop.at(31 * DAY);
  expect((await shop.giveBack("job")).status).toBe(200);
  await shop.expectPoints(0);
});

it("a month that is given back pays the debt that it was too small for, and no later one", async () => {
  const shop = await newShop({ catalog });
  const [refundFirst, dispute] = [await buy(shop, "pack", "refund"), await buy(shop, "dated")];
  await shop.spend(130);
  await refundFirst();
  const forgive = await dispute();
  await shop.adjust(100, { expiresAt: shop.iso(5 * DAY) });
  shop.at(6 * DAY);
  await shop.expectPoints(-30);
  const refundLater = await buy(shop, "pack", "refund");
  await shop.spend(70);
  await refundLater();
  await forgive();
  await shop.expectPoints(-70);
});

it("an account that is worked out again from its rows still knows which month paid its debt", async () => {
  const { shop, forgive } = await inDebt("pack", "dispute");
  shop.at(31 * DAY);
  await shop.expectPoints(0);
  await shop.rebuild();
  await forgive();
  await shop.expectPoints(0);
});

it("a won dispute gives its whole pack back, though a month paid another debt before it was opened", async () => {
  const { shop } = await inDebt("pack", "refund");
  shop.at(31 * DAY);
  const forgive = await (await buy(shop))();
  await shop.expectPoints(0);
  await forgive();
  await shop.expectPoints(100);
});

it("two debts that one month paid are forgiven in turn, and a third dispute is not touched by them", async () => {
  const shop = await newShop({ catalog });
  const sales = [await buy(shop), await buy(shop)];
  await shop.spend(200);
  const disputes = [await sales[0](), await sales[1]()];
  await shop.adjust(500, { expiresAt: shop.iso(30 * DAY) });
  shop.at(31 * DAY);
  const third = await (await buy(shop))();
  for (const forgive of disputes) {
    await forgive();
    await shop.expectPoints(0);
  }
  await third();
  await shop.expectPoints(100);
});

it("two part refunds that fail give nothing, though a month paid for the first before the second was made", async () => {
  const shop = await newShop({ catalog });
  const intent = await sell(shop);
  const half = () => reverse(shop, intent, "refund", { amount: intent.amount / 2 });
  await shop.spend(100);
  const first = await half();
  await shop.adjust(500, { expiresAt: shop.iso(30 * DAY) });
  shop.at(31 * DAY);
  const second = await half();
  await shop.expectPoints(-50);
  await first();
  await second();
  await shop.expectPoints(0);
});

it("a sale that is assigned to an account comes whole, whatever debts a month has paid there", async () => {
  const { shop } = await inDebt("pack", "refund");
  shop.at(31 * DAY);
  await rule(shop, await sell(shop, "pack", "bob"), { operator: { account: { value: "ann", stamp: 1 } } });
  await shop.expectPoints(100);
});

it("a won dispute gives its whole pack back, though it was opened too many entries ago to be found", async () => {
  const { shop } = await inDebt("pack", "refund");
  shop.at(31 * DAY);
  const forgive = await (await buy(shop))();
  shop.at(32 * DAY);
  await shop.bury();
  shop.at(33 * DAY);
  await forgive();
  expect((await shop.view()).balances.points).toBe(100);
});

/** A pack is put on hold and charged back, and 500 other credits expire while the hold is open. */
async function onHold() {
  const shop = await newShop({ catalog });
  const takeBack = await buy(shop);
  const { id } = (await shop.hold(100, { timeoutSeconds: 7200 }, "job")).body;
  const forgive = await takeBack();
  await shop.adjust(500, { expiresAt: shop.iso(HOUR) });
  shop.at(HOUR + 1000);
  await shop.expectPoints(0);
  return { shop, forgive, capture: (amount) => shop.end(id, "capture", { amount }) };
}

describe.each([0, 40, 100])("a hold on a disputed pack that captures %i", (amount) => {
  it.each(["before", "after"])("%s the dispute is won leaves the rest of the pack", async (when) => {
    const { shop, forgive, capture } = await onHold();
    if (when === "after") await forgive();
    await capture(amount);
    await shop.expectPoints(when === "after" ? 100 - amount : 0);
    if (when === "before") await forgive();
    await shop.expectPoints(100 - amount);
  });
});

it("a capture that is returned after a month has paid for it gives nothing until the dispute is won", async () => {
  const { shop, forgive, capture } = await onHold();
  await capture(100);
  expect((await shop.giveBack("job")).status).toBe(200);
  await shop.expectPoints(0);
  await forgive();
  await shop.expectPoints(100);
});

it("a hold that is captured and one that is released each settle their own part of a disputed pack", async () => {
  const shop = await newShop({ catalog });
  const takeBack = await buy(shop);
  const [small, large] = [await shop.hold(30, { timeoutSeconds: 7200 }), await shop.hold(70, { timeoutSeconds: 7200 })];
  const forgive = await takeBack();
  await shop.adjust(500, { expiresAt: shop.iso(HOUR) });
  shop.at(HOUR + 1000);
  await shop.end(small.body.id, "capture", { amount: 30 });
  await forgive();
  await shop.expectPoints(0);
  await shop.end(large.body.id, "release");
  await shop.expectPoints(70);
});

describe.each([
  ["ann", "bob"],
  ["bob", "ann"],
])("after a merge of %s into %s", (from, into) => {
  const merge = (shop) => shop.send(`accounts/-/merge?id=${from}`, { into });
  const takers = {
    dispute: (_, takeBack) => takeBack(),
    async spend(shop) {
      await shop.send("accounts/-/spend?id=bob", { unit: "points", amount: 100 }, "job");
      return () => shop.giveBack("job");
    },
    async hold(shop) {
      const { body } = await shop.send("accounts/-/holds?id=bob", {
        unit: "points",
        amount: 100,
        timeoutSeconds: 7200,
      });
      return () => shop.end(body.id, "release");
    },
  };

  it.each(Object.keys(takers))("what a %s took from one does not undo a debt that the other paid", async (taker) => {
    const { shop } = await inDebt("pack", "refund");
    shop.at(30 * DAY - HOUR);
    const bringBack = await takers[taker](shop, await buy(shop, "pack", "dispute", "bob"));
    shop.at(30 * DAY + 1000);
    await merge(shop);
    await bringBack();
    expect((await shop.view()).balances.points).toBe(100);
    expect(await shop.problems()).toEqual([]);
  });

  it("a won dispute and a released hold still undo the debts that they caused", async () => {
    const [disputed, held] = [await inDebt("pack", "dispute"), await onHold()];
    disputed.shop.at(31 * DAY);
    for (const [shop, bringBack] of [
      [disputed.shop, disputed.forgive],
      [held.shop, () => held.capture(0)],
    ]) {
      await merge(shop);
      await bringBack();
      expect((await shop.view()).balances.points ?? 0).toBe(0);
    }
  });
});

it.each([650, 600])(
  "a won dispute costs nothing, though credits stood in for each other in a capture of %i",
  async (amount) => {
    const shop = await newShop({ catalog });
    const takeBack = await buy(shop);
    for (const each of [500, 50]) await shop.adjust(each, { expiresAt: shop.iso(HOUR) });
    const { id } = (await shop.hold(650, { timeoutSeconds: 7200 })).body;
    const forgive = await takeBack();
    shop.at(HOUR + 1000);
    await shop.end(id, "capture", { amount });
    await buy(shop);
    await forgive();
    await shop.expectPoints(750 - amount);
  },
);

it.each(["before", "after"])(
  "a hold released %s a won dispute costs nothing, though its stand-ins were replaced",
  async (when) => {
    const shop = await newShop({ catalog });
    const takeBack = await buy(shop);
    const holds = [await shop.hold(100, { timeoutSeconds: 7200 })];
    const forgive = await takeBack();
    for (const each of [100, 100]) await shop.adjust(each, { expiresAt: shop.iso(HOUR) });
    holds.push(await shop.hold(100, { timeoutSeconds: 7200 }));
    shop.at(HOUR + 1000);
    await shop.end(holds[1].body.id, "release");
    if (when === "after") await forgive();
    await shop.end(holds[0].body.id, "release");
    if (when === "before") await forgive();
    await shop.expectPoints(100);
  },
);
