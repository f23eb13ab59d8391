import { expect, it } from "vitest";
import { stripeEvent } from "../../lib/testing/stripe-events.js";
import { invoice, invoiceLine, subscription } from "../../lib/testing/stripe-subscriptions.js";
import { DAY, HOUR, useShops } from "./shop.js";

const newShop = useShops();
const pro = { credits: { points: 500 }, every: "month", expires: { periods: 1 }, trialCredits: { points: 30 } };

it("a trial and then a paid year add up, and pass the audit, at every stage", async () => {
  const shop = await newShop({ catalog: { pro: { ...pro, prices: ["price_pro"] } } });
  const [start, end] = [shop.seconds(0), shop.seconds(7 * DAY)];
  const trial = { status: "trialing", trial_start: start, trial_end: end };
  const plan = subscription("price_pro", { ...trial, metadata: { account_id: "ann" } });
  await shop.play(stripeEvent("customer.subscription.created", plan));
  await shop.spend(10);
  await shop.expectPoints(20);

  shop.at(7 * DAY + HOUR);
  const year = { ...invoiceLine("price_pro"), period: { start: end, end: shop.seconds(372 * DAY) } };
  const bill = invoice(plan);
  await shop.play(stripeEvent("invoice.paid", { ...bill, lines: { ...bill.lines, data: [year] } }));
  expect(await shop.history()).toEqual(["bonus 30", "spend -10", "purchase 500", "expiry -20"]);
  await shop.expectPoints(500);
  shop.at(200 * DAY);
  await shop.expectPoints(500);
  shop.at(374 * DAY);
  await shop.expectPoints(0);
  expect((await shop.history()).filter((entry) => entry === "purchase 500")).toHaveLength(12);
});
