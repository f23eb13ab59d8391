import type Stripe from "stripe";
import { type Refund, type Some, type StripeObject, stripeId, stripeObject } from "./stripe-events.js";
import { embeddedList, type Invoice, type InvoiceFields, invoice, type Subscription } from "./stripe-subscriptions.js";
import { nowSeconds } from "./time.js";

// An invoice that is not paid at once, and the ways in which it stops being owed.

/** An open invoice whose payment has failed, for `invoice.payment_failed`. Its subscription is then `past_due`. */
export function declinedInvoice(of: Subscription, fields: InvoiceFields = {}): Invoice {
  const declined = { status: "open", attempted: true, attempt_count: 1 } satisfies Some<Stripe.Invoice>;
  return invoice(of, { ...declined, ...fields });
}

/** The same open invoice, once it is paid at `at`. */
export function latePayment(of: Invoice, { at = nowSeconds() }: { at?: number } = {}): Invoice {
  const paid = {
    status: "paid",
    amount_paid: of.amount_due,
    amount_remaining: 0,
    attempt_count: Number(of.attempt_count) + 1,
    status_transitions: { finalized_at: of.created, paid_at: at },
  } satisfies Some<Stripe.Invoice>;
  return { ...of, ...paid };
}

/** A first invoice that Stripe has voided, as it does when a bank debit bounces. */
export function voidInvoice(of: Subscription, fields: InvoiceFields = {}): Invoice {
  const at = fields.created ?? nowSeconds();
  const voided = {
    status: "void",
    billing_reason: "subscription_create",
    status_transitions: { finalized_at: at, paid_at: null, voided_at: at },
  } satisfies Some<Stripe.Invoice>;
  return invoice(of, { ...voided, ...fields });
}

export interface CreditNote extends StripeObject {
  status: string;
  invoice: string;
  amount: number;
}

export interface CreditNoteFields extends Partial<CreditNote> {
  /** The part of it that goes back to the card. The rest goes to the customer's balance. */
  refund?: Refund;
}

/** For `amount`, or else the refund, or else the whole invoice. On an unpaid invoice it lowers what is due. */
export function creditNote(of: Invoice, { refund, ...fields }: CreditNoteFields = {}): CreditNote {
  const amount = fields.amount ?? refund?.amount ?? Number(of.total);
  const line = { id: stripeId("cnli"), object: "credit_note_line_item", type: "custom_line_item", amount } as const;
  const isPaid = of.status === "paid";
  const issued = {
    currency: of.currency,
    livemode: false,
    status: "issued",
    type: isPaid ? "post_payment" : "pre_payment",
    invoice: of.id,
    customer: of.customer ?? undefined,
    amount,
    subtotal: amount,
    discount_amount: 0,
    total: amount,
    lines: embeddedList([{ ...line, discount_amount: 0 }]),
    post_payment_amount: isPaid ? amount : 0,
    pre_payment_amount: isPaid ? 0 : amount,
    out_of_band_amount: null,
    customer_balance_transaction: isPaid && amount > (refund?.amount ?? 0) ? stripeId("cbtxn") : null,
    refunds: refund ? [{ type: "refund", refund: refund.id, amount_refunded: refund.amount }] : [],
  } satisfies Some<Stripe.CreditNote>;
  return { ...stripeObject("credit_note", "cn"), ...issued, ...fields };
}
