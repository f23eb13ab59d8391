import type { Interval, Period } from "./calendar.js";
import {
  agreed,
  fields,
  firstSeen,
  heavier,
  highest,
  type Join,
  later,
  latestSeen,
  lowest,
  rows,
  type Stamped,
} from "./merge.js";
import type { Answer } from "./topics.js";

// What events and reads from Stripe say. Each fact is listed with the way in which two accounts of it are joined.

/** What one kind of witness says about a sale. */
const witness = fields({
  /** The quantity is as typed. */
  product: later<{ readonly sku: string; readonly quantity?: string }>,
  account: later<string>,
  order: later<string>,
  /** `client_reference_id`. */
  reference: later<string>,
  /** The values of `forwardMetadata`. They may be personal, and an erasure leaves an empty word that outranks all. */
  metadata: later<Readonly<Record<string, string>>>,
});

/** What only an operator or the app can say of a purchase or a subscription. */
const rulings = {
  operator: witness,
  /** The account that claimed it while it had no owner. */
  claimed: agreed<string>,
  /** On a payment it covers the whole order, unless it `isAlone`. */
  voided: heavier<Stamped<boolean> & { readonly isAlone?: true }>(({ stamp }) => stamp),
};

const common = { ...rulings, customer: later<string>, createdSeconds: lowest };

const ofPurchase = {
  ...common,
  currency: agreed<string>,
  /** An event that announces the payment shows a time it was paid `by`. Other sightings show a time it was paid `after`. */
  paid: fields({ bySeconds: lowest, afterSeconds: highest }),
  /** When each `sku`, which is the id, was last repriced. */
  repriced: rows({ stamp: highest }),
  /** When the app last ended the credits that it had given by then. */
  expiredAt: highest,
};

export interface PriceLine {
  readonly price: string;
  /** The price's Stripe product. */
  readonly product?: string;
  readonly quantity: number;
}

/** What never changes about each price, and when it was last seen. */
const prices = rows(
  { stamp: highest },
  {
    product: agreed<string>,
    interval: agreed<Interval>,
    /** Absent while it is not known. */
    metered: agreed<boolean>,
    /** True if it is known to ask for money, so that a line of zero is a coupon's. */
    costs: agreed<boolean>,
    /** Events leave its tiers out, and one of them may be free. */
    tiered: agreed<boolean>,
    /** When a subscription had it on a trial offer. */
    trialOffer: agreed<Period>,
  },
);

/** Refunds or disputes. `holds` is whether the money is with the buyer. */
const reversals = rows(
  { state: latestSeen<{ readonly status: string; readonly amountMinor: number; readonly holds: boolean }> },
  {
    createdSeconds: lowest,
    /** When a dispute took the money, if not at once: an inquiry can become a chargeback months later. */
    withdrawnSeconds: lowest,
    /** When it was first seen to have failed, or been won. The state's own time moves on with each read from Stripe. */
    undoneSeconds: lowest,
  },
);

/** In rising order of weight: a Session that expires also cancels its PaymentIntent. */
export const ENDINGS = ["canceled", "expired", "failed"] as const;

