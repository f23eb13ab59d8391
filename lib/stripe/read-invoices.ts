import type * as v from "valibot";
import type { Fact, InvoiceFacts, InvoiceLine } from "../billing/facts.js";
import { compareText } from "../billing/merge.js";
import { sum } from "../billing/money.js";
import * as objects from "./objects.js";
import { cyclesIn, type Price, periodOf, priceRows } from "./read-prices.js";
import { customerOf, paidTime, type Sighting, witnessOf } from "./sighting.js";

type RawLine = v.InferOutput<typeof objects.invoiceLine>;

interface BilledLine extends Omit<InvoiceLine, "free" | "price" | "sign"> {
  readonly price: Price;
  /** Before discounts. */
  readonly amountMinor: number;
  /** The same for all the lines that bill one price for one period, as a tiered price's do. */
  readonly item: string;
}

/** A line in either shape, or nothing if it has no price. */
function lineOf(line: RawLine): BilledLine | undefined {
  const priced = line.pricing?.price_details;
  const price = priced?.price ?? line.price ?? line.plan;
  if (price === undefined) return undefined;
  const details = line.parent?.subscription_item_details ?? line.parent?.invoice_item_details;
  const proration = details?.proration ?? line.proration ?? false;
  const recurring = line.parent?.subscription_item_details !== undefined || line.type === "subscription";
  return {
    price,
    product: priced?.product ?? price.product,
    proration,
    recurring,
    // Any other line's period is only the moment at which it was added.
    period: recurring || proration ? periodOf(line.period?.start, line.period?.end) : undefined,
    quantity: line.quantity ?? 1,
    // A proration's amount is net of discounts, and that is the money which its credits follow.
    amountMinor: proration ? line.amount : (line.subtotal ?? line.amount),
    item: JSON.stringify([price.id, proration, line.period?.start]),
  };
}

/** Lines that differ only in quantity are added up, so that an invoice of thousands still fits its record. */
function linesOf(raw: readonly RawLine[]): Pick<InvoiceFacts, "lines" | "prices"> {
  const lines = raw.flatMap((line) => lineOf(line) ?? []);
  // A tier's units can stand on a line of zero, with the flat fee that pays for them on a line of its own.
  const charged = new Set(lines.filter(({ amountMinor }) => amountMinor > 0).map(({ item }) => item));
  const kinds = new Map<string, InvoiceLine>();
  for (const { price, product, proration, recurring, period, quantity, amountMinor, item } of lines) {
    const isCharged = proration ? amountMinor > 0 : charged.has(item);
    const sign = amountMinor < 0 ? -1 : isCharged ? 1 : 0;
    const kind = { price: price.id, proration, free: sign !== 1, recurring, sign, period, product } as const;
    const key = JSON.stringify(kind);
    kinds.set(key, { ...kind, quantity: (kinds.get(key)?.quantity ?? 0) + quantity });
  }
  const prorated = priceRows(
    lines.flatMap(({ proration, price }) => (proration ? price : [])),
    0,
  )?.filter(({ interval }) => interval);
  return {
    lines: [...kinds].sort(([a], [b]) => compareText(a, b)).map(([, line]) => line),
    prices: prorated?.length ? prorated : undefined,
  };
}

export function readInvoiceLines(lines: readonly object[]): Pick<InvoiceFacts, "lines" | "prices"> {
  return linesOf(lines.map((line) => objects.readAs("invoice line", objects.invoiceLine, line)));
}

export function readInvoice(
  object: { readonly status?: unknown; readonly paid?: unknown; readonly billing_reason?: unknown },
  sighting: Sighting,
): Fact[] {
  // The oldest invoices have no status, and an upcoming one has no id either.
  const isPaid = (object.status ?? (object.paid === true && "paid")) === "paid";
  // Sellers void a renewal as a favour, so only a first invoice tells of a failure.
  const isVoid = object.status === "void" && object.billing_reason === "subscription_create";
  if (!("id" in object) || !(isPaid || isVoid)) return [];
  const invoice = objects.readAs("Invoice", objects.invoice, object);
  const { id, lines } = invoice;
  const details = invoice.parent?.subscription_details;
  const subscriptionId = details?.subscription ?? invoice.subscription;
  const customer = customerOf(sighting, invoice);
  const paidAt = invoice.status_transitions?.paid_at;
  const amountPaidMinor = Math.max(0, invoice.amount_paid ?? invoice.amount_due ?? 0);

  const own: InvoiceFacts = {
    paid: isVoid ? undefined : paidAt === undefined ? paidTime(sighting, invoice.created) : { bySeconds: paidAt },
    isVoid: isVoid || undefined,
    createdSeconds: invoice.created,
    amountPaidMinor,
    totalMinor: invoice.total ?? amountPaidMinor,
    creditedBeforeMinor: invoice.pre_payment_credit_notes_amount || undefined,
    creditedAfterMinor: invoice.post_payment_credit_notes_amount || undefined,
    currency: invoice.currency,
    subscriptionId,
    // An invoice of no subscription grants by its metadata, so a part of its lines will do.
    ...(lines && (!lines.has_more || subscriptionId === undefined) && linesOf(lines.data)),
  };
  const paymentId = invoice.payment_intent ?? invoice.charge;
  const link: Fact[] =
    paymentId === undefined ? [] : [{ kind: "payment", id: paymentId, facts: { invoices: [{ id }] } }];

  if (subscriptionId === undefined) {
    const sale = witnessOf(sighting, invoice.metadata, true);
    const paidOffStripe = invoice.paid_out_of_band || invoice.amount_paid_off_stripe ? true : undefined;
    return [{ kind: "invoice", id, facts: sale?.product ? { ...own, sale, customer, paidOffStripe } : own }, ...link];
  }
  const account = witnessOf(sighting, (details ?? invoice.subscription_details)?.metadata, true)?.account;
  const copy = account && { account };
  const cycles = cyclesIn(own.lines?.map(({ proration, period }) => (proration ? undefined : period)) ?? []);
  return [
    { kind: "invoice", id, facts: { ...own, copy } },
    { kind: "subscription", id: subscriptionId, facts: { customer, copy, cycles, firstInvoiceVoid: own.isVoid } },
    ...link,
  ];
}

export function readInvoicePayment(object: object): Fact[] {
  const {
    status,
    invoice,
    amount_paid: amountMinor,
    payment,
  } = objects.readAs("InvoicePayment", objects.invoicePayment, object);
  if (status !== "paid" || invoice === undefined) return [];
  const id = payment.payment_intent ?? payment.charge;
  if (id === undefined) return [{ kind: "invoice", id: invoice, facts: { paidOffStripe: true } }];
  return [{ kind: "payment", id, facts: { invoices: [{ id: invoice, amountMinor }] } }];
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
  const isVoid = note.status === "void" || undefined;
  return [
    { kind: "invoice", id: invoice, facts: { creditNotes: [{ id, beforeMinor, afterMinor, refundMinor, isVoid }] } },
  ];
}
