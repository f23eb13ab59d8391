import { describe, expect, it } from "vitest";
import { catchUp } from "../../lib/ledger/catch-up.js";
import { lookUp } from "../../lib/operations/inspect/trail/advice.js";
import { timelineOf } from "../../lib/operations/inspect/trail/timeline.js";
import { bill } from "../stories/balance.js";
import { DAY } from "../stories/cast.js";
import { HALFWAY, month, PRO, subscriber as planned, remaining, renewed, TEAM, unused } from "../stories/plans.js";
import { startStripeApi } from "../stripe-api.js";
import { legacyEvents } from "../stripe-legacy.js";
import { useOperatedWorlds } from "./context.js";
import { bought, dateOf, NOW, SHOP, subscriber, without } from "./scenes.js";

const newWorld = useOperatedWorlds();

async function newShop({ hasKey, config } = {}) {
  const stripe = hasKey ? await startStripeApi() : undefined;
  const installedAt = Date.now() - 3_600_000;
  const world = await newWorld({ config: { ...SHOP, ...config }, stripeBase: stripe?.url, installedAt });
  return Object.assign(world, { stripe, show: (id) => lookUp(world.context, id) });
}

describe("a sign-up whose invoice has not arrived", () => {
  it.each([
    ["today's", true, []],
    ["today's", false, []],
    ["today's", true, ["link", "payment"]],
    ["today's", false, ["link"]],
    ["today's", false, ["link", "session"]],
    ["today's", true, ["state"]],
    ["older", true, []],
    ["older", false, ["session"]],
    ["older", false, ["payment", "state"]],
  ])("is one purchase with one remedy, in %s shapes, with a key: %s, less %j", async (shape, hasKey, also) => {
    const shop = await newShop({ hasKey });
    const events = subscriber("sue").period(0);
    const lost = ["invoice", ...also].map((name) => events[name].id);
    const sent = shape === "older" ? legacyEvents(without(events)) : without(events);
    shop.stripe?.holds(without(events), { id: "cus_sue", object: "customer", email: "sue@example.com" });
    await shop.play(sent.filter(({ id }) => !lost.includes(id)));

    const { verdict, purchases, next } = await shop.show("sue@example.com");
    expect(verdict).toMatch(/^Paid \$10\.00, and not granted: its invoice has not arrived\. /);
    expect([purchases.length, next.map(({ action }) => action)]).toEqual([1, [hasKey ? "sync" : "storeKey"]]);

    if (hasKey) await shop.make("sync", { id: next[0].id });
    else await shop.play(sent.filter(({ id }) => id === events.invoice.id));
    const after = await shop.show("sue@example.com");
    expect(after.verdict).toMatch(/^Paid \$10\.00, and granted 500 points to sue\. /);
    expect(after.next.filter(({ why }) => !why.startsWith("Stripe has "))).toEqual([]);
  });

  it("is found from its payment's id with no link, before and after the invoice comes", async () => {
    const shop = await newShop();
    const events = subscriber("sue").period(0);
    await shop.play(without(events, "invoice", "link"));
    expect((await shop.show("pi_sue_0")).verdict).toContain("its invoice has not arrived");
    await shop.play(events.invoice);
    expect(await shop.show("pi_sue_0")).toMatchObject({ purchases: [{ purchaseId: "in_sue_0" }], next: [] });
  });

  it("is not said of a sign-up whose bank debit is on its way, or that has nothing to pay", async () => {
    const shop = await newShop();
    const sessionOf = (name, fields) => {
      const { session } = subscriber(name).period(0);
      return { ...session, data: { object: { ...session.data.object, ...fields } } };
    };
    await shop.play(sessionOf("sue", { payment_status: "unpaid" }));
    await shop.play(sessionOf("tom", { payment_status: "no_payment_required", invoice: null, amount_total: 0 }));
    expect((await shop.show("cs_sue")).verdict).toMatch(/^Not paid yet/);
    expect((await shop.show("cs_tom")).verdict).toMatch(/^A sign-up with nothing to pay yet\./);
  });

  it("asks only for a replay if the invoice's event is dead", async () => {
    const fails = () => Promise.reject(new Error("No."));
    const shop = await newShop({ config: { handlers: { "purchase.paid": fails } } });
    await shop.play(without(subscriber("sue").period(0)));
    const { verdict, next } = await shop.show("sue@example.com");
    expect(verdict).toContain("not granted: its invoice has not taken effect.");
    expect(next).toMatchObject([{ action: "replay" }]);
  });

  it("tells of a refund that has taken nothing back, for want of the link to its invoice", async () => {
    const shop = await newShop();
    const refund = bought("sue_0", {}, { customer: "cus_sue" }).refund(9, 400);
    await shop.play(without(subscriber("sue").period(0), "link"), refund);
    const { verdict, next } = await shop.show("sue@example.com");
    expect(verdict).toMatch(/^Paid \$10\.00, and granted 500 points to sue\. \$4\.00 was refunded\. /);
    expect(next).toMatchObject([{ why: expect.stringContaining("resend its invoice_payment.paid event") }]);
  });
});

