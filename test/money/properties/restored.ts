import { isDeepStrictEqual } from "node:util";
import { unpacked as envelopeIn } from "../../../lib/inbox/event-item.js";
import { parsedData } from "../../../lib/migrations/packing.js";
import { buildReport } from "../../../lib/operations/books/report.js";
import { allItems } from "../../../lib/testing/sandbox.js";
import { DAY, HOUR, MINUTE } from "../../shops/stripe/prices.js";
import { play } from "../play.js";
import { mend, restore } from "../restore/incidents.js";
import { ADDRESS, Shop } from "../restore/shop.js";
import { ACCOUNTS, ALL_STEPS, APP_KINDS, pathOf } from "../restore/steps.js";

// A shop that is restored from a backup cannot be told from one that lost nothing. Each history is played twice, with and
// without its incidents, and all that the app, the receiver and the accountant see must be the same.

export function draw(draw) {
  const shop = draw.shop();
  const themes = ["subscriptions", "failures", "refunds", "notes", "coupons", "edits", "reprices", "voids", "holds"];
  const kinds = draw.kinds(["changes", "packs"], themes);
  const appKinds = APP_KINDS.filter(() => draw.maybe(0.6));
  const appStep = () => {
    const fields = {
      ...{
        who: draw.pick("ann", "ann", "ann", ...ACCOUNTS),
        other: draw.pick(...ACCOUNTS),
        nth: draw.pick(undefined, 1, 2),
      },
      ...{ amount: draw.pick(25, 60, 130, 450), days: draw.pick(undefined, 2, 9, 45) },
    };
    return draw.step(draw.pick("use", ...appKinds), fields, draw.pick(3, MINUTE, HOUR, HOUR, DAY, 4 * DAY));
  };
  const appSteps = (...counts) => Array.from({ length: draw.pick(...counts) }, appStep);
  const before = [draw.step("buy"), draw.step("subscribe"), ...appSteps(2, 4), ...draw.steps(kinds), ...appSteps(3, 7)];
  const incident = {
    ...{ back: draw.random(), tear: draw.pick(0, 1, 1, 4), diesAt: draw.maybe(0.3) && draw.pick(2, 3, 8, 20, 50) },
    ...{ harm: draw.pick(undefined, undefined, 0.2, 1), harmsLater: draw.maybe(0.3) },
  };
  const steps = [...before, draw.step("restore", incident, 5 * MINUTE), draw.step("sweep", {}, 10 * MINUTE)];
  steps.push(...appSteps(1, 3), draw.step(draw.pick("refund", "change", "buy"), {}, draw.pick(HOUR, 9 * DAY)));
  if (draw.maybe()) steps.push(draw.step("mend"), ...appSteps(2));
  return { shop, terms: draw.terms(shop), steps };
}

async function accountsIn({ product }) {
  const routes = ["", "/top-up", "/purchases"];
  const paths = ACCOUNTS.flatMap((account) => routes.map((route) => pathOf(route, account)));
  return Promise.all(paths.map(async (path) => [path, (await product.ask("GET", path)).body]));
}

/** A batch says which of its spends are repeats. */
export async function requireFirstAnswers(world) {
  const text = (answer) => JSON.stringify(answer).replaceAll('"replayed":true', '"replayed":false');
  for (const { request, answer } of world.product.answered) {
    const again = await world.product.ask(...request);
    // The repeat of a hold shows how it has ended.
    const isSame = request[1].includes("/holds?") ? again.body.id === answer.body.id : text(again) === text(answer);
    world.require(
      isSame && again.status === answer.status,
      "a key's answer",
      `${request} got ${text(answer)}, then ${text(again)}`,
    );
  }
}

async function placesOfAddress({ product }) {
  const textOf = (item) =>
    JSON.stringify([item, item.payload && envelopeIn(item).body, item.version && item.data && parsedData(item.data)]);
  return (await allItems(product.app.table)).flatMap((item) => (textOf(item).includes(ADDRESS) ? item.pk : [])).sort();
}

/** The first weeks too, since a sum over all time would hide an entry that has moved. */
function reportsOf({ product, start, stripe }) {
  const ends = new Set([Math.min(start + 20 * DAY, stripe.now + 1), stripe.now + 1]);
  return Promise.all(
    [...ends].map((end) => buildReport(product.context, { sinceMs: start * 1000, untilMs: end * 1000 })),
  );
}

async function observe(history, hasIncidents) {
  const seen = [];
  // An operator's event has a random id.
  const note = (what, value) => seen.push([what, JSON.parse(JSON.stringify(value).replace(/op_\w+/g, "op"))]);
  const noteAll = async (world, when) => {
    await requireFirstAnswers(world);
    note(`the accounts ${when}`, await accountsIn(world));
    note(`the report ${when}`, await reportsOf(world));
  };
  const incident = (happen) => async (world, customer, step) => {
    await world.runUntil(world.stripe.now + 3 * MINUTE);
    if (hasIncidents) await happen(world, customer, step);
    await noteAll(world, `after the ${step.does}`);
    // An account whose items came from the backup is erased again by the next sweep.
    if (!step.harm) note("the address", await placesOfAddress(world));
  };
  const steps = Object.entries({ ...ALL_STEPS, restore: incident(restore), mend: incident(mend) }).map(
    ([name, act]) => [
      name,
      async (world, ...rest) => {
        await act(world, ...rest);
        await world.product.noteSweep();
      },
    ],
  );
  const story = await play(history, {
    Made: Shop,
    steps: Object.fromEntries(steps),
    async finish(world) {
      const { product } = world;
      await world.wait(HOUR);
      await product.sweep();
      note("the address", await placesOfAddress(world));
      note("the answers", product.answered);
      note("the accounts at the end", await accountsIn(world));
      await world.close();
      await world.outliveCredits();
      await noteAll(world, "after all expiry");
      note("the jobs", product.sent.toSorted());
      // An erasure that damage has undone is made again, and listed again.
      const journal = (await allItems(product.app.table)).filter(({ pk }) => pk === "journal");
      // A row's key is its time and then a random id, so rows of one millisecond have no order.
      const changes = journal.filter(({ action }) => !/^(repost|audit|erase)/.test(action));
      note("the journal", changes.map(({ sk, action }) => `${sk.split("-")[0]} ${action}`).sort());
      return world.story;
    },
  });
  return { seen, story };
}

function firstDifference(found, expected, path = "") {
  if (typeof found === "object" && typeof expected === "object" && found && expected) {
    const key = Object.keys({ ...found, ...expected }).find((each) => !isDeepStrictEqual(found[each], expected[each]));
    return firstDifference(found[key], expected[key], `${path}/${typeof found[0] === "string" ? found[0] : key}`);
  }
  return `${path} is ${JSON.stringify(found)}, and would have been ${JSON.stringify(expected)}`;
}

export async function check(history) {
  const [{ seen, story }, unharmed] = [await observe(history, true), await observe(history, false)];
  for (const [position, [what, found]] of seen.entries()) {
    const [, expected] = unharmed.seen[position];
    if (what === "the address" ? found.every((pk) => expected.includes(pk)) : isDeepStrictEqual(found, expected))
      continue;
    const error = new Error(`${what}: ${firstDifference(found, expected)}`);
    throw Object.assign(error, { name: "Violation", check: what, story });
  }
}
