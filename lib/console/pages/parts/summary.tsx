import type { Cell, Listing } from "../../../operations/change.js";
import { accountLink, searchLink } from "../../links.js";
import { capitalized, count } from "../../number-text.js";
import type { Summary } from "../../protocol.js";
import { Callout, Id } from "./basics.js";
import { Icon } from "./icon.js";
import { ChangeButton, Steps } from "./steps.js";
import { type Column, Table } from "./table.js";

function cellOf(cell: Cell = "") {
  return typeof cell === "string" ? cell : <Id id={cell.id} to={cell.isAccount ? accountLink : searchLink} />;
}

/** A longer table scrolls, so that the buttons below it stay in reach. */
const ROWS_IN_VIEW = 8;

function ListingView({ caption, columns: names, rows, remedies }: Listing) {
  const columns = names.map((name, at): Column<number> => ({ name, cell: (row) => cellOf(rows[row]?.[at]) }));
  const remedy = (row: number) => {
    const { action, id } = remedies?.[row] ?? {};
    return (
      action && (
        <ChangeButton change={{ name: action, input: { id } }} look={action === "void" ? "danger" : undefined}>
          {capitalized(action)}
        </ChangeButton>
      )
    );
  };
  if (remedies) columns.push({ name: "Remedy", kind: "number", cell: remedy });
  const label = names.join(", ");
  const table = <Table label={label} columns={columns} items={[...rows.keys()]} />;
  const isLong = rows.length > ROWS_IN_VIEW;
  return (
    <div class="listing">
      {caption && <h3>{caption}</h3>}
      {isLong ? (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
        <section class="scrolled" aria-label={`All rows of ${label}`} tabIndex={0}>
          {table}
        </section>
      ) : (
        table
      )}
      {isLong && <p class="muted">{count(rows.length, "row")} in all.</p>}
    </div>
  );
}

/** What a change would do, or has done. */
export function SummaryView({ summary }: { summary: Summary }) {
  const { headline, tone = "plain", tables = [], notes = [], warnings = [], steps } = summary;
  return (
    <>
      <Callout tone={tone} title={headline} />
      {tables.map((listing) => (
        <ListingView key={listing.columns.join()} {...listing} />
      ))}
      {warnings.map((text) => (
        <p key={text} class="warning">
          <Icon name="warn" /> {text}
        </p>
      ))}
      {notes.length > 0 && (
        <div class="listing muted">
          {notes.map((text) => (
            <p key={text}>{text}</p>
          ))}
        </div>
      )}
      <Steps steps={steps} />
    </>
  );
}
