import { withDetails } from "../../lib/testing/stripe-lines.js";
import { CATALOG } from "../billing/bookkeeper.js";
import { at, DAY, instant, START } from "./cast.js";
import {
  creditNote,
  FROM_BALANCE,
  HALFWAY,
  month,
  PRO,
  priceObject,
  remaining,
  renewed,
  subscriber,
  TEAM,
  unused,
  YEARLY,
} from "./plans.js";
import { holds } from "./story.js";
import { subscribed } from "./subscriptions.js";

const s = subscriber();
const changed = (from, to, seconds = HALFWAY) => [unused(from, seconds), remaining(to, seconds)];
const seats = (quantity) => ({ ...PRO, quantity, amount: 3000 * quantity });
const [pro, team] = [PRO, TEAM].map((billed) => s.bill(1, 0, [billed]));
const onPro = s.updated(HALFWAY + 60, PRO, {}, TEAM);
const onTeam = s.updated(HALFWAY, TEAM, {}, PRO);
const upgrade = s.bill(2, HALFWAY, changed(PRO, TEAM));
const back = s.bill(3, HALFWAY + 60, changed(TEAM, PRO));
const HOBBY = { ...PRO, price: "price_hobby", amount: 0 };
const MAX = { ...PRO, price: "price_max", amount: 24_000 };

const COUPON = { total: 0, total_excluding_tax: 0, amount_due: 0, amount_paid: 0 };
const couponed = (n, seconds, lines) =>
  s.bill(
    n,
    seconds,
    lines.map((line) => (line.proration ? { ...line, amount: 0 } : line)),
    COUPON,
  ).paid;

/** Its first line says that it hands back an earlier invoice's. */
function crediting(event, invoice) {
  const { object } = event.data;
  const [first, ...others] = object.lines.data;
  const credited_items = { invoice, invoice_line_items: ["il_earlier"] };
  const data = [withDetails(first, { proration_details: { credited_items } }), ...others];
  return { ...event, data: { object: { ...object, lines: { ...object.lines, data } } } };
}

/** The subscription with one more item, or with its item changed. */
function withItems(seconds, itemsOf, more) {
  const object = s.objectOn(PRO, more);
  const data = itemsOf(object.items.data[0]);
  return at(seconds, "customer.subscription.updated", { ...object, items: { ...object.items, data } });
}
const tiered = { ...priceObject(TEAM.price), billing_scheme: "tiered", unit_amount: null };
const toTiers = (more) => [
  s.created(PRO),
  pro.paid,
  withItems(HALFWAY, (item) => [{ ...item, price: tiered }]),
  s.bill(2, HALFWAY, changed(PRO, { ...TEAM, amount: 0 }), more).paid,
];
const usage = priceObject("price_pro_v2");
const metered = { ...usage, recurring: { ...usage.recurring, usage_type: "metered" } };
const BY_PRODUCT = { catalog: { ...CATALOG, pro: { ...CATALOG.pro, products: ["prod_pro"] } } };
const used = s.bill(2, month(1), [renewed(PRO), { ...PRO, price: usage.id, quantity: 900, amount: 900 }]);

const overage = s.bill(2, month(1), [renewed(PRO), { ...PRO, price: "price_overage", amount: 9000 }]);
function noteOn({ invoice }, position, amount, options) {
  const line = { id: "cnli_1", type: "invoice_line_item", invoice_line_item: invoice.lines.data[position].id, amount };
  const lines = { object: "list", has_more: false, data: [line] };
  return creditNote(month(1) + DAY, invoice.id, amount, { created: START + month(1) + DAY, lines, ...options });
}
const deferred = s.bill(2, month(1), [...changed(PRO, TEAM), renewed(TEAM)]);
const afterRefund = s.bill(2, month(1), [unused(PRO, HALFWAY), renewed(TEAM)]);
const withPack = s.bill(1, 0, [PRO, { ...PRO, price: "price_pack", amount: 1000, oneOff: true }]);

