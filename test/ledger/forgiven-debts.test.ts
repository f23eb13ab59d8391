import { describe, expect, it } from "vitest";
import { transact } from "../../lib/aws/transaction.js";
import { totalsKey } from "../../lib/ledger/keys.js";
import { rebuild } from "../../lib/ledger/rebuild.js";
import {
  charge,
  checkoutSession,
  dispute,
  paymentIntent,
  refund,
  stripeEvent,
} from "../../lib/testing/stripe-events.js";
import { DAY, useShops } from "./shop.js";

const newShop = useShops();
const catalog = { pack: { credits: { points: 100 } }, dated: { credits: { points: 100 }, expires: { days: 10 } } };

/** Returns a way to take the sale's money back, which returns a way to undo that. */
async function buy(shop, sku = "pack", how = "dispute") {
  const intent = paymentIntent();
  const sale = { client_reference_id: "ann", payment_intent: intent.id, metadata: { sku } };
  await shop.play(stripeEvent("checkout.session.completed", checkoutSession(sale)));
  const [taken, opening, closing, status] =
    how === "dispute"
      ? [dispute(charge(intent)), "charge.dispute.funds_withdrawn", "charge.dispute.closed", "won"]
      : [refund(charge(intent)), "refund.created", "refund.failed", "failed"];
  return async () => {
    await shop.play(stripeEvent(opening, taken, { created: shop.seconds(0) }));
    return () => shop.play(stripeEvent(closing, { ...taken, status }, { created: shop.seconds(DAY) }));
  };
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

it("an account that is worked out again from its rows still knows which month paid its debt", async () => {
  const { shop, forgive } = await inDebt("pack", "dispute");
  shop.at(31 * DAY);
  await shop.expectPoints(0);
  await transact(shop.table, [{ Delete: { Key: totalsKey("ann") } }]);
  const standing = { sources: new Map(), formerIds: [], passes: [], waits: [], graceMs: 0 };
  const { writes } = await rebuild(shop.table, "ann", standing, shop.ms(31 * DAY));
  expect(await transact(shop.table, writes)).toEqual([]);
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
