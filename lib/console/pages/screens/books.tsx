import { useState } from "preact/hooks";
import type { CurrencyReport } from "../../../operations/books/money.js";
import { parseMonth } from "../../../operations/books/period.js";
import type { Report } from "../../../operations/books/report.js";
import { SHEETS } from "../../../operations/choices.js";
import { moneyText } from "../../../operations/money-text.js";
import { href, type Query } from "../../links.js";
import { capitalized, count, listText, number } from "../../number-text.js";
import type { Problem } from "../../protocol.js";
import { monthAt, monthsAfter, type TimeStyle, timeText } from "../../time-text.js";
import { Card, Choices, Empty, Figure, Page } from "../parts/basics.js";
import { Icon } from "../parts/icon.js";
import { type Bar, Bars } from "../parts/plot.js";
import { Failed, Loaded, Working } from "../parts/states.js";
import { ChangeButton } from "../parts/steps.js";
import { type Column, TableCard } from "../parts/table.js";
import { download, problemIn } from "../requests.js";
import { useSession } from "../session.js";
import { useView } from "../use-view.js";
import { Unit, Value } from "./books-credits.js";

const monthText = (month: string, style: TimeStyle = "month"): string =>
  timeText(Date.parse(`${month}-01T00:00Z`), style, "UTC");

/** The address's month, or else the present one. */
export function useMonth(query: Query): string {
  const { now, timeZone } = useSession();
  const given = parseMonth(query.month ?? "");
  return given ? `${given.year}-${`${given.month}`.padStart(2, "0")}` : monthAt(now, timeZone);
}

function Money({ currency, sums }: { currency: string; sums: CurrencyReport }) {
  type Line = CurrencyReport["products"][number];
  const money = (minor: number): string => moneyText(minor, currency);
  const nameOf = ({ skus }: Line): string => skus.join(" + ") || "No product";
  const amounts = {
    Taken: "takenMinor",
    Refunded: "refundedMinor",
    Disputed: "disputedMinor",
    ...(sums.products.some(({ voidedMinor }) => voidedMinor !== 0) && ({ Voided: "voidedMinor" } as const)),
    Net: "netMinor",
  } as const;
  const columns: Column<Line>[] = [
    { name: "Product", cell: nameOf },
    { name: "Payments", kind: "number", cell: ({ payments }) => number(payments) },
    ...Object.entries(amounts).map(
      ([name, key]): Column<Line> => ({ name, kind: "number", cell: (line) => money(line[key]) }),
    ),
  ];
  const bars = sums.products.map((line): Bar => {
    return {
      name: nameOf(line),
      to: line.netMinor,
      text: money(line.netMinor),
      colour: line.netMinor < 0 ? "red" : "accent",
    };
  });
  const outside = Object.entries(sums.datedOutside).map(([month, minor]) => `${money(minor)} in ${monthText(month)}`);
  return (
    <>
      <div class="figures">
        {Object.entries(amounts).map(([name, key]) => (
          <Figure key={name} name={name} value={money(sums[key])}>
            {key === "takenMinor" && `in ${count(sums.payments, "payment")}`}
            {key === "netMinor" && "before Stripe's fees"}
          </Figure>
        ))}
      </div>
      <div class="columns wide-first">
        <TableCard label={`Money in ${currency.toUpperCase()}`} columns={columns} items={sums.products} />
        <Card title="Net by product">
          <Bars bars={bars} />
        </Card>
      </div>
      {outside.length > 0 && (
        <p class="muted">
          The net includes money that was recorded this month, and that Stripe dates in another: {listText(outside)}.
        </p>
      )}
    </>
  );
}

function Figures({ complete, units, value, valueByMonth, money }: Report) {
  if (Object.keys({ ...units, ...money }).length === 0) {
    return <Empty title="No money moved, and there were no credits">Choose another month.</Empty>;
  }
  return (
    <>
      {!complete && <p class="muted">These are the figures so far. They are final a minute after the month ends.</p>}
      {Object.entries(money).map(([currency, sums]) => (
        <Money key={currency} currency={currency} sums={sums} />
      ))}
      {Object.entries(value).map(([currency, sums]) => (
        <Value key={currency} currency={currency} value={sums} valueByMonth={valueByMonth} />
      ))}
      {Object.entries(units).map(([unit, sums]) => (
        <Unit key={unit} unit={unit} sums={sums} />
      ))}
    </>
  );
}

function Downloads({ month }: { month: string }) {
  const { mode } = useSession();
  const [{ bytes, problem }, setState] = useState<{ bytes?: number; problem?: Problem }>({});
  const save = (sheet: string): void => {
    if (bytes !== undefined) return;
    setState({ bytes: 0 });
    download({ sheet, month }, `paidonce-${mode}-${sheet}-${month}.csv`, (bytes) => setState({ bytes })).then(
      () => setState({}),
      (error) => setState({ problem: problemIn(error) }),
    );
  };
  const buttons = SHEETS.map((sheet) => (
    <button key={sheet} type="button" aria-disabled={bytes !== undefined} onClick={() => save(sheet)}>
      <Icon name="download" /> {capitalized(sheet)}
    </button>
  ));
  return (
    <Card title="Download as CSV" actions={buttons}>
      {bytes !== undefined && <Working text={`Exported ${number(Math.round(bytes / 1000))} kB`} />}
      {problem && <Failed problem={problem} />}
    </Card>
  );
}

export function Books({ query }: { query: Query }) {
  const month = useMonth(query);
  const present = useMonth({});
  const [reading, { timeZone }] = [useView("report", { month }), useSession()];
  // Each month that has a bar in the plot has a tab.
  const plotted = (reading.data?.valueByMonth ?? [])
    .filter(({ closingMinor }) => Object.values(closingMinor).some((minor) => minor !== 0))
    .map(({ since }) => monthAt(Date.parse(since), timeZone));
  const near = [-2, -1, 0, 1].map((by) => monthsAfter(month, by)).filter((each) => each <= present);
  const months = [...new Set([...plotted, ...near, month, present])].sort();
  const actions = (
    <>
      <a class="button" href={href("/books/differences", { month })}>
        Compare with Stripe
      </a>
      <ChangeButton change={{ name: "reprice", input: {} }}>Reprice</ChangeButton>
    </>
  );
  return (
    <Page kind="Books" title={monthText(month)} actions={actions}>
      <Choices
        label="Month"
        links={months.map((each) => [monthText(each, "shortMonth"), href("/books", { month: each }), each === month])}
      />
      <Loaded reading={reading}>{(report) => <Figures {...report} />}</Loaded>
      <Downloads month={month} />
    </Page>
  );
}
