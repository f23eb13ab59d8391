import { describe, expect, it } from "vitest";
import { connectStripe, stripeFor } from "../../lib/stripe/client.js";
import { listAll, MAX_LIST_ITEMS } from "../../lib/stripe/paging.js";
import { retrieve } from "../../lib/stripe/reads.js";
import { sale } from "../stories/cast.js";
import { startStripeApi } from "../stripe-api.js";

const KEY = "rk_test_hushhush";
const { intent, session } = sale();

async function connected({ key = KEY, ...options } = {}) {
  const api = await startStripeApi();
  api.holds(intent, session);
  const call = connectStripe(key, { mode: "test", callsPerSecond: 1000, base: api.url, ...options });
  return { api, call, read: () => retrieve(call, "payment_intent", intent.id) };
}

describe("a call to Stripe", () => {
  it.each([
    [401, `Invalid API Key provided: ${KEY}`, "StripeKeyError", "does not accept the API key"],
    [
      403,
      `The key '${KEY}' lacks it. Having the 'rak_charge_read' permission would allow this.`,
      "StripeKeyError",
      "lacks the permission rak_charge_read.",
    ],
    [
      403,
      `Enabling ('payment_intent_read') on ${KEY} would allow this.`,
      "StripeKeyError",
      "lacks the permission payment_intent_read.",
    ],
    [403, KEY, "StripeKeyError", "lacks the permission for it"],
    [404, KEY, "StripeNotFoundError", "Is the API key of the same account?"],
    [400, KEY, "StripeRefusalError", "Stripe answered 400 invalid_request_error"],
    [429, KEY, "StripeUnavailableError", "Stripe answered 429"],
    [503, KEY, "StripeUnavailableError", "Stripe answered 503"],
    ["drop", KEY, "StripeUnavailableError", "Stripe did not answer"],
  ])("that gets %s (%s) throws a %s that says why, without the key", async (status, message, name, reason) => {
    const { api, read } = await connected();
    api.fail(status, { message });
    const error = await read().catch((thrown) => thrown);
    expect(error.name).toBe(name);
    expect(error.message).toContain("Could not read the payment_intent pi_1: ");
    expect(error.message).toContain(reason);
    expect(error.message).not.toContain("hushhush");
  });

  it.each([
    ["rk_live_hushhush", "test", "is a live key, and this deployment is in test mode"],
    ["sk_test_hushhush", "live", "is a test key, and this deployment is in live mode"],
    ["pk_test_hushhush", "test", "does not start with rk_test_"],
    ["whsec_hushhush", "live", "does not start with rk_live_"],
  ])("is not made with %s in %s mode", async (key, mode, reason) => {
    const { api, read } = await connected({ key, mode });
    await expect(read()).rejects.toMatchObject({ name: "StripeKeyError", message: expect.stringContaining(reason) });
    expect(api.calls).toEqual([]);
  });

  it("takes a 400 of the code `rate_limit` for the 429 that it means", async () => {
    const { api, read } = await connected();
    api.fail(400, { code: "rate_limit" });
    await expect(read()).rejects.toMatchObject({ name: "StripeUnavailableError" });
  });

  it("gets past one 500 by itself", async () => {
    const { api, read } = await connected();
    api.fail(500, { times: 1 });
    expect((await read()).id).toBe("pi_1");
  });

  it("gives up on a Stripe that does not answer in time", async () => {
    const { api, read } = await connected({ timeoutMs: 50 });
    api.stall();
    api.stall();
    await expect(read()).rejects.toMatchObject({ name: "StripeUnavailableError" });
  });

  it("waits its turn", async () => {
    const { call } = await connected({ callsPerSecond: 20 });
    const startMs = performance.now();
    const timesMs = await Promise.all([0, 1, 2, 3].map(() => call("wait", async () => performance.now() - startMs)));
    // Only a lower bound, which a slow machine cannot break. A timer may fire a little early.
    expect(timesMs.filter((ms, turn) => ms < turn * 50 - 10)).toEqual([]);
  });

  it("fails at once if its turn is too far off", async () => {
    const { api, read } = await connected({ callsPerSecond: 1 / 3600 });
    await read();
    await expect(read()).rejects.toThrow("too many calls are waiting their turn");
    expect(api.calls).toHaveLength(1);
  });
});

describe("a list", () => {
  async function listOf(length) {
    const { api, call } = await connected();
    const items = Array.from({ length }, (_, n) => ({ id: `li_${n}` }));
    api.holdsLines(session, items);
    const lister = (stripe, page) => stripe.checkout.sessions.listLineItems(session.id, page);
    return { api, items, listed: listAll(call, "the line items", lister) };
  }

  it.each([
    [0, 1],
    [101, 2],
    [MAX_LIST_ITEMS, 25],
  ])("of %i items is read whole in %i calls", async (length, calls) => {
    const { api, items, listed } = await listOf(length);
    expect(await listed).toEqual(items);
    expect(api.calls).toHaveLength(calls);
  });

  it("is refused past the limit", async () => {
    await expect((await listOf(MAX_LIST_ITEMS + 1)).listed).rejects.toThrow("there are more than 2500");
  });
});

it("follows the stored key, and keeps one pace for as long as the key stays", async () => {
  const api = await startStripeApi();
  let keys = [];
  const stripe = stripeFor(async () => keys, { mode: "test", callsPerSecond: 1, base: api.url });
  expect(await stripe()).toBeUndefined();
  keys = [KEY];
  const first = await stripe();
  expect(await stripe()).toBe(first);
  keys = ["rk_test_new"];
  expect(await stripe()).not.toBe(first);
});
