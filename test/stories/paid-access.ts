import { at, DAY, START } from "./cast.js";
import { FROM_BALANCE, HALFWAY, month, PRO, remaining, renewed, subscriber, TEAM, unused, YEARLY } from "./plans.js";
import { holds } from "./story.js";
import { subscribed } from "./subscriptions.js";

// Access follows what was paid. No product here has credits, so these stories are about access alone.

const catalog = {
  pro: { prices: ["price_pro", "price_pro_year"], entitlements: ["pro"] },
  team: { prices: ["price_team"], entitlements: ["pro", "team"] },
  backups: { prices: ["price_backups_year"], entitlements: ["backups"] },
  hobby: { prices: ["price_hobby"], entitlements: ["hobby"] },
};
const s = subscriber();
const first = s.bill(1, 0, [PRO]);
const second = s.bill(2, month(1), [renewed(PRO)]);
const upgrade = [unused(PRO, HALFWAY), remaining(TEAM, HALFWAY)];
const overdue = (seconds, billed, more) => s.updated(seconds, billed, { status: "past_due", ...more });
const renewalFails = (billed, more) => overdue(month(1) + 3600, renewed(billed), more);
const TRIAL = { trial_start: START, trial_end: START + month(1) };
const HOBBY = { ...PRO, price: "price_hobby", amount: 0 };
const BACKUPS = { ...YEARLY, price: "price_backups_year" };
const TEAM_YEAR = { ...YEARLY, price: "price_team" };
const year = s.bill(1, 0, [YEARLY]);
const STRICT = { access: { pastDue: false } };

function withBackups(event) {
  const { items } = event.data.object;
  const data = [...items.data, ...s.objectOn(BACKUPS).items.data];
  return { ...event, data: { object: { ...event.data.object, items: { ...items, data } } } };
}

export function cancelled(seconds, billed, reason = "payment_failed") {
  const ending = { status: "canceled", ended_at: START + seconds, cancellation_details: { reason } };
  return at(seconds, "customer.subscription.deleted", s.objectOn(billed, ending));
}
export const paidLate = (n, made, lines, seconds) =>
  s.bill(n, made, lines, { status_transitions: { finalized_at: START + made, paid_at: START + seconds } });
const lapsed = cancelled(month(1) + 7 * DAY, renewed(PRO));
const late = paidLate(2, month(1), [renewed(PRO)], month(1) + 8 * DAY);

const story = ([name, events, status, entitlements, config]) => ({
  name,
  events,
  config: { catalog, ...config },
  accounts: subscribed(status, 0, ...entitlements),
});

const onTerms = s.created(PRO, { collection_method: "send_invoice" });

