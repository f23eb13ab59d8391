import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { clockAhead } from "../aws/clock.js";
import { FORMAT } from "../aws/formats.js";

export const CLOCK_PATH = "/local/clock";
const MAX_YEARS_AHEAD = 100;
const YEAR_MS = 365.25 * 86_400_000;

export function savedAheadMs(file: string): number {
  if (!existsSync(file)) return 0;
  try {
    const { aheadMs } = JSON.parse(readFileSync(file, "utf8"));
    if (Number.isSafeInteger(aheadMs) && aheadMs >= 0) return aheadMs;
    throw new RangeError("aheadMs is no whole number of milliseconds.");
  } catch (cause) {
    const fix = "Delete it to return to the real time, or the whole folder if the table holds later times.";
    throw new Error(`Cannot read the clock in ${file}. ${fix}`, { cause });
  }
}

/** The runner's time: the real time, plus a lead that only grows. */
export interface LocalClock {
  now(): number;
  realNow(): number;
  /** Where the lead is kept, for the next start and for the command line. */
  readonly file: string;
  /** The lead in milliseconds, in memory that the functions' threads share. */
  readonly aheadMs: BigInt64Array<SharedArrayBuffer>;
  /** Runs on from `ms`, unless it has passed that. */
  reach(ms: number): void;
}

export function openClock(folder: string): LocalClock {
  const file = join(folder, "clock.json");
  const aheadMs = new BigInt64Array(new SharedArrayBuffer(BigInt64Array.BYTES_PER_ELEMENT));
  Atomics.store(aheadMs, 0, BigInt(savedAheadMs(file)));
  const lead = (): number => Number(Atomics.load(aheadMs, 0));
  return {
    ...clockAhead(lead),
    file,
    aheadMs,
    reach(ms: number): void {
      const next = Math.max(lead(), ms - Date.now());
      // Saved before any function sees it, so that a kill cannot leave the table with times that are still to come.
      writeFileSync(`${file}.new`, JSON.stringify({ v: FORMAT, aheadMs: next }));
      renameSync(`${file}.new`, file);
      Atomics.store(aheadMs, 0, BigInt(next));
    },
  };
}

/** Why a clock cannot be moved to `ms`, if it cannot. */
export function moveProblem(now: number, ms: number): string | undefined {
  if (Number.isNaN(ms)) return "There is no such time.";
  if (ms < now) return `The clock never goes back, and it is ${new Date(now).toISOString()} already.`;
  if (ms - Date.now() > MAX_YEARS_AHEAD * YEAR_MS) return `The clock goes at most ${MAX_YEARS_AHEAD} years ahead.`;
  return undefined;
}