describe("a period with no paid invoice", () => {
  it.each([
    ["its invoice", ["invoice"]],
    ["its invoice and the link", ["invoice", "link"]],
    ["all but the subscription's event", ["invoice", "link", "payment"]],
    ["every event", ["invoice", "link", "payment", "state"]],
  ])("is told of when %s went missing, and a sync of the subscription grants it", async (_, lost) => {
    const shop = await newShop({ hasKey: true });
    const sue = subscriber("sue", 33);
    const [first, second] = [sue.period(0), sue.period(1)];
    shop.stripe.holds(without(first), without(second));
    await shop.play(without(first), without(second, ...lost));
    for (const id of ["sue", "sub_sue", sue.email]) {
      const { verdict, next } = await shop.show(id);
      expect(verdict).toContain(`It has no paid invoice for its period from ${dateOf(sue.start(1))}.`);
      // An address finds the payment too, whose link names the invoice.
      expect(next).toMatchObject([
        { action: "sync", id: id === sue.email && lost.length === 1 ? "in_sue_1" : "sub_sue" },
      ]);
    }
    const plan = await shop.plan("sync", { id: "sub_sue" });
    expect(plan.data.accounts).toMatchObject([{ balances: { points: 500 }, balancesAfter: { points: 1000 } }]);
    expect((await shop.make("sync", { id: "sub_sue" })).data.entries).toMatchObject([{ amount: 500 }]);
    await shop.make("sync", { id: "sub_sue" });
    expect([await shop.points("sue"), (await shop.show("sue")).next]).toEqual([1000, []]);
  });

  it("is told of after the next one was paid, and needs no step once a sync has found nothing", async () => {
    const shop = await newShop({ hasKey: true });
    const sue = subscriber("sue", 63);
    const events = [...without(sue.period(0)), sue.period(1).state, ...without(sue.period(2))];
    shop.stripe.holds(events);
    await shop.play(events);
    expect((await shop.show("sue")).next).toMatchObject([{ action: "sync", id: "sub_sue" }]);
    await shop.make("sync", { id: "sub_sue" });
    expect(await shop.show("sue")).toMatchObject({ verdict: expect.stringContaining(dateOf(sue.start(1))), next: [] });
  });

  it.each([
    ["past due", { status: "past_due" }, true],
    ["paused", { pause_collection: { behavior: "void" } }, false],
    ["cancelled at its end", { status: "canceled", ended_at: NOW - 60 - 3 * DAY }, false],
  ])("needs no step if the subscription is %s", async (_, fields, isTold) => {
    const shop = await newShop();
    await shop.play(without(subscriber("sue", 33).period(0)), subscriber("sue", 33, fields).period(1).state);
    const { verdict, next } = await shop.show("sue");
    expect([verdict.includes("no paid invoice"), verdict.includes("_due"), next]).toEqual([isTold, false, []]);
  });

  it("does not claim another payment of the same customer", async () => {
    const shop = await newShop();
    const sue = subscriber("sue", 40);
    await shop.play(without(sue.period(0)), sue.period(1).state, bought(9, {}, { customer: "cus_sue" }).succeeded);
    expect((await shop.show("pi_9")).next).toContainEqual(expect.objectContaining({ action: "assign", id: "pi_9" }));
  });

  it("is not one that a previous system billed, whose invoices a sync leaves alone", async () => {
    const shop = await newShop({ hasKey: true });
    const sue = subscriber("sue", 33);
    shop.stripe.holds(without(sue.period(0)), without(sue.period(1)));
    const { notes } = await shop.plan("sync", { id: "sub_sue" });
    expect(notes.join()).toContain("in_sue_1, in_sue_0");
    await shop.make("sync", { id: "sub_sue" });
    expect([await shop.points("sue"), (await shop.show("sub_sue")).next]).toEqual([0, []]);
  });
});

it("a sale whose event is dead has one remedy, though Stripe has the sale and nothing records it", async () => {
  const handlers = { "purchase.paid": () => Promise.reject(new Error("No.")) };
  const shop = await newShop({ hasKey: true, config: { handlers, retryDelaysSeconds: [0] } });
  const buyer = { customer_details: { email: "ann@example.com" } };
  const { completed } = bought(1, { sku: "ebook", account_id: "ann" });
  Object.assign(completed.data.object, buyer);
  shop.stripe.holds([completed]);
  const advised = async () => (await shop.show("ann@example.com").catch((error) => error.remedy)).next;
  expect(await advised()).toMatchObject([{ action: "sync", id: "cs_1" }]);
  await shop.play(completed);
  expect(await advised()).toMatchObject([{ action: "replay" }]);
});

