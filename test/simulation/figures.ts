import { JUDGED, RARE_PATHS } from "./rare-paths.js";

// What a set of histories came to. Each figure is a sum, a maximum or a list, so sets add up in any order.

const SUMS = ["histories", "withApiKey", "events", "calls", "cpuSeconds"];
const MAXIMA = ["mostRounds", "mostSettlingSteps"];

/** `seeds` holds ranges as `[first, last]`, and `reached` counts the histories that took each rare path. */
export function noFigures() {
  return { ...Object.fromEntries([...SUMS, ...MAXIMA].map((name) => [name, 0])), seeds: [], failures: [], reached: {} };
}

function joined(ranges) {
  const all = [];
  for (const [first, last] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const before = all.at(-1);
    if (before?.[1] >= first) throw new Error(`The seed ${first} would be counted twice.`);
    if (before?.[1] === first - 1) before[1] = last;
    else all.push([first, last]);
  }
  return all;
}

export function addFigures(a, b) {
  const reached = { ...a.reached };
  for (const [path, count] of Object.entries(b.reached)) reached[path] = (reached[path] ?? 0) + count;
  return {
    ...Object.fromEntries(SUMS.map((name) => [name, a[name] + b[name]])),
    ...Object.fromEntries(MAXIMA.map((name) => [name, Math.max(a[name], b[name])])),
    seeds: joined([...a.seeds, ...b.seeds]),
    failures: [...a.failures, ...b.failures].sort((x, y) => x.seed - y.seed),
    reached,
  };
}

export const hasSeed = ({ seeds }, seed) => seeds.some(([first, last]) => seed >= first && seed <= last);

export const unreached = ({ reached }) => [...RARE_PATHS, ...JUDGED].filter((path) => !reached[path]);

const number = (value) => value.toLocaleString("en-US");

/** The last parts are the tables of results in CONTRIBUTING.md. */
export function report(figures) {
  const { seeds, histories, withApiKey, failures, events, calls, mostRounds, mostSettlingSteps, cpuSeconds } = figures;
  const paths = RARE_PATHS.map((path) => [path, figures.reached[path] ?? 0]).sort((a, b) => b[1] - a[1]);
  const [rarest, times] = paths.at(-1);
  const rows = [
    ["Seeds", seeds.map((range) => range.map(number).join(" to ")).join("; ")],
    ["Histories", `${number(histories)}, of which ${number(withApiKey)} had an API key`],
    ["Histories that failed a check", number(failures.length)],
    ["Stripe events, before repeats", number(events)],
    ["Calls to DynamoDB, SQS, Stripe and receivers", number(calls)],
    ["The longest settling", `${mostRounds} rounds; ${number(mostSettlingSteps)} steps`],
    ["Rare paths reached", `${paths.filter(([, count]) => count > 0).length} of ${paths.length}`],
    ["The rarest path", `"${rarest}", in ${number(times)} histories`],
    ["Processor time", `${(cpuSeconds / Math.max(1, histories)).toFixed(2)} s a history`],
  ];
  return [
    "Histories that reached each rare path:",
    ...paths.map(([path, count]) => `${number(count).padStart(8)}  ${path}`),
    "\n| Money property | Histories that it judged |\n|---|---|",
    ...JUDGED.map((name) => `| ${name} | ${number(figures.reached[name] ?? 0)} |`),
    "\n| What | Measured |\n|---|---|",
    ...rows.map((row) => `| ${row.join(" | ")} |`),
  ].join("\n");
}
