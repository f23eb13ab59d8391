import { PRICES } from "./prices.js";
import { wireLine, wireOf, wirePrice } from "./wire.js";

function page(items, { starting_after: after, limit = 10 } = {}) {
  const start = items.findIndex(({ id }) => id === after) + 1;
  return { object: "list", data: items.slice(start, start + limit), has_more: start + limit < items.length };
}

/** As much of Stripe's SDK as reads the model's objects, as they stand now. `events()` lists those sent so far. */
export function readsOf(stripe, events, NotFound) {
  const listed = (kind, { invoice, customer, subscription, payment, payment_intent = payment?.payment_intent }) => {
    const isAskedFor = (each) =>
      each.kind === kind &&
      each.status !== "draft" &&
      (!invoice || (each.invoice ?? each.payment?.invoice)?.id === invoice) &&
      (!customer || each.customer.id === customer) &&
      (!subscription || each.subscription?.id === subscription) &&
      (!payment_intent || each.payment?.id === payment_intent);
    return [...stripe.objects.values()].filter(isAskedFor).reverse().map(wireOf);
  };
  const expanded = (object, [field, ...rest]) => {
    if (field === "payments") return { ...object, payments: page(listed("invoice_payment", { invoice: object.id })) };
    const inner = stripe.objects.has(object[field]) ? wireOf(stripe.objects.get(object[field])) : object[field];
    return inner ? { ...object, [field]: expanded(inner, rest) } : object;
  };
  const resource = (kind) => ({
    async retrieve(id, { expand = [] } = {}) {
      const object = stripe.objects.get(id);
      if (object?.kind !== kind) throw new NotFound(`No such ${kind}: ${id}`);
      return expand.map((path) => path.split(".")).reduce(expanded, wireOf(object));
    },
    list: async (query) => page(listed(kind, query), query),
  });
  const listItems = async (id, query) => {
    const { price, quantity } = stripe.objects.get(id).sale;
    return page([{ id: "li_1", object: "item", price: wirePrice(price), quantity }], query);
  };
  const listLines = async (id, query) => page(stripe.objects.get(id).lines.map(wireLine), query);
  const listEvents = async ({ types, created: { gte = 0, lte = Infinity }, ...query }) => {
    const isAskedFor = ({ type, created }) => created >= gte && created <= lte && (!types || types.includes(type));
    return structuredClone(page(events().filter(isAskedFor).reverse(), query));
  };
  return {
    checkout: { sessions: { ...resource("checkout.session"), listLineItems: listItems } },
    paymentIntents: resource("payment_intent"),
    charges: resource("charge"),
    refunds: resource("refund"),
    disputes: resource("dispute"),
    invoices: { ...resource("invoice"), listLineItems: listLines },
    invoicePayments: resource("invoice_payment"),
    creditNotes: resource("credit_note"),
    subscriptions: resource("subscription"),
    prices: { retrieve: async (id) => wirePrice(Object.values(PRICES).find((price) => price.id === id)) },
    events: { list: listEvents },
  };
}
