import { useEffect, useState } from "preact/hooks";
import { LISTED_AT_FIRST } from "../../../operations/choices.js";
import { href, MAX_LISTED, type Query } from "../../links.js";
import { navigate } from "../address.js";
import { useView } from "../use-view.js";
import { Badge, Card } from "./basics.js";
import { Field, type FieldSpec } from "./field.js";
import { Loaded } from "./states.js";
import type { Column } from "./table.js";

// What the lists of events and outbox rows have in common.

interface ListProps {
  readonly path: string;
  readonly query: Query;
}

/** The filters are the address, so that Back undoes one and a list can be shared. */
export function Filters({ path, query, fields }: ListProps & { fields: readonly FieldSpec[] }) {
  const [values, setValues] = useState(query);
  useEffect(() => setValues(query), [query]);
  const show = (chosen: Query): void =>
    navigate(href(path, Object.fromEntries(fields.map(({ name }) => [name, chosen[name]?.trim()]))));
  return (
    <form
      class="filters"
      aria-label="Filters"
      onSubmit={(event) => {
        event.preventDefault();
        show(values);
      }}
    >
      {fields.map((spec) => (
        <Field
          key={spec.name}
          spec={spec}
          value={values[spec.name] ?? ""}
          onInput={(value) => {
            setValues((old) => ({ ...old, [spec.name]: value }));
            if (spec.choices) show({ ...values, [spec.name]: value });
          }}
        />
      ))}
      <div class="actions">
        <button type="submit">Filter</button>
        {fields.some(({ name }) => query[name]) && <a href={path}>Clear</a>}
      </div>
    </form>
  );
}

export function More({ path, query }: ListProps) {
  const limit = Number(query.limit ?? LISTED_AT_FIRST);
  if (limit >= MAX_LISTED) return <p class="foot muted">A list shows {MAX_LISTED} at most, and there are more.</p>;
  const longer = href(path, { ...query, limit: `${Math.min(MAX_LISTED, limit * 3)}` });
  return (
    <p class="foot">
      <button type="button" onClick={() => navigate(longer, { replace: true })}>
        Show more
      </button>
    </p>
  );
}

/** Only what is listed counts as chosen. */
export function useChosen<Item extends { id: string }>(items: readonly Item[]): [Item[], Column<Item>] {
  const [ids, setIds] = useState<readonly string[]>([]);
  const chosen = items.filter(({ id }) => ids.includes(id));
  const isAll = chosen.length === items.length;
  const toggle = (id: string): void =>
    setIds((old) => (old.includes(id) ? old.filter((each) => each !== id) : [...old, id]));
  const toggleAll = (): void => setIds(isAll ? [] : items.map(({ id }) => id));
  const column: Column<Item> = {
    name: "Choose",
    kind: "check",
    head: <input type="checkbox" aria-label="Choose all" checked={isAll} onChange={toggleAll} />,
    cell: ({ id }) => (
      <input
        type="checkbox"
        aria-label={`Choose ${id}`}
        value={id}
        checked={ids.includes(id)}
        onChange={() => toggle(id)}
      />
    ),
  };
  return [chosen, column];
}

export function Explained({ state, why }: { state: string; why?: string | false }) {
  return (
    <>
      <Badge state={state} /> {why && <span class="muted">{why}</span>}
    </>
  );
}

function PayloadText({ view, id }: { view: "payload" | "rowData"; id: string }) {
  return (
    <Loaded reading={useView(view, { id })}>
      {({ text, note }) => (
        <>
          {note && <p class="muted">{note}</p>}
          {text && <pre>{text}</pre>}
        </>
      )}
    </Loaded>
  );
}

/** It is not even read until it is asked for. */
export function Payload(props: Parameters<typeof PayloadText>[0]) {
  const [isShown, setShown] = useState(false);
  const toggle = (
    <button type="button" aria-expanded={isShown} onClick={() => setShown(!isShown)}>
      {isShown ? "Hide the payload" : "Show the payload"}
    </button>
  );
  return (
    <Card title="Payload" actions={toggle}>
      {isShown ? <PayloadText {...props} /> : <p class="muted">It may hold a buyer's personal data.</p>}
    </Card>
  );
}
