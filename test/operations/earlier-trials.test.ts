import { expect, it } from "vitest";
import { auditReport } from "../../lib/operations/verify/audit/audit.js";
import { trial } from "../../lib/testing/stripe-changes.js";
import { at, DAY, START } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();
const catalog = { pro: { prices: ["price_pro"], entitlements: ["pro"], trialCredits: { points: 50 } } };
const NOW = Math.floor(Date.now() / 1000);
const INSTALLED = NOW - DAY;

async function shop(created, config) {
  const stripe = await startStripeApi();
  const world = await newWorld({
    config: { catalog, ...config },
    stripeBase: stripe.url,
    installedAt: INSTALLED * 1000,
  });
  const object = trial("price_pro", { id: "sub_1", created, metadata: { account_id: "ann" } });
  stripe.holds(object);
  const event = (type, seconds) => at(seconds - START, `customer.subscription.${type}`, object);
  return {
    world,
    created: event("created", created),
    updated: event("updated", NOW - 60),
    later: event("updated", NOW),
  };
}

it("a trial that was running at the first use gives access and no credits, until a sync is forced", async () => {
  const { world, updated, later } = await shop(INSTALLED - DAY);
  await world.play(updated, later);
  expect((await world.account("ann")).entitlements).toEqual(["pro"]);
  expect(await world.entries("ann")).toEqual([]);
  expect((await auditReport(world.context, 10)).problems).toEqual([]);

  await expect(world.make("sync", { id: "sub_1" })).rejects.toThrow("before this deployment's first use");
  await world.make("sync", { id: "sub_1", force: true });
  expect(await world.points("ann")).toBe(50);
  expect((await auditReport(world.context, 10)).problems).toEqual([]);
});

it("a trial that began at the first use gives its credits, though its first event was lost", async () => {
  const { world, updated } = await shop(INSTALLED);
  await world.play(updated);
  expect(await world.points("ann")).toBe(50);
});

it.each([
  ["created", "updated"],
  ["updated", "created"],
])("an earlier trial gives its credits if its own first event is delivered: %s, %s", async (...order) => {
  const { world, ...events } = await shop(INSTALLED - DAY);
  await world.play(order.map((type) => events[type]));
  expect(await world.points("ann")).toBe(50);
});

it("grantsFrom outranks the first use", async () => {
  const { world, updated } = await shop(INSTALLED - DAY, { grantsFrom: new Date((INSTALLED - 2 * DAY) * 1000) });
  await world.play(updated);
  expect(await world.points("ann")).toBe(50);
});