/** An invoice of no subscription, whose lines name these in turn. */
function byHand(lines, subscriptionIds, more) {
  const { invoice } = s.bill(9, HALFWAY, lines);
  const data = invoice.lines.data.map((line, position) =>
    withDetails(line, { subscription: subscriptionIds[position] }),
  );
  return at(HALFWAY, "invoice.paid", { ...invoice, parent: null, lines: { ...invoice.lines, data }, ...more });
}
const bo = subscriber({ id: "sub_2", metadata: { account_id: "bo" } });

const MONTHLY = { catalog: { pro: { ...CATALOG.pro, prices: ["price_pro", "price_pro_year"], every: "month" } } };
const year = s.bill(1, 0, [{ ...YEARLY, amount: 36_000 }]);
const cutOver = { ...MONTHLY, grantsFrom: instant(month(2) + DAY) };

// Nobody has paid for Team, and five seats of Pro cost only a little more than Stripe's credit for it.
const firstDebit = s.bill(1, 0, [TEAM], { status: "open", billing_reason: "subscription_create" }).invoice;
const bounced = [
  at(5 * DAY, "invoice.payment_failed", firstDebit),
  at(5 * DAY, "invoice.voided", { ...firstDebit, status: "void" }),
];
function toSeats(creditMinor, amount, more) {
  const lines = changed({ ...TEAM, amount: creditMinor }, { ...seats(5), amount }, 0);
  return [s.created(TEAM), s.bill(2, 60, lines, more).paid, s.updated(60, seats(5))];
}

