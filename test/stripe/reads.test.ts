import { describe, expect, it } from "vitest";
import { syncObject } from "../../lib/apply/sync.js";
import { consult } from "../../lib/ledger/records.js";
import { embeddedList, invoiceLine, subscriptionItem } from "../../lib/testing/stripe-subscriptions.js";
import { at, DAY, PACK, plan, sale } from "../stories/cast.js";
import { legacyEvents } from "../stripe-legacy.js";
import { thinEvent } from "../stripe-thin.js";
import { useWorlds } from "../world.js";
import { worldWithKey } from "./with-key.js";

const newWorld = useWorlds();
const withKey = (held, options) => worldWithKey(newWorld, held, options);

const s = sale({ metadata: PACK });
const pro = plan();
const month = pro.month(0);
const active = pro.is(0, "updated", "active");
const lineItem = (price, quantity) => ({ id: `li_${price}`, object: "item", price: { id: price }, quantity });

describe("no call to Stripe is made for", () => {
  const ordinary = [
    s.succeeded,
    s.ofCharge("succeeded", 0),
    s.completed,
    active,
    month.succeeded,
    month.paid,
    month.link,
    month.signup(),
  ];
  it.each([
    ["a sale and a subscription", ordinary, 600],
    ["the same in the older shapes, backwards", legacyEvents(ordinary).toReversed(), 600],
    ["a refund and the total that it explains", [s.completed, s.refund(60, 300), s.total(60, 300)], 70],
    ["a new chargeback", [s.completed, s.dispute(DAY, "created", "needs_response")], 0],
    ["an update that leaves the status alone", [active, pro.is(DAY, "updated", "active")], undefined],
    ["an expired Session with no sku", [sale().ofSession("expired", DAY, { status: "expired" })], undefined],
  ])("%s", async (_, events, expected) => {
    const { api, world, points } = await withKey();
    await world.play(events);
    expect([api.calls, await points()]).toEqual([[], expected]);
  });
});

describe("thin events", () => {
  it("are read from Stripe, for each kind of object", async () => {
    const events = [
      s.completed,
      s.succeeded,
      s.refund(60, 300),
      s.total(60, 300),
      active,
      month.paid,
      month.link,
      month.dispute(DAY, "created", "lost", { amount: 200 }),
    ];
    const { api, world, points, status } = await withKey(events);
    await world.play(events.map((event) => thinEvent(event)));
    expect([await points(), await status(), api.calls.length]).toEqual([70 + 400, "active", events.length]);
  });

  it("of an invoice bring its payment, which an older API version links in no other event", async () => {
    const { api, world, points } = await withKey([month.paid, month.link]);
    await world.play([thinEvent(month.paid)]);
    const { paymentIds } = await consult(world.table, (books) => books.get("invoice", month.invoice.id));
    expect([await points(), paymentIds]).toEqual([500, [month.link.data.object.payment.payment_intent]]);
    expect(api.calls).toHaveLength(1);
  });

  it("of a deletion have Stripe's stub for an object, since it can no longer be read", async () => {
    const seen = [];
    const handlers = { "coupon.deleted": ({ data }) => void seen.push(data.object) };
    const { world } = await withKey([], { config: { handlers } });
    const coupon = { id: "SPRING", object: "coupon" };
    const events = [at(0, "coupon.deleted", coupon), at(0, "invoice.deleted", month.invoice)].map((e) => thinEvent(e));
    await world.play(events);
    for (const event of events) expect((await world.row(event)).state).toBe("processed");
    expect(seen).toEqual([{ ...coupon, deleted: true }]);
  });

  it.each([month.paid, pro.is(DAY, "deleted", "canceled")])(
    "of $type fail if Stripe has no such object, since the key may be another account's",
    async (snapshot) => {
      const { world } = await withKey();
      const event = thinEvent(snapshot);
      await world.play(event);
      expect((await world.row(event)).failures.at(-1).errorClass).toBe("StripeNotFoundError");
    },
  );

  const twin = thinEvent(s.completed, { snapshot_event: s.completed.id });
  it.each([
    ["after its twin, with no call", [s.completed, twin], 0],
    ["before its twin", [twin, s.completed], 1],
    ["beside a twin that it does not name", [s.completed, thinEvent(s.completed)], 1],
  ])("grant once %s", async (_, events, calls) => {
    const { api, world } = await withKey([s.session]);
    await world.play(events);
    expect((await world.entries("ann")).map(({ amount }) => amount)).toEqual([100]);
    expect([(await world.row(events[1])).outcome, api.calls.length]).toEqual(["unchanged", calls]);
  });
});

describe("what only a key can bring", () => {
  const prices = [...Array(120).keys()].map((n) => (n === 119 ? "price_pro" : `price_${n}`));
  const lines = prices.map((price) => invoiceLine(price));
  const items = prices.slice(-11).map((price) => subscriptionItem(pro.object, price));
  const [long, wide] = [pro.month(1, { lines }), pro.is(0, "created", "active", { items: embeddedList(items) })];

  it.each([
    ["a thin event's object", thinEvent(s.completed), { balances: { points: 100 } }],
    ["an invoice's lines past the tenth", long.paid, { balances: { points: 500 } }],
    ["a subscription's items past the tenth", wide, { entitlements: ["pro"] }],
  ])("is waited for, and read once there is one: %s", async (_, event, account) => {
    const { api, world, sweepLater } = await withKey([s.session, long.invoice, wide, ...items]);
    api.holdsLines(long.invoice, lines);
    const { stripe } = world.app;
    world.app.stripe = async () => undefined;
    await world.play(event);
    expect(await world.row(event)).toMatchObject({ state: "waiting", waitingFor: "api_key" });
    world.app.stripe = stripe;
    await sweepLater();
    expect(await world.row(event)).toMatchObject({ state: "processed", outcome: "applied" });
    expect(await world.account("ann")).toMatchObject(account);
  });

  it("does not revoke an entitlement from a cut-off list", async () => {
    const world = await newWorld();
    await world.play(active, { ...wide, created: active.created + 1 });
    expect((await world.account("ann")).entitlements).toEqual(["pro"]);
  });
});

