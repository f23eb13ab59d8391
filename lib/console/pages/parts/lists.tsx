import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { LISTED_AT_FIRST } from "../../../operations/choices.js";
import { counted } from "../../../operations/phrases.js";
import { href, MAX_LISTED, type Query } from "../../links.js";
import { capitalized } from "../../number-text.js";
import { navigate } from "../address.js";
import type { Reading } from "../use-view.js";
import { Callout } from "./basics.js";
import { Button, ChangeButton } from "./buttons.js";
import { type FieldSpec, QueryForm } from "./field.js";
import { Loaded } from "./states.js";
import { type Column, TableCard } from "./table.js";

// What the lists of events and outbox rows have in common.

export function More({ query }: { query: Query }): VNode {
  const limit = Number(query.limit ?? LISTED_AT_FIRST);
  if (limit >= MAX_LISTED) return <>A list shows {MAX_LISTED} at most, and there are more.</>;
  const longer = href(location.pathname, { ...query, limit: `${Math.min(MAX_LISTED, limit * 3)}` });
  return <Button label="Show more" onClick={() => navigate(longer, { replace: true })} />;
}

/** By what is listed: the changes that try it again, and that give up on it. */
const CHANGES = { event: ["replay", "dismiss"], row: ["resend", "dismissRows"] } as const;

type Noun = keyof typeof CHANGES;
type Listed = { readonly id: string; readonly canDismiss: boolean };

export function BulkButtons({ noun, items, isCounted }: { noun: Noun; items: Listed[]; isCounted?: boolean }): VNode {
  const [again, dismiss] = CHANGES[noun];
  const [input, count] = [{ ids: items.map(({ id }) => id) }, isCounted ? ` ${items.length}` : ""];
  const canDismiss = items.every((each) => each.canDismiss);
  return (
    <>
      <ChangeButton name={again} input={input} label={capitalized(again) + count} look="primary" />
      {canDismiss && <ChangeButton name={dismiss} input={input} label={`Dismiss${count}`} look="danger" />}
    </>
  );
}

/** Only what is listed counts as chosen. */
function useChosen<Item extends Listed>(items: readonly Item[]): [Item[], Column<Item>] {
  const [ids, setIds] = useState<readonly string[]>([]);
  const chosen = items.filter(({ id }) => ids.includes(id));
  const isAll = chosen.length === items.length;
  const toggle = (id: string): void =>
    setIds((old) => (old.includes(id) ? old.filter((each) => each !== id) : [...old, id]));
  const toggleAll = (): void => setIds(isAll ? [] : items.map(({ id }) => id));
  const head = <input type="checkbox" aria-label="Choose all" checked={isAll} onChange={toggleAll} />;
  const cell = ({ id }: Item): VNode => (
    <input
      type="checkbox"
      aria-label={`Choose ${id}`}
      value={id}
      checked={ids.includes(id)}
      onChange={() => toggle(id)}
    />
  );
  return [chosen, { name: "Choose", kind: "check", head, cell }];
}

type Found<Item> = { readonly items: Item[]; readonly more: boolean };

interface ListProps<Item> {
  readonly noun: Noun;
  readonly query: Query;
  readonly filters: readonly FieldSpec[];
  readonly columns: readonly Column<Item>[];
  readonly reading: Reading<Found<Item>>;
  /** What to do if there is nothing, with no filter. */
  readonly children: ComponentChildren;
}

function Items<Item extends Listed>({ noun, query, columns, items, more }: ListProps<Item> & Found<Item>): VNode {
  const [chosen, chooser] = useChosen(items);
  const [{ limit: _, ...filter }, [again]] = [query, CHANGES[noun]];
  const canTakeAll = noun === "row" ? "state" in filter : Object.keys(filter).length > 0;
  const forAll = <ChangeButton name={again} input={filter} label={`${capitalized(again)} all that match`} />;
  const actions = chosen.length > 0 ? <BulkButtons noun={noun} items={chosen} isCounted /> : canTakeAll && forAll;
  const label = more ? `The latest ${items.length}` : counted(items.length, noun);
  const foot = more && <More query={query} />;
  return <TableCard label={label} actions={actions} columns={[chooser, ...columns]} items={items} foot={foot} />;
}

export function List<Item extends Listed>(props: ListProps<Item>): VNode {
  const { noun, query, filters, reading, children } = props;
  const isFiltered = filters.some(({ name }) => query[name]);
  const advice = isFiltered ? `Widen the filters. Old ${noun}s expire, and their entries stay.` : children;
  const empty = <Callout title={`No ${noun} to show`}>{advice}</Callout>;
  return (
    <>
      <QueryForm query={query} fields={filters} linkTo={(filter) => href(location.pathname, filter)}>
        <button type="submit">Filter</button>
        {isFiltered && <a href={location.pathname}>Clear</a>}
      </QueryForm>
      <Loaded reading={reading}>{(found) => (found.items.length > 0 ? <Items {...props} {...found} /> : empty)}</Loaded>
    </>
  );
}
