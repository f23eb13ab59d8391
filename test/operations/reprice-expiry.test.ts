import { describe, expect, it } from "vitest";
import { applyReprice, planReprice } from "../../lib/operations/correct/reprice/reprice.js";
import { planChange } from "../../lib/testing/stripe-changes.js";
import { charge, checkoutSession, paymentIntent, refund, stripeEvent } from "../../lib/testing/stripe-events.js";
import { price } from "../../lib/testing/stripe-prices.js";
import { invoice, invoiceLine, itemLines, subscription } from "../../lib/testing/stripe-subscriptions.js";
import { DAY, times, useShops } from "../ledger/shop.js";
import { useOperatedWorlds } from "./context.js";

const newShop = useShops(useOperatedWorlds());
const asScanned = (purchases) => purchases.toSorted((a, b) => a.id.localeCompare(b.id));
const reversed = (purchases) => asScanned(purchases).toReversed();

async function reprice(shop, sku, inOrder = asScanned) {
  const plan = await planReprice(shop.context, { sku });
  const purchases = inOrder(plan.purchases);
  const after = await shop.whileDraining(applyReprice(shop.context, { sku, purchases }, { rate: 1000 }));
  return { ...plan, results: after.data.results.toJSON() };
}

const [pro, basic] = ["price_pro", "price_basic"].map((id) => price(id, { interval: "day", intervalCount: 30 }));
const plans = (periods, points = 500) => ({
  catalog: {
    pro: { prices: [pro.id], credits: { points }, expires: { periods } },
    basic: { prices: [basic.id], credits: { points: 200 }, expires: { periods: 1 } },
  },
});

async function subscribed(periods) {
  const shop = await newShop(plans(periods));
  const created = shop.seconds(0);
  const plan = subscription([[pro, 1]], { created, metadata: { account_id: "ann" } });
  const first = invoice(plan, { id: "in_1", created, lines: itemLines(plan, created) });
  await shop.play(stripeEvent("customer.subscription.created", plan), stripeEvent("invoice.paid", first, { created }));
  return { shop, plan };
}

/** One month for each of `spends`. It is five days into the last. */
async function renewed(periods, spends = [300, 0]) {
  const { shop, plan } = await subscribed(periods);
  for (const [month, spent] of spends.entries()) {
    const period = { start: shop.seconds(month * 30 * DAY), end: shop.seconds((month + 1) * 30 * DAY) };
    const bill = invoice(plan, { id: `in_${month + 1}`, created: period.start, lines: [invoiceLine(pro, { period })] });
    if (month > 0) {
      shop.at(month * 30 * DAY);
      await shop.play(stripeEvent("invoice.paid", bill, { created: period.start }));
    }
    shop.at((month * 30 + 5) * DAY);
    if (spent > 0) await shop.spend(spent);
  }
  return shop;
}

const expiring = async (shop) => (await shop.view()).expiring.map(({ amount, expiresAt }) => [amount, expiresAt]);

describe.each([
  ["oldest", asScanned],
  ["newest", reversed],
])("a plan's expiry is repriced, and the scan finds the %s invoice first", (_, inOrder) => {
  it("to one period: the second month stays whole", async () => {
    const shop = await renewed(2);
    await shop.deploy(plans(1));
    await reprice(shop, "pro", inOrder);
    expect(await expiring(shop)).toEqual([[500, shop.iso(60 * DAY)]]);
    await shop.expectPoints(500);
  });

  it("to two periods: what the first month had left comes back", async () => {
    const shop = await renewed(1);
    await shop.deploy(plans(2));
    await reprice(shop, "pro", inOrder);
    expect(await expiring(shop)).toEqual([
      [200, shop.iso(60 * DAY)],
      [500, shop.iso(90 * DAY)],
    ]);
    await shop.expectPoints(700);
  });

  it("after a downgrade: the other plan's credits keep their date", async () => {
    const { shop, plan } = await subscribed(1);
    shop.at(15 * DAY);
    const created = shop.seconds(15 * DAY);
    const { subscription: changed, lines, previous_attributes } = planChange(plan, [[basic, 1]], { at: created });
    await shop.play(stripeEvent("customer.subscription.updated", changed, { created, previous_attributes }));
    await shop.play(stripeEvent("invoice.paid", invoice(changed, { id: "in_2", created, lines }), { created }));
    await shop.deploy(plans(2));
    await reprice(shop, "pro", inOrder);
    expect(await expiring(shop)).toEqual([
      [100, shop.iso(30 * DAY)],
      [250, shop.iso(60 * DAY)],
    ]);
  });
});

