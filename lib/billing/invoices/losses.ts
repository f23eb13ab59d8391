import type { Books } from "../books.js";
import { beyond, type Dated, upTo } from "../dated.js";
import type { CreditNote, InvoiceFacts, PaymentFacts, Reversal } from "../facts.js";
import {
  type Loss,
  lossOf,
  priceOf,
  SAME_REQUEST_SECONDS,
  scaled,
  type Takings,
  takingsOf,
  takingsOfInvoice,
  totalIn,
  totalOf,
} from "../money.js";
import type { InvoiceRecord } from "../records.js";

// What an invoice has lost, and when by Stripe's clock.

export interface DatedLoss extends Dated {
  /** The credit note that it belongs to. */
  readonly note?: CreditNote;
  /** `balance` is what a credit note put on the customer's balance, and `write-off` what it forgave before payment. */
  readonly kind: "refund" | "chargeback" | "write-off" | "balance" | "other";
}

/** A payment that paid several invoices shares its refunds among them. */
function takingsFor(invoiceId: string, invoice: InvoiceFacts, facts: PaymentFacts): Takings {
  const links = facts.invoices ?? [];
  // Until the payment's own event comes, its invoice says how much a chargeback must be to be all of it.
  const paidMinor = links.length > 1 ? undefined : (links[0]?.amountMinor ?? invoice.amountPaidMinor);
  const { disputedMinor } = takingsOf({ ...facts, quotedMinor: facts.quotedMinor ?? paidMinor });
  const takings = { ...takingsOf(facts), disputedMinor };
  // In the older shapes a link has no amount, and an invoice has one payment.
  const ownMinor = links.length > 1 ? invoice.amountPaidMinor : undefined;
  const part = links.find(({ id }) => id === invoiceId)?.amountMinor ?? ownMinor;
  if (part === undefined) return takings;
  const linked = totalIn(links);
  return scaled({ ...takings, receivedMinor: Math.max(takings.receivedMinor, linked) }, part);
}

export function paymentsOf(books: Books, { paymentIds = [] }: InvoiceRecord): PaymentFacts[] {
  return paymentIds.flatMap((id) => books.get("payment", id)?.facts ?? []);
}

function invoiceTakings(books: Books, id: string, record: InvoiceRecord): Takings {
  const takings = paymentsOf(books, record).map((payment) => takingsFor(id, record.facts, payment));
  return takingsOfInvoice(record.facts, takings);
}

export function invoiceLoss(books: Books, id: string, record: InvoiceRecord): Loss {
  return lossOf(record.facts.paid ? [invoiceTakings(books, id, record)] : [], priceOf(record.facts));
}

function datedOf({ createdSeconds, state }: Reversal): Dated {
  return { atSeconds: createdSeconds ?? state.atSeconds, amountMinor: state.value.amountMinor };
}

/** A rise in the Charge's running total that no refund's own event explains is a refund at that time. */
function refundsOf(facts: PaymentFacts, notes: readonly CreditNote[], refundedMinor: number): DatedLoss[] {
  const { refunds = [], refundTotals = [] } = facts;
  const rows = refunds.flatMap((refund): DatedLoss | [] => {
    const note = notes.find(({ refundIds }) => refundIds?.includes(refund.id));
    return refund.state.value.holds ? { ...datedOf(refund), kind: "refund", note } : [];
  });
  let unlistedMinor = 0;
  const rises = refundTotals
    .toSorted((a, b) => a.seconds - b.seconds)
    .map(({ id: total, seconds: atSeconds }): DatedLoss => {
      const listed = rows.filter((row) => row.atSeconds <= atSeconds + SAME_REQUEST_SECONDS);
      const amountMinor = Math.max(0, Number(total) - totalIn(listed) - unlistedMinor);
      unlistedMinor += amountMinor;
      const note = notes.find(
        ({ refundMinor, createdSeconds = 0 }) =>
          refundMinor > 0 &&
          (Math.abs(createdSeconds - atSeconds) <= SAME_REQUEST_SECONDS ||
            (refundMinor === amountMinor && createdSeconds > atSeconds)),
      );
      return { kind: "refund", atSeconds, amountMinor, note };
    });
  // A total that counted a refund which has failed since must not stand in for a later one.
  const failedMinor = Math.min(totalOf(refunds, false), Math.max(0, unlistedMinor + totalIn(rows) - refundedMinor));
  const later = beyond(rises, failedMinor);
  return upTo([...rows, ...upTo(later, Math.max(0, refundedMinor - totalIn(rows)))], refundedMinor);
}

