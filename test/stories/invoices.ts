import { invoice, invoiceLine, invoicePayment } from "../../lib/testing/stripe-subscriptions.js";
import { at, DAY, instant, PACK, sale } from "./cast.js";
import { holds, PAID, PAID_ONCE, SILENT } from "./story.js";
import { active, first, MANY_PRICES, opening, pro, second, subscribed } from "./subscriptions.js";

const billed = (...lines) => pro.month(1, { lines }).paid;
const partMonth = invoiceLine("price_pro", { amount: 300, proration: true });
/** A tier's units are on one line, and its flat fee is on another, of quantity 0. */
const tier = (quantity, amount, start = 0) => ({
  ...invoiceLine("price_pro", { quantity, amount }),
  period: { start },
});
const both = sale({ n: "both", amount: 3000 });
const [small, large] = [pro.month(1), pro.month(2, { lines: [invoiceLine("price_pro", { amount: 2000 })] })];
const paidTogether = [small, large].flatMap((month) => [
  month.paid,
  at(0, "invoice_payment.paid", invoicePayment(month.invoice, both.intent)),
]);

export const INVOICES = [
  {
    name: "a first month grants once, whichever events report it",
    events: [
      opening,
      at(0, "invoice.finalized", { ...first.invoice, status: "open" }),
      first.succeeded,
      first.paid,
      at(0, "invoice.payment_succeeded", first.invoice),
      first.link,
      active,
      first.signup({ metadata: { ...PACK, order_id: "o1" } }),
    ],
    accounts: subscribed("active", 500, "pro"),
    entries: { ann: ["purchase 500"] },
    purchases: Object.fromEntries(
      ["in_1_0", "pi_1_0", "cs_1", "o1"].map((id) => [
        id,
        { purchaseId: "in_1_0", status: "paid", granted: { points: 500 } },
      ]),
    ),
    notices: PAID,
  },
  {
    name: "each month grants, and cancelling takes no credits back",
    events: [active, first.paid, second.paid, pro.is(40 * DAY, "deleted", "canceled")],
    accounts: subscribed("canceled", 1000),
    notices: { ...SILENT, "purchase.paid": 2 },
  },
  {
    name: "an active subscription whose invoice is unpaid has no credits",
    events: [
      active,
      at(2, "invoice.payment_failed", { ...first.invoice, status: "open" }),
      first.signup({ payment_status: "unpaid" }),
    ],
    accounts: subscribed("active", 0, "pro"),
    purchases: { cs_1: { status: "pending" } },
    notices: SILENT,
  },
  {
    name: "a trial gives the entitlement and no credits",
    events: [pro.is(0, "created", "trialing"), billed(invoiceLine("price_pro", { amount: 0 }))],
    accounts: subscribed("trialing", 0, "pro"),
    notices: SILENT,
  },
  {
    name: "a free plan that opts in grants",
    events: [billed(invoiceLine("price_hobby", { amount: 0 }))],
    accounts: { ann: holds(10) },
    notices: PAID,
  },
  {
    name: "a month that a coupon or the customer's balance covers grants",
    events: [pro.month(1, { amount_paid: 0, amount_due: 0 }).paid],
    accounts: { ann: holds(500) },
  },
  {
    name: "each line in the catalog grants, times its quantity",
    events: [
      billed(
        invoiceLine("price_pro", { quantity: 3 }),
        invoiceLine("price_other"),
        invoiceLine("price_team", { quantity: 0, amount: 100 }),
        invoiceLine("price_pack", { quantity: 2 }),
      ),
    ],
    accounts: { ann: holds(1700) },
  },
  ...[
    ["a flat fee grants the units that it covers", [tier(5, 0), tier(0, 3200)], 2500],
    ["a tiered price grants every tier's units", [tier(5, 0), tier(0, 3200), tier(2, 1990), tier(0, 0)], 3500],
    ["a trial of a tiered price grants nothing", [tier(5, 0), tier(0, 0)], 0],
    ["a trial grants nothing beside a paid period of its price", [tier(1, 1000), tier(1, 0, 30 * DAY)], 500],
    ["a trial grants nothing beside a proration", [tier(1, 0), { ...partMonth, period: { start: 0 } }], 0],
    ["a line below zero grants nothing beside a paid one", [tier(3, 3000), tier(1, -1000)], 1500],
  ].map(([name, lines, points]) => ({ name, events: [billed(...lines)], accounts: { ann: holds(points) } })),
  {
    name: "something sold once on a subscription's invoice keeps its entitlement",
    events: [
      billed(invoiceLine("price_ebook", { oneOff: true }), invoiceLine("price_pro")),
      pro.is(40 * DAY, "deleted", "canceled"),
    ],
    accounts: subscribed("canceled", 500, "ebook"),
  },
  {
    name: "a cut-off list of lines grants nothing, and waits for a key",
    events: [billed(...Object.keys(MANY_PRICES).map((price) => invoiceLine(price)))],
    purchases: { in_1_1: { waitingFor: "api_key" } },
    waiting: ["api_key"],
  },
  {
    name: "an invoice of no subscription that names no sku is recorded and grants nothing",
    events: [
      at(
        0,
        "invoice.paid",
        invoice(null, { id: "in_9", metadata: { account_id: "ann" }, lines: [invoiceLine("price_pack")] }),
      ),
    ],
    purchases: { in_9: { status: "paid", granted: {} } },
    notices: SILENT,
  },
  {
    name: "refunding a month takes back that month alone, and leaves the entitlement",
    events: [active, first.paid, second.paid, second.link, second.refund(DAY, 1000)],
    accounts: subscribed("active", 500, "pro"),
    purchases: { in_1_0: { status: "paid" }, in_1_1: { status: "refunded" }, pi_1_1: { status: "refunded" } },
    notices: { "purchase.paid": 2, "purchase.reversed": 1 },
  },
  {
    name: "a month's partial refund finds its invoice, whichever side comes first",
    events: [first.paid, first.link, first.succeeded, first.refund(DAY, 300), first.total(DAY, 300)],
    accounts: { ann: holds(350) },
    entries: { ann: ["purchase 500", "refund -150"] },
  },
  {
    name: "a month's chargeback takes back its credits",
    events: [first.paid, first.link, first.dispute(DAY, "created", "needs_response")],
    purchases: { in_1_0: { status: "disputed", takenBack: { points: 500 } } },
  },
  {
    name: "a month's won chargeback gives its credits back",
    events: [
      first.paid,
      first.link,
      first.dispute(DAY, "created", "needs_response"),
      first.dispute(9 * DAY, "closed", "won"),
    ],
    accounts: { ann: holds(500) },
    notices: PAID_ONCE,
  },
  {
    name: "a month's payment is no sale of its own, whatever its metadata says",
    events: [first.paid, first.link, first.ofIntent("succeeded", 0, { metadata: PACK })],
    accounts: { ann: holds(500) },
  },
  {
    name: "one payment for two invoices shares its refund between them",
    shape: "current",
    events: [...paidTogether, both.refund(DAY, 1500)],
    accounts: { ann: holds(500) },
    purchases: { in_1_1: { lostMinor: 500 }, in_1_2: { lostMinor: 1000 } },
  },
  {
    name: "one of two payments for an invoice is refunded",
    shape: "current",
    events: [
      first.paid,
      ...[400, 600].map((amount) =>
        at(
          0,
          "invoice_payment.paid",
          invoicePayment(first.invoice, sale({ n: amount }).intent, { amount_paid: amount }),
        ),
      ),
      sale({ n: 400, amount: 400 }).total(DAY, 400),
    ],
    accounts: { ann: holds(300) },
  },
  {
    name: "only months paid since the cut-over grant, whenever their events were sent",
    config: { grantsFrom: instant(DAY) },
    events: [active, at(2 * DAY, "invoice.paid", first.invoice), second.paid],
    accounts: subscribed("active", 500, "pro"),
    notices: PAID,
  },
];
