import type { VNode } from "preact";
import { ROW_STATES } from "../../../operations/choices.js";
import { type Query, rowLink } from "../../links.js";
import { durationText, timeText } from "../../time-text.js";
import type { ViewOf } from "../../views/index.js";
import type { RowSummary } from "../../views/lists.js";
import { Badge, Callout, Empty, Id, Page, Time, toneOf } from "../parts/basics.js";
import { ChangeButton } from "../parts/buttons.js";
import type { FieldSpec } from "../parts/field.js";
import { BulkButtons, Explained, Filters, List, Payload } from "../parts/lists.js";
import { Loaded } from "../parts/states.js";
import { type Column, FactsCard, TableCard } from "../parts/table.js";
import { useSession } from "../session.js";
import { useView } from "../use-view.js";

const lastAnswer = ({ state, attempts }: RowSummary): string | undefined =>
  state === "sent" ? undefined : attempts.at(-1)?.answer;

const FILTERS: readonly FieldSpec[] = [
  { name: "state", label: "State", choices: ROW_STATES, placeholder: "Unfinished" },
  { name: "kind", label: "Kind", choices: ["notification", "job"] },
  { name: "target", label: "Receiver", placeholder: "Its name" },
];

const COLUMNS: readonly Column<RowSummary>[] = [
  { name: "What", cell: ({ id, kind, type }) => <a href={rowLink(id)}>{kind === "job" ? "A job" : type}</a> },
  { name: "Receiver", cell: ({ target }) => target },
  { name: "State", kind: "prose", cell: (row) => <Explained state={row.state} why={lastAnswer(row)} /> },
  { name: "Object", cell: ({ objectId }) => <Id id={objectId} /> },
  { name: "Attempts", cell: ({ attempts }) => attempts.at(-1)?.number ?? 0 },
  { name: "Made", cell: ({ receivedAt }) => <Time at={receivedAt} /> },
];

function RowList({ rows, more, query }: ViewOf<"rows"> & { query: Query }): VNode {
  if (rows.length > 0) return <List noun="row" query={query} columns={COLUMNS} items={rows} more={more} />;
  if (FILTERS.some(({ name }) => query[name])) return <Empty title="No row matches">Widen the filters.</Empty>;
  return (
    <Empty title="No notification or job waits to be sent">
      <a href="/outbox?state=sent">See those that were sent.</a>
    </Empty>
  );
}

export function Outbox({ query }: { query: Query }): VNode {
  return (
    <Page title="Outbox">
      <Filters query={query} fields={FILTERS} />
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

const ATTEMPTS: readonly Column<RowSummary["attempts"][number]>[] = [
  { name: "Attempt", cell: ({ number }) => number },
  { name: "Time", cell: ({ at }) => <Time at={at} as="second" /> },
  { name: "Outcome", cell: ({ outcome }) => <Badge state={outcome} /> },
  { name: "Answer", kind: "prose", cell: ({ answer }) => answer },
  { name: "Took", kind: "number", cell: ({ durationMs }) => durationMs !== undefined && durationText(durationMs) },
];

function RowDetails(row: RowSummary): VNode {
  const { id, kind, type, target, state, objectId, eventId, receivedAt, nextAttemptAt, attempts } = row;
  const { timeZone } = useSession();
  const facts = {
    Type: kind === "notification" && type,
    Receiver: target,
    State: { state },
    Object: objectId && { id: objectId },
    Event: eventId && { id: eventId },
    Made: timeText(receivedAt, "second", timeZone),
    "Next attempt": state === "retrying" && nextAttemptAt !== undefined && timeText(nextAttemptAt, "second", timeZone),
  };
  return (
    <>
      <Callout tone={toneOf(state)} title={MEANINGS[state]} />
      <FactsCard facts={facts} />
      <TableCard label="Attempts" columns={ATTEMPTS} items={attempts} />
      <Payload view="rowData" id={id} />
    </>
  );
}

export function Row({ query: { id = "" } }: { query: Query }): VNode {
  const reading = useView("row", { id });
  const { data: row } = reading;
  const [name, label] = row?.isPaused ? (["enable", "Resume"] as const) : (["disable", "Pause"] as const);
  const actions = row && (
    <>
      <BulkButtons noun="row" items={[row]} />
      <ChangeButton name={name} input={{ kind: row.kind, target: row.target }} label={`${label} the receiver`} />
    </>
  );
  return (
    <Page kind={row?.kind === "job" ? "Job" : "Notification"} title={id} actions={actions}>
      <Loaded reading={reading}>{(data) => <RowDetails {...data} />}</Loaded>
    </Page>
  );
}
