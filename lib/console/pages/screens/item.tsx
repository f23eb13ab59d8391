import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Standing } from "../../../operations/inspect/standing.js";
import { purchaseLink, type Query } from "../../links.js";
import { capitalized } from "../../number-text.js";
import { Callout, Card, Page, toneOf } from "../parts/basics.js";
import { Button, ChangeButton, LinkButton } from "../parts/buttons.js";
import { BulkButtons } from "../parts/lists.js";
import { Loaded } from "../parts/states.js";
import { FactsCard, TableCard, tableOf } from "../parts/table.js";
import { useView } from "../use-view.js";

// The page of one event, or of one outbox row.

type Source = { readonly id: string; readonly view: "payload" | "rowData" };

function Payload({ view, id }: Source): VNode {
  return (
    <Loaded reading={useView(view, { id })}>
      {({ text, note }) => [note && <p class="muted">{note}</p>, text && <pre>{text}</pre>]}
    </Loaded>
  );
}

/** The payload is not even read until it is asked for. */
function Item({ id, view, state, meaning, facts, attempts }: Standing & Source): VNode {
  const [isShown, setShown] = useState(false);
  const toggle = <Button label={`${isShown ? "Hide" : "Show"} the payload`} onClick={() => setShown(!isShown)} />;
  return (
    <>
      <Callout tone={toneOf(state)} title={`${capitalized(meaning)}.`}>
        <LinkButton label="Follow it to its purchase" href={purchaseLink(id)} />
      </Callout>
      <FactsCard facts={facts} />
      <TableCard label={attempts.caption ?? ""} {...tableOf(attempts)} />
      <Card title="Payload" actions={toggle}>
        {isShown ? <Payload id={id} view={view} /> : <p class="muted">It may hold a buyer's personal data.</p>}
      </Card>
    </>
  );
}

export function Event({ query: { id = "" } }: { query: Query }): VNode {
  const reading = useView("event", { id });
  return (
    <Page kind="Event" title={id} actions={reading.data && <BulkButtons noun="event" items={[reading.data]} />}>
      <Loaded reading={reading}>{(event) => <Item {...event} view="payload" />}</Loaded>
    </Page>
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
      <Loaded reading={reading}>{(data) => <Item {...data} view="rowData" />}</Loaded>
    </Page>
  );
}
