import { type KeyedSpend, spendSender } from "./spends.js";
import { type ClientOptions, PaidOnceError, type Sending, transport } from "./transport.js";
import type {
  AccountView,
  CheckoutView,
  EntriesView,
  EntryView,
  ErasureView,
  EventView,
  GiftView,
  HoldView,
  LinkView,
  PortalView,
  PurchasesView,
  PurchaseView,
  TopUpView,
} from "./views.js";

export { createReceiver, type Notification, type Receiver, type ReceiverOptions } from "./receiver.js";
export { type ClientErrorCode, type ClientOptions, PaidOnceError } from "./transport.js";
export type * from "./views.js";

export interface Spend {
  readonly unit: string;
  readonly amount: number;
  readonly reason?: string;
  /** Names the thing that is paid for, such as a job's id, so that the app's own retries count once too. */
  readonly idempotencyKey: string;
}

/** The amount is signed. */
export interface Adjustment extends Required<Spend> {
  /** For a positive amount: a Date, or a time with its zone. */
  readonly expiresAt?: Date | string;
  /**
   * For a positive amount: `paid` if the buyer paid for these credits outside Stripe.
   * @default "free"
   */
  readonly source?: "paid" | "free";
  /** What the whole amount cost, before tax, in the currency's minor unit. It needs `source: "paid"` and `currency`. */
  readonly priceMinor?: number;
  readonly currency?: string;
  /** The operator who makes it. */
  readonly by?: string;
}

export interface Return extends Pick<Spend, "reason" | "idempotencyKey"> {
  /** The key of a spend, or of a hold that was captured. */
  readonly spend: string;
  /** @default - all that is left of it */
  readonly amount?: number;
}

export interface NewHold extends Spend {
  /**
   * At most 7 days.
   * @default 3600
   */
  readonly timeoutSeconds?: number;
}

export interface GiftOptions {
  /** A Date, or a time with its zone. */
  readonly until?: Date | string;
  /** The operator who gives it. */
  readonly by?: string;
}

/** `balance` is what there was. It is absent when the key was first refused by release 0.1.0. */
export type NotEnough = { readonly ok: false; readonly balance?: number };
export type SpendResult = { readonly ok: true; readonly entry: EntryView } | NotEnough;
export type HoldResult = { readonly ok: true; readonly hold: HoldView } | NotEnough;

export interface Checkout {
  /** Leave it out, and the account has one payable Session for this product, or one for all plans. */
  readonly orderId?: string;
  /** Optional with `accounts: "customer"`, and for a plain order that is no subscription. */
  readonly account?: string;
  /** Leave it out for a plain order, which has `line_items` of its own in `session`. */
  readonly sku?: string;
  /** @default 1 */
  readonly quantity?: number;
  /** With `interval`, it chooses among the product's prices. The first that fits is sold. */
  readonly currency?: string;
  readonly interval?: "day" | "week" | "month" | "year" | "once";
  /** Keeps the buyer's card for automatic top-ups. */
  readonly saveCard?: boolean;
  /** Parameters of Stripe's call that creates a Checkout Session. */
  readonly session?: object;
}

export interface TopUp {
  readonly sku: string;
  /** One is bought when a spend or a capture leaves less than this, or when a spend or a hold is refused. */
  readonly below: number;
  /** The most top-ups in a calendar month. */
  readonly monthlyLimit: number;
  /** Needed if the product gives several units. */
  readonly unit?: string;
  /** Chooses among the product's prices. */
  readonly currency?: string;
}

export interface PageOptions {
  readonly limit?: number;
  readonly cursor?: string;
  readonly unit?: string;
  readonly kind?: EntryView["kind"];
  /** From this time on: a Date, or a time with its zone. */
  readonly since?: Date | string;
  /** Before this time. */
  readonly until?: Date | string;
}

