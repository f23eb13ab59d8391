import { expect, it } from "vitest";
import { lookUp } from "../../lib/operations/trail/advice.js";
import { plan, sale } from "../stories/cast.js";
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
  expect(await lookUp(context, "pi_none")).toMatchObject({
    refusal: "no_trail",
    next: { action: "sync", id: "pi_none" },
  });
});
