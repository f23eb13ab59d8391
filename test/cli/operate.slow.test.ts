import { describe, expect, it } from "vitest";
import { plan, sale } from "../stories/cast.js";
import { pack, until, useShop } from "./operate-shop.js";

const shop = useShop();

describe("show", () => {
  it("tells one story by any id of a purchase", async () => {
    const { completed, succeeded, refund, total } = pack(1, "ann", { order_id: "order_1" });
    await shop.play(completed, succeeded, completed);
    const row = await shop.rowOf("pi_1", "sent");
    await shop.play(refund(9, 500), total(9, 500));
    const { timeline, purchases, next } = await shop.json("show", "pi_1");
    expect(purchases).toMatchObject([{ status: "partially_refunded", account: "ann", takenBack: { points: 50 } }]);
    expect(timeline.filter(({ kind }) => kind === "entry").map(({ detail }) => detail)).toEqual([
      "+100 points for ann (bought)",
      "+1 stars for ann (bonus)",
      "-50 points for ann (refunded)",
    ]);
    const ofSale = timeline.filter(({ id }) => id === completed.id).map(({ what }) => what);
    expect(ofSale).toEqual(["delivered", "applied", "entry", "entry", "duplicate"]);
    expect(timeline.filter(({ id }) => id === row.id).map(({ what }) => what)).toEqual(["queued", "sent"]);
    expect(next).toEqual([]);
    const page = "https://dashboard.stripe.com/acct_1/test/payments/pi_1?from=ch_2";
    for (const id of ["cs_1", "ch_1", "re_1a", "order_1", "ann", succeeded.id, row.id, "  pi_1\n", page]) {
      expect([id, (await shop.json("show", id)).timeline]).toEqual([id, timeline]);
    }
  });

  it("finds an account's purchase that left no entry, and one that is not paid yet", async () => {
    const voucher = pack(4, "eve");
    await shop.play(
      pack(3, "eve", { sku: "ebook" }).completed,
      voucher.ofSession("completed", 1, { payment_status: "unpaid" }),
    );
    const { purchases, next } = await shop.json("show", "eve");
    expect(purchases).toMatchObject([{ entitlements: ["ebook"] }, { status: "pending" }]);
    expect(next).toMatchObject([{ command: expect.stringContaining("sync cs_4") }]);
    await shop.refuses(1, "has no API key", "sync", "cs_4");
  });

  it("says that an order is paid twice, until one payment has gone back whole", async () => {
    const [first, second] = [80, 81].map((n) => pack(n, "tia", { order_id: "order_80" }));
    await shop.play(first.completed, second.completed, second.refund(5, 400));
    await shop.rowOf("order_80", "sent");
    expect((await shop.run("show", "order_80")).stdout).toMatch(/Status +paid twice[\s\S]*all but one of pi_80, pi_81/);
    await shop.play(second.refund(6, 600, "succeeded", "b"));
    expect((await shop.run("show", "order_80")).stdout).toMatch(/Nothing is outstanding[\s\S]*Status +paid\n/);
  });

  it("names the sku, the price and the customer that a stuck sale gave", async () => {
    const misspelt = sale({ n: 82, customer: "cus_82", metadata: { sku: "pakc", quantity: "2" } });
    const unlisted = plan("price_unlisted", { n: 83 });
    await shop.play(misspelt.completed, unlisted.is(0, "created", "active"), unlisted.month(0).paid);
    await shop.refuses(2, "comes from its prices", "assign", "in_83_0", "--sku", "ebook");
    expect((await shop.run("show", "pi_82")).stdout).toMatch(/Customer +cus_82\n +Bought +2 × pakc/);
    expect((await shop.run("show", "sub_83")).stdout).toMatch(
      /Bought +1 × price_unlisted[\s\S]*Subscriptions[\s\S]*sub_83 .*price_unlisted/,
    );
  });

  it("keeps users' text from steering the terminal, and says what to try for an unknown id", async () => {
    await shop.play(pack(5, "x\u001b[2J\u0007y").completed);
    for (const args of [
      ["show", "pi_5"],
      ["events", "--object", "cs_5"],
    ]) {
      expect((await shop.run(...args)).stdout).toContain("x\\u001b[2J\\u0007y");
    }
    await shop.refuses(3, "paidonce backfill", "show", "evt_none");
    await shop.refuses(3, "Nothing is stored about nobody", "show", "nobody");
  });
});

