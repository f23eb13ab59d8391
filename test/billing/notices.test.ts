import { describe, expect, it } from "vitest";
import { BUNDLE, DAY, instant, PACK, plan, sale } from "../stories/cast.js";
import { creditNote, month, PRO, renewed, subscriber } from "../stories/plans.js";
import { newBookkeeper, rulesOf } from "./bookkeeper.js";

const s = sale({ metadata: BUNDLE });
const [first, second] = [1, 2].map((n) => sale({ n, time: n, metadata: { ...PACK, order_id: "o1" } }));
const misaddressed = sale({ metadata: BUNDLE, intent: { metadata: { ...BUNDLE, account_id: "bo" } } });
const lateOrder = sale({ n: 2, time: 9, metadata: { ...PACK, order_id: "o1" }, intent: { metadata: PACK } });

function played(...events) {
  const books = newBookkeeper();
  books.play(...events);
  return books;
}

describe("a purchase's notices and entries, in the order of arrival", () => {
  it.each([
    [
      "a refund that fails, and is made again",
      [s.completed, s.refund(60, 400), s.refund(DAY, 400, "failed"), s.refund(2 * DAY, 400, "succeeded", "b")],
      ["purchase.paid", "purchase.reversed refund", "purchase.restored refund_failed", "purchase.reversed refund"],
      ["ann purchase 100", "ann refund -40", "ann refund_failed 40", "ann refund -40"],
    ],
    [
      "a refund that overtakes its sale",
      [s.refund(60, 400), s.completed],
      ["purchase.paid", "purchase.reversed refund"],
      ["ann purchase 100", "ann refund -40"],
    ],
    [
      "a chargeback that is lost and then won",
      [
        s.completed,
        s.dispute(1, "created", "needs_response"),
        s.dispute(2, "closed", "lost"),
        s.dispute(3, "closed", "won"),
      ],
      ["purchase.paid", "purchase.reversed dispute", "purchase.restored dispute_won"],
      ["ann purchase 100", "ann dispute -100", "ann dispute_won 100"],
    ],
    [
      "a refund too small to take a credit",
      [s.completed, s.refund(60, 5)],
      ["purchase.paid", "purchase.reversed refund"],
      ["ann purchase 100"],
    ],
    [
      "a better witness that names another account",
      [misaddressed.succeeded, misaddressed.completed],
      ["purchase.paid", "purchase.reversed correction", "purchase.restored correction"],
      ["bo purchase 100", "bo correction -100", "ann correction 100"],
    ],
    [
      "a granted payment that turns out to be an order's second",
      [first.completed, lateOrder.succeeded, lateOrder.completed],
      ["purchase.paid", "purchase.paid", "purchase.reversed correction", "order.paid_twice"],
      ["ann purchase 100", "ann purchase 100", "ann correction -100"],
    ],
    [
      "a refunded order that is paid again",
      [first.completed, first.refund(1, 1000), second.completed],
      ["purchase.paid", "purchase.reversed refund", "purchase.restored correction", "order.paid_twice"],
      ["ann purchase 100", "ann refund -100", "ann correction 100"],
    ],
    [
      "a refund of the one payment that a chargeback has left",
      [first.completed, second.completed, second.dispute(DAY, "created", "lost"), first.refund(2 * DAY, 1000)],
      ["purchase.paid", "order.paid_twice", "purchase.reversed refund"],
      ["ann purchase 100", "ann refund -100"],
    ],
    [
      "a voucher that runs out after its order was paid another way",
      [second.completed, first.ofSession("async_payment_failed", DAY, { payment_status: "unpaid" })],
      ["purchase.paid"],
      ["ann purchase 100"],
    ],
  ])("%s", (_, events, notices, entries) => {
    const books = played(events);
    const posted = events.flatMap((event) => books.decisions(event).flatMap((decision) => decision.entries));
    expect(books.notices.map(({ type, data }) => [type, data.reason].join(" ").trim())).toEqual(notices);
    expect(posted.map(({ account, reason, amount }) => `${account} ${reason} ${amount}`)).toEqual(entries);
  });

  it("hold ids, amounts and a rising version, and nothing personal", () => {
    const [paid, reversed] = played(s.completed, s.refund(60, 1000)).notices;
    expect(paid.data).toEqual({
      purchaseId: "pi_1",
      account: "ann",
      status: "paid",
      orderId: null,
      paymentIds: ["pi_1"],
      sessionId: "cs_1",
      invoiceId: null,
      subscriptionId: null,
      items: [{ sku: "bundle", quantity: 1 }],
      amountMinor: 1000,
      lostMinor: 0,
      currency: "usd",
      granted: { points: 100 },
      takenBack: { points: 0 },
      entitlements: ["bundle"],
      version: 1,
    });
    const lost = { status: "refunded", lostMinor: 1000, takenBack: { points: 100 }, entitlements: [] };
    expect(reversed.data).toEqual({ ...paid.data, ...lost, reason: "refund", version: 2 });
  });

  it("tell each account its own side of a move", () => {
    const [, reversed, restored] = played(misaddressed.succeeded, misaddressed.completed).notices;
    expect(reversed.data).toMatchObject({ account: "bo", takenBack: { points: 100 }, entitlements: [] });
    expect(restored.data).toMatchObject({ account: "ann", takenBack: { points: 0 }, entitlements: ["bundle"] });
  });

  it("give each half of a correction its own version, so that a late reversal cannot lock the buyer out", () => {
    const raised = sale({
      metadata: { ...BUNDLE, quantity: "2" },
      intent: { metadata: { ...BUNDLE, account_id: "ann" } },
    });
    const { notices } = played(raised.succeeded, raised.completed, raised.refund(60, 500));
    expect(notices.map(({ type, data }) => [data.version, type, data.account, data.entitlements])).toEqual([
      [1, "purchase.paid", "ann", ["bundle"]],
      [2, "purchase.reversed", "ann", []],
      [3, "purchase.restored", "ann", ["bundle"]],
      [4, "purchase.reversed", "ann", ["bundle"]],
    ]);
  });
});