const payment = fields({
  ...ofPurchase,
  ended: heavier((ending: (typeof ENDINGS)[number]) => ENDINGS.indexOf(ending)),
  /** What the PaymentIntent or the Charge collected. */
  receivedMinor: highest,
  /** What the Session asked for. It stands in until the amount received is known. */
  quotedMinor: highest,
  /** The same without tax or shipping. */
  netMinor: highest,
  /** Before discounts too. Only of a Session that `POST /v1/checkouts` made. */
  subtotalMinor: highest,
  isFromLink: agreed<true>,
  /** What was held, if less was captured. */
  heldMinor: highest,
  /** When a Charge first showed exactly the uncaptured part as refunded. */
  restRefundedSeconds: lowest,
  /** When a debit was last seen on its way, and when an attempt was last seen to have failed. */
  processingSeconds: highest,
  declinedSeconds: highest,
  sessionId: agreed<string>,
  chargeId: agreed<string>,
  session: witness,
  intent: witness,
  /** Each with its amount after discounts and before tax, which earlier releases did not store. */
  lineItems: heavier((items: readonly (PriceLine & { readonly netMinor?: number })[]) =>
    Number(items.some(({ netMinor }) => netMinor !== undefined)),
  ),
  /** The running total that a Charge has shown. */
  refundedTotalMinor: highest,
  /** When each running total, which is the id, was announced. It dates a refund that has no row. */
  refundTotals: rows({ seconds: lowest }),
  refunds: reversals,
  disputed: agreed<true>,
  disputes: reversals,
  /** With the part of the payment that went to each. */
  invoices: rows({}, { amountMinor: highest }),
});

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

/** So that the list which says more of each line wins. */
function detailOf(lines: readonly InvoiceLine[]): number {
  return (["sign", "amountMinor"] as const).filter((field) => lines.every((line) => line[field] !== undefined)).length;
}

const creditNotes = rows(
  {
    /** What it took off the invoice before payment, and what it gave back after. */
    beforeMinor: highest,
    afterMinor: lowest,
    /** The most of it that can be a refund, which its payment reports too. */
    refundMinor: lowest,
  },
  {
    refundIds: agreed<readonly string[]>,
    /** What went to the customer's balance, and what the seller paid back outside Stripe. */
    balanceMinor: highest,
    outOfBandMinor: highest,
    createdSeconds: lowest,
    /** After discounts and before tax, by the id of the invoice's line. The id "" is for all that names no line. */
    lines: agreed<readonly { readonly id: string; readonly amountMinor: number }[]>,
    /** An event showed only some of its lines. */
    isCutOff: agreed<true>,
    isVoid: agreed<true>,
  },
);

/** Of a paid invoice, or a void one that was a subscription's first or had used the balance. Credit notes may come first. */
const invoice = fields({
  ...ofPurchase,
  isVoid: agreed<true>,
  amountPaidMinor: highest,
  /** A pinned invoice learns this only with a credit note. */
  totalMinor: highest,
  /** The total without tax. Both are below zero if it hands back more than it bills. */
  netMinor: highest,
  hasCoupon: agreed<true>,
  /** The digits that its number ends with. Stripe counts them up. */
  serial: highest,
  /** When Stripe applied the customer's balance to it. */
  finalizedSeconds: lowest,
  /** What the seller owed the customer before and after it. Absent if both are zero. */
  balance: agreed<{ readonly startMinor: number; readonly endMinor: number }>,
  /** When it was voided, if Stripe then put back some balance that it had used. */
  voidedSeconds: lowest,
  /** It was paid, and by no PaymentIntent or Charge. */
  paidOffStripe: agreed<true>,
  /** The running totals of its credit notes that the invoice has shown. */
  creditedBeforeMinor: highest,
  creditedAfterMinor: highest,
  creditNotes,
  subscriptionId: agreed<string>,
  /** It is of no subscription itself, and bills that one's prorations. */
  standsAlone: agreed<true>,
  /** Absent while only a cut-off list has been seen. */
  lines: heavier(detailOf),
  /** Of its subscription lines, where the invoice or a read from Stripe shows them. */
  prices,
  /** The subscription's metadata, as the invoice copied it. */
  copy: witness,
  /** Its own metadata, if it is of no subscription and names a `sku`. */
  sale: witness,
});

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

const MAX_PRICES_KEPT = 200;

/** A subscription that gets a new inline price each month must not grow for ever. */
const latestPrices: typeof prices = (a, b) => {
  const all = prices(a, b);
  const latest = all.toSorted((left, right) => right.stamp - left.stamp).slice(0, MAX_PRICES_KEPT);
  return all.filter((row) => latest.includes(row));
};

