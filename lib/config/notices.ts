// paidonce's own changes, as handlers and notifications see them. Only `metadata` can hold personal data.

export type PurchaseStatus = "pending" | "paid" | "partially_refunded" | "refunded" | "disputed" | "failed" | "expired";

/** `Account` includes null where there are plain orders, which need no account. */
export interface PurchaseData<Account = string> {
  /** Never changes: the invoice, else the payment that holds the grant, else the Session of a free order. */
  readonly purchaseId: string;
  readonly account: Account;
  readonly status: PurchaseStatus;
  readonly orderId: string | null;
  readonly paymentIds: readonly string[];
  readonly sessionId: string | null;
  readonly invoiceId: string | null;
  readonly subscriptionId: string | null;
  readonly items: readonly { readonly sku: string; readonly quantity: number }[];
  /** The price, in the currency's minor unit. Yen has none, so 1000 is 1,000 yen. */
  readonly amountMinor: number;
  /** How much of the price has gone back to the buyer. */
  readonly lostMinor: number;
  readonly currency: string | null;
  /** The credits that the purchase was worth, by unit. A downgrade's are negative. */
  readonly granted: Readonly<Record<string, number>>;
  readonly takenBack: Readonly<Record<string, number>>;
  readonly entitlements: readonly string[];
  /**
   * With `forwardMetadata`: those of its keys that Stripe's objects have shown so far. The Session's value comes before
   * the PaymentIntent's, and a subscription's invoices have the subscription's.
   */
  readonly metadata?: Readonly<Record<string, string>>;
  /** Rises with every change, so that a receiver can drop a notice that arrives after a newer one. */
  readonly version: number;
}

export interface SubscriptionData {
  readonly subscriptionId: string;
  readonly account: string;
  /** Stripe's status, or `moved` for the account that the subscription has left. */
  readonly status: string;
  readonly previousStatus: string | null;
  readonly skus: readonly string[];
  /** What this subscription gives the account now. It can be less than its `skus` would, whatever the status. */
  readonly entitlements: readonly string[];
  readonly version: number;
}

/** What a billing page shows of a subscription. Times are ISO 8601 in UTC, or null. */
export interface SubscriptionDetails {
  readonly customer: string | null;
  /** `sku` is null for a price that is not in the catalog. */
  readonly items: readonly { readonly sku: string | null; readonly price: string; readonly quantity: number }[];
  readonly periodEnd: string | null;
  /** When it is set to end. */
  readonly cancelAt: string | null;
  readonly trialEnd: string | null;
  /** Stripe collects no payments for now. */
  readonly paused: boolean;
  /** Set if its items will change at a later time, as after a downgrade that waits for the period's end. */
  readonly scheduledChange?: { readonly at: string; readonly items: SubscriptionDetails["items"] };
}

/** An automatic top-up has failed, and no other is tried until the app renews them. */
export interface TopUpPausedData {
  readonly account: string;
  readonly sku: string;
  /** Stripe's code, such as `card_declined`, or the code that renewing would get, such as `no_saved_card`. */
  readonly reason: string;
  readonly paymentId: string | null;
}

/** A spend or a hold has taken a balance below its `lowBalance`. */
export interface LowBalanceData {
  readonly account: string;
  readonly unit: string;
  /** Just after that spend or hold. */
  readonly balance: number;
  readonly threshold: number;
  /** The key of its ledger entry. */
  readonly entryKey: string;
}

export interface NoticeData<Account = string> {
  "purchase.paid": PurchaseData<Account>;
  "purchase.failed": PurchaseData<string | null>;
  /** `correction`: a better witness named another account or product, or the order's payments have changed. */
  "purchase.reversed": PurchaseData<Account> & { readonly reason: "refund" | "dispute" | "correction" };
  "purchase.restored": PurchaseData<Account> & { readonly reason: "refund_failed" | "dispute_won" | "correction" };
  "order.paid_twice": PurchaseData<string | null>;
  "subscription.changed": SubscriptionData;
  "subscription.updated": Omit<SubscriptionData, "previousStatus"> & SubscriptionDetails;
  "balance.low": LowBalanceData;
  "top_up.paused": TopUpPausedData;
}

export type NoticeType = keyof NoticeData;

/** What a destination gets if it names no `types`. A receiver must never meet a type that it did not ask for. */
export const DEFAULT_NOTICE_TYPES = [
  "purchase.paid",
  "purchase.failed",
  "purchase.reversed",
  "purchase.restored",
  "order.paid_twice",
  "subscription.changed",
] as const satisfies readonly NoticeType[];

/** Those of an event. A handler of `balance.low` that failed would fail the spend. */
export const HANDLED_NOTICE_TYPES = [...DEFAULT_NOTICE_TYPES, "subscription.updated"] as const;

export const NOTICE_TYPES = [
  ...HANDLED_NOTICE_TYPES,
  "balance.low",
  "top_up.paused",
] as const satisfies readonly NoticeType[];
