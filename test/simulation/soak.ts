import { once } from "node:events";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { isMainThread, parentPort, Worker } from "node:worker_threads";
import { InvalidArgumentError, program } from "commander";
import { figuresOf, shrunk } from "./explore.js";
import { addFigures, hasSeed, noFigures, report, unreached } from "./figures.js";

// A history replaces the clock and the timers, so each runs in a worker thread, which has its own.

/** A smaller set may miss a rare path by chance. */
const ENOUGH_FOR_EVERY_PATH = 2000;
const PROGRESS_EVERY = 250;

function wholeNumber(least, most) {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };
}

function readOptions() {
  return program
    .name("npm run soak --")
    .description("Runs the fault simulation. Ctrl-C stops it and prints the figures so far.")
    .option("--histories <count>", "how many to run; a single one that fails is shrunk", wholeNumber(1, 1e9), 1000)
    .option("--seed <number>", "of the first history; each next one adds 1", wholeNumber(0, 1e9), Date.now() % 1e9)
    .option("--workers <count>", "how many run at once", wholeNumber(1, 256), availableParallelism())
    .option("--totals <file>", "add the figures to this JSON file, and skip the seeds that it already has")
    .parse()
    .opts();
}

function readTotals(file) {
  if (!file || !existsSync(file)) return noFigures();
  try {
    return addFigures(noFigures(), JSON.parse(readFileSync(file, "utf8")));
  } catch (error) {
    return program.error(`${file} does not hold a soak's totals: ${error.message}`);
  }
}

/** Renamed into place, so that a run which is killed leaves the last totals whole. */
function writeTotals(file, totals) {
  if (!file) return;
  writeFileSync(`${file}.new`, JSON.stringify(totals, null, 2));
  renameSync(`${file}.new`, file);
}

async function soak({ histories, seed, workers, totals: file }) {
  const earlier = readTotals(file);
  let [totals, next, done, isInterrupted] = [earlier, seed, 0, false];
  process.on("SIGINT", () => {
    isInterrupted = true;
  });
  const save = () => {
    const { user, system } = process.cpuUsage();
    totals = { ...totals, cpuSeconds: earlier.cpuSeconds + (user + system) / 1e6 };
    writeTotals(file, totals);
  };
  const add = (figures) => {
    totals = addFigures(totals, figures);
    for (const failure of figures.failures) console.log(`Seed ${failure.seed} failed. ${failure.message}`);
    if (++done % PROGRESS_EVERY !== 0) return;
    save();
    console.log(`${next - seed} of ${histories}, ${totals.failures.length} failed, ${Math.round(process.uptime())} s`);
  };
  const work = async () => {
    const thread = new Worker(new URL(import.meta.url), { resourceLimits: { maxYoungGenerationSizeMb: 192 } });
    while (next < seed + histories && !isInterrupted) {
      const mine = next++;
      if (hasSeed(earlier, mine)) continue;
      thread.postMessage(mine);
      add(...(await once(thread, "message")));
    }
    await thread.terminate();
  };

  save();
  console.log(`Running ${histories} histories from seed ${seed}.`);
  await Promise.all(Array.from({ length: Math.min(workers, histories) }, work));
  save();
  if (histories === 1 && totals.failures.some((failure) => failure.seed === seed)) {
    const { message, cause = "" } = await shrunk(seed);
    console.error(message, cause);
    return 1;
  }
  console.log(report(totals));
  for (const { seed } of totals.failures) console.error(`Failed: npm run soak -- --histories 1 --seed ${seed}`);
  const missed = totals.histories >= ENOUGH_FOR_EVERY_PATH ? unreached(totals) : [];
  if (missed.length > 0) console.error(`Never reached: ${missed.join("; ")}.`);
  if (totals.failures.length + missed.length > 0) return 1;
  return isInterrupted ? 130 : 0;
}

if (isMainThread) process.exitCode = await soak(readOptions());
else parentPort.on("message", async (seed) => parentPort.postMessage(await figuresOf(seed)));
