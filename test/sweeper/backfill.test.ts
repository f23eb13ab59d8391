import { describe, expect, it } from "vitest";
import { EVENT_TYPES } from "../../lib/stripe/event-list.js";
import { backfill } from "../../lib/sweeper/backfill.js";
import { recordSweep } from "../../lib/sweeper/last-sweep.js";
import { failCalls, recordCalls } from "../faults.js";
import { depthOf, expectBooks, expectPaidOnce } from "../inbox/sale.js";
import { useWorlds } from "../world.js";
import { DAY_MS, HOUR_MS, installed } from "./backfill-world.js";

const newWorld = useWorlds();

async function dayOld(config) {
  const world = await installed(newWorld, config);
  world.advance(DAY_MS);
  return [world, async (options) => backfill(world.app, await world.app.stripe(), options)];
}

const many = (world, count, fields) => Array.from({ length: count }, (_, n) => world.listed(1000 * n, fields?.(n)));
const stored = async (world) => (await world.items("event#")).length;

describe("a backfill", () => {
  it("grants what was missed, and leaves what was delivered", async () => {
    const [world, run] = await dayOld();
    const [delivered, missed] = many(world, 2);
    await world.play(delivered);
    expect(await run()).toMatchObject({ found: 2, new: 1, known: 1, malformed: 0, warnings: [], resume: undefined });
    await world.drain();
    await expectBooks(world, [100, 100]);
    expect(await world.row(missed)).toMatchObject({ source: "backfill", deliveries: 0 });
    expect(await world.row(delivered)).toMatchObject({ source: "webhook", deliveries: 1 });
  });

  it("makes no write for an event that was delivered, since DynamoDB bills a refused one too", async () => {
    const [world, run] = await dayOld();
    await world.play(many(world, 3));
    const calls = recordCalls(world.app.table.client);
    expect(await run()).toMatchObject({ known: 3 });
    expect(new Set(calls.map(({ name }) => name))).toEqual(new Set(["GetItem"]));
  });

  it("grants once when it races Stripe's retry and another backfill", async () => {
    const [world, run] = await dayOld();
    const event = world.listed(HOUR_MS);
    const [one, other, delivery] = await Promise.all([run(), run(), world.deliver(event)]);
    expect(one.new + other.new + Number(delivery.body.result === "accepted")).toBe(1);
    await world.drain();
    await expectPaidOnce(world, event, { deliveries: 1 });
  });

  it("changes nothing in a dry run", async () => {
    const [world, run] = await dayOld();
    await world.play(many(world, 3)[0]);
    expect(await run({ dryRun: true })).toMatchObject({ found: 3, new: 2, known: 1 });
    expect([await stored(world), await depthOf(world.queue)]).toEqual([1, 0]);
  });

  it("takes only the times, the types and the undelivered events that it is asked for", async () => {
    const [world, run] = await dayOld();
    many(world, 5, (n) => ({ pending_webhooks: n % 2, ...(n === 0 && { type: "invoice.paid" }) }));
    const found = async (options) => (await run({ ...options, dryRun: true })).found;
    expect(await found({ fromMs: world.installedAt + 1000, toMs: world.installedAt + 3000 })).toBe(3);
    expect(await found({ types: ["invoice.paid"] })).toBe(1);
    expect(await found({ undeliveredOnly: true })).toBe(2);
    await expect(run({ fromMs: 2, toMs: 1 })).rejects.toThrow("must not end before it starts");
  });

  it("lists the types of its own handlers and of the deployed ones, 20 to a call", async () => {
    const [world, run] = await dayOld({ handlers: { "customer.created": () => {}, "purchase.paid": () => {} } });
    await recordSweep(world.table, { at: 1, eventTypes: [...EVENT_TYPES, "payout.paid"] });
    await run();
    expect(world.list.queries.map(({ types }) => types)).toEqual([
      EVENT_TYPES.slice(0, 20),
      [...EVENT_TYPES.slice(20), "customer.created", "payout.paid"],
    ]);
  });

  it("stops when told, and resumes with nothing lost, across pages and calls", async () => {
    const [world, run] = await dayOld({ handlers: { "payout.paid": () => {} } });
    // Three to a second, so that a stop falls inside one.
    many(world, 150, (n) => ({
      created: world.secondsAt(1000 * Math.floor(n / 3)),
      ...(n % 5 === 0 && { type: "payout.paid" }),
    }));
    let asked = 0;
    const first = await run({ shouldStop: () => ++asked > 13 });
    expect(first).toMatchObject({ new: 13, resume: { fromMs: world.installedAt, toMs: world.installedAt + 45_000 } });
    expect(await run(first.resume)).toMatchObject({ new: 137, known: 1, resume: undefined });
    expect(await stored(world)).toBe(150);
  });

  it("paces each event, and reports as it goes", async () => {
    const [world, run] = await dayOld();
    many(world, 3);
    const steps = [];
    await run({ pace: async () => steps.push(await stored(world)), onProgress: ({ found }) => steps.push(`${found}`) });
    expect(steps).toEqual([0, "1", 1, "2", 2, "3"]);
  });

  it("never reports progress past an event that it could not queue", async () => {
    const [world, run] = await dayOld();
    many(world, 25);
    const fault = failCalls(world.app.queue.client, "SendMessage", { skip: 12 });
    const reports = [];
    await expect(run({ onProgress: (progress) => reports.push(progress) })).rejects.toThrow("cut this call off");
    expect([fault.hits, reports.at(-1).resume.toMs]).toEqual([1, world.installedAt + 15_000]);
    await run(reports.at(-1).resume);
    expect(await depthOf(world.queue)).toBe(25);
  });

  it.each([[{ livemode: "no" }], [{ id: undefined }], [{ created: "soon" }], [{ created: -1 }], [{ data: 7 }]])(
    "counts an event with %j at the end of a page as malformed, and goes on",
    async (fields) => {
      const [world, run] = await dayOld();
      many(world, 102, (n) => n === 2 && { ...fields, listedAt: world.secondsAt(2000) });
      const done = await run({ dryRun: true });
      expect([done.new, done.malformed > 0, done.resume]).toEqual([101, true, undefined]);
      expect(world.logs).toContainEqual(expect.objectContaining({ level: "error", result: "malformed" }));
    },
  );

  it("stays after the installation unless it is asked not to, and says so either way", async () => {
    const [world, run] = await dayOld();
    world.listed(-HOUR_MS);
    const fromMs = world.installedAt - DAY_MS;
    const warned = (text) => [{ code: "before_installation", message: expect.stringContaining(text) }];
    expect(await run()).toMatchObject({ found: 0, warnings: [] });
    expect(await run({ fromMs })).toMatchObject({ found: 0, warnings: warned("left out") });
    expect(await run({ fromMs, toMs: fromMs + 1 })).toMatchObject({ found: 0, warnings: warned("left out") });
    expect(world.list.queries).toHaveLength(4);
    expect(await run({ fromMs, beforeInstallation: true })).toMatchObject({ new: 1, warnings: warned("grantsFrom") });
  });

  it("says when a range is past Stripe's 30 days", async () => {
    const [world, run] = await dayOld();
    world.advance(39 * DAY_MS);
    const range = { fromMs: world.installedAt + 10 * DAY_MS };
    expect(await run()).toMatchObject({ range, warnings: [] });
    expect(await run({ fromMs: world.installedAt })).toMatchObject({ range, warnings: [{ code: "past_retention" }] });
  });
});
