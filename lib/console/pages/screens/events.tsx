import type { ChangeRequest } from "../../../operations/changes.js";
import { EVENT_STATES } from "../../../operations/choices.js";
import { accountLink, eventLink, purchaseLink, type Query, searchLink } from "../../links.js";
import { capitalized, count, number } from "../../number-text.js";
import type { EventSummary } from "../../views/events.js";
import type { ViewOf } from "../../views/index.js";
import { Badge, Callout, Card, Empty, Facts, Id, Page, Time, toneOf } from "../parts/basics.js";
import type { FieldSpec } from "../parts/field.js";
import { Explained, Filters, More, Payload, useChosen } from "../parts/lists.js";
import { Loaded } from "../parts/states.js";
import { ChangeButton } from "../parts/steps.js";
import { type Column, Table, TableCard } from "../parts/table.js";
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
  { name: "Object", cell: ({ objectId }) => <Id id={objectId} to={searchLink} /> },
  { name: "Received", cell: ({ receivedAt }) => <Time at={receivedAt} as="second" /> },
];

function EventList({ events, more, query }: ViewOf<"events"> & { query: Query }) {
  const { doctorCommand } = useSession();
  const [chosen, chooser] = useChosen(events);
  const { limit: _, ...filter } = query;
  const isFiltered = Object.keys(filter).length > 0;
  if (events.length === 0) {
    return isFiltered ? (
      <Empty title="No event matches">
        Widen the filters, or clear them. Old events expire, and their entries stay.
      </Empty>
    ) : (
      <Empty title="No event is stored">
        If Stripe has sent some, check the endpoint and its secret: <code class="command">{doctorCommand}</code>
      </Empty>
    );
  }
  const input = { ids: chosen.map(({ id }) => id) };
  const actions =
    chosen.length > 0 ? (
      <>
        {chosen.every(({ canDismiss }) => canDismiss) && (
          <ChangeButton change={{ name: "dismiss", input }}>Dismiss {chosen.length}</ChangeButton>
        )}
        <ChangeButton change={{ name: "replay", input }} look="primary">
          Replay {chosen.length}
        </ChangeButton>
      </>
    ) : (
      isFiltered && (
        <ChangeButton change={{ name: "replay", input: filter } as ChangeRequest}>Replay all that match</ChangeButton>
      )
    );
  return (
    <Card title={more ? `The latest ${number(events.length)}` : count(events.length, "event")} actions={actions}>
      <Table label="Events" columns={[chooser, ...COLUMNS]} items={events} />
      {more && <More path="/events" query={query} />}
    </Card>
  );
}

export function Events({ query }: { query: Query }) {
  return (
    <Page title="Events">
      <Filters path="/events" query={query} fields={FILTERS} />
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

function EventDetails(event: EventSummary) {
  const { id, type, result, reason, objectId, account, orderId, source, deliveries, failures } = event;
  const time = (at?: number) => at !== undefined && <Time at={at} as="second" />;
  const facts = {
    Type: type,
    Result: <Badge state={result} />,
    Object: objectId && <Id id={objectId} to={searchLink} />,
    Account: account && <Id id={account} to={accountLink} />,
    Order: orderId && <Id id={orderId} to={searchLink} />,
    Source: source,
    Deliveries: number(deliveries),
    Received: time(event.receivedAt),
    "Last delivered": deliveries > 1 && time(event.lastDeliveredAt),
    Replayed: time(event.replayedAt),
    Processed: time(event.processedAt),
  };
  return (
    <>
      <Callout tone={toneOf(result)} title={MEANINGS[result] ?? "It is on its way through the queue."}>
        {reason && <p>{capitalized(reason)}</p>}
        <a class="button" href={purchaseLink(id)}>
          Follow it to its purchase
        </a>
      </Callout>
      <Facts facts={facts} />
      <TableCard
        label="Failed attempts"
        items={failures}
        columns={[
          { name: "Attempt", cell: ({ attempt }) => attempt },
          { name: "Time", cell: ({ at }) => time(at) },
          { name: "Error", cell: ({ errorClass }) => errorClass },
          { name: "Message", kind: "prose", cell: (each) => `${each.errorMessage} ${each.errorDetail ?? ""}` },
        ]}
      />
      <Payload view="payload" id={id} />
    </>
  );
}

export function Event({ query: { id = "" } }: { query: Query }) {
  const reading = useView("event", { id });
  const input = { ids: [id] };
  const actions = reading.data && (
    <>
      <ChangeButton change={{ name: "replay", input }}>Replay</ChangeButton>
      {reading.data.canDismiss && (
        <ChangeButton change={{ name: "dismiss", input }} look="danger">
          Dismiss
        </ChangeButton>
      )}
    </>
  );
  return (
    <Page kind="Event" title={id} actions={actions}>
      <Loaded reading={reading}>{(event) => <EventDetails {...event} />}</Loaded>
    </Page>
  );
}
