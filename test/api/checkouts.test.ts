import { describe, expect, it } from "vitest";
import { requestCorrection } from "../../lib/operations/requests.js";
import { checkoutSession, paymentIntent, stripeEvent } from "../../lib/testing/stripe-events.js";
import { useWorlds } from "../world.js";
import { DAY_MS, ORDER, openShop, outcome, SIGNUP } from "./stripe-checkout.js";

const newWorld = useWorlds();
const shop = (options) => openShop(newWorld, options);
const LABELS = { order_id: "order_1", account_id: "ann", sku: "pack-100", quantity: "1" };

describe("one order", () => {
  it("gets the same Session at a second click, and for twenty at once", async () => {
    const { stripe, buy } = await shop();
    const answers = [...(await Promise.all(Array.from({ length: 20 }, () => buy()))), await buy()];
    const [{ id, url, expires_at }, ...others] = stripe.sessions();
    expect(others).toEqual([]);
    const expiresAt = new Date(expires_at * 1000).toISOString();
    for (const { body } of answers) expect(body).toEqual({ id, url, clientSecret: null, expiresAt, pending: null });
  });

  it("is the same whatever the order of its fields, its nulls and its expires_at", async () => {
    const { stripe, buy } = await shop();
    const inAnHour = Math.floor(Date.now() / 1000) + 3600;
    const first = await buy({ session: { locale: "ja", metadata: { a: "1", b: "2" }, expires_at: inAnHour } });
    const session = { expires_at: inAnHour + 5, customer: null, metadata: { b: "2", a: "1" }, locale: "ja" };
    expect((await buy({ quantity: null, sku: " pack-100\n", session })).body).toEqual(first.body);
    expect(stripe.sessions().map(({ expires_at }) => expires_at)).toEqual([inAnHour]);
  });

  it("shares no key with another order, or with the same order of another deployment", async () => {
    const { stripe, buy } = await shop();
    const other = await newWorld({ stripeBase: stripe.url });
    await Promise.all([buy(), buy({ orderId: "注文 #1/?" }), other.api("POST", "/v1/checkouts", { body: ORDER })]);
    expect(stripe.payable()).toHaveLength(3);
  });

  it.each([{ quantity: 2 }, { account: "bob" }, { session: { locale: "ja" } }, SIGNUP])(
    "cannot change to %j until its Session has expired",
    async (change) => {
      const { stripe, buy } = await shop();
      const { id } = (await buy()).body;
      expect(await buy(change)).toMatchObject({
        status: 409,
        body: { error: { code: "order_changed", objectId: id } },
      });
      stripe.expire(id);
      expect([(await buy(change)).body.id]).toEqual(stripe.payable());
    },
  );

  it("goes to one of two tabs with different contents", async () => {
    const { stripe, buy } = await shop();
    const race = () => Promise.all([buy(), buy({ quantity: 2 })]);
    await race();
    expect((await race()).map(outcome).sort()).toEqual(["409 order_changed", "ok"]);
    expect(stripe.sessions()).toHaveLength(1);
  });

  it("gets one new Session when its first has expired, with no webhook to say so", async () => {
    const { world, stripe, buy } = await shop();
    await buy();
    world.advance(DAY_MS);
    const answers = await Promise.all([buy(), buy(), buy(), buy()]);
    expect([...new Set(answers.map(({ body }) => body.id))]).toEqual(stripe.payable());
    expect(stripe.sessions().map(({ status }) => status)).toEqual(["expired", "open"]);
  });

  it("keeps its open Session while the buyer is at a 3D Secure prompt", async () => {
    const { world, stripe, buy } = await shop();
    const { id } = (await buy()).body;
    const intent = stripe.keep(paymentIntent({ status: "requires_payment_method", metadata: LABELS }));
    await world.play(stripeEvent("payment_intent.payment_failed", intent));
    intent.status = "requires_action";
    stripe.get(id).payment_intent = intent.id;
    expect((await buy()).body.id).toBe(id);
  });
});

describe("a paid order", () => {
  it.each([
    ["a sale", {}, 100],
    ["a subscription", SIGNUP, 500],
  ])("is refused, and granted, though no webhook has come: %s", async (_, order, points) => {
    const { world, stripe, buy } = await shop();
    stripe.complete((await buy(order)).body.id);
    world.advance(2 * DAY_MS);
    expect(outcome(await buy(order))).toBe("409 order_paid");
    expect((await world.account("ann")).balances).toEqual({ points });
    stripe.outage = [500, "Down."];
    expect(outcome(await buy({ quantity: 2 }))).toBe("409 order_paid");
    expect(stripe.sessions()).toHaveLength(1);
  });

  it("is refused when it was paid outside this route, even beside an open Session", async () => {
    const { world, buy } = await shop();
    await buy();
    const intent = paymentIntent({ metadata: LABELS });
    await world.play(stripeEvent("payment_intent.succeeded", intent));
    expect((await buy()).body.error).toMatchObject({ code: "order_paid", objectId: intent.id });
  });

  it("can be bought once a forged payment of it has been voided", async () => {
    const { world, buy } = await shop();
    const intent = paymentIntent({ metadata: LABELS });
    await world.play(stripeEvent("payment_intent.succeeded", intent));
    const facts = { voided: { value: true, stamp: 1, isAlone: true } };
    await requestCorrection(world.app, "void", { kind: "payment", id: intent.id, facts });
    await world.drain();
    expect(outcome(await buy())).toBe("ok");
  });
});