export const OVERDUE = [
  [
    "a subscriber on terms who never pays the first invoice has nothing",
    [onTerms, overdue(HALFWAY, PRO)],
    "past_due",
    [],
  ],
  [
    "nor has one whose first debit is still under way when their upgrade is declined",
    [s.created(PRO, { latest_invoice: "in_1" }), overdue(DAY, TEAM)],
    "past_due",
    [],
  ],
  ["one who did pay it keeps the plan", [onTerms, first.paid, renewalFails(PRO)], "past_due", ["pro"]],
  ["a payer keeps the plan while a renewal is retried", [first.paid, renewalFails(PRO)], "past_due", ["pro"]],
  [
    "a declined upgrade stays on the old plan",
    [s.created(PRO), first.paid, overdue(HALFWAY, TEAM)],
    "past_due",
    ["pro"],
  ],
  [
    "an upgrade that was paid stays when the renewal fails",
    [first.paid, s.bill(2, HALFWAY, upgrade).paid, renewalFails(TEAM)],
    "past_due",
    ["pro", "team"],
  ],
  ["an upgrade that is billed with the failed renewal does not", [first.paid, renewalFails(TEAM)], "past_due", ["pro"]],
  [
    "a plan that was handed back does not come back by a declined upgrade",
    [s.bill(1, 0, [TEAM]).paid, s.bill(2, DAY, [unused(TEAM, DAY), remaining(PRO, DAY)]).paid, overdue(HALFWAY, TEAM)],
    "past_due",
    ["pro"],
  ],
  [
    "nor does last month's plan",
    [s.bill(1, 0, [TEAM]).paid, second.paid, overdue(month(1) + DAY, renewed(TEAM))],
    "past_due",
    ["pro"],
  ],
  [
    "a trial that never paid has nothing",
    [
      s.created(PRO, { status: "trialing", ...TRIAL }),
      s.bill(1, 0, [{ ...PRO, amount: 0 }]).paid,
      renewalFails(PRO, TRIAL),
    ],
    "past_due",
    [],
  ],
  [
    "not even if its line of zero granted",
    [s.bill(1, 0, [{ ...PRO, amount: 0 }]).paid, renewalFails(PRO, TRIAL)],
    "past_due",
    [],
    { catalog: { pro: { ...catalog.pro, grantsWhenFree: true } } },
  ],
  [
    "a payer who was given a trial later keeps what they paid for before it",
    [
      first.paid,
      s.bill(2, month(1), [{ ...renewed(TEAM), amount: 0 }]).paid,
      overdue(month(2) + 3600, renewed(TEAM, 2), { trial_start: START + month(1), trial_end: START + month(2) }),
    ],
    "past_due",
    ["pro"],
  ],
  [
    "a declined upgrade from a plan that costs nothing stays on that plan",
    [first.paid, s.bill(2, month(1), [renewed(HOBBY)]).paid, overdue(month(1) + DAY, renewed(PRO))],
    "past_due",
    ["hobby"],
  ],
  [
    "a month that is being retried stays beside a year that is still running",
    [s.bill(1, 0, [PRO, BACKUPS]).paid, withBackups(renewalFails(PRO))],
    "past_due",
    ["backups", "pro"],
  ],
  ["with no paid invoice stored, the items count", [renewalFails(TEAM)], "past_due", ["pro", "team"]],
  [
    "`pastDue: false` leaves a declined upgrade the month that is paid",
    [first.paid, overdue(HALFWAY, TEAM)],
    "past_due",
    ["pro"],
    STRICT,
  ],
  ["and leaves a failed renewal nothing", [first.paid, renewalFails(PRO)], "past_due", [], STRICT],
  [
    "even under a test clock, whose periods are ahead of its events",
    [first.paid, overdue(60, renewed(PRO))],
    "past_due",
    [],
    STRICT,
  ],
].map(story);

export const PAID_LATE = [
  ["a cancellation for non-payment ends the access", [first.paid, lapsed], "canceled", []],
  [
    "but not a paid year, if its upgrade was declined",
    [year.paid, cancelled(month(1), TEAM_YEAR)],
    "canceled",
    ["pro"],
  ],
  [
    "nor does marking that year unpaid",
    [year.paid, s.updated(month(1), TEAM_YEAR, { status: "unpaid" })],
    "unpaid",
    ["pro"],
  ],
  [
    "a month whose renewal is marked unpaid is over",
    [first.paid, s.updated(month(1) + 7 * DAY, renewed(PRO), { status: "unpaid" })],
    "unpaid",
    [],
  ],
  [
    "a seller's own cancellation ends a paid year",
    [year.paid, cancelled(month(1), YEARLY, "cancellation_requested")],
    "canceled",
    [],
  ],
  ["paying that invoice afterwards gives its products", [first.paid, lapsed, late.paid], "canceled", ["pro"]],
  [
    "so does paying for the upgrade that was declined",
    [first.paid, cancelled(HALFWAY + DAY, TEAM), paidLate(2, HALFWAY, upgrade, HALFWAY + 2 * DAY).paid],
    "canceled",
    ["pro", "team"],
  ],
  [
    "but not once its period is over",
    [lapsed, paidLate(2, month(1), [renewed(PRO)], month(2) + DAY).paid],
    "canceled",
    [],
  ],
  [
    "nor after a seller's own cancellation",
    [cancelled(month(1) + 7 * DAY, renewed(PRO), "cancellation_requested"), late.paid],
    "canceled",
    [],
  ],
  [
    "nor if it is charged back",
    [lapsed, late.paid, late.link, late.dispute(9 * DAY, "created", "needs_response")],
    "canceled",
    [],
  ],
].map(story);

// A trial ends, the year of Team is declined, and the buyer switches to Pro. Stripe credits the unused year.
const DECLINED = { ...TEAM, from: month(1), to: month(13), amount: 120_000 };
const switchedAt = month(1) + DAY;
const toPro = s.bill(3, switchedAt, [unused(DECLINED, switchedAt), remaining(renewed(PRO), switchedAt)]);
const failed = (seconds) =>
  at(seconds, "invoice.payment_failed", s.bill(2, month(1), [DECLINED], { status: "open" }).invoice);
