import type { EventItem } from "../../inbox/event-item.js";
import { firstOf, groupedBy } from "../bulk.js";
import type { OperatorContext } from "../context.js";
import { searchEvents } from "./search.js";
import { MAX_EVENTS_READ } from "./status.js";

// Events over time, for plots.

export type Fate = "applied" | "unchanged" | "open" | "failed";

function fateOf({ state, outcome }: EventItem): Fate {
  if (state === "dead" || state === "retrying") return "failed";
  if (state !== "processed" || outcome === "unmatched") return "open";
  return outcome === "applied" ? "applied" : "unchanged";
}

/** A replay overwrites the time of the first commit, and a dismissal is none. */
function settleMsOf({ receivedAt, processedAt, replayedAt, dismissedAt }: EventItem): number | undefined {
  const isFirstCommit = processedAt !== undefined && replayedAt === undefined && dismissedAt === undefined;
  return isFirstCommit ? Math.max(0, processedAt - receivedAt) : undefined;
}

interface Interval {
  readonly startMs: number;
  readonly counts: Record<"applied" | "unchanged" | "open" | "failed", number>;
  readonly medianMs: number | null;
  readonly p95Ms: number | null;
}

/** Its times are from receipt to commit, or null if no event settled. */
function intervalOf(startMs: number, events: readonly EventItem[]): Interval {
  const counts = { applied: 0, unchanged: 0, open: 0, failed: 0 };
  for (const event of events) counts[fateOf(event)]++;
  const times = events.flatMap((event) => settleMsOf(event) ?? []).sort((a, b) => a - b);
  const rank = (share: number): number | null => times[Math.ceil(share * times.length) - 1] ?? null;
  return { startMs, counts, medianMs: rank(0.5), p95Ms: rank(0.95) };
}

/** `cutOffAt` is set if the reading stopped at its limit: events before then are not counted. */
export interface Activity {
  readonly intervals: Interval[];
  readonly whole: Interval;
  readonly cutOffAt: number | null;
}

/** `starts` are the intervals' first instants, oldest first. The last interval runs until now. */
export async function readActivity({ table }: OperatorContext, starts: readonly number[]): Promise<Activity> {
  const [sinceMs = 0] = starts;
  const [events, more] = await firstOf(searchEvents(table, { sinceMs }), MAX_EVENTS_READ);
  const byStart = groupedBy(events, ({ receivedAt }) => `${starts.findLast((start) => start <= receivedAt)}`);
  const intervals = starts.map((start) => intervalOf(start, byStart.get(`${start}`) ?? []));
  return { intervals, whole: intervalOf(sinceMs, events), cutOffAt: (more && events.at(-1)?.receivedAt) || null };
}
