import { type StripeObject, stripeObject } from "../stripe-events.js";
import type { Invoice } from "../stripe-subscriptions.js";
import { metadataAt } from "./params.js";
import { cancelPayment, confirmPayment, createPayment, refundPayment } from "./payments.js";
import { createLink, expireSession, lineItemsOf, openSession } from "./sales.js";
import { allOf, objectIn, priceIn, Refusal, requestOf, type Store, save } from "./store.js";

const KINDS = new Map([
  ["checkout/sessions", "checkout.session"],
  ["payment_intents", "payment_intent"],
  ["payment_methods", "payment_method"],
  ["subscriptions", "subscription"],
  ["invoices", "invoice"],
  ["invoice_payments", "invoice_payment"],
  ["customers", "customer"],
  ["charges", "charge"],
  ["refunds", "refund"],
  ["disputes", "dispute"],
  // Always empty, so the sweeper has no event to recover.
  ["credit_notes", "credit_note"],
  ["events", "event"],
  // The portal has no settings.
  ["billing_portal/configurations", "billing_portal.configuration"],
]);
const FILTERS = [
  ...["customer", "subscription", "invoice", "charge", "payment_intent", "payment[payment_intent]"],
  ...["type", "status", "email", "customer_details[email]"],
];

export interface ApiRequest {
  readonly method: string;
  readonly path: string;
  readonly params: URLSearchParams;
  readonly idempotencyKey: string | undefined;
}

/** The part of Stripe's API that an app and paidonce need for Checkout, the portal and a saved card. */
export function apiOn(store: Store): (request: ApiRequest) => object {
  const answered = new Map<string, { readonly asked: string; readonly answer: object }>();
  return (request) => {
    const { method, path, params, idempotencyKey: key } = request;
    if (method === "GET") return read(store, request);
    const asked = `${method} ${path}?${params}`;
    const first = (key && answered.get(key)) || { asked, answer: create(store, request) };
    if (first.asked !== asked) throw new Refusal(400, "This key was used with other parameters.", "idempotency_error");
    if (key) answered.set(key, first);
    return first.answer;
  };
}

function unknown({ method, path }: ApiRequest): Refusal {
  return new Refusal(400, `The fake Stripe has no ${method} ${path}. Use a Stripe sandbox for that.`);
}

function create(store: Store, request: ApiRequest): object {
  const { method, path, params } = request;
  const [, id = ""] = /\/((?:cs|pi)_\w+)\//.exec(path) ?? [];
  switch (`${method} ${id ? path.replace(id, "ID") : path}`) {
    case "POST /v1/checkout/sessions":
      return openSession(store, params);
    case "POST /v1/checkout/sessions/ID/expire":
      return expireSession(store, objectIn(store, "checkout.session", id));
    case "POST /v1/payment_links":
      return createLink(store, params);
    case "POST /v1/customers":
      return save(store, { ...stripeObject("customer", "cus"), metadata: metadataAt(params, "metadata") });
    case "POST /v1/payment_intents":
      return createPayment(store, params);
    case "POST /v1/payment_intents/ID/confirm":
      return confirmPayment(store, objectIn(store, "payment_intent", id));
    case "POST /v1/payment_intents/ID/cancel":
      return cancelPayment(store, objectIn(store, "payment_intent", id));
    case "POST /v1/refunds":
      return refundPayment(store, params);
    case "POST /v1/billing_portal/sessions": {
      const [customer, return_url] = [params.get("customer"), params.get("return_url")];
      if (!customer) throw new Refusal(400, "A portal session needs a `customer`.");
      const session = stripeObject("billing_portal.session", "bps");
      return save(store, { ...session, customer, return_url, url: `${store.url}/portal/${session.id}` });
    }
    default:
      throw unknown(request);
  }
}

function read(store: Store, request: ApiRequest): object {
  if (request.path === "/v1/account") return { id: "acct_fake", object: "account" };
  const [, sold] = /^\/v1\/checkout\/sessions\/(\w+)\/line_items$/.exec(request.path) ?? [];
  if (sold) return listOf(lineItemsOf(store, requestOf(store, objectIn(store, "checkout.session", sold))));
  const [, folder = "", id] = /^\/v1\/((?:checkout\/|billing_portal\/)?\w+)(?:\/([^/]+))?$/.exec(request.path) ?? [];
  if (folder === "prices") return id ? priceIn(store, decodeURIComponent(id)) : listOf([...store.prices.values()]);
  const kind = KINDS.get(folder);
  if (!kind) throw unknown(request);
  const params = [...request.params];
  if (id) {
    const fields = params.filter(([name]) => name.startsWith("expand[")).map(([, path]) => path.split("."));
    return fields.reduce((object, path) => expanded(store, object, path), objectIn(store, kind, id));
  }
  const filters = params.filter(([name, value]) => FILTERS.includes(name) && value !== "all");
  const data = allOf(store, kind).filter((object) => filters.every(([name, value]) => fieldOf(object, name) === value));
  return listOf(data.reverse());
}

/** Stripe's parameters name an inner field as `outer[inner]`. */
function fieldOf(object: StripeObject, name: string): unknown {
  if (name === "subscription" && object.object === "invoice") {
    return (object as Invoice).parent?.subscription_details.subscription;
  }
  const [outer = "", inner] = name.split(/[[\]]/);
  return inner ? (object[outer] as Record<string, unknown> | undefined)?.[inner] : object[outer];
}

function listOf(data: readonly object[]): object {
  return { object: "list", data, has_more: false };
}

function expanded(store: Store, object: StripeObject, [field, ...rest]: readonly string[]): StripeObject {
  const value = field && (object[field] as StripeObject | string | null);
  const inner = typeof value === "string" ? store.objects.get(value) : value;
  return field && inner ? { ...object, [field]: expanded(store, inner, rest) } : object;
}
