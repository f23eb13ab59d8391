import { expect, it } from "vitest";
import { planChange } from "../../lib/testing/stripe-changes.js";
import { charge, checkoutSession, paymentIntent, refund, stripeEvent } from "../../lib/testing/stripe-events.js";
import { price } from "../../lib/testing/stripe-prices.js";
import { invoice, itemLines, subscription } from "../../lib/testing/stripe-subscriptions.js";
import { DAY, useShops } from "./shop.js";

const newShop = useShops();
const expire = (shop, id) => shop.send(`purchases/-/expire?id=${id}`);

it.each([
  ["lasts", undefined],
  ["has a date", { days: 10 }],
])("a pack that %s is ended once, and its refund takes only what was spent", async (_, expires) => {
  const shop = await newShop({ catalog: { pack: { credits: { points: 100 }, expires } } });
  const intent = paymentIntent();
  expect((await expire(shop, intent.id)).status).toBe(404);
  const sale = { client_reference_id: "ann", payment_intent: intent.id, metadata: { sku: "pack" } };
  await shop.play(stripeEvent("checkout.session.completed", checkoutSession(sale)));
  await shop.spend(30);
  await shop.adjust(1000, { source: "paid" });

  for (const _ of ["first", "repeat"]) expect((await expire(shop, intent.id)).body.status).toBe("paid");
  await shop.expectPoints(1000);
  expect((await shop.history()).slice(3)).toEqual(["correction 0", "expiry -70"]);
  await shop.play(stripeEvent("refund.created", refund(charge(intent))));
  await shop.expectPoints(970);
});

async function subscribed(billed, terms) {
  const shop = await newShop({ catalog: { pro: { prices: [billed.id], credits: { points: 500 }, ...terms } } });
  const plan = subscription([[billed, 2]], { created: shop.seconds(0), metadata: { account_id: "ann" } });
  const first = invoice(plan, { created: shop.seconds(0), lines: itemLines(plan, shop.seconds(0)) });
  await shop.play(stripeEvent("customer.subscription.created", plan), stripeEvent("invoice.paid", first));
  return { shop, plan, first };
}

it.each([
  ["lasts", undefined],
  ["ends with its period", { periods: 1 }],
])("an allowance that %s ends with no grace, and a downgrade does not take it again", async (_, expires) => {
  const monthly = price("price_pro", { interval: "day", intervalCount: 30 });
  const { shop, plan, first } = await subscribed(monthly, { expires });
  await shop.spend(100);
  await shop.adjust(7);
  await expire(shop, first.id);
  await shop.expectPoints(7);

  shop.at(15 * DAY);
  const created = shop.seconds(15 * DAY);
  const { subscription: changed, lines, previous_attributes } = planChange(plan, [[monthly, 1]], { at: created });
  await shop.play(stripeEvent("customer.subscription.updated", changed, { created, previous_attributes }));
  await shop.play(stripeEvent("invoice.paid", invoice(changed, { created, lines }), { created }));
  await shop.expectPoints(7);
});

it("a year's later months still come, and each can be ended in its turn", async () => {
  const yearly = price("price_pro", { interval: "year" });
  const { shop, first } = await subscribed(yearly, { every: "month", expires: { periods: 1 } });
  for (const day of [1, 40, 70]) {
    shop.at(day * DAY);
    await shop.expectPoints(1000);
    await expire(shop, first.id);
    await shop.expectPoints(0);
  }
});
