import type { PurchaseStatus } from "../config/notices.js";
import type { InvoiceFacts, PaymentFacts, SessionFacts, SubscriptionFacts, Topic } from "./facts.js";

// What is stored: the facts so far, and what has been given for them.

/** The fact that is missing. `api_key`: only a read from Stripe can bring it. */
export type WaitingFor = "account" | "sku" | "quantity" | "api_key";

/** What one unit of a product grants. */
export interface Terms {
  readonly sku: string;
  /** Set if the product was matched by this price and not by its `sku`. */
  readonly price?: string;
  readonly credits: readonly { readonly unit: string; readonly amount: number }[];
  readonly entitlements: readonly string[];
  readonly grantsWhenFree?: true;
}

export interface Credit {
  readonly unit: string;
  readonly granted: number;
  readonly takenBack: number;
}

/** Credits from a handler that stand or fall with a purchase. */
export interface Bonus extends Credit {
  readonly account: string;
  /** Whose the purchase was when the bonus was given. */
  readonly buyer: string;
}

/** What a purchase has given so far. */
export interface Grant {
  /** Rises with each change, and is part of the keys of that change's entries, because a status can recur. */
  readonly revision: number;
  /** Absent when everything has been withdrawn by a correction. */
  readonly account?: string;
  readonly items: readonly { readonly sku: string; readonly quantity: number }[];
  readonly credits: readonly Credit[];
  readonly entitlements: readonly string[];
  readonly priceMinor: number;
  readonly lostMinor: number;
  readonly disputedMinor: number;
  /** An order's second payment changes what is lost, though no money has gone back. */
  readonly paymentCount: number;
  /** Fixed at the first grant, like the terms, so that editing the configuration re-prices nothing. */
  readonly grantsFromSeconds?: number;
  readonly terms: readonly Terms[];
  readonly bonuses?: readonly Bonus[];
  /** How often it was redone. That takes two notices in one commit, so each time adds one to their `version`. */
  readonly redos?: number;
  /** `purchase.paid` has been sent. */
  readonly announced?: true;
}

interface Tracked<Facts> {
  readonly facts: Facts;
  readonly waitingFor?: WaitingFor;
  /** When Stripe was last asked, by topic. */
  readonly askedAtMs?: Readonly<Partial<Record<Topic, number>>>;
}

/** A payment, or the Session of a free order. One payment of each one-off purchase holds its grant. */
export interface PaymentRecord extends Tracked<PaymentFacts> {
  /** The order that lists this payment. */
  readonly orderId?: string;
  /** The account that a customer link gave it. Changing the link later moves nothing. */
  readonly linked?: string;
  readonly grant?: Grant;
  readonly failureAnnounced?: true;
}

export interface InvoiceRecord extends Tracked<InvoiceFacts> {
  readonly paymentIds?: readonly string[];
  /** Chains a subscription's invoices, so that no item has to list them all. Null ends the chain. */
  readonly previousId?: string | null;
  readonly grant?: Grant;
}

/** What a subscription gives now. */
export interface Access {
  readonly account: string;
  readonly status: string;
  readonly skus: readonly string[];
  readonly entitlements: readonly string[];
  readonly terms: readonly Terms[];
  readonly createdSeconds: number;
}

export interface SubscriptionRecord extends Tracked<SubscriptionFacts> {
  readonly linked?: string;
  readonly access?: Access;
  readonly lastInvoiceId?: string;
  /** After a change of owner, the next invoice whose grant has to follow. */
  readonly movingInvoiceId?: string;
}

export interface Attempt {
  readonly id: string;
  readonly status: PurchaseStatus;
  readonly createdSeconds: number;
}

export interface OrderRecord {
  readonly paidIds: readonly string[];
  /** The unpaid payments that matter most: the pending ones, then the newest. */
  readonly attempts: readonly Attempt[];
  /** Its Sessions in subscription mode, likewise. */
  readonly signups: readonly Attempt[];
  /** The extra payments for which `order.paid_twice` has been sent. */
  readonly reportedIds?: readonly string[];
}

export interface Records {
  payment: PaymentRecord;
  invoice: InvoiceRecord;
  subscription: SubscriptionRecord;
  session: Tracked<SessionFacts>;
  order: OrderRecord;
  customer: { readonly account?: string };
}

export type Kind = keyof Records;

export interface RecordId {
  readonly kind: Kind;
  readonly id: string;
}

/** Version 0 is a record that was looked for and does not exist. */
export interface Versioned extends RecordId {
  readonly version: number;
  /** The format version that it is stored in. A rewrite never lowers it. */
  readonly format?: number;
  readonly record: Records[Kind] | undefined;
}

export function nameOf({ kind, id }: RecordId): string {
  return `${kind}:${id}`;
}