describe("a Payment Link's line items", () => {
  const linked = sale({ session: { client_reference_id: "ann" } });
  async function selling(...items) {
    const all = await withKey([linked.session]);
    all.api.holdsLines(linked.session, items);
    return all;
  }

  it("name its products, and are read once", async () => {
    const { api, world, points } = await selling(
      lineItem("price_pack", 3),
      lineItem("price_other", 1),
      lineItem("price_pro", 1),
    );
    await world.play(linked.completed, linked.succeeded, linked.refund(60, 500));
    expect([await points(), api.calls]).toEqual([400, ["/v1/checkout/sessions/cs_1/line_items"]]);
  });

  it("leave it unmatched if the catalog has none of them", async () => {
    const { world } = await selling(lineItem("price_other", 1));
    await world.play(linked.completed);
    expect((await world.row(linked.completed)).outcome).toBe("unmatched");
  });

  it("yield to the PaymentIntent's metadata, and the contradiction is reported", async () => {
    const { world, points } = await selling(lineItem("price_pro", 1));
    await world.play(linked.completed, s.succeeded);
    expect(await points()).toBe(100);
    expect((await world.api("GET", "/v1/purchases/-?id=cs_1")).body.contradictions).toEqual(["sku"]);
  });

  it("let a failed voucher be announced, even if its failure arrives first", async () => {
    const { world } = await selling(lineItem("price_pack", 1));
    await world.play(linked.ofSession("async_payment_failed", DAY, { payment_status: "unpaid" }));
    expect(world.logs.flatMap(({ notices = [] }) => notices)).toEqual(["purchase.failed"]);
  });
});

describe("what events leave unexplained", () => {
  const [failed, again] = [s.refund(DAY, 1000, "failed"), s.refund(2 * DAY, 400, "succeeded", "b")];
  const chargeAlone = sale({ metadata: PACK }).ofCharge("refunded", 60, { payment_intent: null, amount_refunded: 300 });
  const itsRefund = at(60, "refund.created", { ...s.refund(60, 300).data.object, payment_intent: null });
  it.each([
    [
      "a refund made after a failed one, with only a total to show it",
      [s.completed, s.total(60, 1000), failed, s.total(2 * DAY, 400)],
      [failed, again],
      60,
    ],
    [
      "a total that has fallen to nothing",
      [s.completed, s.refund(60, 1000), s.ofCharge("updated", DAY)],
      [failed],
      100,
    ],
    [
      "a disputed Charge",
      [s.completed, s.ofCharge("updated", DAY, { disputed: true })],
      [s.dispute(DAY, "created", "lost")],
      0,
    ],
    ["the refunds of a Charge with no PaymentIntent", [chargeAlone], [itsRefund], 70],
    ["the invoice of a refunded payment", [month.paid, month.refund(DAY, 500)], [month.link], 250],
    [
      "the invoice of a disputed payment, before the invoice",
      [month.dispute(DAY, "created", "lost"), month.paid],
      [month.link],
      0,
    ],
  ])("is read from Stripe: %s", async (_, events, held, expected) => {
    const { api, world, points } = await withKey(held);
    await world.play(events);
    expect([await points(), api.calls.length > 0]).toEqual([expected, true]);
  });

  it("books a refund once when a read and the refund's own event both report it", async () => {
    const refund = s.refund(60, 300);
    const { world } = await withKey([s.intent, s.total(60, 300), refund]);
    await syncObject(world.app, await world.app.stripe(), "payment_intent", "pi_1");
    await world.play(refund, s.total(60, 300), s.completed);
    expect((await world.entries("ann")).map(({ amount }) => amount)).toEqual([100, -30]);
  });
});

it("a sync brings metadata that was corrected at Stripe, and ends the wait", async () => {
  const { completed } = sale({ metadata: { ...PACK, quantity: "two" } });
  const { world, points } = await withKey([sale({ metadata: { ...PACK, quantity: "2" } }).session]);
  await world.play(completed);
  expect((await world.row(completed)).waitingFor).toBe("quantity");
  await syncObject(world.app, await world.app.stripe(), "checkout.session", "cs_1");
  await world.drain();
  expect([await points(), (await world.row(completed)).state]).toEqual([200, "processed"]);
});

describe("an event that keeps waiting stops reading", () => {
  const nameless = sale({ metadata: { sku: "pack-100" } });
  const unowned = plan("price_pro", { metadata: {} });
  it.each([
    ["a thin event", [thinEvent(nameless.completed)]],
    ["a total that the list of refunds does not explain", [nameless.completed, nameless.total(60, 300)]],
    ["a status that is out of date", [unowned.is(9, "updated", "active"), unowned.is(0, "created", "trialing")]],
  ])("%s", async (_, events) => {
    const { api, world, sweepLater } = await withKey([nameless.session, unowned.object]);
    await world.play(events);
    await sweepLater();
    const [calls, logged] = [api.calls.length, world.logs.length];
    await sweepLater();
    await sweepLater();
    expect(world.logs.slice(logged).filter(({ state }) => state === "waiting")).toHaveLength(2 * events.length);
    expect(api.calls).toHaveLength(calls);
    expect(calls).toBeLessThanOrEqual(2);
  });
});
