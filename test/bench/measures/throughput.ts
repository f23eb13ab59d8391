import { deliver, deployTimed, handle, shareOut, takeAll } from "../rig/deployment.js";
import { sale } from "../traffic/stories.js";
import { inTurns, mapValues, median, medianRatio } from "./statistics.js";

const EVENTS_PER_CONSUMER = 6;

/** New sales settled a second by each pipeline's consumers. Polling is Lambda's work, and is not timed. */
export async function throughput(rig, { consumers: count, warmUp, rounds }) {
  const perRound = count * EVENTS_PER_CONSUMER;
  const events = Array.from({ length: perRound * (warmUp + rounds) }, () => sale()[0]);
  const contenders = {};
  for (const pipeline of ["ours", "recipe"]) {
    const { start, queue } = await deployTimed(rig, pipeline);
    await shareOut(Array(10).fill(await start("ingest")), events, deliver);
    const records = await takeAll(queue);
    const consumers = await Promise.all(Array.from({ length: count }, () => start("consumer")));
    contenders[pipeline] = async () => {
      const startedAt = performance.now();
      await shareOut(consumers, records.splice(0, perRound), handle);
      return (perRound * 1000) / (performance.now() - startedAt);
    };
  }
  const rates = await inTurns(contenders, { warmUp, rounds });
  return { consumers: count, perSecond: mapValues(rates, median), ratio: medianRatio(rates.ours, rates.recipe) };
}
