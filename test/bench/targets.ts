import { bill } from "./money/prices.js";
import { fixed, whole } from "./print.js";

const atMost = (limit) => ({ text: `at most ${limit}`, isMet: (value) => value <= limit });
const atLeast = (limit) => ({ text: `at least ${limit}`, isMet: (value) => value >= limit });
const largest = (figures) => Math.max(...Object.values(figures));

/** Each key: the part that measures it, how to read it from that part's result, and its row if it has a target. */
const KEYS = {
  ackCalls: ["calls", ({ ack }) => ack.length, "AWS calls before the 200", atMost(2), whole],
  saleRoundTrips: ["calls", ({ settle }) => settle.length, "DynamoDB calls to settle a sale", atMost(3), whole],
  saleStripeCalls: ["calls", ({ stripe }) => stripe, "Stripe calls for it", atMost(0), whole],
  ackVsFloor: ["latency", ({ ackVsFloor }) => ackVsFloor, "Time to the 200, over the floor's", atMost(1.08)],
  ackVsRecipe: ["latency", ({ ackVsRecipe }) => ackVsRecipe, "The same, over the recipe's", atMost(0.7)],
  firstAckVsRecipe: ["startUp", (run) => run.firstAckVsRecipe, "The same, from a new process", atMost(1.15)],
  throughputVsRecipe: ["throughput", ({ ratio }) => ratio, "Events settled a second, over the recipe's", atLeast(1.4)],
  spendRoundTrips: ["spends", ({ calls }) => calls.plain.roundTrips, "DynamoDB calls for a spend", atMost(1), whole],
  lotSpendRoundTrips: [
    "spends",
    ({ calls }) => Math.max(calls.lots.roundTrips, calls.expired.roundTrips),
    "The same, just after an expiry",
    atMost(2),
    whole,
  ],
  lotSpendVsPlain: [
    "spends",
    (run) => run.lotSpendVsPlain,
    "A spend's time with 24 expiring grants, over none",
    atMost(1.5),
  ],
  batchedSpendsVsSingle: [
    "batched",
    ({ gathered, single }) => gathered.perSecond / single.perSecond,
    "Spends a second on one account, gathered over single",
    atLeast(10),
  ],
  batchedP99VsSingle: [
    "batched",
    ({ gathered, single }) => gathered.p99Ms / single.p99Ms,
    "Their p99, gathered over single",
    atMost(0.25),
  ],
  historyGrowth: [
    "history",
    (growth) => largest(Object.values(growth).map(largest)),
    "An old account's cost, over a young one's",
    atMost(1.1),
  ],
  reportGrowth: [
    "reportGrowth",
    ({ ratio }) => ratio,
    "Last month's report again, with 24 months over two",
    atMost(1.5),
  ],
  smallHeapMemoryMb: [
    "memory",
    ({ smallest }) => largest(smallest),
    "Peak MB in a 128 MB function",
    atMost(128),
    whole,
  ],
  dollarsPerMillion: ["cost", ({ million }) => bill(million).dollars, "Dollars for a million events", atMost(12.5)],
  coldStartVsFloor: ["startUp", ({ coldStartVsFloor }) => coldStartVsFloor],
  peakMemoryMb: ["memory", ({ stack }) => largest(stack)],
};

/** The keys of the parts that have run. */
export function headline(results) {
  const measured = Object.entries(KEYS).filter(([, [part]]) => results[part]);
  return Object.fromEntries(measured.map(([key, [part, read]]) => [key, read(results[part])]));
}

export function targetsTable(results) {
  const rows = Object.entries(headline(results)).flatMap(([key, value]) => {
    const [, , label, target, format = fixed] = KEYS[key];
    if (!target) return [];
    // With one more digit, a near miss does not read as the target itself.
    const shown = target.isMet(value)
      ? format(value)
      : `**${format === fixed ? fixed(value, 3) : fixed(value, 1)}** (missed)`;
    return [[label, `\`${key}\``, shown, target.text]];
  });
  const labels = Object.values(KEYS).flatMap(([, , label]) => label ?? []);
  return { name: "targets", labels, rows: [["Figure", "Key", "Measured", "Target"], ...rows] };
}
