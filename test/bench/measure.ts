import { accountPage } from "./measures/account-page.js";
import { batched } from "./measures/batched.js";
import { books } from "./measures/books.js";
import { burst } from "./measures/burst.js";
import { calls } from "./measures/calls.js";
import { contention } from "./measures/contention.js";
import { cost } from "./measures/cost.js";
import { crashes } from "./measures/crashes.js";
import { history } from "./measures/history.js";
import { idle } from "./measures/idle.js";
import { latency } from "./measures/latency.js";
import { memory } from "./measures/memory.js";
import { midnight } from "./measures/midnight.js";
import { reportGrowth } from "./measures/report-growth.js";
import { spendPrice } from "./measures/spend-price.js";
import { spends } from "./measures/spends.js";
import { startUp } from "./measures/start-up.js";
import { throughput } from "./measures/throughput.js";

/** In Lambda, consumers do not share a processor. Two can have a core each, even on a small machine. */
const CONSUMERS = 2;

/**
 * The parts, in the order in which they run. Each is `run(rig, size)`, at its `full` or its `quick` size. A quick run
 * leaves out those that are `long`, which no key needs, unless it is asked for them by name.
 */
export const PARTS = {
  calls: { run: calls, full: "ours", quick: "ours" },
  latency: {
    run: latency,
    full: { ack: { warmUp: 500, rounds: 600 }, settle: { warmUp: 200, rounds: 200 } },
    quick: { ack: { warmUp: 40, rounds: 61 }, settle: { warmUp: 5, rounds: 11 } },
  },
  throughput: {
    run: throughput,
    full: { consumers: CONSUMERS, warmUp: 50, rounds: 41 },
    quick: { consumers: CONSUMERS, warmUp: 3, rounds: 7 },
  },
  startUp: { run: startUp, full: { warmUp: 2, rounds: 31 }, quick: { warmUp: 0, rounds: 9 } },
  spends: { run: spends, full: { warmUp: 100, rounds: 201 }, quick: { warmUp: 10, rounds: 31 } },
  batched: { run: batched, full: { seconds: 5, warmUp: 1, rounds: 5 }, quick: { seconds: 2, warmUp: 1, rounds: 2 } },
  history: { run: history, full: { warmUp: 10, rounds: 61 }, quick: { warmUp: 4, rounds: 21 } },
  reportGrowth: {
    run: reportGrowth,
    full: { buyers: 100, warmUp: 5, rounds: 31 },
    quick: { buyers: 8, warmUp: 2, rounds: 11 },
  },
  memory: { run: memory, full: { events: 1000, passes: 30 }, quick: { events: 30, passes: 1 } },
  cost: { run: cost, full: { buyers: 20 }, quick: { buyers: 2 } },
  spendPrice: { run: spendPrice, long: true, full: { warmUp: 20, rounds: 40 }, quick: { warmUp: 2, rounds: 3 } },
  contention: { run: contention, long: true, full: { waves: 5 }, quick: { waves: 2 } },
  midnight: { run: midnight, long: true, full: { accounts: [400, 4000] }, quick: { accounts: [30, 300] } },
  idle: { run: idle, long: true, full: { passes: 60 }, quick: { passes: 5 } },
  crashes: { run: crashes, long: true, full: { sales: 20 }, quick: { sales: 2 } },
  burst: { run: burst, long: true, full: { deliveries: 5000 }, quick: { deliveries: 100 } },
  accountPage: {
    run: accountPage,
    long: true,
    full: { entries: 100_000, adjustments: 1000, loads: 9 },
    quick: { entries: 1000, adjustments: 100, loads: 3 },
  },
  books: { run: books, long: true, full: { sizes: ["tenth", "full"] }, quick: { sizes: ["tenth"] } },
};

/** A slow figure is only reported. These fail the run. */
export function faultsIn({ burst, crashes, contention = {}, batched = {} }) {
  const waves = [...Object.values(contention), ...Object.values(batched)];
  const faults = {
    "The burst lost or doubled an effect.": burst?.lost || burst?.doubled || burst?.unfinished || burst?.pointsOff,
    "A crash lost or doubled an effect.": crashes?.ours.lost || crashes?.ours.doubled,
    "A spend got neither 200 nor 402.": waves.some(({ unanswered }) => unanswered),
    "Spends kept a grant or an expiry out.": waves.some(({ starved }) => starved),
    "Spends left a wrong balance.": waves.some(({ wrong }) => wrong),
  };
  return Object.keys(faults).filter((fault) => faults[fault]);
}
