import { laneKey } from "../aws/due.js";
import { updateOf } from "../aws/expression.js";
import { knownFormat } from "../aws/formats.js";
import { requeue } from "../aws/queue.js";
import { updateItem } from "../aws/table.js";
import type { Inbox } from "./context.js";
import { type EventItem, eventKey, GRACE_MS, readEvent } from "./event-item.js";

/**
 * Has the consumer run an event again, under today's catalog and handlers. Its facts are known and its keys are used,
 * so this repeats no effect. Returns the event as it was, or nothing if there is none.
 */
export async function replay({ table, queue, now }: Inbox, eventId: string): Promise<EventItem | undefined> {
  const event = await readEvent(table, eventId);
  if (!event) return undefined;
  if (event.state === "processed" || event.state === "dead") {
    // It is unfinished again: it must not expire, and the sweeper must find it if the send below fails.
    const unfinished = { state: "received", attempts: 0, lane: laneKey("open", event.shard), dueAt: now() + GRACE_MS };
    const cleared = {
      outcome: undefined,
      processedAt: undefined,
      dismissedAt: undefined,
      expiresAt: undefined,
      deadAfter: undefined,
      sweeps: undefined,
    };
    const change = {
      set: { ...unfinished, ...cleared, replayedAt: now() },
      when: `#state = :state AND ${knownFormat("event").when}`,
      values: { ":state": event.state, ...knownFormat("event").values },
    };
    await updateItem(table, updateOf(eventKey(eventId), change));
  }
  await requeue(queue, event);
  return event;
}
