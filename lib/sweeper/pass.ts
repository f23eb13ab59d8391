import type { Worker } from "../apply/context.js";
import { errorFields, type Telemetry } from "../aws/telemetry.js";
import { eventTypesWith } from "../stripe/event-list.js";
import { sweepEndedAccess } from "./access.js";
import { backfillWhenDue } from "./backfill-hourly.js";
import { storeRulesWhenDue } from "./deployed-rules.js";
import { sweepAccounts } from "./due-accounts.js";
import { noting, recordFailures } from "./failures.js";
import { type LastSweep, recordSweep, type SweepFailure, type SweepPart } from "./last-sweep.js";
import { scansOf } from "./scan-list.js";
import { runScans } from "./scans.js";
import { refreshAddressesWhenDue } from "./source-addresses.js";
import { sweep } from "./stalled-events.js";
import { sweepOutbox } from "./stalled-rows.js";

export interface Sweeper extends Omit<Worker, "tableNames"> {
  /** Absent where senders are not checked. */
  readonly addressListUrl?: string;
}

type Part = (sweeper: Sweeper, remainingMs?: () => number) => Promise<unknown>;

/** All that the sweeper does in a minute. Each part finishes whatever becomes of the others. */
export async function sweepPass(given: Sweeper, remainingMs?: () => number, erasures?: Part): Promise<LastSweep> {
  const sweeper = { ...given, telemetry: withoutZeros(given.telemetry) };
  const { addressListUrl, telemetry, table, now } = sweeper;
  const failures: SweepFailure[] = [];
  const as = (part: SweepPart): Sweeper => ({ ...sweeper, telemetry: noting(telemetry, part, failures, now()) });
  const aside = (part: string, work: Promise<unknown>, { log } = telemetry): Promise<unknown> =>
    work.catch((error) => log("error", part, { ...errorFields(error) }));
  const watched = (part: SweepPart, work: Part): Promise<unknown> =>
    aside(part, work(as(part), remainingMs), as(part).telemetry);
  const asides = [
    watched("accounts", sweepAccounts),
    watched("access", sweepEndedAccess),
    watched("rules", () => storeRulesWhenDue(table, sweeper.settings, now())),
    watched("scan", (scanner) => runScans(scanner, scansOf(sweeper), remainingMs)),
    erasures && watched("erasure", erasures),
    // These two do not run in every pass, and have alarms of their own.
    aside("backfill", backfillWhenDue(sweeper, remainingMs)),
    addressListUrl && aside("addresses", refreshAddressesWhenDue(sweeper, addressListUrl)),
  ];
  const at = now();
  const halves = [sweep(as("events"), remainingMs), sweepOutbox(as("outbox"), remainingMs)] as const;
  const [events, outbox] = await Promise.allSettled(halves);
  const failure = [events, outbox].find((half) => half.status === "rejected");
  const last: LastSweep = {
    at,
    events: events.status === "fulfilled" ? events.value : undefined,
    outbox: outbox.status === "fulfilled" ? outbox.value : undefined,
    error: failure && errorFields(failure.reason),
    eventTypes: eventTypesWith(sweeper.settings.handlers.keys()),
  };
  const [recording] = await Promise.allSettled([recordSweep(table, last)]);
  const stored = recording.status === "fulfilled" ? recording.value : undefined;
  if (!failure && recording.status === "fulfilled") telemetry.measure({ Sweeps: 1 });
  // Lambda freezes the function as soon as it returns.
  await Promise.all(asides);
  if (stored) await aside("sweep", recordFailures(sweeper, failures, stored.failures));
  if (failure) throw failure.reason;
  if (recording.status === "rejected") throw recording.reason;
  return last;
}

/** CloudWatch charges for each hour in which a metric is published. `Sweeps` shows that silence means zero. */
function withoutZeros({ log, measure }: Telemetry): Telemetry {
  return { log, measure: (values) => measure(Object.fromEntries(Object.entries(values).filter(([, value]) => value))) };
}
