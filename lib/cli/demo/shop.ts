import type { Config } from "../../config/types.js";
import type { RunnerClient } from "../../testing/runner-client.js";
import {
  type Charge,
  charge,
  checkoutSession,
  type PaymentIntent,
  paymentIntent,
  type Session,
  type StripeEvent,
  stripeEvent,
} from "../../testing/stripe-events.js";
import { step } from "./narration.js";

export const [PACK_POINTS, PACK_DAYS, PLAN_POINTS] = [100, 180, 500];

export const CONFIG: Config = {
  catalog: {
    "pack-100": { credits: { points: PACK_POINTS } },
    "top-up": { credits: { points: PACK_POINTS }, expires: { days: PACK_DAYS } },
    pro: { prices: ["price_pro"], credits: { points: PLAN_POINTS }, expires: { periods: 1 } },
  },
};

/** One payment of $10 for a pack, and the events that Stripe might send about it. */
export interface Sale {
  readonly account: string;
  readonly purchaseId: string;
  readonly amounts: number[];
  readonly completed: StripeEvent<Session>;
  readonly succeeded: StripeEvent<PaymentIntent>;
  readonly halfRefunded: StripeEvent<Charge>;
}

export function saleTo(account: string, sku = "pack-100"): Sale {
  const intent = paymentIntent({ amount: 1000 });
  const about = { client_reference_id: account, payment_intent: intent.id, metadata: { sku } };
  return {
    account,
    purchaseId: intent.id,
    amounts: [PACK_POINTS],
    completed: stripeEvent("checkout.session.completed", checkoutSession({ ...about, amount_total: intent.amount })),
    succeeded: stripeEvent("payment_intent.succeeded", intent),
    halfRefunded: stripeEvent("charge.refunded", charge(intent, { amount_refunded: intent.amount / 2 })),
  };
}

export async function pointsOf(runner: RunnerClient, account: string): Promise<number> {
  return (await runner.account(account)).balances.points ?? 0;
}

export async function send(runner: RunnerClient, event: StripeEvent, remark = ""): Promise<void> {
  const result = await runner.post(event);
  const { state } = await runner.settled(event.id);
  step(event.type + remark, `${result}, ${state}`);
}
