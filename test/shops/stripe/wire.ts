// The model's objects as Stripe's API has shown them since version 2025-03-31.

const list = (data) => ({ object: "list", data: data.slice(0, 10), has_more: data.length > 10 });
const sum = (amounts) => amounts.reduce((a, b) => a + b, 0);

export function wirePrice({ id, product, yen, months, isMetered }) {
  const interval = months === 12 ? "year" : "month";
  const recurring = months
    ? { interval, interval_count: months % 12 || 1, usage_type: isMetered ? "metered" : "licensed" }
    : null;
  const type = months ? "recurring" : "one_time";
  return { id, object: "price", currency: "jpy", product, unit_amount: yen, recurring, type };
}

export function wireLine({ id, price, quantity, period, isProration, listYen, yen, invoice, credited }) {
  // A proration's amount is net of discounts. Any other line shows its discount beside its amount.
  const amount = isProration ? yen : listYen;
  const credited_items = credited?.invoice ? { invoice: credited.invoice.id, invoice_line_items: [credited.id] } : null;
  return {
    id,
    object: "line_item",
    invoice: invoice.id,
    amount,
    subtotal: amount,
    currency: "jpy",
    discount_amounts: amount === yen ? [] : [{ amount: amount - yen, discount: "di_1" }],
    discountable: !isProration,
    quantity,
    period,
    taxes: [],
    pricing: { type: "price_details", price_details: { price: price.id, product: price.product } },
    parent: {
      type: "subscription_item_details",
      invoice_item_details: null,
      subscription_item_details: {
        proration: isProration ?? false,
        proration_details: { credited_items },
        subscription: invoice.subscription.id,
        subscription_item: itemId(invoice.subscription, price),
      },
    },
  };
}

const itemId = ({ id }, { isMetered }) => `si_${id.slice(4)}${isMetered ? "usage" : ""}`;
const ofPayment = ({ payment, yen, status }) => ({
  amount: yen,
  status,
  charge: payment.charge.id,
  payment_intent: payment.id,
});

const namesOf = ({ namedBy = "metadata", customer }) =>
  namedBy === "metadata" ? { account_id: customer.account } : {};

