import type { VNode } from "preact";
import { EVENT_STATES, ROW_STATES } from "../../../operations/choices.js";
import type { JournalEntry } from "../../../operations/journal.js";
import { actionText, detailText } from "../../journal-text.js";
import { eventLink, type Query, rowLink } from "../../links.js";
import type { EventSummary, RowSummary } from "../../views/lists.js";
import { Badge, Id, Page, Time } from "../parts/basics.js";
import type { FieldSpec } from "../parts/field.js";
import { List, More } from "../parts/lists.js";
import { Loaded } from "../parts/states.js";
import { type Column, TableCard } from "../parts/table.js";
import { useSession } from "../session.js";
import { useView } from "../use-view.js";

function explained({ state, reason }: EventSummary | RowSummary): VNode {
  return (
    <>
      <Badge state={state} /> <span class="muted">{reason}</span>
    </>
  );
}

const EVENT_FILTERS: readonly FieldSpec[] = [
  { name: "state", label: "State", choices: EVENT_STATES },
  { name: "type", label: "Type", placeholder: "charge.*" },
  { name: "object", label: "Object", placeholder: "pi_…" },
  { name: "error", label: "Error", placeholder: "Class or cause" },
  { name: "since", label: "From", type: "datetime-local" },
  { name: "until", label: "Before", type: "datetime-local" },
];

const EVENTS: readonly Column<EventSummary>[] = [
  { name: "Event", cell: ({ id, type }) => <a href={eventLink(id)}>{type}</a> },
  { name: "Result", kind: "prose", cell: explained },
  { name: "Object", cell: ({ objectId }) => <Id id={objectId} /> },
  { name: "Received", cell: ({ receivedAt }) => <Time at={receivedAt} as="second" /> },
];

export function Events({ query }: { query: Query }): VNode {
  return (
    <Page title="Events">
      <List noun="event" query={query} filters={EVENT_FILTERS} columns={EVENTS} reading={useView("events", query)}>
        If Stripe has sent some, check the endpoint and its secret:{" "}
        <code class="command">{useSession().doctorCommand}</code>
      </List>
    </Page>
  );
}

const ROW_FILTERS: readonly FieldSpec[] = [
  { name: "state", label: "State", choices: ROW_STATES, placeholder: "Unfinished" },
  { name: "kind", label: "Kind", choices: ["notification", "job"] },
  { name: "target", label: "Receiver", placeholder: "Its name" },
];

const ROWS: readonly Column<RowSummary>[] = [
  { name: "What", cell: ({ id, kind, type }) => <a href={rowLink(id)}>{kind === "job" ? "A job" : type}</a> },
  { name: "Receiver", cell: ({ target }) => target },
  { name: "State", kind: "prose", cell: explained },
  { name: "Object", cell: ({ objectId }) => <Id id={objectId} /> },
  { name: "Attempts", cell: ({ attempts }) => attempts },
  { name: "Made", cell: ({ receivedAt }) => <Time at={receivedAt} /> },
];

export function Outbox({ query }: { query: Query }): VNode {
  return (
    <Page title="Outbox">
      <List noun="row" query={query} filters={ROW_FILTERS} columns={ROWS} reading={useView("rows", query)}>
        No notification or job waits to be sent. <a href="/outbox?state=sent">See those that were sent.</a>
      </List>
    </Page>
  );
}

const CHANGES: readonly Column<JournalEntry>[] = [
  { name: "Time", cell: ({ receivedAt }) => <Time at={receivedAt} /> },
  { name: "Who", cell: ({ operator }) => operator },
  { name: "Change", cell: actionText },
  { name: "Of", kind: "prose", cell: (change) => [<Id key="id" id={change.objectId} />, " ", detailText(change)] },
  { name: "Outcome or reason", kind: "prose", cell: ({ outcome, reason }) => [outcome, reason].join(" ") },
];

export function Journal({ query }: { query: Query }): VNode {
  const empty = "Nobody has changed anything. Each change from the console or the command line will be listed here.";
  const table = { label: "Who changed what", empty, columns: CHANGES };
  return (
    <Page title="Journal">
      <Loaded reading={useView("journal", query)}>
        {({ changes, more }) => <TableCard {...table} items={changes} foot={more && <More query={query} />} />}
      </Loaded>
    </Page>
  );
}
