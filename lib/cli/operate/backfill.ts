import { type Backfill, backfill } from "../../sweeper/backfill.js";
import { CliError, exitWith, explained } from "../exit.js";
import { type BulkOptions, pacer } from "../options.js";
import { note, progress, report, timeText } from "../output.js";
import { findTarget, type TargetOptions } from "../target.js";
import { rangeIn, type TimeFlags } from "./flags.js";
import { iso, nextLines, step } from "./words.js";

export interface BackfillFlags extends TargetOptions, BulkOptions, TimeFlags {
  readonly type?: readonly string[];
  readonly undelivered?: boolean;
  readonly beforeInstallation?: boolean;
}

function countsText({ found, new: fresh, known, malformed }: Backfill): string {
  return `${found} found, ${fresh} new, ${known} known${malformed > 0 ? `, ${malformed} malformed` : ""}`;
}

export async function backfillEvents(flags: BackfillFlags): Promise<void> {
  const { sinceMs: fromMs, untilMs: toMs } = rangeIn({ ...flags, until: flags.until ?? Date.now() });
  const { dryRun, beforeInstallation } = flags;
  if (beforeInstallation && fromMs === undefined) {
    throw new CliError("usage", "--before-installation needs --since, to say how far back.");
  }
  const target = await findTarget(flags);
  const stripe = await target.stripe();
  const line = progress();
  let last: Backfill | undefined;
  const options = {
    ...{ fromMs, toMs, beforeInstallation, dryRun },
    types: flags.type,
    undeliveredOnly: flags.undelivered,
    pace: dryRun ? undefined : pacer(flags.rate),
    onProgress(soFar: Backfill): void {
      last = soFar;
      line.update(`${countsText(soFar)}, back to ${timeText((soFar.resume ?? soFar.range).toMs)}`);
    },
  };
  const result = await backfill(target.inbox, stripe, options).catch((cause) => {
    if (!last?.resume) throw cause;
    const resume = `Run it again; --until ${timeText(last.resume.toMs + 1000)} skips what is done.`;
    throw new CliError("failed", `${explained(cause).message}\nSo far: ${countsText(last)}. ${resume}`, { cause });
  });
  line.done();

  const { range, warnings, resume: _, ...counts } = result;
  for (const { code, message } of warnings) {
    note(
      code === "before_installation" && !beforeInstallation ? `${message} --before-installation takes them.` : message,
    );
  }
  const next = counts.new > 0 && !dryRun ? [step(target, "The new ones are queued. Watch them finish:", "status")] : [];
  const view = { dryRun: dryRun === true, from: iso(range.fromMs), to: iso(range.toMs), ...counts, warnings, next };
  report(flags, view, () => [
    range.fromMs > range.toMs
      ? "No part of that range can be listed."
      : `From ${timeText(range.fromMs)} to ${timeText(range.toMs)}: ${countsText(result)}.`,
    ...(dryRun ? ["Nothing was stored."] : nextLines(next)),
  ]);
  if (counts.malformed > 0) exitWith("problems");
}
