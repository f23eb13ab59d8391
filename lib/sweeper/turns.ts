import { type DueItem, dueItems, type Lane } from "../aws/due.js";
import type { Table } from "../aws/table.js";

/** Of one lane. With many shards, all at once would outnumber the SDK's 50 sockets, and time out waiting for one. */
const SHARDS_AT_ONCE = 4;
/** A sweep holds a page of every shard. */
const ITEMS_PER_PAGE = 100;

/**
 * Visits one item of each shard in turn, so that none is starved if time runs out. `position` counts from 0 within the
 * shard, and a shard ends early when `visit` returns false.
 */
export async function visitInTurns<Item extends DueItem>(
  table: Table,
  lane: Lane,
  shards: number,
  visit: (item: Item, position: number) => Promise<boolean>,
): Promise<void> {
  const turns = Array.from({ length: shards }, (_, shard) => ({
    items: dueItems<Item>(table, lane, shard, ITEMS_PER_PAGE),
    position: 0,
  }));
  async function takeTurns(): Promise<void> {
    for (let turn = turns.shift(); turn; turn = turns.shift()) {
      const { done, value } = await turn.items.next();
      if (!done && (await visit(value, turn.position++))) turns.push(turn);
    }
  }
  await Promise.all(Array.from({ length: SHARDS_AT_ONCE }, takeTurns));
}
