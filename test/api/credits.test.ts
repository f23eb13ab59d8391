import { UpdateCommand } from "@aws-sdk/lib-dynamodb";
import { describe, expect, it } from "vitest";
import { MAX_GIFTS, MAX_GRANTS, MAX_UNITS_PER_ACCOUNT } from "../../lib/config/limits.js";
import { totalsKey } from "../../lib/ledger/keys.js";
import { charge, refund, stripeEvent } from "../../lib/testing/stripe-events.js";
import { sale } from "../handlers/world.js";
import { tamper } from "../inbox/sale.js";
import { DAY, statuses, times, useShops } from "../ledger/shop.js";

const newShop = useShops();
const annsSale = (fields) => sale({ client_reference_id: "ann", ...fields });
const refused = (message) => ({ status: 400, body: { error: { message: expect.stringMatching(message) } } });

describe("an adjustment", () => {
  const PAID = { source: "paid", priceMinor: 900, currency: "usd" };

  it("is of free credits unless it says that they were paid for, and keeps their price", async () => {
    const shop = await newShop();
    await shop.adjust(5, { source: null, priceMinor: null, currency: null, expiresAt: null });
    await shop.adjust(20, { source: "paid" });
    await shop.adjust(1000, { ...PAID, currency: "USD" }, "transfer");
    expect((await shop.adjust(1000, PAID, "transfer")).headers["idempotent-replayed"]).toBe("true");
    expect((await shop.adjust(1000, { ...PAID, priceMinor: 901 }, "transfer")).body.error.code).toBe("key_reused");
    expect((await shop.view()).sources).toEqual({ points: { paid: 1020, free: 5 } });
    const prices = (await shop.items("entries#")).flatMap(({ grants }) => grants[0].price ?? []);
    expect(prices).toEqual([{ amountMinor: 900, currency: "usd", credits: 1000 }]);
  });

  it.each([
    [5, { ...PAID, source: undefined }, /need `"source": "paid"`/],
    [5, { ...PAID, source: "free" }, /need `"source": "paid"`/],
    [5, { ...PAID, currency: undefined }, /together/],
    [5, { ...PAID, priceMinor: undefined }, /together/],
    [5, { ...PAID, priceMinor: 9.5 }, /priceMinor: received 9.5/],
    [5, { ...PAID, currency: "dollars" }, /three letters/],
    [5, { source: "bought" }, /"paid" or "free"/],
    [-5, { source: "paid" }, /Only a positive amount/],
    [-5, PAID, /Only a positive amount/],
  ])("of %i with %j is refused", async (amount, more, message) => {
    const shop = await newShop();
    expect(await shop.adjust(amount, more)).toMatchObject(refused(message));
    expect(await shop.items()).toEqual([]);
  });

  it("can expire, names its operator, and keeps its answer after that", async () => {
    const shop = await newShop();
    const promotion = () => shop.adjust(50, { expiresAt: shop.iso(DAY), by: "bo" }, "promotion");
    const { body } = await promotion();
    expect(body).toMatchObject({ kind: "adjustment", amount: 50, by: "bo" });
    await shop.adjust(100);
    await shop.adjust(-20);
    expect((await shop.view()).expiring).toEqual([{ unit: "points", amount: 30, expiresAt: shop.iso(DAY) }]);
    shop.at(DAY);
    expect((await promotion()).body).toEqual(body);
    expect((await shop.listed()).data.at(-1)).toEqual(body);
    await shop.expectPoints(100);
  });

  it("is refused, with its key left free, for an expiry that cannot be meant", async () => {
    const shop = await newShop();
    expect(await shop.adjust(5, { expiresAt: shop.iso(-1) }, "k")).toMatchObject(refused(/already passed/));
    expect(await shop.adjust(-5, { expiresAt: shop.iso(DAY) }, "k")).toMatchObject(refused(/positive/));
    expect(await shop.adjust(5, { expiresAt: "2099-01-01" }, "k")).toMatchObject(refused(/no time zone/));
    expect(await shop.items()).toEqual([]);
    await shop.commit(
      times(MAX_GRANTS, (n) => ({ amount: 1, source: "free", isFirst: true, expiresAt: shop.ms(DAY) + n })),
    );
    expect(await shop.adjust(5, { expiresAt: shop.iso(2 * DAY) }, "k")).toMatchObject(refused(/500 grants/));
    expect((await shop.adjust(5, { expiresAt: shop.iso(DAY) }, "k")).status).toBe(200);
  });

  it.each([1, -1])("stops at the limit of a balance, in the direction %d, and a sale does not", async (sign) => {
    const shop = await newShop();
    const answers = await Promise.all(times(11, () => shop.adjust(sign * 1e15)));
    expect(statuses(answers)).toEqual([...Array(9).fill(200), 400, 400]);
    await shop.play(annsSale().event);
    await shop.expectPoints(sign * 9e15 + 100);
  });

  it("counts what is held toward that limit", async () => {
    const shop = await newShop();
    await Promise.all(times(9, () => shop.adjust(1e15)));
    await shop.hold(1e15);
    expect(await shop.adjust(1)).toMatchObject(refused(/limit/));
  });
});

