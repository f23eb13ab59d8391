import type { ErrorFields } from "../aws/telemetry.js";
import type { EventItem, EventState, Outcome } from "../inbox/event-item.js";
import type { Applied } from "./commit.js";
import type { Worker } from "./context.js";

// One log line and one set of metrics for each attempt.

/** No outcome means that the event is waiting. */
export type Settled = Applied & { readonly outcome: Outcome | undefined };

function about({ now }: Worker, event: EventItem, startedAt: number): Record<string, unknown> {
  const { id: eventId, type, objectId, orderId, account, attempts: attempt, receivedAt } = event;
  const times = { ageMs: startedAt - receivedAt, durationMs: now() - startedAt };
  return { eventId, type, objectId, orderId, account, attempt, ...times };
}

/** The metrics of a commit, whether an event or a read brought its facts. */
export function countsOf({ notices, standing, changed }: Applied): Record<string, number | undefined> {
  return {
    OrdersPaidTwice: notices.filter(({ type }) => type === "order.paid_twice").length || undefined,
    UnmatchedSubscriptions: standing.unmatchedPayer ? 1 : undefined,
    Contradictions: changed && standing.contradictions?.length ? 1 : undefined,
  };
}

export function reportSettled(worker: Worker, event: EventItem, startedAt: number, settled: Settled): void {
  const { outcome, standing, entries, notices } = settled;
  const { account, orderId, waitingFor, contradictions = [] } = standing;
  const counts = countsOf(settled);
  worker.telemetry.log(counts.OrdersPaidTwice || counts.Contradictions ? "warn" : "info", "attempt", {
    ...about(worker, event, startedAt),
    account,
    orderId,
    state: outcome ? "processed" : "waiting",
    outcome,
    waitingFor,
    contradictions: contradictions.length > 0 ? contradictions : undefined,
    notices: notices.length > 0 ? notices.map(({ type }) => type) : undefined,
    entries:
      entries.length > 0
        ? entries.map(({ account, unit, amount, reason }) => ({ account, unit, amount, reason }))
        : undefined,
  });
  worker.telemetry.measure({ ...counts, Processed: outcome && 1, Unmatched: outcome === "unmatched" ? 1 : undefined });
}

export function reportFailure(
  worker: Worker,
  event: EventItem,
  startedAt: number,
  state: EventState | undefined,
  error: ErrorFields,
): void {
  const level = state === "dead" ? "error" : "warn";
  worker.telemetry.log(level, "attempt", { ...about(worker, event, startedAt), state, ...error });
  worker.telemetry.measure({ Failures: 1 });
}
