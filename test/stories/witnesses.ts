import { BUNDLE, DAY, instant, PACK, sale } from "./cast.js";
import { holds, link, PAID, PAID_ONCE, SILENT } from "./story.js";

/** A sale whose Session and PaymentIntent have metadata of their own. */
function told(session, intent, { reference = null, ...more } = {}) {
  const own = { session: { metadata: session, client_reference_id: reference }, intent: { metadata: intent } };
  const { succeeded, completed } = sale({ ...own, ...more });
  return [succeeded, completed];
}

const SKU = { sku: "pack-100" };
const inOrder = (order_id) => ({ ...PACK, order_id });

export const WITNESSES = [
  {
    name: "the Session brings the account and the PaymentIntent the product",
    events: told({ account_id: "ann" }, SKU),
    accounts: { ann: holds(100) },
    entries: { ann: ["purchase 100"] },
    notices: PAID,
  },
  {
    name: "client_reference_id names the account if no metadata does",
    events: told({}, SKU, { reference: "ann" }),
    accounts: { ann: holds(100) },
    notices: PAID,
  },
  {
    name: "the PaymentIntent's account_id outranks client_reference_id",
    events: told(SKU, { account_id: "ann" }, { reference: "cart_7" }),
    accounts: { ann: holds(100) },
    purchases: { pi_1: { contradictions: [] } },
    notices: PAID_ONCE,
  },
  {
    name: "the Session's account outranks the PaymentIntent's, and takes the entitlement with it",
    events: told(BUNDLE, { ...BUNDLE, account_id: "bo" }),
    accounts: { ann: holds(100, "bundle") },
    purchases: { pi_1: { account: "ann", contradictions: ["account"] } },
    notices: PAID_ONCE,
  },
  {
    name: "the Session's product and quantity outrank the PaymentIntent's",
    events: told({ ...PACK, quantity: "2" }, { ...BUNDLE, quantity: "5" }),
    accounts: { ann: holds(200) },
    purchases: { pi_1: { items: [{ sku: "pack-100", quantity: 2 }], contradictions: ["sku", "quantity"] } },
    notices: PAID_ONCE,
  },
  {
    name: "a better witness with an unknown sku leaves nothing granted, and waits",
    events: told({ ...PACK, sku: "pack-999" }, BUNDLE),
    purchases: { pi_1: { granted: {}, waitingFor: "sku" } },
    waiting: ["sku"],
  },
  {
    name: "a worse witness with an unknown sku does not hold up the grant",
    events: told(PACK, { ...PACK, sku: "pack-999" }),
    accounts: { ann: holds(100) },
    notices: PAID,
  },
  {
    name: "a grant that moves takes its refund along",
    events: [...told(PACK, { ...PACK, account_id: "bo" }), sale().refund(60, 300)],
    accounts: { ann: holds(70) },
    notices: PAID_ONCE,
  },
  {
    name: "of one PaymentIntent's metadata, the later counts",
    events: [
      sale({ metadata: { ...PACK, quantity: "9" } }).unpaid("created", 0, "requires_payment_method"),
      sale({ metadata: PACK }).succeeded,
    ],
    accounts: { ann: holds(100) },
    notices: PAID,
  },
  {
    name: "a late order id is another name for the purchase",
    events: told(inOrder("o1"), PACK),
    accounts: { ann: holds(100) },
    entries: { ann: ["purchase 100"] },
    purchases: { o1: { purchaseId: "pi_1", status: "paid" } },
    notices: PAID,
  },
  {
    name: "a payment that its order leaves with no account still shows what it bought",
    events: [sale({ n: 2, metadata: { ...SKU, order_id: "o1" } }).succeeded, ...told(inOrder("o2"), inOrder("o1"))],
    accounts: { ann: holds(100) },
    purchases: { o1: { account: null, items: [{ sku: "pack-100", quantity: 1 }], waitingFor: "account" } },
    // Its event does not wait if it was processed while the other payment still gave the order an account.
    mayWait: "account",
  },
  {
    name: "an order id that changes leaves the old order without the purchase",
    events: told(inOrder("o2"), inOrder("o1")),
    accounts: { ann: holds(100) },
    entries: { ann: ["purchase 100"] },
    purchases: { o2: { status: "paid", contradictions: ["order"] }, o1: undefined },
    notices: PAID,
  },
  {
    name: "two granted payments that turn out to be one order end up granted once",
    events: [...told(inOrder("o1"), PACK), ...told(inOrder("o1"), PACK, { n: 2, time: 60 })],
    accounts: { ann: holds(100) },
    purchases: { o1: { status: "paid", paymentIds: ["pi_1", "pi_2"] } },
    notices: { "order.paid_twice": 1 },
  },
  {
    name: "two payments of one order that turn out to be two orders both grant",
    events: [...told(inOrder("o2"), inOrder("o1")), ...told(inOrder("o1"), inOrder("o1"), { n: 2, time: 60 })],
    accounts: { ann: holds(200) },
    purchases: { o1: { paymentIds: ["pi_2"] }, o2: { paymentIds: ["pi_1"] } },
    notices: { "purchase.paid": 2 },
  },
];

