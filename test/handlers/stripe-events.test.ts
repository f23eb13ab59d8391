import { describe, expect, test } from "vitest";
import { stripeEvent } from "../../lib/testing/stripe-events.js";
import { thinEvent } from "../stripe-thin.js";
import { ACCOUNT, amounts, points, sale, useHandlerWorlds } from "./world.js";

const worldWith = useHandlerWorlds();

describe("a handler of a Stripe event type", () => {
  const signUp = ({ data: { object } }) => ({
    type: "credit",
    key: `signup:${object.id}`,
    account: ACCOUNT,
    unit: "points",
    amount: 5,
  });
  const customer = { id: "cus_1", object: "customer" };

  test("applies once under two event ids", async () => {
    const world = await worldWith({ "customer.created": signUp });
    const events = [stripeEvent("customer.created", customer), stripeEvent("customer.created", customer)];
    await world.play(events);
    expect((await Promise.all(events.map(world.row))).map(({ outcome }) => outcome)).toEqual(["applied", "unchanged"]);
    expect(await amounts(world)).toEqual(["5 bonus"]);
  });

  test("commits with a waiting event's facts, and not again when it is woken", async () => {
    const world = await worldWith({ "checkout.session.completed": signUp });
    const { event } = sale({ client_reference_id: null, customer: "cus_1" });
    await world.play(event);
    expect([(await world.row(event)).state, await points(world)]).toEqual(["waiting", 5]);
    await world.api("PUT", `/v1/accounts/-/customers/cus_1?id=${ACCOUNT}`);
    await world.drain();
    expect([(await world.row(event)).state, await points(world)]).toEqual(["processed", 105]);
  });

  test("is not called for a connected account", async () => {
    const world = await worldWith({ "customer.created": signUp });
    const event = stripeEvent("customer.created", customer, { account: "acct_1" });
    await world.play(event);
    expect([(await world.row(event)).outcome, await points(world)]).toEqual(["ignored", undefined]);
  });

  test("gets a thin event in the snapshot's shape", async () => {
    const [seen, paths] = [[], []];
    const world = await worldWith({ "customer.created": (event) => void seen.push(event) });
    const stripe = { rawRequest: async (_, path) => paths.push(path) && customer };
    world.app.stripe = async () => (_, call) => call(stripe);
    const snapshot = stripeEvent("customer.created", customer);
    const related_object = { id: "cus_1", type: "customer", url: "/v1/customers/cus_1" };
    await world.play(thinEvent(snapshot, { snapshot_event: snapshot.id, related_object }));
    expect(paths).toEqual(["/v1/customers/cus_1"]);
    expect(seen).toMatchObject([
      { id: snapshot.id, object: "event", type: "customer.created", data: { object: customer } },
    ]);
  });
});
