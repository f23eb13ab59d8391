import { describe, expect, it } from "vitest";
import { moneyBetween } from "../../lib/billing/cash/entries.js";
import { split } from "../../lib/billing/cash/products.js";
import { invoice, invoiceLine, invoicePayment } from "../../lib/testing/stripe-subscriptions.js";
import { creditNote } from "../../lib/testing/stripe-write-offs.js";
import { at, DAY, PACK, plan, START, sale } from "../stories/cast.js";
import { newBookkeeper, rulesOf } from "./bookkeeper.js";

/** `play` and `apply` return the entries that they posted, as text. */
function newBooks(config) {
  const keeper = newBookkeeper(rulesOf(config));
  const all = [];
  const textOf = ({ kind, amountMinor, skus, isCorrection }) =>
    `${kind} ${amountMinor} ${skus.join("+") || "-"}${isCorrection ? " corrected" : ""}`;
  function posted(step) {
    const before = new Map(keeper.records);
    step();
    const entries = [...keeper.records].flatMap(([name, { id, record }]) =>
      moneyBetween(id, before.get(name)?.record.booked, record.booked),
    );
    all.push(...entries);
    return entries.map(textOf);
  }
  return {
    all,
    keeper,
    play: (...events) => events.flatMap((event) => posted(() => keeper.deliver(event))),
    apply: (id, facts, kind = "payment") => posted(() => keeper.apply([{ kind, id, facts }])),
    /** The net of each product in each currency. */
    nets() {
      const nets = {};
      for (const { currency, skus, amountMinor } of all)
        nets[`${currency} ${skus}`] = (nets[`${currency} ${skus}`] ?? 0) + amountMinor;
      return Object.fromEntries(Object.entries(nets).filter(([, net]) => net !== 0));
    },
  };
}

const ordersOf = (list) =>
  list.length < 2 ? [list] : list.flatMap((each, n) => ordersOf(list.toSpliced(n, 1)).map((rest) => [each, ...rest]));

function expectInAnyOrder(events, nets, first = []) {
  for (const order of ordersOf(events)) {
    const books = newBooks();
    books.play(...first, ...order);
    expect(books.play(order[0])).toEqual([]);
    expect(books.nets(), `${order.map(({ type }) => type)}`).toEqual(nets);
  }
}

const voided = (value, stamp) => ({ voided: { value, stamp } });

