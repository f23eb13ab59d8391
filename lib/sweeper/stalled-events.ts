import { pinDeployment } from "../aws/deployment.js";
import type { DueItem } from "../aws/due.js";
import { updateOf } from "../aws/expression.js";
import { requeue } from "../aws/queue.js";
import { updateItem } from "../aws/table.js";
import { errorFields } from "../aws/telemetry.js";
import type { Inbox } from "../inbox/context.js";
import { type EventItem, eventKey, readEvent, stalledPauseMs, waitingPauseMs } from "../inbox/event-item.js";
import { visitInTurns } from "./turns.js";

const LANES = ["open", "waiting", "dead"] as const;
type SweptLane = (typeof LANES)[number];

/** Of one shard of one lane, in one pass. The soonest due come first, so the rest have their turn in later passes. */
const MAX_ITEMS_SURVEYED = 2000;
/** With less time left it only counts, and with less than the second it stops, so that the alarms get their figures. */
const RESERVE_MS = 10_000;
const LAST_RESERVE_MS = 3000;

export interface Sweep extends Record<SweptLane, { count: number; oldestSeconds: number }> {
  readonly requeued: number;
  readonly failed: number;
}

/** One pass: queues again what should have finished by now, and measures what is unfinished. It leaves `dead` alone. */
export async function sweep(inbox: Inbox, remainingMs: () => number = () => Infinity): Promise<Sweep> {
  const { table, settings, telemetry, now } = inbox;
  const { indexShards } = await pinDeployment(table, settings, now());
  const empty = (): Sweep[SweptLane] => ({ count: 0, oldestSeconds: 0 });
  const result = { open: empty(), waiting: empty(), dead: empty(), requeued: 0, failed: 0 };

  async function visit(lane: SweptLane, item: DueItem): Promise<void> {
    result[lane].count++;
    result[lane].oldestSeconds = Math.max(result[lane].oldestSeconds, Math.floor((now() - item.receivedAt) / 1000));
    if (lane === "dead" || item.dueAt > now() || remainingMs() < RESERVE_MS) return;
    try {
      if (await nudge(inbox, item)) result.requeued++;
    } catch (error) {
      // One event's trouble must not keep the rest from their turn.
      result.failed++;
      telemetry.log("warn", "sweep", { eventId: item.id, ...errorFields(error) });
    }
  }

  const sweepLane = (lane: SweptLane): Promise<void> =>
    visitInTurns(table, lane, indexShards, async (item, position) => {
      await visit(lane, item);
      return position + 1 < MAX_ITEMS_SURVEYED && remainingMs() >= LAST_RESERVE_MS;
    });
  await Promise.all(LANES.map(sweepLane));
  telemetry.log("info", "sweep", { ...result });
  telemetry.measure({
    Requeued: result.requeued || undefined,
    DeadEvents: result.dead.count,
    OldestUnfinishedSeconds: result.open.oldestSeconds,
    OldestWaitingSeconds: result.waiting.oldestSeconds,
  });
  return result;
}

/** The index only suggests. The item says whether the event is still due, and a conditional write settles any race. */
async function nudge({ table, queue, now }: Inbox, { id }: DueItem): Promise<boolean> {
  const event = await readEvent(table, id);
  if (!event || !isStalled(event, now())) return false;
  const { state, dueAt, sweeps = 0 } = event;
  const pauseMs = state === "waiting" ? waitingPauseMs(now() - event.receivedAt) : stalledPauseMs(sweeps);
  const change = {
    set: { dueAt: now() + pauseMs },
    add: { sweeps: state === "waiting" ? 0 : 1 },
    when: "#state = :state AND #dueAt = :dueAt",
    values: { ":state": state, ":dueAt": dueAt },
  };
  if (!(await updateItem(table, updateOf(eventKey(id), change)))) return false;
  await requeue(queue, event);
  return true;
}

function isStalled({ state, dueAt = Infinity, leaseUntil = 0 }: EventItem, now: number): boolean {
  return state !== "dead" && state !== "processed" && dueAt <= now && leaseUntil < now;
}
