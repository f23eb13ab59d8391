import { FUNCTIONS } from "../../lib/deployment/functions.js";
import { LOTS } from "./measures/spends.js";
import { bill, GB, STORAGE_DOLLARS } from "./money/prices.js";
import { dollars, fixed, whole } from "./print.js";
import { targetsTable } from "./targets.js";
import { MIX } from "./traffic/stories.js";

// The tables of CONTRIBUTING.md and docs/how-it-works.md, as rows of text. The first row is the heading.

const tenths = (value) => fixed(value, 1);

/** Each row: the part that measures it, its figure for one pipeline, and its format. */
const SPEED = {
  "To the 200: median, ms": ["latency", ({ ack }, of) => ack[of].median],
  "To the 200: p99, ms": ["latency", ({ ack }, of) => ack[of].p99],
  "To the 200: processor time, ms": ["latency", ({ ack }, of) => ack[of].cpu],
  "To settle: median, ms": ["latency", ({ settle }, of) => settle[of]?.median],
  "Settled a second by two consumers": ["throughput", ({ perSecond }, of) => perSecond[of]],
  "Loading the bundle, ms": ["startUp", ({ loadMs }, of) => loadMs[of], whole],
  "New process to first 200, ms": ["startUp", ({ firstAckMs }, of) => firstAckMs[of], whole],
};

function speedTable(results) {
  const rows = Object.entries(SPEED).flatMap(([label, [part, read, format = tenths]]) =>
    results[part] ? [[label, ...["ours", "floor", "recipe"].map((of) => format(read(results[part], of)))]] : [],
  );
  return { name: "speed", labels: Object.keys(SPEED), rows: [["A new sale", "paidonce", "Floor", "Recipe"], ...rows] };
}

/** The same for an account with no expiring grants and with some. */
const SPENDS = {
  "One at a time: median, ms": ["spends", ({ medianMs }, of) => tenths(medianMs[of])],
  "DynamoDB's price for a million": ["spends", ({ calls }, of) => dollars(calls[of].dollars * 1e6)],
  "Fifty at once: spends a second": ["contention", (run, of) => whole(run[of].perSecond)],
  "Their p99, ms": ["contention", (run, of) => whole(run[of].p99Ms)],
  "Answers other than 200 or 402": ["contention", (run, of) => `${run[of].unanswered} of ${run[of].spends}`],
  "Grants or expiries kept out": ["contention", (run, of) => whole(run[of].starved)],
};

function spendsTable(results) {
  const rows = Object.entries(SPENDS).flatMap(([label, [part, read]]) =>
    results[part] ? [[label, ...["plain", "lots"].map((of) => read(results[part], of))]] : [],
  );
  return {
    name: "spends",
    labels: Object.keys(SPENDS),
    rows: [["Spends", "Nothing expires", `${LOTS} grants expire`], ...rows],
  };
}

const machine = ({ cores, model, node, load }) => [
  ["Processor", "Node", "Load average before"],
  [`${cores} cores of ${model}`, node, tenths(load)],
];

const memory = ({ stack, smallest }) => [
  ["Peak MB", ...Object.keys(stack)],
  ["At the stack's sizes", ...Object.values(stack).map(whole)],
  ["At 128 MB", ...Object.values(smallest).map(whole)],
];

function midnight(runs) {
  const row = (label, name) => [label, ...runs.map((run) => whole(run[name]))];
  return [
    row("Accounts that expire at once", "accounts"),
    row("Caught up a second", "perSecond"),
    row("Peak MB, at 128 MB", "peakMb"),
    row("A stalled event waited, ms", "stalledMs"),
    row("Minutes for 100,000, with a whole core", "minutesFor100k"),
    row(`The same, at ${FUNCTIONS.sweeper.memoryMb} MB`, "minutesFor100kAtSize"),
  ];
}

