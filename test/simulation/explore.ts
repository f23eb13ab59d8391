import { shrink } from "../shops/shrink.js";
import { addFigures, noFigures } from "./figures.js";
import { without } from "./guards.js";
import { historyOf } from "./histories.js";
import { simulate } from "./simulate.js";

const MAX_SHRINK_RUNS = 200;

export { historyOf };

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
  const figures = { ...noFigures(), seeds: [[seed, seed]], histories: 1, withApiKey: Number(history.shop.hasKey ?? 0) };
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

/** The error of a seed that fails, with the smallest history found that breaks the same check. */
export async function shrunk(seed, options = {}) {
  const failureOf = (history) =>
    simulate(history, options).then(
      () => undefined,
      (error) => error,
    );
  const first = await failureOf(historyOf(seed));
  const { history, failure } = await shrink(historyOf(seed), first, failureOf, MAX_SHRINK_RUNS);
  const lines = [
    `Seed ${seed} failed. ${first.message}`,
    `To see it again: npm run soak -- --histories 1 --seed ${seed}`,
    `Shrunk: ${failure.message}`,
    JSON.stringify(history),
    "At Stripe:",
    ...(failure.story ?? []),
    "The calls:",
    ...(failure.trace ?? []),
  ];
  return Object.assign(new Error(lines.join("\n"), { cause: first.check ? undefined : first }), { seed, history });
}
