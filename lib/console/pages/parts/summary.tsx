import type { VNode } from "preact";
import type { Listing } from "../../../operations/change.js";
import { counted } from "../../../operations/phrases.js";
import { capitalized } from "../../number-text.js";
import type { Summary } from "../../protocol.js";
import { Callout, Paragraphs } from "./basics.js";
import { ChangeButton, Steps } from "./buttons.js";
import { Table, tableOf } from "./table.js";

/** A longer table scrolls, so that the buttons below it stay in reach. */
const ROWS_IN_VIEW = 8;

function ListingView(listing: Listing): VNode {
  const { caption, remedies } = listing;
  const { columns, items } = tableOf(listing);
  const remedy = (row: number): VNode | undefined => {
    const { action, id } = remedies?.[row] ?? {};
    return (
      action && (
        <ChangeButton name={action} input={{ id }} label={capitalized(action)} look={action === "void" && "danger"} />
      )
    );
  };
  const [label, isLong] = [listing.columns.join(", "), items.length > ROWS_IN_VIEW];
  return (
    <div>
      {caption && <h3>{caption}</h3>}
      <div class={isLong ? "scrolled" : undefined} tabIndex={isLong ? 0 : undefined}>
        <Table
          label={label}
          items={items}
          columns={remedies ? [...columns, { name: "Remedy", cell: remedy }] : columns}
        />
      </div>
      {isLong && <p class="muted">{counted(items.length, "row")} in all.</p>}
    </div>
  );
}

/** What a change would do, or has done. */
export function SummaryView({ headline, tone, tables = [], notes = [], warnings = [], steps }: Summary): VNode {
  return (
    <>
      <Callout tone={tone} title={headline} />
      {tables.map((listing) => (
        <ListingView key={listing.columns.join()} {...listing} />
      ))}
      <Paragraphs texts={warnings} look="warning" />
      <Paragraphs texts={notes} look="muted" />
      <Steps steps={steps} />
    </>
  );
}
