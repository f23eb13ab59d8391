import type { Table } from "../../aws/table.js";
import type { EventItem } from "../../inbox/event-item.js";
import { listRows } from "../../outbox/list.js";
import { listDisabled } from "../../outbox/switches.js";
import type { Target } from "../../outbox/targets.js";
import {
  type LastBackfill,
  type ManualBackfill,
  readBackfillPosition,
  readManualBackfill,
} from "../../sweeper/backfill-position.js";
import { isLasting } from "../../sweeper/failures.js";
import { type LastSweep, readLastSweep, type SweepFailure, type SweepPart } from "../../sweeper/last-sweep.js";
import { dueAccounts } from "../books/entries.js";
import { firstOf, Tally, tallyOf } from "../bulk.js";
import type { OperatorContext } from "../context.js";
import { counted, resultOf } from "../phrases.js";
import { countLane, depthOf } from "../recover/queues.js";
import { type Concern, concernsOfEvents, concernsOfRows } from "./causes.js";
import { searchEvents } from "./search.js";
import { concernOfUnbacked, readUnbacked } from "./unbacked.js";
import { concernOfUnpaid } from "./unpaid.js";

// The reads of events stop at a limit, so that the status comes in seconds during an incident too.

export const MAX_EVENTS_READ = 5000;
const MAX_GROUPED = 1000;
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

function ofSweepFailure({ parts, errorClass, errorMessage, ids, count, since }: SweepFailure): Concern {
  const work = parts.toSorted().map((part) => SWEEP_WORK[part]);
  const more = count > ids.length ? ` and ${count - ids.length} more` : "";
  return {
    tone: "bad",
    title: `The sweeper keeps failing to ${work.join(", and to ")}`,
    remedy: "Its other work goes on. Follow the runbook, under Sweeper failing.",
    message: `${ids.length > 0 ? `${ids.join(", ")}${more}: ` : ""}${errorClass}: ${errorMessage}`,
    since,
    steps: ids.slice(0, 1).map((id) => ({ action: "show", id })),
  };
}

interface SweeperSurvey {
  readonly concerns: Concern[];
  readonly sweep: LastSweep | undefined;
  readonly isSweepOverdue: boolean;
  readonly backfill: LastBackfill | undefined;
  readonly manualBackfill: ManualBackfill | undefined;
}

async function surveySweeper(table: Table, now: number): Promise<SweeperSurvey> {
  const [sweep, position, manualBackfill] = await Promise.all([
    readLastSweep(table),
    readBackfillPosition(table),
    readManualBackfill(table),
  ]);
  const backfill = position?.last;
  const isSweepOverdue = sweep !== undefined && now - sweep.at > SWEEP_OVERDUE_MS;
  const concerns = sweep?.failures?.filter(isLasting).map(ofSweepFailure) ?? [];
  if (sweep?.error || isSweepOverdue) {
    const title = sweep?.error ? "The sweeper is failing" : "The sweeper is overdue";
    const remedy = "Stalled work is not picked up. Read the sweeper's log, and check its schedule.";
    concerns.push({ tone: "bad", title, remedy, message: sweep?.error?.errorMessage, since: sweep?.at, steps: [] });
  }
  if (backfill?.error) {
    const [title, remedy] = ["The search for missed events is failing", "Check the API key and its permissions."];
    concerns.push({ tone: "warn", title, remedy, message: backfill.error.errorMessage, steps: [{ action: "doctor" }] });
  }
  return { concerns, sweep, isSweepOverdue, backfill, manualBackfill };
}

async function surveyOutbox({ table, outbox }: OperatorContext): Promise<Pick<Status, "concerns" | "disabled">> {
  const states = ["failed", "held", "retrying"] as const;
  const [read, [disabled]] = await Promise.all([
    Promise.all(states.map((state) => firstOf(listRows(outbox, { states: [state] }), MAX_GROUPED))),
    firstOf(listDisabled(table), Infinity),
  ]);
  const [rows, isPartial] = [read.flatMap(([found]) => found), read.some(([, more]) => more)];
  const concerns = concernsOfRows(rows, isPartial);
  for (const { kind, target } of disabled) {
    const [title, remedy] = [`Sending to ${target} is paused`, "Its rows wait until it is resumed."];
    concerns.push({ tone: "warn", title, remedy, steps: [{ action: "enable", kind, target }] });
  }
  return { concerns, disabled: disabled.map(({ kind, target }) => ({ kind, target })) };
}

async function ofDeadLetters({ queues }: OperatorContext, queue: "events" | "outbox"): Promise<Concern[]> {
  const { visible } = await depthOf(queues[queue].deadLetters);
  const title = `${counted(visible, "message is", "messages are")} in the ${queue} dead-letter queue`;
  const remedy = "Redrive the queue. What has finished is dropped, the rest is tried again, and the alarm ends.";
  return visible === 0 ? [] : [{ tone: "bad", title, remedy, steps: [{ action: "redrive", queue }] }];
}

