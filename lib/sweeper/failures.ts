import { updateOf } from "../aws/expression.js";
import { type Table, updateItem } from "../aws/table.js";
import type { Telemetry } from "../aws/telemetry.js";
import { SWEEP_KEY, type SweepFailure, type SweepPart } from "./last-sweep.js";

// Each part of a pass logs an item's failure and goes on. What fails pass after pass is stored and counted, so that
// somebody hears of it.

const MAX_IDS_KEPT = 5;
/** A throttled write or a lost race is gone by then. */
const PASSES_TOLERATED = 2;

export const isLasting = ({ passes }: SweepFailure): boolean => passes > PASSES_TOLERATED;

/** Adds to `failures` each error that the part logs. */
export function noting(telemetry: Telemetry, part: SweepPart, failures: SweepFailure[], now: number): Telemetry {
  const log: Telemetry["log"] = (level, message, fields) => {
    telemetry.log(level, message, fields);
    const { errorClass, errorMessage = "", ...about } = fields as Record<string, string | undefined>;
    if (errorClass === undefined) return;
    const known = failures.find((each) => each.errorClass === errorClass);
    const failure: SweepFailure = known ?? {
      parts: [],
      errorClass,
      errorMessage,
      count: 0,
      ids: [],
      since: now,
      passes: 1,
    };
    if (!known) failures.push(failure);
    if (!failure.parts.includes(part)) failure.parts.push(part);
    const id =
      about.account ?? about.eventId ?? about.outboxId ?? about.subscriptionId ?? about.item?.replace(/^\w+#/, "");
    if (id !== undefined && failure.ids.includes(id)) return;
    failure.count++;
    if (id !== undefined && failure.ids.length < MAX_IDS_KEPT) failure.ids.push(id);
  };
  return { ...telemetry, log };
}

/** Once every part has ended. */
export async function recordFailures(
  { table, telemetry }: { readonly table: Table; readonly telemetry: Telemetry },
  met: readonly SweepFailure[],
  earlier: readonly SweepFailure[] = [],
): Promise<void> {
  if (met.length + earlier.length === 0) return;
  const failures = met.map((failure) => {
    const { since, passes } = earlier.find(({ errorClass }) => errorClass === failure.errorClass) ?? {
      since: failure.since,
      passes: 0,
    };
    return { ...failure, since, passes: passes + 1 };
  });
  telemetry.measure({ SweepFailures: failures.filter(isLasting).reduce((sum, { count }) => sum + count, 0) });
  await updateItem(table, updateOf(SWEEP_KEY, { set: { failures }, when: "attribute_exists(pk)" }));
}
