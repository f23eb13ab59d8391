import { stripeEvent } from "../../lib/testing/stripe-events.js";
import {
  inPeriods,
  invoice,
  invoicePayment,
  subscription,
  subscriptionSession,
} from "../../lib/testing/stripe-subscriptions.js";
import { DAY, START, sale } from "../stories/cast.js";
import { CATALOG } from "../world.js";

// What support staff are asked about. It is dated from today, since a page tells what has ended by now.

export const NOW = Math.floor(Date.now() / 1000);
export const dateOf = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 10);

export const SHOP = {
  timeZone: "UTC",
  catalog: {
    ...CATALOG,
    pro: { ...CATALOG.pro, trialCredits: { points: 50 } },
    week: { credits: { points: 70 }, expires: { days: 7 } },
    pass: { entitlements: ["course"], accessDays: 30 },
  },
};

/** The sale `pi_N`, paid a minute ago. */
export const bought = (n, metadata, more) => sale({ n, time: NOW - START - 60, metadata, ...more });

/** The subscription `sub_NAME` of the account NAME. Its periods are 30 days long, and the first began `days` ago. */
export function subscriber(name, days = 0, fields = {}) {
  const start = (m) => NOW - 60 - days * DAY + m * 30 * DAY;
  const [customer, email] = [`cus_${name}`, `${name}@example.com`];
  const first = subscription("price_pro", {
    ...{ id: `sub_${name}`, created: start(0), customer, metadata: { account_id: name } },
    ...{ latest_invoice: `in_${name}_0`, ...fields },
  });
  return {
    start,
    email,
    /** The events of one period, by name. Only the first period has a Session. */
    period(m, billing) {
      const at = (type, object) => stripeEvent(type, object, { created: start(m) });
      const object = inPeriods(first, () => ({ start: start(m), end: start(m + 1) }));
      const bill = invoice(object, { id: `in_${name}_${m}`, created: start(m), customer_email: email, ...billing });
      const { succeeded, intent } = sale({
        ...{ n: `${name}_${m}`, time: start(m) - START, amount: bill.amount_paid, customer },
        intent: { receipt_email: email },
      });
      const session = subscriptionSession(object, bill, { id: `cs_${name}`, customer_details: { email } });
      return {
        ...(m === 0 && { session: at("checkout.session.completed", { ...session, created: start(0) }) }),
        state: at(`customer.subscription.${m === 0 ? "created" : "updated"}`, object),
        invoice: at("invoice.paid", bill),
        ...(bill.amount_paid > 0 && {
          payment: succeeded,
          link: at("invoice_payment.paid", invoicePayment(bill, intent)),
        }),
      };
    },
  };
}

export const without = (events, ...names) =>
  Object.entries(events).flatMap(([name, event]) => (names.includes(name) ? [] : event));
