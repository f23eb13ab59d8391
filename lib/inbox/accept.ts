import { laneKey } from "../aws/due.js";
import { updateOf } from "../aws/expression.js";
import { FORMAT, KNOWN_FORMAT } from "../aws/formats.js";
import { digest, shardOf } from "../aws/keys.js";
import { enqueue, requeue } from "../aws/queue.js";
import { putNew, updateItem } from "../aws/table.js";
import { fault } from "../aws/telemetry.js";
import type { Envelope } from "../stripe/envelope.js";
import { recordsOf, subjectOf } from "../stripe/subject.js";
import type { Inbox } from "./context.js";
import { type EventItem, eventKey, GRACE_MS, packed, readEvent, type Source } from "./event-item.js";

interface Accepted extends Pick<EventItem, "state" | "deliveries"> {
  readonly result: "accepted" | "duplicate";
}

/** Stores an event, then queues it. If this returns, the event will be processed; if it throws, call it again. */
export async function accept(inbox: Inbox, envelope: Envelope, source: Source = "webhook"): Promise<Accepted> {
  const { table, queue, settings } = inbox;
  const fresh = newItem(inbox, envelope, source);
  if (await putNew(table, fresh)) {
    await enqueue(queue, { ...fresh, records: recordsOf(envelope, settings.metadataKeys) });
    return { result: "accepted", state: fresh.state, deliveries: fresh.deliveries };
  }

  const counted = source === "webhook" ? await countDelivery(inbox, fresh) : undefined;
  const known = counted ?? (await readEvent(table, fresh.id));
  if (!known) throw fault("VanishedEventError", "The stored event expired at this very moment.");
  // The put and the send are not atomic, so an event that nobody has claimed may never have been queued.
  if (known.state === "received") await enqueue(queue, known);
  // Stripe had its 200 for these long ago, so a person has pressed Resend and wants another try.
  else if (source === "webhook" && (known.state === "dead" || known.state === "waiting")) await requeue(queue, known);
  return { result: "duplicate", state: known.state, deliveries: known.deliveries };
}

export function newItem(
  { settings, now }: Inbox,
  envelope: Envelope,
  source: Source,
): EventItem & { readonly v: number } {
  const { id, type, objectId } = envelope;
  const [shard, receivedAt] = [shardOf(id, settings.indexShards), now()];
  return {
    ...eventKey(id),
    v: FORMAT,
    id,
    type,
    objectId,
    group: digest(subjectOf(envelope)).slice(0, 16),
    shard,
    payload: packed(envelope),
    source,
    receivedAt,
    deliveries: source === "webhook" ? 1 : 0,
    state: "received",
    attempts: 0,
    lane: laneKey("open", shard),
    dueAt: receivedAt + GRACE_MS,
  };
}

/** The condition also keeps an event that has just expired from coming back as a stub. */
function countDelivery({ table }: Inbox, { id, receivedAt }: EventItem): Promise<EventItem | undefined> {
  const change = { set: { lastDeliveredAt: receivedAt }, add: { deliveries: 1 }, ...KNOWN_FORMAT };
  return updateItem(table, updateOf(eventKey(id), change));
}
