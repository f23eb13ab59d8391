import { describe, expect, it } from "vitest";
import { serve } from "../../lib/api/router.js";
import { failCalls } from "../faults.js";
import { httpRequest, TOKEN, useWorlds } from "../world.js";
import { outcome } from "./stripe-checkout.js";

const newWorld = useWorlds();
const GIFT = { body: { unit: "points", amount: 1, reason: "gift" }, headers: { "idempotency-key": "gift" } };

describe("authorization", () => {
  it("takes either token during a rotation, and nothing else", async () => {
    const world = await newWorld();
    const statuses = (...list) =>
      Promise.all(
        list.map(
          async (authorization) =>
            (await world.api("GET", "/v1/accounts/-?id=a", { headers: { authorization } })).status,
        ),
      );
    world.app.authorization = async () => ["new", "old"];
    expect(await statuses("Bearer new", "Bearer old", " bearer  new\n")).toEqual([200, 200, 200]);
    const wrong = [undefined, "", "Bearer", "new", "Basic new", "Bearer ne", "Bearer NEW", "Bearer new,old"];
    expect(await statuses(...wrong)).toEqual(wrong.map(() => 401));
    world.app.authorization = async () => ["new"];
    expect(await statuses("Bearer new", "Bearer old")).toEqual([200, 401]);
    world.app.authorization = async () => [];
    expect(await statuses("Bearer ", "Bearer undefined")).toEqual([401, 401]);
  });

  it("comes before routing, for all but /health", async () => {
    const { app } = await newWorld();
    const refused = { statusCode: 401, headers: { "www-authenticate": "Bearer" } };
    for (const path of ["/v1/nothing", "/v1/checkouts", "/v1/checkouts/cs_1/sync"])
      expect(await serve(app, httpRequest("POST", path))).toMatchObject(refused);
    expect((await serve(app, httpRequest("GET", "/health"))).statusCode).toBe(200);
  });

  it("under IAM takes what API Gateway has verified, and no token", async () => {
    const world = await newWorld();
    world.app.authorization = "iam";
    const signed = httpRequest("GET", "/v1/accounts/-?id=ann");
    signed.requestContext.authorizer = { iam: { userArn: "arn:aws:iam::111122223333:role/app" } };
    expect((await serve(world.app, signed)).statusCode).toBe(200);
    expect(outcome(await world.api("GET", "/v1/accounts/-?id=ann"))).toBe("401 unauthorized");
  });
});

it("answers 404 for a path that it does not know, and 405 with the methods for one that it does", async () => {
  const world = await newWorld();
  for (const path of [
    "/v1/account/ann",
    "/v1/accounts",
    "/v1/accounts/-/?id=ann",
    "/v1/accounts/-/balance?id=ann",
    "/v1/accounts//entries",
  ])
    expect(outcome(await world.api("GET", path)), path).toBe("404 no_such_route");
  const allowed = { "accounts/-/spend": "POST", "accounts/-/customers/cus_1": "PUT, DELETE", checkouts: "POST" };
  for (const [path, allow] of Object.entries(allowed))
    expect(await world.api("GET", `/v1/${path}`)).toMatchObject({ status: 405, headers: { allow } });
});

it("reads a body in base64 or behind a byte order mark, and refuses one that is not UTF-8", async () => {
  const { app } = await newWorld();
  const headers = { ...GIFT.headers, authorization: `Bearer ${TOKEN}` };
  const text = JSON.stringify({ ...GIFT.body, reason: "café" });
  const statusOf = async (bytes) => {
    const sent = { headers, body: bytes.toString("base64"), isBase64Encoded: true };
    return (await serve(app, httpRequest("POST", "/v1/accounts/-/adjust?id=ann", sent))).statusCode;
  };
  expect([await statusOf(Buffer.from(text, "latin1")), await statusOf(Buffer.from(`\ufeff${text}`))]).toEqual([
    400, 200,
  ]);
});

it("answers 503 when the table or the token cannot be read, and logs the cause and nothing personal", async () => {
  const world = await newWorld();
  const at = (route) => `/v1/accounts/-${route}?id=ann%40example.com`;
  await world.api("POST", at("/adjust"), { ...GIFT, body: { ...GIFT.body, reason: "for ann@example.com" } });
  await world.api("POST", at("/spend"), { ...GIFT, body: { unit: "points", amount: "ann@example.com" } });
  failCalls(world.app.table.client, "Query");
  const unread = await world.api("GET", at(""));
  world.app.authorization = () => Promise.reject(new Error("No secret today."));
  for (const answer of [unread, await world.api("GET", at(""))]) expect(outcome(answer)).toBe("503 unavailable");

  expect(world.logs.filter(({ message }) => message === "request")).toMatchObject([
    { level: "info", route: "POST /v1/accounts/-/adjust", status: 200 },
    { level: "info", status: 400, code: "invalid_request" },
    { level: "error", route: "GET /v1/accounts/-", errorClass: "TimeoutError" },
    { level: "error", errorMessage: "No secret today." },
  ]);
  expect(JSON.stringify(world.logs)).not.toMatch(new RegExp(`example|gift|${TOKEN}`));
});
