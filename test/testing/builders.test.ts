import { describe, expect, it } from "vitest";
import * as kit from "../../lib/testing/index.js";
import { onClock } from "../../lib/testing/time.js";

const seconds = (day) => Date.parse(`${day}T00:00:00Z`) / 1000;
const day = (time) => new Date(time * 1000).toISOString().slice(0, 10);
const on = (date, build) => onClock(() => seconds(date) * 1000, build);
const told = (lines) =>
  lines.map(({ pricing, quantity, amount, period, parent }) => {
    const kind = parent.subscription_item_details.proration ? " prorated" : "";
    return `${quantity} ${pricing.price_details.product} ${amount} ${day(period.start)} ${day(period.end)}${kind}`;
  });
const billed = (date, of) => told(on(date, () => kit.invoice(of)).lines.data);
const april = (prices, fields) => on("2027-04-01", () => kit.subscription(prices, fields));
const CLASSIC = { billing_mode: { type: "classic" } };
const YEARLY = kit.price("price_year", { interval: "year", amount: 36_600 });
const TEAM = kit.price("price_team", { amount: 4000 });
const creditedBy = ({ parent }) => parent.subscription_item_details.proration_details.credited_items;

describe("an invoice", () => {
  it("pays for the period that it is made in, by the calendar from the anchor", () => {
    const monthly = on("2027-01-31", () => kit.subscription("price_pro"));
    expect(["2027-01-31", "2027-02-28", "2027-04-02"].flatMap((date) => billed(date, monthly))).toEqual([
      "1 prod_pro 1000 2027-01-31 2027-02-28",
      "1 prod_pro 1000 2027-02-28 2027-03-31",
      "1 prod_pro 1000 2027-03-31 2027-04-30",
    ]);
  });

  it("takes each item's interval, amount and product from its price", () => {
    const quarterly = kit.price("price_q", { intervalCount: 3, amount: 2500, product: "prod_seat" });
    expect(billed("2027-04-01", april([[quarterly, 2], kit.price("price_y", { interval: "year" })]))).toEqual([
      "2 prod_seat 5000 2027-04-01 2027-07-01",
      "1 prod_y 1000 2027-04-01 2028-04-01",
    ]);
  });

  it("pays for a renewal's period, even ahead of the clock", () => {
    expect(billed("2027-04-01", kit.renewal(april({ price_pro: 3 })))).toEqual([
      "3 prod_pro 3000 2027-05-01 2027-06-01",
    ]);
  });

  it("is of zero during a trial, whose end starts the first paid month", () => {
    const trial = on("2027-04-01", () => kit.trial("price_pro", { days: 7 }));
    expect([trial.status, day(trial.trial_end)]).toEqual(["trialing", "2027-04-08"]);
    expect(billed("2027-04-01", trial)).toEqual(["1 prod_pro 0 2027-04-01 2027-04-08"]);
    for (const date of ["2027-04-01", "2027-04-08"]) {
      expect(billed(date, kit.renewal(trial))).toEqual(["1 prod_pro 1000 2027-04-08 2027-05-08"]);
    }
  });

  it.each([
    [400, { amount_paid: 600, starting_balance: -400, ending_balance: 0 }],
    [1500, { amount_paid: 0, starting_balance: -1500, ending_balance: -500 }],
  ])("is paid first from a customer's balance of %i", (fromBalance, amounts) => {
    expect(kit.invoice(april("price_pro"), { fromBalance })).toMatchObject({ total: 1000, status: "paid", ...amounts });
  });

  it("shows a coupon beside its line's amount", () => {
    const lines = [kit.invoiceLine("price_pro", { discount: 100 }), kit.invoiceLine("price_pro", { amount: 300 })];
    const bill = kit.invoice(april("price_pro"), { lines });
    const coupon = [{ amount: 100, discount: bill.discounts[0] }];
    expect(bill).toMatchObject({ subtotal: 1300, total: 1200, amount_paid: 1200, total_discount_amounts: coupon });
    expect(bill.lines.data).toMatchObject([{ amount: 1000, discount_amounts: coupon }, { discount_amounts: [] }]);
  });

  it("can be declined, and paid later with the same lines", () => {
    const open = on("2027-04-01", () => kit.declinedInvoice(april("price_pro"), { fromBalance: 400 }));
    expect(open).toMatchObject({ status: "open", amount_paid: 0, amount_remaining: 600, attempt_count: 1 });
    const paid = on("2027-04-05", () => kit.latePayment(open));
    expect(paid).toMatchObject({ id: open.id, lines: open.lines, status: "paid", amount_paid: 600 });
    expect(Object.values(paid.status_transitions).map(day)).toEqual(["2027-04-01", "2027-04-05"]);
  });
});

