import type { Dated } from "../dated.js";

// What is stored about a customer's balance at Stripe. Amounts above zero are owed to the customer.

/** What one invoice has done to the balance, or shown of it. */
export interface BalanceRow {
  readonly id: string;
  readonly subscriptionId?: string;
  /** When Stripe applied the balance to it. */
  readonly atSeconds: number;
  /** From its number, which Stripe gave it at that moment. */
  readonly serial?: number;
  /** Absent if an earlier release stored the invoice. */
  readonly startMinor?: number;
  /** What the balance paid of it. Below zero if it added to the balance. */
  readonly usedMinor?: number;
  /** The part of what it added that is for time which was never paid for, or whose credits had gone already. */
  readonly unbackedMinor?: number;
  /** The buyer may owe for that time. */
  readonly isOwed?: true;
  /** It was never paid, and Stripe then put back what it had used. */
  readonly voidedSeconds?: number;
  /** Its money that went back to the buyer, and that the balance can stand in for. */
  readonly refunds?: readonly Dated[];
  /** With what was written off. Unlike a refund, neither pays out a balance that was cleared. */
  readonly chargebacks?: readonly Dated[];
  /** What its credit notes put on the balance. */
  readonly notes?: readonly Dated[];
  /** The parts of its losses that found no credits to take. */
  readonly dropped?: readonly Dated[];
  /** Its subscription's other invoices may still have some. */
  readonly sparesOthers?: true;
}

export interface Funds {
  /** The seller holds money for this part. Below zero if the customer owes. */
  backedMinor: number;
  unbackedMinor: number;
  /** Since when the unbacked part has held credit for time that the buyer may owe for. */
  owedSinceSeconds?: number;
  /** Backed balance that the seller has taken off the customer and not refunded yet, and when they last did so. */
  cleared?: Dated;
}

/** Of one customer in one currency. Only a balance, or a loss on a subscription's invoice, makes one. */
export interface BalanceRecord {
  readonly customer: string;
  readonly currency: string;
  readonly rows: readonly BalanceRow[];
  /** How many pages hold its older rows. A later row of an invoice replaces an earlier one. */
  readonly pages?: number;
  /** How things stood after the last that is in a page. */
  readonly opening?: Funds & { readonly atSeconds: number };
  /** What a person should be told of, and the time of the latest thing that is known of the balance. */
  readonly unbacked?: Dated;
}

/** What the balance means for one invoice's credits. */
export interface Verdict {
  /** The part of its price that unbacked balance paid. */
  readonly unbackedMinor?: number;
  /** As the funds had it, if it used or added to their unbacked part. */
  readonly owedSinceSeconds?: number;
  /** The parts of its losses that take no credits, since those have gone already or were never given. */
  readonly covered?: readonly Dated[];
  /** Losses of other invoices, whose money had come to this one through the balance. */
  readonly passedOn?: readonly Dated[];
  /** What a one-off sale has lost beyond its price. */
  readonly excessMinor?: number;
}
