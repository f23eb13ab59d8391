import { randomBytes } from "node:crypto";
import { describe, expect, it } from "vitest";
import { dropCloses, storeClose } from "../../../lib/ledger/closes.js";
import { closesKey } from "../../../lib/ledger/keys.js";
import { listAccounts } from "../../../lib/operations/books/accounts.js";
import { exportSheet } from "../../../lib/operations/books/export.js";
import { periodOfMonth } from "../../../lib/operations/books/period.js";
import { buildReport } from "../../../lib/operations/books/report.js";
import { sweepAccounts } from "../../../lib/sweeper/due-accounts.js";
import { recordSweep } from "../../../lib/sweeper/last-sweep.js";
import { useShops } from "./shop.js";
import { monthStart, TRADE_CATALOG, trade } from "./trade.js";

const newShop = useShops();
const month = (n) => ({ sinceMs: monthStart(n), untilMs: monthStart(n + 1) });

async function shopAfter(months) {
  const shop = await newShop("2025-06-01T00:00:00Z", { timeZone: "UTC", catalog: TRADE_CATALOG });
  await trade(shop, { until: months, buyers: 4 });
  return shop;
}

/** Runs it on a table whose every command `before` sees first. Counts the items read, and refuses a scan. */
async function watched({ context }, run, before = () => {}) {
  const { client, name } = context.table;
  let items = 0;
  async function send(command, ...rest) {
    expect(command.constructor.name).not.toBe("ScanCommand");
    before(command);
    const answer = await client.send(command, ...rest);
    items += answer.ScannedCount ?? answer.Responses?.[name].length ?? 1;
    return answer;
  }
  const result = await run({ ...context, table: { name, client: Object.assign(Object.create(client), { send }) } });
  return { items, result };
}

const reported = (shop, period, before) => watched(shop, (context) => buildReport(context, period), before);

async function all(iterable) {
  const list = [];
  for await (const each of iterable) list.push(each);
  return list.flat();
}

describe("a month costs what happened in it", () => {
  it("reads no more items with seven months stored than with two", async () => {
    const shop = await shopAfter(1);
    const costs = [];
    for (const [from, until] of [
      [1, 2],
      [2, 7],
    ]) {
      await trade(shop, { from, until: until - 1, buyers: 4 });
      await reported(shop, month(until - 2));
      await trade(shop, { from: until - 1, until, buyers: 4 });
      const last = month(until - 1);
      const exported = (name) => watched(shop, (context) => all(exportSheet(context, name, last).pages));
      const [first, again] = [await reported(shop, last), await reported(shop, last)];
      expect(again.result).toEqual(first.result);
      expect(again.result.value.usd).toMatchObject({ soldMinor: 4000, usedMinor: -1200, expiredMinor: -1400 });
      const sheets = [await exported("entries"), await exported("money"), await exported("purchases")];
      costs.push([first, again, ...sheets].map(({ items }) => items));
    }
    expect(costs[1]).toEqual(costs[0]);
    expect(costs[1][1]).toBeLessThan(costs[1][0] / 2);
  });

  it("makes one query for each account of lasting credits, and reads the rest in batches", async () => {
    const shop = await shopAfter(2);
    await reported(shop, month(0));
    for (const run of [
      (context) => buildReport(context, month(1)),
      (context) => all(exportSheet(context, "balances").pages),
    ]) {
      const reads = [];
      await watched(shop, run, ({ input }) => {
        if (!input.RequestItems && !input.UpdateExpression && JSON.stringify(input).includes("regular-0"))
          reads.push(input);
      });
      expect(reads).toHaveLength(1);
    }
  });

  it("reads one account for that account's entries", async () => {
    const shop = await shopAfter(2);
    const filter = { account: "new-0-1" };
    const { items, result } = await watched(shop, (context) => all(exportSheet(context, "entries", filter).pages));
    // Beside its two entries: the configuration, and the account's item.
    expect([result.length, items]).toEqual([2, 4]);
  });

  it("lists an account in a month that has begun on another writer's clock", async () => {
    const shop = await newShop("2025-06-30T23:00:00Z");
    await shop.adjust("ann", "gift", 10, { reason: "gift" });
    for (const time of ["2025-07-01T00:00:00.010Z", "2025-06-30T23:59:59.990Z"]) {
      shop.at(time);
      await shop.spend("ann", time, 1);
    }
    expect([...(await listAccounts(shop.table, monthStart(1)))]).toEqual(["ann"]);
    expect([...(await listAccounts(shop.table, monthStart(2)))]).toEqual([]);
  });
});

