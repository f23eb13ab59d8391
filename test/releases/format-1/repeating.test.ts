import { describe, expect, it } from "vitest";
import { replay } from "../../../lib/inbox/interventions.js";
import { openShop } from "../../api/stripe-checkout.js";
import { sale } from "../../outbox/receiver.js";
import { ask, effectsIn, expectCleanAudit, pointsOf, useShops } from "../frozen.js";
import { FORMAT_1 } from "./release.js";

const { CHECKOUTS, frozen, TRAFFIC } = FORMAT_1;
const { upgraded, empty } = useShops(FORMAT_1);
const EVENTS = TRAFFIC.flatMap(({ event }) => event ?? []);

describe("what the release has done is not done again", () => {
  it("when Stripe delivers each event again, and once more under a new id", async () => {
    const world = await upgraded();
    const before = await effectsIn(world);
    const twins = EVENTS.map((event) => ({ ...event, id: `${event.id}_twin` }));
    for (const event of [...EVENTS, ...twins]) await world.deliver(event);
    await world.drain();

    const stored = new Map((await world.items("event#")).map((event) => [event.id, event]));
    for (const { id } of EVENTS) {
      expect(stored.get(id), id).toMatchObject({ state: "processed", deliveries: 2 });
      expect(stored.get(`${id}_twin`), id).toMatchObject({ state: "processed" });
    }
    expect(await effectsIn(world)).toEqual(before);
    await expectCleanAudit(world);
  });

  it("when an operator replays each processed event from its stored payload", async () => {
    const world = await upgraded();
    const before = await effectsIn(world);
    // To replay an invoice is to ask for today's rules, and those for prorations may differ from the release's.
    const events = frozen("event#").filter(({ id, state }) => state === "processed" && !id.startsWith("evt_proration"));
    for (const { id } of events) await replay(world.app, id);
    await world.drain();

    const replayed = (await world.items("event#")).filter(({ replayedAt }) => replayedAt);
    const unfinished = replayed.filter(({ state }) => state !== "processed");
    expect(replayed).toHaveLength(events.length);
    expect(Object.fromEntries(unfinished.map(({ id, waitingFor }) => [id, waitingFor]))).toEqual({
      evt_dismissed: "quantity",
      evt_erased: "api_key",
    });
    expect(await effectsIn(world)).toEqual(before);
    await expectCleanAudit(world);
  });

  it("when the app repeats a spend, a refused spend or an adjustment", async () => {
    const world = await upgraded();
    // The refused spend could be paid now.
    const topUp = { body: { unit: "points", amount: 5000, reason: "top-up" }, headers: { "idempotency-key": "new" } };
    await world.api("POST", "/v1/accounts/-/adjust?id=ann", topUp);
    const before = await effectsIn(world);

    const keyed = TRAFFIC.filter(({ request }) => request?.headers);
    expect(keyed.map(({ answer }) => answer.status)).toEqual([200, 402, 200, 200]);
    for (const { request, answer } of keyed) {
      const { error } = answer.body;
      expect(await ask(world, request)).toMatchObject(
        error ? { ...answer, body: { error: { code: error.code } } } : answer,
      );
      const other = await ask(world, { ...request, body: { ...request.body, amount: 7 } });
      expect(other).toMatchObject({ status: 409, body: { error: { code: "key_reused" } } });
    }
    expect(await effectsIn(world)).toEqual(before);
  });

  it("when the app repeats a checkout", async () => {
    const { world, stripe } = await openShop(upgraded);
    const [recorded, unknown] = CHECKOUTS;
    stripe.keep(structuredClone(recorded.session));
    expect(await ask(world, recorded.request)).toMatchObject(recorded.answer);
    expect(stripe.posts).toEqual([]);

    // The release never got Stripe's reply. Only the same Idempotency-Key leads to the same Session.
    expect((await ask(world, unknown.request)).status).toBe(200);
    const [{ key }] = frozen("checkout#order_unknown");
    expect(stripe.posts.map((post) => post.key)).toEqual([key]);
    expect(stripe.posts[0].params.metadata).toEqual(unknown.session.metadata);

    const paid = { ...recorded.request, body: { ...recorded.request.body, orderId: "order_pack" } };
    expect(await ask(world, paid)).toMatchObject({ status: 409, body: { error: { code: "order_paid" } } });
  });

  it("when an account that has had its once-only bonus buys again", async () => {
    const world = await upgraded();
    // The release gave ann's. The app marked bob's as given by a previous system.
    await world.play(sale("ann"), sale("bob"), sale("newcomer"));
    expect(await pointsOf(world, "ann", "bob", "newcomer")).toEqual([165 + 100, 999 + 100, 120]);
    await expectCleanAudit(world);
  });
});

it("the release's traffic, played on an empty table, spells every permanent key and outbox id as the release did", async () => {
  const world = await empty();
  for (const { event, request } of TRAFFIC) await (event ? world.play(event) : ask(world, request));

  // An entry's sort key starts with its time, and ends with the digest of its key. An account's `id` is for indexes.
  const spelling = ({ pk, sk, key = "", id = "", account }) =>
    [pk, pk.startsWith("entries#") ? sk.slice(-16) : sk, key, id === account ? "" : id].join(" ");
  const lastAt = Date.parse(TRAFFIC.at(-1).answer.body.createdAt);
  const isNamed = ({ pk }) => JSON.stringify(TRAFFIC).includes(`"${pk.split("#")[1]}"`);
  const ofTraffic = [
    ...["key#", "entries#", "outbox#", "event#"].flatMap((prefix) =>
      frozen(prefix).filter(({ usedAt, createdAt, receivedAt }) => (usedAt ?? createdAt ?? receivedAt) <= lastAt),
    ),
    ...["order#", "customer#", "subscription#", "invoice#", "payment#", "session#"].flatMap(frozen).filter(isNamed),
    ...["account#ann", "account#bob", "account#cy", "account#dee", "account#eve"].flatMap(frozen),
  ];
  const today = new Set((await world.items()).map(spelling));
  expect(ofTraffic.length).toBeGreaterThan(100);
  expect(ofTraffic.map(spelling).filter((key) => !today.has(key))).toEqual([]);
});
