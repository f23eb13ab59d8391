import { dropCloses } from "../../../lib/ledger/closes.js";
import { creditsIn } from "../../../lib/operations/books/credits/figures.js";
import { exportSheet } from "../../../lib/operations/books/export.js";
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

async function sumsOf(app, name, period, columnNames) {
  const { columns, pages } = exportSheet({ table: app.table, inbox: app }, name, { ...period, unit: "points" });
  const sums = columnNames.map(() => 0);
  for await (const rows of pages) {
    for (const row of rows) {
      const cells = columnNames.map((column) => row[columns.indexOf(column)]);
      for (const [n, cell] of cells.entries()) sums[n] += Number(cell?.digits ?? cell);
      if (name === "balances" && cells[0] + cells[1] + cells[2] < 0) sums.hasDebt = true;
    }
  }
  return sums;
}

/** The files add up to the report. Credits that a debt will take have a price in the file, and no value. */
async function requireFiles(require, app, period, { points, value }) {
  if (!points) return;
  const [amount] = await sumsOf(app, "entries", period, ["amount"]);
  const sums = await sumsOf(app, "balances", period, ["balance", "held", "to_come", "price"]);
  const { opening, closing, held, deferred } = points;
  const expected = [closing - opening, closing, held, deferred, sums.hasDebt ? sums[3] : value.closingMinor];
  requireSame(require, "the files", [amount, ...sums], expected);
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
  for (const [n, period] of periods.entries()) await requireFiles(require, app, period, months[n]);
  await dropCloses(app.table);
  return whole;
}
