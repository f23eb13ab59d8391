import { describe, expect, it } from "vitest";
import { receiveWebhook } from "../../lib/api/webhook.js";
import { settingsOf } from "../../lib/config/settings.js";
import { sweepPass } from "../../lib/sweeper/pass.js";
import { readSourceAddresses, refreshAddressesWhenDue, sourceCheck } from "../../lib/sweeper/source-addresses.js";
import { signatureFor } from "../../lib/testing/stripe-events.js";
import { failCalls, recordCalls } from "../faults.js";
import { MINUTE_MS, sale } from "../inbox/sale.js";
import { httpRequest, SECRET, useWorlds } from "../world.js";
import { serve } from "./backfill-stripe.js";
import { DAY_MS, HOUR_MS } from "./backfill-world.js";

const newWorld = useWorlds();
const LISTED = ["203.0.113.1", "203.0.113.2", "203.0.113.3", "203.0.113.4"];
const STRANGER = "198.51.100.7";
const listOf = (...WEBHOOKS) => [200, { WEBHOOKS }];

async function guarded({ allow = [], fetched = true } = {}) {
  const world = await newWorld();
  const site = { answer: listOf(...LISTED), requests: 0 };
  const url = await serve(() => ++site.requests && site.answer);
  world.app.mayDeliver = sourceCheck(world.app, allow);
  const refresh = () => refreshAddressesWhenDue(world.app, url);
  if (fetched) await refresh();
  const from = async (sourceIp, secret = SECRET) => {
    const body = JSON.stringify(sale());
    const signature = signatureFor(body, secret, Math.floor(world.app.now() / 1000));
    const headers = { "stripe-signature": signature, "x-forwarded-for": LISTED[0] };
    const request = httpRequest("POST", "/webhook", { body, headers });
    request.requestContext.http.sourceIp = sourceIp;
    return receiveWebhook(world.app, request);
  };
  return Object.assign(world, {
    site,
    url,
    refresh,
    from,
    status: async (...args) => (await from(...args)).statusCode,
  });
}

describe("the check of senders", () => {
  it("takes a listed address, and still wants the signature", async () => {
    const world = await guarded();
    expect([await world.status(LISTED[3]), await world.status(LISTED[3], "whsec_other")]).toEqual([200, 400]);
  });

  it("gives any other the same 403, stores nothing, and raises the alarm only for a good signature", async () => {
    const world = await guarded();
    const [signed, unsigned] = [await world.from(STRANGER), await world.from(STRANGER, "whsec_other")];
    expect([signed.statusCode, JSON.parse(signed.body).error.code]).toEqual([403, "unlisted_sender"]);
    expect(unsigned).toEqual(signed);
    expect(await world.items("event#")).toEqual([]);
    expect(world.metrics).toEqual([{ UnlistedSenders: 1 }, { Refusals: 1 }]);
    expect(world.logs.slice(-2).map(({ sourceIp }) => sourceIp)).toEqual([STRANGER, undefined]);
  });

  it.each([
    ["198.51.100.0", 200],
    ["198.51.100.15", 200],
    ["198.51.100.16", 403],
    ["192.0.2.9", 200],
    ["2001:DB8:0::1", 200],
    ["2001:db9::1", 403],
    ["::ffff:203.0.113.1", 200],
    ["", 403],
  ])("answers %j with %i when the setting extends the list", async (address, status) => {
    const world = await guarded({ allow: ["198.51.100.0/28", "192.0.2.9", "2001:db8::/32"] });
    expect(await world.status(address)).toBe(status);
  });

  it("leaves it to the signature until a minute after there is a list", async () => {
    const world = await guarded({ fetched: false, allow: ["192.0.2.9"] });
    world.site.answer = [503, ""];
    await world.refresh();
    expect([await world.status(STRANGER), await world.status(STRANGER, "whsec_other")]).toEqual([200, 400]);
    world.site.answer = listOf(...LISTED);
    world.advance(HOUR_MS);
    await world.status(STRANGER);
    await world.refresh();
    world.advance(MINUTE_MS);
    expect(await world.status(STRANGER)).toBe(403);
  });

  it("adds no call to a warm delivery, and one a minute for strangers", async () => {
    const world = await guarded();
    await world.from(LISTED[0]);
    world.advance(30 * MINUTE_MS);
    const calls = [world.app.table.client, world.app.queue.client].map(recordCalls);
    const names = () => calls.flatMap((each) => each.splice(0).map(({ name }) => name));
    await world.from(LISTED[1]);
    expect(names()).toEqual(["PutItem", "SendMessage"]);
    await Promise.all([world.from(STRANGER), world.from(STRANGER)]);
    await world.from(STRANGER);
    expect(names()).toEqual(["GetItem"]);
  });

  it("lets an added address in within a minute, and shuts a removed one out within an hour", async () => {
    const world = await guarded();
    world.site.answer = listOf(...LISTED.slice(1), STRANGER);
    world.advance(DAY_MS);
    const other = sourceCheck(world.app, []);
    expect([await world.status(STRANGER), await other(LISTED[0])]).toEqual([403, true]);
    await world.refresh();
    world.advance(MINUTE_MS);
    expect(await world.status(STRANGER)).toBe(200);
    world.advance(HOUR_MS);
    expect(await other(LISTED[0])).toBe(false);
  });

  it("answers 503 when the list cannot be read", async () => {
    const world = await guarded();
    failCalls(world.app.table.client, "GetItem");
    expect([await world.status(LISTED[0]), await world.status(LISTED[0])]).toEqual([503, 200]);
  });
});

