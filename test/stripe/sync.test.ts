import { describe, expect, it } from "vitest";
import { replay } from "../../lib/inbox/interventions.js";
import { requestSync } from "../../lib/operations/requests.js";
import { invoice, invoiceLine, invoicePayment, subscriptionSession } from "../../lib/testing/stripe-subscriptions.js";
import { at, DAY, PACK, sale } from "../stories/cast.js";
import {
  creditNote,
  HALFWAY,
  month,
  PRO,
  priceObject,
  remaining,
  renewed,
  subscriber,
  TEAM,
  unused,
} from "../stories/plans.js";
import { useWorlds } from "../world.js";
import { worldWithKey } from "./with-key.js";

const newWorld = useWorlds();
const s = subscriber();
const june = s.bill(1, 0, [PRO]);

async function withKey(held) {
  const shop = await worldWithKey(newWorld, held);
  const sync = (kind, id) => requestSync(shop.world.app, kind, id).then(() => shop.world.drain());
  return { ...shop, sync };
}

describe("a sync", () => {
  const session = subscriptionSession(s.objectOn(PRO), june.invoice, { id: "cs_1" });

  it.each([
    ["payment_intent", "pi_1"],
    ["invoice", "in_1"],
    ["checkout.session", "cs_1"],
  ])("of a refunded month's %s grants what is left of it", async (kind, id) => {
    const held = [
      s.created(PRO),
      june.paid,
      june.link,
      june.succeeded,
      june.total(DAY, 600),
      june.refund(DAY, 600),
      session,
    ];
    const { sync, points, status } = await withKey(held);
    await sync(kind, id);
    expect([await points(), await status()]).toEqual([400, "active"]);
  });

  it("removes a refund and a dispute that Stripe does not list, for good", async () => {
    const bought = sale({ metadata: PACK });
    const forged = [
      bought.refund(60, 300),
      bought.total(60, 300),
      bought.dispute(90, "created", "lost", { amount: 100 }),
    ];
    const { world, sync, points } = await withKey([bought.succeeded, bought.charge]);
    await world.play(bought.succeeded, forged);
    expect(await points()).toBe(60);
    world.advance(60_000);
    await sync("payment_intent", "pi_1");
    expect(await points()).toBe(100);
    for (const event of forged) await replay(world.app, event.id);
    await world.drain();
    expect(await points()).toBe(100);
  });

  it("removes a credit note that Stripe does not list, unless the key may not list them", async () => {
    const { api, world, sync, points } = await withKey([s.created(PRO), june.paid]);
    await world.play(june.paid, creditNote(DAY, "in_1", 600));
    api.fail(403, { path: "/v1/credit_notes" });
    await sync("invoice", "in_1");
    expect(await points()).toBe(400);
    api.recover();
    await sync("invoice", "in_1");
    expect(await points()).toBe(500);
  });
});

describe("with a key", () => {
  const upgrade = s.bill(2, HALFWAY, [unused(PRO, HALFWAY), remaining(TEAM, HALFWAY)]);
  const prices = ["price_pro", "price_team"].map(priceObject);

  it("a proration's unknown intervals are read", async () => {
    const { api, world, points } = await withKey(prices);
    await world.play(upgrade.paid);
    expect([await points(), api.calls.toSorted()]).toEqual([750, ["/v1/prices/price_pro", "/v1/prices/price_team"]]);
  });

  it("that may not read prices, a proration waits for the subscription's event", async () => {
    const { api, world, points } = await withKey(prices);
    api.fail(403, { path: "/v1/prices" });
    await world.play(upgrade.paid);
    expect(await world.row(upgrade.paid)).toMatchObject({ state: "waiting", waitingFor: "interval" });
    await world.play(s.updated(HALFWAY, TEAM, {}, PRO));
    expect([await points(), (await world.row(upgrade.paid)).state]).toEqual([750, "processed"]);
  });

  it("a renewal needs no call, and a planned end is checked", async () => {
    const ending = s.updated(month(1) + DAY, renewed(PRO), { cancel_at_period_end: true });
    const { api, world } = await withKey([ending]);
    await world.play(s.created(PRO), s.updated(month(1), renewed(PRO)));
    expect(api.calls).toEqual([]);
    await world.play(ending);
    expect(api.calls).toEqual(["/v1/subscriptions/sub_1"]);
  });

  it.each([
    ["a payment", true, "pi_1"],
    ["no payment", false, "in_9"],
  ])("an invoice of no subscription for which Stripe lists %s is granted once", async (_, isLinked, purchaseId) => {
    const [bill, paid] = [invoice(null, { id: "in_9", metadata: PACK, lines: [invoiceLine("price_pack")] }), sale()];
    const { world } = await withKey(isLinked ? [invoicePayment(bill, paid.intent)] : []);
    await world.play(at(0, "invoice.paid", bill), paid.succeeded);
    expect(await world.entries("ann")).toMatchObject([{ amount: 100, purchaseId }]);
  });
});

it("a paying subscription that matches nothing is counted for its alarm, and one that has ended is not", async () => {
  const world = await newWorld();
  const other = { ...PRO, price: "price_other" };
  await world.play(s.created(other), s.updated(DAY, other, { status: "canceled" }));
  expect(world.metrics.flatMap(({ UnmatchedSubscriptions: count }) => count ?? [])).toEqual([1]);
});
