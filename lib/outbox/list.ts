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
export async function shardsOf(outbox: Outbox, lane: Lane, latestFirst = false): Promise<AsyncGenerator<Listed>[]> {
  const length = await shardCount(outbox.table, outbox.settings);
  const perPage = latestFirst ? ROWS_PER_READ : undefined;
  return Array.from({ length }, (_, shard) => dueItems<Listed>(outbox.table, lane, shard, perPage, latestFirst));
}

/**
 * In no set order, a few at a time, and with no scan. A row that changes meanwhile may be missed, or come twice.
 * `madeSince` is asked again for each row, and spares the reading of older ones.
 */
export async function* listRows(
  outbox: Outbox,
  filter: RowFilter = {},
  madeSince?: () => number,
): AsyncGenerator<OutboxRow> {
  const { states = Object.keys(LANES) as RowState[], kind, target } = filter;
  const ids = new Set<string>();
  const read = async (): Promise<OutboxRow[]> => {
    const rows = await getItems<OutboxRow>(outbox.table, [...ids].map(rowKey));
    ids.clear();
    return rows.filter(({ state }) => states.includes(state));
  };
  for (const lane of new Set(states.map((state) => LANES[state]))) {
    for (const shard of await shardsOf(outbox, lane, madeSince !== undefined)) {
      for await (const item of shard) {
        const since = madeSince?.() ?? 0;
        // No row is due before it was made, so the rest of this shard is older.
        if (item.dueAt < since) break;
        const isWanted = item.kind === (kind ?? item.kind) && item.target === (target ?? item.target);
        if (isWanted && item.receivedAt >= since) ids.add(item.id);
        if (ids.size === ROWS_PER_READ) yield* await read();
      }
    }
  }
  yield* await read();
}

/** The `limit` rows that were made last, newest first. */
export async function newestRows(
  outbox: Outbox,
  filter: RowFilter,
  limit: number,
): Promise<{ rows: OutboxRow[]; more: boolean }> {
  // One past the limit, to tell whether there are more.
  const newest: OutboxRow[] = [];
  for await (const row of listRows(outbox, filter, () => newest[limit]?.receivedAt ?? 0)) {
    if (newest.some(({ id }) => id === row.id)) continue;
    newest.splice(newest.findLastIndex(({ receivedAt }) => receivedAt >= row.receivedAt) + 1, 0, row);
    newest.splice(limit + 1);
  }
  return { rows: newest.slice(0, limit), more: newest.length > limit };
}
