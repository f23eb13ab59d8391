import { describe, expect, it } from "vitest";
import { consume } from "../../lib/apply/consume.js";
import { receiveBatch } from "../../lib/local/event-source.js";
import { storiesOfOneBuyer } from "../bench/traffic/stories.js";
import { failCalls, holdCalls, recordCalls } from "../faults.js";
import { expectBooks, expectPaidOnce, expectRow, failedIn, loseMessage, messageFor, sale } from "../inbox/sale.js";
import { useWorlds } from "../world.js";

const newWorld = useWorlds();
const READ = "BatchGetItem";

describe("reading ahead", () => {
  it.each(["One-off sale", "Sign-up", "Renewal", "Cancellation"])(
    "gets all that an event needs in one read, whichever of a %s comes first",
    async (story) => {
      for (const event of storiesOfOneBuyer()[story]) {
        const world = await newWorld({ config: { mode: "live" } });
        await world.deliver(event);
        const [message] = await receiveBatch(world.queue);
        const calls = recordCalls(world.app.table.client);
        await consume(world.app, [message]);
        const reads = calls
          .filter(({ name }) => name === READ)
          .map(({ input }) => Object.values(input.RequestItems)[0]);
        const named = Object.entries(JSON.parse(message.body).records).map((parts) => parts.join("#"));
        expect(reads.map(({ Keys }) => Keys.map(({ pk }) => pk))).toEqual([named]);
        expect(calls.at(-1).name).toBe("TransactWriteItems");
      }
    },
  );

  it("does not wait for the claim, and what has changed by then is read again", async () => {
    const world = await newWorld();
    const event = sale();
    await world.deliver(event);
    const message = await loseMessage(world);
    const claim = holdCalls(world.app.table.client, "UpdateItem");
    const read = holdCalls(world.app.table.client, READ, { applied: true });
    const running = consume(world.app, [message]);
    await Promise.all([claim.reached, read.reached]);

    await world.play({ ...event, id: "evt_twin" });
    claim.open();
    read.open();
    expect(failedIn(await running)).toEqual([]);
    await expectRow(world, event, { state: "processed", outcome: "unchanged", attempts: 1 });
    await expectBooks(world, [100]);
  });

  it("costs no attempt when it fails", async () => {
    const world = await newWorld();
    const [event, fault] = [sale(), failCalls(world.app.table.client, READ)];
    await world.play(event);
    expect(fault.hits).toBe(1);
    await expectPaidOnce(world, event, { attempts: 1 });
  });

  it("is given up on with the attempt when it hangs", async () => {
    const [world, event] = [await newWorld(), sale()];
    await world.deliver(event);
    holdCalls(world.app.table.client, READ);
    await consume(world.app, await receiveBatch(world.queue), () => 4050);
    await expectRow(world, event, { state: "retrying", failures: [{ errorClass: "DeadlineError" }] });
  });

  it.each([undefined, null, "pi_1", { payment: 7 }, { payment: "pi_other", order: "" }, { event: "x" }])(
    "leaves the result alone when the message's hint is %j",
    async (records) => {
      const world = await newWorld();
      const event = sale();
      await world.deliver(event);
      await loseMessage(world);
      await consume(world.app, [messageFor(event, { body: JSON.stringify({ v: 1, id: event.id, records }) })]);
      await expectPaidOnce(world, event, { attempts: 1 });
    },
  );

  it("keeps an id that is longer than Stripe's out of the message, which SQS could refuse", async () => {
    const world = await newWorld();
    const event = sale({ payment_intent: "pi_1", metadata: { order_id: "é".repeat(200_000) } });
    await world.deliver(event);
    const { records } = JSON.parse((await loseMessage(world)).body);
    expect(records).toEqual({ payment: "pi_1", session: event.data.object.id });
  });
});