interface UnfinishedSurvey {
  readonly concerns: Concern[];
  /** Their messages are in the dead-letter queue, or soon will be. */
  readonly haveLetters: boolean;
  readonly states: Tally;
  /** By the class of each event's last failure. */
  readonly errors: Tally;
  readonly waitingFor: Tally;
  readonly oldest: EventItem | undefined;
  /** False if a state has more events than were read. */
  readonly complete: boolean;
}

async function surveyUnfinished(table: Table): Promise<UnfinishedSurvey> {
  const groups = [["received", "processing", "retrying"], ["waiting"], ["dead"]] as const;
  const read = await Promise.all(groups.map((states) => firstOf(searchEvents(table, { states }), MAX_EVENTS_READ)));
  const events = read.flatMap(([found]) => found).sort((a, b) => a.receivedAt - b.receivedAt);
  const complete = read.every(([, more]) => !more);
  return {
    concerns: concernsOfEvents(events, !complete),
    haveLetters: events.some(({ state, replayedAt }) => state === "dead" || (state !== "waiting" && replayedAt)),
    states: tallyOf(events.map(({ state }) => state)),
    errors: tallyOf(
      events.flatMap(({ state, failures }) => (state !== "waiting" && failures?.at(-1)?.errorClass) || []),
    ),
    waitingFor: tallyOf(events.flatMap(({ state, waitingFor = "unknown" }) => (state === "waiting" ? waitingFor : []))),
    oldest: events[0],
    complete,
  };
}

/** Reads on past the window only until it has met a delivery. */
async function surveyRecent(table: Table, askedMs: number): Promise<Status["recent"]> {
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

export interface Status extends SweeperSurvey {
  readonly unfinished: UnfinishedSurvey;
  readonly recent: { sinceMs: number; outcomes: Tally; lastDeliveryAt: number | undefined };
  readonly disabled: Target[];
}

/** The concerns are the gravest first. */
export async function readStatus(context: OperatorContext, sinceMs = context.inbox.now() - DAY_MS): Promise<Status> {
  const [{ table }, now] = [context, context.inbox.now()];
  const [unfinished, recent, outbox, sweeper, ...others] = await Promise.all([
    surveyUnfinished(table),
    surveyRecent(table, sinceMs),
    surveyOutbox(context),
    surveySweeper(table, now),
    readUnbacked(table, now).then(concernOfUnbacked),
    concernOfUnpaid(table, now),
    firstOf(searchEvents(table, { states: ["unmatched"] }), MAX_GROUPED).then((read) => concernsOfEvents(...read)),
    ofDeadLetters(context, "outbox"),
  ]);
  // A dead event and its message are one trouble, and the replay of the last dead event clears the queue.
  const letters = unfinished.haveLetters ? [] : await ofDeadLetters(context, "events");
  const all = [unfinished, outbox, sweeper].flatMap((part) => part.concerns).concat(letters, ...others);
  const concerns = ["bad", "warn", "plain"].flatMap((tone) => all.filter((each) => each.tone === tone));
  return { ...sweeper, unfinished, recent, disabled: outbox.disabled, concerns };
}

interface Counts {
  readonly unmatched: number;
  readonly dueAccounts: number;
  readonly outbox: Record<"open" | "failing" | "paused" | "failed" | "held", number>;
  readonly queues: Record<string, { visible: number; inFlight: number }>;
}

/** How much is in each lane and queue. */
export async function readCounts({ table, inbox, outbox, queues }: OperatorContext): Promise<Counts> {
  const [unmatched, open, failing, paused, failed, held, [due], ...depths] = await Promise.all([
    countLane(outbox, "unmatched"),
    countLane(outbox, "outbox"),
    countLane(outbox, "outbox", ({ failingSince }) => failingSince !== undefined),
    countLane(outbox, "outbox-paused"),
    countLane(outbox, "outbox-failed"),
    countLane(outbox, "outbox-held"),
    firstOf(dueAccounts(table, inbox.now()), MAX_EVENTS_READ),
    ...Object.entries({
      events: queues.events.queue,
      eventDeadLetters: queues.events.deadLetters,
      outbox: queues.outbox.queue,
      outboxDeadLetters: queues.outbox.deadLetters,
    }).map(([name, queue]) => depthOf(queue).then(({ arn: _, ...depth }) => [name, depth] as const)),
  ]);
  return {
    unmatched,
    dueAccounts: due.length,
    outbox: { open, failing, paused, failed, held },
    queues: Object.fromEntries(depths),
  };
}
