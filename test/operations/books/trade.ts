import { sweepAccounts } from "../../../lib/sweeper/due-accounts.js";
import { recordSweep } from "../../../lib/sweeper/last-sweep.js";
import { START, sale } from "../../stories/cast.js";

export const TRADE_CATALOG = {
  pack: { credits: { points: 100 } },
  short: { credits: { points: 100 }, expires: { days: 20 } },
};

/** The start of a month in UTC, counted from the first of the trade. */
export const monthStart = (n) => Date.UTC(2025, 5 + n);

/** In each of these months, so many buyers buy and spend. Every other one is new. It ends on the next month's second day. */
export async function trade(world, { from = 0, until, buyers }) {
  const { app } = world;
  let now;
  app.now = () => now;
  for (let month = from; month < until; month++) {
    for (let n = 0; n < buyers; n++) {
      now = monthStart(month) + 2 * 86_400_000 + n * 1000;
      const account_id = n % 2 ? `new-${month}-${n}` : `regular-${n}`;
      const metadata = { account_id, sku: n % 4 < 2 ? "pack" : "short" };
      await world.deliver(sale({ n: `${month}x${n}`, time: now / 1000 - START - 1, metadata }).completed);
      await world.drain();
      now++;
      const spend = { body: { unit: "points", amount: 30 }, headers: { "idempotency-key": `job-${month}` } };
      await world.api("POST", `/v1/accounts/-/spend?id=${account_id}`, spend);
    }
    now = monthStart(month) + 25 * 86_400_000;
    await sweepAccounts(app);
  }
  now = monthStart(until) + 86_400_000;
  await recordSweep(app.table, { at: now, eventTypes: [] });
}
