import { CATALOG } from "../billing/bookkeeper.js";
import { at, DAY, instant, PACK, START } from "./cast.js";
import { creditNote, HALFWAY, month, PRO, remaining, renewed, subscriber, TEAM, unused, YEARLY } from "./plans.js";
import { holds } from "./story.js";

// Pro is 500 points for 3,000, and Team 2,000 for 12,000. All the subscriptions are one customer's.

const [first, second] = [subscriber(), subscriber({ id: "sub_2" })];

/** The invoice `in_N`, made while the customer's balance is `balance`. */
export function bill(n, seconds, lines, balance = 0, { of = first, ...more } = {}) {
  const made = of.bill(n, seconds, lines, { fromBalance: balance, ...more });
  const dated = (event, time) => ({ ...event, data: { object: { ...event.data.object, created: START + time } } });
  return {
    ...made,
    events: made.invoice.amount_paid > 0 ? [made.paid, made.link] : [made.paid],
    /** These take the time since the start, and not since the payment. */
    refunded: (time, amount, status, name) => dated(made.refund(time - seconds, amount, status, name), time),
    disputed: (time, type, status, amount) => dated(made.dispute(time - seconds, type, status, { amount }), time),
  };
}

const toBalance = (seconds, invoiceId, amount, more) =>
  creditNote(seconds, invoiceId, amount, {
    created: START + seconds,
    customer_balance_transaction: "cbtxn_1",
    ...more,
  });
const change = (from, to, since) => [unused(from, since), remaining(to, since)];
const leaves = (points) => ({ accounts: { ann: holds(points) }, mayWait: "interval" });
const intervals = [first.updated(1, YEARLY, {}, TEAM), first.updated(2, PRO)];
const listed = (points, ...more) => ({
  accounts: { ann: { ...holds(points, "pro"), subscriptions: { sub_1: "active" } } },
  ...Object.assign({}, ...more),
});

const year = bill(1, 0, [YEARLY]);
const toMonthly = bill(2, 10, [unused(YEARLY, 0), PRO]);
const team = bill(1, 0, [TEAM]);
const toPro = bill(2, 10, change(TEAM, PRO, 0));
const downgraded = [...intervals, ...team.events, toPro.paid];
const switched = [...intervals, ...year.events, toMonthly.paid];
const renewal = (count, balance, more) => bill(10 + count, month(count), [renewed(PRO, count)], balance, more);

const withUsage = bill(11, month(1), [renewed(PRO), { ...renewed(PRO), price: "price_usage", amount: 9000 }], 9000);

const pack = bill(5, 0, [{ ...PRO, price: "price_pack" }], 0, { parent: null, metadata: PACK });
const packCredited = [...pack.events, pack.succeeded, toBalance(DAY, "in_5", 3000)];

// Of a year at 3,000 a month, the previous system gave the first three months.
const CUT_OVER = {
  catalog: { team: CATALOG.team, pro: { ...CATALOG.pro, prices: ["price_pro", "price_pro_year"], every: "month" } },
  grantsFrom: instant(month(2) + DAY),
};
const oldYear = bill(1, 0, [{ ...YEARLY, amount: 36_000 }]);
const restOfYear = (count) => ({ ...unused(YEARLY, month(count)), amount: -3000 * (12 - count) });

const pro = bill(1, 0, [PRO]);
const declined = bill(2, HALFWAY, change(PRO, TEAM, HALFWAY));
const switchedBack = [...intervals, ...pro.events, bill(3, HALFWAY + 60, change(TEAM, PRO, HALFWAY)).paid];

function voided(n, seconds, lines, balance, voidedAt) {
  const status_transitions = { finalized_at: START + seconds, voided_at: START + voidedAt };
  return at(
    voidedAt,
    "invoice.voided",
    bill(n, seconds, lines, balance, { status: "void", status_transitions }).invoice,
  );
}

const writtenOff = { amount_paid: 0, amount_due: 0, pre_payment_credit_notes_amount: 4500 };

