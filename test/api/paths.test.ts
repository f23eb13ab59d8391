import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { serve } from "../../lib/api/router.js";
import { delivered } from "../../lib/local/delivered-path.js";
import { startGateway } from "../../lib/local/gateway.js";
import { sale } from "../inbox/sale.js";
import { TOKEN, useWorlds } from "../world.js";
import { outcome } from "./stripe-checkout.js";

const newWorld = useWorlds();
const GIFT = { body: { unit: "points", amount: 1, reason: "gift" }, headers: { "idempotency-key": "gift" } };

it.each([
  ["/a%20b%23c%2Fd/%E5%B1%B1", "/a b#c/d/山"],
  ["/a%3Fb/c", "/a"],
  ["/a%252Fb%253Fc%2525", "/a/b?c%"],
  ["/%E5%B1%B1100%25", "/山100%"],
])("an HTTP API delivers %s as %s, with the query untouched", (sent, rawPath) => {
  expect(delivered(`${sent}?id=a%3F?b`)).toMatchObject({ rawPath, rawQueryString: "id=a%3F?b" });
});

describe("an id", () => {
  it("is one account in the query, whatever it holds, and the same one in the path if that can carry it", async () => {
    const world = await newWorld();
    const inPath = ["-", "..", "org/1", "100%", "A", "a+b", "a b", " a", "a#b", "a\\#b", "\0\n", "😀".repeat(500)];
    const random = fc.sample(fc.string({ unit: "binary", minLength: 1 }), { seed: 3, numRuns: 30 });
    for (const id of new Set([...inPath, "a/entries", "a/", "a?id=b", "%41", `${"😀".repeat(499)}a`, ...random])) {
      const encoded = encodeURIComponent(id);
      await world.api("POST", `/v1/accounts/-/adjust?id=${encoded}`, GIFT);
      const { body } = await world.api("GET", `/v1/accounts/${inPath.includes(id) ? encoded : `-?id=${encoded}`}`);
      expect([body.id, body.balances]).toEqual([id, { points: 1 }]);
    }
    expect((await world.api("GET", "/v1/accounts/nobody")).body.balances).toEqual({});
  });

  it("is not decoded again by the router", async () => {
    const world = await newWorld();
    expect((await world.api("GET", "/v1/accounts/%252541")).body.id).toBe("%41");
  });

  it("is refused where it could be taken for another", async () => {
    const world = await newWorld();
    for (const id of ["a%253Fb", "%82%a0", "-?id=%82%a0", "-?id=", "-?id=a&id=b", "a?id=b", "a".repeat(501)])
      expect(outcome(await world.api("GET", `/v1/accounts/${id}`)), id).toBe("400 invalid_request");
  });

  it.each([
    ["GET", "-", "id"],
    ["GET", "-/entries?account=ann", "id"],
    ["POST", "-/adjust", "id"],
    ["PUT", "-/customers/-?id=ann", "customer"],
    ["PUT", "ann/entitlements/-", "name"],
  ])("is not taken to be `-` when %s %s leaves it out of the query", async (method, path, part) => {
    const world = await newWorld();
    const { status, body } = await world.api(method, `/v1/accounts/${path}`, method === "POST" ? GIFT : {});
    expect([status, body.error?.message]).toEqual([400, expect.stringContaining(`the query needs \`${part}=`)]);
    expect(await world.items()).toEqual([]);
  });

  it("can be in the query for a path's other parts too", async () => {
    const world = await newWorld();
    const { body } = await world.api("PUT", "/v1/accounts/-/customers/-?id=ann&customer=cus_1");
    expect(body).toEqual({ account: "ann", customer: "cus_1", linked: true });
  });
});