describe("a close", () => {
  it("is not stored until the sweeper's clock is an hour past it, so a commit in flight still counts", async () => {
    const shop = await shopAfter(1);
    shop.at("2025-08-09T00:00:00Z");
    const before = (await reported(shop, month(1))).result.units.points.closing;
    shop.at("2025-07-31T23:59:59.999Z");
    await shop.spend("regular-0", "late", 5);
    shop.at("2025-08-09T00:00:00Z");
    expect((await reported(shop, month(1))).result.units.points.closing).toBe(before - 5);
  });

  it("is not claimed in the minute after a month's end", async () => {
    const shop = await shopAfter(1);
    const isComplete = async (time) => {
      shop.at(time);
      return (await reported(shop, month(0))).result.complete;
    };
    expect([await isComplete("2025-07-01T00:00:59Z"), await isComplete("2025-07-01T00:01:00Z")]).toEqual([false, true]);
  });

  it("is left out by an operator who may only read, who gets the same report and keeps it in memory", async () => {
    const shop = await shopAfter(2);
    const readOnly = (command) => {
      if (command.input.UpdateExpression) throw Object.assign(new Error("No."), { name: "AccessDeniedException" });
    };
    let accountsRead = 0;
    const { result } = await watched(
      shop,
      async (context) => {
        const report = () => buildReport(context, month(1), () => accountsRead++);
        const first = await report();
        accountsRead = 0;
        expect([await report(), accountsRead, await shop.items("closes")]).toEqual([first, 0, []]);
        await dropCloses(shop.table);
        expect([await report(), accountsRead]).toEqual([first, 6]);
        return first;
      },
      readOnly,
    );
    expect((await reported(shop, month(1))).result).toEqual(result);
    expect(await shop.items("closes#")).not.toEqual([]);
  });

  it("serves another time zone, and any other period, as if it had never been stored", async () => {
    const shop = await shopAfter(3);
    await reported(shop, month(2));
    shop.context.timeZone = "America/Los_Angeles";
    const periods = [
      periodOfMonth({ year: 2025, month: 7 }, shop.context.timeZone),
      { sinceMs: Date.parse("2025-06-03T00:00:02Z"), untilMs: Date.parse("2025-08-03T00:00:01Z") },
      { sinceMs: monthStart(3) },
    ];
    for (const period of periods) {
      const { result } = await reported(shop, period);
      await dropCloses(shop.table);
      expect((await reported(shop, period)).result).toEqual(result);
    }
  });

  it("is left out if it is too large, and the account is then read from the one before", async () => {
    const shop = await shopAfter(2);
    await reported(shop, month(0));
    // What 10,000 grants would come to.
    const content = { filler: randomBytes(400_000).toString("base64") };
    const stored = await shop.items("closes#regular-0");
    await storeClose({ table: shop.table, edition: "first" }, { at: monthStart(2), content }, "regular-0");
    expect([stored.length, await shop.items("closes#regular-0")]).toEqual([1, stored]);

    const lose = ({ input }) => {
      if (input.UpdateExpression && input.Key.pk === "closes#regular-0") input.Key = closesKey("elsewhere");
    };
    await reported(shop, month(1), lose);
    await trade(shop, { from: 2, until: 3, buyers: 4 });
    const { result } = await reported(shop, month(2), lose);
    expect(await shop.items("closes#regular-0")).toEqual(stored);
    await dropCloses(shop.table);
    expect((await reported(shop, month(2))).result).toEqual(result);
  });

  it("is stored while the sweeper cannot post an expiry, and still holds once it has", async () => {
    const shop = await shopAfter(1);
    await shop.adjust("stuck", "gift", 10, { reason: "gift", expiresAt: "2025-07-20T00:00:00Z" });
    shop.at("2025-08-02T00:00:00Z");
    await recordSweep(shop.table, { at: shop.app.now(), eventTypes: [] });
    const [first, again] = [await reported(shop, month(1)), await reported(shop, month(1))];
    expect([again.items < first.items, first.result.units.points.byKind.expiry]).toEqual([true, -10]);
    await sweepAccounts(shop.app);
    const { result } = await reported(shop, month(2));
    await dropCloses(shop.table);
    expect((await reported(shop, month(2))).result).toEqual(result);
    expect((await reported(shop, month(1))).result).toEqual(first.result);
  });

  it("is worked out again once it has been dropped", async () => {
    const shop = await shopAfter(2);
    const closing = async () => (await reported(shop, month(1))).result.units.points.closing;
    const [before, now] = [await closing(), new Date(shop.app.now()).toISOString()];
    shop.at("2025-06-20T00:00:00Z");
    await shop.adjust("restored", "gift", 7, { reason: "gift" });
    shop.at(now);
    expect(await closing()).toBe(before);
    await dropCloses(shop.table);
    expect(await closing()).toBe(before + 7);
  });
});
