import { updateOf } from "../aws/expression.js";
import { FORMAT, KNOWN_FORMAT } from "../aws/formats.js";
import { itemKey } from "../aws/keys.js";
import { getItem, type Table, updateItem } from "../aws/table.js";
import type { ErrorFields } from "../aws/telemetry.js";
import type { Sweep } from "./stalled-events.js";
import type { OutboxSweep } from "./stalled-rows.js";

export type SweepPart = "events" | "outbox" | "accounts" | "access" | "rules" | "scan" | "erasure";

/** All that failed in a pass with one class of error. */
export interface SweepFailure extends ErrorFields {
  readonly parts: SweepPart[];
  count: number;
  /** The first few. None if a part failed as a whole. */
  readonly ids: string[];
  readonly since: number;
  /** In a row. */
  readonly passes: number;
}

/** What `paidonce status` shows of the sweeper. */
export interface LastSweep {
  readonly at: number;
  /** Absent if that half of the pass failed. */
  readonly events?: Sweep;
  readonly outbox?: OutboxSweep;
  readonly error?: ErrorFields;
  /** Of the last pass whose every part has ended. */
  readonly failures?: readonly SweepFailure[];
  /** The Stripe event types that the deployed configuration needs. */
  readonly eventTypes: readonly string[];
}

export const SWEEP_KEY = itemKey("sweeper", "sweep");

export function readLastSweep(table: Table): Promise<LastSweep | undefined> {
  return getItem(table, SWEEP_KEY);
}

/** Gives what is stored then, or nothing if a later pass has been recorded. */
export function recordSweep(table: Table, sweep: LastSweep): Promise<LastSweep | undefined> {
  const { at, events, outbox, error, eventTypes } = sweep;
  const change = {
    initial: { v: FORMAT },
    set: { at, events, outbox, error, eventTypes },
    when: `attribute_not_exists(pk) OR (${KNOWN_FORMAT.when} AND #at <= :at)`,
    values: { ...KNOWN_FORMAT.values, ":at": at },
  };
  return updateItem(table, updateOf(SWEEP_KEY, change));
}
