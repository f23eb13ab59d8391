import { expect, it } from "vitest";
import { CATALOG } from "../billing/bookkeeper.js";
import { at, PACK, plan } from "../stories/cast.js";
import { pack, useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();

it("takes a subscription's past invoices from their account only by force", async () => {
  const world = await newWorld();
  const pro = plan("price_pro", { n: 14, metadata: { account_id: "old" } });
  const toNew = { id: "sub_14", account: "new" };
  await world.play(pro.month(0).paid);
  await expect(world.plan("assign", toNew)).rejects.toThrow("sub_14 has been granted to old.");
  await world.play(pro.is(9, "updated", "active", { metadata: { account_id: "new" } }));
  await expect(world.plan("assign", toNew)).rejects.toThrow("sub_14 has been granted to old.");

  await world.make("assign", { ...toNew, force: true });
  const accounts = await Promise.all(["old", "new"].map(world.account));
  expect(accounts.map(({ balances }) => balances.points)).toEqual([0, 500]);
});

it("marks an account with no history, and answers unchanged for the sku that a purchase has", async () => {
  const { plan, make, play, items } = await newWorld();
  await play(pack(1, "ann").completed, pack(2, undefined).completed);
  expect((await plan("assign", { id: "pi_2", account: "anm" })).data.isNewAccount).toBe(true);
  expect((await plan("assign", { id: "pi_2", account: "ann" })).data.isNewAccount).toBeUndefined();

  expect(await make("assign", { id: "pi_1", sku: "pack-100" })).toMatchObject({
    data: { result: "unchanged" },
    next: [{ action: "reprice", sku: "pack-100", purchase: "pi_1" }],
  });
  expect(await items("journal")).toMatchObject([
    { action: "assign", operator: "kim", detail: "sku pack-100, quantity 1" },
  ]);
  expect((await plan("assign", { id: "pi_1", sku: "pack-100", quantity: 2, force: true })).headline).toMatch(
    /^Would give/,
  );
});

it("moves an invoice that was paid outside Stripe, and changes its sku", async () => {
  const world = await newWorld({ config: { catalog: CATALOG } });
  const sold = { parent: null, metadata: { ...PACK, quantity: "3" }, amount_paid_off_stripe: 2000 };
  await world.play(at(0, "invoice.paid", { ...plan().month(0).invoice, ...sold }));
  const assign = (options) => world.make("assign", { id: "in_1_0", ...options });
  await assign({ account: "bo", force: true });
  expect([await world.points("ann"), await world.points("bo")]).toEqual([0, 300]);
  await assign({ sku: "bundle", force: true });
  expect(await world.account("bo")).toMatchObject({ balances: { points: 300 }, entitlements: ["bundle"] });
});
