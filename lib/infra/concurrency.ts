import type { Options } from "./props.js";

/** How much of the account's unreserved concurrency the functions that nobody waits for can take from the others. */
export function unreservedWorkers({ maxConcurrency, reservedConcurrency }: Options, maxDispatchers: number): number {
  const share = (name: keyof typeof reservedConcurrency, most: number, prop?: string): number => {
    const reserved = reservedConcurrency[name];
    if (reserved === undefined) return most;
    if (reserved >= most) return 0;
    throw new Error(
      `reservedConcurrency.${name}: received ${reserved}, expected at least ${prop}, which is ${most}. ` +
        "Each throttled run would use up one of a healthy message's attempts.",
    );
  };
  const consumers = share("consumer", maxConcurrency, "maxConcurrency");
  return consumers + share("dispatcher", maxDispatchers, "maxDispatchers") + share("sweeper", 1);
}
