import { describe, expect, it } from "vitest";
import { transact } from "../../../lib/aws/transaction.js";
import { MAX_GRANT_BYTES } from "../../../lib/config/limits.js";
import { catchUp } from "../../../lib/ledger/catch-up.js";
import { ledgerWrites } from "../../../lib/ledger/postings.js";
import { parseMonth, periodOfMonth } from "../../../lib/operations/books/period.js";
import { buildReport } from "../../../lib/operations/books/report.js";
import { DAY, plan, sale } from "../../stories/cast.js";
import { useShops } from "./shop.js";

const newShop = useShops();
const catalog = {
  pack: { credits: { points: 100 } },
  short: { credits: { points: 100 }, expires: { days: 40 } },
  three: { credits: { points: 3 } },
  pro: { prices: ["price_pro"], credits: { points: 500 }, every: "month", expires: { periods: 1 } },
};
const [JUNE, JULY, AUGUST] = ["06", "07", "08"].map((month) => `2025-${month}`);

/** Each step comes a second after the last, and `on` moves to a day of 2025. */
async function shopIn(config) {
  const shop = await newShop("2025-06-01T01:00:00Z", { catalog, ...config });
  let [now, count] = [shop.app.now(), 0];
  shop.app.now = () => now;
  const step =
    (run) =>
    (...args) => {
      now += 1000;
      return run(...args);
    };
  const post = (route, body, key = `key-${++count}`) =>
    shop.api("POST", `/v1/accounts/-/${route}`, { body, headers: { "idempotency-key": key } });
  const report = (month) => buildReport(shop.context, periodOfMonth(parseMonth(month), "Asia/Tokyo"));
  return Object.assign(shop, {
    on(day) {
      now = Date.parse(`2025-${day}T00:00:00Z`);
    },
    buy: step(async (sku, amount, { account_id = "ann", currency = "jpy" } = {}) => {
      const bought = sale({ n: ++count, amount, currency, metadata: { sku, account_id } });
      await shop.play(bought.completed);
      return bought;
    }),
    tell: step(shop.play),
    run: step(shop.make),
    ask: step(post),
    use: step((amount, account = "ann", key = undefined) =>
      post(`spend?id=${account}`, { unit: "points", amount }, key),
    ),
    give: step((amount, more) => post("adjust?id=ann", { unit: "points", amount, reason: "by hand", ...more })),
    points: async (month) => (await report(month)).units.points,
    /** Opening, sold, returned, used, expired and closing. */
    value: async (month, currency = "jpy") => Object.values((await report(month)).value[currency] ?? {}),
    report,
  });
}