describe("a unit", () => {
  it("that differs from a known one only by case, width or spaces opens no second balance", async () => {
    const shop = await newShop();
    expect(await shop.adjust(1, { unit: "Points" })).toMatchObject(refused(/Use "points"/));
    await shop.adjust(1, { unit: "api calls" });
    for (const unit of ["API calls", "api  calls", "apicalls", "ａｐｉ　calls"]) {
      for (const route of [shop.adjust, shop.spend, shop.hold])
        expect(await route(1, { unit })).toMatchObject(refused(/Use "api calls"/));
    }
    expect((await shop.view()).balances).toEqual({ "api calls": 1 });
  });

  it("that the account already has stays usable, however it is spelled", async () => {
    const shop = await newShop();
    await shop.adjust(1);
    await tamper(shop, totalsKey("ann"), { "balance:Points": 5 });
    expect(statuses([await shop.spend(2, { unit: "Points" }), await shop.adjust(1, { unit: "Points" })])).toEqual([
      200, 200,
    ]);
    expect((await shop.view()).balances).toEqual({ points: 1, Points: 4 });
  });

  it("outside the setting is refused", async () => {
    const shop = await newShop({ units: ["points"] });
    for (const route of [shop.adjust, shop.spend])
      expect(await route(1, { unit: "gems" })).toMatchObject(refused(/"points"/));
  });

  it("past the limit is refused, and a sale's is not", async () => {
    const shop = await newShop();
    for (let n = 0; n < MAX_UNITS_PER_ACCOUNT; n++) await shop.adjust(1, { unit: `u${n}` });
    expect(await shop.adjust(1, { unit: "one more" })).toMatchObject(refused(/50 units/));
    await shop.play(annsSale().event);
    await shop.expectPoints(100);
  });
});

describe("entries", () => {
  it("of the first release get their kind, whatever reason their caller chose", async () => {
    const shop = await newShop();
    const { event, intent } = annsSale();
    await shop.play(event);
    await shop.spend(1, { reason: "adjustment" });
    await shop.adjust(-2, { reason: "spend" });
    await shop.adjust(3, { reason: "refund" });
    shop.at(10);
    await shop.play(stripeEvent("refund.created", refund(charge(intent))));
    for (const { pk, sk } of await shop.items("entries#")) {
      const removal = {
        Key: { pk, sk },
        UpdateExpression: "SET v = :v REMOVE kind",
        ExpressionAttributeValues: { ":v": 1 },
      };
      await shop.table.client.send(new UpdateCommand({ TableName: shop.table.name, ...removal }));
    }
    expect(await shop.history()).toEqual([
      "purchase 100",
      "spend -1",
      "adjustment -2",
      "adjustment 3",
      "reversal -100",
    ]);
  });

  it("are filtered by kind, across pages", async () => {
    const shop = await newShop();
    await shop.adjust(100);
    for (let amount = 1; amount <= 5; amount++) {
      await shop.spend(amount);
      await shop.adjust(-10);
    }
    const page = async (query) => (await shop.api("GET", `/v1/accounts/-/entries?id=ann&limit=3&${query}`)).body;
    const first = await page("kind=spend");
    const second = await page(`kind=spend&cursor=${first.next}`);
    expect([first, second].map(({ data }) => data.map(({ amount }) => amount))).toEqual([
      [-5, -4, -3],
      [-2, -1],
    ]);
    expect([second.next, await page("kind=spend&unit=gems")]).toEqual([null, { data: [], next: null }]);
    expect((await page("kind=spends")).error.message).toMatch(/^kind: received 'spends', expected "purchase" or/);
  });

  it("are filtered by unit and time, across pages", async () => {
    const shop = await newShop();
    for (let amount = 1; amount <= 9; amount++) await shop.adjust(amount, { unit: amount % 3 ? "points" : "gems" });
    async function amounts(filter, cursor = "") {
      const { data, next } = (await shop.api("GET", `/v1/accounts/-/entries?id=ann&limit=2&${filter}&cursor=${cursor}`))
        .body;
      return [...data.map(({ amount }) => amount), ...(next ? await amounts(filter, next) : [])];
    }
    expect(await amounts("unit=gems")).toEqual([9, 6, 3]);
    expect(await amounts(`since=${shop.iso(2)}&until=${shop.iso(7).replace("Z", "+00:00")}`)).toEqual([6, 5, 4, 3, 2]);
    expect(await amounts(`unit=points&until=${shop.iso(7)}`)).toEqual([5, 4, 2, 1]);
    expect(await amounts(`since=${shop.iso(7)}&until=${shop.iso(2)}`)).toEqual([]);
    expect(await shop.api("GET", "/v1/accounts/-/entries?id=ann&since=yesterday")).toMatchObject(refused(/since/));
  });
});

