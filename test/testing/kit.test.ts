import { expect, test } from "vitest";
import { ordersOf } from "../../lib/testing/arrivals.js";
import { checkoutSession, inEveryOrder, paymentIntent, stripeEvent, withPaidOnce } from "../../lib/testing/index.js";
import shipped from "../../paidonce.config.js";

const catalog = { "pack-100": { credits: { points: 100 } } };
const sale = (fields) =>
  stripeEvent(
    "checkout.session.completed",
    checkoutSession({ client_reference_id: "a/b?c", metadata: { sku: "pack-100" }, ...fields }),
  );
const hasPoints = (points) => async (paidonce) =>
  expect((await paidonce.account("a/b?c")).balances).toEqual({ points });

test("the shipped configuration gives one bonus an account and one receipt a purchase", async () => {
  await inEveryOrder(shipped, [sale(), sale()], async (paidonce) => {
    await hasPoints(220)(paidonce);
    expect((await paidonce.jobs()).map(({ job }) => job)).toEqual(["receipt", "receipt"]);
  });
});

test("a key that is made of the event id is caught, unless twins are turned off", async () => {
  const byEventId = ({ id }) => ({ type: "credit", key: id, account: "a/b?c", unit: "points", amount: 1 });
  const config = { catalog, handlers: { "checkout.session.completed": byEventId } };
  await expect(inEveryOrder(config, [sale()], hasPoints(101))).rejects.toThrow(
    "arrived in the order 1 (checkout.session.completed)",
  );
  await inEveryOrder(config, [sale()], hasPoints(101), { twins: false });
});

test("a rule that depends on the order of arrival is caught, and the order is named", async () => {
  const first = (amount) => () => ({ type: "credit", key: "first", account: "a/b?c", unit: "points", amount });
  const config = {
    catalog,
    handlers: { "checkout.session.completed": first(1), "payment_intent.succeeded": first(2) },
  };
  const events = [sale(), stripeEvent("payment_intent.succeeded", paymentIntent())];
  await expect(inEveryOrder(config, events, hasPoints(101))).rejects.toThrow(
    "in the order 2 (payment_intent.succeeded), 1",
  );
});

test("a handler's own error reaches the test", async () => {
  const handlers = { "purchase.paid": ({ data }) => data.nothing.here };
  await expect(withPaidOnce({ catalog, handlers }, (paidonce) => paidonce.deliver(sale()))).rejects.toThrow(
    /handler threw TypeError.*reading 'here'/,
  );
});

test("a deployment can be set up first, and shows entries, purchases and notifications", async () => {
  const event = sale({ client_reference_id: null, customer: "cus_1" });
  const before = (paidonce) => paidonce.api("PUT", "/v1/accounts/linked/customers/cus_1");
  const config = { catalog, notify: { app: { url: "https://example.com/hooks" } } };
  const check = async (paidonce) => {
    expect(await paidonce.entries("linked")).toMatchObject([{ amount: 100 }]);
    expect(await paidonce.purchase(event.data.object.id)).toMatchObject({ status: "paid", account: "linked" });
    expect(await paidonce.purchase("unknown")).toBeUndefined();
    expect(await paidonce.notifications()).toMatchObject([{ destination: "app", type: "purchase.paid" }]);
  };
  await inEveryOrder(config, [event], check, { before });
});

test.each([
  [1, 1],
  [4, 24],
  [9, 24],
])("%i events arrive in %i different orders", (count, orders) => {
  expect(new Set(ordersOf(count).map(String)).size).toBe(orders);
  for (const order of ordersOf(count)) expect(order.toSorted()).toEqual([...Array(count).keys()]);
});
