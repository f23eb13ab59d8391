// Runs in the release's test folder (see make.sh), so these paths are the release's.
import { expect, test } from "vitest";
import { dismiss } from "../lib/inbox/interventions.js";
import { claim as claimEvent } from "../lib/inbox/lease.js";
import { auditReport } from "../lib/operations/audit/audit.js";
import { applyReprice, planReprice } from "../lib/operations/repair/reprice.js";
import { applyVoid, planVoid } from "../lib/operations/repair/void.js";
import { dismissRow } from "../lib/outbox/resend.js";
import { disableTarget } from "../lib/outbox/switches.js";
import { claim as claimRow } from "../lib/outbox/transitions.js";
import { sweepAccounts } from "../lib/sweeper/due-accounts.js";
import { sweepPass } from "../lib/sweeper/pass.js";
import { sweepOutbox } from "../lib/sweeper/stalled-rows.js";
import { openShop } from "./api/stripe-checkout.js";
import { failCalls } from "./faults.js";
import { useOperatedWorlds } from "./operations/context.js";
import { startReceiver, status } from "./outbox/receiver.js";
import { messagesIn, openCheckouts, save, saveTable, withSteps } from "./recording.js";
import { CATALOG, FIRST_CATALOG, FROZEN_AT, OPENED_AT, shopConfig } from "./shop.js";
import { bought, END, LATER, lateTraffic, TRAFFIC } from "./story.js";

const newWorld = useOperatedWorlds();
const DAY = 86_400;

async function open() {
  const receiver = await startReceiver();
  const config = { ...shopConfig(receiver.url, ["dead", "retrying"]), catalog: FIRST_CATALOG };
  const { world, stripe } = await openShop(newWorld, { config, installedAt: OPENED_AT });
  const { app } = world;
  let now = OPENED_AT;
  app.now = () => now;
  return Object.assign(withSteps(world), {
    receiver,
    stripe,
    /** Seconds after the opening. */
    at(seconds) {
      now = OPENED_AT + seconds * 1000;
    },
  });
}

/** The sweeper stops a day before the end, so that some accounts are left with something due. */
async function playTraffic(world, traffic) {
  const steps = [];
  for (const { time, event, request, ending } of traffic) {
    const at = new Date(OPENED_AT + time * 1000);
    if (at.getTime() > world.app.now()) {
      world.at(time);
      if (time <= END - DAY) await sweepAccounts(world.app);
    }
    if (event) await world.play(event);
    steps.push({ at, ...(event ? { event } : await world.call(request)) });
    if (!ending) continue;
    const [how, body] = ending;
    steps.push({
      at,
      ...(await world.call({ method: "POST", path: `/v1/holds/${steps.at(-1).answer.body.id}/${how}`, body })),
    });
  }
  await world.send();
  return steps;
}

/** A commit reads no account, so this fails only the catch-up after it. */
function failCatchUp({ app }, ...accounts) {
  const isOfAccount = (name, { Key }) => name === "GetItem" && accounts.some((id) => Key.pk === `account#${id}`);
  return failCalls(app.table.client, isOfAccount, { times: Infinity });
}

async function operate(world) {
  const { context, whileDraining } = world;
  world.at(END - DAY);
  await world.deploy({ catalog: CATALOG });
  await sweepPass(world.app);
  for (const [id, undo] of [["pi_voided_1"], ["pi_unvoided_1"], ["pi_unvoided_1", true], ["sub_voided-plan"]]) {
    await whileDraining(applyVoid(context, await planVoid(context, id, { undo }), "Forged"));
    await world.drain();
  }
  for (const sku of ["typo", "short"]) {
    const plan = await planReprice(context, { sku });
    const fault = failCatchUp(world, "pending-dates");
    await whileDraining(applyReprice(context, plan, { rate: 1000 }));
    fault.stop();
  }
  await world.send();
}

const sale = (name, account, sku = "pack-180d", more = {}) => ({
  ...bought(name, account, sku, END - 300, more).completed,
  id: `evt_${name}`,
});

