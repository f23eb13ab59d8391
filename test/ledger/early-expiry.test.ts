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

/** Each step is a name and its arguments. Packs have 100 credits that never expire. */
async function played(steps) {
  const shop = await newShop({ catalog: { pack: { credits: { points: 100 } } } });
  const intents = {};
  const on = (account, route, body, key) => shop.send(`accounts/-/${route}?id=${account}`, body, key);
  const actions = {
    buy(pack, account = "ann") {
      intents[pack] = paymentIntent();
      const sale = { client_reference_id: account, payment_intent: intents[pack].id, metadata: { sku: "pack" } };
      return shop.play(stripeEvent("checkout.session.completed", checkoutSession(sale)));
    },
    refund: (pack) => shop.play(stripeEvent("refund.created", refund(charge(intents[pack])))),
    spend: (key, amount, account = "ann") => on(account, "spend", { unit: "points", amount: Number(amount) }, key),
    return: (key, amount) => shop.giveBack(key, amount && Number(amount)),
    merge: (from, into = "ann") => on(from, "merge", { into }),
    expire: (pack) => expire(shop, intents[pack].id),
    rebuild: (...formerIds) => shop.rebuild(formerIds),
  };
  for (const [n, step] of steps.split(", ").entries()) {
    const [name, ...rest] = step.split(" ");
    shop.at(n * 1000);
    const answer = await actions[name](...rest);
    if (!["buy", "refund", "rebuild"].includes(name)) expect(answer.status, step).toBeLessThan(300);
  }
  return { shop, intents };
}

it.each([
  ["buy A, spend x 30, expire A, return x", 0],
  ["buy A, spend x 100, expire A, return x 40, return x", 0],
  ["buy A, spend x 30, expire A, return x, refund A", 0],
  ["buy A, spend x 30, expire A, refund A, return x", 0],
  ["buy A, buy B, spend x 30, expire A, spend y 50, return x", 50],
  ["buy A, buy B, spend x 30, expire A, spend y 50, return y", 100],
  ["buy A, buy B, spend x 150, expire A, return x 30, return x", 100],
  ["buy A, buy B, spend x 150, expire B, return x", 100],
  ["buy A, buy B, spend x 150, expire A, expire B, return x", 0],
  ["buy A, spend x 100, buy B, spend y 50, expire A, return x", 50],
  ["buy A, spend x 100, buy B, spend y 50, expire B, return x", 100],
  ["buy A guest, spend x 30 guest, expire A, merge guest, return x", 0],
  ["buy A guest, buy B, spend x 30 guest, spend y 40, merge guest, expire A, return y", 100],
  ["buy A guest, buy B, spend x 30 guest, spend y 40, merge guest, expire A, return x", 60],
  ["buy A guest, merge guest, spend x 30, expire A, return x", 0],
])("a return is expired as far as its pack is: %s leaves %i", async (steps, points) => {
  await (await played(steps)).shop.expectPoints(points);
});

it.each([
  ["buy A, buy B guest, spend x 100 guest, merge guest, expire B", 100],
  ["buy A, buy B guest, spend x 100 guest, merge guest, expire A", 0],
  ["buy A guest, buy B, spend x 60, merge guest, spend y 30, expire B", 70],
  ["buy A guest, buy B, spend x 60, merge guest, spend y 30, expire A", 40],
  ["buy A, buy B guest, spend x 100 guest, merge guest, return x, expire B", 100],
  ["buy A, buy B two, buy C one, spend x 70 one, merge one two, spend y 10 two, merge two, expire C", 190],
])("a merge keeps what was spent of each pack: %s leaves %i", async (steps, points) => {
  await (await played(steps)).shop.expectPoints(points);
});

it.each([
  ["buy A, spend x 30, expire A, rebuild, return x", 0],
  ["buy A, spend x 100, expire A, rebuild, return x", 0],
  ["buy A, buy B, spend x 150, expire A, return x 70, rebuild, return x", 100],
  ["buy A, buy B, spend x 30, spend y 100, expire A, return y, rebuild, return x", 100],
  ["buy A guest, spend x 30 guest, expire A, merge guest, rebuild guest, return x", 0],
])("an account that is worked out again knows its expired packs: %s leaves %i", async (steps, points) => {
  await (await played(steps)).shop.expectPoints(points);
});

it("refuses a lasting pack that is older than the entries that it reads, and changes nothing", async () => {
  const { shop, intents } = await played("buy A");
  await shop.bury();
  expect(await expire(shop, intents.A.id)).toMatchObject({ status: 409, body: { error: { code: "too_old" } } });
  expect((await shop.view()).balances.points).toBe(100);

  shop.at(DAY);
  const sale = { client_reference_id: "ann", payment_intent: paymentIntent().id, metadata: { sku: "pack" } };
  await shop.play(stripeEvent("checkout.session.completed", checkoutSession(sale)));
  expect((await expire(shop, sale.payment_intent)).status).toBe(200);
  expect((await shop.view()).balances.points).toBe(100);
});
