import type { UnitReport, ValueReport } from "../../../operations/books/credits/figures.js";
import type { Report } from "../../../operations/books/report.js";
import type { Exact } from "../../../operations/bulk.js";
import { KIND_NAMES, KINDS, VALUE_LINES } from "../../../operations/choices.js";
import { moneyText } from "../../../operations/money-text.js";
import { capitalized, number } from "../../number-text.js";
import { Card } from "../parts/basics.js";
import { type Bar, Bars, Plot } from "../parts/plot.js";

type Line = readonly [name: string, amount: Exact];

/** From the opening to the closing, with each change starting where the last one ended. */
function waterfall(opening: Line, changes: readonly Line[], closing: Line, text: (amount: Exact) => string): Bar[] {
  const end = ([name, amount]: Line): Bar => ({ name, to: Number(amount), text: text(amount), colour: "accent" });
  let level = Number(opening[1]);
  const steps = changes.map(([name, amount]): Bar => {
    const from = level;
    level += Number(amount);
    const isGain = level > from;
    return { name, from, to: level, text: (isGain ? "+" : "") + text(amount), colour: isGain ? "green" : "grey" };
  });
  return [end(opening), ...steps, end(closing)];
}

interface ValueProps extends Pick<Report, "valueByMonth"> {
  readonly currency: string;
  readonly value: ValueReport;
}

export function Value({ currency, value, valueByMonth }: ValueProps) {
  const money = (minor: Exact): string => moneyText(Number(minor), currency).replace("-", "\u2212");
  const changes = VALUE_LINES.map((name): Line => [capitalized(name), value[`${name}Minor`]]);
  const values = valueByMonth.map(({ closingMinor }) => Number(closingMinor[currency] ?? 0));
  const code = currency.toUpperCase();
  return (
    <div class="columns">
      <Card title={`Unused paid credits in ${code}`}>
        <Bars
          bars={waterfall(["Opening value", value.openingMinor], changes, ["Closing value", value.closingMinor], money)}
        />
        <p class="muted">At what buyers paid, before tax. Those on hold and months still to come are included.</p>
      </Card>
      <Card title="Their value at each month's end">
        <Plot
          label={`The value of unused paid credits in ${code}, at the end of each of ${values.length} months`}
          shape="bars"
          times={valueByMonth.map(({ since }) => Date.parse(since))}
          timeStyle="shortMonth"
          series={[{ name: "Closing value", colour: "accent", values, overall: Number(value.closingMinor) }]}
          valueText={money}
        />
      </Card>
    </div>
  );
}

export function Unit({ unit, sums }: { unit: string; sums: UnitReport }) {
  const { opening, byKind, closing, sources, held, deferred, unpriced } = sums;
  const changes = KINDS.filter((kind) => byKind[kind] !== 0).map((kind): Line => [KIND_NAMES[kind], byKind[kind]]);
  const bar = (name: string, amount: Exact, colour: Bar["colour"]): Bar => ({
    name,
    to: Number(amount),
    text: number(amount),
    colour,
  });
  const besides = [bar("On hold", held, "grey"), bar("Not usable yet", deferred, "grey")].filter(({ to }) => to !== 0);
  return (
    <div class="columns">
      <Card title={`Credits: ${unit}`}>
        <Bars bars={waterfall(["Opening balance", opening], changes, ["Closing balance", closing], number)} />
      </Card>
      <Card title={`At the close: ${unit}`}>
        <Bars bars={[bar("Paid", sources.paid, "accent"), bar("Free", sources.free, "green"), ...besides]} />
        <p class="muted">
          Paid and free make up the closing balance.
          {unpriced !== 0 && ` The price of ${number(unpriced)} paid credits is not known, so no value counts them.`}
        </p>
      </Card>
    </div>
  );
}
