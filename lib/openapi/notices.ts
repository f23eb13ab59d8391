import * as v from "valibot";
import type { NoticeData, NoticeType, SubscriptionDetails } from "../config/notices.js";
import { about, boolean, byUnit, integer, shapeOf, string, stringOrNull, strings, timeOrNull } from "./shape.js";

/** What a purchase's answer and its notifications share. */
export const PURCHASE_FIELDS = {
  purchaseId: about("Never changes: the invoice, else the payment, else the Session of a free order.", string),
  account: stringOrNull,
  status: v.picklist(["pending", "paid", "partially_refunded", "refunded", "disputed", "failed", "expired"]),
  orderId: stringOrNull,
  paymentIds: strings,
  sessionId: stringOrNull,
  invoiceId: stringOrNull,
  subscriptionId: stringOrNull,
  items: v.array(v.object({ sku: string, quantity: integer })),
  amountMinor: about("The price, in the currency's minor unit. Yen has none, so 1000 is 1,000 yen.", integer),
  lostMinor: about("How much of the price has gone back to the buyer.", integer),
  currency: stringOrNull,
  granted: about("The credits that the purchase was worth, by unit.", byUnit),
  takenBack: byUnit,
  entitlements: strings,
};

export const SUBSCRIPTION_DETAILS = shapeOf<SubscriptionDetails>()({
  customer: stringOrNull,
  items: v.array(
    v.object({ sku: about("Null for a price outside the catalog.", stringOrNull), price: string, quantity: integer }),
  ),
  periodEnd: timeOrNull,
  cancelAt: about("When it is set to end.", timeOrNull),
  trialEnd: timeOrNull,
  paused: about("Stripe collects no payments for now.", boolean),
}).entries;

const version = about("Rises with every change. Drop a notification that arrives after a newer one.", integer);
const unowned = { ...PURCHASE_FIELDS, version };
const owned = { ...unowned, account: string };
const subscription = {
  subscriptionId: string,
  account: string,
  status: about("Stripe's status, or `moved` for the account that the subscription has left.", string),
  skus: strings,
  entitlements: about("What this subscription gives the account now.", strings),
  version,
};

export const NOTICES: Record<NoticeType, { readonly summary: string; readonly data: v.GenericSchema }> = {
  "purchase.paid": {
    summary: "A purchase is paid and granted. Sent once for each purchase",
    data: shapeOf<NoticeData["purchase.paid"]>()(owned),
  },
  "purchase.failed": {
    summary: "A payment that was under way has failed",
    data: shapeOf<NoticeData["purchase.failed"]>()(unowned),
  },
  "purchase.reversed": {
    summary: "Some or all of what a purchase gave was taken back",
    data: shapeOf<NoticeData["purchase.reversed"]>()({
      ...owned,
      reason: v.picklist(["refund", "dispute", "correction"]),
    }),
  },
  "purchase.restored": {
    summary: "What was taken back was given again",
    data: shapeOf<NoticeData["purchase.restored"]>()({
      ...owned,
      reason: v.picklist(["refund_failed", "dispute_won", "correction"]),
    }),
  },
  "order.paid_twice": {
    summary: "An order has a second payment, which you may want to refund",
    data: shapeOf<NoticeData["order.paid_twice"]>()(unowned),
  },
  "subscription.changed": {
    summary: "A subscription's status, products or account changed",
    data: shapeOf<NoticeData["subscription.changed"]>()({ ...subscription, previousStatus: stringOrNull }),
  },
  "subscription.updated": {
    summary: "What a billing page shows of a subscription changed",
    data: shapeOf<NoticeData["subscription.updated"]>()({ ...subscription, ...SUBSCRIPTION_DETAILS }),
  },
  "balance.low": {
    summary: "A spend or a hold took a balance below its `lowBalance`",
    data: shapeOf<NoticeData["balance.low"]>()({
      account: string,
      unit: string,
      balance: about("Just after that spend or hold.", integer),
      threshold: integer,
      entryKey: about("The key of its ledger entry.", string),
    }),
  },
};
