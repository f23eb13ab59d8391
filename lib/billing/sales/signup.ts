import type { DraftDecision, Reader } from "../changes.js";
import { purchaseData } from "../grants/notices.js";
import { invoicePurchase } from "../invoices/invoice.js";
import type { Purchase } from "../purchase.js";
import { subscriberOf } from "../witnesses.js";
import { orderIn, withAttempt } from "./order.js";

// A Checkout Session in subscription mode grants nothing. It leads to the invoice that does.

export function signupPurchase(reader: Reader, sessionId: string): Purchase | undefined {
  const { signup, subscriptionId, invoiceId, order } = reader.books.get("session", sessionId)?.facts ?? {};
  if (!signup) return undefined;
  const invoice = invoiceId === undefined ? undefined : reader.books.get("invoice", invoiceId);
  const known = { orderId: order?.value, sessionId, subscriptionId, invoiceId };
  if (invoiceId !== undefined && (invoice?.facts.paid || invoice?.facts.isVoid))
    return { ...invoicePurchase(reader, invoiceId, invoice), ...known };
  const subscription = subscriptionId === undefined ? undefined : reader.books.get("subscription", subscriptionId);
  return {
    // Nothing is known yet of what it sells, as of an invoice with no facts.
    ...invoicePurchase(reader, sessionId, { facts: {} }),
    ...known,
    holder: { kind: "session", id: sessionId },
    // It is not shown as paid before its invoice has brought the credits.
    status: signup === "paid" && invoiceId !== undefined ? "pending" : signup,
    account: subscriberOf(reader, subscription).account,
  };
}

/** Files the Session under its order. Two subscriptions for one order both run, and are reported. */
export function settleSignup(draft: DraftDecision, id: string): void {
  const { books, changes } = draft;
  const { signup: status, order: orderId, createdSeconds = 0 } = books.get("session", id)?.facts ?? {};
  if (!status || !orderId) return;
  const order = orderIn(books, orderId.value);
  const signups = withAttempt(order.signups, { id, status, createdSeconds });
  books.putIfChanged("order", orderId.value, { ...order, signups });

  const paidIds = order.signups.filter((signup) => signup.status === "paid").map((signup) => signup.id);
  const purchase = status === "paid" && paidIds.length > 0 && !paidIds.includes(id) && signupPurchase(draft, id);
  if (!purchase) return;
  const data = purchaseData(purchase, purchase.grant, books.nextVersion("session", id));
  changes.notices.push({ type: "order.paid_twice", serial: id, data });
}
