import { readFileSync } from "node:fs";
import { Validator } from "@seriousme/openapi-schema-validator";
import { expect, it } from "vitest";
import { openApiText } from "../../bin/openapi/document.js";
import { ROUTES } from "../../lib/api/router.js";
import { NOTICE_TYPES } from "../../lib/config/notices.js";
import { ROUTES as GATEWAY_ROUTES } from "../../lib/deployment/functions.js";
import { changeTopUp } from "../../lib/selling/top-up-settings.js";
import { charge, checkoutSession, paymentIntent, refund, stripeEvent } from "../../lib/testing/stripe-events.js";
import { subscription } from "../../lib/testing/stripe-subscriptions.js";
import { ORDER, openShop } from "../api/stripe-checkout.js";
import { useOutboxWorlds } from "../outbox/outbox-world.js";
import { sale } from "../outbox/receiver.js";
import { useWorlds } from "../world.js";
import { expectDescribed, expectNotificationDescribed, OPERATIONS, operationFor, problemsWith } from "./contract.js";

const newWorld = useWorlds();
const newOutboxWorld = useOutboxWorlds();
const text = readFileSync(new URL("../../openapi.json", import.meta.url), "utf8");
const keyed = (key, body) => ({ body: { unit: "points", ...body }, headers: { "idempotency-key": key } });

it("openapi.json is what `npm run openapi` writes", () => {
  expect(JSON.parse(text)).toEqual(JSON.parse(openApiText()));
});

it("is valid OpenAPI 3.1, with every route and notification", async () => {
  const validator = new Validator();
  expect([await validator.validate(JSON.parse(text)), validator.version]).toEqual([{ valid: true }, "3.1"]);
  const names = (routes) => routes.map(({ method, path }) => `${method} ${path}`).sort();
  expect(names(OPERATIONS)).toEqual(names([...ROUTES, ...GATEWAY_ROUTES.filter(({ method }) => method !== "ANY")]));
  expect(Object.keys(JSON.parse(text).webhooks)).toEqual(NOTICE_TYPES);
});

