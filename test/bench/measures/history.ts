import { transact } from "../../../lib/aws/transaction.js";
import { totalsWrites } from "../../../lib/ledger/commit-totals.js";
import { claimKey, entryWrite } from "../../../lib/ledger/entries.js";
import { startMeter } from "../money/meter.js";
import { added, bill } from "../money/prices.js";
import { callApi, deliver, deploy, handle, takeAll } from "../rig/deployment.js";
import { buyer, idOf } from "../traffic/random.js";
import { sale } from "../traffic/stories.js";
import { inTurns, mapValues, medianRatio, wall } from "./statistics.js";

const PER_COMMIT = 25;

async function buyerWith(table, person, entryCount) {
  const who = { ...person, account: buyer().account };
  for (let made = 0; made < entryCount; made += PER_COMMIT) {
    const entries = Array.from({ length: PER_COMMIT }, () => {
      return { key: idOf("purchase#pi_3"), account: who.account, unit: "points", amount: 100, reason: "purchase" };
    });
    const writes = entries.flatMap((entry, at) => [
      claimKey(entry.key, Date.now(), {}),
      entryWrite(entry, Date.now(), at),
    ]);
    await transact(table, [...writes, ...totalsWrites(entries, [])]);
  }
  return who;
}

async function operationsOn({ start, queue }, options) {
  const [ingest, consumer, api] = await Promise.all(["ingest", "consumer", "api"].map((name) => start(name, options)));
  return {
    async Sale(who) {
      await deliver(ingest, sale(who)[0]);
      return handle(consumer, (await takeAll(queue))[0]);
    },
    Spend: ({ account }) => callApi(api, "POST", `/v1/accounts/${account}/spend`, { unit: "points", amount: 1 }),
    "Account read": ({ account }) => callApi(api, "GET", `/v1/accounts/${account}`),
  };
}

/** Each operation on an account of 10,000 entries over one of 100, in the price of its calls and in time. */
export async function history(rig, sizes) {
  const deployment = await deploy(rig, "ours");
  // One name and address for both, since a longer one can cost the event's item a write unit.
  const [{ table }, person] = [deployment, buyer()];
  const buyers = { long: await buyerWith(table, person, 10_000), short: await buyerWith(table, person, 100) };
  const meter = await startMeter(rig);
  const [metered, timed] = await Promise.all([operationsOn(deployment, meter), operationsOn(deployment, {})]);
  const growth = {};
  for (const name of Object.keys(timed)) {
    const priced = (who) => async () => {
      await metered[name](who);
      return bill(added(meter.take().map(({ usage }) => usage))).dollars;
    };
    const prices = await inTurns(mapValues(buyers, priced), { warmUp: 1, rounds: 9 });
    const times = await inTurns(
      mapValues(buyers, (who) => () => timed[name](who)),
      sizes,
    );
    growth[name] = {
      price: medianRatio(prices.long, prices.short),
      time: medianRatio(wall(times.long), wall(times.short)),
    };
  }
  return growth;
}
