import * as v from "valibot";
import type * as views from "../api/views.js";
import { PURCHASE_FIELDS, SUBSCRIPTION_DETAILS } from "./notices.js";
import { about, boolean, byUnit, integer, shapeOf, string, stringOrNull, strings, time, timeOrNull } from "./shape.js";

const waitingFor = about(
  "What is missing before it can grant, or null.",
  v.nullable(v.picklist(["account", "sku", "quantity", "api_key", "interval", "payment"])),
);

const Account = shapeOf<views.AccountView>()({
  id: string,
  balances: about("What can be spent, by unit. It is negative after a refund of credits that were spent.", byUnit),
  held: about("What open holds have taken out of the balances.", byUnit),
  expiring: about(
    "The part of the balances that will expire, soonest first.",
    v.array(v.object({ unit: string, amount: integer, expiresAt: time })),
  ),
  entitlements: strings,
  subscriptions: v.array(v.object({ id: string, status: string, ...SUBSCRIPTION_DETAILS })),
});

const Entry = shapeOf<views.EntryView>()({
  key: string,
  kind: v.picklist(["purchase", "reversal", "correction", "bonus", "spend", "hold", "release", "adjustment", "expiry"]),
  unit: string,
  amount: integer,
  reason: string,
  purchaseId: stringOrNull,
  eventId: stringOrNull,
  holdId: stringOrNull,
  by: about("The operator who made an adjustment.", stringOrNull),
  createdAt: time,
});

const Entries = shapeOf<views.EntriesView>()({
  data: about("Newest first.", v.array(Entry)),
  next: about("The `cursor` of the next page, or null on the last.", stringOrNull),
});

const Hold = shapeOf<views.HoldView>()({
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

const Gift = shapeOf<views.GiftView>()({ account: string, entitlement: string, given: boolean, until: timeOrNull });

const Link = shapeOf<views.LinkView>()({ account: string, customer: string, linked: boolean });

const Purchase = shapeOf<views.PurchaseView>()({
  ...PURCHASE_FIELDS,
  paidAt: timeOrNull,
  waitingFor,
  contradictions: about("The fields on which metadata and line items disagree.", strings),
  unconfirmed: about("A refund's or a dispute's state rests on a tie, with no API key to settle it.", boolean),
  voided: about("An operator has withdrawn it, so it gives nothing whatever its `status`.", boolean),
});

const Event = shapeOf<views.EventView>()({
  id: string,
  type: string,
  objectId: stringOrNull,
  state: v.picklist(["received", "processing", "retrying", "waiting", "processed", "dead"]),
  outcome: v.nullable(v.picklist(["applied", "unchanged", "unmatched", "ignored"])),
  deliveries: integer,
  attempts: integer,
  account: stringOrNull,
  orderId: stringOrNull,
  waitingFor,
  advice: about("Why it waits, and what ends the wait.", stringOrNull),
  lastError: v.nullable(v.object({ class: string, message: string, detail: v.optional(string), at: time })),
  receivedAt: time,
  processedAt: timeOrNull,
});

const Checkout = shapeOf<views.CheckoutView>()({
  id: string,
  url: about("Null unless Stripe hosts the page.", stringOrNull),
  clientSecret: about("For a Session that is embedded in the app's own page.", stringOrNull),
  expiresAt: time,
});

const MarkedKeys = shapeOf<views.MarkedKeysView>()({
  marked: about("How many were new.", integer),
  known: integer,
});

const Delivery = v.object({ id: string, result: v.picklist(["accepted", "duplicate"]) });

const Health = v.object({ status: v.literal("ok") });

/** Each response lists the codes that it can have. */
const Refusal = v.object({
  error: shapeOf<Omit<views.ErrorView["error"], "code"> & { code: string }>()({
    code: string,
    message: string,
    objectId: v.optional(about("The Session or payment that stands in a checkout's way.", string)),
    balance: v.optional(about("With `not_enough`: what there was.", integer)),
  }),
});

export const ANSWERS = {
  Account,
  Entry,
  Entries,
  Hold,
  Gift,
  Link,
  Purchase,
  Event,
  Checkout,
  MarkedKeys,
  Delivery,
  Health,
  Refusal,
};
