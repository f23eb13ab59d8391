import { describe, expect, it } from "vitest";
import { DAY, PACK, START, sale } from "../stories/cast.js";
import { HALFWAY, month, PRO, remaining, renewed, subscriber, TEAM, unused, YEARLY } from "../stories/plans.js";
import { CATALOG, newBookkeeper, rulesOf } from "./bookkeeper.js";

// Which grant a hand-back or a refund comes off, and on what terms.

const s = subscriber();
const changed = (from, to, seconds = HALFWAY) => [unused(from, seconds), remaining(to, seconds)];
const plan = (price, points, more) => ({ prices: [price], credits: { points }, ...more });
const pointsOf = (books, account = "ann") => books.account(account).balances.points;
const repricing = (id, sku) => [{ kind: "invoice", id, facts: { repriced: [{ id: sku, stamp: 1 }] } }];

function played(catalog, ...events) {
  const books = newBookkeeper(rulesOf({ catalog }));
  books.play(s.updated(0, PRO, {}, TEAM), ...events);
  return books;
}

/** What each purchase's grants have left, in the order of their months. */
function byPurchase(books, account = "ann") {
  const held = {};
  const grants = books.grants(account).sort((a, b) => (a.usableAt ?? 0) - (b.usableAt ?? 0));
  for (const { purchaseId, amount } of grants) held[purchaseId] = [...(held[purchaseId] ?? []), amount];
  return held;
}

describe("a downgrade halfway from a plan that gave 1,000", () => {
  const pro = plan("price_pro", 100);
  it.each([
    ["now gives 3,000", { pro, team: plan("price_team", 3000) }],
    ["has left the catalog", { pro }],
  ])("takes 500 of them, though the plan %s", (_, catalog) => {
    const books = played({ pro, team: plan("price_team", 1000) }, s.bill(1, 0, [TEAM]).paid);
    books.reconfigure({ catalog });
    books.play(s.bill(2, HALFWAY, changed(TEAM, PRO)).paid);
    expect(byPurchase(books)).toEqual({ in_1: [550] });
  });

  it("comes off the credits that last, and not off the expiring ones that it buys", () => {
    const catalog = { pro: { ...pro, expires: { periods: 1 } }, team: plan("price_team", 1000) };
    const books = played(catalog, s.bill(1, 0, [TEAM]).paid, s.bill(2, HALFWAY, changed(TEAM, PRO)).paid);
    expect(byPurchase(books)).toEqual({ in_1: [500], in_2: [50] });
  });

  it("comes off the account that got the month, though the subscription has changed hands", () => {
    const bo = subscriber({ metadata: { account_id: "bo" } });
    const books = played({ pro, team: plan("price_team", 1000) }, s.bill(1, 0, [TEAM]).paid);
    books.play(bo.updated(DAY, PRO), bo.bill(2, month(1), [...changed(TEAM, PRO), renewed(PRO)]).paid);
    expect([byPurchase(books), byPurchase(books, "bo")]).toEqual([{ in_1: [550] }, { in_2: [100] }]);
  });
});

it("sells another seat of a plan that has left the catalog on the terms of the first", () => {
  const books = played(CATALOG, s.bill(1, 0, [PRO]).paid);
  books.reconfigure({ catalog: { other: {} } });
  books.play(s.bill(2, HALFWAY, changed(PRO, { ...PRO, quantity: 2, amount: 6000 })).paid);
  expect(byPurchase(books)).toEqual({ in_1: [500], in_2: [250] });
});

it("up on day 10 and down on day 12, between plans that last 60 days, leaves no grant below zero", () => {
  const expires = { days: 60 };
  const books = played(
    { ...CATALOG, pro: plan("price_pro", 100, { expires }), team: plan("price_team", 1000, { expires }) },
    sale({ n: 9, metadata: PACK }).succeeded,
    s.bill(1, 0, [PRO]).paid,
    s.bill(2, 10 * DAY, changed(PRO, TEAM, 10 * DAY)).paid,
    s.bill(3, 12 * DAY, changed(TEAM, PRO, 12 * DAY)).paid,
  );
  expect(byPurchase(books)).toEqual({ pi_9: [100], in_1: [100], in_2: [60] });
});

it("follows the invoices' numbers, and not their ids, when a plan is changed twice in one second", () => {
  const books = played(
    CATALOG,
    s.bill(1, 0, [PRO]).paid,
    s.bill(3, HALFWAY, changed(PRO, TEAM), { number: "7F3A-0009" }).paid,
    s.bill(2, HALFWAY, changed(TEAM, PRO), { number: "7F3A-0010" }).paid,
  );
  expect(byPurchase(books)).toEqual({ in_1: [500] });
  expect(books.records.get("invoice:in_2").record.time.unbackedMinor).toBeUndefined();
});

