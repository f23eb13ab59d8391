import type { Queue } from "../../aws/queue.js";
import { listDisabled } from "../../outbox/switches.js";
import type { Target as Receiver } from "../../outbox/targets.js";
import { type LastBackfill, readBackfillPosition } from "../../sweeper/backfill-position.js";
import { type LastSweep, readLastSweep } from "../../sweeper/last-sweep.js";
import { exitWith } from "../exit.js";
import { type Cell, counted, printable, progress, report, table, timeText } from "../output.js";
import { findTarget, type Target, type TargetOptions } from "../target.js";
import { flagOf } from "./outbox.js";
import {
  countLane,
  type Depth,
  depthOf,
  MAX_EVENTS_READ,
  type Recent,
  surveyRecent,
  surveyUnfinished,
  type Unfinished,
} from "./survey.js";
import { iso, nextLines, type Step, section, spanText, step } from "./words.js";

const DAY_MS = 86_400_000;
/** As long as the alarm waits. */
const SWEEP_OVERDUE_MS = 15 * 60_000;

export interface StatusFlags extends TargetOptions {
  readonly since?: number;
}

interface Status {
  readonly unfinished: Unfinished;
  readonly recent: Recent;
  readonly unmatched: number;
  readonly outbox: Record<"open" | "failing" | "paused" | "failed" | "held", number> & {
    readonly disabled: readonly Receiver[];
  };
  readonly queues: Record<"events" | "eventDeadLetters" | "outbox" | "outboxDeadLetters", Depth>;
  readonly sweep: LastSweep | undefined;
  readonly backfill: LastBackfill | undefined;
}

/** Awaits an object's values side by side. */
async function all<Parts extends Record<string, unknown>>(
  parts: Parts,
): Promise<{ [Name in keyof Parts]: Awaited<Parts[Name]> }> {
  return Object.fromEntries(await Promise.all(Object.entries(parts).map(async ([name, part]) => [name, await part])));
}

async function disabledIn({ table: store }: Target): Promise<Receiver[]> {
  const disabled = [];
  for await (const { kind, target } of listDisabled(store)) disabled.push({ kind, target });
  return disabled;
}

function gather(target: Target, sinceMs: number): Promise<Status> {
  const depth = (queue: Queue): Promise<Depth> => depthOf(queue).then(({ arn: _, ...rest }) => rest);
  return all({
    unfinished: surveyUnfinished(target.table),
    recent: surveyRecent(target.table, sinceMs),
    unmatched: countLane(target, "unmatched"),
    outbox: all({
      open: countLane(target, "outbox"),
      failing: countLane(target, "outbox", ({ failingSince }) => failingSince !== undefined),
      paused: countLane(target, "outbox-paused"),
      failed: countLane(target, "outbox-failed"),
      held: countLane(target, "outbox-held"),
      disabled: disabledIn(target),
    }),
    queues: all({
      events: depth(target.events.queue),
      eventDeadLetters: depth(target.events.deadLetters),
      outbox: depth(target.outboxQueues.queue),
      outboxDeadLetters: depth(target.outboxQueues.deadLetters),
    }),
    sweep: readLastSweep(target.table),
    backfill: readBackfillPosition(target.table).then((position) => position?.last),
  });
}

/** `faults` will not go away by themselves. The rest may be as intended. */
function stepsFor(target: Target, status: Status): { faults: Step[]; others: Step[] } {
  const { unfinished, unmatched, outbox, queues, backfill } = status;
  const when = (count: number, noun: string, rest: string, words: string): Step[] =>
    count === 0 ? [] : [step(target, `${counted(count, noun)} ${rest}`, ...words.split(" "))];
  const faults = [
    ...when(unfinished.states.of("dead"), "dead event", "to look at:", "events --state dead"),
    ...when(queues.eventDeadLetters.visible, "dead letter", "to move back, once the cause is fixed:", "redrive"),
    ...when(outbox.failed + outbox.held, "outbox row", "stopped:", "outbox list --state failed,held"),
    ...when(queues.outboxDeadLetters.visible, "dead letter", "of the outbox to move back:", "redrive --outbox"),
  ];
  const others = [
    ...when(unfinished.states.of("retrying"), "event", "failing, and still tried:", "events --state retrying"),
    ...when(outbox.failing, "outbox row", "failing, and still tried:", "outbox list --state retrying"),
    ...(backfill?.error ? [step(target, "The last backfill failed. Check the key:", "doctor")] : []),
    ...when(unfinished.states.of("waiting"), "event", "waiting for a fact:", "events --state waiting"),
    ...when(unmatched, "event", "named nothing in the catalog:", "events --state unmatched"),
    ...outbox.disabled.map((each) => step(target, `${each.target} is disabled:`, "outbox", "enable", ...flagOf(each))),
  ];
  return { faults, others };
}

