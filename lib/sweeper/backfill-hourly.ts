import { realTime } from "../aws/clock.js";
import { DeadlineError } from "../aws/deadline.js";
import { pinDeployment } from "../aws/deployment.js";
import { errorFields } from "../aws/telemetry.js";
import type { CallStripe } from "../stripe/client.js";
import { type Backfill, type Backfiller, backfill } from "./backfill.js";
import {
  type BackfillCounts,
  type BackfillPosition,
  type LastBackfill,
  NO_COUNTS,
  readBackfillPosition,
  savePosition,
} from "./backfill-position.js";

// Each window starts inside the one before, since Stripe does not say how soon an event is listed:
//
//   |------- last window -------|
//                   |- overlap -|------- one hour -------|- settle -| now

const MINUTE_MS = 60_000;
const INTERVAL_MS = 60 * MINUTE_MS;
const OVERLAP_MS = 30 * MINUTE_MS;
/** Younger events are left to Stripe's own delivery, so one that is new here was really missed. */
const SETTLE_MS = 15 * MINUTE_MS;
/** Each look at the secret is a paid call. */
const NO_KEY_PAUSE_MS = 10 * MINUTE_MS;
/** Two tries of one call to Stripe, and the write of the position. */
const RESERVE_MS = 16_000;
const EVENTS_PER_SAVE = 100;
/** Up to here the lag is no news, and a metric that is not published costs nothing. */
const USUAL_LAG_MS = 2 * INTERVAL_MS;

type Recoverer = Backfiller & { stripe(): Promise<CallStripe | undefined> };
type Window = NonNullable<BackfillPosition["open"]>;

/** One pass: lists the next window if it is due, or goes on with one that is open. Stripe's failures are recorded. */
export async function backfillWhenDue(inbox: Recoverer, remainingMs: () => number = () => Infinity): Promise<void> {
  const { table, settings, telemetry } = inbox;
  const now = (): number => realTime(inbox);
  const first = async (): Promise<BackfillPosition> => {
    const { installedAt } = await pinDeployment(table, settings, now());
    const last = { ...NO_COUNTS, at: installedAt, result: "no_key" } as const;
    return { revision: 0, throughMs: installedAt, nextAt: installedAt + SETTLE_MS, failures: 0, last };
  };
  const stored = (await readBackfillPosition(table)) ?? (await first());
  const position = stored.nextAt <= now() ? await runOnce(inbox, stored, remainingMs) : stored;
  if (!position || position.last.result === "no_key") return;
  const lagMs = now() - position.throughMs;
  if (lagMs > USUAL_LAG_MS) telemetry.measure({ BackfillLagSeconds: Math.floor(lagMs / 1000) });
}

async function runOnce(
  inbox: Recoverer,
  before: BackfillPosition,
  remainingMs: () => number,
): Promise<BackfillPosition | undefined> {
  const { table, telemetry } = inbox;
  const at = realTime(inbox);
  const settledMs = at - SETTLE_MS;
  const window = before.open ?? { fromMs: before.throughMs - OVERLAP_MS, toMs: settledMs, throughMs: settledMs };
  const last: LastBackfill = { ...NO_COUNTS, at, result: "unfinished" };
  // Written as a failure first. That keeps a second sweeper out, and makes a run that is killed back off too.
  const failures = before.failures + 1;
  const nextAt = at + Math.min(2 ** failures * MINUTE_MS, INTERVAL_MS);
  const claimed = await savePosition(table, { ...before, failures, nextAt, last });
  if (!claimed) return undefined;

  let [position, isOurs] = [claimed, true];
  const save = async (change: Partial<BackfillPosition>): Promise<void> => {
    const saved = await savePosition(table, { ...position, ...change });
    [position, isOurs] = [saved ?? position, saved !== undefined];
  };
  let [open, counts] = [before.open, NO_COUNTS];
  const onProgress = async ({ resume, range: _, warnings: __, ...counted }: Backfill): Promise<void> => {
    // At once, since the next run would take these events for known.
    telemetry.measure({ MissedEvents: missedIn(counted) - missedIn(counts) || undefined });
    [open, counts] = [{ ...window, ...resume }, counted];
    if (counts.found - position.last.found >= EVENTS_PER_SAVE) await save({ open, last: { ...last, ...counts } });
  };

  let ending: Partial<BackfillPosition>;
  try {
    const stripe = await inbox.stripe();
    if (!stripe) {
      await save({ failures: 0, nextAt: at + NO_KEY_PAUSE_MS, last: { ...last, result: "no_key" } });
      return position;
    }
    const shouldStop = (): boolean => !isOurs || remainingMs() < RESERVE_MS;
    const done = await backfill(inbox, stripe, { fromMs: window.fromMs, toMs: window.toMs, shouldStop, onProgress });
    const gap = done.warnings.find(({ code }) => code === "past_retention");
    if (gap) telemetry.log("error", "backfill", { warning: gap.message });
    ending = endingOf(window, done, { ...last, ...counts });
  } catch (error) {
    ending = { open, last: { ...last, ...counts, result: "failed", error: errorFields(error) } };
  }
  const { result, error } = ending.last ?? last;
  telemetry.log(error ? "error" : "info", "sweep", { backfill: { result, ...counts }, ...error });
  await save(ending);
  return position;
}

const missedIn = (counts: BackfillCounts): number => counts.new + counts.malformed;

function endingOf(window: Window, { resume }: Backfill, last: LastBackfill): Partial<BackfillPosition> {
  if (!resume) {
    const { throughMs } = window;
    // Counted from the window's end, so that a window that ended late is followed at once.
    const nextAt = throughMs + SETTLE_MS + INTERVAL_MS;
    return { throughMs, open: undefined, failures: 0, nextAt, last: { ...last, result: "finished" } };
  }
  // Without the backoff of a failure, it would read the same pages every minute.
  if (resume.toMs >= window.toMs) throw new DeadlineError("The backfill ran out of time before it got any further.");
  return { open: { ...window, ...resume }, failures: 0, nextAt: last.at, last };
}