/** Exchange rates move a disputed amount, so the last takes up the difference. */
function chargebacksOf({ disputes = [] }: PaymentFacts, disputedMinor: number): DatedLoss[] {
  const rows = disputes
    .filter(({ state }) => state.value.holds)
    .map((row): DatedLoss => ({ ...datedOf(row), kind: "chargeback" }));
  const last = rows.toSorted((a, b) => a.atSeconds - b.atSeconds).slice(-1);
  return upTo([...rows, ...last.map((row) => ({ ...row, amountMinor: disputedMinor }))], disputedMinor);
}

/** What a credit note gave back other than by a refund at Stripe. */
function restOf(note: CreditNote, refunds: readonly DatedLoss[], madeAt: number): DatedLoss[] {
  const { beforeMinor, afterMinor, balanceMinor, outOfBandMinor = 0, createdSeconds = madeAt } = note;
  const own = refunds.filter((refund) => refund.note === note);
  // The older shape names its refund without the amount.
  const restMinor = afterMinor - Math.min(note.refundMinor, own.length > 0 ? totalIn(own) : Infinity);
  const outsideMinor = Math.min(restMinor, outOfBandMinor);
  // Its own refund must not be covered by what it puts on the balance.
  const atSeconds = Math.max(createdSeconds, ...own.map((refund) => refund.atSeconds));
  return [
    { kind: balanceMinor === undefined ? "other" : "balance", atSeconds, amountMinor: restMinor - outsideMinor, note },
    { kind: "refund", atSeconds, amountMinor: outsideMinor, note },
    { kind: "write-off", atSeconds, amountMinor: beforeMinor, note },
  ];
}

/**
 * All that it has lost, earliest first. What nothing dates counts from when the invoice was made. It can exceed the
 * price, since a buyer can charge back a payment that a credit note has already put on their balance.
 */
export function datedLosses(books: Books, id: string, record: InvoiceRecord): DatedLoss[] {
  const { facts } = record;
  const { lostMinor } = invoiceLoss(books, id, record);
  if (lostMinor === 0) return [];
  const madeAt = Math.max(facts.createdSeconds ?? 0, facts.finalizedSeconds ?? 0);
  const notes = facts.creditNotes?.filter(({ isVoid }) => !isVoid) ?? [];
  const reversals = paymentsOf(books, record).flatMap((payment) => {
    const { receivedMinor, refundedMinor, disputedMinor } = takingsFor(id, facts, payment);
    // A payment's own events may be still to come, and then the invoice says what it took.
    const leftMinor = (receivedMinor || (facts.amountPaidMinor ?? 0)) - refundedMinor;
    return [...refundsOf(payment, notes, refundedMinor), ...chargebacksOf(payment, Math.min(disputedMinor, leftMinor))];
  });
  const known = [...reversals, ...notes.flatMap((note) => restOf(note, reversals, madeAt))];
  const restMinor = Math.max(0, lostMinor - totalIn(known));
  // A note's refund counts before the refund's own events come.
  const awaited = notes.flatMap((note): DatedLoss | [] =>
    reversals.some((each) => each.note === note)
      ? []
      : { kind: "other", atSeconds: note.createdSeconds ?? madeAt, amountMinor: note.refundMinor, note },
  );
  const ofNotes = upTo(awaited, restMinor);
  const rest: DatedLoss = { kind: "other", atSeconds: madeAt, amountMinor: restMinor - totalIn(ofNotes) };
  const surplusMinor = Math.max(0, invoiceTakings(books, id, record).receivedMinor - priceOf(facts));
  const isClosed = record.kept?.lostMinor === priceOf(facts);
  return upTo(
    [rest, ...ofNotes, ...known].map((loss) => ({ ...loss, atSeconds: Math.max(madeAt, loss.atSeconds) })),
    isClosed ? lostMinor : Math.max(lostMinor, totalIn(known) - surplusMinor),
  );
}

/** For a one-off sale, whose losses need no dates: how much more of its price gives no credits than was lost. */
export function unpaidMinor({ backing = {} }: Partial<InvoiceRecord> = {}): number {
  const { unbackedMinor = 0, excessMinor = 0, passedOn, covered } = backing;
  return unbackedMinor + excessMinor + totalIn(passedOn) - totalIn(covered);
}
