import type { Clock } from "../aws/clock.js";
import type { Queue } from "../aws/queue.js";
import type { Table } from "../aws/table.js";
import type { Telemetry } from "../aws/telemetry.js";
import type { Settings } from "../config/types.js";

/** What it takes to store and queue events. */
export interface Inbox extends Clock {
  readonly table: Table;
  readonly queue: Queue;
  readonly telemetry: Telemetry;
  readonly settings: Pick<Settings, "mode" | "indexShards" | "metadataKeys">;
}
