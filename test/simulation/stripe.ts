import { StripeNotFoundError, StripeUnavailableError } from "../../lib/stripe/client.js";
import { PLANS } from "./shop.js";

const PRICES = Object.values(PLANS).flat();

/** A `CallStripe` that answers with the objects as they stand at the simulated moment. */
export function stripeOf({ scheduler, gate, count }, timeline) {
  const changes = timeline.served();
  const soFar = () => changes.filter(({ atMs }) => atMs <= scheduler.now);
  const objects = () => new Map(soFar().map(({ event, object }) => [object.id, event?.data.object ?? object]));
  const page = (items, { starting_after: after, limit = 10 } = {}) => {
    const start = items.findIndex(({ id }) => id === after) + 1;
    return { object: "list", data: items.slice(start, start + limit), has_more: start + limit < items.length };
  };
  const expanded = (object, [field, ...rest]) => {
    const inner = field && (objects().get(object[field]) ?? object[field]);
    return inner ? { ...object, [field]: expanded(inner, rest) } : object;
  };
  const resource = (kind) => ({
    retrieve(id, { expand = [] } = {}) {
      const object = objects().get(id);
      if (object?.object !== kind) throw new StripeNotFoundError(`No such ${kind}: ${id}`);
      return expand.map((path) => path.split(".")).reduce(expanded, object);
    },
    list(query) {
      const paymentOf = (each) => each.payment_intent ?? each.payment?.payment_intent;
      const isAskedFor = (each) =>
        query.invoice ? each.invoice === query.invoice : paymentOf(each) === paymentOf(query);
      const matches = (each) => each.object === kind && isAskedFor(each);
      return page([...objects().values()].filter(matches).reverse(), query);
    },
  });
  const listEvents = ({ types, created, ...query }) => {
    const events = soFar().flatMap(({ event }) => (event?.type ? event : []));
    const inRange = (seconds) => seconds >= (created.gte ?? 0) && seconds <= (created.lte ?? Infinity);
    return page(
      events.filter((event) => inRange(event.created) && (!types || types.includes(event.type))).reverse(),
      query,
    );
  };
  const api = {
    checkout: {
      sessions: { ...resource("checkout.session"), listLineItems: (id, query) => page(timeline.lineItems[id], query) },
    },
    paymentIntents: resource("payment_intent"),
    charges: resource("charge"),
    refunds: resource("refund"),
    disputes: resource("dispute"),
    invoices: resource("invoice"),
    invoicePayments: resource("invoice_payment"),
    creditNotes: resource("credit_note"),
    prices: { retrieve: (id) => PRICES.find((price) => price.id === id) },
    subscriptions: resource("subscription"),
    events: { list: listEvents },
  };

  return async (what, call) => {
    try {
      return await gate.pass({ kind: "stripe", label: what }, async () => {
        count(`Stripe was asked to ${what.replace(/( of)? \w+_\w+$/, "")}`);
        return structuredClone(await call(api));
      });
    } catch (error) {
      throw error.injected ? new StripeUnavailableError(`Could not ${what}.`) : error;
    }
  };
}