describe("assign", () => {
  it("gives a guest's purchase, found by show, to its account once", async () => {
    const session = { customer_details: { email: "Guest@example.org" } };
    const { completed, succeeded, refund } = sale({ n: 10, metadata: { sku: "pack-100" }, session });
    await shop.play(completed);
    const { purchases, next } = await shop.json("show", "guest@EXAMPLE.org");
    expect(purchases).toMatchObject([{ purchaseId: "pi_10", waitingFor: "account", granted: {} }]);
    expect((await shop.run("assign", "cs_10", "--account", "gus", "--dry-run")).stdout).toMatch(/^Would give/);
    expect(await shop.points("gus")).toBe(0);
    expect(await shop.follow(next[0])).toMatchObject({ code: 2, stderr: expect.stringContaining("in capitals") });

    const { code, stdout } = await shop.follow(next[0], { ACCOUNT: "gus" });
    expect([code, stdout]).toEqual([0, expect.stringMatching(/gus +\+100 points +100/)]);
    expect(stdout).not.toContain("Next");
    await until(async () => expect((await shop.settled(completed.id)).state).toBe("processed"));
    await shop.play(succeeded);
    expect((await shop.json("assign", completed.id, "--account", "gus")).entries).toEqual([]);
    expect((await shop.run("show", "pi_10")).stdout).toMatch(
      /Nothing is outstanding[\s\S]*assign pi_10 by \S+: account gus[\s\S]*requested +op_\w+ +paidonce.assign/,
    );

    await shop.refuses(2, "has been granted to gus", "assign", "pi_10", "--account", "gil");
    await shop.run("assign", "pi_10", "--account", "gil", "--force");
    await shop.play(refund(9, 250));
    expect([await shop.points("gus"), await shop.points("gil")]).toEqual([0, 75]);
  });

  it("corrects a sku and keeps its quantity, and refuses what cannot work", async () => {
    await shop.play(
      pack(11, "sam", { sku: "pakc", quantity: "3" }).completed,
      pack(12, "sam", { quantity: "1,000" }).completed,
    );
    await shop.refuses(3, "No purchase or subscription", "assign", "pi_none", "--account", "sam");
    await shop.refuses(2, "Give an account, a sku or both", "assign", "pi_11");
    await shop.refuses(2, "--sku: A quantity needs its sku", "assign", "pi_11", "--quantity", "2");
    await shop.refuses(2, "has no sku pack-10.", "assign", "pi_11", "--sku", "pack-10");
    await shop.refuses(2, "--quantity: pi_12 does not say", "assign", "pi_12", "--sku", "pack-100");
    expect(await shop.run("assign", "pi_11", "--account", "sam")).toMatchObject({ code: 4 });
    await shop.run("assign", "pi_11", "--sku", "pack-100");
    await shop.run("assign", "pi_12", "--sku", "pack-100", "--quantity", "10");
    expect(await shop.points("sam")).toBe(1300);
  });

  it("does not guess the quantity of a Session whose line items were never read", async () => {
    await shop.play(sale({ n: 13, metadata: { account_id: "lin" } }).completed);
    const { next } = await shop.json("show", "pi_13");
    expect(next[0]).toMatchObject({
      why: expect.stringContaining("API key"),
      command: expect.stringContaining("sync cs_13"),
    });
    await shop.refuses(2, "--quantity: pi_13 does not say", "assign", "pi_13", "--sku", "pack-100");
    await shop.follow(next[1], { SKU: "pack-100", N: "3" });
    expect(await shop.points("lin")).toBe(300);
  });
});

