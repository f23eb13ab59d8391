import { expect, it } from "vitest";
import { pack, useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();

it("the plan of a gift names the account's purchases that are still to grant", async () => {
  const world = await newWorld();
  await world.play(pack(1, "ann").completed, pack(2, "ann", { sku: "new" }).completed);
  const gift = { account: "ann", unit: "points", amount: "100", key: "k", reason: "Sorry" };
  expect((await world.plan("adjust", gift)).warnings).toEqual([expect.stringMatching(/on top of this: pi_2\.$/)]);
  await world.make("assign", { id: "pi_2", sku: "pack-100" });
  expect((await world.plan("adjust", gift)).warnings).toEqual([]);
});
