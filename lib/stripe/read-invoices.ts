import type * as v from "valibot";
import type { CreditNote, Fact, InvoiceFacts } from "../billing/facts.js";
import { compareText } from "../billing/merge.js";
import { sum } from "../billing/money.js";
import * as objects from "./objects.js";
import { linesOf, netOf } from "./read-lines.js";
import { cyclesIn } from "./read-prices.js";
import { customerOf, paidTime, type Sighting, witnessOf } from "./sighting.js";

/** A first invoice has been seen to show a `starting_balance` of 0 though the balance paid it, so the start is worked out. */
function balanceOf(invoice: v.InferOutput<typeof objects.invoice>): InvoiceFacts["balance"] {
  const { total = 0, amount_due: due = Math.max(0, total), starting_balance: start = 0, ending_balance: end } = invoice;
  const usedMinor = total - (invoice.pre_payment_credit_notes_amount ?? 0) - due;
  const endMinor = end === undefined ? Math.max(0, -start - usedMinor) : 0 - end;
  return endMinor === 0 && usedMinor === 0 ? undefined : { startMinor: endMinor + usedMinor, endMinor };
}

export function readInvoice(object: Readonly<Record<string, unknown>>, sighting: Sighting): Fact[] {
  // The oldest invoices have no status, and an upcoming one has no id either.
  const isPaid = (object.status ?? (object.paid === true && "paid")) === "paid";
  // Sellers void a renewal as a favour, so only a first invoice tells of a failure.
  const isVoid = object.status === "void" && object.billing_reason === "subscription_create";
  // A thin event's invoice may have been paid by the time that it is read, so the event's type says this.
  const failedSeconds = sighting.event?.type === "invoice.payment_failed" ? sighting.atSeconds : undefined;
  if (!("id" in object) || !(isPaid || object.status === "void" || failedSeconds)) return [];
  const invoice = objects.readAs("Invoice", objects.invoice, object);
  const { id, lines } = invoice;
  const details = invoice.parent?.subscription_details;
  const ownId = details?.subscription ?? invoice.subscription;
  if (failedSeconds) return ownId === undefined ? [] : [{ kind: "subscription", id: ownId, facts: { failedSeconds } }];
  const listed = lines && linesOf(lines.data);
  // A proration belongs to the subscription that its line names, whichever invoice bills it.
  const [subscriptionId, ...otherIds] = new Set(
    [ownId ?? [], listed?.lines?.flatMap((line) => line.subscriptionId ?? []) ?? []].flat(),
  );
  const customer = customerOf(sighting, invoice);
  const balance = balanceOf(invoice);
  const voidedAt = isPaid ? undefined : (invoice.status_transitions?.voided_at ?? sighting.atSeconds);
  const ofBalance: InvoiceFacts = {
    customer,
    currency: invoice.currency,
    finalizedSeconds: invoice.status_transitions?.finalized_at ?? invoice.created,
    serial: Number(/\d{1,15}$/.exec(invoice.number ?? "")?.[0]) || undefined,
    balance,
    voidedSeconds: balance && voidedAt,
  };
  if (!isPaid && !isVoid) return balance ? [{ kind: "invoice", id, facts: ofBalance }] : [];
  const paidAt = invoice.status_transitions?.paid_at;
  const amountPaidMinor = Math.max(0, invoice.amount_paid ?? invoice.amount_due ?? 0);

  const own: InvoiceFacts = {
    ...ofBalance,
    paid: isVoid ? undefined : paidAt === undefined ? paidTime(sighting, invoice.created) : { bySeconds: paidAt },
    isVoid: isVoid || undefined,
    createdSeconds: invoice.created,
    amountPaidMinor,
    totalMinor: invoice.total ?? amountPaidMinor,
    netMinor: invoice.total_excluding_tax ?? (invoice.total ?? amountPaidMinor) - (invoice.tax ?? 0),
    hasCoupon: invoice.discounts?.length ? true : undefined,
    creditedBeforeMinor: invoice.pre_payment_credit_notes_amount || undefined,
    creditedAfterMinor: invoice.post_payment_credit_notes_amount || undefined,
    paidOffStripe: invoice.paid_out_of_band || invoice.amount_paid_off_stripe ? true : undefined,
    subscriptionId,
    standsAlone: subscriptionId === ownId ? undefined : true,
    // An invoice of no subscription grants by its metadata, so a part of its lines will do.
    ...(lines && (!lines.has_more || subscriptionId === undefined) && listed),
  };
  const paymentId = invoice.payment_intent ?? invoice.charge;
  const link: Fact[] =
    paymentId === undefined
      ? (invoice.payments?.data.flatMap(readInvoicePayment) ?? [])
      : [{ kind: "payment", id: paymentId, facts: { invoices: [{ id }] } }];

  const named = ownId === undefined ? witnessOf(sighting, invoice.metadata, true) : undefined;
  const sale = named?.product && named;
  if (subscriptionId === undefined) return [{ kind: "invoice", id, facts: { ...own, sale } }, ...link];
  const { account, metadata } = witnessOf(sighting, (details ?? invoice.subscription_details)?.metadata, true) ?? {};
  const copy = account && { account };
  const cycles = cyclesIn(own.lines?.map(({ proration, period }) => (proration ? undefined : period)) ?? []);
  const bounced = isVoid && ({ firstInvoiceVoid: true, failedSeconds: voidedAt } as const);
  return [
    { kind: "invoice", id, facts: { ...own, sale, copy: metadata ? { account, metadata } : copy } },
    { kind: "subscription", id: subscriptionId, facts: { customer, copy, cycles, ...bounced } },
    ...otherIds.map((other): Fact => ({ kind: "subscription", id: other, facts: { customer } })),
    ...link,
  ];
}

