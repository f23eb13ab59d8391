import { serve } from "../../lib/api/router.js";
import { receiveWebhook } from "../../lib/api/webhook.js";
import { replay } from "../../lib/inbox/interventions.js";
import { EVENT_TYPES } from "../../lib/stripe/event-list.js";
import { backfill } from "../../lib/sweeper/backfill.js";
import { sweepPass } from "../../lib/sweeper/pass.js";
import { httpRequest, SANDBOX_SECRET, SANDBOX_TOKEN } from "../../lib/testing/sandbox.js";
import { signatureFor, thinEvent } from "../../lib/testing/stripe-events.js";
import { DAY, HOUR, MINUTE, SECOND, START_MS } from "./scheduler.js";

// Those who call the deployment: Stripe, the app, the schedule and an operator.

const ON_TIME = { as: "snapshot", lateMs: 0, repeatsMs: [] };

/** Calls again until there is an answer other than a 5xx. */
function insist(world, role, request, answered = () => {}) {
  const { scheduler } = world;
  scheduler.spawn(role, request, (response) => {
    if (response?.statusCode < 500) return answered(response);
    scheduler.after(scheduler.pick([SECOND, 6 * MINUTE, HOUR]), () => insist(world, role, request, answered), null);
  });
}

export function deliver(world, event) {
  const { app, auditor, queues } = world;
  const body = JSON.stringify(event);
  insist(world, "ingest", async () => {
    const headers = { "stripe-signature": signatureFor(body, SANDBOX_SECRET) };
    const response = await receiveWebhook(app, httpRequest("POST", "/webhook", { body, headers }));
    if (response.statusCode === 200) auditor.acknowledged(event.id, queues.events);
    return response;
  });
}

export function callApi({ app }, method, path, { body, headers } = {}) {
  return serve(
    app,
    httpRequest(method, path, { body, headers: { authorization: `Bearer ${SANDBOX_TOKEN}`, ...headers } }),
  );
}

export function eventsOf({ timeline }) {
  return timeline.served().filter(({ event }) => event?.type);
}

/** Returns whether any event is never delivered, and must be found in Stripe's list. */
export function planDeliveries(world) {
  const { scheduler, history, count } = world;
  let needsBackfill = false;
  for (const [position, { event, atMs, spare }] of eventsOf(world).entries()) {
    const { as, lateMs, repeatsMs } = history.deliveries[position] ?? ON_TIME;
    // Without an API key nothing can recover an event, so only a spare one is lost, and none comes thin.
    if (as === "dropped" && (spare || (history.apiKey && EVENT_TYPES.includes(event.type)))) {
      count("an event was never delivered");
      needsBackfill ||= history.apiKey;
      continue;
    }
    const thin = thinEvent(event, { id: `${event.id}_thin`, snapshot_event: event.id });
    const forms = (history.apiKey && { thin: [thin], both: [thin, event] }[as]) || [event];
    for (const form of forms) {
      for (const repeatMs of [0, ...repeatsMs])
        scheduler.after(atMs - START_MS + lateMs + repeatMs, () => deliver(world, form));
    }
  }
  return needsBackfill;
}

export function planLinks(world) {
  for (const { account, customer, atMs } of world.timeline.links) {
    const link = () => callApi(world, "PUT", `/v1/accounts/${account}/customers/${customer}`);
    world.scheduler.after(atMs - START_MS, () => insist(world, "link", link));
  }
}

function spend(world, { account, amount }, key) {
  const parts = { body: { unit: "points", amount }, headers: { "idempotency-key": key } };
  const request = () => callApi(world, "POST", `/v1/accounts/${account}/spend`, parts);
  insist(world, "spend", request, ({ statusCode }) => {
    const first = world.spends.get(key)?.statusCode ?? statusCode;
    const isRight = first === statusCode && [200, 402].includes(statusCode);
    world.auditor.require(isRight, "one answer", `${key} got ${first}, then ${statusCode}`);
    world.spends.set(key, { account, amount, statusCode });
  });
}

export const ACTIONS = {
  spend: (world, action, position) => spend(world, action, `spend-${position}`),
  "spend twice"(world, action, position) {
    for (const _ of [1, 2]) spend(world, action, `spend-${position}`);
  },
  sweep({ scheduler, app }) {
    scheduler.spawn("sweeper", () => sweepPass(app));
  },
  sync(world, { amount }) {
    const ids = Object.keys(
      Object.fromEntries(
        eventsOf(world)
          .filter(({ object }) => object.object === "checkout.session")
          .map(({ object }) => [object.id]),
      ),
    );
    if (!world.history.apiKey || ids.length === 0) return;
    const request = () => callApi(world, "POST", `/v1/checkouts/${ids[amount % ids.length]}/sync`);
    world.scheduler.spawn(
      "sync",
      request,
      (response) => response?.statusCode === 200 && world.count("a success page synced"),
    );
  },
  replay(
    { scheduler, app, auditor, count },
    { amount, id = [...auditor.events.keys()][amount % auditor.events.size] },
  ) {
    if (id)
      scheduler.spawn(
        "replay",
        () => replay(app, id),
        (event) => event?.state === "processed" && count("a processed event was replayed"),
      );
  },
  redrive({ queues }) {
    for (const queue of Object.values(queues)) queue.redrive();
  },
  backfill({ scheduler, app, history, count }) {
    if (!history.apiKey) return;
    const run = async () => backfill(app, await app.stripe(), { beforeInstallation: true });
    scheduler.spawn("backfill", run, (result) => result?.new && count("a backfill found a missing event"));
  },
  /** No function is invoked: for long enough that the sweeper suspects a loss or, now and then, that SQS forgets. */
  blackout(world, { amount }) {
    world.blackoutUntil = world.scheduler.now + (amount === 7 ? 5 * DAY : 12 * MINUTE);
  },
};
