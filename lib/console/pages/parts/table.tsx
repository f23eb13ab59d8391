import type { ComponentChildren, VNode } from "preact";
import type { Details, Facts } from "../../../operations/inspect/details.js";
import { Card, shown } from "./basics.js";

export interface Column<Item> {
  readonly name: string;
  /** In place of the name. */
  readonly head?: ComponentChildren;
  readonly kind?: "number" | "check" | "prose";
  cell(item: Item): ComponentChildren;
}

interface TableProps<Item> {
  readonly label: string;
  readonly columns: readonly Column<Item>[];
  readonly items: readonly Item[];
}

/** In a narrow window each row becomes a list, whose labels are the columns' names. */
export function Table<Item>({ label, columns, items }: TableProps<Item>): VNode {
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {columns.map(({ name, head = name, kind }) => (
            <th key={name} scope="col" class={kind}>
              {head}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item, position) => (
          // By its id, so that the focus stays with a row that new ones push down.
          <tr key={Object(item).id ?? Object(item).sk ?? position}>
            {columns.map(({ name, kind, cell }) => (
              <td key={name} class={kind} data-name={name}>
                <div>{cell(item)}</div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

/** A hold's id, or what a receiver or a handler says, may be one long word. */
const PROSE = ["Will", "Error", "Answer"];

/** The table of an operation. Its items are the rows' positions. */
export function tableOf({ columns, rows }: Details): Omit<TableProps<number>, "label"> {
  const columnAt = (name: string, at: number): Column<number> => {
    return { name, kind: PROSE.includes(name) ? "prose" : undefined, cell: (row) => shown(rows[row]?.[at]) };
  };
  return { items: [...rows.keys()], columns: columns.map(columnAt) };
}

type Trimmings = { empty?: string; actions?: ComponentChildren; foot?: ComponentChildren };

/** With no items it says `empty`, or else is left out. */
export function TableCard<Item>({ empty, actions, foot, ...table }: TableProps<Item> & Trimmings): VNode | null {
  if (table.items.length === 0 && !empty) return null;
  return (
    <Card title={table.label} actions={actions}>
      {table.items.length > 0 ? <Table {...table} /> : <p class="muted">{empty}</p>}
      {foot && <p class="actions foot muted">{foot}</p>}
    </Card>
  );
}

export function FactsCard({ facts }: { facts: Facts }): VNode {
  const known = Object.entries(facts).flatMap(([name, value]) =>
    value ? [<dt key={name}>{name}</dt>, <dd key={`of ${name}`}>{shown(value)}</dd>] : [],
  );
  return (
    <Card title="Details">
      <dl>{known}</dl>
    </Card>
  );
}
