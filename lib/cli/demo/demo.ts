import { existsSync } from "node:fs";
import { styled } from "../../local/terminal.js";
import type { RunnerClient } from "../../testing/runner-client.js";
import { onClock } from "../../testing/time.js";
import { interruption } from "../child.js";
import { DEFAULT_CONFIG } from "../flags.js";
import { invocation } from "../hints.js";
import { conclude, heading, type Owed, showLedger, step } from "./narration.js";
import { monthlyReset, refundAfterExpiry } from "./next-month.js";
import { openShop } from "./open-shop.js";
import { CONFIG, PACK_POINTS, pointsOf, type Sale, saleTo, send } from "./shop.js";
import { type Running, type Start, withStage } from "./stage.js";

const COPIES = 5;
const BURST = 10;
const MAX_CRASHES = 3;
const EXIT_INTERRUPTED = 130;

async function purchase(runner: RunnerClient): Promise<Sale> {
  const sale = saleTo("user_1");
  heading(`1. A purchase: ${sale.account} pays $10 for ${PACK_POINTS} points`);
  await send(runner, sale.completed);
  const points = await pointsOf(runner, sale.account);
  conclude(points === PACK_POINTS, `${sale.account} has ${points} points.`);
  return sale;
}

async function duplicates(runner: RunnerClient, { account, completed, succeeded }: Sale): Promise<void> {
  heading("2. Duplicates: Stripe reports that payment again and again");
  const results = await Promise.all(Array.from({ length: COPIES }, () => runner.post(completed)));
  const refused = results.filter((each) => each === "duplicate");
  step(`the same event, ${COPIES} times at once`, `${refused.length} duplicates`);
  await send(runner, succeeded, ", a new event id");
  const [{ deliveries }, points] = [await runner.settled(completed.id), await pointsOf(runner, account)];
  const found = `After ${deliveries} deliveries of one event and a second event, ${account} has ${points} points.`;
  conclude(points === PACK_POINTS && deliveries === COPIES + 1, found);
}

async function earlyRefund(runner: RunnerClient): Promise<Owed> {
  const sale = saleTo("user_2");
  heading(`3. Out of order: a $5 refund to ${sale.account} arrives before the $10 purchase`);
  await send(runner, sale.halfRefunded);
  await send(runner, sale.completed);
  const [status, points] = [(await runner.purchase(sale.purchaseId))?.status, await pointsOf(runner, sale.account)];
  const found = `The purchase is ${status?.replace("_", " ")}, and ${sale.account} has ${points} points.`;
  conclude(status === "partially_refunded" && points === PACK_POINTS / 2, found);
  return { ...sale, amounts: [PACK_POINTS, -PACK_POINTS / 2] };
}

async function crash(first: Running, start: Start): Promise<{ runner: Running; sales: Owed[] }> {
  const account = "user_3";
  heading(`4. A crash: ${account} buys ${BURST} packs, and the process dies at work`);
  const sales: Sale[] = [];
  let [runner, unfinished] = [first, 0];
  // On a busy machine the runner can finish before the kill lands. That proves nothing, so it is played again.
  for (let crashes = 0; unfinished === 0 && crashes < MAX_CRASHES; crashes++) {
    const burst = Array.from({ length: BURST }, () => saleTo(account));
    sales.push(...burst);
    const killedAtMs = await killAfter(runner, burst);
    runner = await start();
    const events = await Promise.all(burst.map(({ completed }) => runner.settled(completed.id)));
    unfinished = events.filter(({ processedAt }) => Date.parse(`${processedAt}`) > killedAtMs).length;
    step("start again; Stripe resends nothing", `${unfinished} unfinished, now done`);
  }
  const points = await pointsOf(runner, account);
  const found = `${account} has ${points} points for ${sales.length} payments.`;
  conclude(unfinished > 0 && points === sales.length * PACK_POINTS, found);
  return { runner, sales };
}

/** Returns a time at which the process was surely gone. */
async function killAfter(runner: Running, burst: readonly Sale[]): Promise<number> {
  const results = await Promise.all(burst.map(({ completed }) => runner.post(completed)));
  const { signal } = await runner.child.kill("SIGKILL");
  step(`${burst.length} purchases at once`, `${results.filter((each) => each === "accepted").length} accepted`);
  step(`kill -9 ${runner.child.pid}, right after the last 200`, `ended by ${signal}`);
  return Date.now();
}

export async function demo(flags: { readonly console?: boolean }): Promise<void> {
  console.log(`${styled("bold", "paidonce")} makes each Stripe payment take effect exactly once.`);
  console.log(styled("dim", "This demo plays Stripe to the real functions, on a local DynamoDB and SQS."));
  const plan = flags.console ? "It plays three months of a shop." : "Every result is read back through the HTTP API.";
  console.log(styled("dim", `${plan} Starting...`));
  const stop = interruption();
  try {
    if (flags.console) return await openShop(stop);
    await withStage(`export default ${JSON.stringify(CONFIG)};`, stop, play);
  } catch (error) {
    if (!stop.aborted) throw new Error(`The demo failed. ${(error as Error).message}`, { cause: error });
    process.exitCode = EXIT_INTERRUPTED;
    return;
  }
  console.log(`\n${styled("cyan", invocation("demo --console"))} opens the web console on three months of a shop.`);
  const init = existsSync(DEFAULT_CONFIG) ? "" : `${invocation("init")} && `;
  console.log(`Next: ${styled("cyan", init + invocation("dev"))} runs the same pipeline on your own catalog.`);
}

async function play(start: Start): Promise<void> {
  const first = await start();
  const sale = await purchase(first);
  await duplicates(first, sale);
  const refunded = await earlyRefund(first);
  const { runner, sales } = await crash(first, start);
  const expired = await onClock(runner.now, () => refundAfterExpiry(runner));
  const months = await onClock(runner.now, () => monthlyReset(runner));
  await showLedger(runner, [sale, refunded, ...sales, ...expired, ...months]);
}
