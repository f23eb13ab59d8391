import { isDeepStrictEqual } from "node:util";
import { Books } from "../../../lib/billing/books.js";
import { purchaseData } from "../../../lib/billing/grants/notices.js";
import { findPurchase } from "../../../lib/billing/lookup.js";
import { waitingFor } from "../../../lib/billing/purchase.js";
import { expiringIn, monthsIn } from "../../../lib/credits/summary.js";
import { Deployment } from "./deployment.js";
import { ACCOUNTS, CUSTOMERS, DAY } from "./script.js";
import { Shop } from "./shop.js";

const ONCE_ONLY = ["purchase.paid", "purchase.failed", "order.paid_twice"];
const HOLDERS = [...ACCOUNTS, ...CUSTOMERS];

const nonZero = (pairs) => Object.fromEntries([...pairs].filter(([, amount]) => amount !== 0));
const byId = (ids, read) => Object.fromEntries(ids.map((id) => [id, read(id)]));

function counted(names, by = () => 1) {
  const counts = new Map();
  for (const [position, name] of names.entries()) counts.set(name, (counts.get(name) ?? 0) + by(position));
  return nonZero(counts);
}

function accountIn(shop, id) {
  const creditsAfter = (days) => {
    const wallet = shop.wallet(id).read(shop.nowMs + days * DAY * 1000);
    const dated = [...expiringIn(wallet), ...monthsIn(wallet)];
    return {
      balances: nonZero(wallet.balances),
      expiring: dated
        .map(({ unit, amount, usableAt, expiresAt }) => [unit, amount, usableAt, expiresAt].join(" "))
        .sort(),
    };
  };
  const sources = shop.sources.filter(({ account }) => account === id);
  const subscriptions = [...shop.subscriptions].filter(([, { account }]) => account === id);
  return {
    credits: { now: creditsAfter(0), later: creditsAfter(45) },
    entitlements: counted(
      sources.map(({ entitlement }) => entitlement),
      (position) => sources[position].by,
    ),
    subscriptions: Object.fromEntries(subscriptions.map(([id, { status, details }]) => [id, { status, ...details }])),
  };
}

function purchaseIn({ settings, records }, id) {
  const purchase = findPurchase({ rules: settings, books: new Books(records) }, id);
  if (!purchase) return undefined;
  const { version: _, granted, takenBack, ...shown } = purchaseData(purchase, purchase.grant, 0);
  return {
    ...shown,
    granted: nonZero(Object.entries(granted)),
    takenBack: nonZero(Object.entries(takenBack)),
    waitingFor: waitingFor(purchase),
    contradictions: purchase.contradictions,
    unconfirmed: purchase.unconfirmed,
  };
}

/** How often each purchase was announced, and each order reported. The shipped job is a receipt for a purchase. */
function toldIn({ notices, jobs }) {
  const subjects = (type) =>
    notices.flatMap((notice) =>
      notice.type === type ? notice.data[type === "order.paid_twice" ? "orderId" : "purchaseId"] : [],
    );
  return {
    ...Object.fromEntries(ONCE_ONLY.map((type) => [type.split(".")[1], counted(subjects(type))])),
    receipt: counted(jobs.map(({ objectId }) => objectId)),
  };
}

function flattened(value, path, into) {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return into.set(path, JSON.stringify(value));
  for (const [name, each] of Object.entries(value)) flattened(each, path ? `${path}.${name}` : name, into);
  return into;
}

/** The past happens in its own time, and then these steps arrive at one instant. */
async function play(shop, { past, now }, steps) {
  for (const [created, step] of [...past.map((step) => [step.created, step]), ...steps.map((step) => [now, step])]) {
    shop.nowMs = Math.max(shop.nowMs, typeof created === "string" ? Date.parse(created) : created * 1000);
    await shop.take(step);
  }
}

async function rulesEnding(mix, steps) {
  const shop = new Shop(mix.settings, mix.stripeAt, mix.renewalsEndGrants);
  await play(shop, mix, steps);
  // A record that no event waits on is never tried again.
  const awaited = byId(
    [...shop.records].flatMap(([name, { record }]) => (record?.waitingFor ? name : [])),
    (name) => ([...shop.waiters.values()].some(({ waitsOn }) => waitsOn.includes(name)) ? undefined : "by no event"),
  );
  return { shop, awaited, accounts: byId(HOLDERS, (id) => accountIn(shop, id)) };
}

async function accountAt(deployment, id, nowMs) {
  const readAfter = (days) => {
    deployment.nowMs = nowMs + days * DAY * 1000;
    return deployment.call("GET", `accounts/-?id=${id}`);
  };
  const [now, later] = [await readAfter(0), await readAfter(45)];
  const creditsIn = ({ balances, held, expiring }) => ({
    balances: nonZero(Object.entries(balances)),
    held: nonZero(Object.entries(held)),
    expiring: expiring.map(({ unit, amount, expiresAt }) => [unit, amount, expiresAt].join(" ")).sort(),
  });
  return {
    id: now.id,
    credits: { now: creditsIn(now), later: creditsIn(later) },
    entitlements: { now: now.entitlements.toSorted(), later: later.entitlements.toSorted() },
    subscriptions: Object.fromEntries(now.subscriptions.map(({ id, ...rest }) => [id, rest])),
  };
}

async function operatedEnding(mix, steps) {
  const deployment = new Deployment(mix.stripeAt);
  await deployment.take({ settings: mix.settings });
  await play(deployment, mix, steps);
  const [accounts, { nowMs }] = [{}, deployment];
  for (const id of HOLDERS) accounts[id] = await accountAt(deployment, id, nowMs);
  return { shop: await deployment.stored(), deployment, accounts };
}

/** All that users can see in the end. */
async function endingOf(mix, steps) {
  const { shop, deployment, ...parts } = await (mix.isOperated ? operatedEnding : rulesEnding)(mix, steps);
  const seen = { ...parts, purchases: byId(mix.ids, (id) => purchaseIn(shop, id)), told: toldIn(shop) };
  return { ...seen, shop, deployment, byPath: flattened(seen, "", new Map()) };
}

export const endingsOf = (mix) => Promise.all(mix.orders.map((steps) => endingOf(mix, steps)));

/** An id can stand for a payment in one order and for its invoice in the other. The operator then rules on two things. */
export function areComparable([one, other]) {
  return isDeepStrictEqual(one.deployment?.subjects, other.deployment?.subjects);
}

/** Where the two orders end differently. A `path` is such as `["purchases", "pi_1", "status"]`. */
export async function differencesIn(mix, given) {
  const endings = given ?? (await endingsOf(mix));
  if (!areComparable(endings)) return [];
  const paths = new Set(endings.flatMap(({ byPath }) => [...byPath.keys()]));
  return [...paths]
    .map((path) => ({ path: path.split("."), values: endings.map(({ byPath }) => byPath.get(path)), endings, mix }))
    .filter(({ values: [one, other] }) => one !== other);
}
