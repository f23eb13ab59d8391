import type { Settings } from "../config/types.js";
import { widestTarget } from "../outbox/targets.js";
import type { Options } from "./props.js";

/** The most copies at once of each function that nobody waits for. */
export type Workers = Readonly<Record<"consumer" | "dispatcher" | "sweeper", number>>;

export function workersOf(
  { maxConcurrency, maxDispatchers, reservedConcurrency }: Options,
  settings: Settings,
): Workers {
  const workers = { consumer: maxConcurrency, dispatcher: maxDispatchers ?? widestTarget(settings) + 1, sweeper: 1 };
  for (const [name, prop] of [
    ["consumer", "maxConcurrency"],
    ["dispatcher", "maxDispatchers"],
  ] as const) {
    const reserved = reservedConcurrency[name] ?? Infinity;
    if (reserved >= workers[name]) continue;
    throw new Error(
      `reservedConcurrency.${name}: received ${reserved}, expected at least ${prop}, which is ${workers[name]}. ` +
        "Each throttled run would use up one of a healthy message's attempts.",
    );
  }
  return workers;
}

/** How much of the account's unreserved concurrency the workers can take from ingest and the API. */
export function unreservedWorkers(workers: Workers, { reservedConcurrency }: Options): number {
  const names = Object.keys(workers) as (keyof Workers)[];
  return names.reduce((sum, name) => sum + (reservedConcurrency[name] ? 0 : workers[name]), 0);
}
