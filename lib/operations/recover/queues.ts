import { setTimeout as sleep } from "node:timers/promises";
import {
  GetQueueAttributesCommand,
  ListMessageMoveTasksCommand,
  type ListMessageMoveTasksResultEntry as MoveTask,
  StartMessageMoveTaskCommand,
} from "@aws-sdk/client-sqs";
import * as v from "valibot";
import type { Lane } from "../../aws/due.js";
import type { Queue } from "../../aws/queue.js";
import { errorFields } from "../../aws/telemetry.js";
import type { Outbox } from "../../outbox/context.js";
import { type Listed, shardsOf } from "../../outbox/list.js";
import { change, type Outcome } from "../change.js";
import { RATES } from "../choices.js";
import type { NextStep, OperatorContext, Report } from "../context.js";
import { count, type Input } from "../inputs.js";
import { searchEvents } from "../inspect/search.js";
import { recordChange } from "../journal.js";
import { counted } from "../phrases.js";
import { Refusal } from "../refusal.js";

/** The most that SQS takes. */
const MAX_REDRIVE_RATE = 500;
const POLL_MS = 1000;
/** How long SQS gets to list a task that it has accepted. */
const MAX_POLLS_UNLISTED = 30;

export async function depthOf({ client, url }: Queue): Promise<{ visible: number; inFlight: number; arn?: string }> {
  const { Attributes = {} } = await client.send(
    new GetQueueAttributesCommand({
      QueueUrl: url,
      AttributeNames: ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible", "QueueArn"],
    }),
  );
  return {
    visible: Number(Attributes.ApproximateNumberOfMessages ?? 0),
    inFlight: Number(Attributes.ApproximateNumberOfMessagesNotVisible ?? 0),
    arn: Attributes.QueueArn,
  };
}

/** From the index alone, which is cheap enough to read whole. */
export async function countLane(outbox: Outbox, lane: Lane, counts = (_: Listed): boolean => true): Promise<number> {
  let count = 0;
  for (const shard of await shardsOf(outbox, lane)) for await (const item of shard) if (counts(item)) count++;
  return count;
}

const INPUT = {
  queue: v.picklist(["events", "outbox"]),
  rate: v.optional(count(MAX_REDRIVE_RATE), RATES.redrive),
  wait: v.optional(v.boolean(), true),
};

export const redrive = change(INPUT, async (context, input) => {
  const { visible: found, arn } = await depthOf(context.queues[input.queue].deadLetters);
  const dead = input.queue === "events" ? await countLane(context.outbox, "dead") : 0;
  const why = `${counted(dead, "event is", "events are")} dead, and the queue forgets after 14 days. For the rest:`;
  const next: NextStep[] = dead > found ? [{ action: "replay", state: "dead", why }] : [];
  const data = { found, moved: 0 };
  if (found === 0) return { headline: "The dead-letter queue is empty.", next, data };
  const back = (count: number): string => `${counted(count, "message")} back to the queue.`;
  return {
    headline: `Would move all the dead letters back to the queue: ${counted(found, "message")} now.`,
    notes: [
      "Any that arrive before the move starts go too. What has finished is dropped, and the rest is tried afresh.",
    ],
    ...{ next, data, basis: { found }, label: "Redrive" },
    async apply(report) {
      await recordChange(context, { action: "redrive", detail: `${counted(found, "message")} of ${input.queue}` });
      const moved = await moveBack(context, arn, input, report);
      return {
        headline: moved === null ? `SQS is moving ${back(found)}` : `Moved ${back(moved)}`,
        next: [...next, { action: "status", why: "Watch them finish:" }],
        data: { found, moved },
      };
    },
  };
});

/** For the plan of a change that calls `clearDeadLetters`. */
export const CLEARS_LETTERS =
  "If no event is dead afterwards, the dead-letter queue is redriven too, which ends its alarm.";

/**
 * For a change that has ended dead events. Once no event is dead, moving their messages back only has the consumer drop
 * them, and that ends the queue's alarm. Until then it would start the others' attempts over.
 */
export async function clearDeadLetters(
  context: OperatorContext,
  report: Report,
): Promise<Pick<Outcome, "notes" | "next">> {
  try {
    if (!(await searchEvents(context.table, { states: ["dead"] }).next()).done) return {};
    const { visible, arn } = await depthOf(context.queues.events.deadLetters);
    if (visible === 0) return {};
    await moveBack(context, arn, { queue: "events", rate: MAX_REDRIVE_RATE, wait: true }, report);
    return { notes: ["No event is dead any more, so the dead-letter queue has been cleared too."] };
  } catch (error) {
    const why = `The dead-letter queue could not be cleared (${errorFields(error).errorMessage}). To try again:`;
    return { next: [{ action: "redrive", queue: "events", why }] };
  }
}

/** How many it moved, or null if SQS is still at work. A queue has one task at a time, so a running one is followed. */
async function moveBack(
  { remark, queues, moveMessages }: OperatorContext,
  SourceArn: string | undefined,
  options: Input<typeof INPUT>,
  report: Report,
): Promise<number | null> {
  const { queue, deadLetters } = queues[options.queue];
  if (moveMessages) return moveMessages(deadLetters, queue);
  const { client } = deadLetters;
  const latest = async (): Promise<MoveTask | undefined> =>
    (await client.send(new ListMessageMoveTasksCommand({ SourceArn, MaxResults: 1 }))).Results?.[0];
  const earlier = await latest();
  const isRunning = earlier?.Status === "RUNNING";
  if (isRunning) remark?.("A redrive is running already, at its own rate.");
  else await client.send(new StartMessageMoveTaskCommand({ SourceArn, MaxNumberOfMessagesPerSecond: options.rate }));
  if (!options.wait) return null;

  for (let unlisted = 0; unlisted < MAX_POLLS_UNLISTED; await sleep(POLL_MS)) {
    const task = await latest();
    if (!task || (!isRunning && task.StartedTimestamp === earlier?.StartedTimestamp)) {
      unlisted++;
      continue;
    }
    const { Status, ApproximateNumberOfMessagesMoved: moved = 0, ApproximateNumberOfMessagesToMove: total } = task;
    report(`Moved ${moved} of ${total ?? "?"}`, total && moved / total);
    if (Status === "COMPLETED") return moved;
    if (Status === "RUNNING" || Status === "CANCELLING") continue;
    const ending = [Status, task.FailureReason].filter(Boolean).join(": ");
    throw new Refusal("failed", `The redrive ended after ${counted(moved, "message")} (${ending}). Run it again.`);
  }
  return null;
}
