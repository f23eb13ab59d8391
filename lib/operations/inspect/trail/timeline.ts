import { compareText } from "../../../billing/merge.js";
import type { EventItem, Source } from "../../../inbox/event-item.js";
import type { OutboxRow } from "../../../outbox/rows.js";
import { reasonText } from "../../entry-text.js";
import type { JournalEntry } from "../../journal.js";
import { counted, failureText, signed, timeText } from "../../phrases.js";
import type { Entry } from "../holdings.js";
import { meaningOf, stateOf } from "../standing.js";
import type { Trail } from "./trail.js";

export interface Moment {
  readonly at: number;
  readonly kind: "delivery" | "attempt" | "decision" | "entry" | "outbox" | "change";
  /** One word. */
  readonly what: string;
  /** Of the event or the outbox row. */
  readonly id?: string;
  readonly detail: string;
}

const ARRIVALS: Readonly<Record<Source, string>> = {
  webhook: "delivered",
  backfill: "backfilled",
  operator: "requested",
};

const joined = (...parts: unknown[]): string => parts.filter(Boolean).join(", ");

/** An event keeps its first and latest delivery, its latest failures and its latest decision. */
function ofEvent(event: EventItem): Moment[] {
  const { id, type, objectId, source, receivedAt, deliveries, lastDeliveredAt, replayedAt, failures = [] } = event;
  const moment = (at: number | undefined, kind: Moment["kind"], what: string, detail: string): Moment[] =>
    at === undefined ? [] : [{ at, kind, what, id, detail }];
  const decidedAt = event.processedAt ?? Math.max(receivedAt, replayedAt ?? 0, failures.at(-1)?.at ?? 0);
  return [
    ...moment(receivedAt, "delivery", ARRIVALS[source], [type, objectId].filter(Boolean).join(" ")),
    ...moment(lastDeliveredAt, "delivery", "duplicate", `${counted(deliveries, "delivery", "deliveries")} in all`),
    ...moment(replayedAt, "delivery", "replayed", type),
    ...failures.flatMap((each) =>
      moment(each.at, "attempt", "failed", `attempt ${each.attempt}: ${failureText(each)}`),
    ),
    ...moment(decidedAt, "decision", stateOf(event), meaningOf(event)),
  ];
}

function entryText(entry: Entry): string {
  const { amount, unit, account, deferred, isDue } = entry;
  const later = deferred && deferred !== -amount && `${signed(deferred)} in later months`;
  const reason = reasonText(entry).replace(/^./, (first) => first.toLowerCase());
  return `${signed(amount)} ${unit} for ${account} (${joined(reason, later, isDue && "not posted yet")})`;
}

function ofRow(row: OutboxRow, timeZone?: string): Moment[] {
  const { id, kind, target, type, receivedAt, attempts, state, nextAttemptAt, dueAt } = row;
  const name = kind === "job" ? `the job ${target}` : `${type} to ${target}`;
  const moment = (at: number, what: string, detail: string): Moment => ({ at, kind: "outbox", what, id, detail });
  const tried = attempts.map(({ at, outcome, number, status, errorClass }) => {
    const detail = joined(name, `attempt ${number}`, status && `HTTP ${status}`, errorClass);
    return moment(at, outcome === "succeeded" ? "sent" : outcome, detail);
  });
  const stopped = ["paused", "held", "dismissed"].includes(state) ? [moment(dueAt, state, name)] : [];
  const retry =
    nextAttemptAt && moment(tried.at(-1)?.at ?? receivedAt, state, `${name}, at ${timeText(nextAttemptAt, timeZone)}`);
  return [moment(receivedAt, "queued", `${name}, as ${id}`), ...tried, ...stopped, ...(retry ? [retry] : [])];
}

function ofChange({ receivedAt: at, action, objectId, operator, detail, reason }: JournalEntry): Moment {
  const what = `${[action, objectId].filter(Boolean).join(" ")} by ${operator}`;
  const text = [what, detail, reason].filter(Boolean).join(": ");
  return { at, kind: "change", what: "operator", detail: text };
}

/** Oldest first. A commit's parts are stamped moments apart, so they are given its decision's time and stay together. */
export function timelineOf({ events, entries, rows, changes }: Trail, timeZone?: string): Moment[] {
  const decided = new Map(events.map(({ id, processedAt }) => [id, processedAt]));
  const inCommit = (at: number, eventId: string | undefined): number => {
    const decidedAt = decided.get(eventId ?? "") ?? Infinity;
    return Math.abs(decidedAt - at) < 1000 ? decidedAt : at;
  };
  const ofEntry = (entry: Entry): Moment => {
    const { createdAt, eventId: id } = entry;
    return { at: inCommit(createdAt, id), kind: "entry", what: "entry", id, detail: entryText(entry) };
  };
  return [
    ...changes.map(ofChange),
    ...events.toSorted((a, b) => a.receivedAt - b.receivedAt).flatMap(ofEvent),
    ...entries.toSorted((a, b) => compareText(a.sk, b.sk)).map(ofEntry),
    ...rows.flatMap((row) => ofRow({ ...row, receivedAt: inCommit(row.receivedAt, row.eventId) }, timeZone)),
  ].sort((a, b) => a.at - b.at);
}
