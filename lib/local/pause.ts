interface Pausable {
  /** Runs beside other work, once no pause is under way. */
  run<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Holds new work back, waits for what is running, and then takes `step`. */
  pauseFor(step: () => void): Promise<void>;
}

/** Keeps invocations that hold leases apart from a move of the clock, which would end those leases under them. */
export function pausable(): Pausable {
  const running = new Set<Promise<unknown>>();
  let resumed: Promise<unknown> = Promise.resolve();
  return {
    run<Result>(work: () => Promise<Result>): Promise<Result> {
      const result = resumed.then(work);
      running.add(result);
      return result.finally(() => running.delete(result));
    },
    pauseFor(step: () => void): Promise<void> {
      const paused = Promise.allSettled([resumed, ...running]).then(step);
      resumed = Promise.allSettled([paused]);
      return paused;
    },
  };
}
