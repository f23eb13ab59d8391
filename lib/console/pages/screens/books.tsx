import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { parseMonth } from "../../../operations/books/period.js";
import { SHEETS } from "../../../operations/choices.js";
import { href, type Query } from "../../links.js";
import { capitalized, number } from "../../number-text.js";
import type { Problem } from "../../protocol.js";
import { monthAt, monthsAfter, monthText } from "../../time-text.js";
import { Card, Choices, Page } from "../parts/basics.js";
import { Button, ChangeButton, LinkButton } from "../parts/buttons.js";
import { ChangeFlow } from "../parts/change.js";
import { periodFields } from "../parts/change-forms.js";
import { QueryForm } from "../parts/field.js";
import { Failed, Loaded, Working } from "../parts/states.js";
import { download, problemIn } from "../requests.js";
import { useSession } from "../session.js";
import { useView } from "../use-view.js";
import { Figures } from "./books-figures.js";

/** The address's month, or else the present one. */
function useMonth(query: Query): string {
  const { now, timeZone } = useSession();
  const given = parseMonth(query.month ?? "");
  return given ? `${given.year}-${`${given.month}`.padStart(2, "0")}` : monthAt(now, timeZone);
}

function Downloads({ month }: { month: string }): VNode {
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
  const buttons = SHEETS.map((sheet) => <Button key={sheet} label={capitalized(sheet)} onClick={() => save(sheet)} />);
  return (
    <Card title="Download as CSV" actions={buttons}>
      {bytes !== undefined && <Working text={`Exported ${number(Math.round(bytes / 1000))} kB`} />}
      {problem && <Failed problem={problem} />}
    </Card>
  );
}

export function Books({ query }: { query: Query }): VNode {
  const [month, present] = [useMonth(query), useMonth({})];
  const [reading, { timeZone }] = [useView("report", { month }), useSession()];
  // Each month that has a bar in the plot has a tab.
  const plotted = (reading.data?.valueByMonth ?? [])
    .filter(({ closingMinor }) => Object.values(closingMinor).some((minor) => minor !== 0))
    .map(({ since }) => monthAt(Date.parse(since), timeZone));
  const near = [-2, -1, 0, 1].map((by) => monthsAfter(month, by)).filter((each) => each <= present);
  const months = [...new Set([...plotted, ...near, month, present])].sort();
  const links = months.map(
    (each) => [monthText(each, "shortMonth"), href("/books", { month: each }), each === month] as const,
  );
  const actions = (
    <>
      <LinkButton label="Compare with Stripe" href={href("/books/differences", { month })} />
      <ChangeButton name="reprice" input={{}} label="Reprice" />
    </>
  );
  return (
    <Page kind="Books" title={monthText(month)} actions={actions}>
      <Choices label="Month" links={links} />
      <Loaded reading={reading}>{(report) => <Figures {...report} />}</Loaded>
      <Downloads month={month} />
    </Page>
  );
}

/** The address names the comparison, which the server keeps, so that Back and a reload do not read Stripe's lists again. */
export function Differences({ query }: { query: Query }): VNode {
  const [month, { timeZone }] = [useMonth(query), useSession()];
  const { comparison, since, until } = query;
  const period = comparison ? { since, until } : { since: `${month}-01`, until: `${monthsAfter(month, 1)}-01` };
  const linkTo = (dates: Query): string => href("/books/differences", { ...dates, comparison: crypto.randomUUID() });
  return (
    <Page kind="Books" title="Differences from Stripe">
      <p class="muted">This reads Stripe's payments of a period, with an API key. Days begin in {timeZone}.</p>
      <QueryForm query={period} fields={periodFields("date")} linkTo={linkTo}>
        <button type="submit" class="primary">
          Compare
        </button>
      </QueryForm>
      {comparison && (
        <Card key={comparison} title="What differs">
          <ChangeFlow keptAs={comparison} request={{ name: "reconcile", input: { ...period, fix: true } }} />
        </Card>
      )}
    </Page>
  );
}
