import type { InvoiceFacts, PaymentFacts, Reversal } from "./facts.js";

/** What one payment brought in, and what has gone back. */
export interface Takings {
  readonly receivedMinor: number;
  readonly refundedMinor: number;
  readonly disputedMinor: number;
}

export interface Loss {
  /** Between zero and the price. */
  readonly lostMinor: number;
  /** What chargebacks hold, even if a surplus covers it. */
  readonly disputedMinor: number;
}

export function sum(amounts: readonly number[]): number {
  return amounts.reduce((total, amount) => total + amount, 0);
}

export function totalIn(rows: readonly { readonly amountMinor?: number }[] = []): number {
  return sum(rows.map(({ amountMinor = 0 }) => amountMinor));
}

/** amount × part ÷ whole, exactly, rounded toward zero. Nothing when the whole is zero. */
export function share(amount: number, part: number, whole: number): number {
  return whole === 0 ? 0 : Number((BigInt(amount) * BigInt(part)) / BigInt(whole));
}

export function totalOf(rows: readonly Reversal[] = [], holding = true): number {
  return sum(rows.filter(({ state }) => state.value.holds === holding).map(({ state }) => state.value.amountMinor));
}

export function takingsOf(facts: PaymentFacts): Takings {
  const receivedMinor = facts.receivedMinor ?? facts.quotedMinor ?? 0;
  // A running total may be the only report of a refund, and may still count one that has failed since.
  const reported = Math.max(totalOf(facts.refunds), (facts.refundedTotalMinor ?? 0) - totalOf(facts.refunds, false));
  const refundedMinor = Math.max(0, reported - releasedMinor(facts, receivedMinor, reported));
  const [leftMinor, disputedMinor] = [receivedMinor - refundedMinor, totalOf(facts.disputes)];
  // Exchange rates move a disputed amount, so one within a tenth of what is left is all of it.
  const isAll = Math.abs(leftMinor - disputedMinor) * 10 <= leftMinor;
  return { receivedMinor, refundedMinor, disputedMinor: isAll ? leftMinor : disputedMinor };
}

/** The events of one request can be this far apart. */
export const SAME_REQUEST_SECONDS = 60;

/**
 * An app that captures part of a hold with an API version before 2025-03-31 makes Stripe report the rest as refunded.
 * No event says which version that was. So the rest is known by its amount, and by coming with the capture.
 */
function releasedMinor(facts: PaymentFacts, receivedMinor: number, reportedMinor: number): number {
  const restMinor = Math.max(0, (facts.heldMinor ?? 0) - receivedMinor);
  if (restMinor === 0 || reportedMinor > receivedMinor) return restMinor;
  const capturedSeconds = facts.paid?.bySeconds ?? facts.paid?.afterSeconds ?? 0;
  return restWentBackSeconds(facts) <= capturedSeconds + SAME_REQUEST_SECONDS ? restMinor : 0;
}

/** When just the uncaptured part of a hold was first reported as refunded. Infinity if it never was. */
export function restWentBackSeconds(facts: PaymentFacts): number {
  const { heldMinor = 0, receivedMinor = 0, refunds = [], restRefundedSeconds = Infinity } = facts;
  const rows = refunds.filter(
    ({ state }) => state.value.holds && state.value.amountMinor === heldMinor - receivedMinor,
  );
  return Math.min(restRefundedSeconds, ...rows.map(({ createdSeconds, state }) => createdSeconds ?? state.atSeconds));
}

/** The customer's balance is money too. */
export function priceOf({ totalMinor = 0, amountPaidMinor = 0 }: InvoiceFacts): number {
  return Math.max(totalMinor, amountPaidMinor);
}

/** What an invoice's credit notes have given back, beyond the `refundedMinor` that its payments report. */
export function creditedMinor(facts: InvoiceFacts, refundedMinor = 0): number {
  const { creditNotes = [], creditedBeforeMinor = 0, creditedAfterMinor = 0 } = facts;
  const live = creditNotes.filter(({ isVoid }) => !isVoid);
  const total = (field: "beforeMinor" | "afterMinor" | "refundMinor", notes = live): number =>
    sum(notes.map((note) => note[field]));
  // A running total may be the only report of a note, and does not say whether that was a refund.
  const unlisted = Math.max(0, creditedAfterMinor - total("afterMinor", [...creditNotes]));
  const countedTwice = Math.min(refundedMinor, total("refundMinor") + unlisted);
  return Math.max(creditedBeforeMinor, total("beforeMinor")) + total("afterMinor") + unlisted - countedTwice;
}

/** An invoice's takings: its payments', with what the balance paid and what credit notes gave back. */
export function takingsOfInvoice(facts: InvoiceFacts, payments: readonly Takings[]): Takings {
  const total = (field: keyof Takings): number => sum(payments.map((payment) => payment[field]));
  return {
    receivedMinor: total("receivedMinor") + priceOf(facts) - (facts.amountPaidMinor ?? 0),
    refundedMinor: total("refundedMinor") + creditedMinor(facts, total("refundedMinor")),
    disputedMinor: total("disputedMinor"),
  };
}

/** The same takings in proportion, as if `receivedMinor` had come in. */
export function scaled(takings: Takings, receivedMinor: number): Takings {
  return {
    receivedMinor,
    refundedMinor: share(takings.refundedMinor, receivedMinor, takings.receivedMinor),
    disputedMinor: share(takings.disputedMinor, receivedMinor, takings.receivedMinor),
  };
}

/** Money paid beyond the price covers losses first, so returning a second payment takes nothing back. */
export function lossOf(payments: readonly Takings[], priceMinor: number): Loss {
  const total = (field: keyof Takings): number => sum(payments.map((payment) => payment[field]));
  const surplus = Math.max(0, total("receivedMinor") - priceMinor);
  const lostMinor = Math.min(priceMinor, Math.max(0, total("refundedMinor") + total("disputedMinor") - surplus));
  return { lostMinor, disputedMinor: total("disputedMinor") };
}