it.each([
  [[0, 0, 0, 0], 1000],
  [[0, 500, 500, 500], 0],
  [[300, 300, 300, 300], 400],
  [[300, 400], 300],
])(
  "a plan that spent %j is repriced to two periods, and has the %i that its last two months left",
  async (spends, left) => {
    for (const inOrder of [asScanned, reversed]) {
      const shop = await renewed(1, spends);
      await shop.deploy(plans(2));
      expect((await shop.plan("reprice", { sku: "pro" })).notes.join()).toMatch(/purchases get another expiry/);
      await reprice(shop, "pro", inOrder);
      await shop.expectPoints(left);
    }
  },
);

it("gives more credits and an expiry to a month that was half handed back", async () => {
  const { shop, plan } = await subscribed(1);
  await shop.deploy({ catalog: { pro: { prices: [pro.id], credits: { points: 500 } } } });
  await reprice(shop, "pro");
  shop.at(15 * DAY);
  const created = shop.seconds(15 * DAY);
  const { subscription: changed, lines } = planChange(plan, [[basic, 1]], { at: created });
  await shop.play(stripeEvent("invoice.paid", invoice(changed, { id: "in_2", created, lines }), { created }));
  await shop.deploy({ catalog: { pro: plans(1, 1000).catalog.pro } });
  await reprice(shop, "pro");
  expect(await expiring(shop)).toEqual([[500, shop.iso(30 * DAY)]]);
  await shop.expectPoints(500);
});

it("removes an expiry, and gives it back", async () => {
  const shop = await renewed(1);
  await shop.deploy({ catalog: { pro: { prices: [pro.id], credits: { points: 500 } } } });
  expect((await shop.plan("reprice", { sku: "pro" })).notes.join()).toMatch(/2 purchases lose their expiry/);
  await reprice(shop, "pro");
  await shop.expectPoints(700);
  await shop.deploy(plans(1));
  await reprice(shop, "pro");
  expect(await expiring(shop)).toEqual([[500, shop.iso(60 * DAY)]]);
  await shop.expectPoints(500);
});

it("reprices an account's later invoice while its first one fails, and the next run does the rest", async () => {
  const shop = await renewed(2);
  const refuse = ({ data }) => (data.purchaseId === "in_1" ? Promise.reject(new Error("Down.")) : undefined);
  await shop.deploy({ ...plans(1, 600), handlers: { "purchase.reversed": refuse } });
  expect((await reprice(shop, "pro", reversed)).results.applied).toBe(1);
  await shop.expectPoints(800);

  await shop.deploy(plans(1, 600));
  expect((await reprice(shop, "pro", reversed)).results).toEqual({ applied: 1 });
  await shop.expectPoints(600);
});

describe("a pack that was sold without an expiry is repriced to last 20 days", () => {
  async function repriced(before, points, when, spent = 70) {
    const shop = await newShop({ catalog: { pack: before } });
    const sale = checkoutSession({ client_reference_id: "ann", metadata: { sku: "pack" } });
    await shop.play(stripeEvent("checkout.session.completed", sale));
    if (before.credits && spent) await shop.spend(spent);
    await shop.adjust(1000);
    shop.at(when);
    await shop.deploy({ catalog: { pack: { credits: { points }, expires: { days: 20 } } } });
    return { shop, plan: await reprice(shop, "pack") };
  }

  it.each([
    [100, DAY, 1030],
    [100, 30 * DAY, 1000],
    [150, DAY, 1080],
    [150, 30 * DAY, 1000],
  ])("and to give %i, after %i ms: %i are left, and only the pack's own expire", async (points, when, left) => {
    const { shop, plan } = await repriced({ credits: { points: 100 } }, points, when);
    expect(plan.redated).toBe(1);
    await shop.expectPoints(left);
    shop.at(40 * DAY);
    await shop.expectPoints(1000);
  });

  it.each([60, 150])("and to give %i: the preview shows that all of an unspent one expires", async (points) => {
    const { shop, plan } = await repriced({ credits: { points: 100 } }, points, 30 * DAY, 0);
    expect(plan.accounts[0].balancesAfter).toEqual({ points: 1000 });
    await shop.expectPoints(1000);
  });

  it("gives the expiry to credits that it had not granted before", async () => {
    const { shop, plan } = await repriced({ entitlements: ["club"] }, 100, DAY);
    expect(plan.redated).toBe(0);
    await shop.expectPoints(1100);
    shop.at(40 * DAY);
    await shop.expectPoints(1000);
  });
});