const nameless = told(SKU, SKU, { customer: "cus_1" });

export const OWNERS = [
  {
    name: "a sale that names no account waits",
    events: nameless,
    purchases: { cs_1: { status: "paid", account: null, waitingFor: "account" } },
    waiting: ["account"],
    notices: SILENT,
  },
  {
    name: "a link gives a sale its account, before or after the payment",
    events: [...nameless, link("cus_1", "ann")],
    accounts: { ann: holds(100) },
    notices: PAID,
  },
  {
    name: "metadata outranks a link",
    events: [...told(PACK, SKU, { customer: "cus_1" }), link("cus_1", "bo")],
    accounts: { ann: holds(100) },
    notices: PAID_ONCE,
  },
  {
    name: "a link is never guessed from the same customer's other purchase",
    events: [...nameless, ...told(PACK, PACK, { n: 2, customer: "cus_1" })],
    accounts: { ann: holds(100) },
    waiting: ["account"],
  },
  {
    name: "a sale with no account stops waiting once it is refunded",
    events: [...nameless, sale().refund(60, 1000)],
    purchases: { pi_1: { status: "refunded", waitingFor: null } },
    notices: SILENT,
  },
  {
    name: "with accounts by customer, the customer is the account whatever the metadata says",
    config: { accounts: "customer" },
    events: [...told(PACK, PACK, { customer: "cus_1", reference: "bo" }), link("cus_1", "bo")],
    accounts: { cus_1: holds(100) },
    notices: PAID,
  },
  {
    name: "with accounts by customer, a guest's sale waits",
    config: { accounts: "customer" },
    events: told(PACK, PACK),
    waiting: ["account"],
  },
];

const bundle = sale({ metadata: BUNDLE });
const cutOverAt = (seconds) => ({ grantsFrom: instant(seconds) });
const twice = [0, 2 * DAY].map((time, n) => sale({ n, time, metadata: inOrder("o1") }).succeeded);

export const CUT_OVER = [
  {
    name: "a sale from before the cut-over gives its entitlement, and no credits or notices",
    config: cutOverAt(DAY),
    events: [bundle.succeeded, bundle.completed, bundle.total(2 * DAY, 400), bundle.refund(2 * DAY, 400)],
    accounts: { ann: holds(0, "bundle") },
    entries: { ann: [] },
    purchases: { pi_1: { status: "partially_refunded", granted: {} } },
    notices: SILENT,
  },
  {
    name: "refunding a sale from before the cut-over ends its entitlement and takes no credits",
    config: cutOverAt(DAY),
    events: [bundle.completed, bundle.total(2 * DAY, 1000)],
    entries: { ann: [] },
    notices: SILENT,
  },
  {
    name: "a sale paid in the second of the cut-over grants",
    config: cutOverAt(0),
    events: [bundle.succeeded, bundle.completed],
    accounts: { ann: holds(100, "bundle") },
    notices: PAID,
  },
  {
    name: "the earliest witness says when a sale was paid",
    config: cutOverAt(1),
    events: [bundle.succeeded, bundle.completed],
    accounts: { ann: holds(0, "bundle") },
  },
  {
    name: "a voucher from before the cut-over that is paid after it grants",
    config: cutOverAt(DAY),
    events: [
      bundle.ofSession("completed", 1, { payment_status: "unpaid" }),
      bundle.ofSession("async_payment_succeeded", 2 * DAY),
      bundle.total(3 * DAY, 100),
    ],
    accounts: { ann: holds(90, "bundle") },
    notices: PAID_ONCE,
  },
  {
    name: "credits from before the cut-over wait for no account",
    config: cutOverAt(DAY),
    events: nameless,
    purchases: { pi_1: { status: "paid", waitingFor: null } },
  },
  {
    name: "an entitlement from before the cut-over waits for its account",
    config: cutOverAt(DAY),
    events: told({ sku: "ebook" }, {}),
    waiting: ["account"],
  },
  {
    name: "an order paid again after the cut-over is reported, and grants nothing",
    config: cutOverAt(DAY),
    events: twice,
    notices: { "order.paid_twice": 1 },
  },
  {
    name: "an order paid twice before the cut-over is not reported",
    config: cutOverAt(3 * DAY),
    events: twice,
    notices: SILENT,
  },
];
