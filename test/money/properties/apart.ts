import { lifeOf, only, requireSame } from "../twins.js";

// What is done to one purchase changes no other. So an account that two customers pay for holds, date by date, the sum
// of what each would hold alone.

const CHANGES = ["subscriptions", "changes", "failures", "refunds", "notes", "voids"];

export function draw(draw) {
  const shop = draw.shop();
  // Credits that were spent can leave a debt, which any purchase may pay. So a customer who spends does so first.
  const spends = draw.maybe(0.3);
  const first = [draw.step("buy"), draw.step(draw.pick("buy", "subscribe"))];
  if (spends) first.push(draw.step("spend"), draw.step("hold"));
  const second = [draw.step("buy", { by: "amy" }), draw.step(draw.pick("buy", "subscribe"), { by: "amy" })];
  const kinds = [...draw.kinds(["packs"], CHANGES), ["edit", "reprice one"], ["edit", "reprice one"], "refund"];
  const by = () => ({ by: spends || draw.maybe() ? "amy" : undefined });
  return { shop, terms: draw.terms(shop), steps: [...first, ...second, ...draw.steps(kinds, by)] };
}

export async function check(given) {
  // An operator's step brings both customers' late events in, and so all three histories must have that moment.
  const catchesUp = ({ does }) => ["edit", "reprice one", "void"].includes(does);
  const steps = given.steps.flatMap((step) => (catchesUp(step) ? [{ at: step.at, does: "catch up" }, step] : step));
  const history = { ...given, steps };
  const alone = (by) => lifeOf(only(history, (step) => step.by === by || ["edit", "catch up"].includes(step.does)));
  const [both, ann, amy] = [await lifeOf(history), await alone(undefined), await alone("amy")];
  for (const [moment, account] of both) {
    const parts = [ann.get(moment), amy.get(moment)];
    const expiring = {};
    for (const [date, amount] of parts.flatMap((part) => Object.entries(part.expiring)))
      expiring[date] = (expiring[date] ?? 0) + amount;
    requireSame(
      "not apart",
      moment,
      account,
      { balance: parts[0].balance + parts[1].balance, expiring },
      "Apart, they have",
    );
  }
}
