import fc from "fast-check";
import { expect, it } from "vitest";
import { DAY, instant, START, sale } from "../../stories/cast.js";
import { month, PRO, renewed, subscriber, YEARLY } from "../../stories/plans.js";
import { useTradingShops } from "./round-trip.js";

// ROUND_TRIPS=200 draws more histories, from the seed ROUND_TRIP_SEED.

const newShop = useTradingShops();
const [RUNS, FIRST_SEED] = [Number(process.env.ROUND_TRIPS ?? 8), Number(process.env.ROUND_TRIP_SEED ?? 1)];
const IDS = ["ann", "=1+1", "'=x", " NULL ", "null", "1.2E+5", "007", 'a,"b"\n'];
const KINDS = "buy buy refund refund spend spend spend give owe hold hold plan wait wait merge".split(" ");
const steps = fc.array(fc.tuple(fc.constantFrom(...KINDS), fc.nat(2), fc.nat(999)), { minLength: 10, maxLength: 24 });

/** Plays a history, and returns when it ended and the holds that it opened. */
async function play(shop, accounts, history) {
  const [bills, holds, plans] = [[], [], new Map()];
  let now = 0;
  for (const [n, [kind, who, size]] of history.entries()) {
    shop.on(++now);
    const [account, key] = [accounts[who], `key-${n}`];
    if (kind === "buy") {
      const metadata = { sku: size % 2 ? "pack" : "dated", account_id: account };
      bills.push({ n, amount: 1000 + size, currency: size % 3 ? "usd" : "jpy", metadata });
      await shop.play(sale({ ...bills.at(-1), time: now }).succeeded);
    } else if (kind === "refund" && bills.length > 0) {
      const [bill] = bills.splice(size % bills.length, 1);
      await shop.play(sale(bill).refund(now, size % 2 ? bill.amount : 600));
    } else if (kind === "spend") {
      const { points = 0 } = (await shop.view(account)).balances;
      await shop.spend(account, key, Math.max(1, size % 4 ? size % 150 : points));
    } else if (kind === "give") {
      const expiresAt = size % 2 ? new Date((START + now + size * 3600) * 1000 + size).toISOString() : undefined;
      const paid = [{}, { source: "paid" }, { source: "paid", priceMinor: size, currency: "usd" }][size % 3];
      await shop.adjust(account, key, 1 + (size % 90), { reason: "gift", expiresAt, ...paid });
    } else if (kind === "owe") await shop.adjust(account, key, -1 - (size % 200), { reason: "fee" });
    else if (kind === "hold") {
      holds.push((await shop.hold(account, key, 1 + (size % 120), { timeoutSeconds: 7 * DAY })).body.id);
    } else if (kind === "plan" && !plans.has(account) && now < month(1)) {
      const [plan, billed] = [
        subscriber({ id: `sub_${n}`, metadata: { account_id: account } }),
        size % 2 ? PRO : YEARLY,
      ];
      plans.set(account, billed === PRO && plan);
      await shop.play(plan.created(billed), plan.bill(100 + n, 0, [billed]).paid);
    } else if (kind === "merge" && size % 2) await shop.merge(account, accounts[(who + 1) % 3]);
    else if (kind === "wait") {
      const before = now;
      now = size % 3 === 0 && now < month(1) ? month(1) + size * 200 : now + size * 1500;
      shop.on(now);
      // The renewal is under way, and never paid.
      for (const plan of before < month(1) && now >= month(1) && size % 2 ? plans.values() : [])
        if (plan) await shop.play(plan.updated(month(1), renewed(PRO)));
    }
  }
  return { now: now + 1, holds: holds.filter(Boolean), subscribers: [...plans.keys()] };
}

/** In these, a debt is covered by credits of two currencies. */
const KEPT = [65, 130];

it.each([...Array.from({ length: RUNS }, (_, n) => FIRST_SEED + n), ...KEPT])(
  "exports and imports history %i unchanged",
  async (seed) => {
    const accounts = [0, 3, 5].map((n) => IDS[(seed + n) % IDS.length]);
    const [history] = fc.sample(steps, { seed, numRuns: 1, unbiased: true });
    // A file holds no subscriptions, so only without them is the free plan due to the same accounts in both shops.
    const config = seed % 2 ? { free: undefined } : {};
    const source = await newShop(0, config);
    const { now, holds } = await play(
      source,
      accounts,
      seed % 2 ? history : history.filter(([kind]) => kind !== "plan"),
    );
    source.on(now);
    const [file, stored] = [await source.exported(), await source.items()];
    expect(await source.import(file)).toMatchObject({ outcome: "imported", posted: 0 });
    expect(await source.items()).toEqual(stored);

    // Some files are imported after a part of them has expired.
    const later = now + (seed % 3 ? 0 : 33 * DAY);
    for (const id of holds) await source.end(id, "release");
    const target = await newShop(later, config);
    expect(await target.import(file)).toMatchObject({ outcome: "imported", problems: [] });
    expect(await target.import(file)).toMatchObject({ outcome: "imported", posted: 0 });
    source.on(later);
    if (later === now) expect(await target.value(), file).toEqual(await source.value());

    const kept = [];
    for (const id of accounts) if ((await source.view(id)).id === id) kept.push(id);
    for (const [n, days] of [0, 0.5, 2, 9, 20, 35, 70, 400].entries()) {
      for (const shop of [source, target]) shop.on(later + days * DAY);
      for (const id of kept) {
        expect(await target.credits(id), `${id} on ${instant(later + days * DAY)}\n${file}`).toEqual(
          await source.credits(id),
        );
        if (n % 3 === 1) for (const shop of [source, target]) await shop.spend(id, `later-${n}`, 35);
      }
    }
    await target.expectSound();
  },
);
