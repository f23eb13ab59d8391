import { expect, it } from "vitest";
import { settingsOf } from "../../../lib/config/settings.js";
import { invoice, invoicePayment } from "../../../lib/testing/stripe-subscriptions.js";
import { voidInvoice } from "../../../lib/testing/stripe-write-offs.js";
import { at, DAY, START, sale } from "../../stories/cast.js";
import { HALFWAY, PRO, remaining, subscriber } from "../../stories/plans.js";
import { legacyEvents } from "../../stripe-legacy.js";
import { Shop } from "./shop.js";

// Histories that once ended wrongly in one order of arrival.

const catalog = {
  pack: { credits: { points: 100 } },
  pass: { credits: { points: 100 }, expires: { days: 1 } },
  pro: {
    prices: ["price_pro"],
    entitlements: ["pro"],
    credits: { points: 500 },
    expires: { periods: 1 },
    trialCredits: { points: 30 },
  },
};

/** Each step comes at its own time or, if it is late, straight after the one before. */
async function shopAfter(steps) {
  const shop = new Shop(settingsOf({ catalog }));
  for (const step of steps) {
    shop.nowMs = Math.max(shop.nowMs, (step.created ?? 0) * 1000);
    await shop.take(step);
  }
  return shop;
}

async function pointsOn(day, steps) {
  const { balances } = (await shopAfter(steps)).wallet("ann").read((START + day * DAY) * 1000);
  return balances.get("points");
}

const spend = { account: "ann", spend: 20 };
const link = { customer: "cus_1", account: "ann" };

it("does not take spent credits again when an earlier witness moves a pass's expiry into the past", async () => {
  const pass = sale({ metadata: { sku: "pass", account_id: "ann" } });
  const steps = [pass.ofSession("completed", 1.5 * DAY), spend, pass.succeeded];
  expect(await pointsOn(5, steps)).toBe(0);
});

it("lets all of a pass expire, though a worse witness first called it a pack", async () => {
  const session = { metadata: { sku: "pass", account_id: "ann" } };
  const pass = sale({ metadata: { sku: "pack", account_id: "ann" }, session });
  expect(await pointsOn(0, [pass.succeeded, pass.completed])).toBe(100);
  expect(await pointsOn(5, [pass.succeeded, pass.completed])).toBe(0);
});

it("grants an order that lost its owner with one of its payments, once its customer is linked", async () => {
  const stays = sale({ metadata: { sku: "pack", order_id: "o1" }, customer: "cus_1" });
  const metadata = { sku: "pack", order_id: "o1", account_id: "bo" };
  const leaves = sale({ n: 2, metadata, session: { metadata: { order_id: "o2" } } });
  expect(await pointsOn(1, [leaves.succeeded, stays.succeeded, leaves.completed, link])).toBe(100);
});

it("grants the second of two invoices that one payment paid, once its customer is linked", async () => {
  const { intent } = sale({ amount: 2000 });
  const [first, second] = [{ account_id: "bo" }, {}].map((owner, n) => {
    const bill = invoice(null, { id: `in_${n}`, customer: "cus_1", metadata: { sku: "pack", ...owner } });
    return [at(0, "invoice.paid", bill), at(0, "invoice_payment.paid", invoicePayment(bill, intent))];
  });
  expect(await pointsOn(1, [...second, ...first, link])).toBe(100);
});

it("gives access after a failed first debit and a free month, once the customer is linked", async () => {
  const unowned = subscriber({ metadata: {} });
  const voided = at(1, "invoice.voided", voidInvoice(unowned.objectOn(PRO)));
  const { paid } = unowned.bill(2, DAY, [{ ...PRO, amount: 0 }]);
  const { subscriptions } = await shopAfter([unowned.created(PRO), voided, paid, link]);
  expect(subscriptions.get("sub_1")).toMatchObject({ account: "ann", entitlements: ["pro"] });
});

it("shares a refund between two invoices of one payment, though the older shapes give no amounts", async () => {
  const payment = sale({ amount: 2000 });
  const paid = [0, 1].flatMap((n) => {
    const fields = { id: `in_${n}`, total: 1000, amount_paid: 1000, metadata: { sku: "pack", account_id: "ann" } };
    const bill = invoice(null, fields);
    return [at(0, "invoice.paid", bill), at(0, "invoice_payment.paid", invoicePayment(bill, payment.intent))];
  });
  expect(await pointsOn(1, legacyEvents([...paid, payment.succeeded, payment.refund(9, 1000)]))).toBe(100);
});

it("tells of an order's failure once the payment that seemed to settle it turns out to be another's", async () => {
  const metadata = { sku: "pack", order_id: "o1", account_id: "ann" };
  const leaves = sale({ n: 2, metadata, session: { metadata: { order_id: "o2" } } });
  const failed = sale({ metadata }).ofSession("async_payment_failed", 0, { payment_status: "unpaid" });
  const { notices } = await shopAfter([leaves.succeeded, failed, leaves.completed]);
  expect(notices.filter(({ type }) => type === "purchase.failed")).toMatchObject([{ data: { purchaseId: "pi_1" } }]);
});

it("announces a refunded plan change, though its price's interval comes last", async () => {
  const plan = subscriber();
  const bill = plan.bill(1, HALFWAY, [remaining(PRO, HALFWAY)]);
  const { notices } = await shopAfter([bill.refund(9, 1500), bill.link, bill.paid, plan.created(PRO)]);
  expect(notices.filter(({ type }) => type === "purchase.paid")).toMatchObject([{ data: { status: "refunded" } }]);
});
