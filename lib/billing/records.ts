import type { PurchaseStatus, SubscriptionDetails } from "../config/notices.js";
import type { Amounts, Limits } from "../config/types.js";
import type { GrantChange, GrantTerms } from "../credits/grant.js";
import type { Pass } from "../credits/passes.js";
import type { Wait } from "../credits/wallet.js";
import type { BalanceRecord, Verdict } from "./balance/records.js";
import type { Interval, Period } from "./calendar.js";
import type { Bookable } from "./cash/booked.js";
import type { Dated } from "./dated.js";
import type { FactsByKind, InvoiceFacts, PaymentFacts, SubscriptionFacts } from "./facts.js";
import type { Topic } from "./topics.js";

// What is stored: the facts so far, and what has been given for them.

/**
 * The fact that is missing. `api_key`: only a read from Stripe can bring it. `interval`: how long a prorated price's
 * period is. `payment`: which payment paid an invoice of no subscription.
 */
export type WaitingFor = "account" | "sku" | "quantity" | "api_key" | "interval" | "payment";

/** What one unit of a product grants. */
export interface Terms {
  readonly sku: string;
  /** Set if the product was matched by this price and not by its `sku`. */
  readonly price?: string;
  readonly credits: Amounts;
  readonly entitlements: readonly string[];
  readonly limits?: Limits;
  /** Of a pass. */
  readonly access?: { readonly days: number; readonly timeZone: string };
  readonly grantsWhenFree?: true;
  readonly every?: "month";
  readonly expires?: { readonly days: number; readonly timeZone: string } | { readonly periods: number };
  /** What its prorations are shares of. Without it they count for nothing. */
  readonly interval?: Interval;
}

/** What a purchase has put into one grant, or has taken out of it. */
export interface Credit extends GrantTerms, Pick<GrantChange, "id" | "unit" | "price"> {
  /** Below zero for time that is handed back. */
  readonly granted: number;
  readonly takenBack: number;
  /** When each part of `takenBack` went, for a subscription's invoice. */
  readonly lost?: readonly (readonly [seconds: number, amount: number])[];
  /** Set if the grant is another invoice's, or another account's. */
  readonly of?: { readonly purchaseId: string; readonly account: string };
}

/** Credits from a handler that stand or fall with a purchase. */
export interface Bonus extends Pick<Credit, "id" | "unit" | "granted" | "takenBack" | "expiresAt"> {
  readonly account: string;
  /** Whose the purchase was when the bonus was given. */
  readonly buyer?: string;
  /** No refund, dispute or void takes it back, but a correction of the purchase does. */
  readonly isUntied?: true;
}

/** What a purchase has given so far. */
export interface Award {
  /** Rises with each change, and is part of the keys of that change's entries, because a status can recur. */
  readonly revision: number;
  /** Absent when everything has been withdrawn by a correction, and of a plain order that names none. */
  readonly account?: string;
  /** Set while it stands as a plain order. */
  readonly plainOrderId?: string;
  readonly items: readonly { readonly sku: string; readonly quantity: number }[];
  /** Earliest first. */
  readonly credits: readonly Credit[];
  /** Those that last. */
  readonly entitlements: readonly string[];
  readonly passes?: readonly Pass[];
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
  /** The invoices that its event has yet to settle again. */
  readonly unsettled?: readonly string[];
  /** When Stripe was last asked, by topic. */
  readonly askedAtMs?: Readonly<Partial<Record<Topic, number>>>;
  /** When an operator's sync made Stripe's list the whole truth, by topic. */
  readonly verifiedAtMs?: Readonly<Partial<Record<Topic, number>>>;
}

/** A purchase's place in its account's list. */
export interface Listed {
  readonly account: string;
  readonly seconds: number;
}

interface Sold extends Bookable {
  /** The account that a customer link gave it. Changing the link later moves nothing. */
  readonly linked?: string;
  readonly listed?: Listed;
  readonly grant?: Award;
  /** It is in the catalog, though it has no grant and waits for nothing. So it is not settled as unmatched. */
  readonly isOurs?: true;
  readonly failureAnnounced?: true;
}

/** A payment, or the Session of a free order. One payment of each one-off purchase holds its grant. */
export interface PaymentRecord extends Tracked<PaymentFacts>, Sold {
  /** The order that lists this payment. */
  readonly orderId?: string;
  /** The orders that it has left, and that have waited for a fact since. */
  readonly leftOrderIds?: readonly string[];
}

/** Whether a line buys time, hands time back, or counts for nothing. */
export type Sign = 1 | -1 | 0;

/** How a subscription's paid invoice was settled, for its other invoices and the customer's balance to go by. */
export interface InvoiceTime {
  /** By the line's position. */
  readonly signs: readonly Sign[];
  /** When it last lost money. */
  readonly lostAt?: number;
  /** It depends on more than the invoices whose time it shares. */
  readonly reaches?: true;
  /** What it adds to the balance for time that was never paid for, or that had no credits left to take. */
  readonly unbackedMinor?: number;
  /** The parts of its losses for which no credits were left. */
  readonly dropped?: readonly Dated[];
  /** It is void, so its subscription's other grants were not asked for those. */
  readonly sparesOthers?: true;
  /** The unpaid time that it hands back may have an invoice that is open, or has failed. */
  readonly isOwed?: true;
}

