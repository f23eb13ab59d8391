import { expect, it } from "vitest";
import { migrated } from "../../lib/migrations/index.js";
import { ofRecord } from "../../lib/migrations/migration.js";

const step = (to) => ofRecord(async (steps, others) => [...steps, (await others.one("name", `${to}`)).name]);
const STEPS = { 2: { invoice: step(2) }, 3: { payment: step(3), invoice: step(3) } };
const others = { one: async (_, id) => ({ name: `to ${id}` }) };

it.each([
  [1, ["to 2", "to 3"]],
  [2, ["to 3"]],
  [3, []],
  [undefined, []],
])("an item with v %s takes the later steps of its own kind, in order", async (v, steps) => {
  const item = { pk: "invoice#in_1", v, data: "[]" };
  expect(await migrated(item, others, STEPS)).toEqual({ ...item, data: JSON.stringify(steps) });
});
