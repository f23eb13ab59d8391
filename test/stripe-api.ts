import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

// A stand-in for the part of Stripe's API that paidonce reads. Point the real client at its `url`.

const KINDS = {
  "checkout/sessions": "checkout.session",
  payment_intents: "payment_intent",
  charges: "charge",
  refunds: "refund",
  disputes: "dispute",
  invoices: "invoice",
  invoice_payments: "invoice_payment",
  subscriptions: "subscription",
  subscription_items: "subscription_item",
  subscription_schedules: "subscription_schedule",
  events: "event",
  prices: "price",
  customers: "customer",
  credit_notes: "credit_note",
};

/** The filters that each list takes. Any other is refused, as Stripe does. */
const FILTERS = {
  "checkout.session": ["payment_intent", "subscription", "customer", "status", "customer_details[email]"],
  payment_intent: ["customer"],
  customer: ["email"],
  subscription: ["customer", "status"],
  charge: ["payment_intent", "customer"],
  refund: ["payment_intent", "charge"],
  dispute: ["payment_intent", "charge"],
  invoice: ["subscription", "customer", "status"],
  invoice_payment: ["invoice", "payment[type]", "payment[payment_intent]", "status"],
  subscription_item: ["subscription"],
  credit_note: ["invoice"],
};

const refusal = (status, message, more) => ({
  status,
  body: { error: { type: status >= 500 ? "api_error" : "invalid_request_error", message, ...more } },
});

function page(items, query) {
  const start = items.findIndex(({ id }) => id === query.get("starting_after")) + 1;
  const end = start + Math.min(100, Number(query.get("limit") ?? 10));
  return { status: 200, body: { object: "list", data: items.slice(start, end), has_more: end < items.length } };
}

/** Starts a stand-in that lasts until the test ends. Call it inside a test. */
export async function startStripeApi() {
  const objects = new Map();
  const sublists = new Map();
  const calls = [];
  const faults = [];
  const stalls = [];

  function expanded(object, [field, ...rest]) {
    if (field === "payments" && object.object === "invoice") {
      return { ...object, payments: list("invoice_payment", new URLSearchParams({ invoice: object.id })).body };
    }
    const inner = field && (objects.get(object[field]) ?? object[field]);
    return inner && typeof inner === "object" ? { ...object, [field]: expanded(inner, rest) } : object;
  }

  function list(kind, query) {
    const filters = [...query].filter(
      ([name, value]) => !/^(limit|starting_after|expand|created|types)/.test(name) && value !== "all",
    );
    const unknown = filters.find(([name]) => !FILTERS[kind]?.includes(name));
    if (unknown) return refusal(400, `Received unknown parameter: ${unknown[0]}`, { code: "parameter_unknown" });
    // An invoice in today's shape names its subscription further in.
    const at = (object, name) =>
      name.match(/\w+/g).reduce((each, field) => each?.[field], object) ?? object.parent?.subscription_details?.[name];
    const matches = (object) => object.object === kind && filters.every(([name, value]) => at(object, name) === value);
    const [from, to] = [query.get("created[gte]") ?? 0, query.get("created[lt]") ?? Infinity];
    const isListed = ({ created = 0, status }) =>
      created >= from && created < to && (kind !== "subscription" || query.has("status") || status !== "canceled");
    const paths = [...query].filter(([name]) => name.startsWith("expand")).map(([, path]) => path.split(".").slice(1));
    const found = [...objects.values()].filter(matches).filter(isListed).reverse();
    return page(
      found.map((object) => paths.reduce(expanded, object)),
      query,
    );
  }

  function answer(method, { pathname, searchParams: query }) {
    const [, folder, id, sublist] = /^\/v1\/((?:checkout\/)?\w+)(?:\/([^/]+))?(\/\w+)?$/.exec(pathname) ?? [];
    const kind = method === "GET" && KINDS[folder];
    if (!kind) return refusal(404, `Unrecognized request URL (${method}: ${pathname}).`);
    if (id === undefined) return list(kind, query);
    const object = objects.get(decodeURIComponent(id));
    if (object?.object !== kind) return refusal(404, `No such ${kind}: '${id}'`, { code: "resource_missing" });
    if (sublist) return page(sublists.get(object.id) ?? object.lines?.data ?? [], query);
    const paths = [...query].filter(([name]) => name.startsWith("expand")).map(([, path]) => path.split("."));
    return { status: 200, body: paths.reduce(expanded, object) };
  }

  const server = createServer(async (request, response) => {
    const url = new URL(request.url, "http://127.0.0.1");
    calls.push(url.pathname);
    const fault = faults.find(({ times, path }) => times > 0 && url.pathname.startsWith(path));
    if (fault) fault.times--;
    if (fault?.status === "drop") return request.socket.destroy();
    // The answer is fixed before the stall, so it can be out of date when it arrives.
    const { status, body } = fault
      ? refusal(fault.status, fault.message, { code: fault.code })
      : answer(request.method, url);
    const text = JSON.stringify(body);
    await stalls.shift()?.();
    return response.writeHead(status, { "content-type": "application/json", ...fault?.headers }).end(text);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    /** The path of each request so far. */
    calls,
    /** What Stripe holds from now on. Of a snapshot event, it takes the object. */
    holds(...list) {
      for (const each of list.flat()) {
        const object = each.object === "event" ? each.data.object : each;
        objects.set(object.id, structuredClone(object));
      }
    },
    /** Puts events in Stripe's list of them. */
    lists(...events) {
      for (const event of events) objects.set(event.id, event);
    },
    /** All of a Session's line items, or of an invoice's lines. */
    holdsLines(object, lines) {
      sublists.set(object.id, lines);
    },
    /**
     * Answers the next requests with this status, or with "drop" closes their connections. The client tries a drop, a
     * 409 and a 5xx a second time by itself.
     */
    fail(status, { times = Infinity, path = "/", message = "Refused by the test.", code, headers } = {}) {
      faults.push({ status, times, path, message, code, headers });
    },
    recover() {
      faults.length = 0;
    },
    /** Holds back the answer to the next request, as it was when `reached` resolved, until `release` is called. */
    stall() {
      let release;
      const released = new Promise((resolve) => {
        release = resolve;
      });
      const reached = new Promise((resolve) => {
        stalls.push(() => {
          resolve();
          return released;
        });
      });
      return { reached, release };
    },
  };
}