describe("what exceeds a grant", () => {
  it("comes off the same month of the year that was upgraded", () => {
    const years = ["price_pro_year", "price_team_year", "price_basic_year"].map((price) => ({ ...YEARLY, price }));
    const catalog = Object.fromEntries(
      years.map(({ price }, n) => [price, plan(price, [500, 2000, 100][n], { every: "month" })]),
    );
    const books = played(
      catalog,
      s.bill(1, 0, [years[0]]).paid,
      s.bill(2, month(9), changed(years[0], years[1], month(9))).paid,
      s.bill(3, month(10), changed(years[1], years[2], month(10))).paid,
    );
    expect(byPurchase(books)).toEqual({ in_1: [...Array(10).fill(500), 100, 100], in_2: [1500] });
  });

  it("comes off the lasting grant that it was netted with, and not off a new one that expires", () => {
    const MAX = { ...PRO, price: "price_max", amount: 24_000 };
    const books = played(
      { ...CATALOG, max: plan("price_max", 4000, { expires: { periods: 1 } }) },
      s.updated(HALFWAY, MAX),
      s.bill(1, 0, [TEAM]).paid,
      s.bill(2, 1, changed(TEAM, PRO, 0)).paid,
      s.bill(3, HALFWAY, changed(PRO, MAX)).paid,
    );
    expect(byPurchase(books)).toEqual({ in_1: [250], in_3: [2000] });
  });

  it("comes off the month that it was netted with, and not off a new period that lasts longer", () => {
    const allowance = { every: "month", expires: { periods: 1 } };
    const anew = { ...TEAM, from: HALFWAY, to: month(1) + HALFWAY };
    const books = played(
      {
        pro: { ...plan("price_pro", 500, allowance), prices: ["price_pro", "price_pro_year"] },
        team: plan("price_team", 2000, allowance),
      },
      s.bill(1, 0, [PRO]).paid,
      s.bill(2, 1, [unused(PRO, 0), YEARLY]).paid,
      s.bill(3, HALFWAY, [unused(YEARLY, HALFWAY), anew]).paid,
    );
    expect(byPurchase(books)).toEqual({ in_1: [250], in_3: [2000] });
  });

  it("moves on to the latest other grant, and the rest is dropped and its credit unbacked", () => {
    const second = s.bill(2, month(1), [renewed(TEAM)]);
    const refunded = second.refund(1, 12_000);
    refunded.data.object.created = refunded.created;
    const books = played(
      CATALOG,
      s.bill(1, 0, [PRO]).paid,
      [second.paid, second.link, refunded],
      s.bill(3, month(1) + DAY, [unused(renewed(TEAM), month(1))]).paid,
    );
    expect(byPurchase(books)).toEqual({});
    expect(books.records.get("invoice:in_3").record.time.unbackedMinor).toBe(9000);
  });
});

describe("a grant's source and price", () => {
  const priced = (books) =>
    books.grants("ann").map(({ unit, source, price }) => [unit, source, price?.amountMinor, price?.credits]);

  it("is the line after its discount, shared evenly among its units", () => {
    const catalog = { pro: { prices: ["price_pro"], credits: { gems: 5, points: 500 } } };
    expect(priced(played(catalog, s.bill(1, 0, [{ ...PRO, discount: 999 }]).paid))).toEqual([
      ["gems", "paid", 1000, 5],
      ["points", "paid", 1001, 500],
    ]);
  });

  it("is, for an upgrade, what was paid for the difference", () => {
    const books = played(CATALOG, s.bill(1, 0, [PRO]).paid, s.bill(2, HALFWAY, changed(PRO, TEAM)).paid);
    expect(priced(books)[1]).toEqual(["points", "paid", 4500, 750]);
  });

  it("is free under a coupon of 100%", () => {
    expect(priced(played(CATALOG, s.bill(1, 0, [{ ...PRO, discount: 3000 }]).paid))).toEqual([
      ["points", "free", undefined, undefined],
    ]);
  });

  it("leaves out the tax that only the Session shows, whichever comes first", () => {
    const taxed = sale({ metadata: PACK, amount: 1100, session: { total_details: { amount_tax: 100 } } });
    for (const events of [
      [taxed.succeeded, taxed.completed],
      [taxed.completed, taxed.succeeded],
    ])
      expect(priced(played(CATALOG, events))).toEqual([["points", "paid", 1000, 100]]);
  });
});

