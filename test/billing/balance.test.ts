import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { bill } from "../stories/balance.js";
import { DAY } from "../stories/cast.js";
import { month, PRO, renewed, unused } from "../stories/plans.js";
import { newBookkeeper } from "./bookkeeper.js";

const pointsOf = (books) => books.account("ann").balances.points;
const touched = (books, event) => books.decisions(event).flatMap(({ written, onlyRead }) => [...written, ...onlyRead]);

it("a customer who has never had a balance reads and writes none", () => {
  const books = newBookkeeper();
  const events = [0, 1, 2].flatMap((count) => bill(count, month(count), [renewed(PRO, count)]).events);
  books.play(events);
  expect(events.flatMap((event) => touched(books, event)).filter(({ kind }) => kind === "balance")).toEqual([]);
});

it.each([
  [1000, 333],
  [2999, 0],
])("a month of 500 for 3,000, of which unbacked balance pays %i, gives %i", (refunded, points) => {
  const books = newBookkeeper();
  const paid = bill("a", 0, [PRO]);
  books.apply([
    { kind: "subscription", id: "sub_1", facts: { prices: [{ id: "price_pro", interval: { months: 1 }, stamp: 0 }] } },
  ]);
  books.play(paid.events, bill("b", 10, [unused(PRO, 0)]).paid, paid.refunded(DAY, refunded));
  books.play(bill("c", month(1), [renewed(PRO)], 3000).paid);
  expect(pointsOf(books) ?? 0).toBe(points);
});

describe("sixty months that are paid ahead, and handed back to a balance that pays sixty others", () => {
  const ahead = { ...PRO, quantity: 60, amount: 180_000 };
  const paid = bill("a", 0, [ahead]);
  const cancelled = bill("b", 10, [unused(ahead, 0)]);
  const months = Array.from({ length: 60 }, (_, n) => bill(n, month(n + 1), [renewed(PRO, n + 1)], 180_000 - 3000 * n));
  const prices = [{ id: "price_pro", interval: { months: 1 }, stamp: 0 }];
  const history = [...paid.events, cancelled.paid, ...months.map((each) => each.paid)];
  const refund = paid.refunded(DAY, 150_000);

  function played(events) {
    const books = newBookkeeper();
    books.apply([{ kind: "subscription", id: "sub_1", facts: { prices } }]);
    books.play(events);
    return books;
  }

  it("cost no more in the last year than in the second", () => {
    const books = played(history);
    const cost = (year) => {
      const records = year.map((each) => touched(books, each.paid).filter(({ kind }) => kind.startsWith("balance")));
      return Math.max(...records.map((each) => JSON.stringify(each).length));
    };
    expect(cost(months.slice(-12))).toBeLessThan(cost(months.slice(12, 24)) + 200);
    expect(pointsOf(books)).toBe(30_000);
  });

  it("lose fifty to a refund of the first day that comes last, and get them back when it fails", () => {
    const books = played([...history, refund]);
    expect(pointsOf(books)).toBe(5000);
    books.play(paid.refunded(2 * DAY, 150_000, "failed"));
    expect(pointsOf(books)).toBe(30_000);
  });

  it("end alike in any order", () => {
    const events = [...history, refund];
    const shuffled = fc.sample(fc.shuffledSubarray(events, { minLength: events.length }), { seed: 1, numRuns: 2 });
    for (const order of [events.toReversed(), ...shuffled]) expect(pointsOf(played(order))).toBe(5000);
  });
});
