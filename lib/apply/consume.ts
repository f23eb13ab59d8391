import type { SQSBatchResponse, SQSRecord } from "aws-lambda";
import { within } from "../aws/deadline.js";
import { type Disposition, handleBatch, ticketIn } from "../aws/queue.js";
import { eventQueue, WORKER_TIMEOUT_SECONDS } from "../aws/schema.js";
import { errorFields, fault } from "../aws/telemetry.js";
import { transact } from "../aws/transaction.js";
import type { Loaded } from "../billing/books.js";
import type { RecordId } from "../billing/records.js";
import { dead, retrying } from "../inbox/endings.js";
import { type EventItem, readEvent } from "../inbox/event-item.js";
import { type Claimed, claim } from "../inbox/lease.js";
import { loadRecords } from "../ledger/records.js";
import { reportFailure, reportSettled } from "./attempt-report.js";
import type { Worker } from "./context.js";
import { processEvent } from "./process.js";

/** Kept back from the function's time, to record a failure in. */
const RESERVE_MS = 4000;

interface Receive {
  readonly isLast: boolean;
  readonly delaySeconds: number;
  /** Asked again after the claim, which can be slow. */
  timeLeftMs(): number;
}

/** A message is deleted only when its event is `processed` or `waiting`. */
export function consume(
  worker: Worker,
  messages: readonly SQSRecord[],
  remainingMs: () => number = () => WORKER_TIMEOUT_SECONDS * 1000,
): Promise<SQSBatchResponse> {
  const { settings, queue } = worker;
  return handleBatch(queue, messages, async (message) => {
    const receives = Number(message.attributes.ApproximateReceiveCount);
    const receive = {
      isLast: receives >= eventQueue(settings).maxReceiveCount,
      delaySeconds: settings.retryDelaysSeconds[receives - 1] ?? 0,
      timeLeftMs: () => remainingMs() - RESERVE_MS,
    };
    // Its neighbours have used up the time. It goes back unclaimed.
    if (receive.timeLeftMs() <= 0) return { retryInSeconds: 0 };
    let eventId: string | undefined;
    try {
      const { id, records } = ticketIn(message);
      eventId = id;
      const [claiming, loading] = [claim(worker, id), readAhead(worker, records)];
      const result = await claiming;
      if ("held" in result) return dispositionOf(worker, result.held, receive);
      return await attempt(worker, result.won, loading, receive);
    } catch (error) {
      worker.telemetry.log("error", "attempt", { eventId, messageId: message.messageId, ...errorFields(error) });
      worker.telemetry.measure({ Failures: 1 });
      return { retryInSeconds: receive.delaySeconds };
    }
  });
}

/**
 * Loads the records that a message names, while its event is being claimed. This only saves a round trip, and never
 * fails: the commit checks the version of each record that it used, and the attempt loads whatever is lacking.
 */
function readAhead({ table }: Worker, records: object | undefined): Promise<Loaded> {
  const ids = Object.entries(records ?? {}).flatMap(([kind, id]) => (typeof id === "string" ? [{ kind, id }] : []));
  return loadRecords(table, ids as RecordId[]).catch(() => new Map());
}

/** For an event that this worker does not hold. */
function dispositionOf({ now }: Worker, event: EventItem | undefined, { delaySeconds }: Receive): Disposition {
  if (!event) throw fault("UnknownEventError", "The table has no such event. Was it restored from a backup?");
  if (event.state === "processed" || event.state === "waiting") return "delete";
  return { retryInSeconds: event.leaseUntil ? Math.max(1, (event.leaseUntil - now()) / 1000 + 1) : delaySeconds };
}

async function attempt(
  worker: Worker,
  event: Claimed,
  loading: Promise<Loaded>,
  receive: Receive,
): Promise<Disposition> {
  const startedAt = worker.now();
  try {
    // An event that kills its workers would kill this one too, and reach the DLQ without being marked dead.
    const stopped = (event.openClaims ?? 1) - 1;
    if (receive.isLast && stopped >= Math.max(2, worker.settings.retryDelaysSeconds.length)) {
      throw fault("WorkerStoppedError", `${stopped} workers in a row timed out or crashed on this event.`);
    }
    const processing = loading.then((loaded) => processEvent(worker, event, loaded));
    reportSettled(worker, event, startedAt, await within(receive.timeLeftMs(), "The attempt", processing));
    return "delete";
  } catch (thrown) {
    const error = errorFields(thrown);
    const ending = receive.isLast ? dead(worker, event, thrown) : retrying(worker, event, thrown, receive.delaySeconds);
    if ((await transact(worker.table, [ending])).length === 0) {
      reportFailure(worker, event, startedAt, receive.isLast ? "dead" : "retrying", error);
      // A dead event's message fails too, so that the DLQ holds every dead event.
      return { retryInSeconds: receive.delaySeconds };
    }
    // The token is gone: the commit went through and its reply was lost, or another worker has the event.
    const current = await readEvent(worker.table, event.id);
    reportFailure(worker, event, startedAt, current?.state, error);
    return dispositionOf(worker, current, receive);
  }
}
