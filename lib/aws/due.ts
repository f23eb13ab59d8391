import { DUE_INDEX } from "./schema.js";
import { queryAll, type Table } from "./table.js";

/** The kinds of work that the due index keeps apart. */
export type Lane =
  | "account"
  | "access"
  | "erasure"
  | "open"
  | "waiting"
  | "dead"
  | "unmatched"
  | "unbacked"
  | "unpaid"
  | "outbox"
  | `outbox-${"paused" | "sent" | "failed" | "held" | "dismissed"}`;

/** What the index shows of an item. It may be out of date: only a conditional write on the item decides. */
export interface DueItem {
  readonly id: string;
  readonly lane: string;
  readonly dueAt: number;
  readonly receivedAt: number;
}

export function laneKey(lane: Lane, shard: number): string {
  return `${lane}#${shard}`;
}

/** The items of one shard of a lane, soonest due first unless `latestFirst`. */
export function dueItems<Item extends DueItem = DueItem>(
  table: Table,
  lane: Lane,
  shard: number,
  itemsPerPage?: number,
  latestFirst = false,
): AsyncGenerator<Item> {
  return queryAll(table, {
    IndexName: DUE_INDEX.name,
    KeyConditionExpression: "lane = :lane",
    ExpressionAttributeValues: { ":lane": laneKey(lane, shard) },
    Limit: itemsPerPage,
    ScanIndexForward: !latestFirst,
  });
}
