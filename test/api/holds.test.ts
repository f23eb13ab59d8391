import { describe, expect, it } from "vitest";
import { MAX_GRANTS, MAX_OPEN_HOLDS } from "../../lib/config/limits.js";
import { intercept, loseReply } from "../faults.js";
import { DAY, HOUR, statuses, times, useShops } from "../ledger/shop.js";

const newShop = useShops();

/** Ann had 100 points, and 80 are on hold. */
async function holding(adjustment) {
  const shop = await newShop();
  await shop.adjust(100, adjustment?.(shop));
  const { body } = await shop.hold(80, {}, "render");
  return { shop, id: body.id, body };
}

describe("a hold", () => {
  it("takes credits once for its key, and is refused like a spend", async () => {
    const { shop, id, body } = await holding();
    expect(body).toMatchObject({ account: "ann", amount: 80, state: "open", timesOutAt: shop.iso(HOUR + 2) });
    expect(encodeURIComponent(id)).toBe(id);
    expect((await shop.hold(80, {}, "render")).body).toEqual(body);
    expect((await shop.hold(80, { timeoutSeconds: 5 }, "render")).status).toBe(409);
    expect(await shop.hold(21)).toMatchObject({ status: 402, body: { error: { code: "not_enough", balance: 20 } } });
    expect((await shop.view()).held).toEqual({ points: 80 });
    await shop.expectPoints(20);
  });

  it("ends once, and only the same request again gets 200", async () => {
    const { shop, id } = await holding();
    const answers = [];
    for (const amount of [81, 50, 50, 60]) answers.push((await shop.end(id, "capture", { amount })).status);
    expect(answers).toEqual([400, 200, 200, 409]);
    expect((await shop.end(id, "release")).body.error).toMatchObject({
      code: "hold_ended",
      message: expect.stringContaining("for 50"),
    });
    expect((await shop.api("GET", `/v1/holds/${id}`)).body).toMatchObject({ state: "captured", captured: 50 });
    expect(await shop.history()).toEqual(["adjustment 100", "hold -80", "release 80", "spend -50"]);
    expect((await shop.view()).held).toEqual({});
    await shop.expectPoints(50);
  });

  it("is released with no body, and never with an amount", async () => {
    const { shop, id } = await holding();
    expect((await shop.end(id, "release", { amount: 5 })).status).toBe(400);
    expect((await shop.end("hold_unknown", "release")).status).toBe(404);
    loseReply(shop.app.table.client, "TransactWriteItems");
    expect(statuses([await shop.end(id, "release"), await shop.end(id, "release", {})])).toEqual([200, 503]);
    await shop.expectPoints(100);
  });

  it("times out, and then not even a slower clock can capture it", async () => {
    const { shop, id } = await holding();
    shop.at(2 * HOUR);
    expect(await shop.view()).toMatchObject({ balances: { points: 100 } });
    expect((await shop.hold(80, {}, "render")).body).toMatchObject({ state: "timed_out", endedAt: shop.iso(HOUR + 2) });
    shop.at(HOUR - 5);
    expect((await shop.end(id, "capture", { amount: 80 })).status).toBe(409);
    await shop.expectPoints(100);
  });

  it("outlasts its credits' expiry, and what it gives back expires", async () => {
    const { shop, id } = await holding(({ iso }) => ({ expiresAt: iso(HOUR / 2) }));
    shop.at(HOUR / 2);
    await shop.expectPoints(0);
    await shop.end(id, "capture", { amount: 50 });
    expect((await shop.history()).slice(2)).toEqual(["expiry -20", "release 80", "spend -50", "expiry -30"]);
    await shop.expectPoints(0);
  });

  it("has one winner among captures and releases at once", async () => {
    const { shop, id } = await holding();
    const answers = await Promise.all([
      shop.end(id, "release"),
      ...times(5, (amount) => shop.end(id, "capture", { amount })),
    ]);
    expect(statuses(answers)).toEqual([200, 409, 409, 409, 409, 409]);
    await shop.expectPoints(100 - answers.find(({ status }) => status === 200).body.captured);
  });

  it("is not refused by a spend that lands after its read, unless that takes its funds", async () => {
    const shop = await newShop();
    await shop.adjust(100, { expiresAt: shop.iso(DAY) });
    await shop.spend(5);
    const afterSpending = (amount) =>
      intercept(shop.app.table.client, "TransactWriteItems", (send) => shop.spend(amount).then(send));
    afterSpending(10);
    expect((await shop.hold(20)).status).toBe(200);
    afterSpending(10);
    expect((await shop.hold(60)).body.error.balance).toBe(55);
    expect((await shop.view()).expiring).toMatchObject([{ amount: 55 }]);
    shop.at(DAY);
    await shop.expectPoints(0);
  });

  it("never overdraws among other holds and spends at once", async () => {
    const shop = await newShop();
    await shop.adjust(100, { expiresAt: shop.iso(DAY) });
    const answers = await Promise.all(times(30, (n) => (n % 3 ? shop.hold : shop.spend)(4)));
    expect(statuses(answers)).toEqual([...Array(25).fill(200), ...Array(5).fill(402)]);
    await shop.expectPoints(0);
  });

  it("can take from the most grants, and those all get theirs back after they have expired", async () => {
    const shop = await newShop();
    await shop.adjust(5);
    await shop.commit(times(MAX_GRANTS, (n) => ({ amount: 1, isFirst: true, expiresAt: shop.ms(HOUR / 2 + n) })));
    const { id } = (await shop.hold(MAX_GRANTS)).body;
    expect((await shop.view()).balances).toEqual({ points: 5 });
    shop.at(HOUR - 10);
    expect((await shop.end(id, "release")).status).toBe(200);
    await shop.expectPoints(5);
  });

  it("past the limit of open ones is refused, and all of those can time out at once", async () => {
    const shop = await newShop();
    await shop.adjust(500);
    for (let count = 0; count < MAX_OPEN_HOLDS; count++) await shop.hold(1);
    expect(await shop.hold(1, {}, "next")).toMatchObject({
      status: 400,
      body: { error: { message: expect.stringContaining("100 open holds") } },
    });
    shop.at(DAY);
    expect((await shop.hold(1, {}, "next")).status).toBe(200);
    await shop.expectPoints(499);
  });
});

it("logs no text of the caller's", async () => {
  const shop = await newShop();
  await shop.adjust(100, { reason: "for ann@example.com", by: "bo@example.com" });
  await shop.end((await shop.hold(30, {}, "example-key")).body.id, "capture", { amount: 20 });
  await shop.expectPoints(80);
  expect(JSON.stringify(shop.logs)).not.toMatch(/example|"ann"/);
});
