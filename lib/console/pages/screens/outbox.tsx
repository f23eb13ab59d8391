import type { ChangeRequest } from "../../../operations/changes.js";
import { ROW_STATES } from "../../../operations/choices.js";
import { eventLink, type Query, rowLink, searchLink } from "../../links.js";
import { count, number } from "../../number-text.js";
import { durationText } from "../../time-text.js";
import type { ViewOf } from "../../views/index.js";
import type { RowSummary } from "../../views/outbox.js";
import { Badge, Callout, Card, Empty, Facts, Id, Page, Time, toneOf } from "../parts/basics.js";
import type { FieldSpec } from "../parts/field.js";
import { Explained, Filters, More, Payload, useChosen } from "../parts/lists.js";
import { Loaded } from "../parts/states.js";
import { ChangeButton } from "../parts/steps.js";
import { type Column, Table, TableCard } from "../parts/table.js";
import { useView } from "../use-view.js";

const FILTERS: readonly FieldSpec[] = [
  { name: "state", label: "State", choices: ROW_STATES, placeholder: "Unfinished" },
  { name: "kind", label: "Kind", choices: ["notification", "job"] },
  { name: "target", label: "Receiver", placeholder: "Its name" },
];

const COLUMNS: readonly Column<RowSummary>[] = [
  { name: "What", cell: ({ id, kind, type }) => <a href={rowLink(id)}>{kind === "job" ? "A job" : type}</a> },
  { name: "Receiver", cell: ({ target }) => target },
  {
    name: "State",
    kind: "prose",
    cell: ({ state, attempts }) => <Explained state={state} why={state !== "sent" && attempts.at(-1)?.answer} />,
  },
  { name: "Object", cell: ({ objectId }) => <Id id={objectId} to={searchLink} /> },
  { name: "Attempts", cell: ({ attempts }) => attempts.at(-1)?.number ?? 0 },
  { name: "Made", cell: ({ receivedAt }) => <Time at={receivedAt} /> },
];

const hasStopped = ({ state }: RowSummary): boolean => state === "failed" || state === "held";

function RowList({ rows, more, query }: ViewOf<"rows"> & { query: Query }) {
  const [chosen, chooser] = useChosen(rows);
  const { limit: _, ...filter } = query;
  if (rows.length === 0) {
    return Object.keys(filter).length > 0 ? (
      <Empty title="No row matches">Widen the filters, or clear them.</Empty>
    ) : (
      <Empty title="Nothing waits to be sent">
        The outbox holds the notifications and jobs for your own systems.{" "}
        <a href="/outbox?state=sent">See those that were sent.</a>
      </Empty>
    );
  }
  const input = { ids: chosen.map(({ id }) => id) };
  const actions =
    chosen.length > 0 ? (
      <>
        {chosen.every(hasStopped) && (
          <ChangeButton change={{ name: "dismissRows", input }}>Dismiss {chosen.length}</ChangeButton>
        )}
        <ChangeButton change={{ name: "resend", input }} look="primary">
          Resend {chosen.length}
        </ChangeButton>
      </>
    ) : (
      filter.state && (
        <ChangeButton change={{ name: "resend", input: filter } as ChangeRequest}>Resend all that match</ChangeButton>
      )
    );
  return (
    <Card title={more ? `The latest ${number(rows.length)}` : count(rows.length, "row")} actions={actions}>
      <Table label="Outbox" columns={[chooser, ...COLUMNS]} items={rows} />
      {more && <More path="/outbox" query={query} />}
    </Card>
  );
}

export function Outbox({ query }: { query: Query }) {
  return (
    <Page title="Outbox">
      <Filters path="/outbox" query={query} fields={FILTERS} />
      <Loaded reading={useView("rows", query)}>{(data) => <RowList {...data} query={query} />}</Loaded>
    </Page>
  );
}

const MEANINGS: Readonly<Record<RowSummary["state"], string>> = {
  pending: "It is about to be sent.",
  sending: "It is being sent.",
  retrying: "It has failed, and will be tried again.",
  paused: "It waits until sending to its receiver is resumed.",
  sent: "The receiver has accepted it.",
  failed: "Every attempt has failed. Fix the receiver, and resend it.",
  held: "The receiver may have acted. Look it up there, then resend or dismiss it.",
  dismissed: "An operator has closed it.",
};

function RowDetails({
  id,
  kind,
  type,
  target,
  state,
  objectId,
  eventId,
  receivedAt,
  nextAttemptAt,
  attempts,
}: RowSummary) {
  const facts = {
    Type: kind === "notification" && type,
    Receiver: target,
    State: <Badge state={state} />,
    Object: objectId && <Id id={objectId} to={searchLink} />,
    Event: eventId && <Id id={eventId} to={eventLink} />,
    Made: <Time at={receivedAt} as="second" />,
    "Next attempt": state === "retrying" && nextAttemptAt && <Time at={nextAttemptAt} as="second" />,
  };
  return (
    <>
      <Callout tone={toneOf(state)} title={MEANINGS[state]} />
      <Facts facts={facts} />
      <TableCard
        label="Attempts"
        items={attempts}
        columns={[
          { name: "Attempt", cell: (each) => each.number },
          { name: "Time", cell: ({ at }) => <Time at={at} as="second" /> },
          { name: "Outcome", cell: ({ outcome }) => <Badge state={outcome} /> },
          { name: "Answer", kind: "prose", cell: ({ answer }) => answer },
          {
            name: "Took",
            kind: "number",
            cell: ({ durationMs }) => durationMs !== undefined && durationText(durationMs),
          },
        ]}
      />
      <Payload view="rowData" id={id} />
    </>
  );
}

export function Row({ query: { id = "" } }: { query: Query }) {
  const reading = useView("row", { id });
  const { data: row } = reading;
  const input = { ids: [id] };
  const actions = row && (
    <>
      <ChangeButton change={{ name: "resend", input }}>Resend</ChangeButton>
      <ChangeButton
        change={{ name: row.isPaused ? "enable" : "disable", input: { kind: row.kind, target: row.target } }}
      >
        {row.isPaused ? "Resume the receiver" : "Pause the receiver"}
      </ChangeButton>
      {hasStopped(row) && (
        <ChangeButton change={{ name: "dismissRows", input }} look="danger">
          Dismiss
        </ChangeButton>
      )}
    </>
  );
  return (
    <Page kind={row?.kind === "job" ? "Job" : "Notification"} title={id} actions={actions}>
      <Loaded reading={reading}>{(data) => <RowDetails {...data} />}</Loaded>
    </Page>
  );
}