describe("the verdict on a purchase", () => {
  it("finds an account whose only purchase gave access, even once that is refunded", async () => {
    const shop = await newShop();
    const book = bought(1, { sku: "ebook", account_id: "ann" });
    await shop.play(book.completed, book.refund(9, 1000));
    expect(await shop.show("ann")).toMatchObject({
      purchases: [{ purchaseId: "pi_1" }],
      accounts: [{ isKnown: true }],
    });
  });

  it("tells of an expiry to come, of one that is due, and of one that was posted after a merge", async () => {
    const shop = await newShop();
    await shop.play(bought(1, { sku: "week", account_id: "ann" }).completed);
    expect((await shop.show("pi_1")).verdict).toMatch(/Its credits last until \d{4}-/);
    await shop.make("merge", { from: "ann", into: "bea", reason: "one person", force: true });
    shop.advance(9 * DAY * 1000);
    for (const step of [() => {}, () => catchUp(shop.table, "bea", shop.app.now())]) {
      await step();
      const found = await shop.show("pi_1");
      expect(found.verdict).toMatch(
        /to ann\. 70 points expired on [\d-]+\. ann was merged into bea\. bea has 0 points/,
      );
      expect(timelineOf(found).at(-1).detail).toMatch(/^-70 points for bea \(expired/);
    }
  });

  it("says who paid for a sale that waits or is dead, and not for one that is granted", async () => {
    const handlers = {
      "purchase.paid": ({ data }) => (data.account === "bad" ? Promise.reject(new Error("No.")) : []),
    };
    const shop = await newShop({ config: { handlers } });
    const accounts = [undefined, "bad", "ann"];
    await shop.play(accounts.map((account_id, n) => bought(n, { sku: "pack-100", account_id }).completed));
    expect(await Promise.all(accounts.map(async (_, n) => (await shop.show(`pi_${n}`)).verdict))).toEqual([
      "Paid $10.00, and not granted: nothing says whose it is. The buyer is buyer@example.com.",
      "1 event has failed, and taken no effect. It tells of $10.00 paid by buyer@example.com for bad.",
      "Paid $10.00, and granted 100 points to ann. ann has 100 points.",
    ]);
  });

  it("calls a trial's invoice that, with what the trial gave", async () => {
    const shop = await newShop();
    const [trial_start, trial_end] = [NOW - 60, NOW - 60 + 30 * DAY];
    const fields = { status: "trialing", trial_start, trial_end, billing_cycle_anchor: trial_end };
    const events = subscriber("sue", 0, fields).period(0);
    await shop.play(without(events, "invoice"));
    expect((await shop.show("cs_sue")).verdict).toMatch(
      /^A sign-up with nothing to pay: its invoice has not arrived\./,
    );
    await shop.play(events.invoice);
    expect(await shop.show("in_sue_0")).toMatchObject({
      verdict: expect.stringMatching(
        /^A trial began, with nothing to pay\. It gave sue 50 points\. sub_sue is trialing/,
      ),
      next: [],
    });
  });

  it("says how long a pass is", async () => {
    const shop = await newShop();
    await shop.play(bought(1, { sku: "pass", account_id: "ann" }).completed);
    expect((await shop.show("pi_1")).verdict).toContain("granted course for 30 days to ann.");
  });

  it("tells of time that was handed back, and of a balance that no money backs", async () => {
    const shop = await newShop();
    const known = [planned().updated(1, PRO, {}, TEAM), ...bill(1, 0, [TEAM]).events];
    await shop.play(known, bill(2, HALFWAY, [unused(TEAM, HALFWAY), remaining(PRO, HALFWAY)]).paid);
    expect((await shop.show("in_2")).verdict).toMatch(
      /^Nothing was paid, and it took back 750 points from ann for unused/,
    );

    const other = await newShop();
    await other.play(planned().updated(1, PRO, {}, TEAM), bill(1, 0, [PRO]).events);
    await other.play(bill(3, HALFWAY + 9, [unused(TEAM, HALFWAY + 9), remaining(PRO, HALFWAY + 9)]).paid);
    await other.play(bill(4, month(1), [renewed(PRO)], 4499).paid);
    expect((await other.show("in_4")).verdict).toContain("$30.00 came from a customer balance that no money backs");
  });

  it("says that Stripe holds an address that was erased here", async () => {
    const shop = await newShop({ hasKey: true });
    const { completed } = bought(1, { sku: "pack-100", account_id: "ann" });
    shop.stripe.holds(completed);
    await shop.play(completed);
    expect((await shop.show("buyer@example.com")).verdict).not.toContain("Stripe");
    await shop.make("erase", { email: "buyer@example.com" });
    expect((await shop.show("Buyer@example.com")).verdict).toMatch(/^Paid \$10\.00.* Stripe holds this address, /);
  });
});
