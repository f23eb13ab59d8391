import type { Interval, Period } from "./calendar.js";
import type { Observed, PaidTime, Stamped } from "./observed.js";
import type { Answer } from "./topics.js";

// What events and reads from Stripe say. Each set of facts is partial, and merge.ts joins two of them.

/** What one kind of witness says about a sale. The quantity is as typed, and belongs to its `sku`. */
export interface Witness {
  readonly product?: Stamped<{ readonly sku: string; readonly quantity?: string }>;
  readonly account?: Stamped<string>;
  readonly order?: Stamped<string>;
  /** `client_reference_id`. */
  readonly reference?: Stamped<string>;
  /** The values of `forwardMetadata`. They may be personal, and an erasure leaves an empty word that outranks all. */
  readonly metadata?: Stamped<Readonly<Record<string, string>>>;
}

export interface PriceLine {
  readonly price: string;
  /** The price's Stripe product. */
  readonly product?: string;
  readonly quantity: number;
}

/** What never changes about a price. */
export interface PriceRow {
  readonly id: string;
  readonly product?: string;
  readonly interval?: Interval;
  /** Absent while it is not known. */
  readonly metered?: boolean;
  /** When a subscription had it on a trial offer. */
  readonly trialOffer?: Period;
  /** When it was last seen. */
  readonly stamp: number;
}

/** What only an operator or the app can say of a purchase or a subscription. */
export interface Rulings {
  readonly operator?: Witness;
  /** The account that claimed it while it had no owner. */
  readonly claimed?: string;
  /** On a payment it covers the whole order, unless it `isAlone`. */
  readonly voided?: Stamped<boolean> & { readonly isAlone?: true };
  /** When each `sku` was last repriced. */
  readonly repriced?: readonly { readonly id: string; readonly stamp: number }[];
}

/** A refund or a dispute. `holds` is whether the money is with the buyer. */
export interface Reversal {
  readonly id: string;
  readonly state: Observed<{ readonly status: string; readonly amountMinor: number; readonly holds: boolean }>;
  readonly createdSeconds?: number;
  /** When it was first seen to have failed, or been won. The state's own time moves on with each read from Stripe. */
  readonly undoneSeconds?: number;
}

export interface InvoiceLink {
  readonly id: string;
  /** The part of the payment that went to this invoice, if known. */
  readonly amountMinor?: number;
}

/** In rising order of weight: a Session that expires also cancels its PaymentIntent. */
export const ENDINGS = ["canceled", "expired", "failed"] as const;
export type Ending = (typeof ENDINGS)[number];

export interface PaymentFacts extends Rulings {
  readonly currency?: string;
  readonly customer?: Stamped<string>;
  readonly createdSeconds?: number;
  readonly paid?: PaidTime;
  readonly ended?: Ending;
  /** What the PaymentIntent or the Charge collected. */
  readonly receivedMinor?: number;
  /** What the Session asked for. It stands in until the amount received is known. */
  readonly quotedMinor?: number;
  /** The same without tax or shipping. */
  readonly netMinor?: number;
  /** Before discounts too. Only of a Session that `POST /v1/checkouts` made. */
  readonly subtotalMinor?: number;
  readonly isFromLink?: true;
  /** What was held, if less was captured. */
  readonly heldMinor?: number;
  /** When a Charge first showed exactly the uncaptured part as refunded. */
  readonly restRefundedSeconds?: number;
  /** When a debit was last seen on its way, and when an attempt was last seen to have failed. */
  readonly processingSeconds?: number;
  readonly declinedSeconds?: number;
  readonly sessionId?: string;
  readonly chargeId?: string;
  readonly session?: Witness;
  readonly intent?: Witness;
  /** Each with its amount after discounts and before tax. */
  readonly lineItems?: readonly (PriceLine & { readonly netMinor?: number })[];
  /** The highest running total that a Charge has shown. */
  readonly refundedTotalMinor?: number;
  /** When each running total, which is the id, was first announced. It dates a refund that has no row. */
  readonly refundTotals?: readonly { readonly id: string; readonly seconds: number }[];
  readonly refunds?: readonly Reversal[];
  readonly disputed?: true;
  readonly disputes?: readonly Reversal[];
  readonly invoices?: readonly InvoiceLink[];
}

export interface InvoiceLine extends PriceLine {
  readonly proration: boolean;
  /** Nothing is charged for its price and period before discounts, as in a trial. */
  readonly free: boolean;
  /** Bills a subscription item, and not something sold beside it. */
  readonly recurring: boolean;
  /** Of its amount. A line of a pinned invoice has neither this nor a period. */
  readonly sign?: -1 | 0 | 1;
  /** Only of a subscription item or a proration. */
  readonly period?: Period;
  /** After discounts and before tax. Absent on the lines that earlier releases stored, as are the fields below. */
  readonly amountMinor?: number;
  /** Of the like lines that were added up into this one. Absent on an invoice of too many lines. */
  readonly ids?: readonly string[];
  /** The subscription that a proration names. */
  readonly subscriptionId?: string;
  /** The lines whose time a proration hands back, if Stripe says. */
  readonly credited?: { readonly invoiceId: string; readonly lineIds: readonly string[] };
}

export interface CreditNote {
  readonly id: string;
  /** What it took off the invoice before payment, and what it gave back after. */
  readonly beforeMinor: number;
  readonly afterMinor: number;
  /** The most of it that can be a refund, which its payment reports too. */
  readonly refundMinor: number;
  readonly refundIds?: readonly string[];
  /** What went to the customer's balance, and what the seller paid back outside Stripe. */
  readonly balanceMinor?: number;
  readonly outOfBandMinor?: number;
  readonly createdSeconds?: number;
  /** After discounts and before tax, by the id of the invoice's line. The id "" is for all that names no line. */
  readonly lines?: readonly { readonly id: string; readonly amountMinor: number }[];
  /** An event showed only some of its lines. */
  readonly isCutOff?: true;
  readonly isVoid?: true;
}

