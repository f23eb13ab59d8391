import { describe, expect, it } from "vitest";
import { transact } from "../../lib/aws/transaction.js";
import { loadRecords, recordWrite } from "../../lib/ledger/records.js";
import { pinnedIfBare } from "../../lib/migrations/facts.js";
import { CHANGES } from "../../lib/operations/changes.js";
import { applyReprice, planReprice } from "../../lib/operations/correct/reprice/reprice.js";
import { applyVoid, planVoid } from "../../lib/operations/correct/void.js";
import { lookUp } from "../../lib/operations/inspect/trail/advice.js";
import { listChanges } from "../../lib/operations/journal.js";
import { auditReport } from "../../lib/operations/verify/audit/audit.js";
import { readRules } from "../../lib/sweeper/deployed-rules.js";
import { sweepPass } from "../../lib/sweeper/pass.js";
import { DAY, plan, START, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { CATALOG } from "../world.js";
import { pack, useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();

describe("void", () => {
  const voidIt = async ({ context, drain, whileDraining }, id, options) => {
    await whileDraining(applyVoid(context, await planVoid(context, id, options), "Forged"));
    await drain();
  };

  it("previews, withdraws with the bonus whatever comes later, says who did it, and can be undone", async () => {
    const bonus = ({ data }) => ({
      type: "credit",
      key: `b:${data.purchaseId}`,
      unit: "stars",
      amount: 3,
      tiedToPurchase: true,
    });
    const catalog = { "pack-100": { credits: { points: 100 }, entitlements: ["club"] } };
    const world = await newWorld({ config: { catalog, handlers: { "purchase.paid": bonus } } });
    const { context, play, account } = world;
    const bought = pack(1, "eve");
    await play(bought.completed);
    expect(await planVoid(context, "cs_1")).toMatchObject({
      id: "pi_1",
      isRepeat: false,
      accounts: [{ account: "eve", credits: { points: -100, stars: -3 }, loses: ["club"] }],
    });
    expect((await account("eve")).balances).toEqual({ points: 100, stars: 3 });

    await voidIt(world, "cs_1");
    await play(bought.succeeded, bought.refund(9, 250));
    expect(await account("eve")).toMatchObject({ balances: { points: 0, stars: 0 }, entitlements: [] });
    expect(await planVoid(context, "pi_1")).toMatchObject({ isRepeat: true, accounts: [] });
    expect(await lookUp(context, "pi_1")).toMatchObject({
      verdict: expect.stringMatching(/^Void/),
      changes: [{ action: "void", operator: "kim", reason: "Forged" }],
      next: [],
    });
    expect((await world.items("journal"))[0].expiresAt).toBeUndefined();

    // This operator's clock is behind the first one's.
    world.advance(-60_000);
    await voidIt(world, "pi_1", { undo: true });
    expect(await account("eve")).toMatchObject({ balances: { points: 75 }, entitlements: ["club"] });
  });

  it("takes a subscription with its invoices, gives back only what that took, and refuses an id that is not recorded", async () => {
    const world = await newWorld();
    const pro = plan();
    await world.play(pro.is(0, "created", "active"), pro.month(0).paid, pro.month(1).paid, pro.month(2).paid);
    await voidIt(world, "in_1_2");
    expect((await planVoid(world.context, "sub_1")).accounts).toMatchObject([
      { credits: { points: -1000 }, loses: ["pro"] },
    ]);
    await voidIt(world, "sub_1");
    expect(await world.account("ann")).toMatchObject({ balances: { points: 0 }, entitlements: [] });
    await voidIt(world, "sub_1", { undo: true });
    expect(await world.account("ann")).toMatchObject({ balances: { points: 1000 }, entitlements: ["pro"] });
    await expect(planVoid(world.context, "pi_none")).rejects.toThrow("No purchase or subscription is recorded");
  });

  it("covers a subscription's later invoices, and one that comes between the plan and the void", async () => {
    const world = await newWorld();
    const { context, play, points } = world;
    const pro = plan();
    await play(pro.is(0, "created", "active"), pro.month(0).paid);
    const planned = await planVoid(context, "sub_1");
    await play(pro.month(1).paid);
    await applyVoid(context, planned, "Abuse");
    await play(pro.month(2).paid, pro.month(3).paid);
    expect(await points("ann")).toBe(0);
    expect((await lookUp(context, "in_1_3")).verdict).toMatch(/^Void/);
    const reasons = (await world.entries("ann")).map(({ reason }) => reason);
    expect(reasons.filter((reason) => reason !== "purchase")).toEqual(["void", "void"]);

    await voidIt(world, "in_1_3", { undo: true });
    expect(await points("ann")).toBe(500);
    const undo = await planVoid(context, "sub_1", { undo: true });
    expect([undo.invoiceIds.toSorted(), undo.accounts[0].credits]).toEqual([
      ["in_1_0", "in_1_1", "in_1_2"],
      { points: 1500 },
    ]);
    await voidIt(world, "sub_1", { undo: true });
    expect(await points("ann")).toBe(2000);
    expect((await auditReport(context, 10)).problems).toEqual([]);
  });
});

describe("reprice", () => {
  const giving = (points, sku = "pack-100") => ({
    catalog: { ...CATALOG, [sku]: { ...CATALOG[sku], credits: { points } } },
  });
  const reprice = async (world, query) => {
    const planned = await planReprice(world.context, query);
    await world.whileDraining(applyReprice(world.context, planned, { rate: 1000 }));
    return planned;
  };

  it("gives each buyer of the period the difference once, less what was refunded", async () => {
    const world = await newWorld({ config: giving(10) });
    const [kept, half, gone] = [pack(1, "ann", { quantity: "2" }), pack(2, "bob"), pack(3, "cy")];
    const before = sale({ n: 4, time: -DAY, metadata: { sku: "pack-100", account_id: "di" } });
    await world.play(
      [kept, half, gone, before].map(({ completed }) => completed),
      half.refund(9, 500),
      gone.refund(9, 1000),
    );
    await world.deploy(giving(100));
    const query = { sku: "pack-100", sinceMs: START * 1000 };
    const balances = () => Promise.all(["ann", "bob", "cy", "di"].map(world.points));
    expect(await planReprice(world.context, query)).toMatchObject({
      found: 3,
      units: { points: 225 },
      accounts: [
        { account: "ann", credits: { points: 180 } },
        { account: "bob", credits: { points: 45 } },
      ],
    });
    expect(await balances()).toEqual([20, 5, 0, 10]);

    expect((await reprice(world, { ...query, purchase: "cs_2" })).purchases).toMatchObject([{ id: "pi_2" }]);
    expect((await reprice(world, query)).purchases).toHaveLength(2);
    expect(await balances()).toEqual([200, 50, 0, 10]);
    expect((await reprice(world, query)).purchases).toEqual([]);
    await world.play(kept.refund(9, 1000), gone.refund(10, 1000, "failed"));
    expect(await balances()).toEqual([0, 50, 100, 10]);
    expect((await listChanges(world.context, { limit: 2 })).more).toBe(true);
  });

  it.each([
    ["with", 300, (purchase) => purchase],
    ["without", 100, (purchase) => ({ ...purchase, lastStamp: 0 })],
  ])("%s the last one's stamp, from a clock that is behind, ends at %i", async (_, points, alter) => {
    const world = await newWorld({ config: giving(10) });
    await world.play(pack(1, "ann").completed);
    await world.deploy(giving(100));
    await reprice(world, { sku: "pack-100" });
    await world.deploy(giving(300));
    world.advance(-60_000);
    const { sku, purchases } = await planReprice(world.context, { sku: "pack-100" });
    await world.whileDraining(applyReprice(world.context, { sku, purchases: purchases.map(alter) }, { rate: 1000 }));
    expect(await world.points("ann")).toBe(points);
  });

  describe("with no start", () => {
    /** One sale a day, each under a catalog that gave so many points. The catalog then gives 100. */
    async function soldAt(...amounts) {
      const world = await newWorld();
      for (const [n, points] of amounts.entries()) {
        await world.deploy(giving(points));
        await world.play(sale({ n, time: n * DAY, metadata: { sku: "pack-100", account_id: `u${n}` } }).completed);
      }
      await world.deploy(giving(100));
      return Object.assign(world, { balances: () => Promise.all(amounts.map((_, n) => world.points(`u${n}`))) });
    }

    it.each([[[50, 50, 10]], [[10, 100, 10]]])("refuses sales at %j, and offers each period", async (amounts) => {
      const world = await soldAt(...amounts);
      const { kind, remedy } = await world.make("reprice", { sku: "pack-100" }).catch((error) => error);
      expect([kind, remedy.next.length, await world.balances()]).toEqual(["usage", 2, amounts]);
      const { why, ...latest } = remedy.next[1];
      expect(why).toBe("1 purchase that gave 10 points:");
      await world.make("reprice", latest);
      expect(await world.balances()).toEqual([...amounts.slice(0, 2), 100]);
    });

    it("goes ahead if one period would change, also after a run that stopped", async () => {
      const world = await soldAt(100, 10, 10, 10, 100);
      await world.make("reprice", { sku: "pack-100", purchase: "pi_2" });
      await world.make("reprice", { sku: "pack-100" });
      expect(await world.balances()).toEqual([100, 100, 100, 100, 100]);
    });
  });

  it("goes by the catalog that the sweeper stored, and refuses a sku that it lacks", async () => {
    const world = await newWorld();
    world.reconfigure(giving(7));
    expect((await planReprice(world.context, { sku: "pack-100" })).product.credits).toMatchObject([{ amount: 100 }]);
    await expect(planReprice(world.context, { sku: "pack-10" })).rejects.toThrow("has no sku pack-10.");
    await sweepPass(world.app);
    expect((await readRules(world.table)).catalog).toEqual(world.app.settings.catalog);
    expect(await planReprice(world.context, { sku: "pack-100" })).toMatchObject({ found: 0 });
  });

  it("matches an invoice's lines that the catalog lacked", async () => {
    const world = await newWorld({ config: { catalog: {} } });
    await world.play(plan().month(0).paid);
    await world.deploy({ catalog: CATALOG });
    expect((await reprice(world, { sku: "pro" })).units).toEqual({ points: 500 });
    expect(await world.points("ann")).toBe(500);
  });

  it.each(["from Stripe", "from its stored event"])(
    "takes an old invoice's prorations only when asked, %s",
    async (source) => {
      const stripe = source === "from Stripe" ? await startStripeApi() : undefined;
      const world = await newWorld({ config: { catalog: CATALOG }, stripeBase: stripe?.url });
      const pro = plan();
      const { lines } = pro.month(0).invoice;
      const [line] = lines.data;
      const details = { ...line.parent.subscription_item_details, proration: true };
      const period = { start: START + 15 * DAY, end: START + 30 * DAY };
      const half = { ...line, period, parent: { ...line.parent, subscription_item_details: details } };
      const month = pro.month(0, { lines: [half] });
      stripe?.holds(pro.object, month.invoice);
      const ignored = pro.month(0, { lines: [{ ...half, period: undefined }] }).paid;
      await world.play(
        pro.is(0, "created", "active"),
        { ...ignored, id: "evt_ignored", type: "invoice.payment_succeeded" },
        month.paid,
      );
      // As the first release kept it.
      const [stored] = (await loadRecords(world.table, [{ kind: "invoice", id: "in_1_0" }])).values();
      const { totalMinor: _, ...facts } = stored.record.facts;
      facts.lines = facts.lines.map(({ price, quantity, proration, free, recurring }) => ({
        price,
        quantity,
        proration,
        free,
        recurring,
      }));
      await transact(world.table, [
        recordWrite({ ...stored, version: stored.version + 1, record: pinnedIfBare({ ...stored.record, facts }) }),
      ]);
      await world.deploy({ catalog: CATALOG });

      expect(await reprice(world, { sku: "pro" })).toMatchObject({ oldProrations: 1, purchases: [] });
      expect(await world.points("ann")).toBe(0);
      const { next } = await CHANGES.reprice(world.context, { sku: "pro" });
      expect(next).toMatchObject([{ action: "reprice", sku: "pro", oldProrations: true }]);
      expect((await reprice(world, { sku: "pro", oldProrations: true })).units).toEqual({ points: 250 });
      expect(await world.points("ann")).toBe(250);
      expect((await reprice(world, { sku: "pro", oldProrations: true })).purchases).toEqual([]);
    },
  );
});
