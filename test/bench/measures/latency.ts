import { deliver, deployTimed, handle, takeAll } from "../rig/deployment.js";
import { sale } from "../traffic/stories.js";
import { inTurns, mapValues, median, spread, wall } from "./statistics.js";

/** The time to the 200 and the time to settle, for the Session of a new sale, one event at a time. */
export async function latency(rig, { ack, settle }) {
  const [ingests, consumers] = [{}, {}];
  for (const pipeline of ["ours", "floor", "recipe"]) {
    const { start, queue } = await deployTimed(rig, pipeline);
    const ingest = await start("ingest");
    ingests[pipeline] = (event) => deliver(ingest, event);
    if (settle && pipeline !== "floor") consumers[pipeline] = { queue, consumer: await start("consumer") };
  }
  const acks = await inTurns(ingests, ack, () => sale()[0]);

  const settlers = {};
  for (const [pipeline, { queue, consumer }] of Object.entries(consumers)) {
    const records = await takeAll(queue);
    settlers[pipeline] = () => handle(consumer, records.pop());
  }
  return {
    ack: mapValues(acks, spread),
    settle: settle ? mapValues(await inTurns(settlers, settle), spread) : {},
    ackVsFloor: median(wall(acks.ours)) / median(wall(acks.floor)),
    ackVsRecipe: median(wall(acks.ours)) / median(wall(acks.recipe)),
  };
}
