import { describe, expect, it } from "vitest";
import { MAX_PAYMENTS_PER_ORDER } from "../../lib/billing/sales/order.js";
import { invoiceLine } from "../../lib/testing/stripe-subscriptions.js";
import { BUNDLE, DAY, instant, PACK, plan, sale } from "../stories/cast.js";
import { CATALOG, newBookkeeper } from "./bookkeeper.js";

// Rules in which the order does matter, because something other than Stripe changes in between.

const s = sale({ metadata: BUNDLE });
const pro = plan();
const month = pro.month(0);
const edited = (products) => ({ catalog: { ...CATALOG, ...products } });
const ELSEWHERE = { catalog: { other: {} } };

describe("an edit of the configuration", () => {
  it.each([
    ["a dearer product", edited({ bundle: { credits: { points: 900, gems: 5 }, entitlements: ["gold"] } })],
    ["a product that is gone", ELSEWHERE],
    ["a later cut-over", { grantsFrom: instant(DAY) }],
  ])("does not re-price a sale: %s", (_, config) => {
    const books = newBookkeeper();
    books.play(s.succeeded);
    books.reconfigure(config);
    books.play(s.completed, s.succeeded, s.refund(60, 500));
    expect(books.account("ann")).toMatchObject({ balances: { points: 50 }, entitlements: ["bundle"] });
    expect(books.entries("ann").map(({ amount }) => amount)).toEqual([100, -50]);
  });

  it("does not re-price a month, and applies to the next", () => {
    const books = newBookkeeper();
    books.play(month.paid, month.link);
    books.reconfigure(edited({ pro: { prices: ["price_pro"], credits: { points: 700 } } }));
    books.play(month.paid, month.refund(60, 1000), pro.month(1).paid);
    expect(books.entries("ann").map(({ amount }) => amount)).toEqual([500, -500, 700]);
  });

  it("does not reverse an invoice of prorations whose price has left the catalog", () => {
    const books = newBookkeeper();
    const { paid } = pro.month(1, { lines: [invoiceLine("price_pro", { proration: true })] });
    books.play(paid);
    books.reconfigure(ELSEWHERE);
    books.play(paid);
    expect(books.notices.map(({ type }) => type)).toEqual(["purchase.paid"]);
  });

  it("grants what was unmatched or waiting when a person replays its event", () => {
    const books = newBookkeeper();
    const events = [s.completed, month.paid, pro.is(1, "created", "active")];
    books.reconfigure(ELSEWHERE);
    books.play(events);
    expect([books.accountIds(), books.waiting()]).toEqual([[], ["sku"]]);
    books.reconfigure({});
    for (const event of events) books.replay(event);
    expect(books.account("ann")).toMatchObject({ balances: { points: 600 }, entitlements: ["bundle", "pro"] });
    expect(books.waiting()).toEqual([]);
  });

  it("reaches a running subscription's entitlements with its next event", () => {
    const books = newBookkeeper();
    books.play(pro.is(1, "created", "active"));
    books.reconfigure(edited({ pro: { prices: ["price_pro"], entitlements: ["api", "pro"] } }));
    books.play(month.paid);
    expect(books.account("ann").entitlements).toEqual(["api", "pro"]);
  });

  it("leaves a subscription whose price is gone its entitlements until it ends", () => {
    const books = newBookkeeper();
    books.play(pro.is(1, "created", "active"));
    books.reconfigure(ELSEWHERE);
    books.play(pro.is(2, "updated", "past_due"));
    expect(books.account("ann").entitlements).toEqual(["pro"]);
    books.play(pro.is(3, "deleted", "canceled"));
    expect(books.account("ann").entitlements).toEqual([]);
  });
});

describe.each([
  ["changed", "bo"],
  ["removed", undefined],
])("a link that is %s", (_, next) => {
  it("leaves a sale where it was granted", () => {
    const books = newBookkeeper();
    const nameless = sale({ metadata: { sku: "pack-100" }, customer: "cus_1" });
    books.link("cus_1", "ann");
    books.play(nameless.succeeded);
    books.link("cus_1", next);
    books.play(nameless.completed, nameless.refund(60, 300));
    expect([books.accountIds(), books.account("ann").balances]).toEqual([["ann"], { points: 70 }]);
  });

  it("leaves a subscription, and its later months, where they were", () => {
    const books = newBookkeeper();
    const nameless = plan("price_pro", { metadata: {} });
    books.link("cus_1", "ann");
    books.play(nameless.month(0).paid);
    books.link("cus_1", next);
    books.play(nameless.is(1, "updated", "active"), nameless.month(1).paid);
    expect([books.accountIds(), books.account("ann").balances]).toEqual([["ann"], { points: 1000 }]);
  });
});

describe("a bonus that is tied to a purchase", () => {
  const bonus = [{ purchaseId: "pi_1", account: "referrer", unit: "gems", granted: 20 }];
  const takenFromReferrer = (books) => books.entries("referrer").map(({ reason, amount }) => `${reason} ${amount}`);

  it("is taken back and given back with it", () => {
    const books = newBookkeeper();
    books.deliver(s.completed, bonus);
    books.play(s.refund(60, 500), s.succeeded, s.refund(DAY, 500, "failed"));
    expect(takenFromReferrer(books)).toEqual(["refund -10", "refund_failed 10"]);
  });

  it("is taken back at once if the refund came first", () => {
    const books = newBookkeeper();
    books.play(s.refund(60, 1000));
    books.deliver(s.completed, bonus);
    expect(takenFromReferrer(books)).toEqual(["refund -20"]);
  });

  it("is taken back if the purchase turns out to be someone else's", () => {
    const books = newBookkeeper();
    books.deliver(s.succeeded, bonus);
    books.play(sale({ metadata: { ...BUNDLE, account_id: "bo" } }).completed);
    expect(takenFromReferrer(books)).toEqual(["correction -20"]);
  });
});

describe("limits", () => {
  it("refuses an order id that is plainly being reused, and says so", () => {
    const books = newBookkeeper();
    const payment = (n) => sale({ n, metadata: { ...PACK, order_id: "o1" } }).completed;
    books.play([...Array(MAX_PAYMENTS_PER_ORDER).keys()].map(payment));
    expect(() => books.play(payment("last"))).toThrow("has been paid 25 times already");
    expect(books.account("ann").balances).toEqual({ points: 100 });
  });

  it("touches no more records for a subscription's hundredth invoice than for its second", () => {
    const books = newBookkeeper();
    const invoices = [...Array(100).keys()].map((m) => pro.month(m).paid);
    books.play(invoices);
    const size = (event) => books.decisions(event).map(({ written, onlyRead }) => written.length + onlyRead.length);
    expect([size(invoices[1]), size(invoices[99])]).toEqual([[2], [2]]);
  });
});
