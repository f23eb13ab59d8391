import { posix } from "node:path";
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { ROUTES, serve } from "../../lib/api/router.js";
import { startGateway } from "../../lib/local/gateway.js";
import { httpRequest } from "../../lib/local/http-request.js";
import { failCalls } from "../faults.js";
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
  expect(httpRequest("GET", `${sent}?id=a%3F?b`)).toMatchObject({ rawPath, rawQueryString: "id=a%3F?b" });
});

/** A request that names something for each part of the route's path. */
function targetOf({ path }) {
  const filled = path.replace(/\{\w+\}/g, "cs_1");
  return path.includes("/-") ? `${filled}?id=ann` : `${filled}?`;
}

describe("an account's or an order's id", () => {
  it("is one account in the query, whatever it holds", async () => {
    const world = await newWorld();
    const odd = ["-", "..", "org/1", "100%", "A", "a+b", "a b", " a", "a#b", "\0\n", "a/spend?", "a&id=b", "%41"];
    const random = fc.sample(fc.string({ unit: "binary", minLength: 1 }), { seed: 3, numRuns: 30 });
    for (const id of new Set([...odd, "😀".repeat(500), `${"😀".repeat(499)}a`, ...random])) {
      const query = `?id=${encodeURIComponent(id)}`;
      await world.api("POST", `/v1/accounts/-/adjust${query}`, GIFT);
      const { body } = await world.api("GET", `/v1/accounts/-${query}`);
      expect([body.id, body.balances]).toEqual([id, { points: 1 }]);
    }
    expect((await world.api("GET", "/v1/accounts/-?id=a")).body.balances).toEqual({});
  });

  it("is refused in the path of every route, with the form to use", async () => {
    const world = await newWorld();
    const routes = ROUTES.filter(({ path }) => /^\/v1\/(accounts|purchases)\b/.test(path));
    expect(routes.length).toBeGreaterThan(5);
    for (const { method, path } of routes) {
      const { status, body } = await world.api(method, path.replace(/(?<=\/)-|\{\w+\}/g, "ann"), GIFT);
      expect([status, body.error.message]).toEqual([400, expect.stringContaining(`${path}?id=`)]);
    }
    expect(await world.items()).toEqual([]);
  });

  it.each(["ann?", "ann/spend?", "ann/adjust?", "-/adjust?id=ann&", "ann/x", "%61nn", "-", "x/../ann"])(
    "%s, correctly encoded in a path, reaches no account, and the table is not asked",
    async (id) => {
      const world = await newWorld();
      failCalls(world.app.table.client, "Query");
      for (const [method, rest] of [
        ["GET", ""],
        ["POST", "/spend"],
      ]) {
        const { status, body } = await world.api(method, `/v1/accounts/${encodeURIComponent(id)}${rest}`, GIFT);
        expect([400, 404, 405]).toContain(status);
        if (status !== 405) expect(body.error.message).toContain("id=");
      }
      expect(await world.items()).toEqual([]);
    },
  );

  it("is refused where it could be taken for another", async () => {
    const world = await newWorld();
    for (const id of ["-", "-?id=%82%a0", "-?id=", "-?id=a&id=b", "a?id=b", `-?id=${"a".repeat(501)}`])
      expect(outcome(await world.api("GET", `/v1/accounts/${id}`)), id).toBe("400 invalid_request");
  });
});