export interface InvoiceRecord extends Tracked<InvoiceFacts>, Sold {
  readonly time?: InvoiceTime;
  /** Set if it bears on its customer's balance. */
  readonly backing?: Verdict;
  /** What an earlier release found it worth, and took credits for. That stands until a person reprices it. */
  readonly kept?: { readonly worth: readonly Credit[]; readonly signs: readonly Sign[]; readonly lostMinor: number };
  readonly paymentIds?: readonly string[];
  /** Chains a subscription's invoices, so that no item has to list them all. Null ends the chain. */
  readonly previousId?: string | null;
  /** It was settled without its prorations and credit notes, and keeps that result until a person has it read again. */
  readonly pinned?: true;
}

/** A price through which a subscription gives access, with the entitlements that it last had in the catalog. */
export interface Plan {
  readonly price: string;
  readonly product?: string;
  readonly entitlements: readonly string[];
  readonly limits?: Limits;
  /** Set if it is what was paid for, which need not be the item's now. */
  readonly quantity?: number;
  /** Set if it ends then, with no event. */
  readonly untilSeconds?: number;
}

/** What a subscription gives now. */
export interface Access {
  readonly account: string;
  readonly status: string;
  readonly skus: readonly string[];
  /** Those of its plans. */
  readonly entitlements: readonly string[];
  readonly plans: readonly Plan[];
  readonly terms: readonly Terms[];
  readonly createdSeconds: number;
  readonly details?: SubscriptionDetails;
}

/** What a subscription's trial has given so far. */
export interface TrialGrant extends Pick<Award, "revision" | "account" | "credits"> {
  /** Those that it was given for. Its amounts are fixed while these stay the same. */
  readonly prices: readonly string[];
}

/** A paid invoice, made `at` this time. Its lines lie between `start` and `end`. */
export interface InvoiceRow extends Period, Pick<InvoiceTime, "lostAt" | "reaches"> {
  readonly id: string;
  readonly at: number;
  /** It has a proration that may hand time back. */
  readonly handsBack?: true;
  /** Orders two plan changes of one second, since the later hands back what the earlier bought. Ids are in no order. */
  readonly serial?: number;
  /** A line of zero of it grants, which an earlier one for that period would prevent. */
  readonly grantsFree?: true;
  /** Its total is below zero. */
  readonly isCredit?: true;
  /** It is another subscription's, and bills prorations of this one. */
  readonly isGuest?: true;
}

export type InvoiceMark = Pick<InvoiceRow, "id" | "at" | "handsBack" | "serial">;

export interface InvoicePage {
  readonly rows: readonly InvoiceRow[];
  /** The page before it, and the latest time in that one or in any before. */
  readonly older?: { readonly page: number; readonly last: number };
}

export interface History extends InvoicePage {
  /** The last few invoices whose credit is for time that was never paid for. */
  readonly unpaidCredits?: readonly string[];
  /** When the earliest ordinary line began. */
  readonly firstStart?: number;
  /** The latest invoice that has an ordinary line, and the latest of those that took a payment. */
  readonly lastOrdinary?: InvoiceMark;
  readonly lastCharged?: InvoiceMark;
  /** The latest that bought time, and when that time ends. A trial's line of zero buys none. */
  readonly lastBought?: InvoiceMark & Pick<InvoiceRow, "end">;
}

export type RenewalWait = Pick<Wait, "from" | "until"> & { readonly account: string };

export interface SubscriptionRecord extends Tracked<SubscriptionFacts> {
  readonly history?: History;
  /** When its invoices first showed a customer's balance. */
  readonly balanceSinceSeconds?: number;
  readonly linked?: string;
  /** The accounts that earlier links gave it to, earliest first. */
  readonly handovers?: readonly { readonly account: string; readonly untilMs: number }[];
  readonly access?: Access;
  readonly trialGrant?: TrialGrant;
  /** What its account has been told of a renewal that is under way. */
  readonly wait?: RenewalWait;
  /** An invoice waits for one of its prices' intervals. */
  readonly isAwaited?: true;
  /** Of the paid ones. */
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
  /** The `version` of its latest notice, once it has been told of as a plain order. */
  readonly toldVersion?: number;
}

export interface Records {
  payment: PaymentRecord;
  invoice: InvoiceRecord;
  subscription: SubscriptionRecord;
  session: Tracked<FactsByKind["session"]>;
  order: OrderRecord;
  /** A page of a subscription's history. It never changes. */
  invoices: InvoicePage;
  balance: BalanceRecord;
  /** A page of a balance's rows. It never changes. */
  balances: Pick<BalanceRecord, "rows">;
  /** `former` has the last few accounts that it was linked to before `sinceMs`. */
  customer: { readonly account?: string; readonly sinceMs?: number; readonly former?: readonly string[] };
}

export type Kind = keyof Records;

export interface RecordId {
  readonly kind: Kind;
  readonly id: string;
}

/** Version 0 is a record that was looked for and does not exist. */
export interface Versioned extends RecordId {
  readonly version: number;
  readonly record: Records[Kind] | undefined;
}

export function nameOf({ kind, id }: RecordId): string {
  return `${kind}:${id}`;
}
