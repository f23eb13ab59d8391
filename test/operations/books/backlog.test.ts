import { expect, it } from "vitest";
import { Product } from "../../money/product.js";
import { seeded } from "../../simulation/scheduler.js";
import { START, sale } from "../../stories/cast.js";
import { booksOf } from "./checks.js";

const DAY = 86_400_000;
const TIMES = [2.3, 3.5, 5.3, 8, 15.2, 30, 40.2, 55, 70.2].map((days) => START * 1000 + days * DAY);
const SEEDS = Array.from({ length: Number(process.env.BOOKS_HISTORIES ?? 2) }, (_, n) => n + 1);
const catalog = { lasting: { credits: { points: 100 } }, short: { credits: { points: 100 }, expires: { days: 50 } } };

/** One account with debts, holds, and more expiries to come than a transaction holds. */
async function shopOf(seed) {
  const random = seeded(`backlog ${seed}`);
  const pick = (...list) => list[Math.floor(random() * list.length)];
  let now = START * 1000;
  const product = new Product(undefined, () => now);
  await product.deploy({ timeZone: "UTC", catalog });
  function ask(verb, amount, more) {
    now += 1000;
    return product.call("POST", `/v1/accounts/-/${verb}?id=ann`, { unit: "points", amount, ...more }, `${now}`);
  }
  const sales = Object.keys(catalog).map((sku, n) =>
    sale({ n, time: -5, currency: "jpy", metadata: { sku, account_id: "ann" } }),
  );
  for (const { completed } of sales) await product.deliver(completed);
  await ask("spend", pick(50, 150, 200));
  for (let n = 0; n < 45; n++) {
    const paid = pick(true, true, false) && { source: "paid", priceMinor: pick(70, 199, 1000), currency: "jpy" };
    const expiresAt = new Date(now + pick(2, 5, 15, 40, 70) * DAY + n * 1e6).toISOString();
    await ask("adjust", pick(3, 10), { reason: "by hand", expiresAt, ...paid });
    if (random() < 0.2) await ask("holds", pick(4, 25), { timeoutSeconds: pick(1, 3, 7) * 86_400 });
  }
  await ask("spend", 7);
  now += 1000;
  for (const { refund } of sales) await product.deliver(refund(5, pick(1000, 300)));
  return {
    sweep: () => product.sweep(),
    at: (time) => (now = time),
    books: () => Promise.all(TIMES.map((untilMs) => booksOf(product.app, { untilMs }))),
  };
}

it.each(SEEDS)("a sweeper that was down for months changes none of them: seed %i", async (seed) => {
  const shop = await shopOf(seed);
  shop.at(START * 1000 + 100 * DAY);
  const unswept = await shop.books();
  await shop.sweep();
  expect(await shop.books()).toEqual(unswept);
});
