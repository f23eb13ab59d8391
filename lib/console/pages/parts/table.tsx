import type { ComponentChildren } from "preact";
import { Card } from "./basics.js";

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
export function Table<Item>({ label, columns, items }: TableProps<Item>) {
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

/** With no items it says `empty`, or else is left out. */
export function TableCard<Item>({ empty, ...table }: TableProps<Item> & { empty?: string }) {
  if (table.items.length === 0 && !empty) return null;
  return (
    <Card title={table.label}>{table.items.length > 0 ? <Table {...table} /> : <p class="muted">{empty}</p>}</Card>
  );
}