const subscription = fields({
  ...common,
  /** It has no `prices` if the list of items was cut off. */
  state: latestSeen<{ readonly status: string; readonly prices?: readonly string[]; readonly account?: string }>,
  /** The latest list that was not cut off. */
  items: latestSeen<readonly PriceLine[]>,
  schedule: latestSeen<Schedule>,
  /** The change of items that a Subscription Schedule will make next. Empty if it will make none. */
  nextPhase: latestSeen<{ readonly atSeconds?: number; readonly items?: readonly PriceLine[] }>,
  trial: firstSeen<Trial>,
  /** Its trial was running at the deployment's first use, and there was no `grantsFrom`. */
  trialPrecedesUse: agreed<true>,
  /** Those that it has had, since an invoice's lines do not say how long a price's interval is. */
  prices: latestPrices,
  /** Its cycles that are anchored past the 28th, each known by the second of the day at which its periods end. */
  cycles: rows({ day: highest }),
  firstInvoiceVoid: agreed<true>,
  /** When a payment for it was last seen to have failed, or to be overdue. */
  failedSeconds: highest,
  /** Its creation was seen, with a first invoice or on terms. So whatever was paid for it reaches us. */
  billedFromStart: agreed<true>,
  /** When it was cancelled, and Stripe's word for why, such as `payment_failed`. */
  endedSeconds: lowest,
  cancelReason: agreed<string>,
  /** The start of the latest period that it was seen in. */
  reachedSeconds: highest,
  /** When some of its access was last found to have run out. */
  clockSeconds: highest,
  /** The end of the earliest trial that is known to be over. */
  trialOverSeconds: lowest,
  session: witness,
  /** The last account that its metadata was seen to name, on itself or on an invoice. It outlives the metadata. */
  copy: witness,
});

/** In rising order of weight. */
export const SIGNUP_STATUSES = ["pending", "expired", "failed", "paid"] as const;

/** Leads from a Checkout Session to its payment or, in subscription mode, to what it signed up for. */
const session = fields({
  paymentId: agreed<string>,
  /** Its subtotal when `POST /v1/checkouts` made it. */
  openedMinor: highest,
  signup: heavier((status: (typeof SIGNUP_STATUSES)[number]) => SIGNUP_STATUSES.indexOf(status)),
  subscriptionId: agreed<string>,
  invoiceId: agreed<string>,
  order: later<string>,
  createdSeconds: lowest,
});

export type Witness = ReturnType<typeof witness>;
export type PriceRow = ReturnType<typeof prices>[number];
export type Reversal = ReturnType<typeof reversals>[number];
export type CreditNote = ReturnType<typeof creditNotes>[number];
export type PaidTime = ReturnType<typeof ofPurchase.paid>;
export type PaymentFacts = ReturnType<typeof payment>;
export type InvoiceFacts = ReturnType<typeof invoice>;
export type SubscriptionFacts = ReturnType<typeof subscription>;

const JOINS = { payment, invoice, subscription, session };
export type FactsByKind = { [Kind in keyof typeof JOINS]: ReturnType<(typeof JOINS)[Kind]> };

export function merge<Kind extends keyof FactsByKind>(
  kind: Kind,
  stored: FactsByKind[Kind],
  incoming: FactsByKind[Kind],
  isAnswer = false,
): FactsByKind[Kind] {
  const joins: { [Each in keyof FactsByKind]: Join<FactsByKind[Each]> } = JOINS;
  return joins[kind](stored, incoming, isAnswer);
}

export type FactOf<Kind extends keyof FactsByKind> = {
  readonly kind: Kind;
  readonly id: string;
  readonly facts: FactsByKind[Kind];
  readonly answer?: Answer;
};

/** The first fact of an event is about its own object. */
export type Fact = { [Kind in keyof FactsByKind]: FactOf<Kind> }[keyof FactsByKind];
