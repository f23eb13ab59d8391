import type { OperatorChange } from "../../../operations/journal.js";
import { actionText, detailText } from "../../journal-text.js";
import { type Query, searchLink } from "../../links.js";
import { Card, Empty, Id, Page, Time } from "../parts/basics.js";
import { More } from "../parts/lists.js";
import { Loaded } from "../parts/states.js";
import { Table } from "../parts/table.js";
import { useView } from "../use-view.js";

function Subject(change: OperatorChange) {
  return (
    <>
      {change.objectId && <Id id={change.objectId} to={searchLink} />} {detailText(change)}
    </>
  );
}

export function Journal({ query }: { query: Query }) {
  return (
    <Page title="Journal">
      <Loaded reading={useView("journal", query)}>
        {({ changes, more }) =>
          changes.length === 0 ? (
            <Empty title="Nobody has changed anything">
              Each change from the console or the command line will be listed here, with who made it and why.
            </Empty>
          ) : (
            <Card title="Who changed what">
              <Table
                label="Changes"
                items={changes}
                columns={[
                  { name: "Time", cell: ({ receivedAt }) => <Time at={receivedAt} /> },
                  { name: "Who", cell: ({ operator }) => operator },
                  { name: "Change", cell: (change) => actionText(change) },
                  { name: "Of", kind: "prose", cell: (change) => <Subject {...change} /> },
                  {
                    name: "Outcome or reason",
                    kind: "prose",
                    cell: ({ outcome, reason }) => [outcome, reason].join(" "),
                  },
                ]}
              />
              {more && <More path="/journal" query={query} />}
            </Card>
          )
        }
      </Loaded>
    </Page>
  );
}
