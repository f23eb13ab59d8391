import { dropCloses } from "../../../lib/ledger/closes.js";
import { creditsIn } from "../../../lib/operations/books/credits/figures.js";
import { monthStartsUpTo } from "../../../lib/operations/books/period.js";
import { recordSweep } from "../../../lib/sweeper/last-sweep.js";

// What must hold of the credits' books after any history. Each check takes `require(holds, check, detail)`.

const FLOWS = ["soldMinor", "returnedMinor", "usedMinor", "expiredMinor"];
const NOTHING = Object.fromEntries(["openingMinor", ...FLOWS, "closingMinor"].map((name) => [name, 0]));

/** Of one unit and one currency. */
export async function booksOf(app, period, currency = "jpy") {
  const context = { table: app.table, inbox: app, timeZone: app.settings.timeZone };
  const { units, value } = await creditsIn(context, period, () => {});
  return { points: units.points, value: value[currency] ?? NOTHING };
}

export function requireSame(require, check, found, expected) {
  const [a, b] = [found, expected].map((each) => JSON.stringify(each));
  require(a === b, check, `found ${a}, and expected ${b}`);
}

/** Months follow on and add up, to the whole and within themselves, and a stored close changes none of them. */
export async function requireMonths(require, app, since, until, currency) {
  const ends = [...monthStartsUpTo(until - 1, 24, app.settings.timeZone).filter((time) => time > since), until];
  const periods = ends.map((untilMs, n) => ({ sinceMs: ends[n - 1], untilMs }));
  const read = async () => {
    const months = [];
    for (const period of periods) months.push(await booksOf(app, period, currency));
    return months;
  };
  const months = await read();
  let last = { value: NOTHING };
  for (const { points, value } of months) {
    const sum = FLOWS.reduce((total, name) => total + value[name], value.openingMinor);
    require(sum === value.closingMinor && sum >= 0, "adds up", JSON.stringify(value));
    const opening = [value.openingMinor, points?.opening ?? 0];
    requireSame(require, "follows on", opening, [last.value.closingMinor, last.points?.closing ?? 0]);
    last = { points, value };
  }
  const whole = (await booksOf(app, { untilMs: until }, currency)).value;
  const sums = FLOWS.map((name) => months.reduce((total, { value }) => total + value[name], 0));
  requireSame(
    require,
    "cut in parts",
    sums,
    FLOWS.map((name) => whole[name]),
  );

  await recordSweep(app.table, { at: app.now(), eventTypes: [] });
  requireSame(require, "closing", await read(), months);
  requireSame(require, "closed", await read(), months);
  await dropCloses(app.table);
  return whole;
}
