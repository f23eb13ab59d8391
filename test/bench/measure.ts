import { cpus, loadavg } from "node:os";
import { burst } from "./measures/burst.js";
import { calls } from "./measures/calls.js";
import { cost } from "./measures/cost.js";
import { crashes } from "./measures/crashes.js";
import { history } from "./measures/history.js";
import { idle } from "./measures/idle.js";
import { latency } from "./measures/latency.js";
import { memory } from "./measures/memory.js";
import { startUp } from "./measures/start-up.js";
import { throughput } from "./measures/throughput.js";
import { bill } from "./money/prices.js";

/** In Lambda, consumers do not share a processor. Two can have a core each, even on a small machine. */
const CONSUMERS = 2;

export const FULL = {
  latency: { ack: { warmUp: 500, rounds: 1000 }, settle: { warmUp: 500, rounds: 1000 } },
  throughput: { consumers: CONSUMERS, warmUp: 50, rounds: 41 },
  // More consumers than the benchmark's machine has cores.
  crowded: { consumers: 5, warmUp: 20, rounds: 21 },
  startUp: { warmUp: 2, rounds: 41 },
  history: { warmUp: 20, rounds: 101 },
  memory: { events: 2000, passes: 30 },
  // Lambda's smallest size.
  tightMemory: { events: 2000, passes: 30, memoryMb: 128 },
  cost: { buyers: 20 },
  idle: { passes: 60 },
  crashes: { sales: 20 },
  burst: { deliveries: 10_000 },
};

/** Only what the headline figures need. */
export const QUICK = {
  latency: { ack: { warmUp: 40, rounds: 61 } },
  throughput: { consumers: CONSUMERS, warmUp: 3, rounds: 7 },
  startUp: { warmUp: 0, rounds: 9 },
  history: { warmUp: 4, rounds: 31 },
  memory: { events: 30, passes: 1 },
  cost: { buyers: 2 },
};

/** Runs each measurement that has a size, one at a time. */
export async function measure(rig, sizes, onStep) {
  const steps = {
    latency,
    throughput,
    crowded: throughput,
    startUp,
    history,
    memory,
    tightMemory: memory,
    cost,
    idle,
    crashes,
    burst,
  };
  const machine = { cores: cpus().length, model: cpus()[0].model, node: process.version, load: loadavg()[0] };
  const results = { sizes, machine, calls: await calls(rig, "ours") };
  for (const [name, size] of Object.entries(sizes)) {
    await rig.clear();
    onStep(name);
    results[name] = await steps[name](rig, size);
  }
  return results;
}

export function headline({ calls, latency, throughput, startUp, history, memory, cost }) {
  return {
    ackCalls: calls.ack.length,
    saleRoundTrips: calls.settle.length,
    saleStripeCalls: calls.stripe,
    ackVsFloor: latency.ackVsFloor,
    ackVsRecipe: latency.ackVsRecipe,
    throughputVsRecipe: throughput.ratio,
    coldStartVsFloor: startUp.coldStartVsFloor,
    historyGrowth: Math.max(...Object.values(history).flatMap(Object.values)),
    peakMemoryMb: Math.max(...Object.values(memory)),
    dollarsPerMillion: bill(cost.million).dollars,
  };
}

/** A slow figure is only reported. Money that is lost or doubled fails the run. */
export function isSound({ burst = {}, crashes }) {
  const { lost, doubled, unfinished, pointsOff } = burst;
  return ![lost, doubled, unfinished, pointsOff, crashes?.ours.lost, crashes?.ours.doubled].some(Boolean);
}
