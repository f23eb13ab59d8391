import { expect, it } from "vitest";
import { thinEvent } from "../../lib/testing/stripe-events.js";
import { sale } from "../inbox/sale.js";
import { startStripeApi } from "../stripe-api.js";
import { useWorlds } from "../world.js";

const newWorld = useWorlds();

it("of an organization's events, only those of `stripeAccount` grant", async () => {
  const api = await startStripeApi();
  const world = await newWorld({ stripeBase: api.url, config: { stripeAccount: " acct_own" } });
  const thinSale = (context) => {
    const event = sale();
    api.holds(event.data.object);
    return thinEvent(event, { context });
  };
  const events = [...["acct_own", "acct_own/acct_1", "acct_1"].map(thinSale), sale({}, { context: "acct_sister" })];
  await world.play(events);
  const outcomes = await Promise.all(events.map(async (event) => (await world.row(event)).outcome));
  expect(outcomes).toEqual(["applied", "ignored", "ignored", "ignored"]);
  expect(await world.entries("ann")).toMatchObject([{ amount: 100 }]);
});
