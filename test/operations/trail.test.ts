import { DeleteCommand, PutCommand } from "@aws-sdk/lib-dynamodb";
import { expect, it } from "vitest";
import { eventKey } from "../../lib/inbox/event-item.js";
import { postRequest } from "../../lib/ledger/requests.js";
import { adviceOn, lookUp } from "../../lib/operations/inspect/trail/advice.js";
import { trailOf } from "../../lib/operations/inspect/trail/trail.js";
import { PACK, plan, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { pack, useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();

it("follows a subscription to its invoices, and an invoice to its payment alone", async () => {
  const { context, play } = await newWorld();
  const pro = plan("price_pro", { n: 2, metadata: { account_id: "sue" } });
  const [first, second] = [pro.month(0), pro.month(1)];
  await play(pro.is(0, "created", "active"), first.paid, second.paid, second.link, second.refund(9, 1000));
  const invoicesOf = async (id) =>
    (await lookUp(context, id)).purchases.map((each) => `${each.purchaseId} ${each.status}`);
  for (const id of ["sub_2", "sue"]) expect(await invoicesOf(id)).toEqual(["in_2_0 paid", "in_2_1 refunded"]);
  for (const id of ["in_2_1", "pi_2_1", second.paid.id]) expect(await invoicesOf(id)).toEqual(["in_2_1 refunded"]);
});

it("does not take a quantity, or another account's metadata, for a numeric account id", async () => {
  const { context, play } = await newWorld();
  const guest = sale({ n: 7, metadata: { sku: "pack-100", quantity: "3" } });
  await play(pack(6, "kim", { seat: "3" }).completed, guest.completed, pack(8, "3").completed);
  expect((await lookUp(context, "3")).purchases).toMatchObject([{ purchaseId: "pi_8" }]);
});

it("gives each next step once, as a value", async () => {
  const { context, play } = await newWorld();
  const { completed, succeeded } = sale({ n: 9, metadata: { sku: "pack-100" } });
  await play(completed, succeeded);
  expect((await lookUp(context, "cs_9")).next).toEqual([
    { action: "assign", id: "pi_9", askFor: ["account"], why: expect.stringContaining("whose it is") },
  ]);
  await expect(lookUp(context, "pi_none")).rejects.toMatchObject({
    kind: "not_found",
    remedy: { next: [{ action: "sync", id: "pi_none" }] },
  });
});

it("finds a known account's unmatched sale behind more events than a glance reads", async () => {
  const { context, play, row, table, advance } = await newWorld();
  const unmatched = sale({ n: 2, metadata: { account_id: "ann" } }).completed;
  await play(pack(1, "ann").completed, unmatched);
  advance(1000);
  const later = pack(3, "bob").completed;
  await play(later);
  const item = await row(later);
  for (let n = 0; n < 210; n++) {
    const Item = { ...item, ...eventKey(`evt_later_${n}`), id: `evt_later_${n}` };
    await table.client.send(new PutCommand({ TableName: table.name, Item }));
  }
  const glance = await trailOf(table, "ann", Date.now(), { isGlance: true });
  expect(glance.gaps).toEqual([expect.stringContaining("Not all latest events")]);
  expect(adviceOn(glance)).toContainEqual(expect.objectContaining({ action: "assign", id: "pi_2" }));
  expect((await lookUp(context, "ann")).gaps).toEqual([]);
});

const expire = async ({ items, table }) => {
  for (const { pk, sk } of await items("event#")) {
    await table.client.send(new DeleteCommand({ TableName: table.name, Key: { pk, sk } }));
  }
};

it("finds a sale by its Charge with no key, even once its events have expired, and leads with the verdict", async () => {
  const world = await newWorld();
  const yen = sale({ currency: "jpy", metadata: { sku: "pack-100", account_id: "ann" } });
  await world.play(yen.completed, yen.succeeded, pack(2, "bob").succeeded);
  const verdict = "Paid ¥1,000, and granted 100 points to ann. ann has 100 points.";
  expect(await lookUp(world.context, "ch_1")).toMatchObject({ verdict, purchases: [{ purchaseId: "pi_1" }] });
  await expire(world);
  expect(await lookUp(world.context, "ch_1")).toMatchObject({ verdict });
  await expect(lookUp(world.context, "ch_3")).rejects.toThrow("Nothing is stored about ch_3.");
});

it("shows an address's spends, and asks Stripe for what the events no longer say", async () => {
  const stripe = await startStripeApi();
  const world = await newWorld({ stripeBase: stripe.url });
  const [guest, regular] = [pack(1, "ann"), sale({ n: 2, customer: "cus_2", metadata: PACK })];
  await world.play(guest.completed, regular.succeeded);
  const spend = { kind: "spend", account: "ann", unit: "points", amount: -30, reason: "render", idempotencyKey: "k" };
  await postRequest(world.table, spend, Date.now());
  const amounts = async (id) => (await lookUp(world.context, id)).entries?.map(({ amount }) => amount).sort();
  expect(await amounts("Buyer@example.com")).toEqual([-30, 100, 100]);

  await expire(world);
  const missed = sale({ n: 3, customer: "cus_2" });
  stripe.holds(guest.session, regular.intent, missed.intent, {
    id: "cus_2",
    object: "customer",
    email: "ann@example.com",
  });
  const found = async (id) => (await lookUp(world.context, id)).purchases.map(({ purchaseId }) => purchaseId);
  expect(await Promise.all(["Buyer@example.com", "ann@example.com", "cus_2"].map(found))).toEqual([
    ["pi_1"],
    ["pi_2"],
    ["pi_2"],
  ]);
  expect((await lookUp(world.context, "cus_2")).next).toMatchObject([{ action: "sync", id: "pi_3" }]);
  stripe.fail(403, { path: "/v1/customers" });
  expect((await lookUp(world.context, "buyer@example.com")).gaps).toEqual([
    expect.stringContaining("lacks the permission"),
  ]);
});

it.each(["1234-5678", "Ann Lee"])("says that it cannot search by %s", async (text) => {
  const { context } = await newWorld();
  await expect(lookUp(context, text)).rejects.toThrow("cannot search by a name, a receipt");
});
