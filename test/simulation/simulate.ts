import { resendRow } from "../../lib/outbox/resend.js";
import { sweepEndedAccess } from "../../lib/sweeper/access.js";
import { sweepAccounts } from "../../lib/sweeper/due-accounts.js";
import { ACTIONS, deliver, planActions, planDeliveries, planLinks } from "./actors.js";
import { calmEnding } from "./calm.js";
import { deploy } from "./deployment.js";
import { reprice } from "./operator.js";
import { DAY, HOUR, inSimulatedTime, Scheduler, SECOND, Violation } from "./scheduler.js";
import { TABLE_NAME } from "./table.js";
import { Timeline } from "./timeline.js";
import { compareWithModel } from "./verdict.js";
import { judgeAccounts, judgeShop, planLooks } from "./verdict-money.js";

const MAX_STEPS_WITH_FAULTS = 20_000;
export const MAX_ROUNDS = 3;
export const MAX_STEPS_PER_ROUND = 3000;
const DEFAULTS = { terms: {}, batchSize: 1, skewMs: 0, readAfterMs: 0, deliveries: [], actions: [], faults: [] };

/**
 * Runs one history, and throws a `Violation` with the run's `trace` if a check fails.
 * `options`: `count(path)` hears of rare paths, `rewrite` alters requests, `muted` names checks to skip,
 * `terms` are deployed without the model's knowledge, and `clients`.
 */
export async function simulate(given, options = {}) {
  const history = { ...DEFAULTS, ...given };
  const timeline = new Timeline(history);
  const scheduler = new Scheduler(history.seed, history.skewMs, timeline.startMs);
  const count = (path) => path && options.count?.(path);
  let world;
  const fetch = (...request) => world.fetch(...request);
  try {
    return await inSimulatedTime(scheduler, history.seed, fetch, async () => {
      world = deploy(scheduler, history, timeline, { ...options, count });
      Object.assign(world, { rounds: 0, settlingSteps: 0 });
      await play(world);
      if (history.afterExpiry) await playAfterExpiry(world);
      const { rounds, settlingSteps, gate } = world;
      return {
        trace: scheduler.trace,
        events: timeline.events.length,
        calls: gate.calls,
        callsWithFaults: world.callsWithFaults,
        rounds,
        settlingSteps,
      };
    });
  } catch (error) {
    throw Object.assign(error, { trace: scheduler.trace, story: timeline.story });
  }
}

async function play(world) {
  const { scheduler } = world;
  planDeliveries(world, planActions(world));
  planLinks(world);
  planLooks(world);
  // The story goes on even where no delivery marks its end.
  scheduler.after(world.timeline.lastEventMs - scheduler.now, () => {});
  await withFaults(world);
  if (world.needsBackfill) {
    // A backfill lists events up to its own clock's time, which may be behind that of the last one.
    scheduler.now += world.history.skewMs;
    ACTIONS.backfill(world);
    await scheduler.run(MAX_STEPS_PER_ROUND);
  }
  await settle(world);
  // A reprice reaches only what it finds granted, so one that raced a grant is run again.
  if (world.edit?.andReprice && !world.edit.wasAllGranted) {
    reprice(world);
    await scheduler.run(MAX_STEPS_PER_ROUND);
    await settle(world);
  }
  await judge(world);
}

/** Stripe stops resending after 30 days. This goes further, so that only the records and the keys are left to guard. */
async function playAfterExpiry(world) {
  const { scheduler, table } = world;
  for (const queue of Object.values(world.queues)) queue.deadLetters.length = 0;
  scheduler.now += 46 * DAY;
  for (const { pk, sk, expiresAt } of table.items("")) {
    if (!(expiresAt * SECOND < scheduler.now)) continue;
    await table.operations.DeleteItem({ TableName: TABLE_NAME, Key: { pk: { S: pk }, sk: { S: sk } } });
    world.count("an item expired");
  }
  for (const { event } of world.timeline.events)
    scheduler.after(scheduler.pick([0, 100, 500]), () => deliver(world, event));
  await withFaults(world);
  await settle(world);
  await judge(world);
}

async function withFaults(world) {
  world.gate.arm(world.history.faults);
  world.indexIsStale = world.history.staleIndex;
  await world.scheduler.run(MAX_STEPS_WITH_FAULTS);
  world.callsWithFaults = world.gate.calls;
  world.gate.arm([]);
  world.indexIsStale = false;
}

/** In each round the sweeper makes a pass, and an operator does what the alarms ask for. */
async function settle(world) {
  const { scheduler, table, queues, app } = world;
  const stepsBefore = scheduler.steps;
  for (let round = 0; ; round++) {
    const events = table.items("event#").filter(({ state }) => state !== "processed");
    const rows = table.items("outbox#").filter(({ state }) => state !== "sent");
    const [left] = [...events, ...rows];
    world.rounds = Math.max(world.rounds, round);
    if (!left) break;
    if (round === MAX_ROUNDS)
      throw new Violation("settles", `${left.id} is still ${left.state} ${left.waitingFor ?? ""}`);
    scheduler.now += 7 * HOUR;
    const dead = events.filter(({ state }) => state === "dead");
    if (dead.length > 0) queues.events.redrive();
    // A redrive must be enough, unless SQS has forgotten a message.
    for (const { id } of queues.events.hasForgotten ? dead : []) ACTIONS.replay(world, { id });
    for (const { id, state } of rows) if (state === "failed") scheduler.spawn("resend", () => resendRow(app, id));
    ACTIONS.sweep(world);
    await scheduler.run(MAX_STEPS_PER_ROUND);
  }
  world.settlingSteps = Math.max(world.settlingSteps, scheduler.steps - stepsBefore);
}

/** The accounts are read first, since a read must be right whether or not the sweeper has run. */
async function judge(world) {
  const { scheduler, history, table, auditor } = world;
  // The odd minutes keep the readers' clocks, which differ, on one side of every expiry.
  scheduler.now += 2 * HOUR + 1033 * SECOND + history.readAfterMs;
  const calm = await calmEnding(world);
  const read = async () => {
    if (!auditor.muted.includes("model")) await compareWithModel(world, calm);
    await judgeAccounts(world, world.timeline.stripe);
  };
  await read();
  await judgeShop(world);
  const due = () => table.items("account#").find(({ dueAt }) => dueAt <= scheduler.now);
  if (!due()) return;
  scheduler.spawn("sweeper", () => sweepAccounts(world.app));
  scheduler.spawn("sweeper", () => sweepEndedAccess(world.app));
  await scheduler.run(MAX_STEPS_PER_ROUND);
  auditor.require(!due(), "settles", `${due()?.pk} is still due after a sweep`);
  await read();
}
