import { describe, expect, it } from "vitest";
import { tableOf } from "../../lib/operations/change.js";
import { DAY, plan, START, sale } from "../stories/cast.js";
import { CATALOG } from "../world.js";
import { pack, useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();
const reason = "A ticket";
const catalog = {
  ...CATALOG,
  short: { credits: { points: 500 }, expires: { days: 30 } },
  year: { prices: ["price_year"], credits: { points: 100 }, every: "month" },
  week: { entitlements: ["gym"], accessDays: 7 },
};
const buy = (n, sku, account_id, time = 0) => sale({ n, time, metadata: { sku, account_id } }).completed;
const rowsOf = ({ tables }) => (tables[0]?.rows ?? []).map((row) => row.map((cell) => cell.id ?? cell).join(" | "));

/** Its clock stands an hour after the sales, unless it is told how many days. */
async function shopAt(days = 1 / 24) {
  const world = await newWorld({ config: { catalog } });
  world.advance((START + days * DAY) * 1000 - Date.now());
  /** The rows of the plan, and then those of its result. */
  const rows = async (name, input) => [rowsOf(await world.plan(name, input)), rowsOf(await world.make(name, input))];
  return Object.assign(world, { rows });
}

describe("a plan and its result", () => {
  it("announce no credits that expire at once: assign, void, restore and reprice", async () => {
    const shop = await shopAt(60);
    await shop.play(buy(1, "short"));
    const nothing = [["ann | no change in points | 0 | 0"], ["ann | no change in points | 0"]];
    const assigning = { id: "pi_1", account: "ann" };
    expect((await shop.plan("assign", assigning)).notes[0]).toContain("Credits that have expired");
    expect(await shop.rows("assign", assigning)).toEqual(nothing);
    expect(await shop.rows("void", { id: "pi_1", reason })).toEqual(nothing);
    expect(await shop.rows("void", { id: "pi_1", reason, undo: true })).toEqual(nothing);
    await shop.deploy({ catalog: { short: { ...catalog.short, credits: { points: 800 } } } });
    expect(await shop.plan("reprice", { sku: "short" })).toMatchObject({
      headline: "Would reprice 1 of 1 purchase: no change in credits.",
      data: { accounts: [{ credits: { points: 0 }, expired: { points: 300 } }] },
    });
    expect(await shop.rows("reprice", { sku: "short" })).toEqual(nothing);
  });

  it("count what a new date brings back", async () => {
    const shop = await shopAt(60);
    await shop.play(buy(1, "short", "ann"));
    await shop.deploy({ catalog: { short: { ...catalog.short, expires: { days: 90 } } } });
    expect(await shop.rows("reprice", { sku: "short" })).toEqual([
      ["ann | +500 points | 0 | 500"],
      ["ann | +500 points | 500"],
    ]);
  });

  it("show a debt, and the months to come", async () => {
    const shop = await shopAt();
    const yearly = plan("price_year");
    const [line] = yearly.month(0).invoice.lines.data;
    await shop.play(yearly.month(0, { lines: [{ ...line, period: { start: START, end: START + 365 * DAY } }] }).paid);
    await shop.make("adjust", { account: "ann", unit: "points", amount: "-30", reason, key: "k" });
    expect(rowsOf(await shop.plan("merge", { from: "ann", into: "bob", force: true }))).toEqual([
      "points | 70, and 1,100 to come | 0 | 70, and 1,100 to come",
    ]);
    const voiding = { id: "in_1_0", reason };
    expect((await shop.plan("void", voiding)).notes[0]).toContain("1 account would be in debt");
    expect(await shop.rows("void", voiding)).toEqual([
      ["ann | -100 points, and -1,100 to come | 70, and 1,100 to come | -30 (a debt)"],
      ["ann | -100 points, and -1,100 to come | -30 (a debt)"],
    ]);
  });

  it("show a pass, and take no access that another purchase gives", async () => {
    const shop = await shopAt();
    await shop.play(buy(1, "ebook", "ann"), buy(2, "ebook", "ann"), buy(3, "week", "ann"));
    expect((await shop.plan("void", { id: "pi_1", reason })).notes[0]).toBe("No balance or access would change.");
    expect(await shop.make("void", { id: "pi_1", reason })).toMatchObject({ tables: [], notes: ["No credits moved."] });
    expect(await shop.rows("void", { id: "pi_2", reason })).toEqual([["ann | loses ebook"], ["ann | lost ebook"]]);
    expect(await shop.rows("void", { id: "pi_3", reason })).toEqual([
      ["ann | loses gym", "ann | week ends now"],
      ["ann | lost gym"],
    ]);
  });

  it("name the account that a merge has left", async () => {
    const shop = await shopAt();
    await shop.play(pack(1, "guest").completed, pack(2, "ann").completed);
    await shop.make("merge", { from: "guest", into: "ann" });
    expect(await shop.rows("void", { id: "pi_1", reason })).toEqual([
      ["ann | -100 points | 200 | 100"],
      ["ann | -100 points | 100"],
    ]);
  });

  it("of a replay count a sale once for its two events, and nothing that an earlier run posted", async () => {
    const shop = await shopAt();
    const [old, late] = [pack(1, "ann"), sale({ n: 2, metadata: { sku: "new", account_id: "ann" } })];
    const events = [old.completed, late.completed, late.succeeded];
    await shop.play(events);
    await shop.deploy({ catalog: { ...catalog, new: { credits: { points: 40 } } } });
    expect(await shop.rows("replay", { ids: events.map(({ id }) => id) })).toEqual([
      ["ann | +40 points | 100 | 140"],
      ["ann | +40 points | 140"],
    ]);
  });
});

it("a list ends at its limit, and says so", () => {
  const [{ rows }] = tableOf(["Account"], Array(10_002).fill(["ann"]));
  expect([rows.length, rows.at(-1)]).toEqual([10_001, ["and 2 more: a list ends at 10000"]]);
});
