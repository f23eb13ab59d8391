import type { Fact, PaymentFacts, Reversal } from "../billing/facts.js";
import { sum } from "../billing/money.js";
import * as objects from "./objects.js";
import { customerOf, observed, paidTime, type Sighting, witnessOf } from "./sighting.js";

/** Why Stripe itself cancels a PaymentIntent whose Session or hold has run out. */
const RAN_OUT = new Set(["expired", "automatic"]);
/** Methods that fail days later, when the buyer has long left. */
const FAILS_LATE = /^(.+_debit|us_bank_account|nz_bank_account|konbini|boleto|oxxo|multibanco)$/;
/** These are refused while the buyer is there, but their money too can come later. */
const MAY_PAY_LATE = /^(customer_balance|.+_credit_transfer|pay_by_bank|payto|sofort)$/;
const RETURNED_TO_US = new Set(["failed", "canceled"]);
const CHARGEBACK = new Set(["needs_response", "under_review", "lost", "appeal_needs_response", "appeal_under_review"]);
const NO_CHARGEBACK = /^(warning_.*|won|charge_refunded)$/;
const DISPUTE_CLOSED = new Set(["won", "lost", "warning_closed", "prevented"]);

/** Whether a Charge of this method can be made days before its money comes. */
export function isDelayed(method = ""): boolean {
  return FAILS_LATE.test(method) || MAY_PAY_LATE.test(method);
}

function payment(id: string | undefined, facts: PaymentFacts): Fact[] {
  return id === undefined ? [] : [{ kind: "payment", id, facts }];
}

/** Only payloads from before API version 2025-03-31 name their invoice. */
function linkTo(invoiceId: string | undefined): PaymentFacts["invoices"] {
  return invoiceId === undefined ? undefined : [{ id: invoiceId }];
}

function collected(askedMinor: number, receivedMinor = askedMinor): PaymentFacts {
  return { receivedMinor, heldMinor: askedMinor > receivedMinor ? askedMinor : undefined };
}

export function readPaymentIntent(object: object, sighting: Sighting): Fact[] {
  const intent = objects.readAs("PaymentIntent", objects.paymentIntent, object);
  const paid = intent.status === "succeeded";
  const ending = RAN_OUT.has(intent.cancellation_reason ?? "") ? "expired" : "canceled";
  const error = intent.status === "requires_payment_method" ? intent.last_payment_error : undefined;
  const wasOnItsWay = intent.status === "processing" || FAILS_LATE.test(error?.payment_method?.type ?? "");
  return payment(intent.id, {
    invoices: linkTo(intent.invoice),
    ...(paid && {
      ...collected(intent.amount, intent.amount_received),
      paid: paidTime(sighting, intent.created),
      chargeId: intent.latest_charge,
    }),
    processingSeconds: wasOnItsWay ? sighting.atSeconds : undefined,
    declinedSeconds: error && sighting.atSeconds,
    ended: intent.status === "canceled" ? ending : undefined,
    currency: paid ? intent.currency : undefined,
    customer: customerOf(sighting, intent, paid),
    createdSeconds: intent.created,
    intent: witnessOf(sighting, intent.metadata, paid),
  });
}

export function readCharge(object: object, sighting: Sighting): Fact[] {
  const charge = objects.readAs("Charge", objects.charge, object);
  // A hold, a debit that is still on its way, or a declined attempt.
  if (charge.status !== "succeeded" || charge.captured === false) return [];
  const restMinor = charge.amount - (charge.amount_captured ?? charge.amount);
  const isRestRefunded = restMinor > 0 && charge.amount_refunded === restMinor;
  const capturedSeconds = restMinor > 0 ? charge.balance_transaction?.created : undefined;
  const announcesTotal = charge.amount_refunded && sighting.event?.type === "charge.refunded" && !sighting.isReadLater;
  return payment(charge.payment_intent ?? charge.id, {
    invoices: linkTo(charge.invoice),
    paid: capturedSeconds === undefined ? paidTime(sighting, charge.created) : { bySeconds: capturedSeconds },
    ...collected(charge.amount, charge.amount_captured),
    // A later read may show a refund that came long after its event.
    restRefundedSeconds: isRestRefunded && !sighting.isReadLater ? sighting.atSeconds : undefined,
    currency: charge.currency,
    customer: customerOf(sighting, charge, true),
    chargeId: charge.id,
    refundedTotalMinor: charge.amount_refunded,
    refundTotals: announcesTotal ? [{ id: `${charge.amount_refunded}`, seconds: sighting.atSeconds }] : undefined,
    disputed: charge.disputed || undefined,
    // Otherwise its metadata is only a copy, which may be out of date.
    intent: charge.payment_intent === undefined ? witnessOf(sighting, charge.metadata, true) : undefined,
  });
}

export function readRefund(object: object, sighting: Sighting): Fact[] {
  const refund = objects.readAs("Refund", objects.refund, object);
  const { id, amount, created, status = "succeeded", payment_intent, charge } = refund;
  const holds = !RETURNED_TO_US.has(status);
  const state = observed(sighting, { status, amountMinor: amount, holds }, holds ? undefined : "final");
  const row: Reversal = { id, state, createdSeconds: created, undoneSeconds: holds ? undefined : sighting.atSeconds };
  return payment(payment_intent ?? charge, { refunds: [row], chargeId: charge });
}

export function readDispute(object: object, sighting: Sighting): Fact[] {
  const dispute = objects.readAs("Dispute", objects.dispute, object);
  const { amount, status = "", charge, balance_transactions = [] } = dispute;
  // For `prevented`, and for a status that is newer than this code, the movement of funds decides.
  const withdrawn = sum(balance_transactions.map((movement) => movement.amount)) < 0;
  const holds = CHARGEBACK.has(status) || (!NO_CHARGEBACK.test(status) && withdrawn);
  const stage = DISPUTE_CLOSED.has(status) ? "final" : undefined;
  const state = observed(sighting, { status, amountMinor: amount, holds }, stage);
  const undoneSeconds = status === "won" ? sighting.atSeconds : undefined;
  const { id = charge ?? "", created } = dispute;
  const takenAt = balance_transactions.find((movement) => movement.amount < 0)?.created;
  const withdrawnSeconds = takenAt === created ? undefined : takenAt;
  const row: Reversal = { id, state, createdSeconds: created, withdrawnSeconds, undoneSeconds };
  return payment(dispute.payment_intent ?? charge, { disputes: [row], chargeId: charge });
}