function isOverdue(sweep: LastSweep | undefined): boolean {
  return sweep !== undefined && Date.now() - sweep.at > SWEEP_OVERDUE_MS;
}

function sweepFault(sweep: LastSweep | undefined): string | undefined {
  if (sweep?.error) return `failed: ${sweep.error.errorMessage}`;
  return isOverdue(sweep) ? "overdue: read the sweeper's log, and check its schedule" : undefined;
}

function backfillText({ result, error, found, new: fresh }: LastBackfill): string {
  if (result === "no_key") return "did not run: no API key is stored";
  return error ? `failed: ${error.errorMessage}` : `${result}: ${found} found, ${fresh} new`;
}

function linesOf({ unfinished, recent, unmatched, outbox, queues, sweep, backfill }: Status): string[] {
  const { states, errors, waitingFor, oldest, complete } = unfinished;
  const ago = (ms: number | undefined): string =>
    ms === undefined ? "none" : `${timeText(ms)}, ${spanText(Date.now() - ms)} ago`;
  const depth = (name: string, { visible, inFlight }: Depth, dead: Depth): Cell[] => {
    return [name, visible, inFlight, dead.visible + dead.inFlight];
  };
  const { open, failing, paused, failed, held } = outbox;
  const events = [
    ["Unfinished", `${states}${complete ? "" : ` (counting stopped at ${MAX_EVENTS_READ} of a state)`}`],
    ...(errors.total > 0 ? [["  by last error", `${errors}`]] : []),
    ...(waitingFor.total > 0 ? [["  waiting for", `${waitingFor}`]] : []),
    ...(oldest ? [["  oldest", `${oldest.id}, ${oldest.state}, received ${ago(oldest.receivedAt)}`]] : []),
    ["Unmatched", `${unmatched || "none"}`],
    ["Processed", `${recent.outcomes}, of those received since ${ago(recent.sinceMs)}`],
    ["Last delivery", ago(recent.lastDeliveryAt)],
    ["Last sweep", [ago(sweep?.at), sweepFault(sweep)].filter(Boolean).join(", ")],
    ["Last backfill", [ago(backfill?.at), backfill && backfillText(backfill)].filter(Boolean).join(", ")],
  ];
  const depths = [
    depth("events", queues.events, queues.eventDeadLetters),
    depth("outbox", queues.outbox, queues.outboxDeadLetters),
  ];
  return [
    ...section("Events", table(events)),
    ...section("Outbox", [`${open} open (${failing} failing), ${paused} paused, ${failed} failed, ${held} held`]),
    ...section("Queues", table(depths, ["", "QUEUED", "IN FLIGHT", "DEAD LETTERS"])),
  ];
}

function viewOf({ unfinished, recent, sweep, backfill, ...rest }: Status): object {
  const { oldest } = unfinished;
  return {
    unfinished: {
      ...unfinished,
      oldest: oldest ? { id: oldest.id, state: oldest.state, receivedAt: iso(oldest.receivedAt) } : null,
    },
    processed: { receivedSince: iso(recent.sinceMs), outcomes: recent.outcomes },
    ...rest,
    lastDeliveryAt: recent.lastDeliveryAt === undefined ? null : iso(recent.lastDeliveryAt),
    lastSweep: sweep ? { at: iso(sweep.at), overdue: isOverdue(sweep), error: sweep.error } : null,
    lastBackfill: backfill ? { ...backfill, at: iso(backfill.at) } : null,
  };
}

export async function status(flags: StatusFlags): Promise<void> {
  const target = await findTarget(flags);
  const line = progress();
  line.update("Counting");
  const found = await gather(target, flags.since ?? Date.now() - DAY_MS);
  line.done();
  const { faults, others } = stepsFor(target, found);
  const next = [...faults, ...others];
  report(flags, { target: target.name, mode: target.mode, ...viewOf(found), next }, () => [
    printable(`Status of ${target.name}, in ${target.mode} mode`),
    ...linesOf(found),
    ...nextLines(next),
  ]);
  if (faults.length > 0 || sweepFault(found.sweep)) exitWith("problems");
}
