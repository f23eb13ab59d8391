import { expect, it } from "vitest";
import { booksOf } from "./checks.js";
import { useShops } from "./shop.js";

// A spend is dated by its own function's clock, before it lands. So a catch-up may draw it out of turn.

const newShop = useShops();

/** Ann has 100 free credits, and 50 paid ones. Each step is the time on its function's clock, what it asks, and for how many. */
async function sourcesAfter(...steps) {
  const shop = await newShop("2025-06-01T01:00:00Z");
  await shop.adjust("ann", "gift", 100, { reason: "welcome" });
  await shop.adjust("ann", "sale", 50, { reason: "paid in cash", source: "paid" });
  for (const [time, ask, amount] of steps) {
    shop.at(`2025-06-02T01:${time}Z`);
    await shop[ask]("ann", `key-${time}`, amount, ask === "hold" ? { timeoutSeconds: 3600 } : {});
  }
  shop.at("2025-06-02T01:30:00Z");
  return (await booksOf(shop.app, { untilMs: Date.parse("2025-06-02T01:20:00Z") })).points.sources;
}

it("takes a spend once, though two catch-ups that followed it are dated before it", async () => {
  const sources = await sourcesAfter(["00:03", "spend", 7], ["00:01", "hold", 10], ["00:02", "hold", 20]);
  expect(sources).toEqual({ paid: 50, free: 63 });
});

it("takes a spend from the free credits, though it lands after a catch-up that is dated minutes later", async () => {
  expect(await sourcesAfter(["03:00", "hold", 10], ["00:00", "spend", 7])).toEqual({ paid: 50, free: 83 });
});
