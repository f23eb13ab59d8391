import type { EventItem } from "../../inbox/event-item.js";
import type { Attempt, OutboxRow, RowState } from "../../outbox/rows.js";
import { failureText, reasonOf, resultOf, type TimeStyle, timeFor } from "../phrases.js";
import type { Details, Facts } from "./details.js";

// How an event or an outbox row stands, and what its attempts said.

export interface Standing {
  readonly state: string;
  readonly meaning: string;
  readonly facts: Facts;
  readonly attempts: Details;
}

const EVENT_MEANINGS: Readonly<Record<string, string>> = {
  applied: "it has taken effect",
  recorded: "its facts are kept, and it had nothing to give or to send",
  unchanged: "all that it says was known already",
  ignored: "it is not about a sale of this deployment",
  retrying: "it has failed, and will be tried again",
  dead: "it has failed for good, and taken no effect. Fix the cause, and replay it",
  dismissed: "an operator gave up on it",
};

const ROW_MEANINGS: Readonly<Record<RowState, string>> = {
  pending: "it is about to be sent",
  sending: "it is being sent",
  retrying: "it has failed, and will be tried again",
  paused: "it waits until sending to its receiver is resumed",
  sent: "the receiver has accepted it",
  failed: "every attempt has failed. Fix the receiver, and resend it",
  held: "the receiver may have acted. Look it up there, then resend or dismiss it",
  dismissed: "an operator has closed it",
};

export const stateOf = (event: EventItem): string => (event.dismissedAt === undefined ? resultOf(event) : "dismissed");

export function meaningOf(event: EventItem): string {
  const state = stateOf(event);
  const reason = state === "waiting" || state === "unmatched" ? reasonOf(event) : undefined;
  return EVENT_MEANINGS[state] ?? reason ?? "it is on its way through the queue";
}

export function attemptText({ status, errorClass, answer }: Attempt): string {
  return [status && `HTTP ${status}`, errorClass, answer].filter(Boolean).join(", ");
}

export function standingOfEvent(event: EventItem, style: TimeStyle): Standing {
  const { type, objectId, account, orderId, source, deliveries, failures = [] } = event;
  const time = (at?: number): string | false => at !== undefined && timeFor(style, at);
  const facts = {
    Type: type,
    Result: { state: stateOf(event) },
    Object: objectId && { id: objectId },
    Account: account && { id: account, isAccount: true },
    Order: orderId && { id: orderId },
    Source: source,
    Deliveries: `${deliveries}`,
    Received: time(event.receivedAt),
    "Last delivered": time(event.lastDeliveredAt),
    Replayed: time(event.replayedAt),
    Processed: time(event.processedAt),
  };
  const rows = failures.map((each) => [`${each.attempt}`, timeFor(style, each.at), failureText(each)]);
  const attempts = { caption: "Failed attempts", columns: ["Attempt", "Time", "Error"], rows };
  return { state: stateOf(event), meaning: meaningOf(event), facts, attempts };
}

export function standingOfRow(row: OutboxRow, style: TimeStyle): Standing {
  const { kind, type, target, state, objectId, eventId, receivedAt, nextAttemptAt } = row;
  const facts = {
    For: `the ${kind === "job" ? "job" : "destination"} ${target}`,
    Type: type,
    State: { state },
    Object: objectId && { id: objectId },
    Event: eventId && { id: eventId },
    Made: timeFor(style, receivedAt),
    "Next attempt": state === "retrying" && nextAttemptAt !== undefined && timeFor(style, nextAttemptAt),
  };
  const rows = row.attempts.map((each) => {
    const took = each.durationMs === undefined ? "" : `${Math.round(each.durationMs)} ms`;
    return [`${each.number}`, timeFor(style, each.at), { state: each.outcome }, took, attemptText(each)];
  });
  const attempts = { caption: "Attempts", columns: ["Attempt", "Time", "Outcome", "Took", "Answer"], rows };
  return { state, meaning: ROW_MEANINGS[state], facts, attempts };
}