describe("the list", () => {
  it("is fetched by the sweeper once a day, and never where the check is off", async () => {
    const world = await guarded({ fetched: false });
    const requestsAfter = async (ms, addressListUrl) => {
      world.advance(ms);
      await sweepPass({ ...world.app, addressListUrl });
      return world.site.requests;
    };
    expect(await requestsAfter(0)).toBe(0);
    expect(await requestsAfter(0, world.url)).toBe(1);
    expect(await requestsAfter(23 * HOUR_MS, world.url)).toBe(1);
    expect(await requestsAfter(HOUR_MS, world.url)).toBe(2);
  });

  it.each([
    ["the answer was 503", [503, "Busy"]],
    ["no whole answer", ["drop"]],
    ["not JSON", [200, "<html>Sign in</html>"]],
    ["not JSON", [200, { API: LISTED }]],
    ["3 to 1000", listOf()],
    ["no public address", listOf(...LISTED, "203.0.113")],
    ["no public address", listOf(...LISTED, "8.0.0.0/1")],
    ["no public address", listOf(...LISTED, "10.0.0.1")],
    ["drops 3 of the last 4", listOf(LISTED[0], "192.0.2.1", "192.0.2.2")],
    ["over 100000 bytes", [200, " ".repeat(100_001)]],
  ])("stays as it was after a refresh that says %j, and is tried again in an hour", async (reason, answer) => {
    const world = await guarded();
    const after = async (ms) => {
      world.advance(ms);
      await world.refresh();
      const { addresses, error } = await readSourceAddresses(world.table);
      return [addresses, error?.errorMessage];
    };
    world.site.answer = answer;
    const kept = [LISTED, expect.stringContaining(reason)];
    expect(await after(DAY_MS)).toEqual(kept);
    world.site.answer = listOf(...LISTED, STRANGER);
    expect(await after(HOUR_MS / 2)).toEqual(kept);
    expect(await after(HOUR_MS / 2)).toEqual([[...LISTED, STRANGER], undefined]);
  });
});

describe("the setting", () => {
  const of = (sourceAddresses, mode) => settingsOf({ catalog: {}, sourceAddresses }, mode).sourceAddresses;

  it("is on in live mode alone, unless it says otherwise", () => {
    const all = [of(undefined, "live"), of(undefined, "test"), of({ check: false }, "live"), of({ check: true })];
    expect(all.map(({ check }) => check)).toEqual([true, false, false, true]);
    expect(of({ allow: [" 192.0.2.0/24\n"] }).allow).toEqual(["192.0.2.0/24"]);
  });

  it.each(["example.com", "192.0.2.0/33", "192.0.2.1/", "192.0.2.1, 192.0.2.2", "010.0.0.1", "::1/129"])(
    "refuses %j",
    (entry) => {
      expect(() => of({ allow: [entry] })).toThrow(`allow.0: received '${entry}', expected an IP address`);
    },
  );
});
