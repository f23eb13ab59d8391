import { describe, expect, it } from "vitest";
import { MAX_CHAINED_RETRIES } from "../../lib/outbox/dispatch.js";
import { resendRow } from "../../lib/outbox/resend.js";
import { sweepOutbox } from "../../lib/sweeper/stalled-rows.js";
import { failCalls, recordCalls } from "../faults.js";
import { useOutboxWorlds } from "./outbox-world.js";
import { startReceiver, status, until } from "./receiver.js";

const newWorld = useOutboxWorlds();

async function failing(delays) {
  const world = await newWorld({ answer: status(500), config: { outboxRetryDelaysSeconds: delays } });
  await world.sell();
  await world.send();
  return world;
}

describe("retries", () => {
  it("keep to the schedule, and then the row is kept for good", async () => {
    const world = await failing([1000, 2000]);
    const calls = [];
    for (const seconds of [900, 101, 1900, 101, 10_000_000]) {
      await world.after(seconds);
      calls.push(world.seen.length);
    }
    expect(calls).toEqual([1, 2, 2, 3, 3]);
    const { state, attempts, expiresAt, nextAttemptAt } = await world.only();
    expect([state, expiresAt, nextAttemptAt]).toEqual(["failed", undefined, undefined]);
    expect(attempts).toMatchObject([1, 2, 3].map((number) => ({ number, status: 500, at: expect.any(Number) })));
  });

  it("within a minute need no sweeper, and do not come early", async () => {
    const world = await failing([2]);
    await until(async () => {
      await world.send();
      expect(world.seen).toHaveLength(2);
    });
    const [first, second] = (await world.only()).attempts;
    expect(second.at - first.at).toBeGreaterThanOrEqual(2000);
  });

  it("hand over to the sweeper before Lambda would take them for a loop, and keep only the latest", async () => {
    const world = await failing(Array(20).fill(0));
    expect(world.seen).toHaveLength(MAX_CHAINED_RETRIES + 1);
    for (let pass = 0; pass < 12; pass++) await world.after(1);
    expect([(await world.only()).state, world.seen.length]).toEqual(["failed", 21]);
    await resendRow(world.app, world.seen[0].id);
    await world.send();
    const numbers = (await world.only()).attempts.map(({ number }) => number);
    expect([numbers.length, numbers[0], numbers.at(-1)]).toEqual([25, 6, 30]);
  });

  it.each([
    ["destination", {}, "notify"],
    ["job", { job: {} }, "jobs"],
  ])("outlast a %s that has left the configuration", async (_, options, field) => {
    const world = await newWorld(options);
    await world.sell();
    world.reconfigure({ [field]: {} });
    await world.send();
    expect(await world.only()).toMatchObject({ state: "retrying", attempts: [{ errorClass: "UnknownTargetError" }] });
    world.reconfigure({});
    await world.after(101);
    expect([(await world.only()).state, world.seen.length]).toEqual(["sent", 1]);
  });
});

describe("trouble stays where it is", () => {
  it("a destination that hangs occupies only its own share of the dispatchers", async () => {
    const [held, healthy] = [[], await startReceiver()];
    const hanging = await startReceiver((response) => held.push(response));
    const notify = { hanging: { url: hanging.url, concurrency: 1, timeoutSeconds: 20 }, healthy: { url: healthy.url } };
    const world = await newWorld({ config: { notify } });
    await world.sell(5);

    // Any number of dispatchers: each message that the queue hands out gets one.
    const running = [];
    await until(async () => {
      running.push(world.run(await world.take()));
      expect([healthy.seen.length, hanging.seen.length > 0]).toEqual([5, true]);
    });
    expect([await world.take(), hanging.seen.length]).toEqual([[], 1]);
    held[0].end();
    await Promise.all(running);
  });

  it("a row that waits for its retry holds up no new row of its destination", async () => {
    const answer = (response, { body }) => response.writeHead(body.includes("user_1") ? 500 : 200).end();
    const world = await newWorld({
      answer,
      destination: { concurrency: 1 },
      config: { outboxRetryDelaysSeconds: [60] },
    });
    await world.sell(4);
    await world.send();
    expect((await world.rows()).map(({ state }) => state).sort()).toEqual(["retrying", "sent", "sent", "sent"]);
  });

  it("a destination's first attempts spread over `concurrency` groups", async () => {
    const world = await newWorld();
    await world.sell(30);
    const taken = [await world.take(), await world.take(), await world.take()];
    expect(taken.map((records) => records.length)).toEqual([1, 1, 0]);
  });
});

describe("the sweeper", () => {
  it("measures how long the oldest row has been failing, and the rows that have stopped", async () => {
    const world = await failing([3600, 3600]);
    await world.after(3601);
    const { OldestFailingOutboxSeconds, FailedOutboxRows } = world.metrics.at(-1);
    expect([Math.floor(OldestFailingOutboxSeconds / 100), FailedOutboxRows]).toEqual([36, 0]);
    await world.after(3601);
    await world.after(1);
    expect(world.metrics.at(-1)).toEqual({ OldestFailingOutboxSeconds: 0, FailedOutboxRows: 1, HeldOutboxRows: 0 });
  });

  it("queues a backlog less and less often", async () => {
    const world = await newWorld();
    await world.sell();
    const calls = recordCalls(world.app.outboxQueue.client);
    for (let minute = 0; minute < 10; minute++) {
      world.advance(61_000);
      await sweepOutbox(world.app);
    }
    expect(calls).toHaveLength(3);
  });

  it("carries on past a row that it cannot queue, and tries that one in the next pass", async () => {
    const world = await newWorld({ answer: status(500) });
    await world.sell(3);
    await world.send();
    world.receiver.answer = status(200);
    failCalls(world.app.outboxQueue.client, "SendMessage");
    expect(await world.after(101)).toMatchObject({ requeued: 2, errors: 1 });
    expect(await world.after(1)).toMatchObject({ requeued: 1, errors: 0 });
    expect(world.seen).toHaveLength(6);
  });
});
