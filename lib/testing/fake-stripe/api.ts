import { type StripeObject, stripeObject } from "../stripe-events.js";
import type { Invoice } from "../stripe-subscriptions.js";
import { metadataAt } from "./params.js";
import { cancelPayment, confirmPayment, createPayment, refundPayment } from "./payments.js";
import { createLink, expireSession, lineItemsOf, openSession } from "./sales.js";
import { allOf, cartOf, objectIn, priceIn, Refusal, type Store, save } from "./store.js";

/** Each holds the objects that it is named for. */
const FOLDERS = [
  ...["checkout/sessions", "payment_intents", "payment_methods", "charges", "refunds", "disputes"],
  ...["customers", "subscriptions", "invoices", "invoice_payments"],
  // Always empty, so the sweeper has no event to recover, and the portal has no settings.
  ...["credit_notes", "events", "billing_portal/configurations"],
];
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

function openPortal(store: Store, params: URLSearchParams): object {
  const [customer, return_url] = [params.get("customer"), params.get("return_url")];
  if (!customer) throw new Refusal(400, "A portal session needs a `customer`.");
  const session = stripeObject("billing_portal.session", "bps");
  return save(store, { ...session, customer, return_url, url: `${store.url}/portal/${session.id}` });
}

function create(store: Store, request: ApiRequest): object {
  const { method, path, params } = request;
  const [, id = ""] = /\/((?:cs|pi)_\w+)\//.exec(path) ?? [];
  const posts: Record<string, () => object> = {
    "/v1/checkout/sessions": () => openSession(store, params),
    [`/v1/checkout/sessions/${id}/expire`]: () => expireSession(store, objectIn(store, "checkout.session", id)),
    "/v1/payment_links": () => createLink(store, params),
    "/v1/customers": () =>
      save(store, { ...stripeObject("customer", "cus"), metadata: metadataAt(params, "metadata") }),
    "/v1/payment_intents": () => createPayment(store, params),
    [`/v1/payment_intents/${id}/confirm`]: () => confirmPayment(store, objectIn(store, "payment_intent", id)),
    [`/v1/payment_intents/${id}/cancel`]: () => cancelPayment(store, objectIn(store, "payment_intent", id)),
    "/v1/refunds": () => refundPayment(store, params),
    "/v1/billing_portal/sessions": () => openPortal(store, params),
  };
  if (method !== "POST" || !posts[path]) throw unknown(request);
  return posts[path]();
}

function read(store: Store, request: ApiRequest): object {
  if (request.path === "/v1/account") return { id: "acct_fake", object: "account" };
  const [, sold] = /^\/v1\/checkout\/sessions\/(\w+)\/line_items$/.exec(request.path) ?? [];
  if (sold) return listOf(lineItemsOf(cartOf(store, objectIn(store, "checkout.session", sold))));
  const [, folder = "", id] = /^\/v1\/((?:checkout\/|billing_portal\/)?\w+)(?:\/([^/]+))?$/.exec(request.path) ?? [];
  if (folder === "prices") return id ? priceIn(store, decodeURIComponent(id)) : listOf([...store.prices.values()]);
  if (!FOLDERS.includes(folder)) throw unknown(request);
  const kind = folder.replace("/", ".").slice(0, -1);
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
