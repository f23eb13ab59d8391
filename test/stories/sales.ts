import { invoice } from "../../lib/testing/stripe-subscriptions.js";
import { at, BUNDLE, DAY, PACK, sale } from "./cast.js";
import { holds, PAID, SILENT } from "./story.js";

const pack = sale({ metadata: PACK });
const ordered = sale({ metadata: { ...PACK, order_id: "o1" } });
const retried = sale({ n: 2, time: 2 * DAY, metadata: { ...PACK, order_id: "o1" } });
const invoiced = sale({ metadata: PACK, session: { invoice: "in_1" } });
const free = sale({ metadata: BUNDLE, amount: 0, session: { payment_intent: null } });
const yen = sale({ metadata: PACK, currency: "jpy" });

const UNPAID = { payment_status: "unpaid" };
const NO_COST = { payment_status: "no_payment_required" };
const EXPIRED = { ...UNPAID, status: "expired" };
const voucher = [pack.unpaid("requires_action", 0, "requires_action"), pack.ofSession("completed", 1, UNPAID)];
const declined = pack.unpaid("payment_failed", -5, "requires_payment_method");

const GRANTED = { accounts: { ann: holds(100) }, entries: { ann: ["purchase 100"] }, notices: PAID };

export const SALES = [
  {
    name: "a card payment grants once, though its Session, PaymentIntent and Charge all report it",
    events: [
      pack.unpaid("created", -9, "requires_payment_method"),
      pack.ofCharge("succeeded", 0),
      pack.succeeded,
      pack.completed,
    ],
    ...GRANTED,
    purchases: {
      cs_1: { status: "paid", account: "ann", granted: { points: 100 }, paymentIds: ["pi_1"], contradictions: [] },
      pi_1: { status: "paid", sessionId: "cs_1", amountMinor: 1000, currency: "usd" },
    },
  },
  {
    name: "a sale for which Checkout makes an invoice too grants once",
    events: [invoiced.completed, invoiced.succeeded, at(2, "invoice.paid", invoice(null, { id: "in_1" }))],
    ...GRANTED,
    purchases: { in_1: { purchaseId: "pi_1", status: "paid", granted: { points: 100 } } },
  },
  { name: "a Session alone grants", events: [pack.completed], ...GRANTED },
  { name: "a PaymentIntent alone grants", events: [pack.succeeded], ...GRANTED },
  {
    name: "a Charge that has no PaymentIntent grants",
    events: [
      pack.ofCharge("succeeded", 0, { payment_intent: null }),
      pack.ofCharge("updated", 9, { payment_intent: null }),
    ],
    ...GRANTED,
    purchases: { ch_1: { status: "paid" } },
  },
  {
    name: "a declined card does not stop or undo the attempt that succeeds",
    events: [pack.ofCharge("failed", -5, { id: "ch_0", status: "failed" }), declined, pack.succeeded, pack.completed],
    ...GRANTED,
    purchases: { pi_1: { status: "paid" } },
  },
  {
    name: "a declined card alone leaves the payment pending",
    events: [declined],
    purchases: { pi_1: { status: "pending" } },
    notices: SILENT,
  },
  {
    name: "a konbini voucher grants nothing until it is paid",
    events: voucher,
    purchases: { cs_1: { status: "pending", granted: {}, waitingFor: null } },
    notices: SILENT,
  },
  {
    name: "a konbini voucher that is paid grants once",
    events: [...voucher, pack.ofIntent("succeeded", DAY), pack.ofSession("async_payment_succeeded", DAY)],
    ...GRANTED,
  },
  {
    name: "a konbini voucher that runs out fails, and says so once",
    events: [
      ...voucher,
      pack.unpaid("payment_failed", 3 * DAY, "requires_payment_method"),
      pack.ofSession("async_payment_failed", 3 * DAY, UNPAID),
    ],
    purchases: { cs_1: { status: "failed", granted: {} } },
    notices: { ...SILENT, "purchase.failed": 1 },
  },
  {
    name: "a bank transfer in two parts grants once it is whole",
    events: [
      pack.ofSession("completed", 1, UNPAID),
      pack.unpaid("partially_funded", DAY, "requires_action"),
      pack.ofIntent("succeeded", 2 * DAY),
      pack.ofSession("async_payment_succeeded", 2 * DAY),
    ],
    ...GRANTED,
  },
  {
    name: "a hold grants nothing",
    events: [
      pack.ofCharge("succeeded", 0, { captured: false, amount_captured: 0 }),
      pack.unpaid("amount_capturable_updated", 0, "requires_capture"),
    ],
    purchases: { pi_1: { status: "pending" } },
    notices: SILENT,
  },
  ...[NO_COST, { payment_status: "paid" }].map((status) => ({
    name: `a free order that says ${status.payment_status} grants`,
    events: [free.ofSession("completed", 1, status)],
    accounts: { ann: holds(100, "bundle") },
    purchases: { cs_1: { purchaseId: "cs_1", status: "paid", amountMinor: 0, paymentIds: [] } },
    notices: PAID,
  })),
  {
    name: "a free Session that expires grants nothing",
    events: [free.ofSession("expired", DAY, { ...NO_COST, status: "expired" })],
    purchases: { cs_1: { status: "expired" } },
    notices: SILENT,
  },
  ...["expired", "automatic"].map((cancellation_reason) => ({
    name: `a Session that expires after a declined card is expired, not failed (${cancellation_reason})`,
    events: [
      declined,
      pack.unpaid("canceled", DAY, "canceled", { cancellation_reason, metadata: PACK }),
      pack.ofSession("expired", DAY, EXPIRED),
    ],
    purchases: { cs_1: { status: "expired" } },
    notices: SILENT,
  })),
  {
    name: "an expired Session does not end its order",
    events: [
      ordered.ofSession("expired", DAY, { ...EXPIRED, payment_intent: null }),
      retried.succeeded,
      retried.completed,
    ],
    ...GRANTED,
    purchases: { o1: { status: "paid", sessionId: "cs_2" }, cs_1: { status: "expired" } },
  },
  {
    name: "an order shows its pending voucher before its failed one",
    events: [ordered.ofSession("async_payment_failed", 3 * DAY, UNPAID), retried.ofSession("completed", 1, UNPAID)],
    purchases: { o1: { status: "pending", sessionId: "cs_2" } },
  },
  {
    name: "a Session that only saves a card grants nothing",
    events: [free.ofSession("completed", 1, { ...NO_COST, mode: "setup" })],
    purchases: { cs_1: undefined },
    notices: SILENT,
  },
  {
    name: "another system's sale is recorded and grants nothing",
    events: [sale().succeeded, sale().completed],
    purchases: { cs_1: { status: "paid", granted: {}, account: null } },
    notices: SILENT,
  },
  {
    name: "yen stay whole",
    events: [yen.succeeded, yen.completed, yen.refund(60, 250)],
    accounts: { ann: holds(75) },
    purchases: { pi_1: { amountMinor: 1000, lostMinor: 250, currency: "jpy" } },
  },
  ...["3", " 3 ", "3\n", "03", "+3", "３", "3.0", "3.00"].map((quantity) => ({
    name: `the quantity ${JSON.stringify(quantity)} is three`,
    events: [sale({ metadata: { ...PACK, quantity } }).completed],
    accounts: { ann: holds(300) },
  })),
  ...["0", "-1", "1.5", "1,000", "1.000", "1e3", "0x10", "three", " ", "99999999999999"].map((quantity) => ({
    name: `the quantity ${JSON.stringify(quantity)} waits`,
    events: [sale({ metadata: { ...PACK, quantity } }).completed],
    purchases: { cs_1: { status: "paid", waitingFor: "quantity", granted: {} } },
    waiting: ["quantity"],
    notices: SILENT,
  })),
  {
    name: "space around a sku is dropped",
    events: [sale({ metadata: { ...PACK, sku: " pack-100\n" } }).completed],
    ...GRANTED,
  },
  ...["pack-999", "constructor", "__proto__"].map((sku) => ({
    name: `the sku ${sku}, which the catalog lacks, waits`,
    events: [sale({ metadata: { ...PACK, sku } }).completed],
    waiting: ["sku"],
    notices: SILENT,
  })),
  ...["constructor", "__proto__", "a#b", "a:b,c", "ポイント"].map((name) => {
    const odd = sale({ metadata: { sku: name, account_id: name, order_id: name } });
    return {
      name: `${name} can name a sku, a unit, an entitlement, an account and an order`,
      config: { catalog: { [name]: { credits: { [name]: 10 }, entitlements: [name] } } },
      events: [odd.completed, odd.refund(60, 300)],
      accounts: { [name]: { balances: { [name]: 7 }, entitlements: [name] } },
      purchases: { [name]: { account: name, granted: { [name]: 10 }, takenBack: { [name]: 3 } } },
    };
  }),
  {
    name: "the metadata keys are settings",
    config: { metadataKeys: { sku: "item", quantity: "count", account: "user", order: "cart" } },
    events: [
      sale({ metadata: { item: "pack-100", count: "2", user: "bo", cart: "c1", ...PACK, sku: "ebook" } }).completed,
    ],
    accounts: { bo: holds(200) },
    purchases: { c1: { status: "paid" } },
  },
];