describe("a one-off sale's money", () => {
  const pack = sale({ metadata: PACK });

  it("has an entry for each movement, with Stripe's time", () => {
    const books = newBooks();
    const [refunded, failed] = [pack.refund(10, 400), pack.refund(20, 400, "failed")];
    const [opened, won] = [pack.dispute(30, "created", "needs_response"), pack.dispute(40, "closed", "won")];
    books.play(pack.succeeded, pack.completed, refunded, pack.total(10, 400), failed, opened, won);
    expect(books.all.map((each) => [each.kind, each.amountMinor, each.stripeSeconds - START, each.stripeId])).toEqual([
      ["payment", 1000, 0, undefined],
      ["refund", -400, 10, "re_1a"],
      ["refund_failed", 400, 20, "re_1a"],
      ["dispute", -1000, 30, "dp_1"],
      ["dispute_won", 1000, 40, "dp_1"],
    ]);
  });

  it("keeps a refund back until the sale is known to be ours, and another system's for good", () => {
    const books = newBooks();
    const other = sale({ n: 2 });
    expect(books.play(pack.refund(10, 400), other.completed, other.succeeded, other.refund(5, 100))).toEqual([]);
    expect(books.play(pack.completed)).toEqual(["payment 1000 pack-100", "refund -400 pack-100"]);
  });

  it("posts nothing for the refunds that explain a running total", () => {
    const books = newBooks();
    expect(books.play(pack.completed, pack.total(20, 700))).toEqual(["payment 1000 pack-100", "refund -700 pack-100"]);
    expect(books.play(pack.refund(10, 400), pack.refund(20, 300, "succeeded", "b"))).toEqual([]);
    expect(books.play(pack.refund(30, 400, "failed"))).toEqual(["refund_failed 400 pack-100"]);
  });

  it("comes to what was kept, in any order", () => {
    const events = [pack.completed, pack.total(10, 400), pack.refund(20, 400, "failed")];
    expectInAnyOrder([...events, pack.refund(30, 250, "succeeded", "b")], { "usd pack-100": 750 });
  });

  it("counts only what was captured, and its release as no refund", () => {
    const held = sale({ metadata: PACK, intent: { amount_received: 600 } });
    expectInAnyOrder([held.succeeded, held.total(0, 400), held.completed], { "usd pack-100": 600 });
  });

  it("has no entry for an inquiry, and gives back all that a dispute took", () => {
    const books = newBooks();
    books.play(pack.completed);
    const inquiry = [pack.dispute(1, "created", "warning_needs_response"), pack.dispute(2, "closed", "warning_closed")];
    expect(books.play(...inquiry)).toEqual([]);
    const converted = { id: "dp_2", amount: 980 };
    expect(
      books.play(pack.dispute(3, "created", "needs_response", converted), pack.dispute(4, "closed", "won", converted)),
    ).toEqual(["dispute -980 pack-100", "dispute_won 980 pack-100"]);
  });

  it("counts both payments of an order, each in its currency", () => {
    const metadata = { ...PACK, order_id: "one" };
    const [first, second] = [
      sale({ metadata }),
      sale({ n: 2, metadata: { order_id: "one" }, currency: "eur", amount: 900 }),
    ];
    const events = [first.completed, second.succeeded, second.refund(9, 200)];
    expectInAnyOrder(events, { "usd pack-100": 1000, "eur pack-100": 700 });
  });

  it("keeps an order's other payment when one is voided", () => {
    for (const id of ["pi_1", "pi_2"]) {
      const books = newBooks();
      const [first, second] = [1, 2].map((n) => sale({ n, amount: 1000 + n, metadata: { ...PACK, order_id: "one" } }));
      books.play(first.completed, second.completed);
      books.apply(id, { voided: { value: true, stamp: 1, isAlone: true } });
      expect(books.nets()).toEqual({ "usd pack-100": id === "pi_1" ? 1002 : 1001 });
    }
  });

  it("counts a plain order, a sale before the cut-over, and one that waits for its owner", () => {
    const books = newBooks({ plainOrders: true, grantsFrom: "2025-06-02T00:00:00Z" });
    const sales = [{ order_id: "shoes" }, { sku: "ebook" }].map((metadata, n) =>
      sale({ n: n + 2, time: 2 * DAY, metadata }),
    );
    expect(books.play(pack.completed, ...sales.map(({ completed }) => completed))).toEqual([
      "payment 1000 pack-100",
      "payment 1000 -",
      "payment 1000 ebook",
    ]);
  });

  it("moves to the product that a better witness names", () => {
    const books = newBooks();
    const mixed = sale({ metadata: PACK, session: { metadata: { ...PACK, sku: "ebook" } } });
    books.play(mixed.succeeded, mixed.refund(5, 100));
    expect(books.play(mixed.completed)).toEqual([
      "payment -1000 pack-100 corrected",
      "refund 100 pack-100 corrected",
      "payment 1000 ebook corrected",
      "refund -100 ebook corrected",
    ]);
  });

  it("leaves by a void, stays out through a refund, and comes back when that is undone", () => {
    const books = newBooks();
    books.play(pack.completed);
    expect(books.apply("pi_1", voided(true, 1))).toEqual(["void -1000 pack-100"]);
    expect(books.play(pack.refund(9, 300))).toEqual(["refund -300 pack-100", "void 300 pack-100 corrected"]);
    expect(books.apply("pi_1", voided(false, 2))).toEqual(["unvoid 700 pack-100"]);
  });

  it("is shared among its lines to the minor unit, and refunds in parts leave none with a rest", () => {
    const books = newBooks();
    const cart = sale({ metadata: { account_id: "ann" }, amount: 1100 });
    const lineItems = ["price_pack", "price_ebook", "price_gift_wrap"].map((price) => ({
      price,
      quantity: 1,
      netMinor: 333,
    }));
    books.play(cart.completed);
    expect(books.apply("pi_1", { lineItems })).toEqual(["payment 366 ebook", "payment 367 pack-100", "payment 367 -"]);
    books.play(...[1, 500, 599].map((amount, n) => cart.refund(n, amount, "succeeded", `${n}`)));
    expect(books.nets()).toEqual({});
  });

  it("splits amounts too large to multiply", () => {
    expect(split(1e15 + 1, [1e15, 1e15])).toEqual([5e14, 5e14 + 1]);
  });
});

