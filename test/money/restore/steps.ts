import { importFile } from "../../../lib/operations/books/import/import.js";
import { CHANGES } from "../../../lib/operations/changes.js";
import { changeTopUp, stopTopUps } from "../../../lib/selling/top-up-settings.js";
import { DAY } from "../../shops/stripe/prices.js";
import { STEPS } from "../steps.js";
import { ADDRESS } from "./shop.js";

// What the app and an operator do, beside what buyers do.

export const ACCOUNTS = ["ann", "bob", "cy#1"];

export const pathOf = (route, account) => `/v1/accounts/-${route}?id=${encodeURIComponent(account)}`;
const inDays = ({ stripe }, days) => days && new Date((stripe.now + days * DAY) * 1000).toISOString();
const RECEIPTS = { kind: "job", target: "receipt" };

function latest({ product }, route, { nth = 0 }) {
  const posted = product.answered.filter(({ request, answer }) => request[1].includes(route) && answer.status === 200);
  return posted.at(-1 - (nth % posted.length));
}

const ACTS = {
  use: ({ product }, { who, amount, at }) =>
    product.call("POST", pathOf("/spend", who), { unit: "points", amount }, `use#${at}`),
  batch({ product }, { who, amount, at }) {
    const spends = [7, amount, 11].map((each, n) => ({ unit: "points", amount: each, idempotencyKey: `${at}-${n}` }));
    return product.call("POST", pathOf("/spends", who), { spends });
  },
  reserve: ({ product }, { who, amount, days = 7, at }) =>
    product.call(
      "POST",
      pathOf("/holds", who),
      { unit: "points", amount, timeoutSeconds: Math.min(days, 7) * DAY },
      `${at}`,
    ),
  capture(world, step) {
    const { id } = latest(world, "/holds?", step)?.answer.body ?? {};
    return id && world.product.call("POST", `/v1/holds/${id}/capture`, { amount: step.amount, overdraw: true });
  },
  return(world, { who, ...step }) {
    const spend = latest(world, "/spend?", step)?.request[3];
    return spend && world.product.call("POST", pathOf("/returns", who), { spend, amount: 20 }, `return-${step.at}`);
  },
  give(world, { who, amount, days, at }) {
    const body = { unit: "points", amount, reason: "sorry", expiresAt: inDays(world, days) };
    return world.product.call("POST", pathOf("/adjust", who), body, `give-${at}`);
  },
  take({ product }, { who: account, amount, at }) {
    const input = { account, unit: "points", amount: `-${amount}`, key: `take-${at}`, reason: "a slip", force: true };
    return product.make(CHANGES.adjust, input);
  },
  import(world, { who, amount, days, at }) {
    const text = `account,unit,amount,expires_at,key\n${who},points,${amount},${inDays(world, days) ?? ""},row-${at}\n`;
    return world.product.make(importFile, { bytes: Buffer.from(text), rate: 1000 });
  },
  merge: ({ product }, { who, other }) => product.call("POST", pathOf("/merge", other), { into: who }),
  link: ({ product }, { who, days }) => product.call(days ? "PUT" : "DELETE", pathOf("/customers/cus_ann", who)),
  entitle: (world, { who, days }) =>
    world.product.call(
      days ? "PUT" : "DELETE",
      pathOf("/entitlements/beta", who),
      days && { until: inDays(world, days) },
    ),
  assign(world, { other: account, nth = 0 }) {
    const sold = [...world.all("sale").flatMap(({ payments }) => payments), ...world.all("subscription")];
    return (
      sold.length > 0 && world.product.make(CHANGES.assign, { id: sold[nth % sold.length].id, account, force: true })
    );
  },
  "top up"({ product: { app } }, { who, amount: below, days }) {
    const terms = { sku: "pack", unit: "points", below, monthlyLimit: 2, state: "on" };
    const start = ({ topUp }) => ({ topUp: { used: 0, month: "", flights: [], chargedIds: [], ...topUp, ...terms } });
    return days ? changeTopUp(app, who, start) : stopTopUps(app, who);
  },
  switch: ({ product }, { days }) => product.make(days ? CHANGES.enable : CHANGES.disable, RECEIPTS),
  /** As the runbook says, the work that still needs the address is finished first. */
  async erase(world, { days }) {
    const { product } = world;
    await world.catchUp();
    await world.runUntil(world.stripe.now + 600);
    await product.sweep();
    if (days)
      return product.make(CHANGES.erase, { ...(days > 3 ? { email: ADDRESS } : { account: "ann" }), rate: 1000 });
    await product.call("POST", pathOf("/erasure", "ann"));
    return product.sweep();
  },
  stall({ product }) {
    product.isStalled = true;
  },
};

export const APP_KINDS = [...Object.keys(ACTS), "use", "use", "use", "reserve", "capture", "return", "give", "sweep"];

export const ALL_STEPS = { ...STEPS };
for (const [name, act] of Object.entries(ACTS)) {
  ALL_STEPS[name] = (world, _customer, { who = "ann", other = "bob", amount = 60, ...step }) => {
    world.tell(JSON.stringify({ who, other, amount, ...step }));
    return act(world, { who, other, amount, ...step });
  };
}
