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

export async function check(history) {
  // The one gain: credits that expire on hold pay what is owed when they come back, though that debt came later.
  let outlasting = 0;
  async function hold(world, customer, step) {
    const { amount = 100, days = 7 } = step;
    const { expiring } = await world.product.account(customer.account);
    const isDuring = (date) => Date.parse(date) / 1000 < world.stripe.now + days * DAY;
    outlasting += Math.min(
      amount,
      total(Object.entries(expiring), ([date, credits]) => (isDuring(date) ? credits : 0)),
    );
    await STEPS.hold(world, customer, step);
  }
  const [[moment, account]] = [...(await lifeOf(history, undefined, { ...STEPS, hold }))].slice(-1);
  const twin = await lifeOf(only(history, ({ does }) => does !== "hold"));
  const hasOwed = [...twin.values()].some(({ balance }) => balance < 0);
  const expected = twin.get(moment);
  const gain = hasOwed ? Math.max(0, Math.min(outlasting, account.balance - expected.balance)) : 0;
  requireSame(
    "a hold has left its mark",
    moment,
    { ...account, balance: account.balance - gain },
    expected,
    "With no holds it has",
  );
}
