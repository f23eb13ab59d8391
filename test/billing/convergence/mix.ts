import { settingsOf } from "../../../lib/config/settings.js";
import shipped from "../../../paidonce.config.js";
import { legacyEvents } from "../../stripe-legacy.js";
import { sell } from "./sales.js";
import { ACCOUNTS, CUSTOMERS, Script, START } from "./script.js";
import { stripeOf } from "./stripe.js";
import { RECURRING_PRICES, subscribe } from "./subscriptions.js";

const plan = (name, points, more) => ({ credits: { points }, entitlements: [name], ...more });
const monthly = { every: "month", expires: { periods: 1 }, trialCredits: { points: 30 } };

const CATALOG = {
  pack: { prices: ["price_pack"], credits: { points: 100 } },
  bundle: plan("bundle", 333),
  pass: { credits: { points: 70, minutes: 7 }, expires: { days: 30 } },
  pro: plan("pro", 500, { prices: ["price_pro"], trialCredits: { points: 50 } }),
  "pro-year": plan("pro", 6000, { prices: ["price_pro_year"] }),
  team: plan("team", 2000, { products: ["prod_team"], expires: { periods: 2 } }),
  lite: plan("lite", 150, { prices: ["price_lite", "price_lite_quarter"], ...monthly }),
  weekly: plan("weekly", 40, { prices: ["price_weekly"], expires: { days: 10 } }),
  hobby: plan("hobby", 10, { prices: ["price_hobby"], grantsWhenFree: true, expires: { periods: 1 } }),
  seat: { prices: ["price_seat"], credits: { minutes: 60 } },
};

export const BONUS = {
  "purchase.paid": ({ data }) => {
    return [
      { type: "credit", key: `bonus:${data.purchaseId}`, unit: "bonus", amount: 20, tiedToPurchase: true },
      { type: "credit", key: `thanks:${data.purchaseId}`, unit: "thanks", amount: 3 },
      { type: "credit", key: `welcome:${data.account}`, unit: "welcome", amount: 5 },
    ];
  },
};

function configOf(script) {
  if (script.chance(0.25)) return shipped;
  return {
    catalog: CATALOG,
    handlers: script.chance(0.15) ? BONUS : undefined,
    accounts: script.chance(0.1) ? "customer" : "reference",
    grantsFrom: script.chance(0.15) ? new Date((START + 30) * 1000).toISOString() : undefined,
    access: { pastDue: script.chance(0.7), paused: script.chance(0.7) },
  };
}

/** One endpoint has one shape, but a change of its version gives some events in each, and some in both. */
function inShapes(script, events) {
  const older = legacyEvents(events);
  const mixed = (event) => {
    const old = older.filter(({ id }) => id === event.id);
    return script.pick([event], old, [event, ...old]);
  };
  return script.pick(events, events, older, undefined) ?? events.flatMap(mixed);
}

/** What happened in good time before the rest arrives: the first events, in order, and then spends. */
function pastOf(script, events, shareWithout) {
  const inOrder = events.toSorted((a, b) => a.created - b.created);
  const early = script.chance(shareWithout) ? [] : inOrder.slice(0, Math.ceil(script.random() * events.length * 0.7));
  if (early.length === 0) return [];
  const { created } = early.at(-1);
  return [...early, ...ACCOUNTS.map((account) => ({ account, spend: script.pick(20, 90, 450), created }))];
}

/** A seed's configuration, its past, and two orders of the same further events and links, each with repeats. */
export function mixOf(seed, shareWithoutPast = 0.6) {
  const script = new Script(seed);
  const stories = script.pick([sell, sell], [sell, sell, sell], [subscribe], [subscribe], [subscribe, sell]);
  for (const story of script.chance(0.1) ? [...stories, subscribe] : stories) {
    script.now = START + script.pick(0, 0, 20, 45);
    story(script);
  }
  const config = configOf(script);
  const settings = settingsOf(config);
  const hasKey = script.chance(0.35);
  // A key can read what a lost event would have said, so then two orders would not have the same facts.
  const lost = hasKey ? 0 : script.pick(0, 0, 0.15, 0.4);
  const events = inShapes(script, script.events).filter(() => !script.chance(lost));
  const past = pastOf(script, events, shareWithoutPast);
  const linked = CUSTOMERS.filter(() => settings.accounts === "reference" && script.chance(0.6));
  const steps = [
    ...events.filter((event) => !past.includes(event)),
    ...linked.map((customer) => ({ customer, account: script.pick(...ACCOUNTS) })),
  ];
  const order = () => script.shuffled([...steps, ...steps.filter(() => script.chance(0.15))]);
  return {
    config,
    settings,
    stripeAt: hasKey ? stripeOf({ ...script, prices: RECURRING_PRICES }) : undefined,
    ids: script.ids,
    past,
    now: Math.max(...script.events.map(({ created }) => created)) + 1,
    orders: [order(), order()],
  };
}
