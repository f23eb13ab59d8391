import type { SQSBatchResponse, SQSRecord } from "aws-lambda";
import { type Disposition, handleBatch, ticketIn } from "../aws/queue.js";
import { WORKER_TIMEOUT_SECONDS } from "../aws/schema.js";
import { errorFields, fault } from "../aws/telemetry.js";
import { call } from "./call.js";
import type { Dispatcher } from "./context.js";
import { LANES, type OutboxRow, readRow, requeueRow } from "./rows.js";
import { afterAttempt, isPastDeadline, type Result } from "./schedule.js";
import { isDisabled } from "./switches.js";
import { retryGroup } from "./targets.js";
import { claim, leave, move } from "./transitions.js";

// The row decides, and a message only says "look at it". Until a row is finished it is in the sweeper's sight, so a
// message that cannot be acted on is deleted, and does not hold up the rows behind it.

/** Kept back from the function's time, to record the result in. */
const RESERVE_MS = 4000;
const PAUSE_AFTER_ERROR_SECONDS = 5;
/** A retry that is due sooner waits in the queue. A later one is left to the sweeper. */
const LONGEST_QUEUED_WAIT_MS = 60_000;
/** Lambda drops a chain of about 16 invocations that queue one another. The sweeper starts a new chain. */
export const MAX_CHAINED_RETRIES = 8;

const STOPPED: Result = { outcome: "unknown", errorClass: "DispatcherStopped" };

export function dispatch(
  dispatcher: Dispatcher,
  messages: readonly SQSRecord[],
  remainingMs: () => number = () => WORKER_TIMEOUT_SECONDS * 1000,
): Promise<SQSBatchResponse> {
  return handleBatch(dispatcher.outboxQueue, messages, async (message) => {
    let outboxId: string | undefined;
    try {
      outboxId = ticketIn(message).id;
      const row = await readRow(dispatcher.table, outboxId);
      if (!row) throw fault("UnknownRowError", "The table has no such row. Was it restored from a backup?");
      const waitMs = (row.nextAttemptAt ?? 0) - dispatcher.now();
      if (waitMs > 0) return dispositionOfEarly(message, row, waitMs);
      await advance(dispatcher, row, () => remainingMs() - RESERVE_MS);
      return "delete";
    } catch (error) {
      const fields = { outboxId, messageId: message.messageId, ...errorFields(error) };
      dispatcher.telemetry.log("error", "outbox message", fields);
      return { retryInSeconds: PAUSE_AFTER_ERROR_SECONDS };
    }
  });
}

/** FIFO has no delay for one message, so it waits hidden. That holds up its group, which must be the retries' own. */
function dispositionOfEarly({ attributes }: SQSRecord, row: OutboxRow, waitMs: number): Disposition {
  const mayWait = waitMs <= LONGEST_QUEUED_WAIT_MS && attributes.MessageGroupId === retryGroup(row);
  return mayWait ? { retryInSeconds: waitMs / 1000 } : "delete";
}

async function advance(dispatcher: Dispatcher, row: OutboxRow, timeLeftMs: () => number): Promise<void> {
  const { table, settings, now } = dispatcher;
  if (LANES[row.state] !== "outbox") return;
  if (row.state === "sending") {
    // It counts as an attempt and waits its turn, so a job that kills its dispatcher cannot do so without end.
    if ((row.leaseUntil ?? 0) <= now()) await record(dispatcher, row, STOPPED);
  } else if (await isDisabled(table, row)) {
    await move(table, row, { state: "paused", dueAt: now() });
  } else if (isPastDeadline(settings, row, now())) {
    if (await move(table, row, { state: "held", dueAt: now() })) report(dispatcher, row, { state: "held" });
  } else {
    await attempt(dispatcher, row, timeLeftMs);
  }
}

async function attempt(dispatcher: Dispatcher, row: OutboxRow, timeLeftMs: () => number): Promise<void> {
  const { table, now } = dispatcher;
  const startedAt = now();
  const claimed = await claim(table, row, startedAt);
  if (!claimed) return;
  const result = await call(dispatcher, claimed, timeLeftMs);
  await record(dispatcher, claimed, { ...result, durationMs: now() - startedAt });
}

async function record(dispatcher: Dispatcher, row: OutboxRow, result: Result): Promise<void> {
  const { table, outboxQueue, settings, now } = dispatcher;
  const { outcome, status, errorClass, durationMs } = result;
  let current: OutboxRow | undefined = row;
  try {
    // If the token is gone, this write's first reply was lost, or another dispatcher has taken over.
    current = (await leave(table, row, afterAttempt(settings, row, result, now()))) ?? (await readRow(table, row.id));
  } finally {
    report(dispatcher, row, { state: current?.state, outcome, status, errorClass, durationMs });
  }
  if (current?.state !== "retrying" || current.tries > MAX_CHAINED_RETRIES) return;
  if ((current.nextAttemptAt ?? 0) - now() <= LONGEST_QUEUED_WAIT_MS) await requeueRow(outboxQueue, current);
}

/** An answer, like the message of a job's error, may hold personal data. It stays on the row. */
type Logged = Partial<Pick<OutboxRow, "state"> & Omit<Result, "answer" | "isFinal">>;

function report({ telemetry }: Dispatcher, row: OutboxRow, fields: Logged): void {
  const { id: outboxId, kind, target, type, eventId } = row;
  const level = fields.state === "sent" ? "info" : fields.state === "retrying" ? "warn" : "error";
  const attempt = row.attempts.at(-1)?.number;
  telemetry.log(level, "dispatch", { outboxId, kind, target, type, eventId, attempt, ...fields });
}
