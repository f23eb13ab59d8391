import { CreateTableCommand } from "@aws-sdk/client-dynamodb";
import { PutSecretValueCommand } from "@aws-sdk/client-secrets-manager";
import { DeleteCommand, GetCommand, PutCommand } from "@aws-sdk/lib-dynamodb";
import { expect } from "vitest";
import { readDeployment } from "../../lib/aws/deployment.js";
import { itemKey } from "../../lib/aws/keys.js";
import { readEntries } from "../../lib/ledger/entries.js";
import {
  charge,
  checkoutSession,
  paymentIntent,
  refund,
  signatureFor,
  stripeEvent,
} from "../../lib/testing/stripe-events.js";
import { invoice, subscription, subscriptionSession } from "../../lib/testing/stripe-subscriptions.js";
import { depthOf, loseMessage, MINUTE_MS, sale } from "../inbox/sale.js";
import { thinEvent } from "../stripe-thin.js";
import { httpRequest } from "../world.js";
import { STRIPE_ADDRESSES } from "./outside.js";

const SECRETS = {
  WebhookSecretArn: "whsec_rehearsal",
  StripeKeyArn: "rk_test_rehearsal",
  ApiTokenArn: "token-of-the-rehearsal",
  ReadTokenArn: "read-token-of-the-rehearsal",
  SpendTokenArn: "spend-token-of-the-rehearsal",
  NotifySecretArn: "a".repeat(48),
};

/** Does what the guide to deploying asks of an operator, and returns what Stripe and the app can then do. */
export async function openStage(deployment, outside) {
  const { clients, output } = deployment;
  for (const [key, SecretString] of Object.entries(SECRETS)) {
    await clients.secrets.send(new PutSecretValueCommand({ SecretId: output(key), SecretString }));
  }
  const keys = {
    KeySchema: [{ AttributeName: "id", KeyType: "HASH" }],
    AttributeDefinitions: [{ AttributeName: "id", AttributeType: "S" }],
  };
  await clients.dynamo.send(new CreateTableCommand({ TableName: "shop", BillingMode: "PAY_PER_REQUEST", ...keys }));

  async function send(method, path, body, headers) {
    const response = await fetch(deployment.url + path, { method, body, headers });
    return { status: response.status, ...(await response.json()) };
  }
  const stage = {
    deployment,
    outside,
    deliver(event) {
      const body = JSON.stringify(event, null, 2);
      const signature = signatureFor(body, SECRETS.WebhookSecretArn, Math.floor(deployment.now() / 1000));
      return send("POST", "/webhook", body, { "stripe-signature": signature });
    },
    async play(...events) {
      for (const event of events) {
        expect(await stage.deliver(event)).toMatchObject({ status: 200 });
        await deployment.drain();
      }
    },
    api(method, path, body, token = "ApiTokenArn") {
      const headers = { authorization: `Bearer ${SECRETS[token]}`, "idempotency-key": crypto.randomUUID() };
      return send(method, `/v1${path}`, JSON.stringify(body), headers);
    },
    account: (id) => stage.api("GET", `/accounts/-?id=${encodeURIComponent(id)}`),
    points: async (id) => (await stage.account(id)).balances.points,
    event: ({ id }) => stage.api("GET", `/events/${id}`),
    queue: (key) => ({ client: clients.sqs, url: output(key) }),
    shopItem: async (id) => (await clients.dynamo.send(new GetCommand({ TableName: "shop", Key: { id } }))).Item,
    receipts: (id) => outside.taken["/receipt"].filter(({ account }) => account === id).length,
    notices: (id) => outside.taken["/notify"].filter(({ data }) => data.account === id).length,
  };
  return stage;
}

const saleTo = (account, more) => sale({ client_reference_id: account, ...more });