export interface Client {
  account(id: string): Promise<AccountView>;
  entriesPage(account: string, page?: PageOptions): Promise<EntriesView>;
  /** Newest first, reading a page at a time. */
  entries(account: string, page?: PageOptions): AsyncGenerator<EntryView>;
  /** `ok` is false if the account had too little. Concurrent spends on one account are sent together. */
  spend(account: string, spend: Spend): Promise<SpendResult>;
  adjust(account: string, adjustment: Adjustment): Promise<EntryView>;
  /** Reserves credits for a job. `ok` is false if the account had too little. */
  hold(account: string, hold: NewHold): Promise<HoldResult>;
  /** Keeps this much of a hold, and gives the rest back. It throws `hold_ended` if the hold has ended otherwise. */
  capture(holdId: string, amount: number, options?: { readonly overdraw?: boolean }): Promise<HoldView>;
  /** Undoes a spend or a capture, and its credits keep their expiry. It throws `not_found` if the key took nothing. */
  returnSpend(account: string, giveBack: Return): Promise<EntryView>;
  /** Moves all that `account` has to `into`, for good. Its id then stands for that one. */
  merge(account: string, into: string): Promise<AccountView>;
  release(holdId: string): Promise<HoldView>;
  holdById(holdId: string): Promise<HoldView | undefined>;
  giveEntitlement(account: string, name: string, options?: GiftOptions): Promise<GiftView>;
  /** Takes back only what was given by hand. */
  takeEntitlementBack(account: string, name: string): Promise<GiftView>;
  link(account: string, customer: string): Promise<LinkView>;
  unlink(account: string, customer: string): Promise<LinkView>;
  /** By order, Session, PaymentIntent or invoice id. */
  purchase(id: string): Promise<PurchaseView | undefined>;
  /** A page of them, newest first, pending ones too. */
  purchases(account: string, page?: Pick<PageOptions, "limit" | "cursor">): Promise<PurchasesView>;
  /** Gives a guest's purchase to an account. It throws `already_owned` if it is another's. */
  claim(purchaseId: string, account: string): Promise<PurchaseView>;
  /** Ends what is left of a purchase's credits now, as if their time were up. */
  expire(purchaseId: string): Promise<PurchaseView>;
  /** Turns top-ups off, and begins to erase the account's personal details. Its balances and entries stay. */
  erase(account: string): Promise<ErasureView>;
  erasure(account: string): Promise<ErasureView | undefined>;
  event(id: string): Promise<EventView | undefined>;
  checkout(checkout: Checkout): Promise<CheckoutView>;
  syncCheckout(sessionId: string): Promise<PurchaseView>;
  /** Stripe's customer portal. `session` takes Stripe's own parameters, such as `flow_data`. */
  portal(account: string, options?: { readonly returnUrl?: string; readonly session?: object }): Promise<PortalView>;
  /** Turns automatic top-ups on, changes them, or renews them after a decline. It throws `no_saved_card`. */
  setTopUp(account: string, topUp: TopUp): Promise<TopUpView>;
  topUp(account: string): Promise<TopUpView>;
  stopTopUp(account: string): Promise<TopUpView>;
}