describe("a plan change", () => {
  const change = (from, to, options) => on("2027-04-16", () => kit.planChange(from, to, options));
  const firstInvoice = (of, fields) => on("2027-04-01", () => kit.invoice(of, fields));

  it("prorates only the items that change, with their whole quantities", () => {
    const { lines, previous_attributes } = change(april({ price_pro: 1, price_seat: 3 }), {
      price_pro: 1,
      price_seat: 5,
    });
    expect(told(lines)).toEqual([
      "3 prod_seat -1500 2027-04-16 2027-05-01 prorated",
      "5 prod_seat 2500 2027-04-16 2027-05-01 prorated",
    ]);
    const { data } = kit.stripeEvent("customer.subscription.updated", {}, { previous_attributes });
    expect(data.previous_attributes.items.data.map(({ quantity }) => quantity)).toEqual([1, 3]);
  });

  it("keeps the anchor and the item for another interval, and bills two prorations", () => {
    const monthly = april("price_pro");
    const { lines, subscription } = change(monthly, YEARLY);
    expect(told(lines)).toEqual([
      "1 prod_pro -500 2027-04-16 2027-05-01 prorated",
      "1 prod_year 35100 2027-04-16 2028-04-01 prorated",
    ]);
    expect(subscription.items.data[0].id).toBe(monthly.items.data[0].id);
    expect(billed("2028-04-01", subscription)).toEqual(["1 prod_year 36600 2028-04-01 2029-04-01"]);
  });

  it("starts a new period for another interval in classic mode", () => {
    const { lines, subscription } = change(april("price_pro", CLASSIC), YEARLY);
    expect(told(lines)).toEqual([
      "1 prod_pro -500 2027-04-16 2027-05-01 prorated",
      "1 prod_year 36600 2027-04-16 2028-04-16",
    ]);
    expect(billed("2028-04-16", subscription)).toEqual(["1 prod_year 36600 2028-04-16 2029-04-16"]);
  });

  it.each([
    ["flexible", {}, "1 prod_pro -333 2027-04-21 2027-05-01 prorated"],
    ["classic", CLASSIC, "1 prod_team -1333 2027-04-21 2027-05-01 prorated"],
  ])("after an upgrade that was never billed, hands back as %s mode does", (_, fields, unused) => {
    const pro = april("price_pro", fields);
    const first = firstInvoice(pro);
    const team = change(pro, TEAM).subscription;
    const { lines } = kit.planChange(team, "price_pro", { at: seconds("2027-04-21"), billed: [first] });
    expect(told(lines)).toEqual([unused, "1 prod_pro 333 2027-04-21 2027-05-01 prorated"]);
    expect(lines.map(creditedBy)).toEqual([{ invoice: first.id, invoice_line_items: [first.lines.data[0].id] }, null]);
  });

  it("hands back each line once", () => {
    const pro = april("price_pro");
    const billed = [firstInvoice(pro)];
    const up = change(pro, TEAM, { billed });
    billed.push(kit.invoice(up.subscription, { lines: up.lines }));
    const { lines } = kit.planChange(up.subscription, "price_pro", { at: seconds("2027-04-21"), billed });
    expect(lines.map(({ amount }) => amount)).toEqual([-1333, 333]);
    expect(creditedBy(lines[0])).toEqual({ invoice: billed[1].id, invoice_line_items: [up.lines[1].id] });
  });

  it.each([
    [500, -250],
    [1000, 0],
  ])("hands a line back at what it cost under a coupon of %i", (discount, amount) => {
    const pro = april("price_pro");
    const billed = [firstInvoice(pro, { lines: [kit.invoiceLine("price_pro", { discount })] })];
    expect(change(pro, TEAM, { billed }).lines[0].amount).toBe(amount);
  });

  it("names its subscription on an invoice that has none", () => {
    const pro = april("price_pro");
    const { parent, lines } = kit.invoice(null, { lines: change(pro, TEAM).lines });
    expect(parent).toBeNull();
    expect(lines.data.map((line) => line.parent.subscription_item_details.subscription)).toEqual([pro.id, pro.id]);
  });

  it("prorates nothing during a trial", () => {
    const { lines } = change(
      on("2027-04-10", () => kit.trial("price_pro")),
      "price_team",
    );
    expect(told(lines)).toEqual(["1 prod_team 0 2027-04-10 2027-04-24"]);
  });

  it("is refused before the subscription's period", () => {
    expect(() => change(kit.renewal(april("price_pro")), "price_team")).toThrow("advance the clock");
  });
});

it.each([
  ["flexible", {}, false],
  ["classic", CLASSIC, true],
])("schedules a cancellation for the end of the running period, as the portal does in %s mode", (_, fields, flag) => {
  const leaving = on("2027-05-10", () => kit.scheduledCancellation(april("price_pro", fields)));
  expect([leaving.status, day(leaving.cancel_at), leaving.cancel_at_period_end]).toEqual([
    "active",
    "2027-06-01",
    flag,
  ]);
});

it("splits a credit note between its refund and the balance, or lowers an open invoice", () => {
  const refund = kit.refund(kit.charge(kit.paymentIntent()), { amount: 300 });
  const [paid, open] = ["paid", "open"].map((status) => kit.invoice(april("price_pro"), { status }));
  expect(kit.creditNote(paid, { refund })).toMatchObject({
    post_payment_amount: 300,
    customer_balance_transaction: null,
  });
  expect(kit.creditNote(paid, { refund, amount: 500 })).toMatchObject({
    refunds: [{ refund: refund.id, amount_refunded: 300 }],
    customer_balance_transaction: expect.stringMatching(/^cbtxn_/),
  });
  expect(kit.creditNote(open)).toMatchObject({ type: "pre_payment", pre_payment_amount: 1000, refunds: [] });
});
