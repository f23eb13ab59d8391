import { describe, expect, it } from "vitest";
import { MAX_LOTS } from "../../lib/config/limits.js";
import { closedLotsKey, totalsKey } from "../../lib/ledger/keys.js";
import { sweepAccounts } from "../../lib/sweeper/due-accounts.js";
import { sweepPass } from "../../lib/sweeper/pass.js";
import { failCalls, intercept, recordCalls } from "../faults.js";
import { tamper } from "../inbox/sale.js";
import { DAY, HOUR, statuses, times, useShops } from "./shop.js";

const newShop = useShops();
const MONTH = 30 * DAY;

const months = (shop, from, to, amount) =>
  times(to - from, (n) => {
    const [begins, ends] = [shop.seconds((from + n) * MONTH), shop.seconds((from + n + 1) * MONTH)];
    return { amount, usableAtSeconds: begins, renewsAtSeconds: begins, expiresAtSeconds: ends, subscriptionId: "sub" };
  });
const pack = (shop, amount, ms = DAY) => [{ amount, expiresAtSeconds: shop.seconds(ms) }];

describe("a year of allowances", () => {
  it("posts each month and each expiry at its own time, and a read writes nothing", async () => {
    const shop = await newShop();
    await shop.commit(months(shop, 0, 12, 500));
    expect(await shop.problems()).toEqual([]);
    await shop.spend(200);
    shop.at(2 * MONTH + HOUR);
    const before = await shop.items();
    expect((await shop.view()).expiring).toEqual([{ unit: "points", amount: 500, expiresAt: shop.iso(3 * MONTH) }]);
    expect(await shop.items()).toEqual(before);

    await shop.expectPoints(500);
    const { data } = await shop.listed(`&since=${shop.iso(MONTH)}`);
    expect(data.map(({ kind, amount, createdAt }) => [kind, amount, createdAt]).toReversed()).toEqual([
      ["purchase", 500, shop.iso(MONTH)],
      ["expiry", -300, shop.iso(MONTH)],
      ["purchase", 500, shop.iso(2 * MONTH)],
      ["expiry", -500, shop.iso(2 * MONTH)],
    ]);
  });

  it("catches up on more than a transaction holds, and a late refund finds every closed month", async () => {
    const shop = await newShop();
    await shop.commit(months(shop, 0, 36, 10));
    await shop.spend(3);
    shop.at(35 * MONTH);
    expect((await shop.spend(10)).status).toBe(200);
    await shop.commit(months(shop, 0, 36, -10));
    await shop.expectPoints(-13);
    expect((await shop.items()).filter((item) => "expiresAt" in item)).toEqual([]);
  });
});

it("months that came early for want of room are taken back at once by a refund, though there is room by then", async () => {
  const shop = await newShop();
  await shop.commit(times(MAX_LOTS, (n) => pack(shop, 1, DAY + n * 1000)).flat());
  await shop.commit(months(shop, 1, 12, 500));
  expect((await shop.spend(MAX_LOTS)).status).toBe(200);
  await shop.expectPoints(5500);
  await shop.commit(months(shop, 1, 12, -500));
  await shop.expectPoints(0);
  shop.at(13 * MONTH);
  await shop.expectPoints(0);
});

describe("a spend", () => {
  it("takes one round trip while nothing is due, and two when something is", async () => {
    const shop = await newShop();
    await shop.adjust(100);
    await shop.adjust(100, { expiresAt: shop.iso(DAY) });
    const calls = recordCalls(shop.app.table.client);
    await shop.spend(10);
    expect(calls).toHaveLength(1);
    shop.at(DAY);
    await shop.spend(10);
    expect(calls.map(({ name }) => name)).toEqual(Array(3).fill("TransactWriteItems"));
    await shop.expectPoints(90);
  });

  it("is one of fifty at once on an overdue account, and each gets 200 or 402", async () => {
    const shop = await newShop();
    await shop.commit([...months(shop, 0, 2, 500), ...pack(shop, 1000, 6 * MONTH)]);
    shop.at(MONTH);
    const answers = await Promise.all(times(50, () => shop.spend(40)));
    expect(statuses(answers)).toEqual([...Array(37).fill(200), ...Array(13).fill(402)]);
    shop.at(3 * MONTH);
    await shop.expectPoints(20);
  });

  it("by a slow clock, between a catch-up's read and its write, is not expired as well", async () => {
    const shop = await newShop();
    await shop.adjust(100, { expiresAt: shop.iso(DAY) });
    shop.at(DAY);
    const race = intercept(shop.app.table.client, "TransactWriteItems", async (send) => {
      shop.at(DAY - 10);
      expect((await shop.spend(30)).status).toBe(200);
      shop.at(DAY);
      return send();
    });
    await sweepAccounts(shop.app);
    expect(race.hits).toBe(1);
    expect(await shop.history()).toEqual(["adjustment 100", "spend -30", "expiry -70"]);
  });

  it("made before an account's first lot is not taken from that lot, however large", async () => {
    const shop = await newShop();
    for (let round = 0; round < 10; round++) await shop.adjust(1e15).then(() => shop.spend(1e15));
    await shop.adjust(100, { expiresAt: shop.iso(DAY) });
    await shop.spend(1);
    expect((await shop.view()).expiring).toMatchObject([{ amount: 99 }]);
  });
});