const declined = failed(month(1) + 3600);
const underWay = [s.bill(1, 0, [{ ...TEAM, amount: 0 }]).paid, toPro.paid, s.updated(switchedAt, renewed(PRO), TRIAL)];
const onCredit = [...underWay, declined];
const thirdMonth = (fromBalance) => s.bill(4, month(2), [renewed(PRO, 2)], { fromBalance }).paid;

const onCreditAgain = (n, seconds, lines) => s.bill(n, seconds, lines, { fromBalance: -toPro.invoice.total }).paid;
const switchBack = s.bill(3, HALFWAY, [unused(TEAM, HALFWAY), remaining(PRO, HALFWAY)]);
const toTeam = [unused(renewed(PRO), switchedAt + DAY), remaining(renewed(TEAM), switchedAt + DAY)];

const upgradeAgain = (plan) => [
  first.paid,
  overdue(HALFWAY, TEAM),
  switchBack.paid,
  s.bill(4, HALFWAY + 60, [unused(PRO, HALFWAY), remaining(plan, HALFWAY)], { fromBalance: 4500 }).paid,
  s.updated(HALFWAY + 60, plan),
];

/** The third month, with the second's usage of a meter that gives `backups`. */
function withUsage(fromBalance) {
  const renewal = withBackups(s.updated(month(2), renewed(PRO, 2), TRIAL));
  renewal.data.object.items.data[1].price.recurring.usage_type = "metered";
  const usage = { ...renewed(PRO), price: BACKUPS.price };
  return [...onCredit, renewal, s.bill(4, month(2), [renewed(PRO, 2), usage], { fromBalance }).paid];
}

// Four seats of Pro cost what Team does, so the invoice of this change is for nothing.
const SEATS = { ...PRO, quantity: 4, amount: TEAM.amount };
const evenSwap = [s.bill(3, DAY, [unused(TEAM, DAY), remaining(SEATS, DAY)]).paid, s.updated(DAY, SEATS)];
const firstDebit = s.bill(1, 0, [TEAM], { status: "open", billing_reason: "subscription_create" }).invoice;
const bounced = [
  at(5 * DAY, "invoice.payment_failed", firstDebit),
  at(5 * DAY, "invoice.voided", { ...firstDebit, status: "void" }),
];

export const UNPAID_CREDIT = [
  ["credit for a bounced debit buys no plan of exactly the same price", [...evenSwap, ...bounced], "active", []],
  ["not even while its renewal is retried", [...evenSwap, ...bounced, renewalFails(SEATS)], "past_due", []],
  ["a debit that clears does buy it", [...evenSwap, paidLate(1, 0, [TEAM], 5 * DAY).paid], "active", ["pro"]],
  ["usage that such credit pays for gives no access", withUsage(-toPro.invoice.total), "active", []],
  ["usage that money pays for does", withUsage(0), "active", ["backups", "pro"]],
  ["a payer whose credit pays for the declined upgrade has it", upgradeAgain(TEAM), "active", ["pro", "team"]],
  ["but has no other plan that it pays for", upgradeAgain({ ...TEAM, price: "price_backups_year" }), "active", ["pro"]],
  ["a renewal that such credit pays buys no access", [...onCredit, thirdMonth(-toPro.invoice.total)], "active", []],
  [
    "nor does an upgrade of a buyer who has paid for nothing",
    [...onCredit, onCreditAgain(4, switchedAt + DAY, toTeam), s.updated(switchedAt + DAY, renewed(TEAM), TRIAL)],
    "active",
    [],
  ],
  [
    "a former payer does not keep a plan that they have left",
    [s.bill(1, 0, [TEAM]).paid, declined, toPro.paid, s.updated(switchedAt, renewed(PRO))],
    "active",
    [],
  ],
  [
    "a payer who switches back from a declined upgrade keeps their plan in a month that its credit pays",
    [
      first.paid,
      overdue(HALFWAY, TEAM),
      switchBack.paid,
      s.bill(4, month(1), [renewed(PRO)], { fromBalance: 4500 }).paid,
      s.updated(month(1), renewed(PRO)),
    ],
    "active",
    ["pro"],
  ],
  [
    "so does one who switches back after their month has ended",
    [first.paid, declined, toPro.paid, s.updated(switchedAt, renewed(PRO))],
    "active",
    ["pro"],
  ],
  [
    "credit for a first debit that bounced buys no access",
    [
      at(
        DAY,
        "invoice.voided",
        s.bill(1, month(1), [DECLINED], { status: "void", billing_reason: "subscription_create" }).invoice,
      ),
      toPro.paid,
      s.updated(switchedAt, renewed(PRO)),
    ],
    "active",
    [],
  ],
  ["credit for a year that was never paid buys no access", onCredit, "active", []],
  ["a buyer who downgrades while that year's debit is under way has their new plan", underWay, "active", ["pro"]],
  ["until the debit bounces, though the status stays", [...underWay, failed(switchedAt + 4 * DAY)], "active", []],
  [
    "or for 30 days, if the year is on terms and is never paid",
    [...underWay, s.updated(switchedAt + 30 * DAY, renewed(PRO, 2), TRIAL)],
    "active",
    [],
  ],
  [
    "a failure that was made good before is not held against them",
    [failed(DAY), paidLate(1, 0, [TEAM], 2 * DAY).paid, toPro.paid, s.updated(switchedAt, renewed(PRO))],
    "active",
    ["pro"],
  ],
  [
    "paying for that year after all does",
    [...onCredit, paidLate(2, month(1), [DECLINED], switchedAt + DAY).paid],
    "active",
    ["pro"],
  ],
  ["so does a renewal that is paid with money", [...onCredit, thirdMonth(0)], "active", ["pro"]],
  [
    "a step down from a declined upgrade stays on the plan that was paid for",
    [
      first.paid,
      overdue(HALFWAY - 60, { ...TEAM, price: "price_max" }),
      s.bill(3, HALFWAY, [unused({ ...TEAM, price: "price_max", amount: 30_000 }, HALFWAY), remaining(TEAM, HALFWAY)])
        .paid,
      s.updated(HALFWAY, TEAM),
    ],
    "active",
    ["pro"],
  ],
].map(story);

