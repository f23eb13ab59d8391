import { invoice, invoiceLine, invoicePayment } from "../../lib/testing/stripe-subscriptions.js";
import { at, DAY, PACK, START, sale } from "./cast.js";
import { creditNote, FROM_BALANCE, month, PRO, renewed, subscriber } from "./plans.js";
import { holds, link, PAID } from "./story.js";

const s = subscriber();
const june = s.bill(1, 0, [PRO]);
const tenthByCard = s.bill(1, 0, [PRO], { amount_paid: 300, amount_due: 300 });
const paid = [june.paid, june.link];

export const CREDIT_NOTES = [
  {
    name: "a month that is written off before payment grants nothing",
    events: [
      creditNote(0, "in_1", 3000, { pre_payment_amount: 3000, post_payment_amount: 0 }),
      s.bill(1, 0, [PRO], { ...FROM_BALANCE, pre_payment_credit_notes_amount: 3000 }).paid,
    ],
    shape: "current",
    purchases: { in_1: { status: "refunded", amountMinor: 3000, lostMinor: 3000 } },
  },
  {
    name: "a third that is written off before payment leaves two thirds",
    events: [s.bill(1, 0, [PRO], { amount_paid: 2000, pre_payment_credit_notes_amount: 1000 }).paid],
    accounts: { ann: holds(334) },
  },
  {
    name: "a month that is credited to the balance, which pays the next, is one month",
    events: [june.paid, creditNote(DAY, "in_1", 3000), s.bill(2, month(1), [renewed(PRO)], FROM_BALANCE).paid],
    accounts: { ann: holds(500) },
  },
  {
    name: "a note that makes a refund counts once",
    events: [...paid, creditNote(DAY, "in_1", 1500, { refunded: 1500 }), june.refund(DAY, 1500), june.total(DAY, 1500)],
    accounts: { ann: holds(250) },
  },
  {
    name: "a note that is part refund and part balance counts in full, once",
    events: [...paid, creditNote(DAY, "in_1", 1500, { refunded: 600 }), june.refund(DAY, 600)],
    accounts: { ann: holds(250) },
  },
  {
    name: "a note to the balance and a separate refund both count",
    events: [...paid, creditNote(DAY, "in_1", 1500), june.refund(2 * DAY, 600)],
    accounts: { ann: holds(150) },
  },
  {
    name: "a void note counts for nothing, whatever the invoice's running total showed",
    events: [
      june.paid,
      creditNote(DAY, "in_1", 3000),
      at(DAY, "invoice.updated", { ...june.invoice, post_payment_credit_notes_amount: 3000 }),
      creditNote(2 * DAY, "in_1", 3000, { type: "voided" }),
    ],
    accounts: { ann: holds(500) },
  },
  {
    name: "the balance paid nine tenths, and the card's tenth is refunded",
    events: [tenthByCard.paid, tenthByCard.link, tenthByCard.refund(DAY, 300)],
    accounts: { ann: holds(450) },
  },
  ...[
    [2701, 0],
    [2699, 51],
  ].map(([amount, points]) => ({
    name: `a chargeback of ${amount} of 3000 leaves ${points}`,
    events: [...paid, june.succeeded, june.dispute(DAY, "created", "lost", { amount })],
    accounts: { ann: holds(points) },
  })),
];

function billed(metadata, fields) {
  const object = invoice(null, {
    id: "in_9",
    created: START,
    customer: "cus_1",
    metadata,
    lines: [invoiceLine("price_pack")],
    ...fields,
  });
  const linkTo = ({ intent }, more) => at(0, "invoice_payment.paid", invoicePayment(object, intent, more));
  return { paid: at(0, "invoice.paid", object), linkTo };
}

const manual = billed({ ...PACK, quantity: "3" });
const bare = sale({ customer: "cus_1" });
const checkout = sale({ metadata: { ...PACK, quantity: "2" }, session: { invoice: "in_9" } });
const halves = [1, 2].map((n) => sale({ n, amount: 500 }));
const ordered = billed({ ...PACK, order_id: "o1" });

export const ONE_OFF_INVOICES = [
  {
    name: "one that names a sku is a sale",
    events: [manual.paid, manual.linkTo(bare), bare.succeeded],
    accounts: { ann: holds(300) },
    purchases: { in_9: { purchaseId: "pi_1", status: "paid" }, pi_1: { invoiceId: "in_9" } },
    notices: PAID,
  },
  {
    name: "its refunds and credit notes take back",
    events: [manual.paid, manual.linkTo(bare), bare.succeeded, bare.refund(DAY, 100), creditNote(DAY, "in_9", 400)],
    accounts: { ann: holds(150) },
  },
  {
    name: "one that Checkout made is the lowest witness of the same sale",
    events: [manual.paid, manual.linkTo(checkout), checkout.succeeded, checkout.completed],
    accounts: { ann: holds(200) },
    notices: PAID,
  },
  {
    name: "its order is granted once, though Checkout was paid too",
    events: [
      ordered.paid,
      ordered.linkTo(bare),
      bare.succeeded,
      sale({ n: 2, time: 9, metadata: { ...PACK, order_id: "o1" } }).completed,
    ],
    accounts: { ann: holds(100) },
    notices: { "order.paid_twice": 1 },
  },
  {
    name: "one that the balance paid needs no payment, and finds its account by the customer",
    events: [billed({ sku: "pack-100" }, FROM_BALANCE).paid, link("cus_1", "ann")],
    accounts: { ann: holds(100) },
    notices: PAID,
  },
  {
    name: "one that was paid outside Stripe needs no payment",
    events: [billed(PACK, { amount_paid_off_stripe: 1000 }).paid],
    accounts: { ann: holds(100) },
  },
  {
    name: "one that was paid in two parts is granted once",
    shape: "current",
    events: [
      manual.paid,
      ...halves.flatMap((half) => [manual.linkTo(half, { amount_paid: 500 }), half.succeeded]),
      halves[0].refund(DAY, 500),
    ],
    accounts: { ann: holds(150) },
    purchases: { in_9: { purchaseId: "in_9" }, pi_1: { purchaseId: "in_9" }, pi_2: { purchaseId: "in_9" } },
    notices: { "purchase.paid": 1 },
  },
  {
    name: "it waits to learn its payment, which may be a sale already",
    shape: "current",
    events: [manual.paid],
    waiting: ["payment"],
  },
];
