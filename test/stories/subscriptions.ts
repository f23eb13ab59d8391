import { DAY, PACK, plan, START, sale } from "./cast.js";
import { holds, link, PAID_ONCE, SILENT } from "./story.js";

export const pro = plan();
export const team = plan("price_team", { n: 2 });
export const [first, second] = [pro.month(0), pro.month(1)];
export const active = pro.is(1, "updated", "active");
export const opening = pro.is(0, "created", "incomplete");
export const subscribed = (status, ...held) => ({ ann: { ...holds(...held), subscriptions: { sub_1: status } } });
export const MANY_PRICES = Object.fromEntries(
  [...Array(11).keys()].map((n) => [n === 0 ? "price_pro" : `price_${n}`, 1]),
);

export const STATUSES = [
  {
    name: "a late `created` does not undo `active`",
    events: [opening, active],
    accounts: subscribed("active", 0, "pro"),
  },
  {
    name: "within one second `created` ranks lowest",
    events: [{ ...pro.is(1, "created", "trialing"), id: "evt_z" }, pro.is(1, "updated", "paused")],
    accounts: subscribed("paused", 0),
  },
  {
    name: "within one second `incomplete` ranks lowest",
    events: [{ ...pro.is(1, "updated", "incomplete"), id: "evt_z" }, active],
    accounts: subscribed("active", 0, "pro"),
  },
  {
    name: "within one second a final status ranks highest",
    events: [{ ...active, id: "evt_z" }, pro.is(1, "deleted", "canceled")],
    accounts: subscribed("canceled", 0),
  },
  ...Object.entries({ trialing: ["pro"], past_due: ["pro"], unpaid: [], paused: [], canceled: [], frozen: [] }).map(
    ([status, entitlements]) => ({
      name: `a subscription that becomes ${status} ${entitlements.length > 0 ? "keeps" : "loses"} its entitlement`,
      events: [opening, active, pro.is(DAY, "updated", status)],
      accounts: subscribed(status, 0, ...entitlements),
    }),
  ),
  {
    name: "a status can recur",
    events: [active, pro.is(DAY, "updated", "unpaid"), pro.is(2 * DAY, "updated", "active")],
    accounts: subscribed("active", 0, "pro"),
  },
  {
    name: "an abandoned subscription does not revoke the good one",
    events: [opening, team.is(60, "created", "active"), pro.is(DAY, "updated", "incomplete_expired")],
    accounts: { ann: { ...holds(0, "pro", "team"), subscriptions: { sub_1: "incomplete_expired", sub_2: "active" } } },
  },
  {
    name: "an entitlement lasts while any subscription gives it",
    events: [active, team.is(60, "created", "active"), team.is(DAY, "deleted", "canceled")],
    accounts: { ann: { ...holds(0, "pro"), subscriptions: { sub_1: "active", sub_2: "canceled" } } },
  },
  {
    name: "an entitlement that was bought outright outlasts the subscription",
    events: [active, sale({ metadata: { ...PACK, sku: "pro" } }).completed, pro.is(DAY, "deleted", "canceled")],
    accounts: subscribed("canceled", 500, "pro"),
  },
  {
    name: "a change of plan changes the entitlements",
    events: [active, pro.changedTo(DAY, "price_team")],
    accounts: subscribed("active", 0, "pro", "team"),
  },
  {
    name: "an update that changes nothing for the account is not announced",
    events: [active, pro.is(DAY, "updated", "active", { cancel_at_period_end: true })],
    accounts: subscribed("active", 0, "pro"),
    notices: { "subscription.changed": 1 },
  },
  {
    name: "a cut-off list of items grants nothing, and waits for a key",
    events: [plan(MANY_PRICES).is(1, "created", "active")],
    waiting: ["api_key"],
  },
  {
    name: "a subscription ends even if its list of items is cut off",
    events: [plan(MANY_PRICES).is(1, "created", "active"), plan(MANY_PRICES).is(DAY, "deleted", "canceled")],
  },
  {
    name: "another product's subscription gives nothing and waits for nothing",
    events: [
      plan("price_other", { metadata: {} }).is(1, "created", "active"),
      plan("price_other", { metadata: {} }).month(0).paid,
    ],
    notices: { ...SILENT, "subscription.changed": 0 },
  },
];

const TRIAL = { trial_start: START, trial_end: START + 7 * DAY };
const nameless = plan("price_pro", { metadata: {} });
const [month, later] = [nameless.month(0), nameless.month(1)];
const running = [nameless.is(1, "created", "active"), month.paid, later.paid];
const years = [...Array(36).keys()].map((m) => nameless.month(m).paid);
const handedOn = plan("price_pro", { metadata: { account_id: "bo" } });

export const SUBSCRIBERS = [
  {
    name: "a subscription with no owner waits",
    events: running,
    purchases: { in_1_0: { waitingFor: "account" } },
    waiting: ["account"],
    notices: SILENT,
  },
  {
    name: "a cancelled trial's credits wait for an owner",
    config: { catalog: { pro: { prices: ["price_pro"], credits: { points: 500 }, trialCredits: { points: 30 } } } },
    events: [nameless.is(1, "created", "trialing", TRIAL), nameless.is(60, "deleted", "canceled", TRIAL)],
    waiting: ["account"],
  },
  ...Object.entries({
    "the Session's metadata": month.signup({ metadata: { account_id: "ann" } }),
    client_reference_id: month.signup({ client_reference_id: "ann" }),
    "a link": link("cus_1", "ann"),
    "metadata that is added later": pro.is(40 * DAY, "updated", "active"),
  }).map(([source, step]) => ({
    name: `${source} gives a subscription and all its months an owner, before or after the invoices`,
    events: [...running, step],
    accounts: subscribed("active", 1000, "pro"),
    entries: { ann: ["purchase 500", "purchase 500"] },
    notices: { ...SILENT, "purchase.paid": 2, "subscription.changed": 1 },
  })),
  {
    name: "the subscription's metadata outranks client_reference_id",
    events: [active, month.paid, month.signup({ client_reference_id: "cart_7" })],
    accounts: subscribed("active", 500, "pro"),
    notices: PAID_ONCE,
  },
  {
    name: "a better owner moves three years of invoices",
    events: [link("cus_1", "bo"), running[0], ...years, month.signup({ client_reference_id: "ann" })],
    accounts: subscribed("active", 18_000, "pro"),
    notices: { "purchase.paid": 36 },
  },
  {
    name: "clearing a subscription's metadata leaves it with its owner",
    events: [active, nameless.is(DAY, "updated", "past_due"), later.paid],
    accounts: subscribed("past_due", 500, "pro"),
  },
  {
    name: "handing a subscription on moves its entitlement and leaves past months",
    events: [active, first.paid, handedOn.is(DAY, "updated", "active"), handedOn.month(1).paid],
    accounts: { ann: holds(500), bo: subscribed("active", 500, "pro").ann },
  },
  {
    name: "with accounts by customer, a subscription is its customer's",
    config: { accounts: "customer" },
    events: [active, first.paid],
    accounts: { cus_1: subscribed("active", 500, "pro").ann },
  },
  {
    name: "two subscriptions for one order both run, and are reported",
    events: [
      first.paid,
      team.month(0).paid,
      ...[first, team.month(0)].map(({ signup }) => signup({ metadata: { order_id: "o1" } })),
    ],
    accounts: { ann: holds(2500) },
    notices: { "order.paid_twice": 1 },
  },
];