/** In order. Each has accounts of its own. */
export const SCENES = {
  async "any function can be the first to use the table"({ deployment }) {
    const table = { client: deployment.clients.dynamo, name: deployment.output("TableName") };
    for (const { id } of deployment.stack.all("AWS::Lambda::Function")) {
      await table.client.send(new DeleteCommand({ TableName: table.name, Key: itemKey("deployment") }));
      await deployment.invoke(id, { ...httpRequest("GET", "/health"), Records: [] });
      expect(await readDeployment(table), id).toMatchObject({ mode: "test" });
    }
  },

  async "a sale that is delivered three times takes effect once, with all of its handler's effects"(stage) {
    const [account, { dynamo }] = ["山田 😀", stage.deployment.clients];
    await dynamo.send(new PutCommand({ TableName: "shop", Item: { id: `cart:${account}` } }));
    const event = saleTo(account);
    const answers = await Promise.all([stage.deliver(event), stage.deliver(event)]);
    expect(answers.map(({ result }) => result).sort()).toEqual(["accepted", "duplicate"]);
    await stage.play(event);
    expect([await stage.points(account), stage.receipts(account), stage.notices(account)]).toEqual([100, 1, 1]);
    expect(await stage.shopItem(event.data.object.payment_intent)).toMatchObject({ account });
    expect(await stage.shopItem(`buyer:${account}`)).toMatchObject({ purchases: 1 });
    expect(await stage.shopItem(`cart:${account}`)).toBeUndefined();
  },

  async "a refund that comes as a thin event is read from Stripe, and takes credits back"(stage) {
    const intent = paymentIntent({ metadata: { account_id: "ann", sku: "pack-100" } });
    const half = refund(charge(intent), { amount: 500 });
    stage.outside.objects.set(half.id, half);
    await stage.play(stripeEvent("payment_intent.succeeded", intent), thinEvent(stripeEvent("refund.created", half)));
    expect(await stage.points("ann")).toBe(50);
  },

  async "the app adjusts, spends, reads and marks keys"({ api }) {
    await api("POST", "/accounts/-/adjust?id=bea", { unit: "points", amount: 10, reason: "a gift" });
    const spend = () => api("POST", "/accounts/-/spend?id=bea", { unit: "points", amount: 7 });
    expect([(await spend()).status, (await spend()).status]).toEqual([200, 402]);
    expect((await api("GET", "/accounts/-/entries?id=bea")).data.map(({ amount }) => amount).sort()).toEqual([-7, 10]);
    expect(await api("POST", "/keys", { keys: ["receipt:pi_old"] })).toMatchObject({ marked: 1 });
  },

  async "each token of the stack's has its own rights"({ api }) {
    const points = { unit: "points", amount: 1 };
    const statuses = async (token) => [
      (await api("GET", "/accounts/-?id=bea", undefined, token)).status,
      (await api("POST", "/accounts/-/spend?id=bea", points, token)).status,
      (await api("POST", "/accounts/-/adjust?id=bea", { ...points, reason: "a gift" }, token)).status,
    ];
    expect(await statuses("ReadTokenArn")).toEqual([200, 403, 403]);
    expect(await statuses("SpendTokenArn")).toEqual([200, 200, 403]);
  },

  async "a sale waits for its owner, and a link wakes it"(stage) {
    const event = saleTo(null, { customer: "cus_cal" });
    await stage.play(event);
    expect(await stage.event(event)).toMatchObject({ state: "waiting", waitingFor: "account" });
    await stage.api("PUT", "/accounts/-/customers/cus_cal?id=cal");
    await stage.deployment.drain();
    expect(await stage.points("cal")).toBe(100);
    expect(await stage.api("DELETE", "/accounts/-/customers/cus_cal?id=cal")).toMatchObject({ linked: false });
  },

  async "a subscription's events wait for its Session, and its end takes the entitlement away"(stage) {
    const plan = subscription("price_pro");
    const first = invoice(plan);
    const paid = stripeEvent("invoice.paid", first);
    await stage.play(stripeEvent("customer.subscription.created", plan), paid);
    expect(await stage.event(paid)).toMatchObject({ state: "waiting" });
    await stage.play(
      stripeEvent("checkout.session.completed", subscriptionSession(plan, first, { client_reference_id: "dee" })),
    );
    expect(await stage.event(paid)).toMatchObject({ state: "processed" });
    expect(await stage.account("dee")).toMatchObject({ balances: { points: 500 }, entitlements: ["pro"] });
    const ended = { ...plan, status: "canceled" };
    stage.outside.objects.set(plan.id, ended);
    await stage.play(stripeEvent("customer.subscription.deleted", ended));
    expect(await stage.account("dee")).toMatchObject({ entitlements: [] });
  },

  async "the app opens a checkout, and its success page applies the sale before any webhook"(stage) {
    const order = {
      orderId: "order_1",
      account: "eve",
      sku: "pack-100",
      session: { success_url: "https://example.com" },
    };
    const { id } = await stage.api("POST", "/checkouts", order);
    const metadata = { order_id: "order_1", account_id: "eve", sku: "pack-100" };
    stage.outside.objects.set(id, checkoutSession({ id, metadata, payment_intent: paymentIntent({ metadata }) }));
    expect(await stage.api("POST", `/checkouts/${id}/sync`)).toMatchObject({ status: "paid" });
    await stage.deployment.drain();
    expect(await stage.api("GET", "/purchases/-?id=order_1")).toMatchObject({ granted: { points: 100 } });
    expect(stage.receipts("eve")).toBe(1);
  },

  async "a success page that is opened again finds that its subscription has ended"(stage) {
    const plan = subscription("price_pro", { metadata: { account_id: "fay" } });
    const first = invoice(plan);
    const session = subscriptionSession(plan, first);
    for (const [status, entitlements] of [
      ["active", ["pro"]],
      ["canceled", []],
    ]) {
      stage.outside.objects.set(plan.id, { ...plan, status });
      stage.outside.objects.set(session.id, { ...session, invoice: first, subscription: { ...plan, status } });
      await stage.deployment.advance(2000);
      await stage.api("POST", `/checkouts/${session.id}/sync`);
      expect(await stage.account("fay")).toMatchObject({ balances: { points: 500 }, entitlements });
    }
    await stage.deployment.drain();
  },

  async "an event whose handler throws is retried, and ends in the template's dead-letter queue"(stage) {
    const event = stripeEvent("review.opened", { id: "prv_1", object: "review" });
    await stage.play(event);
    expect(await stage.event(event)).toMatchObject({ state: "dead", attempts: 3 });
    expect(await depthOf(stage.queue("EventDeadLetterQueueUrl"))).toBe(1);
  },

  async "a notification and a job that fail are tried again"(stage) {
    stage.outside.appIsDown = true;
    await stage.play(saleTo("gus"));
    stage.outside.appIsDown = false;
    expect([stage.receipts("gus"), stage.notices("gus")]).toEqual([0, 0]);
    await stage.deployment.advance(MINUTE_MS);
    await stage.deployment.drain();
    expect([stage.receipts("gus"), stage.notices("gus")]).toEqual([1, 1]);
  },

  async "a sweep makes up for lost messages, and for an event that Stripe never delivered"(stage) {
    const { deployment, outside } = stage;
    const session = saleTo("hal").data.object;
    outside.objects.set(session.id, session);
    await stage.api("POST", `/checkouts/${session.id}/sync`);
    await stage.deliver(saleTo("ida"));
    outside.events.push(saleTo("joe"));
    for (const key of ["EventQueueUrl", "OutboxQueueUrl"]) while (await loseMessage({ queue: stage.queue(key) }));
    await deployment.drain();
    expect(["hal", "ida", "joe"].map(stage.receipts)).toEqual([0, 0, 0]);

    await deployment.advance(30 * MINUTE_MS);
    await deployment.runSchedules();
    await deployment.drain();
    expect(["hal", "ida", "joe"].map(stage.receipts)).toEqual([1, 1, 1]);
  },

  async "the spend token holds, captures and releases, and the app hears that the balance is low"(stage) {
    const spender = (method, path, body) => stage.api(method, path, body, "SpendTokenArn");
    await stage.api("POST", "/accounts/-/adjust?id=lee", { unit: "tickets", amount: 100, reason: "a gift" });
    const hold = async (amount) => (await spender("POST", "/accounts/-/holds?id=lee", { unit: "tickets", amount })).id;
    const [first, second] = [await hold(30), await hold(30)];
    expect(await spender("POST", `/holds/${first}/capture`, { amount: 20 })).toMatchObject({ state: "captured" });
    expect(await spender("POST", `/holds/${second}/release`, {})).toMatchObject({ state: "released" });
    expect(await spender("GET", `/holds/${first}`)).toMatchObject({ captured: 20 });
    expect(await spender("PUT", "/accounts/-/entitlements/beta?id=lee", {})).toMatchObject({ status: 403 });
    expect(await stage.api("PUT", "/accounts/-/entitlements/beta?id=lee", {})).toMatchObject({ status: 200 });
    await stage.deployment.drain();
    expect(await stage.account("lee")).toMatchObject({ balances: { tickets: 80 }, entitlements: ["beta"] });
    expect(stage.notices("lee")).toBe(1);
  },

  async "a sweep ends an idle account's hold, and expires its credits"({ api, deployment }) {
    const expiresAt = new Date(deployment.now() + 10 * MINUTE_MS).toISOString();
    await api("POST", "/accounts/-/adjust?id=max", { unit: "points", amount: 10, reason: "a trial", expiresAt });
    await api("POST", "/accounts/-/holds?id=max", { unit: "points", amount: 4, timeoutSeconds: 60 });
    await deployment.advance(11 * MINUTE_MS);
    await deployment.runSchedules();
    // From the table, since a read through the API would post them by itself.
    const table = { client: deployment.clients.dynamo, name: deployment.output("TableName") };
    const { entries } = await readEntries(table, "max", 10);
    expect(entries.map(({ amount }) => amount).toReversed()).toEqual([10, -4, 4, -10]);
  },

  async "a sender that is not on the list that the sweeper fetched is refused"({ deployment, deliver }) {
    deployment.senderAddress = "198.51.100.1";
    const answer = await deliver(saleTo("kim"));
    deployment.senderAddress = STRIPE_ADDRESSES[0];
    expect(answer.status).toBe(403);
  },
};
