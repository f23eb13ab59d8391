import type { RunnerClient } from "../../testing/runner-client.js";
import { renewal } from "../../testing/stripe-changes.js";
import { stripeEvent } from "../../testing/stripe-events.js";
import { invoice, subscription } from "../../testing/stripe-subscriptions.js";
import type { Span } from "../../testing/time.js";
import { conclude, heading, type Owed, step } from "./narration.js";
import { PACK_DAYS, PACK_POINTS, PLAN_POINTS, pointsOf, saleTo, send } from "./shop.js";

// The scenes that move the runner's clock.

async function spend(runner: RunnerClient, account: string, amount: number): Promise<void> {
  await runner.client.spend(account, { unit: "points", amount, idempotencyKey: "demo" });
  step(`spend ${amount}`, `${await pointsOf(runner, account)} left`);
}

async function advance(runner: RunnerClient, account: string, span: Span, typed: string): Promise<void> {
  await runner.advance(span);
  step(`advance the clock by ${typed}`, `${await pointsOf(runner, account)} left`);
}

export async function refundAfterExpiry(runner: RunnerClient): Promise<Owed[]> {
  const [account, spent, half] = ["user_4", 30, PACK_POINTS / 2];
  heading(`5. A refund after expiry: ${account} pays $10 for ${PACK_POINTS} points that last ${PACK_DAYS} days`);
  const sale = saleTo(account, "top-up");
  await send(runner, sale.completed);
  await spend(runner, account, spent);
  await advance(runner, account, { days: PACK_DAYS + 1 }, `${PACK_DAYS + 1} days`);
  await send(runner, sale.halfRefunded, ", for $5");
  const points = await pointsOf(runner, account);
  conclude(points === 0, `Expired points are not taken twice: ${account} has ${points}, and not -${half}.`);
  return [
    { ...sale, amounts: [PACK_POINTS, spent - PACK_POINTS, -half, half] },
    { account, purchaseId: null, amounts: [-spent] },
  ];
}

export async function monthlyReset(runner: RunnerClient): Promise<Owed[]> {
  const [account, spent] = ["user_5", 200];
  heading(`6. Next month: ${account} subscribes to ${PLAN_POINTS} points a month, which do not roll over`);
  const plan = subscription("price_pro", { metadata: { account_id: account } });
  const first = stripeEvent("invoice.paid", invoice(plan));
  await send(runner, first);
  await spend(runner, account, spent);
  await advance(runner, account, { months: 1 }, "a month");
  const second = stripeEvent("invoice.paid", invoice(renewal(plan)));
  await send(runner, second, ", the renewal");
  const points = await pointsOf(runner, account);
  conclude(points === PLAN_POINTS, `The old points lasted until the renewal, and ${account} has ${points} again.`);
  return [
    { account, purchaseId: first.data.object.id, amounts: [PLAN_POINTS, spent - PLAN_POINTS] },
    { account, purchaseId: second.data.object.id, amounts: [PLAN_POINTS] },
    { account, purchaseId: null, amounts: [-spent] },
  ];
}
