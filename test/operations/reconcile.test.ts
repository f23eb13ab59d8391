import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { applyVoid, planVoid } from "../../lib/operations/correct/void.js";
import { fixDifferences, planReconcile, reconcile } from "../../lib/operations/verify/reconcile/reconcile.js";
import { stripeEvent } from "../../lib/testing/stripe-events.js";
import { DAY, PACK, plan, START, sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";
import { pack, useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();
const ms = (seconds) => (START + seconds) * 1000;
const whole = ({ session, intent, charge }, more) => [session, intent, { ...charge, ...more }];

async function shop({ config, installedAt = ms(-DAY) } = {}) {
  const stripe = await startStripeApi();
  const world = await newWorld({ config, stripeBase: stripe.url, installedAt });
  const run = async (query, maxReads) => {
    const planned = await planReconcile(world.context, { sinceMs: ms(-10 * DAY), untilMs: Date.now(), ...query });
    return { planned, ...(await reconcile(planned, maxReads)) };
  };
  return Object.assign(world, {
    stripe,
    run,
    problems: async (query) =>
      Object.fromEntries((await run(query)).differences.map(({ id, problem }) => [id, problem])),
    async fix(query) {
      const found = await run(query);
      return world.whileDraining(fixDifferences(found.planned, found.differences, { rate: 1000 }));
    },
  });
}

describe("reconcile", () => {
  it.each(["nz_bank_account", "sepa_debit", "konbini", "customer_balance"])(
    "finds a missed payment by %s that began before the period",
    async (type) => {
      const { stripe, problems } = await shop();
      stripe.holds(whole(pack(1, "ann"), { payment_method_details: { type } }));
      expect(await problems({ sinceMs: ms(DAY) })).toEqual({ pi_1: "missing" });
    },
  );

  it("finds a forged sale and a missed one, fixes the missed one alone, and accepts a void", async () => {
    const { stripe, play, run, fix, context, drain, points } = await shop();
    const [honest, forged, missed] = [pack(1, "ann"), pack(2, "eve", { quantity: "50" }), pack(3, "bob")];
    stripe.holds(whole(honest), whole(missed));
    await play(honest.completed, forged.completed);
    const found = await run();
    expect(found.differences).toMatchObject([
      { id: "pi_2", problem: "unknown", account: "eve" },
      { id: "pi_3", problem: "missing", account: "bob", amountMinor: 1000 },
    ]);
    expect(found.next).toMatchObject([
      { action: "reconcile", fix: true },
      { action: "void", id: "pi_2" },
    ]);
    expect(await points("bob")).toBe(0);

    expect(await fix()).toMatchObject({ fixed: [{ id: "pi_3" }], differences: [{ id: "pi_2" }] });
    expect([await points("bob"), await points("eve")]).toEqual([100, 5000]);
    await applyVoid(context, await planVoid(context, "pi_2"), "forged");
    await drain();
    const { differences, counts } = await run();
    expect([differences, counts.toJSON()]).toEqual([[], { agreed: 2, voided: 1 }]);
  });

  it("reads no more than it said when all agrees, refunds and subscriptions included", async () => {
    const { stripe, play, run } = await shop();
    const [bought, pro] = [pack(1, "ann"), plan()];
    const [month, refund] = [pro.month(0), bought.refund(9, 300)];
    stripe.holds(
      whole(bought, { amount_refunded: 300 }),
      refund,
      pro.object,
      month.invoice,
      month.intent,
      month.charge,
    );
    await play(bought.completed, bought.succeeded, refund, pro.is(0, "created", "active"), month.paid, month.link);
    stripe.calls.length = 0;
    const { differences, counts, reads, planned } = await run();
    expect([differences, counts.toJSON()]).toEqual([[], { agreed: 3 }]);
    expect([reads, stripe.calls.length]).toEqual([planned.estimatedReads, planned.estimatedReads]);
  });

  it("finds a real payment whose event was forged to say more, or to be years old", async () => {
    const { stripe, play, run } = await shop();
    const [real, told] = [sale({ amount: 1, metadata: PACK }), sale({ metadata: { ...PACK, quantity: "50" } })];
    stripe.holds(whole(real));
    await play(told.completed, sale({ n: 2, time: -900 * DAY, metadata: PACK }).completed);
    const { differences } = await run();
    expect(differences.find(({ id }) => id === "pi_2").problem).toBe("unknown");
    expect(differences.find(({ id }) => id === "pi_1").mismatches).toEqual([
      { field: "amountMinor", here: 1000, stripe: 1 },
      { field: "product", here: "50 × pack-100", stripe: "1 × pack-100" },
    ]);
  });

  it("finds and fixes a forged refund, a missed one of an old sale, and a missed dispute", async () => {
    const { stripe, play, problems, fix, points } = await shop({ installedAt: ms(-200 * DAY) });
    const [forged, disputed] = [pack(1, "ann"), pack(3, "cy")];
    const old = sale({ n: 2, time: -100 * DAY, metadata: { ...PACK, account_id: "bob" } });
    stripe.holds(whole(forged), whole(old, { amount_refunded: 500 }), whole(disputed, { disputed: true }));
    stripe.holds({ ...old.refund(0, 500).data.object, created: START });
    stripe.holds({ ...disputed.dispute(9, "created", "needs_response").data.object, created: START });
    await play(forged.completed, forged.refund(9, 1000), old.completed, disputed.completed);
    const period = { untilMs: ms(DAY) };
    expect(await problems(period)).toEqual({ pi_1: "differs", pi_2: "differs", pi_3: "differs" });
    expect((await fix(period)).differences).toEqual([]);
    expect(await Promise.all(["ann", "bob", "cy"].map(points))).toEqual([100, 50, 0]);
  });

  it.each([
    ["refund", (old) => old.refund(9, 1000)],
    ["dispute", (old) => old.dispute(9, "created", "needs_response")],
  ])(
    "finds a forged %s of an old sale that gave no credits, so that only its event is in the period",
    async (_, forge) => {
      const { stripe, play, run, fix, account } = await shop({ installedAt: ms(-200 * DAY) });
      const old = sale({ time: -100 * DAY, metadata: { sku: "ebook", account_id: "ann" } });
      stripe.holds(whole(old));
      await play(old.completed);
      await sleep(5);
      const period = { sinceMs: Date.now() };
      await play(forge(old));
      expect((await account("ann")).entitlements).toEqual([]);
      const { differences, next } = await run({ ...period, beforeInstallation: true });
      expect(differences).toMatchObject([{ id: "pi_1", problem: "differs" }]);
      expect(next).toMatchObject([{ action: "reconcile", fix: true, beforeInstallation: true }]);
      await fix(period);
      expect((await account("ann")).entitlements).toEqual(["ebook"]);
    },
  );

  it("counts a refunded Charge and a void invoice's payment with their purchases", async () => {
    const { stripe, play, run, context, drain } = await shop();
    const [bought, pro] = [pack(1, "ann"), plan()];
    const [month, refund] = [pro.month(0), bought.refund(9, 300)];
    const charge = { ...bought.charge, amount_refunded: 300 };
    stripe.holds(bought.session, bought.intent, charge, refund, pro.object, month.invoice, month.intent, month.charge);
    await play(bought.completed, refund, stripeEvent("charge.refunded", charge), month.paid, month.link);
    await play(pro.is(0, "created", "active"), stripeEvent("payment_intent.succeeded", month.intent));
    await applyVoid(context, await planVoid(context, month.invoice.id), "a test");
    await drain();
    expect((await run()).counts.toJSON()).toEqual({ agreed: 2, voided: 1 });
  });

  it("finds a missed renewal, its missed refund, an ended subscription and a forged one", async () => {
    const { stripe, play, problems, fix, account } = await shop();
    const [pro, forged] = [plan(), plan("price_pro", { n: 2, metadata: { account_id: "eve" } })];
    const [first, second] = [pro.month(0), pro.month(1)];
    stripe.holds(pro.object, first.invoice, first.link, first.intent, { ...first.charge, amount_refunded: 1000 });
    await play(pro.is(0, "created", "active"), first.paid, forged.is(0, "created", "active"));
    stripe.holds({ ...pro.object, status: "canceled" }, second.invoice, first.refund(9, 1000));
    expect(await problems()).toEqual({ sub_1: "differs", sub_2: "unknown", in_1_1: "missing", pi_1_0: "differs" });
    expect((await fix()).differences).toMatchObject([{ id: "sub_2" }]);
    expect(await account("ann")).toMatchObject({ balances: { points: 500 }, entitlements: [] });
  });

  it("takes neither other systems' sales nor sales in flight for differences", async () => {
    const { stripe, play, deliver, run } = await shop();
    const now = Math.floor(Date.now() / 1000) - START;
    const [foreign, queued] = [sale({ n: 1 }), pack(2, "ann")];
    const [fresh, earlier] = [
      sale({ n: 3, time: now, metadata: PACK }),
      sale({ n: 4, time: -5 * DAY, metadata: PACK }),
    ];
    const [refunded, guest] = [pack(5, "ann"), sale({ n: 6, metadata: { sku: "pack-100" } })];
    stripe.holds([foreign, queued, fresh, earlier, guest].flatMap((each) => whole(each)));
    stripe.holds(whole(refunded, { amount_refunded: 1000 }));
    stripe.lists(refunded.total(now, 1000));
    await play(refunded.completed, guest.completed);
    await deliver(queued.completed);
    const { differences, counts } = await run({ untilMs: Date.now() + 1000 });
    expect([differences, counts.toJSON()]).toEqual([[], { in_flight: 3, other: 1, earlier: 1, waiting: 1 }]);
    expect((await run({ beforeInstallation: true })).differences).toMatchObject([{ id: "pi_4", problem: "missing" }]);
  });

  it("finds a missed sale that only its line items name, and a voucher that was paid weeks after it was made", async () => {
    const { stripe, problems } = await shop({ installedAt: ms(-200 * DAY) });
    const [byPrice, voucher] = [sale({ n: 1 }), sale({ n: 2, time: -30 * DAY, metadata: PACK })];
    stripe.holds(
      whole(byPrice),
      whole(voucher, { created: START }),
      whole(sale({ n: 3, time: -30 * DAY, metadata: PACK })),
    );
    stripe.holdsLines(byPrice.session, [{ id: "li_1", price: { id: "price_pack" }, quantity: 1 }]);
    expect(await problems()).toEqual({ pi_1: "missing", pi_2: "missing" });
  });

  it("keeps to its limit of reads, says that it stopped, and waits out a 429", async () => {
    const { stripe, play, run } = await shop();
    stripe.holds([1, 2, 3].flatMap((n) => whole(pack(n, "ann"))));
    await expect(run({}, 3)).rejects.toThrow("and the limit is 3.");
    expect(stripe.calls).toEqual([]);
    expect(await run({}, 10)).toMatchObject({ complete: false, reads: 10, differences: [{}] });
    expect(stripe.calls).toHaveLength(10);

    await play(pack(4, "eve").completed);
    stripe.fail(429, { times: 1 });
    const { complete, differences, next } = await run();
    expect([complete, differences.length]).toEqual([true, 4]);
    expect(next.map(({ action }) => action)).toEqual(["reconcile", "doctor", "void"]);
  });
});