describe("subscription.changed", () => {
  it("follows each change of status, plan or owner, and no stale event", () => {
    const pro = plan();
    const { notices } = played(
      pro.is(0, "created", "trialing"),
      pro.is(2, "updated", "active"),
      pro.is(1, "updated", "past_due"),
      pro.changedTo(3, "price_team"),
      plan("price_team", { metadata: { account_id: "bo" } }).is(4, "updated", "active"),
    );
    expect(
      notices
        .filter(({ type }) => type === "subscription.changed")
        .map(({ data }) => [data.version, data.account, data.previousStatus, data.status, data.entitlements]),
    ).toEqual([
      [1, "ann", null, "trialing", ["pro"]],
      [2, "ann", "trialing", "active", ["pro"]],
      [4, "ann", "active", "active", ["pro", "team"]],
      [5, "ann", "active", "moved", []],
      [5, "bo", null, "active", ["pro", "team"]],
    ]);
  });
});

describe("subscription.updated", () => {
  it("follows what a billing page shows, and no repeat or stale event", () => {
    const sub = subscriber();
    const ending = sub.updated(month(1) + DAY, renewed(PRO), { cancel_at_period_end: true });
    const { notices } = played(
      sub.created(PRO),
      sub.updated(month(1), renewed(PRO)),
      ending,
      ending,
      sub.updated(DAY, PRO),
    );
    const updates = notices.filter(({ type }) => type === "subscription.updated");
    expect(updates.map(({ data }) => [data.version, data.periodEnd, data.cancelAt])).toEqual([
      [1, instant(month(1)), null],
      [2, instant(month(2)), null],
      [3, instant(month(2)), instant(month(2))],
    ]);
  });
});

it("a credit note is named in the entries, and told with a reason that every receiver knows", () => {
  const books = played(
    subscriber().bill(1, 0, [PRO]).paid,
    creditNote(1, "in_1", 600),
    creditNote(2, "in_1", 600, { type: "voided" }),
  );
  expect(books.entries("ann").map(({ reason, amount }) => `${reason} ${amount}`)).toEqual([
    "purchase 500",
    "credit_note -100",
    "credit_note_void 100",
  ]);
  expect(books.notices.map(({ data }) => data.reason)).toEqual([undefined, "refund", "correction"]);
});

it("tells the app when a sale that it was told of turns out to precede the cut-over", () => {
  const books = newBookkeeper(rulesOf({ grantsFrom: instant(1) }));
  books.play(s.completed, s.succeeded);
  expect(books.notices.map(({ type, data }) => [type, data.granted, data.takenBack, data.entitlements])).toEqual([
    ["purchase.paid", { points: 100 }, { points: 0 }, ["bundle"]],
    ["purchase.reversed", { points: 100 }, { points: 100 }, []],
    ["purchase.restored", {}, {}, ["bundle"]],
  ]);
});
