import type { Books } from "../books.js";
import type { InvoiceFacts, PaymentFacts } from "../facts.js";
import type { PaymentRecord } from "../records.js";

// Whether a payment or its invoice holds the grant. Never both.

/** The invoice of no subscription that this payment alone paid, and that is all that it paid. It is a witness. */
export function soleInvoiceOf(books: Books, facts: PaymentFacts): (InvoiceFacts & { readonly id: string }) | undefined {
  const [link, other] = facts.invoices ?? [];
  const invoice = link && !other ? books.get("invoice", link.id) : undefined;
  if (!link || !invoice?.facts.paid || invoice.facts.subscriptionId !== undefined) return undefined;
  const paidInParts =
    (invoice.paymentIds?.length ?? 0) > 1 || (link.amountMinor ?? Infinity) < (invoice.facts.amountPaidMinor ?? 0);
  return paidInParts ? undefined : { ...invoice.facts, id: link.id };
}

/** The invoice that holds the grant for a payment. Such a payment is no one-off sale, whatever its metadata says. */
export function grantingInvoiceOf(books: Books, payment: PaymentRecord | undefined): string | undefined {
  if (!payment || soleInvoiceOf(books, payment.facts)) return undefined;
  return payment.facts.invoices?.find(({ id }) => {
    const { subscriptionId, sale } = books.get("invoice", id)?.facts ?? {};
    return (subscriptionId ?? sale) !== undefined;
  })?.id;
}
