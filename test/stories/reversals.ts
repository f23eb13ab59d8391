import { BUNDLE, DAY, sale } from "./cast.js";
import { holds, PAID, PAID_ONCE, SILENT } from "./story.js";

const s = sale({ metadata: BUNDLE });

/** How the sale of a bundle ends: with these points, and with the entitlement unless all is lost. */
const ends = (status, points, more) => ({
  accounts: { ann: status === "refunded" || points === 0 ? holds(0) : holds(points, "bundle") },
  purchases: { pi_1: { status, ...more } },
  notices: PAID_ONCE,
});

const chargeOnly = { payment_intent: null };
const refundOfCharge = s.refund(60, 500);
refundOfCharge.data.object.payment_intent = null;

export const REFUNDS = [
  {
    name: "a full refund takes back the credits and the entitlement, once",
    events: [s.succeeded, s.completed, s.refund(60, 1000), s.total(60, 1000)],
    ...ends("refunded", 0, { granted: { points: 100 }, takenBack: { points: 100 } }),
    entries: { ann: ["purchase 100", "refund -100"] },
    notices: { ...PAID, "purchase.reversed": 1 },
  },
  {
    name: "a partial refund takes back its share, rounded down",
    events: [s.completed, s.refund(60, 339), s.total(60, 339)],
    ...ends("partially_refunded", 67, { lostMinor: 339 }),
    entries: { ann: ["purchase 100", "refund -33"] },
  },
  {
    name: "three refunds of a third leave nothing to rounding",
    events: [s.completed, s.refund(60, 333), s.refund(70, 333, "succeeded", "b"), s.refund(80, 334, "succeeded", "c")],
    ...ends("refunded", 0),
  },
  {
    name: "running totals are the only report of two refunds",
    events: [s.completed, s.total(60, 200), s.total(90, 500)],
    ...ends("partially_refunded", 50),
  },
  {
    name: "refunds and their running totals are not added together",
    events: [s.completed, s.refund(60, 200), s.total(60, 200), s.refund(90, 300, "succeeded", "b"), s.total(90, 500)],
    ...ends("partially_refunded", 50),
  },
  {
    name: "a refund that is still pending counts",
    events: [s.completed, s.refund(60, 400, "pending")],
    ...ends("partially_refunded", 60),
  },
  ...["failed", "canceled"].map((status) => ({
    name: `a refund that ends ${status} gives back`,
    events: [s.completed, s.refund(60, 1000), s.total(60, 1000), s.refund(DAY, 1000, status)],
    ...ends("paid", 100),
  })),
  {
    name: "the failure of one refund leaves the other standing",
    events: [
      s.completed,
      s.refund(60, 200),
      s.refund(90, 300, "succeeded", "b"),
      s.total(90, 500),
      s.refund(DAY, 200, "failed"),
    ],
    ...ends("partially_refunded", 70),
  },
  {
    name: "a refund made after a failed one counts",
    events: [
      s.completed,
      s.refund(60, 1000),
      s.total(60, 1000),
      s.refund(DAY, 1000, "failed"),
      s.refund(2 * DAY, 400, "succeeded", "b"),
      s.total(2 * DAY, 400),
    ],
    ...ends("partially_refunded", 60),
  },
  {
    name: "a refund that fails within its first second has failed, unconfirmed",
    events: [s.completed, s.refund(60, 1000), s.refund(60, 1000, "failed")],
    ...ends("paid", 100, { unconfirmed: true }),
  },
  {
    name: "a refund finds a Charge that has no PaymentIntent",
    events: [s.ofCharge("succeeded", 0, chargeOnly), refundOfCharge],
    accounts: { ann: holds(50, "bundle") },
  },
  {
    name: "a cancelled hold has lost nothing",
    shape: "legacy",
    events: [
      s.ofSession("completed", 1, { payment_status: "unpaid" }),
      s.unpaid("canceled", DAY, "canceled"),
      s.refund(DAY, 1000),
      s.ofCharge("refunded", DAY, { captured: false, amount_captured: 0, amount_refunded: 1000 }),
    ],
    purchases: { pi_1: { status: "failed", lostMinor: 0 } },
    notices: { ...SILENT, "purchase.failed": 1 },
  },
];

const opened = s.dispute(DAY, "created", "needs_response");
const inquiry = s.dispute(DAY, "created", "warning_needs_response");
const closed = (status, days = 30) => s.dispute(days * DAY, "closed", status);
const moved = (...amounts) => ({ balance_transactions: amounts.map((amount) => ({ amount })) });

