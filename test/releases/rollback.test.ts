import { SendMessageCommand } from "@aws-sdk/client-sqs";
import { expect, it } from "vitest";
import { sweepPass } from "../../lib/sweeper/pass.js";
import { planChange } from "../../lib/testing/stripe-changes.js";
import { charge, checkoutSession, paymentIntent, refund, stripeEvent } from "../../lib/testing/stripe-events.js";
import { invoice, invoicePayment, subscription } from "../../lib/testing/stripe-subscriptions.js";
import { creditNote } from "../../lib/testing/stripe-write-offs.js";
import { pointsOf, putItems, useShops } from "./frozen.js";
import { watchFormats } from "./rollback.js";

const shops = useShops();

async function playOrdinaryTraffic(world, account) {
  const intent = paymentIntent();
  const sale = { client_reference_id: account, payment_intent: intent.id, metadata: { sku: "pack-100" } };
  await world.play(
    stripeEvent("checkout.session.completed", checkoutSession(sale)),
    stripeEvent("payment_intent.succeeded", intent),
    stripeEvent("refund.created", refund(charge(intent), { amount: 500 })),
  );

  const plan = subscription("price_pro");
  await world.api("PUT", `/v1/accounts/${account}/customers/${plan.customer}`);
  await world.play(stripeEvent("customer.subscription.created", plan));
  for (const bill of [invoice(plan, { billing_reason: "subscription_create" }), invoice(plan)])
    await world.play(
      stripeEvent("invoice.paid", bill),
      stripeEvent("invoice_payment.paid", invoicePayment(bill, paymentIntent())),
    );
  await world.play(
    stripeEvent("customer.subscription.deleted", { ...plan, status: "canceled" }, { created: plan.created + 1 }),
  );

  const post = (route, body) =>
    world.api("POST", `/v1/accounts/${account}/${route}`, { body, headers: { "idempotency-key": route } });
  await post("spend", { unit: "points", amount: 30 });
  await post("adjust", { unit: "points", amount: 5, reason: "goodwill" });
  await sweepPass(world.app);
  await world.send();
}

it.each([
  // Half of the pack and of its bonus, two months, the spend and the adjustment.
  ["empty", 60 + 1000 - 30 + 5],
  // She has had her bonus.
  ["upgraded", 165 + 50 + 1000 - 30 + 5],
])("ordinary traffic writes only format 1, in a shop that is %s", async (start, points) => {
  const world = await shops[start]();
  const newerFormats = watchFormats(world);
  await playOrdinaryTraffic(world, "ann");

  expect(await pointsOf(world, "ann")).toEqual([points]);
  const told = new Set(world.seen.map(({ body }) => JSON.parse(body).type));
  expect(told).toEqual(new Set(["purchase.paid", "purchase.reversed", "subscription.changed"]));
  expect(await newerFormats()).toEqual([]);
});

it("a plan change or a credit note raises the format of its own invoice, and of nothing else", async () => {
  const world = await shops.empty();
  const newerFormats = watchFormats(world);
  const plan = subscription("price_pro", { metadata: { account_id: "ann" } });
  const change = planChange(plan, { price_pro: 2 }, { at: plan.created });
  const [first, prorated, noted] = [invoice(plan), invoice(plan, { lines: change.lines }), invoice(plan)];
  await world.play(
    stripeEvent("customer.subscription.created", plan),
    ...[first, prorated, noted].map((bill) => stripeEvent("invoice.paid", bill)),
    stripeEvent("credit_note.created", creditNote(noted)),
  );
  const raised = [prorated, noted].map(({ id }) => `invoice#${id} - has format 2`);
  expect((await newerFormats()).toSorted()).toEqual(raised.toSorted());
});

it("the watch sees an item or a message of another format", async () => {
  const world = await shops.empty();
  const newerFormats = watchFormats(world);
  await putItems(world, [{ pk: "account#ann", sk: "-", v: 2 }]);
  for (const { client, url } of [world.app.queue, world.app.outboxQueue]) {
    const ids = { MessageGroupId: "group", MessageDeduplicationId: "id" };
    await client.send(new SendMessageCommand({ QueueUrl: url, MessageBody: '{"v":2}', ...ids }));
  }
  expect(await newerFormats()).toEqual(["account#ann - has format 2", '{"v":2}', '{"v":2}']);
});
