import { settingsOf } from "../../../lib/config/settings.js";
import { thinEvent } from "../../stripe-thin.js";
import { mixOf } from "./mix.js";
import { ACCOUNTS, DAY, Script } from "./script.js";

// A mix, with what only the whole product can play. Each `draw` gives steps for just before the two orders part, and
// `later` steps, which keep their own order and fall anywhere among the events.

const TOLD = ["purchase.paid", "purchase.failed", "purchase.reversed", "order.paid_twice"];
const operator = (change, input) => ({ change, input });
const REASON = { reason: "a test" };

function adjustment({ script, now }, account, amount, key) {
  const days = amount > 0 ? script.pick(0, 5, 60) : 0;
  const expires = days ? new Date((now + days * DAY) * 1000).toISOString() : undefined;
  return operator("adjust", { account, unit: "points", amount, key, expires, force: true, ...REASON });
}

function hold(drawing, key) {
  const { script } = drawing;
  const [account, amount] = [script.pick(...ACCOUNTS), script.pick(10, 60, 150)];
  const [opening, release] = [
    { account, hold: amount, key },
    { end: "release", key },
  ];
  // Among the events, one order may find too few credits for it. If it is released, that must not matter.
  if (script.chance(0.3)) return { later: [opening, release] };
  const funds = script.chance(0.7) ? [adjustment(drawing, account, 100, `for ${key}`)] : [];
  const capture = { end: "capture", key, amount: script.pick(amount, amount / 2) };
  return { before: [...funds, opening], later: [script.pick(capture, capture, release)] };
}

function adjust(drawing, key) {
  const { script } = drawing;
  return { later: [adjustment(drawing, script.pick(...ACCOUNTS), script.pick(40, 300, -30, -200), key)] };
}

function assign({ script, targets, config }) {
  const id = script.pick(...targets);
  const once = () => {
    const [account, sku] = [script.pick(...ACCOUNTS), script.pick(...Object.keys(config.catalog).slice(0, 2))];
    const wanted = /^(sub|in)_/.test(id) ? { account } : script.pick({ account }, { account, sku, quantity: 2 });
    return operator("assign", { id, ...wanted, force: true });
  };
  return { later: script.chance(0.3) ? [once(), once()] : [once()] };
}

function voiding({ script, targets }) {
  const id = script.pick(...targets);
  const [made, undone] = [false, true].map((undo) => operator("void", { id, undo, ...REASON }));
  return script.pick({ later: [made] }, { later: [made, undone] }, { before: [made], later: [undone] });
}

/** The edit is deployed before the orders part, so a purchase is either granted anew or repriced. */
function reprice({ script, config }) {
  const more = (product) => ({ ...product, credits: { ...product.credits, points: product.credits.points + 11 } });
  const edited = Object.entries(config.catalog).filter(([, { credits }]) => credits?.points && script.chance(0.7));
  const catalog = { ...config.catalog, ...Object.fromEntries(edited.map(([sku, product]) => [sku, more(product)])) };
  return {
    before: [{ settings: settingsOf({ ...config, catalog }) }],
    later: edited.map(([sku]) => operator("reprice", { sku, ...REASON })),
  };
}

function merge({ script }) {
  const [from, into] = script.shuffled(ACCOUNTS);
  return { later: [operator("merge", { from, into, force: true })] };
}

const SHARES = [
  [hold, 0.5],
  [hold, 0.2],
  [adjust, 0.3],
  [assign, 0.35],
  [voiding, 0.35],
  [reprice, 0.6],
  [merge, 0.25],
];

/**
 * Some events come only thin, and some both ways. An invoice in the older shape stays whole: it names its payment, which
 * today's does not, and that shape has no other event to say so.
 */
function thinned(script, events) {
  const share = script.pick(0.2, 0.5, 1);
  return new Map(
    events.map((event) => {
      const thin = thinEvent(event, { id: event.id });
      const isThin = script.chance(share) && !(event.type === "invoice.paid" && "payment_intent" in event.data.object);
      return [event, isThin ? script.pick([thin], [thin], [thin], [thin, event]) : [event]];
    }),
  );
}

function among(script, order, later) {
  const places = later.map(() => Math.floor(script.random() * (order.length + 1))).sort((a, b) => a - b);
  return later.reduce((steps, step, n) => steps.toSpliced(places[n] + n, 0, step), order);
}

export function operatedMixOf(seed) {
  // Most have a past, so that there is something to correct.
  const [mix, script] = [mixOf(seed, 0.25), new Script(`operated ${seed}`)];
  const config = { ...mix.config, notify: { app: { url: "https://app.example.com", types: TOLD } } };
  const events = [...new Set([...mix.past, ...mix.orders[0]])].filter((step) => step.object === "event");
  const named = events.map(({ data }) => data.object.id).filter((id) => /^(cs|pi|in|sub)_/.test(id));
  const drawing = { script, config, now: mix.now, targets: [...new Set(named), "o1"] };
  const drawn = SHARES.flatMap(([draw, share], n) => (script.chance(share) ? draw(drawing, `key-${n}`) : []));
  const forms = mix.stripeAt && script.chance(0.8) ? thinned(script, events) : new Map();
  const inForms = (steps) => steps.flatMap((step) => forms.get(step) ?? step);
  const before = drawn.flatMap(({ before = [] }) => before).map((step) => ({ ...step, created: mix.now }));
  // Rulings on purchases may be about the same one under two ids, so they keep one order.
  const isRuling = ({ later }) => later[0]?.input?.id !== undefined;
  const threads = [drawn.filter(isRuling), ...drawn.filter((each) => !isRuling(each)).map((each) => [each])];
  const laters = threads.map((thread) => thread.flatMap(({ later }) => later));
  return {
    ...mix,
    isOperated: true,
    settings: settingsOf(config),
    past: [...inForms(mix.past), ...before],
    orders: mix.orders.map((order) => laters.reduce((steps, later) => among(script, steps, later), inForms(order))),
  };
}
