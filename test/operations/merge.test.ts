import { expect, it } from "vitest";
import { readStatement } from "../../lib/operations/inspect/statement.js";
import { pack, useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();

async function withTwoBuyers(config) {
  const world = await newWorld({ config });
  await world.play(pack(1, "guest").completed, pack(2, "guest").completed, pack(3, "ann").completed);
  return world;
}

it("shows the balances that it will leave, writes nothing for that, and then leaves them", async () => {
  const world = await withTwoBuyers();
  const before = await world.items();
  expect((await world.plan("merge", { from: "guest", into: "ann" })).tables[0].rows).toEqual([
    ["points", "200", "100", "300"],
  ]);
  expect(await world.items()).toEqual(before);

  expect((await world.make("merge", { from: "guest", into: "ann" })).data).toMatchObject({
    repeat: false,
    balances: { points: 300 },
  });
  expect((await world.make("merge", { from: "guest", into: "ann" })).data.repeat).toBe(true);
  const { lines } = await readStatement(world.context, "guest");
  expect(lines.map(({ kind, balance, by }) => [kind, balance, by])).toEqual([
    ["merge", 0, "kim"],
    ["purchase", 200, undefined],
    ["purchase", 100, undefined],
  ]);
});

it("takes an account that has only the free plan by force alone, and one that is merged elsewhere never", async () => {
  const world = await withTwoBuyers({ free: { credits: { points: 60 }, entitlements: ["basic"] } });
  await expect(world.plan("merge", { from: "guest", into: "anne" })).rejects.toThrow("anne has no history");
  await world.make("merge", { from: "guest", into: "anne", force: true });
  await expect(world.plan("merge", { from: "guest", into: "ann", force: true })).rejects.toThrow("merged into anne");
});
