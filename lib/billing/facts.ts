// What events and reads from Stripe say. Each set of facts is partial, and merge.ts joins two of them.

/** Something that people can edit, such as metadata. The higher stamp is the later word. */
export interface Stamped<Value> {
  readonly value: Value;
  readonly stamp: number;
}

/** A state that can go back and forth. */
export interface Observed<Value> {
  readonly value: Value;
  readonly atSeconds: number;
  /** Settles a tie in time; the event id settles a tie in this. */
  readonly rank: number;
  readonly eventId: string;
  /** Another event of the same second said otherwise, and Stripe was not asked. */
  readonly unconfirmed?: true;
}

export const RANK = { opening: 0, ordinary: 1, final: 2, readFromStripe: 3 } as const;

/** An event that announces the payment shows a time it was paid `by`. Other sightings show a time it was paid `after`. */
export interface PaidTime {
  readonly bySeconds?: number;
  readonly afterSeconds?: number;
}

/** What one kind of witness says about a sale. The quantity is as typed, and belongs to its `sku`. */
export interface Witness {
  readonly product?: Stamped<{ readonly sku: string; readonly quantity?: string }>;
  readonly account?: Stamped<string>;
  readonly order?: Stamped<string>;
  /** `client_reference_id`. */
  readonly reference?: Stamped<string>;
}

export interface PriceLine {
  readonly price: string;
  readonly quantity: number;
}

/** A refund or a dispute. `holds` is whether the money is with the buyer. */
export interface Reversal {
  readonly id: string;
  readonly state: Observed<{ readonly status: string; readonly amountMinor: number; readonly holds: boolean }>;
}

export interface InvoiceLink {
  readonly id: string;
  /** The part of the payment that went to this invoice, if known. */
  readonly amountMinor?: number;
}

/** In rising order of weight: a Session that expires also cancels its PaymentIntent. */
export const ENDINGS = ["canceled", "expired", "failed"] as const;
export type Ending = (typeof ENDINGS)[number];

export interface PaymentFacts {
  readonly currency?: string;
  readonly customer?: Stamped<string>;
  readonly createdSeconds?: number;
  readonly paid?: PaidTime;
  readonly ended?: Ending;
  /** What the PaymentIntent or the Charge collected. */
  readonly receivedMinor?: number;
  /** What the Session asked for. It stands in until the amount received is known. */
  readonly quotedMinor?: number;
  /** Only before API version 2025-03-31, which reports the uncollected part of this as refunded. */
  readonly authorizedMinor?: number;
  readonly sessionId?: string;
  readonly chargeId?: string;
  readonly operator?: Witness;
  readonly session?: Witness;
  readonly intent?: Witness;
  readonly lineItems?: readonly PriceLine[];
  /** The highest running total that a Charge has shown. */
  readonly refundedTotalMinor?: number;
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
}

/** Only a paid invoice gives facts. */
export interface InvoiceFacts {
  readonly currency?: string;
  readonly paid?: PaidTime;
  readonly amountPaidMinor?: number;
  readonly subscriptionId?: string;
  /** Absent while only a cut-off list has been seen. */
  readonly lines?: readonly InvoiceLine[];
  readonly operator?: Witness;
  /** The subscription's metadata, as the invoice copied it. */
  readonly copy?: Witness;
}

export interface SubscriptionState {
  readonly status: string;
  /** Absent if the list of items was cut off. */
  readonly prices?: readonly string[];
  readonly account?: string;
}

export interface SubscriptionFacts {
  readonly customer?: Stamped<string>;
  readonly createdSeconds?: number;
  readonly state?: Observed<SubscriptionState>;
  readonly operator?: Witness;
  readonly session?: Witness;
  /** The last account that its metadata was seen to name, on itself or on an invoice. It outlives the metadata. */
  readonly copy?: Witness;
}

/** In rising order of weight. */
export const SIGNUP_STATUSES = ["pending", "expired", "failed", "paid"] as const;

/** Leads from a Checkout Session to its payment or, in subscription mode, to what it signed up for. */
export interface SessionFacts {
  readonly paymentId?: string;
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

/** What can be asked of Stripe, and the kind of record that each is about. */
export const TOPICS = {
  lineItems: "payment",
  refunds: "payment",
  disputes: "payment",
  invoices: "payment",
  lines: "invoice",
  state: "subscription",
} as const;
export type Topic = keyof typeof TOPICS;

/** Marks facts that answer a question. They were read after the record's version was taken, so they overrule it. */
export interface Answer {
  readonly topic: Topic;
  readonly askedAtMs: number;
}

export type FactOf<Kind extends keyof FactsByKind> = {
  readonly kind: Kind;
  readonly id: string;
  readonly facts: FactsByKind[Kind];
  readonly answer?: Answer;
};

/** The first fact of an event is about its own object. */
export type Fact = { [Kind in keyof FactsByKind]: FactOf<Kind> }[keyof FactsByKind];
