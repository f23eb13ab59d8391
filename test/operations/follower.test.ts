import { expect, it } from "vitest";
import { EventFollower } from "../../lib/operations/follower.js";
import { PACK, sale } from "../stories/cast.js";
import { useWorlds } from "../world.js";

const newWorld = useWorlds();

it("stops waiting for a consumer that has stopped", async () => {
  const world = await newWorld();
  const { completed } = sale({ metadata: PACK });
  await world.deliver(completed);
  const follower = new EventFollower(world.table, 1);
  await follower.follow(completed.id);
  await follower.finish();
  expect(follower.counts.toJSON()).toEqual({ queued: 1 });
  expect([follower.troubles, follower.troubled]).toMatchObject([1, [{ id: completed.id, result: "queued" }]]);
});