export const PAID_TIME = [
  {
    name: "credit for a bounced debit buys no plan that costs a little more",
    events: [...toSeats(12_000, 12_100), ...bounced],
    accounts: subscribed("active", 0),
  },
  {
    name: "nor one whose difference is too small for Stripe to charge",
    events: [...toSeats(300, 340, { ...FROM_BALANCE, ending_balance: 40 }), ...bounced],
    accounts: subscribed("active", 0),
  },
  {
    name: "a debit that clears buys the plan that costs a little more",
    events: [...toSeats(12_000, 12_100), team.paid],
    accounts: subscribed("active", 2500, "pro"),
  },
  {
    name: "a larger difference buys the plan, less the credits of the unpaid time",
    events: [...toSeats(12_000, 15_000), ...bounced],
    accounts: subscribed("active", 500, "pro"),
  },
  {
    name: "an upgrade is declined, and switching back takes nothing",
    events: [pro.paid, onPro, back.paid],
    accounts: subscribed("active", 500, "pro"),
    purchases: { in_3: { granted: {} } },
  },
  {
    name: "the declined upgrade is paid after all, and the switch back counts",
    events: [pro.paid, onPro, back.paid, upgrade.paid],
    accounts: subscribed("active", 500, "pro"),
    purchases: { in_2: { granted: { points: 750 } }, in_3: { granted: { points: -750 } } },
  },
  {
    name: "a year is handed back, and the month on the same invoice is granted",
    events: [s.bill(1, 0, [YEARLY]).paid, s.updated(60, PRO, {}, YEARLY), s.bill(2, 60, [unused(YEARLY, 0), PRO]).paid],
    accounts: subscribed("active", 500, "pro"),
  },
  {
    name: "a month that is paid with credit for a year that was never paid gives nothing",
    events: [
      s.bill(0, -60, [{ ...PRO, from: -60 }]).paid,
      s.updated(60, PRO, {}, YEARLY),
      s.bill(2, 60, [unused(YEARLY, 0), PRO]).paid,
    ],
    accounts: subscribed("active", 500, "pro"),
    purchases: { in_2: { granted: {} } },
  },
  {
    name: "credit for a declined upgrade buys nothing towards a dearer plan",
    config: { catalog: { ...CATALOG, max: { prices: ["price_max"], credits: { points: 4000 } } } },
    events: [pro.paid, s.updated(HALFWAY + 60, MAX, {}, TEAM), s.bill(3, HALFWAY + 60, changed(TEAM, MAX)).paid],
    accounts: subscribed("active", 1500),
  },
  {
    name: "a first debit fails, and a downgrade takes nothing for the month that was never paid",
    events: [
      at(
        DAY,
        "invoice.voided",
        s.bill(1, 0, [TEAM], { status: "void", billing_reason: "subscription_create" }).invoice,
      ),
      s.updated(HALFWAY + 60, PRO, { status: "canceled" }, TEAM),
      back.paid,
    ],
    accounts: subscribed("canceled", 0),
  },
  {
    name: "a downgrade takes nothing while the first invoice is open",
    events: [s.created(TEAM, { latest_invoice: "in_1" }), onPro, back.paid],
    accounts: subscribed("active", 0, "pro"),
  },
  {
    name: "and counts once that is paid",
    events: [s.created(TEAM, { latest_invoice: "in_1" }), onPro, back.paid, team.paid],
    accounts: subscribed("active", 1250, "pro"),
  },
  {
    name: "seats that were never paid for are not handed back",
    events: [s.created(PRO), s.bill(1, 0, [seats(2)]).paid, s.bill(3, HALFWAY, changed(seats(3), seats(2))).paid],
    accounts: subscribed("active", 1000, "pro"),
  },
  {
    name: "a month and its upgrade are both refunded",
    events: [
      onTeam,
      pro.paid,
      pro.link,
      upgrade.paid,
      upgrade.link,
      upgrade.refund(DAY, 4500),
      pro.refund(21 * DAY, 3000),
    ],
    accounts: subscribed("active", 0, "pro", "team"),
  },
  {
    name: "a refunded month has nothing left to hand back",
    events: [team.paid, team.link, team.refund(DAY, 12_000), onPro, s.bill(2, HALFWAY, changed(TEAM, PRO)).paid],
    accounts: subscribed("active", 0, "pro"),
  },
  {
    name: "time that predates the records comes off the account, and so does what it bought",
    events: [onPro, back.paid, s.bill(4, HALFWAY + 120, [unused(PRO, HALFWAY)]).paid],
    accounts: subscribed("active", -1000, "pro"),
  },
  {
    name: "an upgrade under a coupon of 100%",
    events: [couponed(1, 0, [PRO]), onTeam, couponed(2, HALFWAY, changed(PRO, TEAM))],
    accounts: subscribed("active", 1250, "pro", "team"),
  },
  {
    name: "an upgrade under a coupon of 100% that began after the month was paid",
    events: [
      pro.paid,
      onTeam,
      s.bill(2, HALFWAY, [unused(PRO, HALFWAY), { ...remaining(TEAM, HALFWAY), amount: 0 }]).paid,
    ],
    accounts: subscribed("active", 1250, "pro", "team"),
  },
  {
    name: "an upgrade to a tiered price under a coupon that began after the month was paid",
    events: toTiers({ discounts: ["di_1"] }),
    accounts: subscribed("active", 1250, "pro", "team"),
  },
  {
    name: "a move from a paid month to a free tier buys nothing",
    events: toTiers({ discounts: [] }),
    accounts: subscribed("active", 250, "pro", "team"),
  },
  {
    name: "a move from a paid month to a price of zero buys nothing",
    events: [pro.paid, s.updated(HALFWAY, HOBBY, {}, PRO), s.bill(2, HALFWAY, changed(PRO, HOBBY)).paid],
    accounts: subscribed("active", 250, "hobby"),
  },
  {
    name: "a switch back from time that was never bought, under a coupon of 100%, leaves the month whole",
    events: [couponed(1, 0, [PRO]), onPro, crediting(couponed(3, HALFWAY, changed(TEAM, PRO)), "in_2")],
    accounts: subscribed("active", 500, "pro"),
  },
  {
    name: "fewer seats under a coupon of 100%",
    events: [s.created(PRO), couponed(1, 0, [seats(3)]), couponed(2, HALFWAY, changed(seats(3), seats(2)))],
    accounts: subscribed("active", 1250, "pro"),
  },
  {
    name: "six switches between monthly and yearly under a coupon of 100% are one month",
    events: [
      s.updated(6, PRO, {}, YEARLY),
      couponed(0, 0, [PRO]),
      ...[1, 3, 5].flatMap((n) => [
        couponed(n, n, [unused(PRO, 0), YEARLY]),
        couponed(n + 1, n + 1, [unused(YEARLY, 0), PRO]),
      ]),
    ],
    accounts: subscribed("active", 500, "pro"),
  },
  {
    name: "a change of plan in a trial gives nothing",
    events: [s.bill(1, 0, [{ ...PRO, amount: 0 }]).paid, onTeam, couponed(2, HALFWAY, changed(PRO, TEAM))],
    accounts: subscribed("active", 0, "pro", "team"),
  },
  {
    name: "a metered price of the plan's product grants nothing",
    config: BY_PRODUCT,
    shape: "current",
    events: [withItems(month(1), (item) => [item, { ...item, id: "si_2", price: metered }]), used.paid],
    accounts: subscribed("active", 500, "pro"),
  },
  {
    name: "a line in arrears waits until its price is known",
    config: BY_PRODUCT,
    shape: "current",
    events: [used.paid],
    waiting: ["interval"],
  },
  {
    name: "a line in arrears grants if its price is not metered",
    shape: "current",
    events: [s.created(PRO), s.bill(1, month(1), [PRO]).paid],
    accounts: subscribed("active", 500, "pro"),
  },
  {
    name: "a priced trial gives no month's credits, and the month after it does",
    events: [
      withItems(0, (item) => [{ ...item, current_trial: { start_date: START, end_date: START + month(1) } }]),
      s.bill(1, 0, [{ ...PRO, amount: 100 }]).paid,
      s.bill(2, month(1), [renewed(PRO)]).paid,
    ],
    accounts: subscribed("active", 500, "pro"),
  },
  {
    name: "a credit note refunds only the overage line",
    events: [
      pro.paid,
      overage.paid,
      overage.link,
      overage.refund(DAY - 5, 9000),
      noteOn(overage, 1, 9000, { refunds: [{ amount_refunded: 9000, refund: "re_2a" }] }),
    ],
    accounts: { ann: holds(1000) },
  },
  {
    name: "a refund of the rest, after a note for the overage line, takes all the plan's credits",
    events: [overage.paid, overage.link, noteOn(overage, 1, 9000), overage.refund(2 * DAY, 3000)],
    accounts: { ann: holds(0) },
  },
  {
    name: "a credit note for half of the plan's line leaves the pack beside it",
    events: [withPack.paid, noteOn(withPack, 0, 1500)],
    accounts: { ann: holds(350) },
  },
  {
    name: "a credit note for all of an upgrade's line takes all that the line bought",
    events: [pro.paid, onTeam, deferred.paid, noteOn(deferred, 1, 6000)],
    accounts: subscribed("active", 250 + 2000, "pro", "team"),
  },
  {
    name: "a credit note for all that was paid takes all of a line that credit for refunded time had reduced",
    events: [pro.paid, pro.link, pro.refund(DAY, 3000), afterRefund.paid, noteOn(afterRefund, 1, 10_500)],
    accounts: { ann: holds(0) },
  },
  {
    name: "prorations that are invoiced by hand belong to their subscription",
    events: [pro.paid, onTeam, byHand(changed(PRO, TEAM), ["sub_1", "sub_1"])],
    accounts: subscribed("active", 1250, "pro", "team"),
  },
  {
    name: "one invoice bills the prorations of two subscriptions, and a sale of its own",
    events: [
      pro.paid,
      onTeam,
      bo.bill(5, 0, [seats(2)]).paid,
      bo.created(PRO),
      byHand([...changed(PRO, TEAM), ...changed(seats(2), seats(4))], ["sub_1", "sub_1", "sub_2", "sub_2"], {
        metadata: { sku: "pack-100", account_id: "ann" },
      }),
    ],
    accounts: {
      ...subscribed("active", 1350, "pro", "team"),
      bo: { ...holds(1500, "pro"), subscriptions: { sub_2: "active" } },
    },
  },
  {
    name: "a year that was paid before the cut-over gives its later months, less the last ones that are refunded",
    config: cutOver,
    events: [year.paid, year.link, year.refund(month(3), 6000)],
    accounts: { ann: holds(7 * 500) },
    notices: { "purchase.paid": 0, "purchase.reversed": 0 },
  },
  {
    name: "such a year is handed back from a month that the previous system gave",
    config: cutOver,
    events: [year.paid, s.bill(2, month(2) + 2 * DAY, [unused(YEARLY, (month(2) + month(3)) / 2)]).paid],
    accounts: { ann: holds(-250) },
  },
];
