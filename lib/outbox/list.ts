import { shardCount } from "../aws/deployment.js";
import { type DueItem, dueItems, type Lane } from "../aws/due.js";
import { getItems } from "../aws/table.js";
import type { Outbox } from "./context.js";
import { LANES, type OutboxRow, type RowState, rowKey } from "./rows.js";
import type { Target } from "./targets.js";

const ROWS_PER_READ = 50;

/** What the due index shows of a row. */
export type Listed = DueItem & Target & Pick<OutboxRow, "failingSince">;

export interface RowFilter extends Partial<Target> {
  /** @default - every state */
  readonly states?: readonly RowState[];
}

/** One stream for each shard of a lane. */
export async function shardsOf({ table, settings }: Outbox, lane: Lane): Promise<AsyncGenerator<Listed>[]> {
  const length = await shardCount(table, settings);
  return Array.from({ length }, (_, shard) => dueItems<Listed>(table, lane, shard));
}

/** In no set order, a few at a time, and with no scan. A row that changes meanwhile may be missed, or come twice. */
export async function* listRows(outbox: Outbox, filter: RowFilter = {}): AsyncGenerator<OutboxRow> {
  const { states = Object.keys(LANES) as RowState[], kind, target } = filter;
  const ids = new Set<string>();
  const read = async (): Promise<OutboxRow[]> => {
    const rows = await getItems<OutboxRow>(outbox.table, [...ids].map(rowKey));
    ids.clear();
    return rows.filter(({ state }) => states.includes(state));
  };
  for (const lane of new Set(states.map((state) => LANES[state]))) {
    for (const shard of await shardsOf(outbox, lane)) {
      for await (const item of shard) {
        if (item.kind === (kind ?? item.kind) && item.target === (target ?? item.target)) ids.add(item.id);
        if (ids.size === ROWS_PER_READ) yield* await read();
      }
    }
  }
  yield* await read();
}
