import type { Reader } from "../changes.js";
import { invoicePurchase } from "../invoices/invoice.js";
import { findPurchase } from "../lookup.js";
import type { Purchase } from "../purchase.js";
import { grantingInvoiceOf } from "../sales/paid-by.js";
import type { Booked } from "./booked.js";
import { bookedForInvoice, bookedForPayment } from "./due.js";
import { type MoneyEntry, moneyBetween } from "./entries.js";

// The entries for money that an earlier release recorded. They alone are dated as Stripe dates them.

export interface Opening {
  readonly booked?: Booked;
  /** By their time, in milliseconds. */
  readonly entries: ReadonlyMap<number, readonly MoneyEntry[]>;
}

function bookedNow(reader: Reader, kind: "payment" | "invoice", id: string): [Purchase?, Booked?] {
  if (kind === "invoice") {
    const record = reader.books.get(kind, id);
    const purchase = record && invoicePurchase(reader, id, record);
    return purchase ? [purchase, bookedForInvoice(reader, purchase, record)] : [];
  }
  const record = reader.books.get(kind, id);
  const purchase = grantingInvoiceOf(reader.books, record) === undefined ? findPurchase(reader, id) : undefined;
  return purchase && record ? [purchase, bookedForPayment(reader, purchase, { id, record })] : [];
}

/** A void has no time at Stripe, but its stamp says when the operator gave it. */
function voidedAt({ books }: Reader, { holder, paymentIds, invoiceId, subscriptionId }: Purchase): number {
  const records = [
    ...[holder.id, ...paymentIds].map((id) => books.peek("payment", id)),
    invoiceId === undefined ? undefined : books.peek("invoice", invoiceId),
    subscriptionId === undefined ? undefined : books.peek("subscription", subscriptionId),
  ];
  return Math.max(...records.map((record) => (record?.facts.voided?.value ? record.facts.voided.stamp : 0)));
}

export function openingOf(reader: Reader, kind: "payment" | "invoice", id: string): Opening {
  const [purchase, booked] = bookedNow(reader, kind, id);
  const entries = new Map<number, MoneyEntry[]>();
  if (!purchase || !booked) return { entries };
  const paidAtMs = (booked.cash[0]?.[3] ?? 0) * 1000;
  for (const entry of moneyBetween(id, undefined, booked)) {
    // A refund with no known date counts with its sale.
    const ownMs = entry.kind === "void" ? voidedAt(reader, purchase) : (entry.stripeSeconds ?? 0) * 1000;
    const atMs = Math.max(paidAtMs, ownMs);
    entries.set(atMs, [...(entries.get(atMs) ?? []), entry]);
  }
  return { booked, entries };
}