describe("an invoice's money", () => {
  const pro = plan();
  const period = { start: START + 15 * DAY, end: START + 30 * DAY };

  it("counts once, whichever of its events comes first, and whatever its payment's metadata says", () => {
    const month = pro.month(0);
    const named = month.ofIntent("succeeded", 0, { metadata: PACK });
    expectInAnyOrder([month.paid, month.link, named, month.refund(9, 300)], { "usd pro": 700 });
  });

  it("counts a one-off sale once, though its invoice and its payment both name it", () => {
    const pack = sale({ metadata: PACK });
    const bill = invoice(null, { id: "in_1", created: START, metadata: PACK, lines: [invoiceLine("price_pack")] });
    const events = [
      at(0, "invoice.paid", bill),
      at(0, "invoice_payment.paid", invoicePayment(bill, pack.intent)),
      pack.succeeded,
    ];
    for (const order of ordersOf(events)) expect(newBooks().play(...order)).toEqual(["payment 1000 pack-100"]);
  });

  it("goes to the new plan for an upgrade", () => {
    const lines = [
      invoiceLine("price_pro", { amount: -500, proration: true, period }),
      invoiceLine("price_team", { amount: 2000, proration: true, period }),
    ];
    expect(newBooks().play(pro.month(0).paid, pro.month(1, { created: period.start, lines }).paid)).toEqual([
      "payment 1000 pro",
      "payment 1500 team",
    ]);
  });

  it("leaves out what the balance paid, and what goes back to it", () => {
    const books = newBooks();
    const [part, whole] = [pro.month(0, { fromBalance: 600 }), pro.month(1, { fromBalance: 1000 })];
    const note = at(9, "credit_note.created", creditNote(part.invoice, { amount: 100 }));
    expect(books.play(part.paid, note, whole.paid)).toEqual(["payment 400 pro", "payment 0 -"]);
  });

  it.each([
    ["today's", { amount_paid_off_stripe: 1000 }],
    ["an older", { paid_out_of_band: true, amount_paid: 0 }],
  ])("counts what was paid and paid back outside Stripe, in %s shape", (_, fields) => {
    const month = pro.month(0, fields);
    const note = creditNote(month.invoice, {
      amount: 100,
      out_of_band_amount: 100,
      customer_balance_transaction: null,
    });
    expect(newBooks().play(month.paid, at(9, "credit_note.created", note))).toEqual([
      "payment 1000 pro",
      "refund -100 pro",
    ]);
  });

  it("shares a refund exactly among the invoices that one payment paid", () => {
    const [first, second] = [pro.month(0), plan("price_team", { n: 2 }).month(0, { fromBalance: 300 })];
    const both = sale({ n: 9, amount: 1700 });
    const links = [first, second].map(({ invoice: bill }) =>
      at(0, "invoice_payment.paid", invoicePayment(bill, both.intent, { amount_paid: bill.amount_paid })),
    );
    expectInAnyOrder([second.paid, ...links, both.refund(9, 100)], { "usd pro": 942, "usd team": 658 }, [first.paid]);
  });

  it.each([
    [["price_pro", "price_setup"], { "usd pro": 1000, "usd ": 1000 }],
    [["price_other", "price_setup"], {}],
  ])("goes by the lines %s once they are read, if its event had only some", (prices, nets) => {
    const books = newBooks();
    const { invoice: bill, paid } = pro.month(0, { lines: prices.map((price) => invoiceLine(price)) });
    expect(books.play(at(0, "invoice.paid", { ...bill, lines: { data: [], has_more: true } }))).toEqual([
      "payment 2000 -",
    ]);
    books.play(paid);
    expect(books.nets()).toEqual(nets);
  });

  it("stays with its product when that leaves the catalog", () => {
    const books = newBooks();
    const ownerless = plan("price_pro", { metadata: {} }).month(0);
    expect(books.play(ownerless.paid, ownerless.link)).toEqual(["payment 1000 pro"]);
    books.keeper.reconfigure({ catalog: { ebook: { entitlements: ["ebook"] } } });
    expect(books.play(ownerless.refund(9, 300))).toEqual(["refund -300 pro"]);
  });
});