// The buyer cancels the declined year for Stripe's credit, and starts a second subscription that this pays.
const other = subscriber({ id: "sub_2" });
const LEFT = { ...PRO, from: switchedAt + 60, to: switchedAt + 60 + 28 * DAY };
const cancelledYear = s.bill(3, switchedAt, [unused(DECLINED, switchedAt)]);
const resubscribed = [
  first.paid,
  declined,
  cancelledYear.paid,
  cancelled(switchedAt, DECLINED, "cancellation_requested"),
  other.created(LEFT),
  other.bill(4, LEFT.from, [LEFT], { fromBalance: -cancelledYear.invoice.total }).paid,
];
const NEXT = { ...LEFT, from: LEFT.to, to: LEFT.to + 31 * DAY };
const later = (fromBalance) => [
  ...resubscribed,
  other.bill(5, NEXT.from, [NEXT], { fromBalance }).paid,
  other.updated(switchedAt + 30 * DAY, NEXT),
];

export const OTHER_SUBSCRIPTION = [
  ["credit for one subscription's unpaid year gives another its plan while that may be paid", resubscribed, ["pro"]],
  ["but not after 30 days", later(-cancelledYear.invoice.total - PRO.amount), []],
  ["unless money pays for it", later(0), ["pro"]],
].map(([name, events, entitlements]) => ({
  name,
  events,
  config: { catalog },
  accounts: { ann: { ...holds(0, ...entitlements), subscriptions: { sub_1: "canceled", sub_2: "active" } } },
}));

const start = [s.created(PRO), first.paid, first.link];
const chargeback = (fields) => first.dispute(DAY, "created", "needs_response", fields);
const paidUpgrade = s.bill(2, HALFWAY, upgrade);

export const CHARGEBACKS = [
  ["a chargeback ends the access", [...start, chargeback()], "active", []],
  [
    "winning the dispute gives it back",
    [...start, chargeback(), first.dispute(9 * DAY, "closed", "won")],
    "active",
    ["pro"],
  ],
  ["so does paying the next month", [...start, chargeback(), second.paid], "active", ["pro"]],
  [
    "a month that the customer's balance pays does not",
    [...start, chargeback(), s.bill(2, month(1), [renewed(PRO)], FROM_BALANCE).paid],
    "active",
    [],
  ],
  ["nor does a paid upgrade", [...start, chargeback(), paidUpgrade.paid], "active", []],
  [
    "a chargeback of what a refund left is a full one",
    [...start, first.succeeded, first.refund(60, 1000), chargeback({ amount: 2000 })],
    "active",
    [],
  ],
  ["a chargeback of a part leaves the access", [...start, chargeback({ amount: 1000 })], "active", ["pro"]],
  ["so does an inquiry", [...start, first.dispute(DAY, "created", "warning_needs_response")], "active", ["pro"]],
  ["and a full refund", [...start, first.refund(DAY, 3000)], "active", ["pro"]],
].map(story);
