import { limit, time } from "../../operations/inputs.js";
import {
  MAX_EVENTS_READ,
  readStatus,
  type Status,
  sweepFailureText,
  sweepFailureTitle,
} from "../../operations/inspect/status.js";
import { UNBACKED_ADVICE } from "../../operations/inspect/unbacked.js";
import { moneyText } from "../../operations/money-text.js";
import { counted, iso, timeText } from "../../operations/phrases.js";
import type { Depth } from "../../operations/recover/queues.js";
import { pastTime } from "../../operations/times.js";
import { type AuditReport, auditReport, readText } from "../../operations/verify/audit/audit.js";
import { isMendable, mendAccounts } from "../../operations/verify/mend/mend.js";
import { targetId } from "../../outbox/targets.js";
import type { LastBackfill } from "../../sweeper/backfill-position.js";
import { type Cell, exitWith, note, printable, progress, section, table } from "../output.js";
import { make, type Run, taking } from "./run.js";
import { reportWithSteps } from "./steps.js";

function spanText(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

function sweepFault({ sweep, isSweepOverdue }: Status): string | undefined {
  if (sweep?.error) return `failed: ${sweep.error.errorMessage}`;
  return isSweepOverdue ? "overdue: read the sweeper's log, and check its schedule" : undefined;
}

function lastBackfillText({ result, error, found, new: fresh }: LastBackfill): string {
  if (result === "no_key") return "did not run: no API key is stored";
  return error ? `failed: ${error.errorMessage}` : `${result}: ${found} found, ${fresh} new`;
}

function unbackedLines({ unbacked: { balances, complete } }: Status, timeZone?: string): string[] {
  if (balances.length === 0) return [];
  const rows = balances.map(({ customer, amountMinor, currency, asOf }) => [
    customer,
    moneyText(amountMinor, currency),
    timeText(Date.parse(asOf), timeZone),
  ]);
  const lines = [...table(rows, ["CUSTOMER", "UNBACKED", "AS OF"]), ...(complete ? [] : ["There are older ones too."])];
  return section("Customers' balances", [...lines, ...UNBACKED_ADVICE]);
}

function causeLines({ causes, sweepFailures }: Status): string[] {
  const rows = causes.flatMap((cause) => {
    const name = cause.kind === "failing" ? cause.name : "receiver" in cause && targetId(cause.receiver);
    return name ? [[name, cause.stopped, cause.count - cause.stopped, cause.message]] : [];
  });
  return [
    ...(rows.length > 0 ? section("Failures, by cause", table(rows, ["CAUSE", "GIVEN UP", "OTHERS", "LATEST"])) : []),
    ...sweepFailures.flatMap((each) => section(sweepFailureTitle(each), [printable(sweepFailureText(each))])),
  ];
}

function linesOf(found: Status, nowMs: number, timeZone?: string): string[] {
  const { unfinished, recent, unmatched, outbox, queues, sweep, backfill, manualBackfill: manual } = found;
  const { states, waitingFor, oldest, complete } = unfinished;
  const ago = (ms: number | undefined, fromMs = nowMs): string =>
    ms === undefined ? "none" : `${timeText(ms, timeZone)}, ${spanText(fromMs - ms)} ago`;
  const depth = (name: string, { visible, inFlight }: Depth, dead: Depth): Cell[] => {
    return [name, visible, inFlight, dead.visible + dead.inFlight];
  };
  const { open, failing, paused, failed, held } = outbox;
  const events = [
    ["Unfinished", `${states}${complete ? "" : ` (counting stopped at ${MAX_EVENTS_READ} of a state)`}`],
    ...(waitingFor.total > 0 ? [["  waiting for", `${waitingFor}`]] : []),
    ...(oldest ? [["  oldest", `${oldest.id}, ${oldest.state}, received ${ago(oldest.receivedAt)}`]] : []),
    ["Unmatched", `${unmatched || "none"}`],
    ["Processed", `${recent.outcomes}, of those received since ${ago(recent.sinceMs)}`],
    ["Last delivery", ago(recent.lastDeliveryAt)],
    ["Last sweep", [ago(sweep?.at), sweepFault(found)].filter(Boolean).join(", ")],
    [
      "Last backfill",
      [ago(backfill?.at, Date.now()), backfill && lastBackfillText(backfill)].filter(Boolean).join(", "),
    ],
    ...(manual ? [["  by an operator", `${ago(manual.at)}, ${manual.found} found, ${manual.new} new`]] : []),
  ];
  const due = found.dueAccounts === MAX_EVENTS_READ ? `${MAX_EVENTS_READ} or more` : found.dueAccounts;
  const depths = [
    depth("events", queues.events, queues.eventDeadLetters),
    depth("outbox", queues.outbox, queues.outboxDeadLetters),
  ];
  return [
    ...section("Events", table(events)),
    ...causeLines(found),
    ...section("Accounts", [
      due === 0 ? "None has anything due" : `${due} with an expiry, a new month or a timeout to post`,
    ]),
    ...unbackedLines(found, timeZone),
    ...section("Outbox", [`${open} open (${failing} failing), ${paused} paused, ${failed} failed, ${held} held`]),
    ...section("Queues", table(depths, ["", "QUEUED", "IN FLIGHT", "DEAD LETTERS"])),
  ];
}

function viewOf(found: Status): object {
  const { unfinished, recent, unmatched, outbox, queues, sweep, isSweepOverdue, backfill, manualBackfill } = found;
  const { oldest } = unfinished;
  return {
    unfinished: {
      ...unfinished,
      oldest: oldest ? { id: oldest.id, state: oldest.state, receivedAt: iso(oldest.receivedAt) } : null,
    },
    processed: { receivedSince: iso(recent.sinceMs), outcomes: recent.outcomes },
    ...{ unmatched, outbox, queues },
    causes: found.causes.map(({ oldest, ...cause }) => ({ ...cause, oldest: oldest.id })),
    sweepFailures: found.sweepFailures.map((failure) => ({ ...failure, since: iso(failure.since) })),
    dueAccounts: found.dueAccounts,
    unbacked: found.unbacked,
    unpaid: found.unpaid.subscriptions.map(({ id, sinceMs }) => ({ id, since: iso(sinceMs) })),
    lastDeliveryAt: recent.lastDeliveryAt === undefined ? null : iso(recent.lastDeliveryAt),
    lastSweep: sweep ? { at: iso(sweep.at), overdue: isSweepOverdue, error: sweep.error } : null,
    lastBackfill: backfill ? { ...backfill, at: iso(backfill.at) } : null,
    lastManualBackfill: manualBackfill ? { ...manualBackfill, at: iso(manualBackfill.at) } : null,
  };
}

export const status = taking({ since: time }, async (context, { since }) => {
  const { name, mode } = context;
  progress("Counting");
  const found = await readStatus(context, pastTime(context, since, "since"));
  const lines = [
    printable(`Status of ${name}, in ${mode} mode`),
    ...linesOf(found, context.inbox.now(), context.timeZone),
  ];
  reportWithSteps(context, { target: name, mode, ...viewOf(found) }, found.next, lines);
  if (found.needsPerson) exitWith("problems");
});

const check = taking({ limit: limit(10_000) }, async (context, { limit }) => {
  const onProgress = (soFar: AuditReport): void =>
    progress(`Read ${readText(soFar)}; ${counted(soFar.problems.length, "problem")}`);
  const found = await auditReport(context, limit, onProgress);
  const rows = found.problems.map(({ account, id, message }) => [account, id, message]);
  reportWithSteps(context, found, found.next, [
    `Checked ${readText(found)}: ${rows.length === 0 ? "no problems" : counted(rows.length, "problem")}.`,
    ...(rows.length > 0 ? ["", ...table(rows, ["ACCOUNT", "PURCHASE", "PROBLEM"])] : []),
  ]);
  if (!found.complete) note("There are more problems. Raise --limit to see them.");
  if (found.busy > 0) note(`${counted(found.busy, "check")} could not finish, because of traffic. Run it again later.`);
  if (found.problems.some(isMendable))
    note(`To see how it would mend these accounts: ${context.command("audit --fix --dry-run")}`);
  if (rows.length > 0) exitWith("problems");
});

export const audit: Run = (context, typed) => (typed.fix ? make(mendAccounts, context, typed) : check(context, typed));
