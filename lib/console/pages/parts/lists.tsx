import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { LISTED_AT_FIRST } from "../../../operations/choices.js";
import { counted } from "../../../operations/phrases.js";
import { href, MAX_LISTED, type Query } from "../../links.js";
import { capitalized } from "../../number-text.js";
import { navigate } from "../address.js";
import { useView } from "../use-view.js";
import { Badge, Card } from "./basics.js";
import { Button, ChangeButton } from "./buttons.js";
import { type FieldSpec, QueryForm } from "./field.js";
import { Loaded } from "./states.js";
import { type Column, TableCard } from "./table.js";

// What the lists of events and outbox rows have in common.

export function Filters({ query, fields }: { query: Query; fields: readonly FieldSpec[] }): VNode {
  return (
    <QueryForm query={query} fields={fields} linkTo={(filter) => href(location.pathname, filter)}>
      <button type="submit">Filter</button>
      {fields.some(({ name }) => query[name]) && <a href={location.pathname}>Clear</a>}
    </QueryForm>
  );
}

export function More({ query }: { query: Query }): VNode {
  const limit = Number(query.limit ?? LISTED_AT_FIRST);
  if (limit >= MAX_LISTED) return <>A list shows {MAX_LISTED} at most, and there are more.</>;
  const longer = href(location.pathname, { ...query, limit: `${Math.min(MAX_LISTED, limit * 3)}` });
  return <Button label="Show more" onClick={() => navigate(longer, { replace: true })} />;
}

/** By what is listed: the changes that try it again, and that give up on it. */
const CHANGES = { event: ["replay", "dismiss"], row: ["resend", "dismissRows"] } as const;

type Listed = { readonly id: string; readonly canDismiss: boolean };

export function BulkButtons({
  noun,
  items,
  isCounted,
}: {
  noun: "event" | "row";
  items: Listed[];
  isCounted?: boolean;
}): VNode {
  const [again, dismiss] = CHANGES[noun];
  const [input, count] = [{ ids: items.map(({ id }) => id) }, isCounted ? ` ${items.length}` : ""];
  return (
    <>
      <ChangeButton name={again} input={input} label={capitalized(again) + count} look="primary" />
      {items.every(({ canDismiss }) => canDismiss) && (
        <ChangeButton name={dismiss} input={input} label={`Dismiss${count}`} look="danger" />
      )}
    </>
  );
}

interface ListProps<Item> {
  readonly noun: "event" | "row";
  readonly query: Query;
  readonly columns: readonly Column<Item>[];
  readonly items: Item[];
  readonly more: boolean;
}

/** Only what is listed counts as chosen. */
export function List<Item extends Listed>({ noun, query, columns, items, more }: ListProps<Item>): VNode {
  const [ids, setIds] = useState<readonly string[]>([]);
  const chosen = items.filter(({ id }) => ids.includes(id));
  const isAll = chosen.length === items.length;
  const toggleAll = (): void => setIds(isAll ? [] : items.map(({ id }) => id));
  const tick = ({ id }: Item): VNode => {
    const toggle = (): void => setIds((old) => (old.includes(id) ? old.filter((each) => each !== id) : [...old, id]));
    return (
      <input type="checkbox" aria-label={`Choose ${id}`} value={id} checked={ids.includes(id)} onChange={toggle} />
    );
  };
  const head = <input type="checkbox" aria-label="Choose all" checked={isAll} onChange={toggleAll} />;
  const [{ limit: _, ...filter }, [again]] = [query, CHANGES[noun]];
  const canTakeAll = noun === "row" ? "state" in filter : Object.keys(filter).length > 0;
  const forAll = canTakeAll && (
    <ChangeButton name={again} input={filter} label={`${capitalized(again)} all that match`} />
  );
  return (
    <TableCard
      label={more ? `The latest ${items.length}` : counted(items.length, noun)}
      actions={chosen.length > 0 ? <BulkButtons noun={noun} items={chosen} isCounted /> : forAll}
      columns={[{ name: "Choose", kind: "check", head, cell: tick }, ...columns]}
      items={items}
      foot={more && <More query={query} />}
    />
  );
}

export function Explained({ state, why }: { state: string; why?: string | false }): VNode {
  return (
    <>
      <Badge state={state} /> <span class="muted">{why}</span>
    </>
  );
}

function PayloadText({ view, id }: { view: "payload" | "rowData"; id: string }): VNode {
  return (
    <Loaded reading={useView(view, { id })}>
      {({ text, note }) => [note && <p class="muted">{note}</p>, text && <pre>{text}</pre>]}
    </Loaded>
  );
}

/** It is not even read until it is asked for. */
export function Payload(props: Parameters<typeof PayloadText>[0]): VNode {
  const [isShown, setShown] = useState(false);
  const toggle = (
    <Button label={isShown ? "Hide the payload" : "Show the payload"} onClick={() => setShown(!isShown)} />
  );
  return (
    <Card title="Payload" actions={toggle}>
      {isShown ? <PayloadText {...props} /> : <p class="muted">It may hold a buyer's personal data.</p>}
    </Card>
  );
}
