import { skusOf } from "../../shops/catalog.js";
import { lifeOf, only, requireSame } from "../twins.js";

// Unspent credits that are repriced end as those of an account whose catalog was right from the start.

export function draw(draw) {
  const shop = draw.shop();
  const right = draw.terms(shop);
  const mistake = (sku) => ({ times: draw.pick(1, 1, 3), expires: draw.expiry(sku) });
  const terms = Object.fromEntries(skusOf(shop).map((sku) => [sku, mistake(sku)]));
  const sometimes = ["changes", "changes", "subscriptions", "failures", "refunds", "notes", "voids", "holds"];
  const kinds = [...draw.kinds(["packs"], sometimes), "edit", "reprice one"];
  const fieldsFor = (does) => {
    const sku = draw.sku();
    return does === "edit" ? { sku, terms: mistake(sku) } : {};
  };
  const steps = [draw.step("buy"), draw.step(draw.pick("buy", "subscribe")), ...draw.steps(kinds, fieldsFor)];
  if (draw.maybe(0.3)) steps.push(draw.step("hold"));
  const first = Array.from({ length: draw.pick(0, 2, 4) }, () => draw.pick(0, 1, 2, 3, 4));
  return { shop, terms, right, steps, first };
}

export async function check(history) {
  const right = Object.fromEntries(skusOf(history.shop).map((sku) => [sku, history.right?.[sku] ?? {}]));
  // The purchases in `first` are repriced one by one, in that order, and then the rest.
  const mended = await lifeOf(history, async (world) => {
    for (const [sku, terms] of Object.entries(right)) await world.act({ does: "edit", sku, terms, isQuiet: true });
    world.tell(`the catalog is corrected to ${JSON.stringify(right)}`);
    for (const nth of history.first ?? []) await world.act({ does: "reprice one", nth });
    for (const sku of Object.keys(right)) await world.act({ does: "reprice", sku });
  });
  const needless = ["edit", "reprice one", "hold"];
  const twin = await lifeOf({ ...only(history, ({ does }) => !needless.includes(does)), terms: right });
  for (const [moment, account] of mended) {
    if (moment.startsWith("at the end") && account.held === 0)
      requireSame("not as if right", moment, account, twin.get(moment), "With the right catalog it has");
  }
}