describe("a reprice", () => {
  const invoices = [
    s.bill(1, 0, [PRO]),
    s.bill(2, 10 * DAY, changed(PRO, TEAM, 10 * DAY)),
    s.bill(3, HALFWAY, changed(TEAM, PRO)),
  ];
  const events = invoices.map(({ paid }) => paid);
  const right = { ...CATALOG, pro: plan("price_pro", 800, { expires: { periods: 2 } }) };

  it.each([
    [1, 2, 3],
    [3, 2, 1],
    [2, 3, 1],
  ])("of invoices %i, %i and %i ends as if the catalog had been right", (...order) => {
    const books = played(CATALOG, events);
    books.reconfigure({ catalog: right });
    for (const n of order) books.apply(repricing(`in_${n}`, "pro"));
    expect(books.grants("ann")).toEqual(played(right, events).grants("ann"));
  });

  it("of the month alone reaches the invoice that handed it back", () => {
    const books = played(CATALOG, events[0], s.bill(2, HALFWAY, [unused(PRO, HALFWAY)]).paid);
    books.reconfigure({ catalog: right });
    books.apply(repricing("in_1", "pro"));
    expect(books.grants("ann")).toMatchObject([{ amount: 400, expiresAt: (START + month(2)) * 1000 }]);
  });
});

describe("ten years with a change of plan in every month", () => {
  const halfway = (n) => (month(n) + month(n + 1)) / 2;
  const years = Array.from({ length: 120 }, (_, n) => {
    const [from, to] = (n % 2 === 0 ? [PRO, TEAM] : [TEAM, PRO]).map((billed) => renewed(billed, n));
    return [s.bill(`${n}a`, month(n), [from]).paid, s.bill(`${n}b`, halfway(n), changed(from, to, halfway(n))).paid];
  }).flat();

  it("cost no more for each event in the last year than in the second, and keep every record small", () => {
    const books = played(CATALOG, years);
    const mostRead = (events) => Math.max(...events.map((event) => books.reads(event)));
    expect(mostRead(years.slice(-24))).toBe(mostRead(years.slice(24, 48)));
    // Each downgrade leaves the customer a balance, which has records of its own.
    expect(mostRead(years)).toBeLessThanOrEqual(12);
    expect(Math.max(...[...books.records.values()].map((each) => JSON.stringify(each).length))).toBeLessThan(3000);
    expect(pointsOf(books)).toBe(120 * 1250);
  });

  it("end the same when the first two arrive backwards", () => {
    const first = years.slice(0, 48);
    expect(played(CATALOG, first.toReversed()).grants("ann")).toEqual(played(CATALOG, first).grants("ann"));
  });
});

it("reads at most three records for each of ten years of renewals", () => {
  const renewals = Array.from({ length: 120 }, (_, n) => s.bill(n, month(n), [renewed(PRO, n)]).paid);
  const books = played(CATALOG, renewals);
  expect(Math.max(...renewals.map((event) => books.reads(event)))).toBe(3);
});

it("settles 60 changes of seats again, a few to a commit, when their year arrives last", () => {
  const seats = (quantity) => ({ ...YEARLY, quantity, amount: 30_000 * quantity });
  const year = [s.bill("year", 0, [seats(61)]).paid];
  const changes = Array.from(
    { length: 60 },
    (_, n) => s.bill(n, (n + 1) * DAY, changed(seats(61 - n), seats(60 - n), (n + 1) * DAY)).paid,
  );
  const [late, inOrder] = [
    [changes, year],
    [year, changes],
  ].map((events) => played(CATALOG, s.created(YEARLY), ...events));
  expect(late.grants("ann")).toEqual(inOrder.grants("ann"));
  expect(Object.keys(byPurchase(late))).toEqual(["in_year"]);
});

it("settles again only the changes of seats that came after a refund of their year", () => {
  const seats = (quantity) => ({ ...YEARLY, quantity, amount: 30_000 * quantity });
  const year = s.bill("year", 0, [seats(31)]);
  const changes = Array.from(
    { length: 30 },
    (_, n) => s.bill(n, (n + 1) * DAY, changed(seats(31 - n), seats(30 - n), (n + 1) * DAY)).paid,
  );
  const refund = year.refund(28 * DAY + 60, 900_000);
  refund.data.object.created = refund.created;
  const [late, first] = [
    [changes, refund],
    [refund, changes],
  ].map((events) => played(CATALOG, s.created(YEARLY), year.paid, year.link, ...events));
  expect(late.decisions(refund)).toHaveLength(1);
  expect(late.grants("ann")).toEqual(first.grants("ann"));
});