const STORIES = [
  {
    name: "a declined upgrade is handed back and then written off, and its credit pays a month and a half",
    events: [
      ...switchedBack,
      creditNote(HALFWAY + DAY, "in_2", 4500, {
        created: START + HALFWAY + DAY,
        pre_payment_amount: 4500,
        post_payment_amount: 0,
      }),
      bill(2, HALFWAY, change(PRO, TEAM, HALFWAY), 0, writtenOff).paid,
      renewal(1, 4500).paid,
      ...renewal(2, 1500).events,
    ],
    shape: "current",
    ...listed(750),
  },
  {
    name: "a downgrade's balance is paid back outside Stripe, and cleared",
    events: [
      ...downgraded,
      creditNote(DAY, "in_1", 9000, { created: START + DAY, out_of_band_amount: 9000 }),
      ...renewal(1, 0).events,
    ],
    ...listed(1000),
  },
  {
    name: "yearly to monthly, and the balance is paid back to the card",
    events: [...switched, year.refunded(DAY, 27_000), year.total(DAY, 27_000)],
    ...listed(500, { purchases: { in_1: { status: "partially_refunded", lostMinor: 27_000 } } }),
  },
  {
    name: "a refund beyond the balance takes its share",
    events: [...downgraded, team.refunded(DAY, 10_500)],
    ...listed(250),
  },
  {
    name: "months that a refunded balance pays give nothing",
    events: [...downgraded, team.refunded(DAY, 9000), renewal(1, 9000).paid, renewal(2, 6000).paid],
    ...listed(500),
  },
  {
    name: "the backed part is used first",
    events: [
      ...downgraded,
      team.refunded(DAY, 4500),
      renewal(1, 9000).paid,
      renewal(2, 6000).paid,
      renewal(3, 3000).paid,
    ],
    ...listed(1250),
  },
  {
    name: "a refund is covered only by what is left of the balance at its time",
    events: [...downgraded, renewal(1, 9000).paid, team.refunded(month(1) + DAY, 9000)],
    ...listed(500),
  },
  {
    name: "two refunds that only running totals report are each dated",
    events: [...downgraded, team.total(DAY, 7500), renewal(1, 9000).paid, team.total(month(1) + DAY, 9000)],
    ...listed(500),
  },
  {
    name: "a refund that fails leaves the balance backed",
    events: [
      ...downgraded,
      team.refunded(DAY, 9000),
      renewal(1, 9000).paid,
      team.refunded(month(1) + DAY, 9000, "failed"),
    ],
    ...listed(1000),
  },
  {
    name: "so does a dispute that is won",
    events: [
      ...downgraded,
      team.disputed(DAY, "created", "needs_response", 12_000),
      renewal(1, 9000).paid,
      team.disputed(month(1) + DAY, "closed", "won", 12_000),
    ],
    ...listed(1000),
  },
  {
    name: "once the seller has cleared the balance, a gift is backed",
    events: [...downgraded, team.refunded(DAY, 9000), ...renewal(1, 0).events, renewal(2, 3000).paid],
    ...listed(1500),
  },
  {
    name: "a balance may be cleared first, and refunded after the next invoice",
    events: [...downgraded, ...renewal(1, 0).events, team.refunded(month(1) + DAY, 9000)],
    ...listed(1000),
  },
  {
    name: "a month that was paid after the clearing loses its credits to a refund",
    events: [...downgraded, ...renewal(1, 0).events, renewal(1, 0).refunded(month(1) + DAY, 3000)],
    ...listed(500),
  },
  {
    name: "a credit note's balance that is then refunded takes once",
    events: [...pro.events, toBalance(DAY, "in_1", 1500), pro.refunded(2 * DAY, 1500)],
    ...leaves(250),
  },
  {
    name: "a month that is credited to the balance and then charged back pays for no other",
    events: [
      ...pro.events,
      toBalance(DAY, "in_1", 3000),
      renewal(1, 3000).paid,
      pro.disputed(month(1) + DAY, "created", "needs_response", 3000),
    ],
  },
  {
    name: "even if the credit note names its line",
    events: [
      ...pro.events,
      toBalance(DAY, "in_1", 3000, {
        lines: { data: [{ amount: 3000, invoice_line_item: pro.invoice.lines.data[0].id }] },
      }),
      renewal(1, 3000).paid,
      pro.disputed(month(1) + DAY, "created", "needs_response", 3000),
    ],
  },
  {
    name: "a refund of usage leaves the balance backed",
    events: [
      ...downgraded,
      ...withUsage.events,
      creditNote(month(1) + DAY, "in_11", 3000, {
        created: START + month(1) + DAY,
        refunds: [{ amount_refunded: 3000, refund: "re_11a" }],
        lines: { data: [{ amount: 3000, invoice_line_item: withUsage.invoice.lines.data[1].id }] },
      }),
      withUsage.refunded(month(1) + DAY, 3000),
      withUsage.total(DAY, 3000),
      toBalance(month(1) + 60, "in_1", 3000),
      renewal(2, 3000).paid,
    ],
    ...listed(1000),
  },
  {
    name: "a credit note on a month that unbacked balance paid backs nothing",
    events: [
      ...downgraded,
      team.refunded(DAY, 9000),
      renewal(1, 9000).paid,
      toBalance(month(1) + DAY, "in_11", 3000),
      bill(20, month(2), [renewed(TEAM, 2)], 9000).paid,
    ],
    ...listed(1000),
  },
  { name: "an upgrade is declined, and the buyer switches back", events: switchedBack, ...listed(500) },
  {
    name: "that credit pays for the same upgrade in vain",
    events: [...switchedBack, bill(4, HALFWAY + 120, change(PRO, TEAM, HALFWAY), 4500).paid],
    ...listed(500),
  },
  {
    name: "even in the same second, whatever the invoices' ids",
    events: [...switchedBack, bill(0, HALFWAY + 60, [{ ...PRO, from: HALFWAY }], 4500, { of: second }).paid],
    ...listed(500),
  },
  {
    name: "it is backed once the declined upgrade is paid",
    events: [...switchedBack, renewal(1, 4500).paid, ...declined.events],
    ...listed(1000),
  },
  {
    name: "it is no gift when an invoice that held it is voided",
    events: [
      ...switchedBack,
      voided(4, HALFWAY + DAY, [TEAM], 4500, HALFWAY + 3 * DAY),
      ...bill(5, HALFWAY + 2 * DAY, [{ ...PRO, price: "price_other" }]).events,
      renewal(1, 4500).paid,
    ],
    ...listed(500),
  },
  {
    name: "a balance that is refunded while an unpaid invoice holds it comes back unbacked",
    events: [...downgraded, voided(4, DAY, [TEAM], 9000, 3 * DAY), team.refunded(2 * DAY, 9000), renewal(1, 9000).paid],
    ...listed(500),
  },
  {
    name: "a credit note's balance is no gift to a downgrade of the same second, and does not cover the note's refund",
    events: [
      ...intervals,
      ...team.events,
      team.refunded(HALFWAY, 1500),
      toBalance(HALFWAY, "in_1", 3000, { refunded: 1500 }),
      bill(2, HALFWAY, change(TEAM, PRO, HALFWAY), 1500).paid,
    ],
    ...listed(2000 - 500 - 750),
  },
  {
    name: "an unbacked balance buys nothing on another subscription",
    events: [...downgraded, team.refunded(DAY, 9000), renewal(1, 9000, { of: second }).paid],
    ...listed(500),
  },
  {
    name: "nor on an invoice of no subscription",
    events: [
      ...downgraded,
      team.refunded(DAY, 9000),
      ...bill(5, 2 * DAY, [{ ...PRO, price: "price_pack", amount: 18_000 }], 9000, {
        parent: null,
        metadata: PACK,
      }).events,
      bill(5, 2 * DAY, [{ ...PRO, amount: 9000 }]).succeeded,
    ],
    ...listed(550),
  },
  {
    name: "a one-off sale that is credited to the balance and then refunded pays for no month",
    events: [...packCredited, pack.refunded(2 * DAY, 3000), renewal(1, 3000).paid],
  },
  {
    name: "nor does one that is charged back after the balance is spent",
    events: [...packCredited, renewal(1, 3000).paid, pack.disputed(month(1) + DAY, "created", "needs_response", 3000)],
  },
  {
    name: "time that was paid before the cut-over is handed back for a backed balance",
    config: { grantsFrom: instant(DAY) },
    events: [...intervals, ...team.events, bill(2, HALFWAY, change(TEAM, PRO, HALFWAY)).paid, renewal(1, 4500).paid],
    // The 750 that are handed back were the previous system's, and none is imported here.
    ...listed(500 - 750),
  },
  {
    name: "the refund of a year from before the cut-over reaches the plan that its later months were changed for",
    config: CUT_OVER,
    events: [
      ...oldYear.events,
      bill(2, month(3), [restOfYear(3), renewed(TEAM, 3)]).paid,
      oldYear.refunded(month(3) + DAY, 30_000),
    ],
    // 15,000 was the balance, 9,000 the previous system's months, and 6,000 half of Team.
    ...leaves(1000),
  },
  {
    name: "and another subscription that they paid for",
    config: CUT_OVER,
    events: [
      ...oldYear.events,
      bill(2, month(3), [restOfYear(3)]).paid,
      renewal(4, 27_000, { of: second }).paid,
      oldYear.refunded(month(4) + DAY, 34_500),
    ],
    ...leaves(250),
  },
  {
    name: "months that were both refunded and handed back before the cut-over pay for none after it",
    config: CUT_OVER,
    events: [
      ...oldYear.events,
      oldYear.refunded(month(1), 27_000),
      bill(2, month(2), [restOfYear(2)]).paid,
      renewal(3, 30_000, { of: second }).paid,
      renewal(4, 27_000, { of: second }).paid,
    ],
    // Only the third month was handed back and not refunded.
    ...leaves(500),
  },
  {
    name: "a refund on one subscription is covered by the balance of another",
    events: [...downgraded, ...renewal(0, 0, { of: second }).events, renewal(0, 0).refunded(DAY, 3000)],
    ...listed(1000),
  },
  {
    name: "and takes its credits after all when the other is refunded too",
    events: [
      ...downgraded,
      ...renewal(0, 0, { of: second }).events,
      renewal(0, 0).refunded(DAY, 3000),
      team.refunded(2 * DAY, 12_000),
    ],
    ...listed(0),
  },
  {
    name: "a loss follows the balance to the subscription that it paid for",
    events: [
      ...downgraded,
      renewal(1, 9000, { of: second }).paid,
      renewal(2, 6000, { of: second }).paid,
      team.refunded(month(2) + DAY, 10_500),
    ],
    ...listed(250),
  },
];

// Only refunds that a running total reports, and credit notes, tell the balance anything different in the older shape.
const differs = ({ type }) => type === "charge.refunded" || type === "credit_note.created";
export const BALANCE = STORIES.map((story) => (story.events.some(differs) ? story : { ...story, shape: "current" }));
