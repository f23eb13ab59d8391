import type { TestEvent } from "../../testing/deployment.js";
import { refundPayment } from "../../testing/fake-stripe/payments.js";
import { openSession, payByCard } from "../../testing/fake-stripe/sales.js";
import type { FakeStripe } from "../../testing/fake-stripe/server.js";
import { announce, type Store, save } from "../../testing/fake-stripe/store.js";
import { periodEndOf, runningSubscriptions } from "../../testing/fake-stripe/subscriptions.js";
import type { RunnerClient } from "../../testing/runner-client.js";
import {
  type Charge,
  charge,
  checkoutSession,
  dispute,
  type PaymentIntent,
  paymentIntent,
  type Session,
  type StripeEvent,
  stripeEvent,
} from "../../testing/stripe-events.js";
import { later } from "../../testing/time.js";
import { progress } from "../output.js";

// Three months of a small shop, played on the runner's clock. They end in an outage, so there is something to fix.

export const CATALOG = {
  "pack-100": { credits: { points: 100 } },
  "pack-500": { credits: { points: 500 }, expires: { days: 45 } },
  handbook: { entitlements: ["handbook"] },
  pro: { prices: ["price_pro"], credits: { points: 500 }, entitlements: ["pro"], expires: { periods: 1 } },
};

const PRICES_MINOR = { "pack-100": 1000, "pack-500": 4000, handbook: 2500 };
const [LAST_DAY, BUYERS] = [90, 7];
/** Every fourth day, and each of the last two weeks. */
const DAYS = Array.from({ length: LAST_DAY + 1 }, (_, day) => day).filter(
  (day) => day % 4 === 0 || day > LAST_DAY - 14,
);
/** Who subscribes on which day. */
const SUBSCRIBERS: Readonly<Record<number, string>> = { 0: "user_1", 20: "user_9" };
/** They hold user_9's second renewal, however long the months are, and no other. */
const isUnheard = (day: number): boolean => day >= 78 && day <= 84;
/** On these days, the sale of an earlier day is refunded. Each is over a month old. */
const LATE_REFUNDS: Readonly<Record<number, number>> = { 48: 8, 72: 32, 90: 48 };

const buyerDetails = (account: string | null): object => ({ email: `${account ?? "guest"}@example.com`, name: null });

interface Sale {
  readonly charge: Charge;
  readonly completed: StripeEvent<Session>;
  readonly events: StripeEvent<PaymentIntent | Session>[];
}

/** Stripe has it from now on, whether or not its events are sent. */
function saleOf(store: Store, sku: keyof typeof PRICES_MINOR, account: string | null, order: string): Sale {
  const intent = save(store, paymentIntent({ amount: PRICES_MINOR[sku] }));
  const session = checkoutSession({
    ...{ client_reference_id: account, payment_intent: intent.id, amount_total: intent.amount },
    metadata: { sku, order_id: order },
    customer_details: buyerDetails(account),
  });
  const completed = stripeEvent("checkout.session.completed", save(store, session));
  const events = [completed, stripeEvent("payment_intent.succeeded", intent)];
  return { charge: save(store, charge(intent)), completed, events };
}

function subscribe(store: Store, account: string): void {
  const params = {
    mode: "subscription",
    "line_items[0][price]": "price_pro",
    "subscription_data[metadata][account_id]": account,
  };
  payByCard(store, openSession(store, new URLSearchParams(params), { customer_details: buyerDetails(account) }));
}

export interface Backstage {
  readonly stripe: FakeStripe;
  /** While this is on, Stripe's events about a renewal's invoice and payment are lost. */
  loseInvoices(isOn: boolean): void;
  /** Takes the shop's own servers down. */
  beginOutage(): void;
}

export async function playHistory(runner: RunnerClient, backstage: Backstage): Promise<void> {
  const { store, catchUp } = backstage.stripe;
  const start = runner.now().getTime();
  // Not `deliver`, since the outage is meant to kill an event.
  const send = async (events: readonly TestEvent[]): Promise<void> => {
    for (const event of events) await runner.post(event).then(() => runner.settled(event.id));
  };
  let requests = 0;
  const use = async (account: string, route: string, body: object): Promise<void> => {
    const headers = { "idempotency-key": `${route}-${++requests}` };
    const request = { body: { unit: "points", reason: "render", ...body }, headers };
    const { status } = await runner.api("POST", `/v1/accounts/-/${route}?id=${account}`, request);
    // A buyer may have run out.
    if (status >= 300 && status !== 402) throw new Error(`The ${route} of ${account} got HTTP ${status}.`);
  };
  const charges = new Map<number | undefined, string>();

  for (const [turn, day] of DAYS.entries()) {
    progress(`Day ${day} of ${LAST_DAY}`);
    const today = later(start, { days: day, minutes: 1 + ((turn * 37) % 90) });
    const renewals = runningSubscriptions(store).map((each) => periodEndOf(each) * 1000);
    for (const time of [...renewals.filter((each) => each < today), today]) {
      await runner.advance(new Date(Math.max(time, runner.now().getTime()) + 60_000));
      backstage.loseInvoices(isUnheard(day));
      await catchUp();
    }
    backstage.loseInvoices(false);
    if (SUBSCRIBERS[day]) subscribe(store, SUBSCRIBERS[day]);
    await catchUp();

    const buyer = (position: number): string => `user_${1 + ((turn * 3 + position) % BUYERS)}`;
    const sell = (position: number): Sale => {
      const sku = (turn + position) % 4 === 1 ? "pack-500" : turn % 9 === 4 ? "handbook" : "pack-100";
      return saleOf(store, sku, buyer(position), `${1000 + turn * 10 + position}`);
    };
    const first = sell(0);
    const more = [1, 2].slice(0, day > LAST_DAY - 14 ? ((turn * turn) % 7) % 3 : 0).map(sell);
    await Promise.all([first, ...more].map(({ events }) => send(events)));

    charges.set(day, first.charge.id);
    const old = charges.get(LATE_REFUNDS[day]);
    if (old) refundPayment(store, new URLSearchParams({ charge: old }));
    if (turn % 5 === 1)
      refundPayment(store, new URLSearchParams({ charge: first.charge.id, amount: `${first.charge.amount / 2}` }));
    if (turn === 24)
      announce(store, "charge.dispute.created", dispute(save(store, { ...first.charge, disputed: true })));
    const gift = { amount: 200, reason: "Referred a friend", expiresAt: new Date(later(today, { days: 30 })) };
    await Promise.all([
      use("user_1", "spend", { amount: 20 + ((turn * 17) % 60) }),
      use(`user_${2 + (turn % (BUYERS - 1))}`, "spend", { amount: 15 + ((turn * 29) % 70) }),
      day > 20 && turn % 3 === 0 && use("user_9", "spend", { amount: 120 }),
      turn % 3 === 1 && use(buyer(1), "adjust", gift),
      turn % 5 === 1 && send([first.completed]),
      catchUp(),
    ]);
  }
  await use("user_1", "holds", { amount: 40, timeoutSeconds: 86_400 });
  await send(saleOf(store, "pack-500", null, "2001").events);
  // Only a comparison with Stripe finds this one.
  saleOf(store, "pack-100", "user_6", "2004");
  backstage.beginOutage();
  await Promise.all([
    send([saleOf(store, "handbook", "user_8", "2002").completed]),
    send(saleOf(store, "pack-100", "user_2", "2003").events),
  ]);
}
