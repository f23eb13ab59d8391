import type { Queue } from "../../aws/queue.js";
import type { Table } from "../../aws/table.js";
import type { RowState } from "../../outbox/rows.js";
import { listDisabled } from "../../outbox/switches.js";
import { readBackfillPosition, readManualBackfill } from "../../sweeper/backfill-position.js";
import { isLasting } from "../../sweeper/failures.js";
import { readLastSweep, type SweepFailure, type SweepPart } from "../../sweeper/last-sweep.js";
import { dueAccounts } from "../books/entries.js";
import { firstOf, Tally, tallyOf } from "../bulk.js";
import type { Action, NextStep, OperatorContext } from "../context.js";
import { counted, resultOf } from "../phrases.js";
import { enableStep } from "../recover/outbox.js";
import { countLane, type Depth, depthOf } from "../recover/queues.js";
import { causesOfEvents, readOtherCauses } from "./causes.js";
import { type SearchState, searchEvents } from "./search.js";
import { readUnbacked } from "./unbacked.js";
import { readUnpaid } from "./unpaid.js";

// The reads of events stop at a limit, so that the status comes in seconds during an incident too.

export const MAX_EVENTS_READ = 5000;
const DAY_MS = 86_400_000;
/** As long as the alarm waits. */
const SWEEP_OVERDUE_MS = 15 * 60_000;

const SWEEP_WORK: Readonly<Record<SweepPart, string>> = {
  events: "queue stalled events",
  outbox: "queue stalled notifications and jobs",
  accounts: "post what is due on accounts",
  access: "end access that has run out",
  rules: "store the deployed catalog",
  scan: "update items after a deploy",
  erasure: "erase accounts",
};

export function sweepFailureTitle({ parts }: SweepFailure): string {
  const work = parts.toSorted().map((part) => SWEEP_WORK[part]);
  return `The sweeper keeps failing to ${work.join(", and to ")}`;
}

export function sweepFailureText({ errorClass, errorMessage, ids, count }: SweepFailure): string {
  const more = count > ids.length ? ` and ${count - ids.length} more` : "";
  return `${ids.length > 0 ? `${ids.join(", ")}${more}: ` : ""}${errorClass}: ${errorMessage}`;
}

async function surveyUnfinished(table: Table) {
  const groups = [["received", "processing", "retrying"], ["waiting"], ["dead"]] as const;
  const read = await Promise.all(groups.map((states) => firstOf(searchEvents(table, { states }), MAX_EVENTS_READ)));
  const events = read.flatMap(([found]) => found).sort((a, b) => a.receivedAt - b.receivedAt);
  const complete = read.every(([, more]) => !more);
  return {
    causes: causesOfEvents(events, !complete),
    /** Their messages are in the dead-letter queue, or soon will be. */
    haveLetters: events.some(({ state, replayedAt }) => state === "dead" || (state !== "waiting" && replayedAt)),
    states: tallyOf(events.map(({ state }) => state)),
    /** By the class of each event's last failure. */
    errors: tallyOf(
      events.flatMap(({ state, failures }) => (state !== "waiting" && failures?.at(-1)?.errorClass) || []),
    ),
    waitingFor: tallyOf(events.flatMap(({ state, waitingFor = "unknown" }) => (state === "waiting" ? waitingFor : []))),
    oldest: events[0],
    /** False if a state has more events than were read. */
    complete,
  };
}

/** Reads on past the window only until it has met a delivery. */
async function surveyRecent(table: Table, askedMs: number) {
  const outcomes = new Tally();
  let [sinceMs, read, lastDeliveryAt] = [askedMs, 0, 0];
  for await (const event of searchEvents(table)) {
    const { receivedAt, source, lastDeliveredAt = source === "webhook" ? receivedAt : 0 } = event;
    lastDeliveryAt = Math.max(lastDeliveryAt, lastDeliveredAt);
    if (receivedAt < askedMs && lastDeliveryAt > 0) break;
    if (++read > MAX_EVENTS_READ) {
      // Later than asked, since the window held more events than were read.
      sinceMs = Math.max(askedMs, receivedAt);
      break;
    }
    if (receivedAt >= askedMs && event.state === "processed") outcomes.add(resultOf(event));
  }
  return { sinceMs, outcomes, lastDeliveryAt: lastDeliveryAt || undefined };
}

/** Awaits an object's values side by side. */
async function all<Parts extends Record<string, unknown>>(
  parts: Parts,
): Promise<{ [Name in keyof Parts]: Awaited<Parts[Name]> }> {
  return Object.fromEntries(await Promise.all(Object.entries(parts).map(async ([name, part]) => [name, await part])));
}

