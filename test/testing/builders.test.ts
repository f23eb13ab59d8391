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
const april = (prices) => on("2027-04-01", () => kit.subscription(prices));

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
});

describe("a plan change", () => {
  const change = (from, to) => on("2027-04-16", () => kit.planChange(from, to));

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

  it("starts a new period for another interval", () => {
    const { lines, subscription } = change(
      april("price_pro"),
      kit.price("price_year", { interval: "year", amount: 9000 }),
    );
    expect(told(lines)).toEqual([
      "1 prod_pro -500 2027-04-16 2027-05-01 prorated",
      "1 prod_year 9000 2027-04-16 2028-04-16",
    ]);
    expect(billed("2028-04-16", subscription)).toEqual(["1 prod_year 9000 2028-04-16 2029-04-16"]);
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

it("schedules a cancellation for the end of the period that is running", () => {
  const leaving = on("2027-05-10", () => kit.scheduledCancellation(april("price_pro")));
  expect([leaving.status, day(leaving.cancel_at)]).toEqual(["active", "2027-06-01"]);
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
