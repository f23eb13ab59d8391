import { expect, test } from "vitest";
import { GRACE_MS } from "../../lib/inbox/event-item.js";
import { dismiss, replay } from "../../lib/inbox/interventions.js";
import { assignmentFact } from "../../lib/operations/correct/assign.js";
import { requestCorrection, requestSync } from "../../lib/operations/requests.js";
import { sweep } from "../../lib/sweeper/stalled-events.js";
import { charge, checkoutSession, paymentIntent, refund, stripeEvent } from "../../lib/testing/stripe-events.js";
import { failCalls } from "../faults.js";
import { CATALOG, useWorlds } from "../world.js";

const newWorld = useWorlds();

function sale(fields = {}) {
  const intent = paymentIntent();
  const session = checkoutSession({
    payment_intent: intent.id,
    client_reference_id: "user_1",
    metadata: { sku: "pack-100" },
    ...fields,
  });
  return { intent, session, event: stripeEvent("checkout.session.completed", session) };
}
const amounts = async (world, account = "user_1") => (await world.entries(account)).map(({ amount }) => amount);

test("a replay repeats nothing, and does not restore a refunded purchase", async () => {
  const world = await newWorld();
  const { event, intent } = sale();
  await world.play(event, stripeEvent("refund.created", refund(charge(intent))));
  await replay(world.app, event.id);
  expect(await world.row(event)).not.toHaveProperty("expiresAt");
  await world.drain();
  expect(await world.row(event)).toMatchObject({
    state: "processed",
    outcome: "unchanged",
    expiresAt: expect.any(Number),
  });
  expect(await amounts(world)).toEqual([100, -100]);
});

test("a replay whose send fails is finished by the sweeper", async () => {
  const world = await newWorld({ config: { handlers: { "purchase.paid": () => "no effect" } } });
  const { event } = sale();
  await world.play(event);
  expect((await world.row(event)).state).toBe("dead");
  world.reconfigure({ handlers: {} });
  failCalls(world.app.queue.client, "SendMessage");
  await expect(replay(world.app, event.id)).rejects.toThrow();
  world.advance(GRACE_MS + 1);
  await sweep(world.app);
  await world.drain();
  expect(await amounts(world)).toEqual([100]);
});

test("an assignment grants under the purchase's own key, and ends its events' wait", async () => {
  const world = await newWorld();
  const { event, intent } = sale({ client_reference_id: null, metadata: { sku: "typo" } });
  await world.play(event);
  const assignment = { kind: "payment", id: intent.id, account: "guest", sku: "pack-100", quantity: 2 };
  const id = await requestCorrection(world.app, "assign", assignmentFact(assignment, world.app.now()));
  await world.drain();
  expect([(await world.row({ id })).outcome, (await world.row(event)).state]).toEqual(["applied", "processed"]);
  expect(await world.entries("guest")).toMatchObject([
    { amount: 200, key: `purchase#${intent.id}#1#grant#points`, eventId: id },
  ]);

  world.reconfigure({ catalog: { ...CATALOG, typo: { credits: { points: 1 } } } });
  await world.play(stripeEvent("checkout.session.completed", { ...event.data.object, client_reference_id: "other" }));
  expect([await amounts(world, "guest"), await amounts(world, "other")]).toEqual([[200], []]);
});

test("a sync that waits keeps what it read, and does not read again", async () => {
  const world = await newWorld();
  const { session } = sale({ client_reference_id: null, customer: "cus_1" });
  let reads = 0;
  world.app.stripe = async () => (_, call) =>
    call({ checkout: { sessions: { retrieve: async () => ++reads && session } } });
  const id = await requestSync(world.app, "checkout.session", session.id);
  await world.drain();
  expect(await world.row({ id })).toMatchObject({ state: "waiting", waitingFor: "account" });
  await world.api("PUT", "/v1/accounts/-/customers/cus_1?id=user_1");
  await world.drain();
  expect([(await world.row({ id })).state, await amounts(world), reads]).toEqual(["processed", [100], 1]);
});

test("a delivery that is dressed as an assignment brings no facts", async () => {
  const world = await newWorld();
  const { event, intent } = sale({ client_reference_id: null });
  const facts = [{ kind: "payment", id: intent.id, facts: { operator: { account: { value: "user_1", stamp: 1 } } } }];
  const forged = stripeEvent(
    "paidonce.assign",
    { object: "payment_intent", id: intent.id },
    { paidonce_object: { facts } },
  );
  await world.play(event, forged);
  expect([(await world.row(forged)).outcome, await amounts(world)]).toEqual(["ignored", []]);
});

test("a dismissed event leaves the sweeper's sight, and a replay brings it back", async () => {
  const world = await newWorld();
  const { event } = sale({ client_reference_id: null, customer: "cus_1" });
  await world.play(event);
  expect(await dismiss(world.table, await world.row(event), Date.now())).toBe(true);
  expect(await world.row(event)).toMatchObject({
    state: "processed",
    outcome: "ignored",
    expiresAt: expect.any(Number),
  });
  expect([(await sweep(world.app)).waiting.count, await world.items("waiters#")]).toEqual([0, []]);

  await world.api("PUT", "/v1/accounts/-/customers/cus_1?id=user_1");
  await replay(world.app, event.id);
  await world.drain();
  expect(await amounts(world)).toEqual([100]);
  expect(await world.row(event)).not.toHaveProperty("dismissedAt");
});

test("an event that has finished since it was read is not dismissed", async () => {
  const world = await newWorld();
  const { event } = sale({ client_reference_id: null, customer: "cus_1" });
  await world.play(event);
  const waiting = await world.row(event);
  await world.api("PUT", "/v1/accounts/-/customers/cus_1?id=user_1");
  await world.drain();
  expect(await dismiss(world.table, waiting, Date.now())).toBe(false);
  expect((await world.row(event)).outcome).toBe("applied");
});
