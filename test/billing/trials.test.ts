import { describe, expect, it } from "vitest";
import { grantsGiven } from "../../lib/billing/grants/given.js";
import { at, DAY, START } from "../stories/cast.js";
import { month, PRO, subscriber } from "../stories/plans.js";
import { ordersOf } from "../stories/story.js";
import { CATALOG, newBookkeeper, rulesOf } from "./bookkeeper.js";

const pro = { ...CATALOG.pro, prices: ["price_pro", "price_intro"], trialCredits: { points: 30 } };
const rules = rulesOf({ catalog: { pro } });
const s = subscriber();

const until = (days, status = "trialing") => ({ status, trial_start: START, trial_end: START + days * DAY });
const withPrevious = (event, previous_attributes) => ({ ...event, data: { ...event.data, previous_attributes } });
const secondTrial = s.updated(month(3), PRO, until(120));

const INTRO = { ...PRO, price: "price_intro", amount: 100, to: 7 * DAY };
function onOffer(seconds, status) {
  const object = s.objectOn(INTRO, { status });
  const current_trial = { trial_offer: "to_1", start_date: START, end_date: START + 7 * DAY };
  const items = { ...object.items, data: [{ ...object.items.data[0], current_trial }] };
  return at(seconds, "customer.subscription.updated", { ...object, items });
}
const bounced = at(
  DAY,
  "invoice.voided",
  s.bill(1, 0, [INTRO], { status: "void", billing_reason: "subscription_create" }).invoice,
);

describe("a trial's credits, in any order of events", () => {
  it.each([
    [
      "end with the first trial in classic mode",
      [s.created(PRO, until(7)), s.updated(7 * DAY, PRO, until(7, "active")), secondTrial],
      7,
    ],
    [
      "do so if only the second trial's event tells that the first was over",
      [s.created(PRO, until(7)), withPrevious(secondTrial, { status: "active", trial_end: START + 7 * DAY })],
      7,
    ],
    [
      "keep the first trial's extension",
      [
        s.created(PRO, until(7)),
        s.updated(DAY, PRO, until(14)),
        s.updated(14 * DAY, PRO, until(14, "active")),
        secondTrial,
      ],
      14,
    ],
    ["end with a trial that is cut short", [s.created(PRO, until(7)), s.updated(DAY, PRO, until(1, "active"))], 1],
    [
      "are given for a trial with a price",
      [onOffer(0, "incomplete"), onOffer(1, "active"), s.updated(7 * DAY, PRO)],
      7,
    ],
    [
      "are not given again for a later trial",
      [onOffer(0, "active"), s.updated(month(3), PRO, { ...until(120), trial_start: START + month(3) })],
      7,
    ],
    ["are not given for one that is never paid", [onOffer(0, "incomplete"), onOffer(DAY, "incomplete_expired")]],
    ["are not kept if its bank debit fails", [onOffer(0, "active"), bounced]],
  ])("%s", (_, events, days) => {
    for (const order of ordersOf(events)) {
      const books = newBookkeeper(rules);
      books.play(order);
      const grants = grantsGiven("sub_1", books.records.get("subscription:sub_1").record);
      const expected = days ? [[30, (START + days * DAY) * 1000]] : [];
      expect(grants.map(({ amount, expiresAt }) => [amount, expiresAt])).toEqual(expected);
      expect(books.account("ann").balances.points ?? 0).toBe(days ? 30 : 0);
    }
  });
});
