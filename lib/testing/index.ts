import { isNativeError } from "node:util/types";
import type { Config } from "../config/types.js";
import { type Engines, startEngines } from "../local/engines.js";
import { ordersOf } from "./arrivals.js";
import type { RunningDeployment, TestEvent } from "./deployment.js";
import { deployIn, type TestDeployment } from "./in-process.js";
import { type RunnerAccess, runnerClient } from "./runner-client.js";
import { onClock } from "./time.js";

// The test kit: a user's configuration on the real pipeline and the embedded engines, in any test runner.

export { planChange, renewal, scheduledCancellation, trial } from "./stripe-changes.js";
export {
  bouncedDebit,
  charge,
  checkoutSession,
  dispute,
  paymentIntent,
  refund,
  signatureFor,
  stripeEvent,
} from "./stripe-events.js";
export { price } from "./stripe-prices.js";
export { invoice, invoiceLine, invoicePayment, subscription, subscriptionSession } from "./stripe-subscriptions.js";
export { creditNote, declinedInvoice, latePayment, voidInvoice } from "./stripe-write-offs.js";
export type { Span } from "./time.js";
export type { RunnerAccess, RunningDeployment, TestDeployment, TestEvent };

export type Check = (paidonce: TestDeployment) => unknown;

export interface OrderOptions {
  /** Runs before the events, to link a customer or to mark keys as used. */
  readonly before?: Check;
  /**
   * Repeat each event under a new id too, as Stripe sometimes does. It catches a key that is made of `event.id`.
   * @default true
   */
  readonly twins?: boolean;
}

/** Runs `test` on an empty deployment of the configuration. */
export function withPaidOnce(config: Config, test: Check): Promise<void> {
  return withEngines(async (engines) => runOn(await deployIn(engines, config), test));
}

/**
 * Runs `check` on a fresh deployment for each order of the events (a sample of 24, for more than four), with every
 * event repeated, and once more with all of them delivered at the same time.
 */
export function inEveryOrder(
  config: Config,
  events: readonly TestEvent[],
  check: Check,
  options: OrderOptions = {},
): Promise<void> {
  const { before, twins = true } = options;
  const repeats = (list: readonly TestEvent[]): TestEvent[] =>
    list.flatMap((event) => (twins ? [event, { ...event, id: `${event.id}_twin` }] : [event]));

  return withEngines(async (engines) => {
    const play = async (name: string, batches: readonly (readonly TestEvent[])[]): Promise<void> => {
      const paidonce = await deployIn(engines, config);
      try {
        await runOn(paidonce, async () => {
          await before?.(paidonce);
          for (const batch of batches) await paidonce.deliverAtOnce(batch);
          await check(paidonce);
        });
      } catch (error) {
        // The same error, so that the test runner still shows its diff.
        if (isNativeError(error)) error.message += `\nThe events arrived ${name}.`;
        throw error;
      }
    };
    for (const order of ordersOf(events.length)) {
      const list = order.flatMap((position) => events[position] ?? []);
      const name = `in the order ${order.map((position) => `${position + 1} (${events[position]?.type})`).join(", ")}, and then again`;
      const oneByOne = [...list, ...repeats(list)].map((event) => [event]);
      await play(name, oneByOne);
    }
    await play("all at once", [[...events, ...repeats(events)]]);
  });
}

/** Runs `test` against a runner that `paidonce dev` has started. Its data and its clock outlast the test. */
export async function withRunner(access: RunnerAccess, test: (paidonce: RunningDeployment) => unknown): Promise<void> {
  await runOn(await runnerClient(access), test);
}

async function runOn<On extends RunningDeployment>(paidonce: On, test: (paidonce: On) => unknown): Promise<void> {
  await onClock(paidonce.now, () => test(paidonce));
}

async function withEngines(use: (engines: Engines) => Promise<void>): Promise<void> {
  const engines = await startEngines();
  try {
    await use(engines);
  } finally {
    await engines.close();
  }
}
