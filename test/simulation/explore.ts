import fc from "fast-check";
import { addFigures, noFigures } from "./figures.js";
import { without } from "./guards.js";
import { histories } from "./histories.js";
import { simulate } from "./simulate.js";

const MAX_SHRINK_RUNS = 200;

/** The history of a seed. A set's seeds count up, so any one history can be run alone. */
export const historyOf = (seed) => fc.sample(histories, { seed, numRuns: 1, unbiased: true })[0];

/** The check that a history fails once these guards are taken away, if any. */
export const failedCheck = (history, guards, muted) =>
  simulate(history, { rewrite: without(...guards), muted }).then(
    () => undefined,
    (error) => error.check ?? Promise.reject(error),
  );

/** The figures of one seed's history. A failure is listed in them, and not thrown. */
export async function figuresOf(seed, options = {}) {
  const [history, reached] = [historyOf(seed), {}];
  const count = (path) => {
    reached[path] = 1;
  };
  const figures = { ...noFigures(), seeds: [[seed, seed]], histories: 1, withApiKey: Number(history.apiKey) };
  try {
    const { events, calls, rounds, settlingSteps } = await simulate(history, { ...options, count });
    return { ...figures, reached, events, calls, mostRounds: rounds, mostSettlingSteps: settlingSteps };
  } catch (error) {
    return { ...figures, failures: [{ seed, message: error.message }] };
  }
}

/** Runs the history of each seed from `seed` on. At the first that fails it throws, with that history shrunk. */
export async function explore({ seed, count, shouldStop = () => false, ...options }) {
  let figures = noFigures();
  for (let next = seed; next < seed + count && !shouldStop(figures); next++) {
    figures = addFigures(figures, await figuresOf(next, options));
    if (figures.failures.length > 0) throw await shrunk(next, options);
  }
  return figures;
}

/** Only a smaller history that breaks the same check counts. The limit is in runs, so shrinking too is repeatable. */
export async function shrunk(seed, options = {}) {
  const first = await simulate(historyOf(seed), options).catch((error) => error);
  let runs = 0;
  const property = fc.asyncProperty(histories, async (history) => {
    if (runs++ > MAX_SHRINK_RUNS) return;
    await simulate(history, options).catch((error) => {
      if (error.check === first.check) throw error;
    });
  });
  const { counterexample, errorInstance, numShrinks } = await fc.check(property, { seed, numRuns: 1, unbiased: true });
  const [history = historyOf(seed)] = counterexample ?? [];
  const { message, trace } = errorInstance ?? first;
  const lines = [
    `Seed ${seed} failed. ${first.message}`,
    `To see it again: npm run soak -- --histories 1 --seed ${seed}`,
    `After ${numShrinks} shrinks: ${message}`,
    JSON.stringify(history),
    ...trace,
  ];
  return Object.assign(new Error(lines.join("\n"), { cause: first.check ? undefined : first }), { seed, history });
}
