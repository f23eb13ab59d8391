import { describe, expect, it } from "vitest";
import { pinDeployment } from "../../lib/aws/deployment.js";
import { checkoutSession, paymentIntent, stripeEvent } from "../../lib/testing/stripe-events.js";
import { holdCalls } from "../faults.js";
import { useWorlds } from "../world.js";
import { openShop, outcome, SIGNUP } from "./stripe-checkout.js";

const newWorld = useWorlds();
const metadata = { order_id: "order_1", account_id: "ann", sku: "pack-100" };

async function shop() {
  const opened = await openShop(newWorld);
  return { ...opened, sync: (id) => opened.world.api("POST", `/v1/checkouts/${id}/sync`) };
}

const TYPES = {
  session: "checkout.session.completed",
  intent: "payment_intent.succeeded",
  subscription: "customer.subscription.created",
  invoice: "invoice.paid",
};
const eventsOf = (objects) => Object.entries(objects).map(([name, object]) => stripeEvent(TYPES[name], object));

describe.each([
  ["a sale", {}, 100, []],
  ["a subscription", SIGNUP, 500, ["pro"]],
])("the success page of %s", (_, order, points, entitlements) => {
  async function paid() {
    const { world, stripe, buy, sync } = await shop();
    const { id } = (await buy(order)).body;
    const events = eventsOf(stripe.complete(id));
    const shows = { status: "paid", account: "ann", orderId: "order_1", sessionId: id, granted: { points } };
    return {
      world,
      stripe,
      events,
      visit: async () => expect((await sync(id)).body).toMatchObject(shows),
      async grantedOnce() {
        expect(await world.account("ann")).toMatchObject({ balances: { points }, entitlements, entryCount: 1 });
      },
    };
  }

  it("grants before the webhook, which then adds nothing", async () => {
    const { world, events, visit, grantedOnce } = await paid();
    await visit();
    await grantedOnce();
    await world.play(events);
    await visit();
    await grantedOnce();
  });

  it("grants once when the webhooks commit between its read and its write", async () => {
    const { world, events, visit, grantedOnce } = await paid();
    const gate = holdCalls(world.app.table.client, "TransactWriteItems");
    const page = visit();
    await gate.reached;
    await world.play(events);
    gate.open();
    await page;
    await grantedOnce();
  });

  it("grants once when it commits between the webhook's read and its write", async () => {
    const { world, events, visit, grantedOnce } = await paid();
    const gate = holdCalls(world.app.table.client, "TransactWriteItems");
    const webhooks = world.play(events.toReversed());
    await gate.reached;
    await visit();
    gate.open();
    await webhooks;
    await grantedOnce();
  });

  it("grants once for five tabs beside the webhooks", async () => {
    const { world, events, visit, grantedOnce } = await paid();
    await Promise.all([world.play(events), ...Array.from({ length: 5 }, visit)]);
    await grantedOnce();
  });

  it("answers from the ledger while Stripe is down, once the webhooks have come", async () => {
    const { world, stripe, events, visit } = await paid();
    stripe.outage = [503, "Down."];
    const early = await world.api("POST", `/v1/checkouts/${events[0].data.object.id}/sync`);
    expect(outcome(early)).toBe("503 stripe_unavailable");
    stripe.outage = undefined;
    await world.play(events);
    stripe.outage = [503, "Down."];
    await visit();
  });

  it("is pending, and grants no credits, while the money is on its way", async () => {
    const { world, stripe, buy, sync } = await shop();
    const { id } = (await buy(order)).body;
    stripe.complete(id, { paid: false });
    expect((await sync(id)).body).toMatchObject({ status: "pending", paidAt: null });
    expect(await world.entries("ann")).toEqual([]);
  });
});

it("answers pending for an open Session, and stores nothing, even after a declined card", async () => {
  const { world, stripe, sync } = await shop();
  const declined = stripe.keep(paymentIntent({ metadata, status: "requires_payment_method" }));
  const open = { metadata, status: "open", payment_status: "unpaid", payment_intent: declined.id };
  const { id } = stripe.keep(checkoutSession(open));
  expect((await sync(id)).body).toMatchObject({ status: "pending", sessionId: id, account: "ann", orderId: "order_1" });
  expect(await world.items()).toEqual([]);
});

it("answers expired for an expired Session", async () => {
  const { stripe, buy, sync } = await shop();
  const { id } = stripe.expire((await buy()).body.id);
  expect((await sync(id)).body.status).toBe("expired");
});

it("grants nothing for a Session that is unknown, of the other mode, or no purchase", async () => {
  const { world, stripe, sync } = await shop();
  const live = stripe.keep(checkoutSession({ metadata, livemode: true }));
  const setup = stripe.keep(checkoutSession({ metadata, mode: "setup", payment_intent: null }));
  for (const id of ["cs_test_unknown", live.id, setup.id]) expect(outcome(await sync(id))).toBe("404 not_found");
  for (const id of ["%7BCHECKOUT_SESSION_ID%7D", "pi_1"]) expect(outcome(await sync(id))).toBe("400 invalid_request");
  expect(await world.items()).toEqual([]);
});

describe("a success page's address from before the deployment's first use", () => {
  async function paidEarlier() {
    const opened = await shop();
    const { id } = (await opened.buy()).body;
    const events = eventsOf(opened.stripe.complete(id));
    await pinDeployment(opened.world.table, opened.world.app.settings, Date.now() + 3_600_000);
    return { ...opened, id, events };
  }

  it("grants nothing, since another system may have served that sale", async () => {
    const { world, sync, id } = await paidEarlier();
    expect(await sync(id)).toMatchObject({
      status: 404,
      body: { error: { message: expect.stringMatching(/first use/) } },
    });
    expect((await world.account("ann")).balances).toEqual({});
  });

  it("shows the purchase if Stripe has sent it here", async () => {
    const { world, sync, id, events } = await paidEarlier();
    await world.play(events);
    expect((await sync(id)).body).toMatchObject({ granted: { points: 100 } });
  });
});
