import type { PurchaseData, SubscriptionDetails } from "../config/notices.js";

// What the routes answer. Types only, so that the client can share them and import nothing.

export interface AccountView {
  readonly id: string;
  /** What can be spent. */
  readonly balances: Readonly<Record<string, number>>;
  /** What open holds have taken out of the balances. */
  readonly held: Readonly<Record<string, number>>;
  /** The part of the balances that will expire, soonest first. A subscription's grace is not included. */
  readonly expiring: readonly { readonly unit: string; readonly amount: number; readonly expiresAt: string }[];
  readonly entitlements: readonly string[];
  readonly subscriptions: readonly ({ readonly id: string; readonly status: string } & SubscriptionDetails)[];
}

export interface EntryView {
  readonly key: string;
  readonly kind:
    | "purchase"
    | "reversal"
    | "correction"
    | "bonus"
    | "spend"
    | "hold"
    | "release"
    | "adjustment"
    | "expiry";
  readonly unit: string;
  readonly amount: number;
  readonly reason: string;
  readonly purchaseId: string | null;
  readonly eventId: string | null;
  readonly holdId: string | null;
  /** The operator who made an adjustment. */
  readonly by: string | null;
  readonly createdAt: string;
}

export interface HoldView {
  readonly id: string;
  readonly account: string;
  readonly unit: string;
  readonly amount: number;
  readonly reason: string;
  readonly state: "open" | "captured" | "released" | "timed_out";
  readonly captured: number;
  readonly createdAt: string;
  readonly timesOutAt: string;
  readonly endedAt: string | null;
}

/** An entitlement given by hand. The account may also have it from a purchase or a subscription. */
export interface GiftView {
  readonly account: string;
  readonly entitlement: string;
  readonly given: boolean;
  readonly until: string | null;
}

export interface EntriesView {
  /** Newest first. */
  readonly data: readonly EntryView[];
  readonly next: string | null;
}

export type WaitingForView = "account" | "sku" | "quantity" | "api_key" | "interval" | "payment" | null;

export interface PurchaseView extends Omit<PurchaseData, "account" | "version"> {
  readonly account: string | null;
  readonly paidAt: string | null;
  readonly waitingFor: WaitingForView;
  /** The fields on which the Session's metadata, the PaymentIntent's and the line items disagree. */
  readonly contradictions: readonly string[];
  /** A refund's or a dispute's state rests on a tie between two events, and there was no API key to ask Stripe with. */
  readonly unconfirmed: boolean;
  /** An operator has withdrawn it, so it gives nothing whatever its `status`. */
  readonly voided: boolean;
}

export interface EventView {
  readonly id: string;
  readonly type: string;
  readonly objectId: string | null;
  readonly state: "received" | "processing" | "retrying" | "waiting" | "processed" | "dead";
  readonly outcome: "applied" | "unchanged" | "unmatched" | "ignored" | null;
  readonly deliveries: number;
  readonly attempts: number;
  readonly account: string | null;
  readonly orderId: string | null;
  readonly waitingFor: WaitingForView;
  /** Why it waits, and what ends the wait. */
  readonly advice: string | null;
  readonly lastError: {
    readonly class: string;
    readonly message: string;
    /** What your handler threw. */
    readonly detail?: string;
    readonly at: string;
  } | null;
  readonly receivedAt: string;
  readonly processedAt: string | null;
}

export interface LinkView {
  readonly account: string;
  readonly customer: string;
  readonly linked: boolean;
}

export interface CheckoutView {
  readonly id: string;
  /** Null unless Stripe hosts the page. */
  readonly url: string | null;
  /** For a Session that is embedded in the app's own page. */
  readonly clientSecret: string | null;
  readonly expiresAt: string;
}

export interface MarkedKeysView {
  /** How many were new. */
  readonly marked: number;
  readonly known: number;
}

/** Of the routes under `/v1`. */
export type ErrorCode =
  | "invalid_request"
  | "unknown_sku"
  | "stripe_refused"
  | "unauthorized"
  | "forbidden"
  | "not_enough"
  | "not_found"
  | "no_such_route"
  | "method_not_allowed"
  | "key_reused"
  | "hold_ended"
  | "links_unused"
  | "order_paid"
  | "order_changed"
  | "payment_pending"
  | "too_large"
  | "no_api_key"
  | "bad_api_key"
  | "checkout_busy"
  | "stripe_unavailable"
  | "unavailable";

export interface ErrorView {
  readonly error: {
    readonly code: ErrorCode;
    readonly message: string;
    readonly objectId?: string;
    /** With `not_enough`: what there was. */
    readonly balance?: number;
  };
}
