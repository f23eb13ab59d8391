import { createHash } from "node:crypto";
import { PutCommand } from "@aws-sdk/lib-dynamodb";
import { expect, it } from "vitest";
import { useOutboxWorlds } from "./outbox-world.js";
import { sale } from "./receiver.js";

const newWorld = useOutboxWorlds();

// Receivers drop repeats by this id, so it must outlive every upgrade.
it.each([
  ["a notification", "test", {}, "notice#app#purchase.paid#"],
  ["a notification", "live", {}, "notice#app#purchase.paid#"],
  ["a job", "test", { job: {} }, "handler#receipt:"],
])("the id of %s in %s mode is the digest of the mode and the business key", async (_, mode, options, keyPrefix) => {
  const world = await newWorld({ ...options, config: { mode } });
  const event = { ...sale(), livemode: mode === "live" };
  await world.play(event);
  await world.send();
  const digest = createHash("sha256").update(`${mode}:${keyPrefix}${event.data.object.payment_intent}`);
  expect(world.seen.map(({ id }) => id)).toEqual([`out_${digest.digest("base64url")}`]);
});

it("a commit leaves a row that exists as it is, and makes its other changes", async () => {
  const [first, world] = [await newWorld(), await newWorld()];
  const event = sale();
  await first.play(event);
  await first.send();
  // Here no record remembers that the change was told, so the row itself is the last guard.
  const sent = await first.only();
  await world.table.client.send(new PutCommand({ TableName: world.table.name, Item: sent }));

  await world.play(event);
  await world.after(61);
  expect([await world.only(), world.seen]).toEqual([sent, []]);
  expect([(await world.row(event)).state, (await world.account("user_1")).balances]).toEqual([
    "processed",
    { points: 100 },
  ]);
});
