import { stripeEvent } from "../../lib/testing/stripe-events.js";
import { openShop } from "../api/stripe-checkout.js";
import { useFakeShops } from "../selling/fake-shop.js";
import { bill } from "../stories/balance.js";
import { DAY, plan, sale } from "../stories/cast.js";
import { month, PRO, remaining, subscriber, TEAM, unused } from "../stories/plans.js";
import { useWorlds } from "../world.js";
import { before, testRaces, writing } from "./races.js";

const [newWorld, newFakeShop] = [useWorlds(), useFakeShops()];

const twoClicks = (prefix, orderId) => async (guarded) => {
  const { world, stripe, buy } = await openShop(newWorld);
  before(guarded(world), writing(prefix), () => buy({ orderId }).then(() => world.advance(1)));
  await buy({ orderId });
  return stripe.payable().length;
};

testRaces([
  {
    guard: "a cart's version",
    prevents: "two clicks opening two Sessions",
    removes: ["cart#"],
    results: [1, 2],
    play: twoClicks("cart#", undefined),
  },
  {
    guard: "an order's attempt's version",
    prevents: "two clicks opening two Sessions",
    removes: ["checkout#"],
    results: [1, 2],
    play: twoClicks("checkout#", "order_1"),
  },
  {
    guard: "a new Session's version",
    prevents: "its subtotal replacing what its payment has stored",
    removes: ["session#"],
    results: [200, 404],
    async play(guarded) {
      const { world, stripe, buy } = await openShop(newWorld);
      before(guarded(world), writing("session#"), async () => {
        const [{ id }] = stripe.sessions();
        stripe.complete(id);
        await world.api("POST", `/v1/checkouts/${id}/sync`);
      });
      await buy();
      return (await world.api("GET", `/v1/purchases/-?id=${stripe.sessions()[0].id}`)).status;
    },
  },
  {
    guard: "a spend's check for a top-up",
    prevents: "the balance running low with none bought",
    removes: ["account#", "attribute_not_exists\\(#watched\\)"],
    results: [110, 10],
    async play(guarded) {
      const { world, ask, press, checkout, points } = await newFakeShop();
      guarded(world);
      await press((await checkout({ sku: "pack", saveCard: true })).url);
      await ask("PUT", "/top-up", { sku: "pack", below: 50, monthlyLimit: 2 });
      await ask("POST", "/spend", { unit: "points", amount: 90 });
      return points();
    },
  },
  {
    guard: "a claim's version",
    prevents: "two accounts both getting one purchase",
    removes: ["payment#"],
    results: [
      [409, 200],
      [200, 200],
    ],
    async play(guarded) {
      const world = guarded(await newWorld());
      await world.play(sale({ metadata: { sku: "pack-100" } }).succeeded);
      const claim = async (account) =>
        (await world.api("POST", "/v1/purchases/-/claim?id=pi_1", { body: { account } })).status;
      let first;
      before(world, writing("payment#"), async () => (first = await claim("bo")));
      return [await claim("ann"), first];
    },
  },
  {
    guard: "the version of a customer's balance",
    prevents: "a second subscription's credits being paid for by a balance that has been refunded",
    removes: ["balance#"],
    results: [500, 1000],
    async play(guarded) {
      const world = guarded(await newWorld());
      const [team, downgrade] = [bill(1, 0, [TEAM]), bill(2, 10, [unused(TEAM, 0), remaining(PRO, 0)])];
      const second = subscriber({ id: "sub_2" });
      const other = bill(3, month(1), [PRO], 9000, { of: second });
      await world.play(second.created(PRO));
      await world.play(subscriber().updated(1, TEAM), subscriber().updated(2, PRO), team.events, downgrade.paid);
      before(world, writing("balance#"), () => world.play(team.refunded(DAY, 9000)));
      await world.play(other.paid);
      return (await world.account("ann")).balances.points;
    },
  },
  {
    guard: "a link's version",
    prevents: "a subscription staying with a link that was replaced at once",
    removes: ["customer#"],
    results: [["pro"], []],
    async play(guarded) {
      const world = guarded(await newWorld());
      await world.play(stripeEvent("customer.subscription.created", plan("price_pro", { metadata: {} }).object));
      const link = (account) => world.api("PUT", `/v1/accounts/-/customers/cus_1?id=${account}`).then(world.drain);
      before(world, writing("customer#"), () => link("bo"));
      await link("ann");
      return (await world.account("ann")).entitlements;
    },
  },
]);
