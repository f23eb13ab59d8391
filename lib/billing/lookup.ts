import type { Reader } from "./changes.js";
import { invoicePurchase } from "./invoices/invoice.js";
import type { Purchase } from "./purchase.js";
import { oneOffPurchase } from "./sales/one-off.js";
import { orderIn, purchasesIn } from "./sales/order.js";
import { grantingInvoiceOf } from "./sales/paid-by.js";
import { signupPurchase } from "./sales/signup.js";

/** Finds a purchase by its Session, payment, invoice or order. Stripe's ids come first: users choose order ids. */
export function findPurchase(reader: Reader, id: string): Purchase | undefined {
  return bySession(reader, id) ?? byPayment(reader, id) ?? byInvoice(reader, id) ?? byOrder(reader, id);
}

/** The paid purchase of an order or, until there is one, its most promising attempt. */
function byOrder(reader: Reader, orderId: string): Purchase | undefined {
  const { paidIds, attempts, signups } = orderIn(reader.books, orderId);
  const [[attempt], [signup]] = [attempts, signups];
  const paid = purchasesIn(reader.books, paidIds).at(-1)?.[0];
  const paymentId = paid?.id ?? (signup?.status === "paid" ? undefined : attempt?.id);
  return paymentId === undefined ? signup && signupPurchase(reader, signup.id) : byPayment(reader, paymentId);
}

function bySession(reader: Reader, id: string): Purchase | undefined {
  const paymentId = reader.books.get("session", id)?.facts.paymentId;
  return paymentId === undefined ? signupPurchase(reader, id) : byPayment(reader, paymentId);
}

function byPayment(reader: Reader, id: string): Purchase | undefined {
  const { books } = reader;
  const record = books.get("payment", id);
  if (!record) return undefined;
  const invoiceId = grantingInvoiceOf(books, record);
  if (invoiceId !== undefined) return byInvoice(reader, invoiceId);
  const paidIds = record.facts.paid && record.orderId !== undefined ? orderIn(books, record.orderId).paidIds : [];
  const sales = purchasesIn(books, paidIds).find((all) => all.some((sale) => sale.id === id));
  return oneOffPurchase(reader, sales ?? [{ id, record }]);
}

function byInvoice(reader: Reader, id: string): Purchase | undefined {
  const record = reader.books.get("invoice", id);
  if (!record) return undefined;
  // The invoice that Checkout makes for a one-off sale is another name for that sale.
  const [paymentId] = record.facts.subscriptionId === undefined ? (record.paymentIds ?? []) : [];
  // A payment that leaves the grant to an invoice leads back here.
  const isSale = paymentId !== undefined && !grantingInvoiceOf(reader.books, reader.books.get("payment", paymentId));
  const sale = isSale ? byPayment(reader, paymentId) : undefined;
  return sale?.ours && sale.holder.kind === "payment"
    ? { ...sale, invoiceId: id }
    : invoicePurchase(reader, id, record);
}
