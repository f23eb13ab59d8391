import type Stripe from "stripe";
import { type Refund, type Some, type StripeObject, stripeId, stripeObject } from "./stripe-events.js";
import { type Invoice, type InvoiceFields, invoice, type Subscription } from "./stripe-subscriptions.js";
import { nowSeconds } from "./time.js";

// The ways in which an invoice stops being owed.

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

/** For the refund if there is one, and otherwise for the whole invoice. On an unpaid invoice it lowers what is due. */
export function creditNote(of: Invoice, { refund, ...fields }: CreditNoteFields = {}): CreditNote {
  const amount = fields.amount ?? refund?.amount ?? Number(of.total);
  const isPaid = of.status === "paid";
  const issued = {
    currency: of.currency,
    livemode: false,
    status: "issued",
    type: isPaid ? "post_payment" : "pre_payment",
    invoice: of.id,
    customer: of.customer ?? undefined,
    amount,
    total: amount,
    post_payment_amount: isPaid ? amount : 0,
    pre_payment_amount: isPaid ? 0 : amount,
    out_of_band_amount: null,
    customer_balance_transaction: isPaid && amount > (refund?.amount ?? 0) ? stripeId("cbtxn") : null,
    refunds: refund ? [{ type: "refund", refund: refund.id, amount_refunded: refund.amount }] : [],
  } satisfies Some<Stripe.CreditNote>;
  return { ...stripeObject("credit_note", "cn"), ...issued, ...fields };
}