it("an account lists as expiring only what will, after its lots have paid what it owes", async () => {
  const shop = await newShop();
  await shop.adjust(-130);
  await shop.commit([...pack(shop, 100), ...pack(shop, 500, 2 * DAY), ...pack(shop, -20, MONTH)]);
  expect((await shop.view()).expiring).toEqual([{ unit: "points", amount: 450, expiresAt: shop.iso(2 * DAY) }]);
  shop.at(2 * DAY);
  expect((await shop.history()).slice(2)).toEqual(["expiry -450"]);
});

it("a read starts over if a catch-up changes a closed lot under it", async () => {
  const shop = await newShop();
  await shop.commit(pack(shop, 100));
  shop.at(2 * DAY);
  await sweepAccounts(shop.app);
  await shop.commit(pack(shop, -100));
  const race = intercept(shop.app.table.client, "GetItem", (send) => sweepAccounts(shop.app).then(send));
  expect((await shop.view()).balances).toEqual({ points: 0 });
  expect(race.hits).toBe(1);
});

describe("the sweeper", () => {
  async function threeDue() {
    const shop = await newShop();
    for (const account of ["ann", "bo", "cy"]) await shop.commit(pack(shop, 100), account);
    await shop.commit(pack(shop, 100, MONTH), "di");
    await sweepAccounts(shop.app);
    shop.at(DAY);
    return shop;
  }

  it("posts what fell due on idle accounts, and takes them off its list", async () => {
    const shop = await threeDue();
    await sweepPass(shop.app);
    const accounts = (await shop.items("account#")).map((item) => [
      item.account,
      item["balance:points"],
      "lane" in item,
    ]);
    expect(accounts.toSorted()).toEqual([
      ["ann", 0, false],
      ["bo", 0, false],
      ["cy", 0, false],
      ["di", 100, true],
    ]);
  });

  it("goes on past an account that fails, and stops when its time is up", async () => {
    const shop = await threeDue();
    expect(await sweepAccounts(shop.app, () => 0)).toEqual({ caughtUp: 0, errors: 0, unfinished: true });
    failCalls(shop.app.table.client, "TransactWriteItems");
    expect(await sweepAccounts(shop.app)).toEqual({ caughtUp: 2, errors: 1, unfinished: false });
    expect(await sweepAccounts(shop.app)).toMatchObject({ caughtUp: 1 });
  });
});

it("the audit finds a hold, a month or an expiry that its entries do not bear out", async () => {
  const shop = await newShop();
  await shop.commit([...months(shop, 0, 2, 500), ...pack(shop, 100)]);
  shop.at(DAY);
  await shop.hold(40);
  const [{ schedule }] = await shop.items("account#");
  const [{ sk, lot }] = await shop.items("lots#");
  await tamper(shop, totalsKey("ann"), {
    schedule: JSON.stringify({ ...JSON.parse(schedule), holds: [], months: [] }),
  });
  await tamper(shop, { pk: closedLotsKey("ann"), sk }, { lot: { ...lot, amount: 7 } });
  expect((await shop.problems()).map(({ rule, found, expected }) => [rule, found, expected]).toSorted()).toEqual([
    ["deferred", 0, 500],
    ["expired", 7, 100],
    ["held", 0, 40],
  ]);
});
