import * as v from "valibot";
import { API_STATUS_OF } from "../config/request-error.js";
import { ENTRY_KINDS } from "../ledger/kinds.js";
import {
  about,
  boolean,
  byUnit,
  integer,
  PURCHASE_FIELDS,
  SUBSCRIPTION_DETAILS,
  string,
  stringOrNull,
  strings,
  time,
  timeOrNull,
  type View,
} from "./answer-fields.js";

// What the routes answer. The function and the client import only the types. After a change, run `npm run openapi`.

export type WaitingForView = View<typeof WaitingForView>;
export const WaitingForView = about(
  "What is missing before it can grant, or null.",
  v.nullable(v.picklist(["account", "sku", "quantity", "api_key", "interval", "payment"])),
);

export type AccountView = View<typeof AccountView>;
export const AccountView = v.object({
  id: about("After a merge, the new account's.", string),
  balances: about("What can be spent, by unit. It is negative after a refund of credits that were spent.", byUnit),
  sources: about(
    "The balances again, split into credits that were paid for and credits that were given.",
    v.record(string, v.object({ paid: integer, free: integer })),
  ),
  held: about("What open holds have taken out of the balances.", byUnit),
  expiring: about(
    "The part of the balances that will expire, soonest first. A subscription's grace is not included.",
    v.array(v.object({ unit: string, amount: integer, expiresAt: time })),
  ),
  entitlements: strings,
  limits: about("By name: the highest among the account's products.", v.record(string, integer)),
  passes: about(
    "For each product whose pass is running: when the last that is paid for ends.",
    v.array(v.object({ sku: string, until: time })),
  ),
  subscriptions: v.array(v.object({ id: string, status: string, ...SUBSCRIPTION_DETAILS })),
});

export type EntryView = View<typeof EntryView>;
export const EntryView = v.object({
  key: string,
  kind: v.picklist(ENTRY_KINDS),
  unit: string,
  amount: integer,
  reason: string,
  purchaseId: stringOrNull,
  eventId: stringOrNull,
  holdId: stringOrNull,
  by: about("The operator who made an adjustment.", stringOrNull),
  createdAt: time,
});

export type EntriesView = View<typeof EntriesView>;
export const EntriesView = v.object({
  data: about("Newest first.", v.array(EntryView)),
  next: about("The `cursor` of the next page, or null on the last.", stringOrNull),
});

export type HoldView = View<typeof HoldView>;
export const HoldView = v.object({
  id: string,
  account: string,
  unit: string,
  amount: integer,
  reason: string,
  state: v.picklist(["open", "captured", "released", "timed_out"]),
  captured: integer,
  createdAt: time,
  timesOutAt: time,
  endedAt: timeOrNull,
});

/** An entitlement given by hand. The account may also have it from a purchase or a subscription. */
export type GiftView = View<typeof GiftView>;
export const GiftView = v.object({ account: string, entitlement: string, given: boolean, until: timeOrNull });

export type LinkView = View<typeof LinkView>;
export const LinkView = v.object({ account: string, customer: string, linked: boolean });

export type PurchaseView = View<typeof PurchaseView>;
export const PurchaseView = v.object({
  ...PURCHASE_FIELDS,
  paidAt: timeOrNull,
  waitingFor: WaitingForView,
  contradictions: about("The fields on which metadata and line items disagree.", strings),
  unconfirmed: about(
    "There was no API key to settle a tie on a refund or a dispute, or to read what the buyer took on a Payment Link.",
    boolean,
  ),
  voided: about("An operator has withdrawn it, so it gives nothing whatever its `status`.", boolean),
});

export type PurchasesView = View<typeof PurchasesView>;
export const PurchasesView = v.object({
  data: about("Newest first.", v.array(PurchaseView)),
  next: EntriesView.entries.next,
});

export type ErasureView = View<typeof ErasureView>;
export const ErasureView = v.object({
  account: string,
  state: v.picklist(["pending", "done"]),
  unfinished: about("Up to 20 events and outbox rows that still need their data, and so keep it pending.", strings),
  requestedAt: time,
  finishedAt: timeOrNull,
});

export type EventView = View<typeof EventView>;
export const EventView = v.object({
  id: string,
  type: string,
  objectId: stringOrNull,
  state: v.picklist(["received", "processing", "retrying", "waiting", "processed", "dead"]),
  outcome: v.nullable(v.picklist(["applied", "recorded", "unchanged", "unmatched", "ignored"])),
  deliveries: integer,
  attempts: integer,
  account: stringOrNull,
  orderId: stringOrNull,
  waitingFor: WaitingForView,
  advice: about("Why it waits, and what ends the wait.", stringOrNull),
  lastError: v.nullable(v.object({ class: string, message: string, detail: v.optional(string), at: time })),
  receivedAt: time,
  processedAt: timeOrNull,
});

export type CheckoutView = View<typeof CheckoutView>;
export const CheckoutView = v.object({
  id: string,
  url: about("Null unless Stripe hosts the page.", stringOrNull),
  clientSecret: about("For a Session that is embedded in the app's own page.", stringOrNull),
  expiresAt: time,
  pending: about(
    "With no `orderId`: an earlier purchase of this product that is still to be paid, and its voucher's page.",
    v.nullable(v.object({ sessionId: string, url: stringOrNull })),
  ),
});

export type TopUpView = View<typeof TopUpView>;
export const TopUpView = v.object({
  account: string,
  state: v.picklist(["on", "paused", "off"]),
  pausedFor: about("Why the last one failed, such as `card_declined`.", stringOrNull),
  sku: stringOrNull,
  unit: stringOrNull,
  currency: stringOrNull,
  below: v.nullable(integer),
  monthlyLimit: v.nullable(integer),
  usedThisMonth: about("How many have been charged.", integer),
  inFlight: boolean,
});

export type PortalView = View<typeof PortalView>;
export const PortalView = v.object({ url: string });

export type MarkedKeysView = View<typeof MarkedKeysView>;
export const MarkedKeysView = v.object({
  marked: about("How many were new.", integer),
  known: integer,
});

export type ErrorCode = keyof typeof API_STATUS_OF;
export const ErrorCode = v.picklist(Object.keys(API_STATUS_OF) as ErrorCode[]);

export type ErrorView = View<typeof ErrorView>;
export const ErrorView = v.object({
  error: v.object({
    code: ErrorCode,
    message: string,
    objectId: v.optional(about("The Session, payment or subscription that stands in a checkout's way.", string)),
    balance: v.optional(about("With `not_enough`: what there was.", integer)),
  }),
});

const replayed = about("This is the answer that its key was given before.", boolean);

export type SpendsView = View<typeof SpendsView>;
export const SpendsView = v.object({
  results: about(
    "One for each spend, in their order.",
    v.array(
      v.union([
        v.object({ status: v.literal(200), replayed, ...EntryView.entries }),
        v.object({ status: integer, replayed, ...ErrorView.entries }),
      ]),
    ),
  ),
});