const FIELDS = {
  subscription(subscription) {
    const { id, customer, status, period, trial, meter } = subscription;
    const item = (price, quantity) => ({
      id: itemId(subscription, price),
      object: "subscription_item",
      subscription: id,
      price: wirePrice(price),
      quantity,
      current_period_start: period.start,
      current_period_end: period.end,
    });
    return {
      status,
      metadata: namesOf(subscription),
      billing_cycle_anchor: subscription.anchor,
      billing_mode: { type: subscription.mode },
      collection_method: customer.method === "terms" ? "send_invoice" : "charge_automatically",
      cancel_at: subscription.endsWithPeriod ? period.end : null,
      cancel_at_period_end: subscription.endsWithPeriod ?? false,
      canceled_at: subscription.endedAt ?? null,
      cancellation_details: { reason: subscription.endedFor ?? null },
      ended_at: subscription.endedAt ?? null,
      items: list([item(subscription.price, subscription.quantity), ...(meter ? [item(meter)] : [])]),
      latest_invoice: subscription.latest?.id ?? null,
      pause_collection: null,
      trial_start: trial?.start ?? null,
      trial_end: trial?.end ?? null,
    };
  },
  invoice({ subscription, status, lines, notes, payment, ...invoice }) {
    const paid = payment?.status === "succeeded" ? payment.yen : 0;
    return {
      status,
      number: invoice.number,
      billing_reason: invoice.reason,
      collection_method: invoice.isOnTerms ? "send_invoice" : "charge_automatically",
      subtotal: sum(lines.map((line) => wireLine(line).amount)),
      total: invoice.yen,
      total_excluding_tax: invoice.yen,
      amount_due: invoice.dueYen,
      amount_paid: paid,
      amount_remaining: invoice.dueYen - paid,
      // Stripe writes a customer's credit as a negative balance.
      starting_balance: 0 - invoice.balanceBefore,
      ending_balance: 0 - invoice.balanceAfter,
      pre_payment_credit_notes_amount: sum(notes.map(({ isBefore, yen }) => (isBefore ? yen : 0))),
      post_payment_credit_notes_amount: sum(notes.map(({ isBefore, yen }) => (isBefore ? 0 : yen))),
      effective_at: invoice.finalizedAt,
      status_transitions: {
        finalized_at: invoice.finalizedAt,
        paid_at: invoice.paidAt ?? null,
        voided_at: invoice.voidedAt ?? null,
      },
      lines: list(lines.map(wireLine)),
      parent: {
        type: "subscription_details",
        subscription_details: { subscription: subscription.id, metadata: namesOf(subscription) },
      },
    };
  },
  invoice_payment: ({ payment }) => ({
    status: "paid",
    invoice: payment.invoice.id,
    is_default: true,
    amount_paid: payment.yen,
    amount_requested: payment.yen,
    status_transitions: { paid_at: payment.invoice.paidAt },
    payment: { type: "payment_intent", payment_intent: payment.id },
  }),
  payment_intent: ({ status, yen, charge, method, metadata = {} }) => ({
    status,
    metadata,
    amount: yen,
    amount_received: status === "succeeded" ? yen : 0,
    latest_charge: charge?.id ?? null,
    last_payment_error: status === "requires_payment_method" ? { payment_method: { type: method } } : null,
    payment_method_types: [method],
  }),
  charge: ({ payment }) => ({
    status: "succeeded",
    metadata: payment.metadata ?? {},
    amount: payment.yen,
    amount_captured: payment.yen,
    amount_refunded: sum(payment.refunds.map(({ status, yen }) => (["failed", "canceled"].includes(status) ? 0 : yen))),
    captured: true,
    paid: true,
    disputed: payment.dispute !== undefined,
    payment_intent: payment.id,
  }),
  refund: ofPayment,
  dispute: (dispute) => ({
    ...ofPayment(dispute),
    balance_transactions: dispute.moves.map(({ at, yen }) => ({ amount: yen, created: at })),
  }),
  credit_note: ({ id, invoice, yen, isBefore, refund, line, isVoid }) => ({
    status: isVoid ? "void" : "issued",
    invoice: invoice.id,
    type: isBefore ? "pre_payment" : "post_payment",
    amount: yen,
    total: yen,
    pre_payment_amount: isBefore ? yen : 0,
    post_payment_amount: isBefore ? 0 : yen,
    out_of_band_amount: null,
    customer_balance_transaction: isBefore || refund?.yen === yen ? null : `cbtxn_${id.slice(3)}`,
    refunds: refund ? [{ type: "refund", refund: refund.id, amount_refunded: refund.yen }] : [],
    lines: list([wireNoteLine(id, yen, line)]),
  }),
  "checkout.session": ({ payment, subscription, invoice, yen, status, metadata = {}, reference }) => ({
    mode: subscription ? "subscription" : "payment",
    status,
    payment_status: yen === 0 ? "no_payment_required" : payment?.status === "succeeded" ? "paid" : "unpaid",
    amount_subtotal: yen,
    amount_total: yen,
    client_reference_id: reference,
    payment_intent: subscription ? null : (payment?.id ?? null),
    subscription: subscription?.id ?? null,
    invoice: invoice?.id ?? null,
    metadata,
  }),
};

/** Like the line that it names, it shows its amount before the discount. */
function wireNoteLine(noteId, yen, line) {
  const amount = line ? Math.round((yen * wireLine(line).amount) / line.yen) : yen;
  return {
    id: `cnli_${noteId.slice(3)}`,
    object: "credit_note_line_item",
    amount,
    discount_amount: amount - yen,
    discount_amounts: amount === yen ? [] : [{ amount: amount - yen, discount: "di_1" }],
    taxes: [],
    ...(line ? { type: "invoice_line_item", invoice_line_item: line.id } : { type: "custom_line_item" }),
  };
}

export function wireOf(object) {
  const { id, kind, created, customer } = object;
  const common = { id, object: kind, created, currency: "jpy", livemode: false, customer: customer.id, metadata: {} };
  return { ...common, ...FIELDS[kind](object) };
}
