import { expect, it } from "vitest";
import { trial } from "../../lib/testing/stripe-changes.js";
import { DAY, instant, plan, START, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { pack, useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();

/** It was first used a day after the sales. */
async function installedLater(config) {
  const stripe = await startStripeApi();
  const world = await newWorld({ config, stripeBase: stripe.url, installedAt: (START + DAY) * 1000 });
  const [pro, ownerless] = [plan(), sale({ n: 2, metadata: { sku: "pack-100" } })];
  for (const { session, intent, charge } of [pack(1, "ann"), ownerless]) stripe.holds([session, intent, charge]);
  stripe.holds(pro.object, pro.month(0).invoice);
  return world;
}

it.each(["pi_1", "cs_1", "cs_2", "in_1_0"])("sync refuses %s, which was paid before the first use", async (id) => {
  const world = await installedLater();
  const before = await world.items();
  await expect(world.make("sync", { id })).rejects.toThrow("before this deployment's first use");
  expect(await world.items()).toEqual(before);
});

it("sync grants an earlier sale by force, and then takes it for its own", async () => {
  const world = await installedLater();
  await world.make("sync", { id: "pi_1", force: true });
  await world.make("sync", { id: "pi_1" });
  expect(await world.points("ann")).toBe(100);
});

it.each([
  [-DAY, 100],
  [DAY, 0],
])("sync goes by a grantsFrom that is %i s after the sale", async (seconds, points) => {
  const world = await installedLater({ grantsFrom: instant(seconds) });
  await world.make("sync", { id: "pi_1" });
  expect(await world.points("ann")).toBe(points);
});

it.each([[{ subscriptions: true }], [{ id: "sub_early" }]])(
  "sync of %j gives credits only by force for a trial that began before the first use",
  async (input) => {
    const stripe = await startStripeApi();
    const catalog = { pro: { prices: ["price_pro"], credits: { points: 500 }, trialCredits: { points: 50 } } };
    const world = await newWorld({ config: { catalog }, stripeBase: stripe.url });
    const created = Math.floor(Date.now() / 1000) - DAY;
    stripe.holds(trial("price_pro", { id: "sub_early", created, metadata: { account_id: "ann" } }));
    await expect(world.make("sync", input)).rejects.toThrow("before this deployment's first use");
    await world.make("sync", { ...input, force: true });
    await world.make("sync", input);
    expect(await world.points("ann")).toBe(50);
  },
);
