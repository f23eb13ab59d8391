import * as v from "valibot";
import {
  about,
  type Frozen,
  integer,
  PURCHASE_FIELDS,
  SUBSCRIPTION_DETAILS,
  string,
  stringOrNull,
  strings,
  type View,
} from "../../lib/api/answer-fields.js";
import type { NoticeData as DataOf, NoticeType } from "../../lib/config/notices.js";

type NoticeData = DataOf<string | null>;

type Same<A, B> = [A, B] extends [B, A] ? unknown : never;

type Describing<Type, Entries extends v.ObjectEntries> = {
  [Field in keyof Type | keyof Entries]: Field extends keyof Type & keyof Entries
    ? Same<Frozen<Type[Field]>, View<Entries[Field]>>
    : never;
};

/** A compile error here means that a field was added to the type, or changed. Do the same, and run `npm run openapi`. */
function shapeOf<Type>(): <const Entries extends v.ObjectEntries>(
  entries: Entries & Describing<Type, Entries>,
) => v.GenericSchema {
  return (entries) => v.object(entries);
}

const version = about("Rises with every change. Drop a notification that arrives after a newer one.", integer);
const metadata = v.optional(
  about(
    "With `forwardMetadata`: the values of its keys that are known now. The Session's comes before the PaymentIntent's, and an invoice has its subscription's.",
    v.record(string, string),
  ),
);
const purchase = { ...PURCHASE_FIELDS, metadata, version };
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
    data: shapeOf<NoticeData["purchase.paid"]>()(purchase),
  },
  "purchase.failed": {
    summary: "A payment that was under way has failed",
    data: shapeOf<NoticeData["purchase.failed"]>()(purchase),
  },
  "purchase.reversed": {
    summary: "Some or all of what a purchase gave was taken back",
    data: shapeOf<NoticeData["purchase.reversed"]>()({
      ...purchase,
      reason: v.picklist(["refund", "dispute", "correction"]),
    }),
  },
  "purchase.restored": {
    summary: "What was taken back was given again",
    data: shapeOf<NoticeData["purchase.restored"]>()({
      ...purchase,
      reason: v.picklist(["refund_failed", "dispute_won", "correction"]),
    }),
  },
  "order.paid_twice": {
    summary: "An order has a second payment, which you may want to refund",
    data: shapeOf<NoticeData["order.paid_twice"]>()(purchase),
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
  "top_up.paused": {
    summary: "An automatic top-up failed, and no other is tried until you renew them",
    data: shapeOf<NoticeData["top_up.paused"]>()({
      account: string,
      sku: string,
      reason: about("Such as `card_declined`, `authentication_required` or `no_saved_card`.", string),
      paymentId: stringOrNull,
    }),
  },
};
