import { receiveWebhook } from "../../lib/api/webhook.js";
import { replay } from "../../lib/inbox/interventions.js";
import { backfill } from "../../lib/sweeper/backfill.js";
import { sweepAccounts } from "../../lib/sweeper/due-accounts.js";
import { sweepPass } from "../../lib/sweeper/pass.js";
import { httpRequest, SANDBOX_SECRET } from "../../lib/testing/sandbox.js";
import { signatureFor } from "../../lib/testing/stripe-events.js";
import { thinEvent } from "../stripe-thin.js";
import { callApi, insist } from "./calls.js";
import { hold } from "./holds.js";
import { adjust, editCatalog, voidOne } from "./operator.js";
import { DAY, MINUTE, SECOND } from "./scheduler.js";
import { accountOf } from "./shop.js";

// Those who call the deployment: Stripe, the app, the schedule and an operator.

/** Stripe lists 30 days of events, and faults can delay the last backfill by some days. */
const STILL_LISTED_MS = 15 * DAY;

export function deliver(world, event) {
  const { app, auditor, queues } = world;
  const body = JSON.stringify(event);
  const post = async () => {
    const headers = { "stripe-signature": signatureFor(body, SANDBOX_SECRET) };
    const response = await receiveWebhook(app, httpRequest("POST", "/webhook", { body, headers }));
    if (response.statusCode === 200) auditor.acknowledged(event.id, queues.events);
    return response;
  };
  world.unanswered++;
  insist(world, "ingest", post, () => world.unanswered--);
}

/** Plans what people and schedules do, and returns when the last of it begins. */
export function planActions(world) {
  const { scheduler, history, timeline } = world;
  const { startMs, lastEventMs } = timeline;
  const expiryMs = timeline.firstExpiryMs();
  const moments = {
    "the start": startMs,
    // An estimate. These wait for the grant itself.
    "the first grant": startMs,
    "the last event": lastEventMs,
    "the first expiry": expiryMs < Infinity ? expiryMs - 100 : lastEventMs + 5 * SECOND,
  };
  const times = history.actions.map((action, position) => {
    const atMs = moments[action.from ?? "the start"] + action.atMs;
    const account = accountOf(history, action.account);
    const act = () => ACTIONS[action.does](world, { amount: 60, ...action, account }, position);
    if (action.from === "the first grant")
      world.auditor.onFirstGrant.push(() => scheduler.after(action.atMs, act, null));
    else scheduler.after(atMs - startMs, act);
    return atMs;
  });
  return Math.max(lastEventMs, ...times);
}

/** Sets `needsBackfill` if any event is never delivered, and must be found in Stripe's list. */
export function planDeliveries(world, endMs) {
  const { scheduler, history, count, timeline } = world;
  const { startMs } = timeline;
  world.lastDeliveryMs = startMs;
  for (const [position, { event, atMs, spare, neverThin }] of timeline.events.entries()) {
    const { as, lateMs = 0, repeatsMs = [] } = history.deliveries[position] ?? {};
    // Without an API key nothing can recover an event, so only a spare one is lost, and none comes thin.
    const isListed = history.shop.hasKey && endMs - atMs < STILL_LISTED_MS;
    if (as === "dropped" && (spare || isListed)) {
      count("an event was never delivered");
      if (spare) world.lost.add(event.id);
      world.needsBackfill ||= history.shop.hasKey;
      continue;
    }
    const thin = thinEvent(event, { id: `${event.id}_thin`, snapshot_event: event.id });
    const forms = (history.shop.hasKey && !neverThin && { thin: [thin], both: [thin, event] }[as]) || [event];
    for (const form of forms) {
      for (const repeatMs of [0, ...repeatsMs]) {
        scheduler.after(atMs - startMs + lateMs + repeatMs, () => deliver(world, form));
        world.lastDeliveryMs = Math.max(world.lastDeliveryMs, atMs + lateMs + repeatMs + SECOND);
      }
    }
  }
}

export function planLinks(world) {
  const { scheduler, timeline, linked } = world;
  for (const link of timeline.links) {
    const request = () => callApi(world, "PUT", `/v1/accounts/-/customers/${link.customer}?id=${link.account}`);
    scheduler.after(link.atMs - timeline.startMs, () => insist(world, "link", request, () => linked.add(link)));
  }
}

function spend(world, { account, amount }, key) {
  const parts = { body: { unit: "points", amount }, headers: { "idempotency-key": key } };
  const request = () => callApi(world, "POST", `/v1/accounts/-/spend?id=${account}`, parts);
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
  hold,
  /** Two spends, a hold and the sweeper meet on one account. */
  rush(world, action, position) {
    spend(world, action, `spend-${position}`);
    spend(world, { ...action, amount: 25 }, `spend-${position}-small`);
    hold(world, { ...action, amount: 40 }, position);
    world.scheduler.spawn("sweeper", () => sweepAccounts(world.app));
  },
  give: (world, { account, amount }, position) => adjust(world, account, amount, `adjust-${position}`),
  take: (world, { account, amount }, position) => adjust(world, account, -amount, `adjust-${position}`),
  void: (world, action) => voidOne(world, action, false),
  "void and undo": (world, action) => voidOne(world, action, true),
  edit: (world) => editCatalog(world, false),
  "edit and reprice": (world) => editCatalog(world, true),
  sweep({ scheduler, app }) {
    scheduler.spawn("sweeper", () => sweepPass(app));
  },
  sync(world, { amount }) {
    const ids = world.timeline.all("checkout.session").map(({ id }) => id);
    if (!world.history.shop.hasKey || ids.length === 0) return;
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
    if (!history.shop.hasKey) return;
    const run = async () => backfill(app, await app.stripe(), { beforeInstallation: true });
    scheduler.spawn("backfill", run, (result) => result?.new && count("a backfill found a missing event"));
  },
  /** No function is invoked: for long enough that the sweeper suspects a loss or, now and then, that SQS forgets. */
  blackout(world, { amount }) {
    world.blackoutUntil = world.scheduler.now + (amount === 7 ? 5 * DAY : 12 * MINUTE);
  },
};
