import type * as v from "valibot";
import { adjustBody, pageQuery, spendBody } from "../api/accounts.js";
import { checkoutBody } from "../api/checkout-body.js";
import { giftBody } from "../api/gifts.js";
import { captureBody, holdBody, releaseBody } from "../api/holds.js";
import { keysBody } from "../api/keys.js";
import type { ErrorCode } from "../api/views.js";
import type { ANSWERS } from "./answers.js";

/** What a route's code does not say in a form that can be read. */
export interface Operation {
  readonly id: string;
  readonly summary: string;
  /** The very schemas that the route checks a request with. */
  readonly body?: v.GenericSchema;
  readonly bodyIsOptional?: boolean;
  readonly query?: v.ObjectEntries;
  /** It needs an Idempotency-Key. */
  readonly keyed?: boolean;
  readonly answer: keyof typeof ANSWERS;
  /** Beyond those that any route can give. */
  readonly errors?: readonly ErrorCode[];
}

export const STATUS_OF: Readonly<Record<ErrorCode, number>> = {
  invalid_request: 400,
  unknown_sku: 400,
  stripe_refused: 400,
  unauthorized: 401,
  not_enough: 402,
  forbidden: 403,
  not_found: 404,
  no_such_route: 404,
  method_not_allowed: 405,
  key_reused: 409,
  hold_ended: 409,
  links_unused: 409,
  order_paid: 409,
  order_changed: 409,
  payment_pending: 409,
  too_large: 413,
  no_api_key: 501,
  bad_api_key: 501,
  checkout_busy: 503,
  stripe_unavailable: 503,
  unavailable: 503,
};

const OF_STRIPE = ["no_api_key", "bad_api_key", "stripe_unavailable"] as const;

export const OPERATIONS: Readonly<Record<string, Operation>> = {
  "GET /v1/accounts/{id}": {
    id: "getAccount",
    summary: "Read balances, entitlements and subscriptions. An unknown account is empty",
    answer: "Account",
  },
  "GET /v1/accounts/{id}/entries": {
    id: "listEntries",
    summary: "Read a page of the account's ledger",
    query: pageQuery.entries,
    answer: "Entries",
  },
  "POST /v1/accounts/{id}/spend": {
    id: "spend",
    summary: "Take credits, if there are enough",
    body: spendBody,
    keyed: true,
    answer: "Entry",
    errors: ["not_enough"],
  },
  "POST /v1/accounts/{id}/adjust": {
    id: "adjust",
    summary: "Add or remove credits",
    body: adjustBody,
    keyed: true,
    answer: "Entry",
  },
  "POST /v1/accounts/{id}/holds": {
    id: "createHold",
    summary: "Set credits aside for work whose cost is not known yet",
    body: holdBody,
    keyed: true,
    answer: "Hold",
    errors: ["not_enough"],
  },
  "GET /v1/holds/{id}": { id: "getHold", summary: "Read a hold", answer: "Hold", errors: ["not_found"] },
  "POST /v1/holds/{id}/capture": {
    id: "captureHold",
    summary: "Keep this much of a hold, and give back the rest",
    body: captureBody,
    answer: "Hold",
    errors: ["not_found", "hold_ended"],
  },
  "POST /v1/holds/{id}/release": {
    id: "releaseHold",
    summary: "Give back all of a hold",
    body: releaseBody,
    bodyIsOptional: true,
    answer: "Hold",
    errors: ["not_found", "hold_ended"],
  },
  "PUT /v1/accounts/{id}/entitlements/{name}": {
    id: "giveEntitlement",
    summary: "Give an entitlement by hand",
    body: giftBody,
    bodyIsOptional: true,
    answer: "Gift",
  },
  "DELETE /v1/accounts/{id}/entitlements/{name}": {
    id: "takeEntitlementBack",
    summary: "Take back an entitlement that was given by hand",
    answer: "Gift",
  },
  "PUT /v1/accounts/{id}/customers/{customer}": {
    id: "linkCustomer",
    summary: "Link a Stripe customer to the account",
    answer: "Link",
    errors: ["links_unused"],
  },
  "DELETE /v1/accounts/{id}/customers/{customer}": {
    id: "unlinkCustomer",
    summary: "Unlink a Stripe customer from the account",
    answer: "Link",
    errors: ["links_unused"],
  },
  "GET /v1/purchases/{id}": {
    id: "getPurchase",
    summary: "Read a purchase by its order, Session, PaymentIntent or invoice id",
    answer: "Purchase",
    errors: ["not_found"],
  },
  "GET /v1/events/{id}": {
    id: "getEvent",
    summary: "Read what became of a Stripe event",
    answer: "Event",
    errors: ["not_found"],
  },
  "POST /v1/checkouts": {
    id: "openCheckout",
    summary: "Get the order's one payable Checkout Session",
    body: checkoutBody,
    answer: "Checkout",
    errors: [
      "unknown_sku",
      "stripe_refused",
      "order_paid",
      "order_changed",
      "payment_pending",
      "checkout_busy",
      ...OF_STRIPE,
    ],
  },
  "POST /v1/checkouts/{id}/sync": {
    id: "syncCheckout",
    summary: "Read a Checkout Session from Stripe and apply it now",
    answer: "Purchase",
    errors: ["not_found", ...OF_STRIPE],
  },
  "POST /v1/keys": {
    id: "markKeysUsed",
    summary: "Mark handlers' effects as already given",
    body: keysBody,
    answer: "MarkedKeys",
  },
};