export const DISPUTES = [
  {
    name: "an open chargeback takes back the grant",
    events: [s.completed, opened],
    ...ends("disputed", 0),
    entries: { ann: ["purchase 100", "dispute -100"] },
  },
  {
    name: "a lost chargeback is taken back once, and a late Charge revives nothing",
    events: [
      s.completed,
      s.ofCharge("succeeded", 0),
      opened,
      s.dispute(DAY, "funds_withdrawn", "needs_response"),
      closed("lost"),
    ],
    ...ends("disputed", 0),
    entries: { ann: ["purchase 100", "dispute -100"] },
  },
  {
    name: "a won chargeback gives back",
    events: [s.completed, opened, s.dispute(2 * DAY, "updated", "under_review"), closed("won")],
    ...ends("paid", 100),
  },
  {
    name: "a chargeback that is lost and then won gives back",
    events: [s.completed, opened, closed("lost"), closed("won", 31)],
    ...ends("paid", 100),
  },
  {
    name: "a chargeback under appeal stays taken back",
    events: [s.completed, closed("lost"), s.dispute(31 * DAY, "updated", "appeal_under_review")],
    ...ends("disputed", 0),
  },
  {
    name: "an inquiry takes nothing",
    events: [s.completed, inquiry, s.dispute(2 * DAY, "updated", "warning_under_review"), closed("warning_closed")],
    ...ends("paid", 100),
    entries: { ann: ["purchase 100"] },
    notices: PAID,
  },
  {
    name: "an inquiry that becomes a chargeback takes back the grant",
    events: [s.completed, inquiry, s.dispute(2 * DAY, "updated", "needs_response")],
    ...ends("disputed", 0),
  },
  {
    name: "a chargeback of a refunded sale takes nothing twice",
    events: [s.completed, s.refund(60, 1000), s.total(60, 1000), opened, closed("won")],
    ...ends("refunded", 0, { takenBack: { points: 100 } }),
  },
  {
    name: "a refund and a chargeback that overlap take no more than was granted",
    events: [s.completed, s.refund(60, 400), s.dispute(DAY, "created", "lost", { amount: 1100 })],
    ...ends("disputed", 0, { lostMinor: 1000 }),
  },
  {
    name: "two chargebacks of one payment are settled apart",
    events: [
      s.completed,
      s.dispute(DAY, "created", "needs_response", { amount: 300 }),
      s.dispute(DAY, "created", "needs_response", { id: "dp_other", amount: 500 }),
      s.dispute(9 * DAY, "closed", "won", { amount: 300 }),
    ],
    ...ends("disputed", 50),
  },
  {
    name: "within one second a closed dispute outranks an open one, unconfirmed",
    events: [s.completed, opened, s.dispute(DAY, "updated", "under_review"), closed("won", 1)],
    ...ends("paid", 100, { unconfirmed: true }),
  },
  {
    name: "between two final states of one second the greater event id wins",
    events: [s.completed, { ...closed("won"), id: "evt_a" }, { ...closed("lost"), id: "evt_b" }],
    ...ends("disputed", 0, { unconfirmed: true }),
  },
  {
    name: "a later event clears a tie",
    events: [s.completed, opened, closed("lost", 1), closed("won", 2)],
    ...ends("paid", 100, { unconfirmed: false }),
  },
  ...["prevented", "in_arbitration"].flatMap((status) => [
    {
      name: `a dispute that is ${status} takes back the grant if it took the money`,
      events: [s.completed, s.dispute(DAY, "updated", status, moved(-1000))],
      ...ends("disputed", 0),
    },
    {
      name: `a dispute that is ${status} takes nothing if the money is here`,
      events: [s.completed, s.dispute(DAY, "updated", status, moved(-1000, 1000))],
      ...ends("paid", 100),
    },
  ]),
];

const ORDER = { ...BUNDLE, order_id: "o1" };
const first = sale({ metadata: ORDER });
const again = (more) => sale({ n: 2, time: 30, metadata: ORDER, ...more });
const [second, dearer, inYen] = [again(), again({ amount: 1500 }), again({ amount: 150_000, currency: "jpy" })];
const TWICE = { "purchase.paid": 1, "order.paid_twice": 1 };
const twice = (status, points, more) => ({ ...ends(status, points, more), notices: TWICE });
const elsewhere = [1, 2].map((n) => sale({ n, metadata: { order_id: "o1" } }).succeeded);

export const PAID_TWICE = [
  {
    name: "an order paid twice grants once, and is reported once",
    events: [first.succeeded, first.completed, second.succeeded, second.completed],
    ...twice("paid", 100, { paymentIds: ["pi_1", "pi_2"], amountMinor: 1000 }),
    entries: { ann: ["purchase 100"] },
    notices: { ...SILENT, ...TWICE },
  },
  {
    name: "an order paid three times is reported twice",
    events: [first.completed, second.completed, again({ n: 3 }).completed],
    ...ends("paid", 100),
    notices: { ...TWICE, "order.paid_twice": 2 },
  },
  ...Object.entries({ first, second }).map(([which, one]) => ({
    name: `refunding the ${which} of two payments leaves the order paid`,
    events: [first.completed, second.completed, one.refund(DAY, 1000), one.total(DAY, 1000)],
    ...twice("paid", 100),
  })),
  {
    name: "a chargeback of the second payment leaves the order paid",
    events: [first.completed, second.completed, second.dispute(DAY, "created", "lost")],
    ...twice("paid", 100),
  },
  {
    name: "refunding both payments takes back the grant once",
    events: [first.completed, second.completed, first.refund(DAY, 1000), second.refund(DAY, 1000)],
    ...twice("refunded", 0),
  },
  {
    name: "of two amounts, the smaller is the price",
    events: [first.completed, dearer.completed, dearer.refund(DAY, 1500), first.refund(DAY, 250)],
    ...twice("partially_refunded", 75, { amountMinor: 1000, lostMinor: 250 }),
  },
  {
    name: "refunding a second payment in another currency leaves the order paid",
    events: [first.completed, inYen.completed, inYen.refund(DAY, 150_000)],
    ...twice("paid", 100, { currency: "usd" }),
  },
  {
    name: "a payment in another currency counts by the share of it that is refunded",
    events: [first.completed, inYen.completed, first.refund(DAY, 1000), inYen.refund(DAY, 30_000)],
    ...twice("partially_refunded", 80),
  },
  { name: "another system's order that is paid twice is not reported", events: elsewhere, notices: SILENT },
  {
    name: "an order paid twice is reported even if its product is known last",
    events: [...elsewhere, first.completed],
    ...twice("paid", 100),
  },
];