export function createClient(options: ClientOptions): Client {
  const send = transport(options);
  const sendSpend = spendSender(send, options.gatherSpends ?? true);
  const link =
    (method: string): Client["link"] =>
    async (id, customer) =>
      send(method, `${at("accounts", id, "/customers/-")}&customer=${encoded(customer, "customer")}`);

  const client: Client = {
    account: async (id) => send("GET", at("accounts", id)),
    entriesPage: async (id, page) => send("GET", paged(at("accounts", id, "/entries"), page)),
    async *entries(id, { cursor, ...page } = {}) {
      do {
        const { data, next } = await client.entriesPage(id, { ...page, cursor });
        yield* data;
        cursor = next ?? undefined;
      } while (cursor);
    },
    spend: async (id, spend) =>
      sendSpend(`id=${encoded(id, "id")}`, { ...spend, idempotencyKey: keyOf(spend) }).then(
        (entry) => ({ ok: true, entry }),
        notEnough,
      ),
    adjust: async (id, adjustment) => send("POST", at("accounts", id, "/adjust"), keyed(adjustment)),
    hold: async (id, hold) =>
      send<HoldView>("POST", at("accounts", id, "/holds"), keyed(hold)).then((hold) => ({ ok: true, hold }), notEnough),
    capture: async (id, amount, { overdraw } = {}) =>
      send("POST", at("holds", id, "/capture"), { body: { amount, overdraw } }),
    returnSpend: async (id, giveBack) => send("POST", at("accounts", id, "/returns"), keyed(giveBack)),
    merge: async (id, into) => send("POST", at("accounts", id, "/merge"), { body: { into } }),
    release: async (id) => send("POST", at("holds", id, "/release")),
    holdById: async (id) => send<HoldView>("GET", at("holds", id)).catch(notFound),
    giveEntitlement: async (id, name, body = {}) => send("PUT", giftAt(id, name), { body }),
    takeEntitlementBack: async (id, name) => send("DELETE", giftAt(id, name)),
    link: link("PUT"),
    unlink: link("DELETE"),
    purchase: async (id) => send<PurchaseView>("GET", at("purchases", id)).catch(notFound),
    purchases: async (id, page) => send("GET", paged(at("accounts", id, "/purchases"), page)),
    claim: async (id, account) => send("POST", at("purchases", id, "/claim"), { body: { account } }),
    expire: async (id) => send("POST", at("purchases", id, "/expire")),
    erase: async (id) => send("POST", at("accounts", id, "/erasure")),
    erasure: async (id) => send<ErasureView>("GET", at("accounts", id, "/erasure")).catch(notFound),
    event: async (id) => send<EventView>("GET", at("events", id)).catch(notFound),
    checkout: (body) => send("POST", "/v1/checkouts", { body }),
    syncCheckout: async (id) => send("POST", at("checkouts", id, "/sync")),
    portal: async (id, body = {}) => send("POST", at("accounts", id, "/portal"), { body }),
    setTopUp: async (id, body) => send("PUT", at("accounts", id, "/top-up"), { body }),
    topUp: async (id) => send("GET", at("accounts", id, "/top-up")),
    stopTopUp: async (id) => send("DELETE", at("accounts", id, "/top-up")),
  };
  return client;
}

/** The id goes in the query, where neither `fetch` nor API Gateway reads anything into a `/`, `?`, `%` or `..`. */
function at(collection: string, id: string, rest = ""): string {
  return `/v1/${collection}/-${rest}?id=${encoded(id, "id")}`;
}

function paged(path: string, { limit, cursor, unit, kind, since, until }: PageOptions = {}): string {
  const given = Object.entries({ unit, kind, since, until, limit, cursor }).filter(([, value]) => value || value === 0);
  const texts = given.map(([name, value]) => [name, typeof value === "object" ? value.toISOString() : `${value}`]);
  return [path, `${new URLSearchParams(Object.fromEntries(texts))}`].filter(Boolean).join("&");
}

function giftAt(account: string, name: string): string {
  return `${at("accounts", account, "/entitlements/-")}&name=${encoded(name, "name")}`;
}

function notEnough(error: unknown): NotEnough {
  if (error instanceof PaidOnceError && error.code === "not_enough") return { ok: false, balance: error.balance };
  throw error;
}

/** Without this check, an id that is missing would be the account "undefined". */
function encoded(id: unknown, what: string): string {
  if (typeof id === "string" && id !== "" && !/\p{Surrogate}/u.test(id)) return encodeURIComponent(id);
  throw new PaidOnceError("invalid_request", `The ${what} must be text, and not empty.`);
}

function keyed({ idempotencyKey, ...body }: KeyedSpend): Sending {
  return { body, headers: { "idempotency-key": keyOf({ idempotencyKey }) } };
}

function keyOf({ idempotencyKey }: KeyedSpend): string {
  if (typeof idempotencyKey === "string" && /^[ -~]+$/.test(idempotencyKey.trim())) return idempotencyKey.trim();
  throw new PaidOnceError("invalid_request", "idempotencyKey must be printable ASCII. Percent-encode other text.");
}

function notFound(error: unknown): undefined {
  if (error instanceof PaidOnceError && error.code === "not_found") return undefined;
  throw error;
}
