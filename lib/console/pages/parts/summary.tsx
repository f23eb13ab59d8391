import type { Cell, Summary } from "../../protocol.js";
import { Callout, Id } from "./basics.js";
import { Icon } from "./icon.js";
import { Steps } from "./steps.js";
import { Table } from "./table.js";

function cellOf(cell: Cell = "") {
  return typeof cell === "string" ? cell : <Id id={cell.text} to={() => cell.href} />;
}

/** What a change would do, or has done. */
export function SummaryView({ summary }: { summary: Summary }) {
  const { headline, tone = "plain", table, notes = [], warnings = [], steps } = summary;
  const columns = table?.columns.map((name, at) => ({ name, cell: (row: readonly Cell[]) => cellOf(row[at]) }));
  return (
    <>
      <Callout tone={tone} title={headline} />
      {table && columns && <Table label="Details" columns={columns} items={table.rows} />}
      {warnings.map((text) => (
        <p key={text} class="warning">
          <Icon name="warn" /> {text}
        </p>
      ))}
      {notes.map((text) => (
        <p key={text} class="muted">
          {text}
        </p>
      ))}
      <Steps steps={steps} />
    </>
  );
}
