import { expect, it } from "vitest";
import { planAssignment } from "../../lib/operations/assign.js";
import { requestAssignment } from "../../lib/operations/requests.js";
import { plan } from "../stories/cast.js";
import { useOperatedWorlds } from "./context.js";

const newWorld = useOperatedWorlds();

it("takes a subscription's past invoices from their account only by force", async () => {
  const world = await newWorld();
  const { context } = world;
  const pro = plan("price_pro", { n: 14, metadata: { account_id: "old" } });
  const refusal = { refusal: "already_granted", id: "sub_14", accounts: ["old"] };
  await world.play(pro.month(0).paid);
  expect(await planAssignment(context, "sub_14", { account: "new" })).toEqual(refusal);
  await world.play(pro.is(9, "updated", "active", { metadata: { account_id: "new" } }));
  expect(await planAssignment(context, "sub_14", { account: "new" })).toEqual(refusal);

  await requestAssignment(context.inbox, await planAssignment(context, "sub_14", { account: "new", force: true }));
  await world.drain();
  const accounts = await Promise.all(["old", "new"].map(world.account));
  expect(accounts.map(({ balances }) => balances.points)).toEqual([0, 500]);
});
