import type * as v from "valibot";
import type { Fact, InvoiceLine } from "../billing/facts.js";
import { compareText } from "../billing/merge.js";
import { hasEnded } from "../billing/subscription.js";
import * as objects from "./objects.js";
import { metadataValue, observed, paidTime, type Sighting, stamped, witnessOf } from "./sighting.js";

export function readSubscription(object: object, sighting: Sighting): Fact[] {
  const { id, status, items, plan, metadata, customer, created } = objects.readAs(
    "Subscription",
    objects.subscription,
    object,
  );
  const listed = items?.data.map((item) => item.price ?? item.plan) ?? [plan];
  const prices = items?.has_more ? undefined : [...new Set(listed.flatMap((price) => price ?? []))].sort();
  const value = { status, prices, account: metadataValue(metadata, sighting.keys.account) };
  const opening = status === "incomplete" ? "opening" : undefined;
  const state = observed(sighting, value, hasEnded(status) ? "final" : opening);
  const account = stamped(sighting, value.account);
  const facts = { state, copy: account && { account }, customer: stamped(sighting, customer), createdSeconds: created };
  return [{ kind: "subscription", id, facts }];
}

type RawLine = v.InferOutput<typeof objects.invoiceLine>;

interface BilledLine extends Omit<InvoiceLine, "free"> {
  /** Before discounts. */
  readonly amountMinor: number;
  /** The same for all the lines that bill one price for one period, as a tiered price's do. */
  readonly item: string;
}

/** A line in either shape, or nothing if it has no price. */
function lineOf(line: RawLine): BilledLine | undefined {
  const price = line.pricing?.price_details?.price ?? line.price ?? line.plan;
  if (price === undefined) return undefined;
  const details = line.parent?.subscription_item_details ?? line.parent?.invoice_item_details;
  const proration = details?.proration ?? line.proration ?? false;
  return {
    price,
    proration,
    recurring: line.parent?.subscription_item_details !== undefined || line.type === "subscription",
    quantity: line.quantity ?? 1,
    amountMinor: line.subtotal ?? line.amount,
    item: JSON.stringify([price, proration, line.period?.start]),
  };
}

/** Lines that differ only in quantity are added up, so that an invoice of thousands still fits its record. */
function linesOf(raw: readonly RawLine[]): InvoiceLine[] {
  const lines = raw.flatMap((line) => lineOf(line) ?? []);
  // A tier's units can stand on a line of zero, with the flat fee that pays for them on a line of its own.
  const charged = new Set(lines.filter(({ amountMinor }) => amountMinor > 0).map(({ item }) => item));
  const kinds = new Map<string, InvoiceLine>();
  for (const { price, proration, recurring, quantity, amountMinor, item } of lines) {
    const kind = { price, proration, free: amountMinor < 0 || !charged.has(item), recurring };
    const key = JSON.stringify(kind);
    kinds.set(key, { ...kind, quantity: (kinds.get(key)?.quantity ?? 0) + quantity });
  }
  return [...kinds].sort(([a], [b]) => compareText(a, b)).map(([, line]) => line);
}

export function readInvoiceLines(lines: readonly object[]): InvoiceLine[] {
  return linesOf(lines.map((line) => objects.readAs("invoice line", objects.invoiceLine, line)));
}

export function readInvoice(
  object: { readonly status?: unknown; readonly paid?: unknown },
  sighting: Sighting,
): Fact[] {
  // The oldest invoices have no status, and an upcoming one has no id either.
  if (!("id" in object) || (object.status ?? (object.paid === true && "paid")) !== "paid") return [];
  const invoice = objects.readAs("Invoice", objects.invoice, object);
  const { id, lines } = invoice;
  const details = invoice.parent?.subscription_details;
  const subscriptionId = details?.subscription ?? invoice.subscription;
  const account = witnessOf(sighting, (details ?? invoice.subscription_details)?.metadata, true)?.account;
  const copy = account && { account };
  const paidAt = invoice.status_transitions?.paid_at;

  const facts: Fact[] = [
    {
      kind: "invoice",
      id,
      facts: {
        paid: paidAt === undefined ? paidTime(sighting, invoice.created) : { bySeconds: paidAt },
        amountPaidMinor: Math.max(0, invoice.amount_paid ?? invoice.amount_due ?? 0),
        currency: invoice.currency,
        subscriptionId,
        lines: subscriptionId === undefined || !lines || lines.has_more ? undefined : linesOf(lines.data),
        copy,
      },
    },
  ];
  if (subscriptionId !== undefined) {
    facts.push({
      kind: "subscription",
      id: subscriptionId,
      facts: { customer: stamped(sighting, invoice.customer), copy },
    });
  }
  const paymentId = invoice.payment_intent ?? invoice.charge;
  if (paymentId !== undefined) facts.push({ kind: "payment", id: paymentId, facts: { invoices: [{ id }] } });
  return facts;
}
