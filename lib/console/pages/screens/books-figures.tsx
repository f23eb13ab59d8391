import type { VNode } from "preact";
import type { Report } from "../../../operations/books/report.js";
import type { Exact } from "../../../operations/bulk.js";
import { KIND_NAMES, KINDS, VALUE_LINES } from "../../../operations/choices.js";
import { moneyText } from "../../../operations/money-text.js";
import { counted } from "../../../operations/phrases.js";
import { capitalized, number } from "../../number-text.js";
import { monthText } from "../../time-text.js";
import { Callout, Card, Figure } from "../parts/basics.js";
import { type Bar, Bars, Plot, type Series } from "../parts/plot.js";
import { type Column, TableCard } from "../parts/table.js";

const AMOUNTS = ["taken", "refunded", "disputed", "voided", "net"] as const;

const moneyIn =
  (currency: string): ((minor: Exact) => string) =>
  (minor: Exact): string =>
    moneyText(Number(minor), currency).replace("-", "\u2212");

function moneyCards(currency: string, sums: Report["money"][string]): VNode {
  type Line = (typeof sums.products)[number];
  const money = moneyIn(currency);
  const nameOf = ({ skus }: Line): string => skus.join(" + ") || "No product";
  const hasVoids = sums.products.some(({ voidedMinor }) => voidedMinor !== 0);
  const amounts = AMOUNTS.filter((name) => name !== "voided" || hasVoids);
  const notes: Record<string, string> = {
    taken: `in ${counted(sums.payments, "payment")}`,
    net: "before Stripe's fees",
  };
  const columns: Column<Line>[] = [
    { name: "Product", cell: nameOf },
    { name: "Payments", kind: "number", cell: ({ payments }) => number(payments) },
  ];
  for (const name of amounts)
    columns.push({ name: capitalized(name), kind: "number", cell: (line) => money(line[`${name}Minor`]) });
  const outside = Object.entries(sums.datedOutside).map(([month, minor]) => `${money(minor)} in ${monthText(month)}`);
  const foot =
    outside.length > 0 &&
    `The net includes money that was recorded this month, and that Stripe dates in another: ${outside.join(", ")}.`;
  return (
    <>
      <div class="figures">
        {amounts.map((name) => (
          <Figure key={name} name={capitalized(name)} value={money(sums[`${name}Minor`])} note={notes[name]} />
        ))}
      </div>
      <div class="columns wide-first">
        <TableCard label={`Money in ${currency.toUpperCase()}`} columns={columns} items={sums.products} foot={foot} />
        <Card title="Net by product">
          <Bars bars={sums.products.map((line) => [nameOf(line), line.netMinor])} text={money} />
        </Card>
      </div>
    </>
  );
}

function valueCards(currency: string, value: Report["value"][string], months: Report["valueByMonth"]): VNode {
  const [money, code] = [moneyIn(currency), currency.toUpperCase()];
  const changes = VALUE_LINES.map((name): Bar => [capitalized(name), value[`${name}Minor`], true]);
  const bars: Bar[] = [["Opening value", value.openingMinor], ...changes, ["Closing value", value.closingMinor]];
  const values = months.map(({ closingMinor }) => Number(closingMinor[currency] ?? 0));
  const series: Series = { name: "Closing value", colour: "accent", values, overall: Number(value.closingMinor) };
  const title = "The value of unused paid credits, at each month's end";
  const times = months.map(({ since }) => Date.parse(since));
  return (
    <div class="columns">
      <Card title={`Unused paid credits in ${code}`}>
        <Bars bars={bars} text={money} />
        <p class="muted">At what buyers paid, before tax. Those on hold and months still to come are included.</p>
      </Card>
      <Plot title={title} shape="bars" times={times} timeStyle="shortMonth" series={[series]} valueText={money} />
    </div>
  );
}

function unitCards(unit: string, sums: Report["units"][string]): VNode {
  const { opening, byKind, closing, sources, held, deferred, unpriced } = sums;
  const changes = KINDS.filter((kind) => byKind[kind] !== 0).map((kind): Bar => [KIND_NAMES[kind], byKind[kind], true]);
  const besides = Object.entries({ "On hold": held, "Not usable yet": deferred }).filter(([, amount]) => amount !== 0);
  return (
    <div class="columns">
      <Card title={`Credits: ${unit}`}>
        <Bars bars={[["Opening balance", opening], ...changes, ["Closing balance", closing]]} text={number} />
      </Card>
      <Card title={`At the close: ${unit}`}>
        <Bars bars={[["Paid", sources.paid], ["Free", sources.free], ...besides]} text={number} />
        <p class="muted">
          Paid and free make up the closing balance.
          {unpriced !== 0 && ` The price of ${number(unpriced)} paid credits is not known, so no value counts them.`}
        </p>
      </Card>
    </div>
  );
}

export function Figures({ complete, units, value, valueByMonth, money }: Report): VNode {
  if (Object.keys({ ...units, ...money }).length === 0) {
    return <Callout title="No money moved, and there were no credits">Choose another month.</Callout>;
  }
  return (
    <>
      {!complete && <p class="muted">These are the figures so far. They are final a minute after the month ends.</p>}
      {Object.entries(money).map(([currency, sums]) => moneyCards(currency, sums))}
      {Object.entries(value).map(([currency, sums]) => valueCards(currency, sums, valueByMonth))}
      {Object.entries(units).map(([unit, sums]) => unitCards(unit, sums))}
    </>
  );
}
