import { laneKey } from "../aws/due.js";
import { errorFields } from "../aws/telemetry.js";
import type { Write } from "../aws/transaction.js";
import type { Standing } from "../billing/standing.js";
import type { Settings } from "../config/types.js";
import { HandlerError } from "../handlers/run.js";
import type { Inbox } from "./context.js";
import type { Outcome } from "./event-item.js";
import { GRACE_MS, waitingPauseMs } from "./event-item.js";
import { type Claimed, leave } from "./lease.js";
import { waiterWrites } from "./waiters.js";

// The four ways in which an attempt ends, as writes.

const DAY_SECONDS = 86_400;
const MAX_FAILURES_KEPT = 10;

/** Nothing if the event must wait. */
export function outcomeOf(
  event: Claimed,
  { standing, changed, acted }: { readonly standing: Standing; readonly changed: boolean; readonly acted?: boolean },
): Outcome | undefined {
  if (standing.waitingFor) return undefined;
  if (standing.unmatched) return "unmatched";
  // An event that waited brought its facts then, so it is no repeat now.
  if (!changed && !event.waitsOn?.length) return "unchanged";
  // An operator's ruling is an effect in itself.
  const isRuling = event.source === "operator" && event.type !== "paidonce.sync";
  return standing.givesNothing && !acted && !isRuling ? "recorded" : "applied";
}

export function processed(
  { settings, now }: Inbox & { readonly settings: Settings },
  event: Claimed,
  outcome: Outcome,
  { account, orderId }: Standing,
): Write[] {
  const processedAt = now();
  // An unmatched event stays in the index, for a replay to find once the catalog is fixed.
  const listed = outcome === "unmatched";
  const ending = leave(event, {
    state: "processed",
    outcome,
    account,
    orderId,
    processedAt,
    expiresAt: Math.ceil(processedAt / 1000) + settings.eventRetentionDays * DAY_SECONDS,
    lane: listed ? laneKey("unmatched", event.shard) : undefined,
    dueAt: listed ? processedAt : undefined,
    waitingFor: undefined,
    waitsOn: undefined,
  });
  return [ending, ...waiterWrites(event, [])];
}

/** `payload` keeps an object that was read from Stripe, so that the retries need not read it again. */
export function waiting({ now }: Inbox, event: Claimed, standing: Standing, payload?: Uint8Array): Write[] {
  const { account, orderId, waitingFor, waitsOn = [] } = standing;
  const ending = leave(event, {
    state: "waiting",
    // Waiting is nobody's fault, and uses no attempt.
    attempts: event.attempts - 1,
    account,
    orderId,
    waitingFor,
    waitsOn,
    lane: laneKey("waiting", event.shard),
    dueAt: now() + waitingPauseMs(now() - event.receivedAt),
    ...(payload && { payload }),
  });
  return [ending, ...waiterWrites(event, waitsOn)];
}

function withFailure(event: Claimed, error: unknown, at: number): Claimed["failures"] {
  const errorDetail =
    error instanceof HandlerError && error.cause instanceof Error ? errorFields(error.cause).errorMessage : undefined;
  return [...(event.failures ?? []), { ...errorFields(error), errorDetail, at, attempt: event.attempts }].slice(
    -MAX_FAILURES_KEPT,
  );
}

export function retrying({ now }: Inbox, event: Claimed, error: unknown, delaySeconds: number): Write {
  const due = { lane: laneKey("open", event.shard), dueAt: now() + delaySeconds * 1000 + GRACE_MS };
  return leave(event, { state: "retrying", failures: withFailure(event, error, now()), ...due });
}

/** The counts are set aside, so that a redrive starts afresh. */
export function dead({ now }: Inbox, event: Claimed, error: unknown): Write {
  const due = { lane: laneKey("dead", event.shard), dueAt: now() };
  return leave(event, {
    state: "dead",
    attempts: 0,
    deadAfter: event.attempts,
    sweeps: undefined,
    failures: withFailure(event, error, now()),
    ...due,
  });
}
