import { describe, expect, it } from "vitest";
import { listAccounts } from "../../lib/operations/books/accounts.js";
import { creditsIn } from "../../lib/operations/books/credits/figures.js";
import { exportSheet } from "../../lib/operations/books/export.js";
import { storeRules } from "../../lib/sweeper/deployed-rules.js";
import { scansOf } from "../../lib/sweeper/scan-list.js";
import { runScans } from "../../lib/sweeper/scans.js";
import { FORMAT_1 } from "./format-1/release.js";
import { FORMAT_2 } from "./format-2/release.js";
import { useShops } from "./frozen.js";

const DAY = 86_400_000;

describe.each([
  [1, FORMAT_1],
  [2, FORMAT_2],
])("the books of format %i's credits", (_, release) => {
  const { upgraded } = useShops(release);
  const ids = release.frozen("account#").flatMap(({ sk, account }) => (sk === "-" ? account : []));

  it("are whole before the sweeper has listed the accounts, the same after it, and guess no price", async () => {
    const world = await upgraded();
    const { app } = world;
    const books = (period) => creditsIn({ table: app.table, inbox: app }, period, () => {});
    const upgradedAt = app.now();
    // A real clock moves on between two readings.
    const { now } = app;
    let readings = 0;
    app.now = () => now() + readings++;
    async function expectAccounts() {
      const views = await Promise.all(ids.map(world.account));
      const sum = (read) => views.reduce((total, view) => total + (read(view) ?? 0), 0);
      const { units, value } = await books({});
      const paid = sum(({ sources }) => sources.points?.paid);
      expect(units.points).toMatchObject({
        closing: sum(({ balances }) => balances.points),
        sources: { paid, free: sum(({ sources }) => sources.points?.free) },
        held: sum(({ held }) => held.points),
      });
      expect(units.points.unpriced).toBeGreaterThanOrEqual(paid);
      expect(value).toEqual({});
    }
    await expectAccounts();
    const past = await books({ untilMs: upgradedAt });

    await storeRules(app.table, app.settings);
    const { columns, pages } = exportSheet({ table: app.table, inbox: app }, "balances", {
      untilMs: upgradedAt,
      unit: "points",
    });
    const rows = [];
    for await (const page of pages) rows.push(...page);
    const cells = (column, some = rows) => some.reduce((sum, row) => sum + row[columns.indexOf(column)], 0);
    const free = rows.filter((row) => row[columns.indexOf("source")] === "free");
    const { closing, held, deferred, sources } = past.units.points;
    expect([cells("balance"), cells("held"), cells("to_come")]).toEqual([closing, held, deferred]);
    expect(cells("balance", free)).toBe(sources.free);

    for (const pause of [1000, 20 * 60_000]) {
      world.advance(pause);
      await runScans(app, scansOf(app));
    }
    const scans = [];
    app.table.client.middlewareStack.add((next, { commandName }) => (args) => {
      if (commandName === "ScanCommand") scans.push(args);
      return next(args);
    });
    const listed = [...(await listAccounts(app.table))];
    expect([listed.sort(), scans]).toEqual([ids.toSorted(), []]);
    expect(await books({ untilMs: upgradedAt })).toEqual(past);
    await expectAccounts();
    world.advance(45 * DAY);
    await expectAccounts();
  });
});
