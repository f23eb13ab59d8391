import { expect, it } from "vitest";
import { pinDeployment, readDeployment, storeStripeAccount } from "../../lib/aws/deployment.js";
import { sale } from "../inbox/sale.js";
import { startStripeApi } from "../stripe-api.js";
import { thinEvent } from "../stripe-thin.js";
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

const outcomesOf = (world, events) => Promise.all(events.map(async (event) => (await world.row(event)).outcome));
const twoSales = () => ["acct_sister", "acct_own"].map((context) => sale({}, { context }));
const pin = ({ table }) => pinDeployment(table, { mode: "test", indexShards: 1 }, 0);

it("learns its account from a restricted key's refusal, once, and keeps it in the table", async () => {
  const api = await startStripeApi();
  api.fail(403, { path: "/v1/account", message: "The key 'rk_test_***abc' may not read the account 'acct_own'." });
  const world = await newWorld({ stripeBase: api.url });
  await pin(world);
  const events = [...twoSales(), ...twoSales()];
  await world.play(events);
  expect(await outcomesOf(world, events)).toEqual(["ignored", "applied", "ignored", "applied"]);
  expect(api.calls).toEqual(["/v1/account"]);
  expect(await readDeployment(world.table)).toMatchObject({ stripeAccount: "acct_own", mode: "test" });
});

it("grants nothing, and says what to set, if Stripe will not name the key's account", async () => {
  const api = await startStripeApi();
  api.fail(403, { path: "/v1/account", message: "The key may not read the account 'acct_ow***'." });
  const world = await newWorld({ stripeBase: api.url });
  const [event] = twoSales();
  await world.play([event]);
  expect(JSON.stringify((await world.row(event)).failures)).toContain("Set stripeAccount");
  expect(await world.entries("ann")).toEqual([]);
});

it("with no key, lets an organization's events wait until its account is stored, and then reads that once", async () => {
  const world = await newWorld();
  await pin(world);
  const events = twoSales();
  await world.play(events);
  for (const event of events) expect(await world.row(event)).toMatchObject({ state: "waiting", waitingFor: "api_key" });
  expect(await world.entries("ann")).toEqual([]);

  await storeStripeAccount(world.table, "acct_own");
  const first = twoSales();
  await world.play(first);
  // A worker that read the table again would now find no account.
  await storeStripeAccount(world.table, undefined);
  const second = twoSales();
  await world.play(second);
  expect(await outcomesOf(world, [...first, ...second])).toEqual(["ignored", "applied", "ignored", "applied"]);
  expect(await readDeployment(world.table)).not.toHaveProperty("stripeAccount");
});
