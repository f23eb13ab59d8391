import { loadedAtStart } from "../../infra/chunks.js";
import { deliver, deployTimed } from "../rig/deployment.js";
import { sale } from "../traffic/stories.js";
import { inTurns, mapValues, median, medianRatio } from "./statistics.js";

/**
 * Each ingest in a new process: the time to load its bundle, and the time from the process's start to its first 200.
 * The wait for the request, between the two, is left out.
 */
export async function startUp(rig, sizes) {
  const contenders = {};
  for (const pipeline of Object.keys(rig.files)) {
    const { start } = await deployTimed(rig, pipeline);
    contenders[pipeline] = async (event) => {
      const ingest = await start("ingest");
      const { ms } = await deliver(ingest, event);
      await ingest.kill();
      return { loadMs: ingest.startUp.ms, firstAckMs: ingest.readyAtMs + ms };
    };
  }
  const samples = await inTurns(contenders, sizes, () => sale()[0]);
  const [load, firstAck] = ["loadMs", "firstAckMs"].map((name) =>
    mapValues(samples, (rounds) => rounds.map((round) => round[name])),
  );
  return {
    loadMs: mapValues(load, median),
    firstAckMs: mapValues(firstAck, median),
    kb: mapValues(rig.files, ({ ingest }) => loadedAtStart(ingest).join("").length / 1024),
    coldStartVsFloor: medianRatio(load.ours, load.floor),
    firstAckVsRecipe: medianRatio(firstAck.ours, firstAck.recipe),
  };
}