it("describes a real answer of every route, and its refusals", async () => {
  const { world, stripe } = await openShop(newWorld);
  const served = new Set();
  const check = (status, operation, answer) => {
    expect(answer.status, JSON.stringify(answer.body)).toBe(status);
    expectDescribed(operation, answer);
    if (status === 200) served.add(operation.operationId);
    return answer.body;
  };
  const ask = async (status, method, target, parts) => {
    const operation = operationFor(method, target);
    if (status === 200 && parts?.body) expect(problemsWith(operation.requestBody, parts.body)).toEqual([]);
    return check(status, operation, await world.api(method, target, parts));
  };
  const [webhook, tomorrow] = [operationFor("POST", "/webhook"), new Date(Date.now() + 86_400_000).toISOString()];

  await ask(200, "GET", "/health");
  const [paid, waiting] = [sale("ann"), sale(null)];
  const plan = stripeEvent(
    "customer.subscription.created",
    subscription("price_pro", { metadata: { account_id: "ann" } }),
  );
  for (const event of [paid, paid, waiting, plan]) check(200, webhook, await world.deliver(event));
  check(400, webhook, await world.post("{}", {}));
  await ask(200, "GET", `/v1/events/${paid.id}`);
  await world.drain();
  for (const { id, data } of [paid, waiting]) {
    await ask(200, "GET", `/v1/events/${id}`);
    await ask(200, "GET", `/v1/purchases/-?id=${data.object.id}`);
  }
  for (const kind of ["events", "purchases", "holds"]) await ask(404, "GET", `/v1/${kind}/-?id=unknown`);

  await ask(
    200,
    "POST",
    "/v1/accounts/-/adjust?id=ann",
    keyed("a", { amount: 5, reason: "gift", expiresAt: tomorrow }),
  );
  await ask(200, "POST", "/v1/accounts/-/spend?id=ann", keyed("b", { amount: 1 }));
  await ask(409, "POST", "/v1/accounts/-/spend?id=ann", keyed("b", { amount: 2 }));
  await ask(402, "POST", "/v1/accounts/-/spend?id=ann", keyed("c", { amount: 1e15 }));
  await ask(413, "POST", "/v1/accounts/-/spend?id=ann", keyed("d", { reason: "x".repeat(70_000) }));
  const spends = [1, 1e15, 0].map((amount) => ({ idempotencyKey: `batch-${amount}`, unit: "points", amount }));
  const { results } = await ask(200, "POST", "/v1/accounts/-/spends?id=ann", { body: { spends } });
  expect(results.map(({ status }) => status)).toEqual([200, 402, 400]);
  const giveBack = (key, spend) => ({ body: { spend }, headers: { "idempotency-key": key } });
  await ask(200, "POST", "/v1/accounts/-/returns?id=ann", giveBack("undo", "batch-1"));
  await ask(404, "POST", "/v1/accounts/-/returns?id=ann", giveBack("none", "unknown"));
  await ask(200, "POST", "/v1/accounts/-/merge?id=guest", { body: { into: "bo" } });
  await ask(409, "POST", "/v1/accounts/-/merge?id=guest", { body: { into: "cy" } });
  const hold = (key) => ask(200, "POST", "/v1/accounts/-/holds?id=ann", keyed(key, { amount: 1, timeoutSeconds: 60 }));
  const [captured, released, open] = [await hold("e"), await hold("f"), await hold("g")];
  await ask(200, "POST", `/v1/holds/${captured.id}/capture`, { body: { amount: 1 } });
  await ask(409, "POST", `/v1/holds/${captured.id}/release`);
  await ask(200, "POST", `/v1/holds/${released.id}/release`);
  await ask(200, "GET", `/v1/holds/${open.id}`);
  await ask(200, "PUT", "/v1/accounts/-/entitlements/-?id=ann&name=beta%2F1", { body: { until: tomorrow } });
  await ask(200, "DELETE", "/v1/accounts/-/entitlements/other?id=ann");
  for (const method of ["PUT", "DELETE"]) await ask(200, method, "/v1/accounts/-/customers/cus_1?id=ann");
  const { held, expiring, subscriptions, entitlements } = await ask(200, "GET", "/v1/accounts/-?id=ann");
  expect([held.points, expiring.length, subscriptions.length, entitlements]).toEqual([1, 1, 1, ["beta/1", "pro"]]);
  await ask(401, "GET", "/v1/accounts/-?id=ann", { headers: { authorization: "" } });
  await ask(200, "GET", "/v1/accounts/-/entries?id=ann");
  await ask(200, "GET", "/v1/accounts/-/entries?id=ann&limit=1");
  await ask(400, "GET", "/v1/accounts/-/entries?id=ann&limit=0");
  const claim = `/v1/purchases/-/claim?id=${waiting.data.object.id}`;
  await ask(200, "POST", claim, { body: { account: "dee" } });
  await ask(409, "POST", claim, { body: { account: "eve" } });
  await ask(200, "POST", claim.replace("claim", "expire"));
  await ask(200, "GET", "/v1/accounts/-/purchases?id=ann");
  for (const method of ["POST", "GET"]) await ask(200, method, "/v1/accounts/-/erasure?id=dee");
  await ask(200, "POST", "/v1/keys", { body: { keys: ["welcome:ann"] } });

  await ask(200, "PUT", "/v1/accounts/-/top-up?id=ann", { body: { sku: "pack-100", below: 5, monthlyLimit: 2 } });
  for (const method of ["GET", "DELETE"]) await ask(200, method, "/v1/accounts/-/top-up?id=ann");
  await ask(200, "POST", "/v1/accounts/-/portal?id=ann", { body: {} });
  const { id } = await ask(200, "POST", "/v1/checkouts", { body: ORDER });
  await ask(409, "POST", "/v1/checkouts", { body: { ...ORDER, quantity: 2 } });
  await ask(200, "POST", `/v1/checkouts/${id}/sync`);
  stripe.complete(id);
  await ask(200, "POST", `/v1/checkouts/${id}/sync`);
  world.app.stripe = async () => undefined;
  await ask(501, "POST", `/v1/checkouts/${id}/sync`);
  expect([...served].sort()).toEqual(OPERATIONS.map(({ operationId }) => operationId).sort());
});

