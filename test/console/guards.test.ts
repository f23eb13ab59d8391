import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { TICKET_LIFE_MS, Tickets } from "../../lib/console/tickets.js";
import { consoleOn } from "./client.js";

/** Not fetch, which will not send another Host. */
async function raw({ url, headers: own }, method, path, more = {}, body = undefined) {
  const headers = Object.fromEntries(Object.entries({ ...own, ...more }).filter(([, value]) => value !== undefined));
  const [response] = await once(request(url + path, { method, headers }).end(body), "response");
  return { status: response.statusCode, headers: response.headers, text: await text(response) };
}

const TICKET = JSON.stringify({ ticket: "none" });

describe("the console's guards", () => {
  it("let its own pages through, by either name of loopback", async () => {
    const own = await consoleOn({});
    const host = `localhost:${new URL(own.url).port}`;
    expect((await raw(own, "POST", "/api/apply", {}, TICKET)).status).toBe(410);
    expect((await raw(own, "POST", "/api/apply", { host, origin: `http://${host}` }, TICKET)).status).toBe(410);
  });

  it("want this run's token for all data", async () => {
    const [own, other] = [await consoleOn({}), await consoleOn({})];
    for (const authorization of [undefined, "Bearer ", "Bearer null", other.headers.authorization]) {
      for (const route of [
        "GET /api/view/session",
        "GET /api/download",
        "POST /api/preview/erase",
        "POST /api/apply",
      ]) {
        expect((await raw(own, ...route.split(" "), { authorization })).status, route).toBe(401);
      }
    }
  });

  it("refuse another Host, even for a page and with the token", async () => {
    const own = await consoleOn({});
    const { port } = new URL(own.url);
    for (const host of [`shop.example:${port}`, `127.0.0.1.example:${port}`, "127.0.0.1"]) {
      for (const path of ["/", "/main.js", "/api/view/session"]) {
        expect((await raw(own, "GET", path, { host, origin: undefined })).status).toBe(403);
      }
    }
  });

  it("refuse a change from another origin or from none, and allow no CORS", async () => {
    const own = await consoleOn({});
    for (const origin of [undefined, "null", "https://shop.example", "http://127.0.0.1:1"]) {
      for (const method of ["POST", "OPTIONS"]) {
        const { status, headers } = await raw(own, method, "/api/apply", { origin });
        expect([status, Object.keys(headers).filter((name) => name.startsWith("access-control"))]).toEqual([403, []]);
      }
    }
  });

  it("serve the pages under a policy that allows nothing inline or from elsewhere, and no other file", async () => {
    const own = await consoleOn({});
    const { status, headers, text } = await raw(own, "GET", "/account?id=ann", { authorization: undefined });
    expect([status, text]).toEqual([200, expect.stringContaining('src="/main.js"')]);
    const policy = headers["content-security-policy"];
    expect(policy).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
    expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);
    expect(await raw(own, "GET", "/..%2fserver.ts")).toMatchObject({ status: 404, text });
  });

  it("name what is wrong with a request", async () => {
    const own = await consoleOn({});
    const status = async (...args) => (await raw(own, args[0], args[1], {}, args[2])).status;
    expect(await status("POST", "/api/preview/erase", "{")).toBe(400);
    expect(await status("POST", "/api/preview/erase", "null")).toBe(400);
    expect(await status("POST", "/api/preview/erase", " ".repeat(300_000))).toBe(413);
    expect(await status("POST", "/api/preview/constructor", "{}")).toBe(404);
    expect(await status("GET", "/api/view/__proto__")).toBe(404);
    expect(await status("GET", "/api/apply")).toBe(404);
  });
});

describe("a ticket", () => {
  it("can be tried again after a failure, and never after a success", async () => {
    const tickets = new Tickets();
    let runs = 0;
    const id = tickets.issue(async () => (++runs === 1 ? Promise.reject(new Error("Lost.")) : { headline: `${runs}` }));
    await expect(tickets.redeem(id, () => {})).rejects.toThrow("Lost.");
    expect([await tickets.redeem(id, () => {}), await tickets.redeem(id, () => {})]).toEqual(
      Array(2).fill({ headline: "2" }),
    );
  });

  it("goes stale", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    onTestFinished(() => vi.useRealTimers());
    const tickets = new Tickets();
    const id = tickets.issue(async () => ({ headline: "Done." }));
    vi.advanceTimersByTime(TICKET_LIFE_MS + 1);
    await expect(tickets.redeem(id, () => {})).rejects.toThrow("too old");
  });
});