async function leaveRowsUnsent(world) {
  world.at(END - 200);
  await disableTarget(world.app, { kind: "notification", target: "crm" });
  const refunded = (name) => [sale(name, "gus"), bought(name, "gus", "pack-180d", END - 300).refund(9, 100)];
  const failed = bought("row_paused", "gus", "ebook", END - 300).ofSession("async_payment_failed", 1, {
    payment_status: "unpaid",
  });
  world.receiver.answer = status(500, "Down.");
  await world.play(failed, sale("row_held", "gus", "ebook"), refunded("row_failed"), refunded("row_dismissed"));
  await world.send();
  world.at(END - 99);
  await sweepOutbox(world.app);
  await world.send();
  await dismissRow(world.app, (await world.rowOf("pi_row_dismissed")).id);
  world.at(END);
  await world.play(refunded("row_retrying"));
  await world.send();
  await world.play(refunded("row_sending"), sale("row_pending", "gus", "ebook"));
  await claimRow(world.table, await world.rowOf("pi_row_sending"), world.app.now());
}

async function leaveEventsUnfinished(world) {
  const fault = failCatchUp(world, "pending", "pending-year");
  await world.play(lateTraffic());
  fault.stop();
  await world.play(
    sale("ordered", "ordered", "ebook", {
      session: { metadata: { sku: "pack-100", account_id: "ordered", order_id: "order_paid" } },
    }),
    sale("waiting_account", undefined, "pack-180d", { customer: "cus_waiting" }),
    sale("waiting_sku", "waiting", "pack-500"),
    sale("dismissed", "waiting", "pack-none"),
    sale("dead", "dead"),
  );
  await dismiss(world.table, await world.row({ id: "evt_dismissed" }), world.app.now());
  await world.deliver(sale("retrying", "retrying"));
  await world.step();
  await world.deliver(sale("processing", "processing"));
  await claimEvent(world.app, "evt_processing");
  await world.deliver(sale("received", "received"));
}

async function answersTo(world, paths) {
  const answers = [];
  for (const path of paths) answers.push(await world.call({ method: "GET", path }));
  expect(answers.filter(({ answer }) => answer.status >= 500 || answer.body.next)).toEqual([]);
  return answers;
}

async function saveAnswers(world, items) {
  const ids = (kinds) => items.flatMap(({ pk }) => new RegExp(`^(?:${kinds})#(.+)`).exec(pk)?.[1] ?? []);
  const accounts = items.flatMap(({ pk, sk, account }) =>
    pk.startsWith("account#") && sk === "-" ? encodeURIComponent(account) : [],
  );
  const inTime = (filter) => [
    ...accounts.flatMap((id) => [`/v1/accounts/-?id=${id}`, `/v1/accounts/-/entries?id=${id}&limit=500${filter}`]),
    ...ids("hold").map((id) => `/v1/holds/${id}`),
  ];
  const purchases = ids("payment|invoice|session|order").map((id) => `/v1/purchases/-?id=${id}`);
  save(
    "answers",
    await answersTo(world, [...inTime(""), ...purchases, ...ids("event").map((id) => `/v1/events/${id}`)]),
  );

  const later = [];
  for (const at of LATER) {
    const since = new Date(world.app.now()).toISOString();
    world.at((Date.parse(at) - OPENED_AT) / 1000);
    later.push(...(await answersTo(world, inTime(`&since=${since}`))).map((each) => ({ at, ...each })));
  }
  save("later", later);
}

test("the release writes its table", { timeout: 600_000 }, async () => {
  const world = await open();
  const isEarly = ({ time }) => time <= END - DAY;
  const early = await playTraffic(world, TRAFFIC.filter(isEarly));
  await operate(world);
  save("traffic", [
    ...early,
    ...(await playTraffic(
      world,
      TRAFFIC.filter((step) => !isEarly(step)),
    )),
  ]);
  await leaveRowsUnsent(world);
  save("checkouts", await openCheckouts(world));
  await leaveEventsUnfinished(world);

  expect(world.app.now()).toBe(FROZEN_AT);
  const items = await saveTable(world);
  save("messages", await messagesIn(world));
  expect((await auditReport(world.context, 10)).problems).toEqual([]);
  await saveAnswers(world, items);
});
