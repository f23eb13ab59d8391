import type { VNode } from "preact";
import type { JournalEntry } from "../../../operations/journal.js";
import { actionText, detailText } from "../../journal-text.js";
import type { Query } from "../../links.js";
import { Id, Page, Time } from "../parts/basics.js";
import { More } from "../parts/lists.js";
import { Loaded } from "../parts/states.js";
import { type Column, TableCard } from "../parts/table.js";
import { useView } from "../use-view.js";

const EMPTY = "Nobody has changed anything. Each change from the console or the command line will be listed here.";

const COLUMNS: readonly Column<JournalEntry>[] = [
  { name: "Time", cell: ({ receivedAt }) => <Time at={receivedAt} /> },
  { name: "Who", cell: ({ operator }) => operator },
  { name: "Change", cell: actionText },
  { name: "Of", kind: "prose", cell: (change) => [<Id key="id" id={change.objectId} />, " ", detailText(change)] },
  { name: "Outcome or reason", kind: "prose", cell: ({ outcome, reason }) => [outcome, reason].join(" ") },
];

export function Journal({ query }: { query: Query }): VNode {
  return (
    <Page title="Journal">
      <Loaded reading={useView("journal", query)}>
        {({ changes, more }) => (
          <TableCard
            label="Who changed what"
            empty={EMPTY}
            columns={COLUMNS}
            items={changes}
            foot={more && <More query={query} />}
          />
        )}
      </Loaded>
    </Page>
  );
}
