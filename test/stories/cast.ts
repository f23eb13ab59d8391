import {
  charge,
  checkoutSession,
  dispute,
  paymentIntent,
  refund,
  stripeEvent,
} from "../../lib/testing/stripe-events.js";
import { invoice, invoicePayment, subscription, subscriptionSession } from "../../lib/testing/stripe-subscriptions.js";

// Sales and subscriptions, with the events that Stripe sends about them. Times are seconds after START.

export const START = Date.parse("2025-06-01T00:00:00Z") / 1000;
export const DAY = 86_400;
export const PACK = { sku: "pack-100", account_id: "ann" };
export const BUNDLE = { sku: "bundle", account_id: "ann" };

export const at = (seconds, type, object, fields) => stripeEvent(type, object, { created: START + seconds, ...fields });
export const instant = (seconds) => new Date((START + seconds) * 1000).toISOString();

/** The Session `cs_N`, its PaymentIntent `pi_N` and its Charge `ch_N`. `metadata` goes on the first two. */
export function sale({
  n = 1,
  time = 0,
  metadata = {},
  amount = 1000,
  currency = "usd",
  customer = null,
  ...own
} = {}) {
  const common = { created: START + time, currency, customer, metadata };
  const intent = paymentIntent({ ...common, id: `pi_${n}`, latest_charge: `ch_${n}`, amount, ...own.intent });
  const ids = { id: `cs_${n}`, payment_intent: intent.id };
  const session = checkoutSession({ ...common, ...ids, amount_total: amount, ...own.session });
  const paid = charge(intent);
  const ofSession = (type, seconds, fields) =>
    at(time + seconds, `checkout.session.${type}`, { ...session, ...fields });
  const ofIntent = (type, seconds, fields) => at(time + seconds, `payment_intent.${type}`, { ...intent, ...fields });
  const ofCharge = (type, seconds, fields) => at(time + seconds, `charge.${type}`, { ...paid, ...fields });
  return {
    session,
    intent,
    charge: paid,
    ofSession,
    ofIntent,
    ofCharge,
    completed: ofSession("completed", 1),
    succeeded: ofIntent("succeeded", 0),
    unpaid: (type, seconds, status, fields) => ofIntent(type, seconds, { status, amount_received: 0, ...fields }),
    /** `charge.refunded`, with its running total. */
    total: (seconds, amount_refunded) => ofCharge("refunded", seconds, { amount_refunded }),
    refund(seconds, amount, status = "succeeded", name = "a") {
      const type = { failed: "failed", canceled: "updated" }[status] ?? "created";
      return at(time + seconds, `refund.${type}`, refund(paid, { id: `re_${n}${name}`, amount, status }));
    },
    dispute(seconds, type, status, fields) {
      return at(time + seconds, `charge.dispute.${type}`, dispute(paid, { id: `dp_${n}`, status, ...fields }));
    },
  };
}

/** The subscription `sub_N`, of the customer `cus_1`. */
export function plan(prices = "price_pro", { n = 1, metadata = { account_id: "ann" } } = {}) {
  const fields = { id: `sub_${n}`, created: START + n, customer: "cus_1", metadata };
  const object = subscription(prices, fields);
  return {
    object,
    is: (seconds, type, status, more) => at(seconds, `customer.subscription.${type}`, { ...object, status, ...more }),
    changedTo: (seconds, other) => at(seconds, "customer.subscription.updated", subscription(other, fields)),
    /** The paid invoice `in_N_M`, its payment `pi_N_M` and the link between them. */
    month(m, more) {
      const time = m * 30 * DAY;
      const bill = invoice(object, { id: `in_${n}_${m}`, created: START + time, ...more });
      const payment = sale({ n: `${n}_${m}`, time, amount: bill.amount_paid, customer: "cus_1" });
      return {
        ...payment,
        invoice: bill,
        paid: at(time, "invoice.paid", bill),
        link: at(time, "invoice_payment.paid", invoicePayment(bill, payment.intent)),
        signup: (session, type = "completed") =>
          at(time + 1, `checkout.session.${type}`, subscriptionSession(object, bill, { id: `cs_${n}`, ...session })),
      };
    },
  };
}