it("a 402 says the balance, and says the same when it is repeated", async () => {
  const shop = await newShop();
  await shop.adjust(7);
  const { body } = await shop.spend(10, {}, "k");
  expect(body.error).toMatchObject({ balance: 7, message: expect.stringContaining("had 7 points, and this needs 10") });
  await shop.adjust(7);
  expect((await shop.spend(10, {}, "k")).body).toEqual(body);
});

it("balance.low is written once for each crossing, for the destinations that name it", async () => {
  const url = "https://app.example/hook";
  const shop = await newShop({
    lowBalance: { points: 50 },
    notify: { old: { url }, app: { url, types: ["balance.low"] } },
  });
  const told = async () =>
    (await shop.items("outbox#"))
      .toSorted((a, b) => a.receivedAt - b.receivedAt)
      .map(({ target, body }) => [target, JSON.parse(body).data.balance]);
  await shop.adjust(100);
  await shop.spend(50);
  expect(await told()).toEqual([]);
  await shop.adjust(30);
  expect(statuses(await Promise.all(times(12, (n) => shop.spend(10, {}, `job-${n % 6}`))))).toEqual(
    Array(12).fill(200),
  );
  expect(await told()).toEqual([["app", 40]]);

  await shop.adjust(80);
  await shop.adjust(-60);
  await shop.adjust(20);
  await shop.hold(15);
  expect(await told()).toEqual([
    ["app", 40],
    ["app", 45],
  ]);
});

describe("an entitlement by hand", () => {
  const change = (shop, method, name, body) => shop.api(method, `/v1/accounts/-/entitlements/${name}?id=ann`, { body });

  it("lasts until its end, and taking it back leaves a bought one", async () => {
    const shop = await newShop();
    await shop.play(annsSale({ metadata: { sku: "ebook" } }).event);
    await change(shop, "PUT", "ebook");
    const { body } = await change(shop, "PUT", "beta", { until: shop.iso(DAY), by: "bo" });
    expect(body).toEqual({ account: "ann", entitlement: "beta", given: true, until: shop.iso(DAY) });
    expect((await shop.account("ann")).gifts).toMatchObject([{ name: "ebook" }, { name: "beta", by: "bo" }]);
    await change(shop, "PUT", "pro");
    for (const name of ["ebook", "pro", "never"]) expect((await change(shop, "DELETE", name)).status).toBe(200);
    expect((await shop.view()).entitlements).toEqual(["beta", "ebook"]);
    shop.at(DAY);
    expect((await shop.view()).entitlements).toEqual(["ebook"]);
    expect(await shop.problems()).toEqual([]);
  });

  it("is refused with an end that has passed, and past the limit until one has ended", async () => {
    const shop = await newShop();
    expect(await change(shop, "PUT", "beta", { until: shop.iso(0) })).toMatchObject(refused(/already passed/));
    await change(shop, "DELETE", "beta");
    expect(await shop.items()).toEqual([]);
    for (let n = 0; n < MAX_GIFTS; n++) await change(shop, "PUT", `e${n}`, { until: shop.iso(DAY) });
    expect(await change(shop, "PUT", "beta")).toMatchObject(refused(/50 entitlements/));
    shop.at(DAY);
    expect((await change(shop, "PUT", "beta")).status).toBe(200);
  });
});