it("names the tokens that each route really takes", async () => {
  const world = await newWorld();
  world.app.authorization = async () => ["fullToken"];
  world.app.limitedTokens = { read: async () => ["readToken"], spend: async () => ["spendToken"] };
  for (const operation of OPERATIONS.filter(({ path }) => path.startsWith("/v1/"))) {
    const taken = [];
    for (const token of ["fullToken", "spendToken", "readToken"]) {
      const headers = { authorization: `Bearer ${token}` };
      const answer = await world.api(operation.method, operation.path.replace(/\{\w+\}/g, "x"), { headers });
      expectDescribed(operation, answer);
      if (answer.status !== 403) taken.push(token);
    }
    expect(operation.security.flatMap(Object.keys), operation.operationId).toEqual([...taken, "iam"]);
  }
});

it.each([
  ["accounts/-/spend?id=ann", { unit: "points", amount: 0 }],
  ["accounts/-/spend?id=ann", { unit: "points", amount: 1.5 }],
  ["accounts/-/spend?id=ann", { unit: "p".repeat(101), amount: 1 }],
  ["accounts/-/spend?id=ann", { unit: "points", amount: 1, note: "" }],
  ["accounts/-/adjust?id=ann", { unit: "points", amount: 1 }],
  ["accounts/-/adjust?id=ann", { unit: "points", amount: 0, reason: "gift" }],
  ["accounts/-/adjust?id=ann", { unit: "points", amount: 1, reason: "gift", expiresAt: "tomorrow" }],
  ["checkouts", { ...ORDER, orderId: "" }],
  ["checkouts", { ...ORDER, session: [] }],
  ["keys", { keys: Array(501).fill("a") }],
])("refuses what the route refuses: %s, case %#", async (path, body) => {
  const { status } = await (await newWorld()).api("POST", `/v1/${path}`, { ...keyed("a"), body });
  const problems = problemsWith(operationFor("POST", `/v1/${path}`).requestBody, body);
  expect([status, problems.length > 0]).toEqual([400, true]);
});

it("describes a real notification of every type", async () => {
  const world = await newOutboxWorld({ destination: { types: NOTICE_TYPES }, config: { lowBalance: { points: 90 } } });
  const metadata = { sku: "pack-100", account_id: "ann" };
  const intent = paymentIntent({ metadata });
  const given = refund(charge(intent), { amount: 500 });
  const plan = subscription("price_pro", { metadata: { account_id: "ann" } });
  const later = { created: intent.created + 5 };
  await world.play(stripeEvent("payment_intent.succeeded", intent));
  await world.api("POST", "/v1/accounts/-/spend?id=ann", keyed("a", { amount: 20 }));
  await world.play(
    stripeEvent("refund.created", given),
    stripeEvent("refund.failed", { ...given, status: "failed" }, later),
    [1, 2].map(() =>
      stripeEvent("payment_intent.succeeded", paymentIntent({ metadata: { ...metadata, order_id: "1" } })),
    ),
    stripeEvent("checkout.session.async_payment_failed", checkoutSession({ metadata, payment_status: "unpaid" })),
    stripeEvent("customer.subscription.created", plan),
    stripeEvent("customer.subscription.updated", { ...plan, cancel_at: plan.created + 86_400 }, later),
  );
  // A top-up of a product that has left the catalog pauses before it calls Stripe.
  const terms = { sku: "gone", unit: "points", below: 1000, monthlyLimit: 1, state: "on", used: 0, month: "" };
  await changeTopUp(world.app, "ann", () => ({ topUp: { ...terms, flights: [], chargedIds: [] } }));
  await world.api("POST", "/v1/accounts/-/spend?id=ann", keyed("b", { amount: 1 }));
  world.app.stripe = async () => () => {};
  await world.send();
  for (const call of world.seen) expectNotificationDescribed(call);
  expect(new Set(world.seen.map(({ body }) => JSON.parse(body).type))).toEqual(new Set(NOTICE_TYPES));
});