it("gives a pack its expiry while credits are on hold from another that has just lost its own", async () => {
  const [small, large, expires] = [{ credits: { points: 300 } }, { credits: { points: 1000 } }, { days: 20 }];
  const shop = await newShop({ catalog: { small, large: { ...large, expires } } });
  for (const [position, sku] of ["small", "large"].entries()) {
    shop.at(position * 1000);
    const sale = checkoutSession({ client_reference_id: "ann", metadata: { sku } });
    await shop.play(stripeEvent("checkout.session.completed", sale));
  }
  const { id } = (await shop.hold(100)).body;
  await shop.deploy({ catalog: { small: { ...small, expires }, large } });
  for (const sku of ["large", "small"]) await reprice(shop, sku);
  expect((await shop.end(id, "release")).status).toBe(200);
  await shop.expectPoints(1300);
  shop.at(40 * DAY);
  await shop.expectPoints(1000);
});

describe("a pack with no expiry that is older than the entries that are read", () => {
  const dated = { catalog: { pack: { credits: { points: 100 }, expires: { days: 20 } } } };
  const points = async (shop) => (await shop.view()).balances.points;

  async function sold(count) {
    const shop = await newShop({ catalog: { pack: { credits: { points: 100 } } } });
    const intents = times(count, () => paymentIntent());
    const sell = ({ id }) => {
      const sale = { client_reference_id: "ann", payment_intent: id, metadata: { sku: "pack" } };
      return shop.play(stripeEvent("checkout.session.completed", checkoutSession(sale)));
    };
    await sell(intents[0]);
    return { shop, intents, sell };
  }

  it("is left alone by a reprice that would give it one, while a recent pack gets it", async () => {
    const { shop, intents, sell } = await sold(2);
    await shop.bury();
    shop.at(DAY);
    await sell(intents[1]);
    await shop.deploy(dated);
    const plan = await shop.plan("reprice", { sku: "pack" });
    expect(plan).toMatchObject({ ending: "problems", data: { tooOld: [intents[0].id], purchaseIds: [intents[1].id] } });
    await reprice(shop, "pack");
    shop.at(40 * DAY);
    expect(await points(shop)).toBe(100);
  });

  it("is refused by the commit if the plan was made in time, and is still refunded", async () => {
    const { shop, intents } = await sold(1);
    await shop.deploy(dated);
    const plan = await planReprice(shop.context, { sku: "pack" });
    await shop.bury();
    const { data } = await shop.whileDraining(applyReprice(shop.context, plan, { rate: 1000 }));
    expect(data.results.of("applied")).toBe(0);
    await shop.play(stripeEvent("refund.created", refund(charge(intents[0]))));
    expect(await points(shop)).toBe(0);
  });

  it("is not assigned a product that expires", async () => {
    const { shop, intents } = await sold(1);
    await shop.bury();
    await shop.deploy({ catalog: { short: dated.catalog.pack } });
    await expect(shop.plan("assign", { id: intents[0].id, sku: "short", force: true })).rejects.toThrow(
      "too many entries",
    );
  });

  it("is still repriced to more credits", async () => {
    const { shop } = await sold(1);
    await shop.bury();
    await shop.deploy({ catalog: { pack: { credits: { points: 150 } } } });
    await reprice(shop, "pack");
    expect(await points(shop)).toBe(150);
  });
});