describe("a slash in a path's id", () => {
  it.each([
    ["GET", "accounts/ann/balance", "/v1/accounts/-?id=ann%2Fbalance"],
    ["GET", "accounts/-/balance?id=ann", "/v1/accounts/-?id="],
    ["GET", "accounts/ann/credits/entries", "/v1/accounts/-/entries?id=ann%2Fcredits"],
    ["POST", "accounts/ann/credits/adjust", "/v1/accounts/-/adjust?id=ann%2Fcredits"],
    ["POST", "accounts/ann/credits", "-?id="],
    ["PUT", "accounts/ann/stripe/customers/cus_1", "/v1/accounts/-/customers/{customer}?id=ann%2Fstripe"],
    ["PUT", "accounts/ann/customers/cus_1/link", "-?id="],
    ["PUT", "accounts/ann/entitlements/a%2Fb", "-?name="],
    ["GET", "purchases/order_1/status", "/v1/purchases/-?id="],
    ["POST", "purchases/order_1/refund", "/v1/purchases/-?id="],
    ["GET", "events/evt_1/state", "/v1/events/-?id="],
    ["POST", "checkouts/cs_1/payment/sync", "/v1/checkouts/-/sync?id="],
  ])("makes %s %s a 404 that shows the other form, and stores nothing", async (method, path, form) => {
    const world = await newWorld();
    await world.api("POST", "/v1/accounts/ann/adjust", GIFT);
    const before = await world.items();
    const { status, body } = await world.api(method, `/v1/${path}`, GIFT);
    expect([status, body.error.message]).toEqual([404, expect.stringContaining(form)]);
    expect(await world.items()).toEqual(before);
  });

  it("serves an account or an order that is stored", async () => {
    const world = await newWorld();
    await world.play(sale({ client_reference_id: "org/1", metadata: { sku: "pack-100", order_id: "2027/1" } }));
    await world.api("PUT", "/v1/accounts/-/customers/cus_2?id=org%2F2");
    for (const id of ["org%2F1", "org/2"]) await world.api("POST", `/v1/accounts/${id}/adjust`, GIFT);
    expect((await world.api("GET", "/v1/accounts/org/1")).body.balances).toEqual({ points: 101 });
    expect((await world.api("GET", "/v1/accounts/org%2F2")).body.balances).toEqual({ points: 1 });
    expect((await world.api("GET", "/v1/purchases/2027%2F1")).body.account).toBe("org/1");
  });
});

describe("a spend for the id `ann/adjust?`", () => {
  const path = `/v1/accounts/${encodeURIComponent("ann/adjust?")}/spend`;

  it("is stopped by the local gateway, which says what AWS would do", async () => {
    const world = await newWorld();
    const gateway = await startGateway(0, (_, event) => serve(world.app, event));
    onTestFinished(() => gateway.close());
    const headers = { ...GIFT.headers, authorization: `Bearer ${TOKEN}` };
    const answer = await fetch(gateway.url + path, { method: "POST", headers, body: JSON.stringify(GIFT.body) });
    expect([answer.status, await answer.text()]).toEqual([
      400,
      expect.stringContaining("POST /v1/accounts/ann/adjust"),
    ]);
    expect(await world.items()).toEqual([]);
  });

  it("gives nothing behind an HTTP API when it is sent with the spend token", async () => {
    const world = await newWorld();
    world.app.limitedTokens = { read: async () => [], spend: async () => ["spender"] };
    const headers = { ...GIFT.headers, authorization: "Bearer spender" };
    expect(outcome(await world.api("POST", path, { ...GIFT, headers }))).toBe("403 forbidden");
    expect(await world.items()).toEqual([]);
  });

  it("gives nothing behind an HTTP API with `idsInPath: false`, nor does any other id in a path", async () => {
    const world = await newWorld({ config: { idsInPath: false } });
    const smuggled = `/v1/accounts/${encodeURIComponent("-/adjust?id=ann&")}/spend`;
    for (const each of [path, smuggled, "/v1/accounts/bob/spend"])
      expect(outcome(await world.api("POST", each, GIFT)), each).toBe("400 invalid_request");
    expect(outcome(await world.api("GET", "/v1/purchases/order_1"))).toBe("400 invalid_request");
    expect(await world.items()).toEqual([]);
    expect(outcome(await world.api("POST", "/v1/accounts/-/adjust?id=ann", GIFT))).toBe("ok");
    expect(outcome(await world.api("GET", "/v1/events/evt_1"))).toBe("404 not_found");
  });
});
