// Runs in the release's test folder (see make.sh), so these paths are the release's.
import { expect, test } from "vitest";
import { pinDeployment } from "../lib/aws/deployment.js";
import { dismiss } from "../lib/inbox/dismiss.js";
import { eraseEvent } from "../lib/inbox/erase.js";
import { claim as claimEvent } from "../lib/inbox/lease.js";
import { requestAssignment } from "../lib/inbox/operator.js";
import { sweepPass } from "../lib/inbox/sweep-pass.js";
import { dismissRow } from "../lib/outbox/resend.js";
import { sweepOutbox } from "../lib/outbox/sweep.js";
import { disableTarget } from "../lib/outbox/switches.js";
import { claim as claimRow } from "../lib/outbox/transitions.js";
import { connectStripe } from "../lib/stripe/client.js";
import { openShop } from "./api/stripe-checkout.js";
import { serve, startEventList } from "./inbox/backfill-stripe.js";
import { startReceiver, status } from "./outbox/receiver.js";
import { messagesIn, openCheckouts, save, saveTable, withSteps } from "./recording.js";
import { OPENED_AT, shopConfig } from "./shop.js";
import { sale, TRAFFIC } from "./story.js";
import { useWorlds } from "./world.js";

const newWorld = useWorlds();

async function open() {
  const receiver = await startReceiver();
  const { world, stripe } = await openShop(newWorld, { config: shopConfig(receiver.url, ["dead", "retrying"]) });
  const { app } = world;
  let now = OPENED_AT;
  app.now = () => now;
  await pinDeployment(app.table, app.settings, now);
  return Object.assign(withSteps(world), {
    receiver,
    stripe,
    wait(seconds) {
      now += seconds * 1000;
    },
  });
}

async function playTraffic(world) {
  const steps = [];
  await disableTarget(world.app, { kind: "notification", target: "crm" });
  for (const step of TRAFFIC) {
    world.wait(1);
    if (step.object === "event") await world.play(step);
    steps.push(step.object === "event" ? { event: step } : await world.call(step));
  }
  await world.send();
  return steps;
}

async function sweep(world) {
  const list = await startEventList();
  const addressListUrl = await serve(() => [200, { WEBHOOKS: ["192.0.2.1", "192.0.2.2", "192.0.2.3"] }]);
  const stripe = connectStripe("rk_test_tests", { mode: "test", callsPerSecond: 1000, base: list.url });
  world.wait(3600);
  await sweepPass({ ...world.app, addressListUrl, stripe: async () => stripe });
}

async function operate(world) {
  await world.play(sale("assigned", null, { sku: "pro" }));
  await requestAssignment(world.app, { kind: "payment", id: "pi_assigned", account: "fay" });
  await world.drain();
  await world.play(sale("dismissed", "fay", { quantity: "two" }), sale("erased", "fay", { sku: "pro" }));
  await dismiss(world.table, await world.row({ id: "evt_dismissed" }), world.app.now());
  await eraseEvent(world.table, "evt_erased");
  await world.send();
}

async function leaveRowsUnsent(world) {
  world.receiver.answer = status(500, "Down.");
  await world.play(sale("row_failed", "gus", { sku: "ebook" }), sale("row_dismissed", "gus", { sku: "pro" }));
  await world.send();
  world.wait(101);
  await sweepOutbox(world.app);
  await world.send();
  await dismissRow(world.app, (await world.rowOf("pi_row_dismissed")).id);
  await world.play(sale("row_retrying", "gus", { sku: "pro" }));
  await world.send();
  await world.play(sale("row_sending", "gus", { sku: "pro" }), sale("row_pending", "gus", { sku: "ebook" }));
  await claimRow(world.table, await world.rowOf("pi_row_sending"), world.app.now());
}

async function leaveEventsUnfinished(world) {
  await world.play(
    sale("waiting_account", null, {}, { customer: "cus_waiting" }),
    sale("waiting_sku", "waiting", { sku: "pack-500" }),
    sale("dead", "dead"),
  );
  await world.deliver(sale("retrying", "retrying"));
  await world.step();
  await world.deliver(sale("processing", "processing"));
  await claimEvent(world.app, "evt_processing");
  await world.deliver(sale("received", "received"));
}

async function answersAbout(world, items) {
  const ids = (kinds) => items.flatMap(({ pk }) => new RegExp(`^(?:${kinds})#(.+)`).exec(pk)?.[1] ?? []);
  const accounts = items.filter(({ pk, sk }) => pk.startsWith("account#") && sk === "-");
  const paths = [
    ...accounts.flatMap(({ account }) =>
      ["", "/entries"].map((part) => `/v1/accounts/-${part}?id=${encodeURIComponent(account)}`),
    ),
    ...ids("payment|invoice|session|order").map((id) => `/v1/purchases/${id}`),
    ...ids("event").map((id) => `/v1/events/${id}`),
  ];
  return Promise.all(paths.map((path) => world.call({ method: "GET", path })));
}

test("the release writes its table", async () => {
  const world = await open();
  save("traffic", await playTraffic(world));
  await sweep(world);
  await operate(world);
  await leaveRowsUnsent(world);
  save("checkouts", await openCheckouts(world));
  await leaveEventsUnfinished(world);

  const items = await saveTable(world);
  expect(new Set(items.map(({ v }) => v))).toEqual(new Set([1]));
  save("answers", await answersAbout(world, items));
  save("messages", await messagesIn(world));
});