describe("any other part of a path", () => {
  it("can be in the query instead, but not in both or in neither", async () => {
    const world = await newWorld();
    const link = (rest) => world.api("PUT", `/v1/accounts/-/customers/${rest}`);
    expect((await link("-?id=ann")).body.error.message).toContain("the query needs `customer=");
    expect((await link("cus_1?id=ann&customer=cus_2")).body.error.message).toContain("given twice");
    expect(await world.items()).toEqual([]);
    expect((await link("-?id=ann&customer=cus_1")).body).toEqual({ account: "ann", customer: "cus_1", linked: true });
  });

  it("is refused if it shows that API Gateway has changed it", async () => {
    const world = await newWorld();
    for (const name of ["a%253Fb", "%82%a0"])
      expect(outcome(await world.api("PUT", `/v1/accounts/-/entitlements/${name}?id=ann`))).toBe("400 invalid_request");
  });

  // A new pair here is safe only if no body suits both routes. The next test shows that for those that there are.
  it("can lead to no other route, but from a capture to a release and back", async () => {
    const world = await newWorld();
    const reached = new Set();
    for (const from of ROUTES.filter(({ path }) => path.includes("{"))) {
      const start = from.path.slice(0, from.path.indexOf("{"));
      const others = ROUTES.map((to) => targetOf(to).split("?")[0]);
      const values = [
        "",
        ".",
        "..",
        ...others.flatMap((path) => [path.slice(start.length), posix.relative(start, path)]),
      ];
      for (const value of new Set(values.flatMap((each) => [each, `${each}?`, `${each}#`, `${each}%3F`]))) {
        const target = targetOf({ path: from.path.replace(/\{\w+\}/, encodeURIComponent(value)) });
        // As it was written, and as `fetch` sends it.
        const { pathname, search } = new URL(target, "http://localhost");
        for (const sent of new Set([target, pathname + search])) {
          await world.api(from.method, sent);
          const { route } = world.logs.at(-1);
          if (route && route !== `${from.method} ${from.path}`) reached.add(`${from.name} to ${route}`);
        }
      }
    }
    expect([...reached]).toEqual([
      "captureHold to POST /v1/holds/{id}/release",
      "releaseHold to POST /v1/holds/{id}/capture",
    ]);
  });

  it("cannot turn a capture into a release, or a release into a capture", async () => {
    const world = await newWorld();
    await world.api("POST", "/v1/accounts/-/adjust?id=ann", GIFT);
    const { id } = (
      await world.api("POST", "/v1/accounts/-/holds?id=ann", { ...GIFT, headers: { "idempotency-key": "job" } })
    ).body;
    for (const [meant, smuggled, body] of [
      ["capture", "release", { amount: 1 }],
      ["capture", "release", { amount: 0 }],
      ["release", "capture", {}],
      ["release", "capture", undefined],
    ]) {
      const path = `/v1/holds/${encodeURIComponent(`${id}/${smuggled}?`)}/${meant}`;
      expect(outcome(await world.api("POST", path, { body }))).toBe("400 invalid_request");
    }
    expect((await world.api("GET", `/v1/holds/${id}`)).body.state).toBe("open");
  });

  it("is stopped by the local gateway if AWS would cut a write short", async () => {
    const world = await newWorld();
    const gateway = await startGateway(0, (_, event) => serve(world.app, event));
    onTestFinished(() => gateway.close());
    const init = { method: "PUT", headers: { authorization: `Bearer ${TOKEN}` } };
    const answer = await fetch(`${gateway.url}/v1/accounts/-/entitlements/pro%3F?id=ann`, init);
    expect([answer.status, await answer.text()]).toEqual([400, expect.stringContaining("entitlements/pro.")]);
    expect(await world.items()).toEqual([]);
  });
});

describe("a query", () => {
  it.each(["until=2099-01-01T00:00:00Z&Id=ann", "typo=", "constructor=1", "__proto__=1"])(
    "with %s is refused by every route",
    async (field) => {
      const world = await newWorld();
      for (const route of ROUTES) {
        const { status, body } = await world.api(route.method, `${targetOf(route)}&${field}`);
        expect([status, body.error.message], route.name).toEqual([400, expect.stringContaining("query takes")]);
      }
      expect(await world.items()).toEqual([]);
    },
  );

  it("that repeats a field is refused by every route", async () => {
    const world = await newWorld();
    for (const route of ROUTES) {
      for (const field of Object.keys(route.params ?? {})) {
        const { status, body } = await world.api(route.method, `${targetOf(route)}&${field}=1&${field}=1`);
        expect([status, body.error.message], route.name).toEqual([400, expect.stringContaining("more than once")]);
      }
    }
  });
});
