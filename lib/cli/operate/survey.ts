import { GetQueueAttributesCommand } from "@aws-sdk/client-sqs";
import type { Lane } from "../../aws/due.js";
import type { Queue } from "../../aws/queue.js";
import type { Table } from "../../aws/table.js";
import type { EventItem } from "../../inbox/event-item.js";
import { searchEvents } from "../../operations/search.js";
import { type Listed, shardsOf } from "../../outbox/list.js";
import type { Target } from "../target.js";
import { resultOf, Tally } from "./words.js";

// The reads behind `status`. Those of events stop at a limit, so that it answers in seconds during an incident too.

export const MAX_EVENTS_READ = 5000;

export interface Depth {
  readonly visible: number;
  readonly inFlight: number;
}

export async function depthOf({ client, url }: Queue): Promise<Depth & { readonly arn: string | undefined }> {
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
export async function countLane(
  { outbox }: Target,
  lane: Lane,
  counts = (_: Listed): boolean => true,
): Promise<number> {
  let count = 0;
  for (const shard of await shardsOf(outbox, lane)) for await (const item of shard) if (counts(item)) count++;
  return count;
}

export interface Unfinished {
  readonly states: Tally;
  /** By the class of each event's last failure. */
  readonly errors: Tally;
  readonly waitingFor: Tally;
  oldest?: EventItem;
  /** False if a state has more events than were read. */
  complete: boolean;
}

export async function surveyUnfinished(table: Table): Promise<Unfinished> {
  const survey: Unfinished = { states: new Tally(), errors: new Tally(), waitingFor: new Tally(), complete: true };
  const groups = [["received", "processing", "retrying"], ["waiting"], ["dead"]] as const;
  const surveys = groups.map(async (states) => {
    for await (const event of searchEvents(table, { states })) {
      if (survey.states.of(...states) === MAX_EVENTS_READ) {
        survey.complete = false;
        return;
      }
      const failure = event.failures?.at(-1);
      survey.states.add(event.state);
      if (event.state === "waiting") survey.waitingFor.add(event.waitingFor ?? "unknown");
      else if (failure) survey.errors.add(failure.errorClass);
      if (event.receivedAt < (survey.oldest?.receivedAt ?? Infinity)) survey.oldest = event;
    }
  });
  await Promise.all(surveys);
  return survey;
}

export interface Recent {
  /** Later than asked, if the window held more events than were read. */
  readonly sinceMs: number;
  readonly outcomes: Tally;
  readonly lastDeliveryAt: number | undefined;
}

/** Reads on past the window only until it has met a delivery. */
export async function surveyRecent(table: Table, askedMs: number): Promise<Recent> {
  const outcomes = new Tally();
  let [sinceMs, read, lastDeliveryAt] = [askedMs, 0, 0];
  for await (const event of searchEvents(table)) {
    const { receivedAt, source, lastDeliveredAt = source === "webhook" ? receivedAt : 0 } = event;
    lastDeliveryAt = Math.max(lastDeliveryAt, lastDeliveredAt);
    if (receivedAt < askedMs && lastDeliveryAt > 0) break;
    if (++read > MAX_EVENTS_READ) {
      sinceMs = Math.max(askedMs, receivedAt);
      break;
    }
    if (receivedAt >= askedMs && event.state === "processed") outcomes.add(resultOf(event));
  }
  return { sinceMs, outcomes, lastDeliveryAt: lastDeliveryAt || undefined };
}