/** Of a paid invoice, or a void one that was a subscription's first or had used the balance. Credit notes may come first. */
export interface InvoiceFacts extends Rulings {
  readonly currency?: string;
  readonly createdSeconds?: number;
  readonly paid?: PaidTime;
  readonly isVoid?: true;
  readonly amountPaidMinor?: number;
  /** A pinned invoice learns this only with a credit note. */
  readonly totalMinor?: number;
  /** The total without tax. Both are below zero if it hands back more than it bills. */
  readonly netMinor?: number;
  /** The digits that its number ends with. Stripe counts them up. */
  readonly serial?: number;
  /** When Stripe applied the customer's balance to it. */
  readonly finalizedSeconds?: number;
  /** What the seller owed the customer before and after it. Absent if both are zero. */
  readonly balance?: { readonly startMinor: number; readonly endMinor: number };
  /** When it was voided, if Stripe then put back some balance that it had used. */
  readonly voidedSeconds?: number;
  /** It was paid, and by no PaymentIntent or Charge. */
  readonly paidOffStripe?: true;
  /** The highest running totals of its credit notes that the invoice has shown. */
  readonly creditedBeforeMinor?: number;
  readonly creditedAfterMinor?: number;
  readonly creditNotes?: readonly CreditNote[];
  readonly subscriptionId?: string;
  /** It is of no subscription itself, and bills that one's prorations. */
  readonly standsAlone?: true;
  /** Absent while only a cut-off list has been seen. */
  readonly lines?: readonly InvoiceLine[];
  /** Of its subscription lines, where the invoice or a read from Stripe shows them. */
  readonly prices?: readonly PriceRow[];
  /** The subscription's metadata, as the invoice copied it. */
  readonly copy?: Witness;
  /** Its own metadata, if it is of no subscription and names a `sku`. */
  readonly sale?: Witness;
  readonly customer?: Stamped<string>;
}

export interface SubscriptionState {
  readonly status: string;
  /** Absent if the list of items was cut off. */
  readonly prices?: readonly string[];
  readonly account?: string;
}

/** Times are in seconds. */
export interface Schedule {
  readonly periodEnd?: number;
  /** Stripe tells of a planned end by either of these, or by both. */
  readonly cancelAt?: number;
  readonly endsWithPeriod?: true;
  readonly trialStart?: number;
  readonly trialEnd?: number;
  readonly paused?: true;
}

export interface Trial {
  readonly start?: number;
  readonly end: number;
  readonly prices: readonly string[];
}

export interface SubscriptionFacts extends Omit<Rulings, "repriced"> {
  readonly customer?: Stamped<string>;
  readonly createdSeconds?: number;
  readonly state?: Observed<SubscriptionState>;
  /** The latest list that was not cut off. */
  readonly items?: Observed<readonly Omit<PriceLine, "product">[]>;
  readonly schedule?: Observed<Schedule>;
  /** The change of items that a Subscription Schedule will make next. Empty if it will make none. */
  readonly nextPhase?: Observed<{
    readonly atSeconds?: number;
    readonly items?: readonly Omit<PriceLine, "product">[];
  }>;
  /** As it was first seen in a trial. */
  readonly trial?: Observed<Trial>;
  /** Those that it has had, since an invoice's lines do not say how long a price's interval is. */
  readonly prices?: readonly PriceRow[];
  /** Its cycles that are anchored past the 28th, each known by the second of the day at which its periods end. */
  readonly cycles?: readonly { readonly id: string; readonly day: number }[];
  readonly firstInvoiceVoid?: true;
  /** Its creation was seen, with a first invoice or on terms. So whatever was paid for it reaches us. */
  readonly billedFromStart?: true;
  /** When it was cancelled, and Stripe's word for why, such as `payment_failed`. */
  readonly endedSeconds?: number;
  readonly cancelReason?: string;
  /** The start of the latest period that it was seen in. */
  readonly reachedSeconds?: number;
  /** When some of its access was last found to have run out. */
  readonly clockSeconds?: number;
  /** The end of the earliest trial that is known to be over. */
  readonly trialOverSeconds?: number;
  readonly session?: Witness;
  /** The last account that its metadata was seen to name, on itself or on an invoice. It outlives the metadata. */
  readonly copy?: Witness;
}

/** In rising order of weight. */
export const SIGNUP_STATUSES = ["pending", "expired", "failed", "paid"] as const;

/** Leads from a Checkout Session to its payment or, in subscription mode, to what it signed up for. */
export interface SessionFacts {
  readonly paymentId?: string;
  /** Its subtotal when `POST /v1/checkouts` made it. */
  readonly openedMinor?: number;
  readonly signup?: (typeof SIGNUP_STATUSES)[number];
  readonly subscriptionId?: string;
  readonly invoiceId?: string;
  readonly order?: Stamped<string>;
  readonly createdSeconds?: number;
}

export interface FactsByKind {
  payment: PaymentFacts;
  invoice: InvoiceFacts;
  subscription: SubscriptionFacts;
  session: SessionFacts;
}

export type FactOf<Kind extends keyof FactsByKind> = {
  readonly kind: Kind;
  readonly id: string;
  readonly facts: FactsByKind[Kind];
  readonly answer?: Answer;
};

/** The first fact of an event is about its own object. */
export type Fact = { [Kind in keyof FactsByKind]: FactOf<Kind> }[keyof FactsByKind];
