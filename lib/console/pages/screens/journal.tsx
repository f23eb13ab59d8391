import { actionText, detailText } from "../../journal-text.js";
import { type Query, searchLink } from "../../links.js";
import { Card, Empty, Id, Page, Time } from "../parts/basics.js";
import { More } from "../parts/lists.js";
import { Loaded } from "../parts/states.js";
import { Table } from "../parts/table.js";
import { useView } from "../use-view.js";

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
                  { name: "Of", cell: ({ objectId }) => <Id id={objectId} to={searchLink} /> },
                  { name: "Details", kind: "prose", cell: (change) => detailText(change) },
                  { name: "Reason", kind: "prose", cell: ({ reason }) => reason },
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