describe("the value of unused paid credits", () => {
  it("is what each cost, with the oldest lasting ones used first and the free ones apart", async () => {
    const shop = await shopIn();
    await shop.buy("pack", 1000);
    await shop.buy("pack", 3000);
    await shop.buy("pack", 500, { currency: "usd" });
    await shop.give(50);
    await shop.use(30);
    shop.on("07-02");
    await shop.use(140);
    expect(await shop.value(JUNE)).toEqual([0, 4000, 0, 0, 0, 4000]);
    expect((await shop.points(JUNE)).sources).toEqual({ paid: 300, free: 20 });
    expect(await shop.value(JULY)).toEqual([4000, 0, 0, -1600, 0, 2400]);
    expect(await shop.value(JULY, "usd")).toEqual([500, 0, 0, 0, 0, 500]);
    expect((await shop.report(JULY)).valueByMonth.slice(-3)).toEqual([
      { since: "2025-04-30T15:00:00.000Z", closingMinor: { jpy: 0, usd: 0 } },
      { since: "2025-05-31T15:00:00.000Z", closingMinor: { jpy: 4000, usd: 500 } },
      { since: "2025-06-30T15:00:00.000Z", closingMinor: { jpy: 2400, usd: 500 } },
    ]);
  });

  it("leaves the rounding to a grant's last credit", async () => {
    const shop = await shopIn();
    await shop.buy("three", 1000);
    for (const day of ["06-02", "07-02", "08-02"]) {
      shop.on(day);
      await shop.use(1);
    }
    const used = await Promise.all([JUNE, JULY, AUGUST].map(async (month) => (await shop.value(month))[3]));
    expect(used).toEqual([-333, -333, -334]);
  });

  it("moves back out of used and expired when those credits are refunded", async () => {
    const shop = await shopIn();
    const bought = await shop.buy("short", 1000);
    await shop.use(30);
    shop.on("08-02");
    await shop.tell(bought.refund(62 * DAY, 1000));
    expect(await shop.value(JUNE)).toEqual([0, 1000, 0, -300, 0, 700]);
    expect(await shop.value(JULY)).toEqual([700, 0, 0, 0, -700, 0]);
    expect(await shop.value(AUGUST)).toEqual([0, 0, -1000, 300, 700, 0]);
    await shop.buy("pack", 2000);
    expect(await shop.value(AUGUST)).toEqual([0, 2000, -1000, -300, 700, 1400]);
  });

  it("counts held credits as unused, and a spend that is returned as never used", async () => {
    const shop = await shopIn();
    await shop.buy("short", 1000);
    await shop.buy("pack", 3000);
    shop.on("06-29");
    await shop.use(40, "ann", "job");
    const hold = await shop.ask("holds?id=ann", { unit: "points", amount: 100, timeoutSeconds: 5 * DAY });
    shop.on("07-02");
    await shop.end(hold.body.id, "capture", { amount: 10 });
    await shop.ask("returns?id=ann", { spend: "job" });
    shop.on("08-02");
    expect(await shop.value(JUNE)).toEqual([0, 4000, 0, -400, 0, 3600]);
    expect(await shop.value(JULY)).toEqual([3600, 0, 0, 300, -900, 3000]);
  });

  it("shares out spends at the month's end as the catch-up after it does", async () => {
    const shop = await shopIn();
    await shop.buy("pack", 3000);
    await shop.buy("short", 1000);
    await shop.use(60);
    shop.on("07-02");
    await shop.use(60);
    shop.on("09-01");
    const months = () => Promise.all([JUNE, JULY].map((month) => shop.value(month)));
    const expected = [
      [0, 4000, 0, -600, 0, 3400],
      [3400, 0, 0, -1000, 0, 2400],
    ];
    expect(await months()).toEqual(expected);
    expect(await catchUp(shop.table, "ann", shop.app.now())).toBe(true);
    expect(await months()).toEqual(expected);
  });

  it("is not changed by a merge, which keeps what was used of each account's lasting credits", async () => {
    const shop = await shopIn();
    await shop.buy("pack", 1000);
    const dear = await shop.buy("pack", 5000, { account_id: "bob" });
    await shop.use(90, "bob");
    shop.on("07-02");
    await shop.ask("merge?id=bob", { into: "ann" });
    shop.on("08-02");
    await shop.tell(dear.refund(62 * DAY, 500));
    expect(await shop.value(JULY)).toEqual([1500, 0, 0, 0, 0, 1500]);
    expect(await shop.value(AUGUST)).toEqual([1500, 0, -500, 0, 0, 1000]);
  });

  it("comes back with a refund that fails, though the purchase moved while it held nothing", async () => {
    const shop = await shopIn();
    const bought = await shop.buy("pack", 1000);
    await shop.tell(bought.refund(60, 1000));
    await shop.run("assign", { id: bought.intent.id, account: "bob", force: true });
    await shop.tell(bought.refund(120, 1000, "failed"));
    expect((await shop.view("bob")).balances.points).toBe(100);
    expect(await shop.value(JUNE)).toEqual([0, 1000, 0, 0, 0, 1000]);
  });

  it("is not changed by a move or a reprice, and a void takes it back", async () => {
    const shop = await shopIn();
    const [moved, voided] = [await shop.buy("pack", 1000), await shop.buy("three", 700)];
    shop.on("07-02");
    await shop.run("assign", { id: moved.intent.id, account: "bob", force: true });
    await shop.deploy({ timeZone: "Asia/Tokyo", catalog: { ...catalog, pack: { credits: { points: 1000 } } } });
    await shop.run("reprice", { sku: "pack" });
    expect((await shop.view("bob")).balances.points).toBe(1000);
    expect(await shop.value(JULY)).toEqual([1700, 0, 0, 0, 0, 1700]);
    await shop.run("void", { id: voided.intent.id, reason: "forged" });
    await shop.use(100, "bob");
    expect(await shop.value(JULY)).toEqual([1700, 0, -700, -100, 0, 900]);
  });

  it("takes a paid adjustment's price, and counts one with none apart", async () => {
    const shop = await shopIn();
    await shop.give(100, { source: "paid" });
    await shop.give(100, { source: "paid", priceMinor: 2000, currency: "jpy" });
    await shop.use(70);
    expect(await shop.value(JUNE)).toEqual([0, 2000, 0, 0, 0, 2000]);
    expect(await shop.points(JUNE)).toMatchObject({ sources: { paid: 130, free: 0 }, unpriced: 30 });
  });

  it("keeps each grant's price when two are merged for want of room", async () => {
    const shop = await shopIn();
    const grants = Array.from({ length: 21 }, (_, n) => ({
      ...{ id: `${n}`.padEnd(MAX_GRANT_BYTES / 20, "x"), unit: "points", source: "paid", amount: 10, isFirst: true },
      ...{ expiresAt: Date.UTC(2025, 6, 2 + n), price: { amountMinor: 100 * (n + 1), currency: "jpy", credits: 10 } },
    }));
    const entry = { key: "handler#all", account: "ann", unit: "points", amount: 210, reason: "grant", grants };
    const noChanges = { written: [], onlyRead: [], entitlements: [], access: [] };
    await transact(shop.table, ledgerWrites(noChanges, [entry], shop.app.now(), {}));
    await shop.use(15);
    expect((await shop.view("ann")).expiring.length).toBeLessThan(20);
    shop.on("08-02");
    expect(await shop.value(JUNE)).toEqual([0, 23_100, 0, -200, 0, 22_900]);
    expect((await shop.points(JUNE)).unpriced).toBe(0);
    expect(await shop.value(JULY)).toEqual([22_900, 0, 0, 0, -22_900, 0]);
  });

  it("includes a year's months that are still to come", async () => {
    const shop = await shopIn();
    const { paid } = plan().month(0);
    const [line] = paid.data.object.lines.data;
    line.period.end = line.period.start + 365 * DAY;
    await shop.tell(paid);
    shop.on("08-20");
    expect(await shop.points(JUNE)).toMatchObject({ closing: 500, deferred: 5500 });
    expect(await shop.value(JUNE, "usd")).toEqual([0, 1000, 0, 0, 0, 1000]);
    // June is 30 of the year's 365 days.
    expect(await shop.value(JULY, "usd")).toEqual([1000, 0, 0, 0, -82, 918]);
  });
});
