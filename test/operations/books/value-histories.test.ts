import { expect, it } from "vitest";
import { tryOnAccount } from "../../../lib/ledger/preview.js";
import { Product } from "../../money/product.js";
import { seeded } from "../../simulation/scheduler.js";
import { DAY as DAY_SECONDS, START, sale } from "../../stories/cast.js";
import { booksOf, requireMonths, requireSame } from "./checks.js";

const DAY = DAY_SECONDS * 1000;
const ACCOUNTS = ["ann", "bob", "cy"];
const SEEDS = Array.from({ length: Number(process.env.BOOKS_HISTORIES ?? 6) }, (_, n) => n + 1);
/** Lasting credits are kept as one total, so the account can only tell their value if they all cost the same. */
const LASTING_YEN = 10;
const CONFIG = {
  timeZone: "Asia/Tokyo",
  catalog: { lasting: { credits: { points: 100 } }, short: { credits: { points: 100 }, expires: { days: 20 } } },
  free: { credits: { points: 40 } },
};

function shopOf(seed) {
  const random = seeded(`books ${seed}`);
  const pick = (...list) => list[Math.floor(random() * list.length)];
  let [now, keys] = [START * 1000, 0];
  const product = new Product(undefined, () => now);
  const [sales, jobs, holds, yenOf] = [[], [], [], new Map()];
  const ask = (route, body, key = `key-${++keys}`) =>
    product.call("POST", `/v1/${route}`, body, key).then(
      (answer) => answer && { ...answer, key },
      // A hold that has timed out, a merge into itself, or a return of more than is left.
      (error) => void expect(error.message).toMatch(/timed.out|itself|merged|can still be returned/),
    );
  const on = (account, verb, body) => ask(`accounts/-/${verb}?id=${account}`, body);
  const points = (amount, more) => ({ unit: "points", amount, ...more });
  const expiry = () => pick(undefined, new Date(now + pick(2, 15, 50) * DAY).toISOString());
  const steps = {
    async buy(account_id) {
      const [n, sku] = [++keys, pick("lasting", "short")];
      const amount = sku === "lasting" ? 100 * LASTING_YEN : pick(700, 1999);
      const time = Math.floor(now / 1000) - START - 1;
      sales.push({ ...sale({ n, time, amount, currency: "jpy", metadata: { sku, account_id } }), amount });
      yenOf.set(`pi_${n}`, amount / 100);
      await product.deliver(sales.at(-1).completed);
    },
    async refund() {
      const [one] = sales.splice(Math.floor(random() * sales.length), 1);
      if (one) await product.deliver(one.refund(5, Math.floor(one.amount * pick(1, 0.3))));
    },
    give: (account, amount) => on(account, "adjust", points(amount, { reason: "gift", expiresAt: expiry() })),
    take: (account, amount) => on(account, "adjust", points(-amount, { reason: "abuse" })),
    sell: (account, amount) =>
      on(
        account,
        "adjust",
        points(amount, { reason: "bank", source: "paid", priceMinor: amount * LASTING_YEN, currency: "jpy" }),
      ),
    async spend(account, amount) {
      const { key } = (await on(account, "spend", points(amount))) ?? {};
      if (key) jobs.push({ account, key });
    },
    async hold(account, amount) {
      const answer = await on(account, "holds", points(amount, { timeoutSeconds: pick(1, 7) * DAY_SECONDS }));
      if (answer) holds.push({ account, key: answer.key, id: answer.id });
    },
    async capture(_, amount) {
      const hold = holds.shift();
      if (hold && (await ask(`holds/${hold.id}/capture`, { amount, overdraw: true }))) jobs.push(hold);
    },
    giveBack: (_, amount, job = pick(...jobs)) => job && on(job.account, "returns", { spend: job.key, amount }),
    merge: (account) => random() < 0.5 && on(account, "merge", { into: pick(...ACCOUNTS) }),
    sweep: () => product.sweep(),
  };
  const names = [...Object.keys(steps), "buy", "buy", "spend", "spend", "spend", "hold"];
  async function step() {
    now += pick(0, 1, 1, 90_000, 3 * DAY, 11 * DAY);
    await steps[pick(...names)](pick("ann", ...ACCOUNTS), pick(10, 30, 50, 120));
  }
  return { product, step, yenOf, wait: (ms) => (now += ms) };
}

/** From the accounts' own items, which the books do not use for this. No value while anything is owed. */
async function shownBy({ product: { app }, yenOf }) {
  const wallets = new Map();
  for (const id of ACCOUNTS) await tryOnAccount(app.table, id, app.now(), (wallet, { id }) => wallets.set(id, wallet));
  const shown = { sources: { paid: 0, free: 0 }, yen: 0 };
  for (const { grants, holds, balances } of wallets.values()) {
    const held = (id) =>
      holds.flatMap(({ parts }) => parts).reduce((sum, part) => sum + (part.id === id) * part.amount, 0);
    let free = 0;
    for (const { id, source, amount, ended, purchaseId } of grants.values()) {
      const left = ended ? Math.min(0, amount) : amount;
      if (left + held(id) < 0) shown.yen = NaN;
      if (source === "free") free += left;
      else shown.yen += Math.ceil((left + held(id)) * (yenOf.get(purchaseId) ?? LASTING_YEN) - 1e-9);
    }
    const balance = balances.get("points") ?? 0;
    free = Math.min(Math.max(free, Math.min(0, balance)), Math.max(0, balance));
    shown.sources = { paid: shown.sources.paid + balance - free, free: shown.sources.free + free };
  }
  return shown;
}

it.each(SEEDS)("the books follow accounts through holds, returns, debts and merges: seed %i", async (seed) => {
  const require = (holds, check, detail) => expect(holds, `${check}: ${detail}`).toBe(true);
  const shop = shopOf(seed);
  const { product } = shop;
  const { app } = product;
  await product.deploy(CONFIG);
  const said = new Map();
  for (let count = 0; count < 30; count++) {
    await shop.step();
    if (count % 3 > 0) continue;
    shop.wait(1);
    const [books, { sources, yen }] = [await booksOf(app, { untilMs: app.now() }), await shownBy(shop)];
    said.set(app.now(), books);
    if (!books.points) continue;
    requireSame(require, `sources at step ${count}`, [books.points.sources, books.points.unpriced], [sources, 0]);
    if (!Number.isNaN(yen)) requireSame(require, `value at step ${count}`, books.value.closingMinor, yen);
  }
  shop.wait(100 * DAY);
  const unswept = await booksOf(app, { untilMs: app.now() });
  said.set(app.now(), unswept);
  await product.sweep();
  for (const [untilMs, books] of said) requireSame(require, "the past", await booksOf(app, { untilMs }), books);
  await requireMonths(require, app, START * 1000, app.now());
  if (unswept.points.sources.paid <= 0) expect(unswept.value.closingMinor).toBe(0);
});
