import { describe, expect, it } from "vitest";
import { purchasesOf } from "../../lib/operations/inspect/trail/summaries.js";
import { auditReport } from "../../lib/operations/verify/audit/audit.js";
import { plan, sale } from "../stories/cast.js";
import { CATALOG } from "../world.js";
import { pack, useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();
const reason = "Forged";

describe("voiding a forged payment that names a real order", () => {
  const real = pack(1, "ann", { order_id: "o-7" });
  // It claims to be the earlier, so its word on the account counts until it is void.
  const forged = sale({ n: 2, time: -60, metadata: { sku: "pack-100", account_id: "eve", order_id: "o-7" } });
  const standing = async ({ points, table }) => [
    await points("ann"),
    await points("eve"),
    ...(await Promise.all(["pi_1", "pi_2", "o-7"].map(async (id) => (await purchasesOf(table, [id]))[0].isVoided))),
  ];

  it.each([
    ["after", [real, forged], "pi_2"],
    ["before", [forged, real], "cs_2"],
  ])("leaves the real sale, if it came %s it", async (_, sales, id) => {
    const world = await newWorld();
    for (const { completed } of sales) await world.play(completed);
    const shown = await world.plan("void", { id, reason });
    expect(shown.headline).toBe("Would void the payment pi_2. The order o-7 stays paid, by pi_1.");
    await world.make("void", { id, reason });
    await world.play(forged.succeeded, real.succeeded);
    expect(await standing(world)).toEqual([100, 0, false, true, false]);
    await world.play(real.refund(9, 500));
    expect(await world.points("ann")).toBe(50);
    expect((await auditReport(world.context, 10)).problems).toEqual([]);

    await world.make("void", { id, reason, undo: true });
    expect((await purchasesOf(world.table, ["pi_1", "pi_2"])).map(({ paymentIds }) => paymentIds)).toEqual([
      ["pi_2", "pi_1"],
    ]);
  });

  it("lets the real payment grant when it comes later, and reports no double payment", async () => {
    const world = await newWorld({ config: { notify: { shop: { url: "http://127.0.0.1:1/" } } } });
    await world.play(forged.completed);
    await world.make("void", { id: "o-7", reason });
    await world.play(real.completed);
    expect(await standing(world)).toEqual([100, 0, false, true, false]);
    const told = (await world.items("outbox")).map(({ type }) => type);
    expect(told.toSorted()).toEqual(["purchase.paid", "purchase.paid", "purchase.reversed"]);
  });

  it("takes every payment only when it is given the order's id", async () => {
    const world = await newWorld();
    await world.play(real.completed);
    await world.play(forged.completed);
    const { headline } = await world.make("void", { id: "o-7", reason });
    expect(headline).toBe("Voided the order o-7, with its payments pi_1 and pi_2.");
    expect(await standing(world)).toEqual([0, 0, true, true, true]);
  });
});

it.each([
  ["pack-100", "pi_1", () => pack(1, "ann").completed],
  ["pro", "in_1_0", () => plan().month(0).paid],
])("a sale of %s that is void during a reprice is named, and comes back at the new amount", async (sku, id, paid) => {
  const world = await newWorld();
  await world.play(paid());
  await world.make("void", { id, reason });
  await world.deploy({ catalog: { ...CATALOG, [sku]: { ...CATALOG[sku], credits: { points: 700 } } } });
  const { notes } = await world.make("reprice", { sku });
  expect([notes.at(-1), await world.points("ann")]).toEqual([
    "1 purchase is void, and will give this only if restored.",
    0,
  ]);
  expect((await world.plan("reprice", { sku })).apply).toBeUndefined();
  await world.make("void", { id, reason, undo: true });
  expect(await world.points("ann")).toBe(700);
  expect((await auditReport(world.context, 10)).problems).toEqual([]);
});

it("a restore says so if the catalog has changed and the sale has not been repriced", async () => {
  const world = await newWorld();
  await world.play(pack(1, "ann").completed);
  await world.make("void", { id: "pi_1", reason });
  const undo = { id: "pi_1", reason, undo: true };
  expect((await world.plan("void", undo)).next).toEqual([]);
  await world.deploy({ catalog: { "pack-100": { credits: { points: 700 } } } });
  for (const { next } of [await world.plan("void", undo), await world.make("void", undo)])
    expect(next).toMatchObject([{ action: "reprice", purchase: "pi_1", sku: "pack-100" }]);
});
