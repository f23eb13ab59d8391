import { relativeText } from "../../console/time-text.js";
import { commandWords } from "../../operations/command-words.js";
import { limit, time } from "../../operations/inputs.js";
import { MAX_EVENTS_READ, readCounts, readStatus, type Status } from "../../operations/inspect/status.js";
import { counted, iso, timeText } from "../../operations/phrases.js";
import { pastTime } from "../../operations/times.js";
import { type AuditReport, auditReport, readText } from "../../operations/verify/audit/audit.js";
import { isMendable, mendAccounts } from "../../operations/verify/mend/mend.js";
import type { LastBackfill } from "../../sweeper/backfill-position.js";
import { exitWith, fields, note, printable, progress, report, section, table } from "../output.js";
import { commandLine, make, type Run, reportWithSteps, taking } from "./run.js";

function lastBackfillText({ result, error, found, new: fresh }: LastBackfill): string {
  if (result === "no_key") return "did not run: no API key is stored";
  return error ? `failed: ${error.errorMessage}` : `${result}: ${found} found, ${fresh} new`;
}

function eventLines(found: Status, unmatched: number, nowMs: number, timeZone?: string): string[] {
  const { unfinished, recent, sweep, backfill, manualBackfill: manual } = found;
  const { states, waitingFor, oldest, complete } = unfinished;
  const ago = (ms: number | undefined, fromMs = nowMs): string =>
    ms === undefined ? "none" : `${timeText(ms, timeZone)}, ${relativeText(ms, fromMs)}`;
  return fields({
    Unfinished: `${states}${complete ? "" : ` (counting stopped at ${MAX_EVENTS_READ} of a state)`}`,
    "  waiting for": waitingFor.total > 0 && `${waitingFor}`,
    "  oldest": oldest && `${oldest.id}, ${oldest.state}, received ${ago(oldest.receivedAt)}`,
    Unmatched: `${unmatched || "none"}`,
    Processed: `${recent.outcomes}, of those received since ${ago(recent.sinceMs)}`,
    "Last delivery": ago(recent.lastDeliveryAt),
    "Last sweep": ago(sweep?.at) + (found.isSweepOverdue ? ", overdue" : ""),
    "Last backfill": backfill ? `${ago(backfill.at, Date.now())}, ${lastBackfillText(backfill)}` : "none",
    "  by an operator": manual && `${ago(manual.at)}, ${manual.found} found, ${manual.new} new`,
  });
}

function viewOf({ unfinished, recent, sweep, isSweepOverdue, backfill, manualBackfill }: Status): object {
  const { concerns: _, haveLetters: __, oldest, ...tallies } = unfinished;
  return {
    unfinished: {
      ...tallies,
      oldest: oldest ? { id: oldest.id, state: oldest.state, receivedAt: iso(oldest.receivedAt) } : null,
    },
    processed: { receivedSince: iso(recent.sinceMs), outcomes: recent.outcomes },
    lastDeliveryAt: recent.lastDeliveryAt === undefined ? null : iso(recent.lastDeliveryAt),
    lastSweep: sweep ? { at: iso(sweep.at), overdue: isSweepOverdue, error: sweep.error } : null,
    lastBackfill: backfill ? { ...backfill, at: iso(backfill.at) } : null,
    lastManualBackfill: manualBackfill ? { ...manualBackfill, at: iso(manualBackfill.at) } : null,
  };
}

export const status = taking({ since: time }, async (context, { since }) => {
  const { name, mode, inbox, timeZone } = context;
  progress("Counting");
  const found = await readStatus(context, pastTime(context, since, "since"));
  const counts = await readCounts(context);
  const { open, failing, paused, failed, held } = counts.outbox;
  const concerns = found.concerns.map(({ since: _, steps, ...concern }) => {
    // By its filter, a resend that is pasted twice leaves alone a job that has run meanwhile. By ids it would not.
    const safe = steps.map((step) => (step.action === "resend" ? { ...step, ids: undefined } : step));
    return { ...concern, commands: safe.map((step) => context.command(commandWords(step))) };
  });
  const next = concerns.flatMap(({ title, commands }) => commands.map((command) => ({ why: title, command })));
  const outbox = { ...counts.outbox, disabled: found.disabled };
  const due = counts.dueAccounts === MAX_EVENTS_READ ? `${MAX_EVENTS_READ} or more` : counts.dueAccounts;
  const depths = Object.entries(counts.queues).map(([queue, { visible, inFlight }]) => [
    queue.replace(/s?DeadLetters/, " dead letters"),
    visible,
    inFlight,
  ]);
  report(context, { target: name, mode, ...viewOf(found), ...counts, outbox, concerns, next }, () => [
    printable(`Status of ${name}, in ${mode} mode`),
    ...section("Events", eventLines(found, counts.unmatched, inbox.now(), timeZone)),
    ...section("Accounts", [`${due || "None"} with an expiry, a new month or a timeout to post`]),
    ...section("Outbox", [`${open} open (${failing} failing), ${paused} paused, ${failed} failed, ${held} held`]),
    ...section("Queues", table(depths, ["", "QUEUED", "IN FLIGHT"])),
    ...concerns.flatMap(({ title, message = [], remedy, commands }) =>
      section(title, [...[message, remedy].flat().map(printable), ...commands.map(commandLine)]),
    ),
  ]);
  if (concerns.some(({ tone }) => tone === "bad")) exitWith("problems");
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