const burst = (run) => [
  ["Deliveries", "Sales", "Lost", "Doubled", "Conflicts", "Seconds"],
  [run.deliveries, run.sales, run.lost, run.doubled, run.conflicts, run.seconds].map(whole),
];

function crashes({ ours, trusting, guarded }) {
  const row = (label, { crashed, doubled, lost }) => [label, ...[crashed, doubled, lost].map(whole)];
  return [
    ["Pipeline", "Crashes", "Doubled", "Lost"],
    row("paidonce", ours),
    row("Recipe, trusting the library", trusting),
    row("Recipe, with its own conditions", guarded),
  ];
}

function books(runs) {
  const cell = ({ seconds, peakMb }) => `${tenths(seconds)} s, ${whole(peakMb)} MB`;
  return [
    ["Command", ...runs.map(({ entries, rows }) => `${whole(entries)} entries, ${whole(rows)} rows`)],
    ...Object.keys(runs[0].commands).map((name) => [name, ...runs.map(({ commands }) => cell(commands[name]))]),
  ];
}

const accountPage = ({ entries, accounts }) => [
  [`On a table of ${whole(entries)} entries`, "Median ms", "Slowest ms"],
  ...accounts.map((each) => [
    `An account with ${whole(each.entries)} entries`,
    whole(each.medianMs),
    whole(each.slowestMs),
  ]),
];

const stories = (cost) => [
  ["Story", "Weight", "Events", "A million stories"],
  ...Object.entries(cost.stories).map(([story, used]) => [
    story,
    whole(MIX[story]),
    whole(used.httpRequests),
    dollars(bill(used).dollars * 1e6),
  ]),
];

function million({ million: used }) {
  const { lines, dollars: total } = bill(used);
  const storage = `${dollars((used.storedBytes / GB) * STORAGE_DOLLARS)} a month`;
  return [
    ["A million events", "For each", "List price"],
    ...lines.map((line) => [line.label, fixed(line.count / 1e6, line.count > 1e8 ? 0 : 3), dollars(line.dollars)]),
    ["**Total**", "", `**${dollars(total)}**`],
    ["Bytes stored", whole(used.storedBytes / 1e6), storage],
  ];
}

const spendPrice = (millions) => [
  ["Spends in each request", ...millions.map(({ size }) => whole(size))],
  ["A million spends", ...millions.map(({ used }) => dollars(bill(used).dollars))],
];

/** Less than this a month is in the total, and has no row. */
const SMALL_DOLLARS = 0.05;

function idle({ month, connections }) {
  const { lines, dollars: total, afterFree } = bill(month);
  const isLambdaTime = ({ label }) => label.includes("GB-seconds");
  const row = (line) => [
    isLambdaTime(line) ? `Sweeper's GB-seconds, with ${whole(connections)} connections a pass` : line.label,
    whole(line.count),
    dollars(line.dollars),
  ];
  return [
    ["An idle month", "Count", "List price"],
    ...lines.filter((line) => line.dollars >= SMALL_DOLLARS || isLambdaTime(line)).map(row),
    ["**Total**, with smaller items", "", `**${dollars(total)}**`],
    ["After the free allowances", "", dollars(afterFree)],
  ];
}

/** By the part that they show. */
const TABLES = {
  machine: { machine },
  memory: { memory },
  midnight: { midnight },
  burst: { burst },
  crashes: { crashes },
  books: { books },
  accountPage: { accountPage },
  cost: { stories, million },
  spendPrice: { spendPrice },
  idle: { idle },
};

/** The tables of the parts that have run. */
export function tablesOf(results) {
  const shared = [targetsTable, speedTable, spendsTable].map((tableOf) => tableOf(results));
  const own = Object.entries(TABLES).flatMap(([part, tables]) =>
    Object.entries(results[part] ? tables : {}).map(([name, rowsOf]) => ({ name, rows: rowsOf(results[part]) })),
  );
  return [...shared.filter(({ rows }) => rows.length > 1), ...own];
}
