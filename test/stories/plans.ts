import { invoice, invoiceLine, invoicePayment, subscription } from "../../lib/testing/stripe-subscriptions.js";
import { at, START, sale } from "./cast.js";

// Subscriptions whose lines have periods. Times are seconds after START, as everywhere in the stories.

const first = new Date(START * 1000);
export const month = (count) => Date.UTC(first.getUTCFullYear(), first.getUTCMonth() + count) / 1000 - START;
export const HALFWAY = month(1) / 2;

/** What a line bills: a price, its amount for the whole period, and the period. */
export const PRO = { price: "price_pro", amount: 3000, from: 0, to: month(1) };
export const TEAM = { ...PRO, price: "price_team", amount: 12_000 };
export const YEARLY = { price: "price_pro_year", amount: 30_000, from: 0, to: month(12) };
export const renewed = (billed, count = 1) => ({ ...billed, from: month(count), to: month(count + 1) });

/** The prorations for the rest of a period. */
export function remaining({ from, to, amount, ...billed }, since) {
  return { ...billed, amount: Math.round((amount * (to - since)) / (to - from)), from: since, to, proration: true };
}
export const unused = (billed, since) => ({ ...remaining(billed, since), amount: -remaining(billed, since).amount });

export function priceObject(id) {
  const recurring = { interval: id.includes("_year") ? "year" : "month", interval_count: 1 };
  const unit_amount = id === "price_hobby" ? 0 : 3000;
  return { id, object: "price", product: id.replace("price_", "prod_").replace(/_v\d$/, ""), recurring, unit_amount };
}

function lineOf({ price, from, to, ...options }) {
  const pricing = { type: "price_details", price_details: { price, product: priceObject(price).product } };
  return { ...invoiceLine(price, options), pricing, period: { start: START + from, end: START + to } };
}

/** The subscription `sub_1`, which is ann's. */
export function subscriber(fields = {}) {
  const objectOn = ({ price, quantity = 1, from, to }, more) => {
    const object = subscription(
      { [price]: quantity },
      { id: "sub_1", created: START, customer: "cus_1", metadata: { account_id: "ann" }, ...fields, ...more },
    );
    const period = { current_period_start: START + from, current_period_end: START + to };
    return {
      ...object,
      items: { ...object.items, data: [{ ...object.items.data[0], id: "si_1", price: priceObject(price), ...period }] },
    };
  };
  return {
    objectOn,
    created: (billed, more) => at(billed.from, "customer.subscription.created", objectOn(billed, more)),
    updated(seconds, billed, more, former) {
      const event = at(seconds, "customer.subscription.updated", objectOn(billed, more));
      return former
        ? { ...event, data: { ...event.data, previous_attributes: { items: objectOn(former).items } } }
        : event;
    },
    /** The invoice `in_N`, its payment `pi_N` and the link between them. */
    bill(n, seconds, lines, more) {
      const object = invoice(objectOn(PRO), {
        id: `in_${n}`,
        created: START + seconds,
        lines: lines.map(lineOf),
        ...more,
      });
      const payment = sale({ n, time: seconds, amount: object.amount_paid, customer: "cus_1" });
      return {
        ...payment,
        invoice: object,
        paid: at(seconds, "invoice.paid", object),
        link: at(seconds, "invoice_payment.paid", invoicePayment(object, payment.intent)),
      };
    },
  };
}

export const FROM_BALANCE = { amount_paid: 0, amount_due: 0 };

/** A credit note on a paid invoice. `refunded` of it goes back to the card, and the rest to the customer's balance. */
export function creditNote(seconds, invoiceId, amount, { refunded = 0, type = "created", ...fields } = {}) {
  const refunds = refunded ? [{ amount_refunded: refunded, refund: "re_1a" }] : [];
  const amounts = { amount, pre_payment_amount: 0, post_payment_amount: amount, refunds };
  const status = type === "voided" ? "void" : "issued";
  const note = {
    id: "cn_1",
    object: "credit_note",
    created: START,
    invoice: invoiceId,
    type: "post_payment",
    status,
    ...amounts,
  };
  return at(seconds, `credit_note.${type}`, { ...note, ...fields });
}
