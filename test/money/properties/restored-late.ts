import { HOUR, MINUTE } from "../../shops/stripe/prices.js";
import { play } from "../play.js";
import { lose, restoreLate } from "../restore/incidents.js";
import { Shop } from "../restore/shop.js";
import { ALL_STEPS } from "../restore/steps.js";
import { requireFirstAnswers } from "./restored.js";

// A shop that has traded on a damaged table has answered otherwise than a sound one would. Restored, it still keeps each
// answer, and passes the audit, at once and after all expiry.

export function draw(draw) {
  const shop = draw.shop();
  const kinds = draw.kinds(["changes", "packs"], ["subscriptions", "refunds", "holds"]);
  const trade = () => {
    const does = draw.pick("use", "use", "reserve", "capture", "give", "buy", "refund", "change", "sweep");
    return draw.step(
      does,
      { amount: draw.pick(25, 60, 450), days: draw.pick(undefined, 2, 9) },
      draw.pick(3, HOUR, 9 * HOUR),
    );
  };
  const lost = draw.pick(
    ["account"],
    ["account", "lots"],
    ["key"],
    ["entries", "shifts"],
    ["payment", "invoice"],
    ["subscription"],
  );
  const steps = [draw.step("buy"), draw.step("subscribe"), ...draw.steps(kinds), trade(), trade(), draw.step("sweep")];
  steps.push(draw.step("lose", { kinds: lost, share: draw.pick(1, 0.5) }), ...Array.from({ length: 5 }, trade));
  return { shop, terms: draw.terms(shop), steps: [...steps, draw.step("restore", {}, 5 * MINUTE), draw.step("sweep")] };
}

/** What meets the damage may fail. */
class DamagedShop extends Shop {
  ask(...request) {
    const isDamaged = this.backup && this.app.table.name === "old";
    return super.ask(...request).catch((error) => (isDamaged ? { status: 503 } : Promise.reject(error)));
  }
}

export function check(history) {
  return play(history, {
    Made: DamagedShop,
    steps: { ...ALL_STEPS, lose, restore: restoreLate },
    async finish(world) {
      await requireFirstAnswers(world);
      await world.close();
      await world.outliveCredits();
    },
  });
}
