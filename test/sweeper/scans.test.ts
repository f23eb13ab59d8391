import { expect, it } from "vitest";
import { FORMAT } from "../../lib/aws/formats.js";
import { isScanDone, runScans } from "../../lib/sweeper/scans.js";
import { recordCalls } from "../faults.js";
import { putItems } from "../releases/frozen.js";
import { useWorlds } from "../world.js";

const newWorld = useWorlds();
const MINUTE = 60_000;

async function worldWith(counts) {
  const world = await newWorld();
  const items = Object.entries(counts).flatMap(([kind, count]) =>
    Array.from({ length: count }, (_, n) => ({ pk: `${kind}#${n}`, sk: "-", v: FORMAT })),
  );
  await putItems(world, items);
  const seen = [];
  const scan = (name, kind = name) => ({ name, prefix: `${kind}#`, visit: async ({ pk }) => seen.push(pk) });
  /** What one pass visits, so many minutes later. */
  async function pass(minutes, scans, remainingMs) {
    world.advance(minutes * MINUTE);
    await runScans(world.app, scans, remainingMs);
    return seen.splice(0).sort();
  }
  return { world, seen, scan, pass };
}

it("reads the table once for all that is due, again after the deploy has settled, and then no more", async () => {
  const { world, scan, pass } = await worldWith({ a: 2, b: 1, c: 1 });
  const [scans, calls] = [[scan("a"), scan("b")], recordCalls(world.app.table.client)];
  expect(await pass(0, scans)).toEqual(["a#0", "a#1", "b#0"]);
  await putItems(world, [{ pk: "a#late", sk: "-", v: 1 }]);
  expect(await pass(14, scans)).toEqual([]);
  expect(await pass(2, scans)).toEqual(["a#0", "a#1", "a#late", "b#0"]);
  expect(await pass(600, scans)).toEqual([]);
  expect(calls.filter(({ name }) => name === "Scan")).toHaveLength(2);
  expect(await pass(1, [...scans, scan("c")])).toEqual(["c#0"]);
});

it("stops when time runs out, and goes on from the page that it had not finished", async () => {
  const { seen, scan, pass } = await worldWith({ a: 700 });
  const first = await pass(0, [scan("a")], () => (seen.length < 600 ? 50_000 : 0));
  const second = await pass(1, [scan("a")]);
  expect(first.length).toBeLessThan(620);
  expect(second.length).toBeLessThan(210);
  expect(new Set([...first, ...second]).size).toBe(700);
});

it("goes on within a page that takes longer than a pass", async () => {
  const { seen, scan, pass } = await worldWith({ a: 90 });
  const visited = [];
  for (let passes = 0; passes < 3; passes++) {
    visited.push(...(await pass(1, [scan("a")], () => (seen.length < 30 ? 50_000 : 0))));
  }
  expect(new Set(visited).size).toBe(90);
});

it("goes past an item that fails, and then tries only that one, without holding up another scan", async () => {
  const { world, scan, pass } = await worldWith({ a: 3 });
  const refuse = async ({ pk }) => pk === "a#1" && Promise.reject(new Error("No."));
  const scans = [{ ...scan("bad", "a"), visit: refuse }, scan("a")];
  const done = () => Promise.all(["bad", "a"].map((name) => isScanDone(world.table, name)));
  for (const minutes of [0, 16]) expect(await pass(minutes, scans)).toEqual(["a#0", "a#1", "a#2"]);
  const calls = recordCalls(world.app.table.client);
  world.logs.length = 0;
  expect([await pass(61, scans), await done()]).toEqual([[], [false, true]]);
  expect(world.logs).toMatchObject([{ level: "warn", message: "scan", item: "a#1" }]);
  expect([await pass(1, [scan("bad", "a"), scan("a")]), await done()]).toEqual([["a#1"], [true, true]]);
  expect(calls.filter(({ name }) => name === "Scan")).toEqual([]);
});

it("reads the table again in an hour if more items fail than it can keep", async () => {
  const { world, scan, pass } = await worldWith({ a: 120 });
  const failing = { ...scan("a"), visit: () => Promise.reject(new Error("No.")) };
  for (const minutes of [0, 61]) await pass(minutes, [failing]);
  expect([(await pass(1, [scan("a")])).length, await isScanDone(world.table, "a")]).toEqual([100, false]);
  expect([(await pass(60, [scan("a")])).length, await isScanDone(world.table, "a")]).toEqual([120, true]);
});

it("runs a name again that a deploy took away and the next brought back", async () => {
  const { scan, pass } = await worldWith({ a: 1 });
  for (const minutes of [0, 16]) await pass(minutes, [scan("old", "a")]);
  await pass(1, [scan("new", "a")]);
  expect(await pass(1, [scan("old", "a")])).toEqual(["a#0"]);
});
