import type { VNode } from "preact";
import { EVENT_STATES } from "../../../operations/choices.js";
import { eventLink, purchaseLink, type Query } from "../../links.js";
import { capitalized } from "../../number-text.js";
import { timeText } from "../../time-text.js";
import type { ViewOf } from "../../views/index.js";
import type { EventSummary } from "../../views/lists.js";
import { Callout, Empty, Id, Page, Time, toneOf } from "../parts/basics.js";
import { LinkButton } from "../parts/buttons.js";
import type { FieldSpec } from "../parts/field.js";
import { BulkButtons, Explained, Filters, List, Payload } from "../parts/lists.js";
import { Loaded } from "../parts/states.js";
import { type Column, FactsCard, TableCard } from "../parts/table.js";
import { useSession } from "../session.js";
import { useView } from "../use-view.js";

const FILTERS: readonly FieldSpec[] = [
  { name: "state", label: "State", choices: EVENT_STATES },
  { name: "type", label: "Type", placeholder: "charge.*" },
  { name: "object", label: "Object", placeholder: "pi_…" },
  { name: "error", label: "Error", placeholder: "Class or cause" },
  { name: "since", label: "From", type: "datetime-local" },
  { name: "until", label: "Before", type: "datetime-local" },
];

const COLUMNS: readonly Column<EventSummary>[] = [
  { name: "Event", cell: ({ id, type }) => <a href={eventLink(id)}>{type}</a> },
  { name: "Result", kind: "prose", cell: ({ result, reason }) => <Explained state={result} why={reason} /> },
  { name: "Object", cell: ({ objectId }) => <Id id={objectId} /> },
  { name: "Received", cell: ({ receivedAt }) => <Time at={receivedAt} as="second" /> },
];

function EventList({ events, more, query }: ViewOf<"events"> & { query: Query }): VNode {
  const { doctorCommand } = useSession();
  if (events.length > 0) return <List noun="event" query={query} columns={COLUMNS} items={events} more={more} />;
  if (FILTERS.some(({ name }) => query[name])) {
    return <Empty title="No event matches">Widen the filters. Old events expire, and their entries stay.</Empty>;
  }
  return (
    <Empty title="No event is stored">
      If Stripe has sent some, check the endpoint and its secret: <code class="command">{doctorCommand}</code>
    </Empty>
  );
}

export function Events({ query }: { query: Query }): VNode {
  return (
    <Page title="Events">
      <Filters query={query} fields={FILTERS} />
      <Loaded reading={useView("events", query)}>{(data) => <EventList {...data} query={query} />}</Loaded>
    </Page>
  );
}

const MEANINGS: Readonly<Record<string, string>> = {
  applied: "It has taken effect.",
  recorded: "Its facts are kept. It had nothing to give or to send.",
  unchanged: "It changed nothing: all that it says was known already.",
  ignored: "It is of no concern to this deployment.",
  unmatched: "It gave nothing.",
  waiting: "It cannot take effect yet.",
  retrying: "It has failed, and will be tried again.",
  dead: "It has failed for good, and taken no effect. Fix the cause, and replay it.",
  dismissed: "An operator has given up on it.",
};

const FAILURES: readonly Column<EventSummary["failures"][number]>[] = [
  { name: "Attempt", cell: ({ attempt }) => attempt },
  { name: "Time", cell: ({ at }) => <Time at={at} as="second" /> },
  { name: "Error", cell: ({ errorClass }) => errorClass },
  { name: "Message", kind: "prose", cell: ({ errorMessage, errorDetail = "" }) => `${errorMessage} ${errorDetail}` },
];

function EventDetails(event: EventSummary): VNode {
  const { id, type, result, reason, objectId, account, orderId, source, deliveries, failures } = event;
  const { timeZone } = useSession();
  const time = (at?: number): string | false => at !== undefined && timeText(at, "second", timeZone);
  const facts = {
    Type: type,
    Result: { state: result },
    Object: objectId && { id: objectId },
    Account: account && { id: account, isAccount: true },
    Order: orderId && { id: orderId },
    Source: source,
    Deliveries: `${deliveries}`,
    Received: time(event.receivedAt),
    "Last delivered": deliveries > 1 && time(event.lastDeliveredAt),
    Replayed: time(event.replayedAt),
    Processed: time(event.processedAt),
  };
  return (
    <>
      <Callout tone={toneOf(result)} title={MEANINGS[result] ?? "It is on its way through the queue."}>
        {reason && <p>{capitalized(reason)}</p>}
        <LinkButton label="Follow it to its purchase" href={purchaseLink(id)} />
      </Callout>
      <FactsCard facts={facts} />
      <TableCard label="Failed attempts" columns={FAILURES} items={failures} />
      <Payload view="payload" id={id} />
    </>
  );
}

export function Event({ query: { id = "" } }: { query: Query }): VNode {
  const reading = useView("event", { id });
  return (
    <Page kind="Event" title={id} actions={reading.data && <BulkButtons noun="event" items={[reading.data]} />}>
      <Loaded reading={reading}>{(event) => <EventDetails {...event} />}</Loaded>
    </Page>
  );
}
