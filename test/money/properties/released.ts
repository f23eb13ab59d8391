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
  const [[moment, account]] = [...(await lifeOf(history))].slice(-1);
  const twin = await lifeOf(only(history, ({ does }) => does !== "hold"));
  requireSame("a hold has left its mark", moment, account, twin.get(moment), "With no holds it has");
}
