import { DAY } from "../shops/stripe/prices.js";
import { Violation } from "../simulation/scheduler.js";
import { play } from "./play.js";

// For the properties that compare one history with another.

const DAYS_BETWEEN_LOOKS = [0, 1, 3, 4, 10, 14, 30, 30, 60, 120, 120, 400];

/** A step that is left out still takes its time, so that both histories are seen at the same moments. */
export const only = (history, keeps) => ({
  ...history,
  steps: history.steps.map((step) => (keeps(step) ? step : { at: step.at })),
});

/** The account at each moment of a history, and then until all has expired. `settle` runs before those last looks. */
export async function lifeOf(history, settle = () => {}, steps = undefined) {
  const moments = new Map();
  const watch = (account, world, moment) => moments.set(moment, { ...account, story: [...world.story] });
  const finish = async (world, show) => {
    await world.close();
    await settle(world);
    for (const [look, days] of DAYS_BETWEEN_LOOKS.entries()) {
      await world.wait(days * DAY);
      await show(`at the end, ${look}: ${new Date(world.stripe.now * 1000).toISOString()}`);
    }
  };
  await play(history, { watch, finish, steps });
  return moments;
}

const textOf = ({ balance, expiring }) => `${balance}, expiring as ${JSON.stringify(Object.entries(expiring).sort())}`;

export function requireSame(check, moment, account, expected, whose) {
  if (textOf(account) === textOf(expected)) return;
  const detail = `${moment}, the account has ${textOf(account)}. ${whose} ${textOf(expected)}`;
  throw Object.assign(new Violation(check, detail), { story: account.story });
}
