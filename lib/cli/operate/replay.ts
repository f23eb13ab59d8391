import { getItems } from "../../aws/table.js";
import { type EventItem, eventKey } from "../../inbox/event-item.js";
import { replay } from "../../inbox/replay.js";
import { searchEvents } from "../../operations/search.js";
import { CliError, exitWith } from "../exit.js";
import { type BulkOptions, pacer } from "../options.js";
import { counted, printable, progress, report, table } from "../output.js";
import { findTarget, type Target, type TargetOptions } from "../target.js";
import { type FilterFlags, filterIn, isEmpty } from "./flags.js";
import { Results } from "./results.js";
import { nextLines, resultOf, stateCell, step, Tally } from "./words.js";

export interface ReplayFlags extends TargetOptions, BulkOptions, FilterFlags {
  readonly wait: boolean;
}

/** All or nothing, so that a mistyped id does not leave the user guessing which of the others ran. */
export async function eventsWith(target: Target, ids: readonly string[]): Promise<EventItem[]> {
  const events = await getItems<EventItem>(target.table, ids.map(eventKey));
  const unknown = ids.filter((id) => !events.some((event) => event.id === id));
  if (unknown.length === 0) return events;
  const hint = "show lists a payment's events, and backfill fetches those that never arrived.";
  throw new CliError("not_found", `No stored event has the id ${unknown.join(" or ")}. Nothing changed. ${hint}`);
}

export function troubledLines({ troubled }: Results): string[] {
  return table(troubled.map(({ id, result, reason }) => [id, stateCell(result), reason])).map((line) => `  ${line}`);
}

export async function replayEvents(ids: readonly string[], flags: ReplayFlags): Promise<void> {
  const filter = filterIn(flags);
  if (ids.length > 0 !== isEmpty(filter)) {
    throw new CliError("usage", "Give either the events' ids or a filter, such as --state dead.");
  }
  const target = await findTarget(flags);
  const events = ids.length > 0 ? await eventsWith(target, ids) : searchEvents(target.table, filter);
  const [before, results, pace, line] = [new Tally(), new Results(target.table), pacer(flags.rate), progress()];
  for await (const listed of events) {
    before.add(resultOf(listed));
    line.update(`${flags.dryRun ? "Found" : "Queued"} ${before.total}`);
    if (flags.dryRun) continue;
    await pace();
    const event = await replay(target.inbox, listed.id);
    if (event && flags.wait) await results.follow(event.id, event);
  }
  line.update(`Queued ${before.total}, and waiting for the results`);
  await results.finish();
  line.done();

  const [first] = results.troubled;
  const next = [
    ...(first ? [step(target, "See what holds it up:", "show", first.id)] : []),
    ...(!first && !flags.dryRun && before.of("dead") > 0
      ? [step(target, "Their messages are still in the dead-letter queue. This clears them:", "redrive")]
      : []),
  ];
  const { counts, troubled } = results;
  const what = `${counted(before.total, "event")} (${before})`;
  report(flags, { dryRun: flags.dryRun === true, found: before.total, before, after: counts, troubled, next }, () => {
    if (before.total === 0) return ["No stored event matches."];
    if (flags.dryRun) return [`Would replay ${what}.`];
    if (!flags.wait) return [`Queued ${what}.`];
    return [printable(`Replayed ${what}. Now: ${counts}.`), ...troubledLines(results), ...nextLines(next)];
  });
  if (results.troubles > 0) exitWith("problems");
}