export function readInvoicePayment(object: object): Fact[] {
  const link = objects.readAs("InvoicePayment", objects.invoicePayment, object);
  const { status, invoice, amount_paid: amountMinor, payment } = link;
  if (status !== "paid" || invoice === undefined) return [];
  const id = payment.payment_intent ?? payment.charge;
  if (id === undefined) return [{ kind: "invoice", id: invoice, facts: { paidOffStripe: true } }];
  return [{ kind: "payment", id, facts: { invoices: [{ id: invoice, amountMinor }] } }];
}

function creditedLines({ lines }: v.InferOutput<typeof objects.creditNote>): Pick<CreditNote, "lines" | "isCutOff"> {
  if (lines?.has_more) return { isCutOff: true };
  const amounts = new Map<string, number>();
  for (const { invoice_line_item: id = "", ...line } of lines?.data ?? [])
    amounts.set(id, (amounts.get(id) ?? 0) + netOf(line));
  const rows = [...amounts].sort(([a], [b]) => compareText(a, b)).map(([id, amountMinor]) => ({ id, amountMinor }));
  return { lines: rows.some(({ id }) => id !== "") ? rows : undefined };
}

export function readCreditNote(object: object): Fact[] {
  const note = objects.readAs("CreditNote", objects.creditNote, object);
  const { id, invoice, amount, refunds } = note;
  if (invoice === undefined) return [];
  const beforeMinor = note.pre_payment_amount ?? (note.type === "pre_payment" ? amount : 0);
  const afterMinor = note.post_payment_amount ?? Math.max(0, amount - beforeMinor);
  // The older shape names its refund without the amount.
  const atMostMinor = note.refund === undefined ? 0 : Math.max(0, afterMinor - (note.out_of_band_amount ?? 0));
  const refundMinor = Math.min(afterMinor, refunds ? sum(refunds.map((each) => each.amount_refunded)) : atMostMinor);
  const refundIds = (refunds ?? [note]).flatMap(({ refund }) => refund ?? []).sort(compareText);
  const restMinor = Math.max(0, afterMinor - refundMinor - (note.out_of_band_amount ?? 0));
  const row: CreditNote = {
    id,
    beforeMinor,
    afterMinor,
    refundMinor,
    refundIds: refundIds.length > 0 ? refundIds : undefined,
    balanceMinor: note.customer_balance_transaction === undefined ? undefined : restMinor,
    outOfBandMinor: note.out_of_band_amount || undefined,
    createdSeconds: note.created,
    ...creditedLines(note),
    isVoid: note.status === "void" || undefined,
  };
  return [{ kind: "invoice", id: invoice, facts: { creditNotes: [row] } }];
}