export type Status = Awaited<ReturnType<typeof readStatus>>;

export async function readStatus(context: OperatorContext, sinceMs = context.inbox.now() - DAY_MS) {
  const { table } = context;
  const count = countLane.bind(undefined, context.outbox);
  const depth = (queue: Queue): Promise<Depth> => depthOf(queue).then(({ arn: _, ...rest }) => rest);
  const {
    otherCauses,
    unfinished: surveyed,
    ...found
  } = await all({
    unfinished: surveyUnfinished(table),
    otherCauses: readOtherCauses(context),
    recent: surveyRecent(table, sinceMs),
    unmatched: count("unmatched"),
    dueAccounts: firstOf(dueAccounts(table, context.inbox.now()), MAX_EVENTS_READ).then(([due]) => due.length),
    unbacked: readUnbacked(table, context.inbox.now()),
    unpaid: readUnpaid(table, context.inbox.now()),
    outbox: all({
      open: count("outbox"),
      failing: count("outbox", ({ failingSince }) => failingSince !== undefined),
      paused: count("outbox-paused"),
      failed: count("outbox-failed"),
      held: count("outbox-held"),
      disabled: firstOf(listDisabled(table), Infinity).then(([all]) =>
        all.map(({ kind, target }) => ({ kind, target })),
      ),
    }),
    queues: all({
      events: depth(context.queues.events.queue),
      eventDeadLetters: depth(context.queues.events.deadLetters),
      outbox: depth(context.queues.outbox.queue),
      outboxDeadLetters: depth(context.queues.outbox.deadLetters),
    }),
    sweep: readLastSweep(table),
    backfill: readBackfillPosition(table).then((position) => position?.last),
    manualBackfill: readManualBackfill(table),
  });
  const { unmatched, unpaid, outbox, queues, sweep, backfill } = found;
  const { causes: eventCauses, haveLetters, ...unfinished } = surveyed;
  const causes = [...eventCauses, ...otherCauses].sort((a, b) => b.stopped - a.stopped || b.count - a.count);
  const sweepFailures = sweep?.failures?.filter(isLasting) ?? [];
  const when = (count: number, noun: string, rest: string, action: Action): NextStep[] =>
    count === 0 ? [] : [{ ...action, why: `${counted(count, noun)} ${rest}` }];
  const events = (state: SearchState): Action => ({ action: "listEvents", state });
  const rows = (...states: RowState[]): Action => ({ action: "listRows", state: states.join() });
  const redrive = (queue: keyof OperatorContext["queues"]): Action => ({ action: "redrive", queue });
  // A dead event and its message are one trouble, and the replay of the last dead event clears the queue.
  const deadLetters = {
    events: haveLetters ? 0 : queues.eventDeadLetters.visible,
    outbox: queues.outboxDeadLetters.visible,
  };
  const faults = [
    ...when(unfinished.states.of("dead"), "dead event", "to look at:", events("dead")),
    ...when(deadLetters.events, "dead letter", "to move back:", redrive("events")),
    ...when(outbox.failed + outbox.held, "outbox row", "stopped:", rows("failed", "held")),
    ...when(deadLetters.outbox, "dead letter", "of the outbox to move back:", redrive("outbox")),
  ];
  const perhapsIntended: NextStep[] = [
    ...when(unfinished.states.of("retrying"), "event", "failing, and still tried:", events("retrying")),
    ...when(outbox.failing, "outbox row", "failing, and still tried:", rows("retrying")),
    ...(backfill?.error ? [{ action: "doctor", why: "The last backfill failed. Check the key:" } as const] : []),
    ...when(unfinished.states.of("waiting"), "event", "waiting for a fact:", events("waiting")),
    ...(unpaid.remedy
      ? when(unpaid.subscriptions.length, "subscription", "with a period that has no paid invoice:", unpaid.remedy)
      : []),
    ...when(unmatched, "event", "named nothing in the catalog:", events("unmatched")),
    ...outbox.disabled.map(enableStep),
  ];
  const isSweepOverdue = sweep !== undefined && context.inbox.now() - sweep.at > SWEEP_OVERDUE_MS;
  // Something will not go away by itself.
  const needsPerson = faults.length > 0 || isSweepOverdue || Boolean(sweep?.error) || sweepFailures.length > 0;
  const next = [...faults, ...perhapsIntended];
  return { ...found, unfinished, causes, deadLetters, sweepFailures, isSweepOverdue, needsPerson, next };
}