describe("a payment that takes days", () => {
  it.each([
    ["requires_action", "409 payment_pending"],
    ["processing", "409 payment_pending"],
    ["requires_capture", "409 payment_pending"],
    ["a_status_of_the_future", "409 payment_pending"],
    ["succeeded", "409 order_paid"],
    ["requires_payment_method", "ok"],
    ["canceled", "ok"],
  ])("that is now %s gives %s, whether or not it began here", async (status, expected) => {
    const { world, stripe, buy } = await shop();
    const { intent } = stripe.complete((await buy()).body.id, { paid: false });
    const metadata = { ...LABELS, order_id: "order_2" };
    const outside = stripe.keep(paymentIntent({ metadata, status: "requires_action" }));
    const session = checkoutSession({ metadata, payment_status: "unpaid", payment_intent: outside.id });
    await world.play(stripeEvent("checkout.session.completed", session));
    const both = async () => [outcome(await buy()), outcome(await buy({ orderId: "order_2" }))];
    expect(await both()).toEqual(["409 payment_pending", "409 payment_pending"]);

    world.advance(3 * DAY_MS);
    for (const each of [intent, outside]) each.status = status;
    expect(await both()).toEqual([expected, expected]);
    expect(stripe.payable()).toHaveLength(expected === "ok" ? 2 : 0);
  });

  it("frees the order when a first bank debit fails, though Stripe leaves the subscription active", async () => {
    const { world, stripe, buy } = await shop();
    const { session, subscription, invoice } = stripe.complete((await buy(SIGNUP)).body.id, { paid: false });
    subscription.latest_invoice = invoice.id;
    expect(outcome(await buy(SIGNUP))).toBe("409 payment_pending");
    invoice.status = "void";
    await world.play(stripeEvent("checkout.session.async_payment_failed", session));
    const { id } = (await buy(SIGNUP)).body;
    expect([subscription.status, id, (await buy(SIGNUP)).body.id]).toEqual(["active", ...stripe.payable(), id]);
  });

  it("holds the order if that subscription has gone on to bill again, until it is cancelled", async () => {
    const { stripe, buy } = await shop();
    const { subscription, invoice } = stripe.complete((await buy(SIGNUP)).body.id, { paid: false });
    invoice.status = "void";
    subscription.latest_invoice = "in_renewal";
    expect(outcome(await buy(SIGNUP))).toBe("409 payment_pending");
    subscription.status = "canceled";
    expect([(await buy(SIGNUP)).body.id]).toEqual(stripe.payable());
  });
});

describe("a refusal by Stripe", () => {
  it.each([
    [{ colour: "red" }, "colour: Received unknown parameter"],
    [{ line_items: [{ price: "price_missing", quantity: 1 }] }, "line_items[0][price]: No such price"],
  ])("of %j comes back with its reason, and the order can be corrected at once", async (session, reason) => {
    const { world, stripe, buy } = await shop();
    const { status, body } = await buy({ session });
    expect([status, body.error]).toEqual([400, { code: "stripe_refused", message: expect.stringContaining(reason) }]);
    expect([(await buy()).body.id]).toEqual(stripe.payable());
    expect(JSON.stringify(world.logs)).not.toMatch(/colour|price_missing/);
  });
});

describe("the API key", () => {
  it.each([
    [{ stripeBase: undefined }, undefined, "no_api_key", /no Stripe API key/],
    [{ stripeKey: "rk_live_tests" }, undefined, "bad_api_key", /live key/],
    [{}, [401, "Invalid API Key provided: rk_test_***ests"], "bad_api_key", /mistyped, expired or revoked/],
    [{}, [403, "It needs rak_checkout_session_write."], "bad_api_key", /permission rak_checkout_session_write/],
  ])("has its fault named: %j %j", async (options, outage, code, message) => {
    const { world, stripe, buy } = await shop(options);
    stripe.outage = outage;
    for (const { status, body } of [await buy(), await world.api("POST", "/v1/checkouts/cs_test_1/sync")])
      expect([status, body.error]).toEqual([501, { code, message: expect.stringMatching(message) }]);
  });

  it("of another Stripe account does not make the order's Session count as gone", async () => {
    const [here, there] = [await shop(), await shop()];
    await here.buy();
    here.world.app.stripe = there.world.app.stripe;
    expect(outcome(await here.buy())).toBe("501 bad_api_key");
    expect(there.stripe.posts).toEqual([]);
  });
});

it("stores and logs no parameter, URL or client secret", async () => {
  const { world, buy } = await shop();
  const session = { customer_email: "ann@example.com", ui_mode: "embedded_page" };
  const answers = [await buy({ session }), await buy({ session }), await buy({ orderId: "order_2" })];
  expect(answers[0].body).toMatchObject({ url: null, clientSecret: `${answers[0].body.id}_secret_1` });
  expect(answers[1].body).toEqual(answers[0].body);
  expect(await world.items("checkout#")).toHaveLength(2);
  expect(JSON.stringify([await world.items(), world.logs])).not.toMatch(/example\.com|_secret_/);
});