describe("replay and events", () => {
  it("never repeats an effect, nor restores a refunded purchase", async () => {
    const since = `${Date.now()}`;
    const { completed, succeeded, ofSession, refund } = pack(20, "rex", { order_id: "order_20" });
    const twin = ofSession("completed", 2);
    await shop.play(completed, succeeded, twin, refund(9, 1000));
    const [entries, row] = [await shop.entries("rex"), await shop.rowOf("pi_20", "sent")];
    const { events } = await shop.json("events", "--since", since, "--lookalikes");
    expect(events).toMatchObject([{ id: twin.id, lookalikes: [completed.id] }, { lookalikes: [twin.id] }]);
    expect(await shop.json("events", "--since", since, "--limit", "3")).toMatchObject({
      events: { length: 3 },
      more: true,
    });

    expect((await shop.run("replay", "--since", since, "--dry-run")).stdout).toMatch(/^Would replay 4 events/);
    expect((await shop.settled(completed.id)).outcome).toBe("applied");
    expect((await shop.json("replay", "--since", since)).after).toEqual({ unchanged: 4 });
    expect(await shop.run("replay", completed.id)).toMatchObject({ code: 0 });
    expect((await shop.json("replay", `${completed.id},${twin.id}\r\n${succeeded.id}\n`, "--dry-run")).found).toBe(3);
    expect(await shop.entries("rex")).toEqual(entries);
    expect((await shop.account("rex")).balances).toEqual({ points: 0, stars: 1 });
    expect((await shop.json("show", "pi_20")).outbox).toEqual([row]);
  });

  it("reports an event that still waits, and refuses a request that is unclear", async () => {
    const { completed } = sale({ n: 21, metadata: { sku: "pack-100" } });
    await shop.play(completed);
    expect(await shop.run("replay", completed.id, "--json")).toMatchObject({
      code: 4,
      json: { after: { waiting: 1 } },
    });
    await shop.refuses(2, "Give either", "replay");
    await shop.refuses(2, "Give either", "replay", completed.id, "--state", "dead");
    await shop.refuses(3, "Nothing changed", "replay", completed.id, "evt_none");
    await shop.refuses(2, "Choose from", "events", "--state", "stuck");
    for (const type of ["*.failed", "invoice.paid,charge.refunded"]) {
      await shop.refuses(2, "Give one type", "events", "--type", type);
    }
    await shop.refuses(2, "Give whole types", "backfill", "--type", "invoice.paid,charge.*");
    await shop.refuses(2, "no time zone", "events", "--since", "2026-01-01 09:00");
    await shop.refuses(2, "--until: The end must be later", "events", "--since", "1h", "--until", "2h");
  });
});

describe("adjust", () => {
  it("posts once for each key", async () => {
    const args = (amount, unit = "points") => [
      "adjust",
      "ada",
      "--unit",
      unit,
      "--amount",
      amount,
      "--key",
      "t-1",
      "--reason",
      "Goodwill",
    ];
    await shop.refuses(3, "has no history", ...args("-30"));
    await shop.play(pack(30, "ada").completed);
    await shop.refuses(3, "has never held pionts", ...args("-30", "pionts"));
    await shop.refuses(2, "no separators", ...args("1,000"));
    expect(await shop.json(...args("-30"), "--dry-run")).toMatchObject({ balance: 70 });
    expect((await shop.run(...args("-30"))).stdout).toBe("Posted -30 points for ada. The balance is 70.\n");
    expect(await shop.json(...args("−30"))).toMatchObject({ repeat: true, balance: 70 });
    await shop.refuses(1, "used for another change", ...args("5"));
    expect(await shop.entries("ada")).toMatchObject([{ amount: 100 }, { amount: -30, reason: "Goodwill" }]);
  });
});

describe("dismiss", () => {
  it("closes a waiting event, and refuses one that is finished", async () => {
    const { completed } = sale({ n: 77, metadata: { sku: "retired", account_id: "dee" } });
    await shop.play(completed);
    expect(await shop.json("dismiss", completed.id)).toMatchObject({ dismissed: 1, movedOn: [] });
    const { timeline, next } = await shop.json("show", completed.id);
    expect(timeline.at(-1)).toMatchObject({ what: "dismissed" });
    expect(next[0].why).toContain("settled by hand");
    await shop.refuses(2, "only a dead or waiting event", "dismiss", completed.id);
  });
});
