import { total } from "../../shops/stripe/account.js";
import { DAY } from "../../shops/stripe/prices.js";
import { STEPS } from "../steps.js";
import { lifeOf, only, requireSame } from "../twins.js";

// A hold that is released has cost nothing and gained nothing, even on an account that owes.

export function draw(draw) {
  const shop = draw.shop();
  const sale = () => draw.step(draw.pick("buy", "buy", "subscribe"), { pack: "pack", quantity: undefined });
  // Spends come first, since a hold would change which of them the account can afford.
  const opening = [sale(), draw.step("spend"), sale(), draw.step("hold", { amount: 100, days: 7 })];
  const kinds = [...draw.kinds(["holds"], ["packs", "changes", "refunds"]), "refund", "refund"];
  return { shop, terms: draw.terms(shop), steps: [...opening, ...draw.steps(kinds)] };
}

/** The one gain: credits that expire on hold pay, when they come back, for what has been taken back since they expired. */
function mostGainedBy(holds, entries) {
  const takings = entries.filter(({ kind, amount }) => amount < 0 && !["spend", "hold", "expiry"].includes(kind));
  return total(holds, ({ amount, expiring, endsAt }) => {
    const lapsing = Object.entries(expiring).filter(([date]) => Date.parse(date) < endsAt);
    const since = Math.min(...lapsing.map(([date]) => Date.parse(date)));
    const later = takings.filter(({ createdAt }) => since <= Date.parse(createdAt) && Date.parse(createdAt) <= endsAt);
    return Math.min(
      amount,
      total(lapsing, ([, credits]) => credits),
      total(later, (entry) => -entry.amount),
    );
  });
}

export async function check(history) {
  const holds = [];
  let product;
  async function hold(world, customer, step) {
    const { amount = 100, days = 7 } = step;
    product = world.product;
    const { expiring } = await product.account(customer.account);
    holds.push({ amount, expiring, endsAt: (world.stripe.now + days * DAY) * 1000 });
    await STEPS.hold(world, customer, step);
  }
  const [[moment, account]] = [...(await lifeOf(history, undefined, { ...STEPS, hold }))].slice(-1);
  const twin = await lifeOf(only(history, ({ does }) => does !== "hold"));
  const hasOwed = [...twin.values()].some(({ balance }) => balance < 0);
  const expected = twin.get(moment);
  const most = hasOwed && product ? mostGainedBy(holds, await product.entries("ann")) : 0;
  const gain = Math.max(0, Math.min(most, account.balance - expected.balance));
  requireSame(
    "a hold has left its mark",
    moment,
    { ...account, balance: account.balance - gain },
    expected,
    "With no holds it has",
  );
}
