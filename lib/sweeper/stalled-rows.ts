import { shardCount } from "../aws/deployment.js";
import { updateOf } from "../aws/expression.js";
import { updateItem } from "../aws/table.js";
import { errorFields, type Telemetry } from "../aws/telemetry.js";
import type { Outbox } from "../outbox/context.js";
import type { Listed } from "../outbox/list.js";
import { GRACE_MS, LANES, type OutboxRow, type RowState, readRow, requeueRow, rowKey } from "../outbox/rows.js";
import { isDisabled, resume } from "../outbox/switches.js";
import { targetId } from "../outbox/targets.js";
import { visitInTurns } from "./turns.js";

const RESERVE_MS = 10_000;
const LONGEST_PAUSE_MS = 3_600_000;

export interface OutboxSweep {
  readonly open: number;
  readonly paused: number;
  readonly failed: number;
  readonly held: number;
  readonly oldestFailingSeconds: number;
  readonly requeued: number;
  readonly errors: number;
}

/** One pass: queues the retries that are due and the rows that have no message, and measures what is unfinished. */
export async function sweepOutbox(
  outbox: Outbox & { readonly telemetry: Telemetry },
  remainingMs: () => number = () => Infinity,
): Promise<OutboxSweep> {
  const { table, telemetry, now } = outbox;
  const result = { open: 0, paused: 0, failed: 0, held: 0, oldestFailingSeconds: 0, requeued: 0, errors: 0 };

  async function survey(state: RowState, visit: (item: Listed) => unknown): Promise<void> {
    await visitInTurns<Listed>(table, LANES[state], await shardCount(table, outbox.settings), async (item) => {
      await visit(item);
      // The soonest due come first, and are moved back, so the rest have their turn in the next pass.
      return remainingMs() >= RESERVE_MS;
    });
  }

  /** The index only suggests; the row says. One row's trouble must not keep the rest from their turn. */
  async function wake({ id }: Listed, how: (outbox: Outbox, row: OutboxRow) => Promise<boolean>): Promise<void> {
    try {
      const row = await readRow(table, id);
      if (row && (await how(outbox, row))) result.requeued++;
    } catch (error) {
      result.errors++;
      telemetry.log("warn", "sweep", { outboxId: id, ...errorFields(error) });
    }
  }

  const disabled = new Map<string, Promise<boolean>>();
  await Promise.all([
    survey("pending", async (item) => {
      result.open++;
      const failingSeconds = Math.floor((now() - (item.failingSince ?? Infinity)) / 1000);
      result.oldestFailingSeconds = Math.max(result.oldestFailingSeconds, failingSeconds);
      if (item.dueAt <= now()) await wake(item, nudge);
    }),
    // A dispatcher may pause a row just after its target was enabled.
    survey("paused", async (item) => {
      if (!disabled.has(targetId(item))) disabled.set(targetId(item), isDisabled(table, item));
      if (await disabled.get(targetId(item))) result.paused++;
      else await wake(item, resume);
    }),
    survey("failed", () => result.failed++),
    survey("held", () => result.held++),
  ]);
  telemetry.log("info", "sweep", { outbox: result });
  telemetry.measure({
    FailedOutboxRows: result.failed,
    HeldOutboxRows: result.held,
    OldestFailingOutboxSeconds: result.oldestFailingSeconds,
  });
  return result;
}

async function nudge({ table, outboxQueue, now }: Outbox, row: OutboxRow): Promise<boolean> {
  if (LANES[row.state] !== "outbox" || row.dueAt > now()) return false;
  // Queued first, so that a failure leaves the row due for the next pass.
  await requeueRow(outboxQueue, row);
  // The pause doubles, so that the backlog of a slow receiver is not queued over and over.
  const sweeps = (row.sweeps ?? 0) + 1;
  const set = { sweeps, dueAt: now() + Math.min(GRACE_MS * 2 ** sweeps, LONGEST_PAUSE_MS) };
  const unchanged = { when: "#revision = :revision", values: { ":revision": row.revision } };
  await updateItem(table, updateOf(rowKey(row.id), { set, ...unchanged }));
  return true;
}
