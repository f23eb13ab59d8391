import type { Fact, PaymentFacts, Reversal } from "../billing/facts.js";
import { sum } from "../billing/money.js";
import * as objects from "./objects.js";
import { observed, paidTime, type Sighting, stamped, witnessOf } from "./sighting.js";

/** Why Stripe itself cancels a PaymentIntent whose Session or hold has run out. */
const RAN_OUT = new Set(["expired", "automatic"]);
const RETURNED_TO_US = new Set(["failed", "canceled"]);
const CHARGEBACK = new Set(["needs_response", "under_review", "lost", "appeal_needs_response", "appeal_under_review"]);
const NO_CHARGEBACK = /^(warning_.*|won|charge_refunded)$/;
const DISPUTE_CLOSED = new Set(["won", "lost", "warning_closed", "prevented"]);

function payment(id: string | undefined, facts: PaymentFacts): Fact[] {
  return id === undefined ? [] : [{ kind: "payment", id, facts }];
}

/** Only payloads from before API version 2025-03-31 have an `invoice` field, be it null. */
function legacyFacts(object: object, invoiceId: string | undefined, authorizedMinor: number | undefined): PaymentFacts {
  if (!("invoice" in object)) return {};
  return { authorizedMinor, invoices: invoiceId === undefined ? undefined : [{ id: invoiceId }] };
}

export function readPaymentIntent(object: object, sighting: Sighting): Fact[] {
  const intent = objects.readAs("PaymentIntent", objects.paymentIntent, object);
  const paid = intent.status === "succeeded";
  const ending = RAN_OUT.has(intent.cancellation_reason ?? "") ? "expired" : "canceled";
  return payment(intent.id, {
    ...legacyFacts(object, intent.invoice, paid ? intent.amount : undefined),
    ...(paid && { paid: paidTime(sighting, intent.created), receivedMinor: intent.amount_received ?? intent.amount }),
    // A failed attempt ends nothing: the buyer can try another card.
    ended: intent.status === "canceled" ? ending : undefined,
    currency: paid ? intent.currency : undefined,
    customer: stamped(sighting, intent.customer, paid),
    createdSeconds: intent.created,
    intent: witnessOf(sighting, intent.metadata, paid),
  });
}

export function readCharge(object: object, sighting: Sighting): Fact[] {
  const charge = objects.readAs("Charge", objects.charge, object);
  // A hold, a debit that is still on its way, or a declined attempt.
  if (charge.status !== "succeeded" || charge.captured === false) return [];
  return payment(charge.payment_intent ?? charge.id, {
    ...legacyFacts(object, charge.invoice, charge.amount),
    paid: paidTime(sighting, charge.created),
    receivedMinor: charge.amount_captured ?? charge.amount,
    currency: charge.currency,
    customer: stamped(sighting, charge.customer, true),
    chargeId: charge.id,
    refundedTotalMinor: charge.amount_refunded,
    disputed: charge.disputed || undefined,
    // Otherwise its metadata is only a copy, which may be out of date.
    intent: charge.payment_intent === undefined ? witnessOf(sighting, charge.metadata, true) : undefined,
  });
}

export function readRefund(object: object, sighting: Sighting): Fact[] {
  const { id, amount, status = "succeeded", payment_intent, charge } = objects.readAs("Refund", objects.refund, object);
  const holds = !RETURNED_TO_US.has(status);
  const state = observed(sighting, { status, amountMinor: amount, holds }, holds ? undefined : "final");
  return payment(payment_intent ?? charge, { refunds: [{ id, state }], chargeId: charge });
}

export function readDispute(object: object, sighting: Sighting): Fact[] {
  const dispute = objects.readAs("Dispute", objects.dispute, object);
  const { amount, status = "", charge, balance_transactions = [] } = dispute;
  // For `prevented`, and for a status that is newer than this code, the movement of funds decides.
  const withdrawn = sum(balance_transactions.map((movement) => movement.amount)) < 0;
  const holds = CHARGEBACK.has(status) || (!NO_CHARGEBACK.test(status) && withdrawn);
  const state = observed(
    sighting,
    { status, amountMinor: amount, holds },
    DISPUTE_CLOSED.has(status) ? "final" : undefined,
  );
  const row: Reversal = { id: dispute.id ?? charge ?? "", state };
  return payment(dispute.payment_intent ?? charge, { disputes: [row], chargeId: charge });
}

export function readInvoicePayment(object: object): Fact[] {
  const link = objects.readAs("InvoicePayment", objects.invoicePayment, object);
  if (link.status !== "paid" || link.invoice === undefined) return [];
  const invoices = [{ id: link.invoice, amountMinor: link.amount_paid }];
  return payment(link.payment.payment_intent ?? link.payment.charge, { invoices });
}
