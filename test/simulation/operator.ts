import { postAdjustment } from "../../lib/operations/correct/adjust.js";
import { applyReprice, planReprice } from "../../lib/operations/correct/reprice/reprice.js";
import { applyVoid, planVoid } from "../../lib/operations/correct/void.js";
import { Refusal } from "../../lib/operations/refusal.js";
import { storeRules } from "../../lib/sweeper/deployed-rules.js";
import { insist } from "./calls.js";
import { MINUTE, SECOND } from "./scheduler.js";

// An operator's repairs, through the same functions as the command line. A command that fails is typed again.

function contextOf({ app }) {
  const stripe = async () => (await app.stripe()) ?? Promise.reject(new Error("No API key is stored."));
  return { operator: "kim", table: app.table, inbox: app, stripe };
}

/** A refusal is an answer, and is not typed again. */
const answerOf = (operation) =>
  operation.catch((error) => (error instanceof Refusal ? { refusal: error.message } : Promise.reject(error)));

/** The sweeper stores the rules within a minute of a deploy. Here it runs only now and then, so this stands in. */
async function planned(world, plan) {
  await storeRules(world.app.table, world.app.settings);
  return answerOf(plan(contextOf(world)));
}

/** `world.rulings` gets what the operator was shown and confirmed. An order's id voids more than that of its payment. */
export function rule(world, id, undo, done = () => {}) {
  const plan = () => planned(world, (context) => planVoid(context, id, { undo }));
  insist(world, "operator", plan, (shown) => {
    const isPartOfOrder = shown.isAlone && shown.orderId === id;
    if (shown.refusal || shown.isRepeat || isPartOfOrder) return;
    const { voided, stamp } = shown;
    world.count(undo ? "a void was undone" : `a ${shown.kind} was voided`);
    const ruling = { id: shown.id, typed: id, voided, stamp };
    world.rulings.push(ruling);
    insist(
      world,
      "operator",
      () => applyVoid(contextOf(world), world.rewrite("Void", shown), "a test"),
      () => {
        ruling.isMade = true;
        done();
      },
    );
  });
}

/** Typed twice with one key, as by someone who is not sure that it went through. */
export function adjust(world, account, amount, key) {
  const adjustment = { account, unit: "points", amount, key, reason: "a test" };
  world.adjustments.push(adjustment);
  for (const _ of [1, 2]) {
    const command = () => answerOf(postAdjustment(contextOf(world), adjustment));
    insist(world, "operator", command, ({ refusal, repeat }) => {
      world.auditor.require(!refusal, "one answer", `${key} got ${refusal}`);
      if (repeat) world.count("an adjustment was repeated");
    });
  }
}

export function voidOne(world, { amount }, andUndo) {
  const isSold = ({ kind, status, invoice }) =>
    kind === "payment_intent" ? !invoice || status === "succeeded" : kind === "subscription" || kind === "invoice";
  const objects = [...world.timeline.stripe.objects.values()].filter(isSold);
  const chosen = objects[amount % objects.length];
  // The model takes an order's payments together, so one that has several is voided whole or not at all.
  const id = chosen?.sale?.payments.length > 1 ? chosen.sale.id : chosen?.id;
  const undo = () => andUndo && world.scheduler.after(MINUTE, () => rule(world, id, true));
  if (id) rule(world, id, false, undo);
}

export function reprice(world) {
  insist(world, "operator", async () => {
    const plan = await planned(world, (context) => planReprice(context, { sku: world.timeline.firstSku }));
    if (plan?.purchases.length) world.count("a purchase was repriced");
    return plan && applyReprice(contextOf(world), plan, { rate: Infinity });
  });
}

/** A deploy that raises what the first product grants. Workers that are running keep the old catalog. */
export function editCatalog(world, andReprice) {
  if (world.edit) return;
  const { scheduler, auditor } = world;
  const isQuiet =
    scheduler.now > world.lastDeliveryMs &&
    world.unanswered === 0 &&
    !world.needsBackfill &&
    [...auditor.events.values()].every(({ state }) => state === "processed");
  // A voided purchase is granted when the void is undone, and under that day's catalog if it never was before.
  const wasAllGranted = isQuiet && !world.history.actions.some(({ does }) => does.startsWith("void"));
  world.edit = { atMs: scheduler.now, wasAllGranted, andReprice };
  if (wasAllGranted) world.count("the catalog was edited after every grant");
  if (andReprice) scheduler.after(SECOND, () => reprice(world));
}
