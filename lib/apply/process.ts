import { transact } from "../aws/transaction.js";
import type { Loaded } from "../billing/books.js";
import type { Fact } from "../billing/facts.js";
import { planHandler } from "../handlers/plan.js";
import { outcomeOf, processed, waiting } from "../inbox/endings.js";
import { type EventItem, type Outcome, packed, readEvent, unpacked } from "../inbox/event-item.js";
import { type Claimed, leaseLost } from "../inbox/lease.js";
import type { CallStripe } from "../stripe/client.js";
import { type Envelope, originOf, snapshotType, withObject } from "../stripe/envelope.js";
import { factsOf, isReadable } from "../stripe/facts.js";
import { readNow } from "../stripe/read-now.js";
import { readEventObject } from "../stripe/reads.js";
import type { Sighting } from "../stripe/sighting.js";
import type { Settled } from "./attempt-report.js";
import { applyFacts, NOTHING_APPLIED } from "./commit.js";
import type { Worker } from "./context.js";
import { ownAccount } from "./own-account.js";

/** Takes a claimed event to `processed` or `waiting`, or throws having left it as it was. */
export async function processEvent(worker: Worker, event: Claimed, loaded: Loaded): Promise<Settled> {
  const stored = unpacked(event);
  const { twinId } = stored;
  if (event.source !== "operator") {
    const isOurs = concernsUs(worker, stored) && (await isOfOurAccount(worker, stored));
    if (!isOurs) return pass(worker, event, isOurs === false ? "ignored" : undefined);
  }
  if (stored.object) return applyEvent(worker, event, loaded, stored);
  // The twin says the same, and needs no read.
  if (twinId !== undefined && twinId !== event.id && (await readEvent(worker.table, twinId))) {
    return pass(worker, event, "unchanged");
  }

  const stripe = await worker.stripe();
  if (!stripe) return pass(worker, event, undefined);
  const fetched = withObject(
    stored,
    await fetchObject(stripe, event, stored, worker.settings.metadataKeys, worker.now()),
  );
  return applyEvent(worker, event, loaded, fetched, packed(fetched));
}

export async function fetchObject(
  stripe: CallStripe,
  { source }: EventItem,
  stored: Envelope,
  keys: Sighting["keys"],
  now: number,
): Promise<object> {
  if (source !== "operator") return readEventObject(stripe, stored);
  const { type, objectKind, objectId = "" } = stored;
  // An assignment whose payload was erased has nothing more to say.
  if (type !== "paidonce.sync" || !isReadable(objectKind)) return {};
  return { facts: (await readNow(stripe, objectKind, objectId, keys, now)).facts };
}

function concernsUs({ settings }: Worker, envelope: Envelope): boolean {
  const { livemode, objectKind, objectId } = envelope;
  if (livemode !== (settings.mode === "live")) return false;
  return (
    (isReadable(objectKind) && (envelope.object ?? objectId) !== undefined) ||
    settings.handlers.has(snapshotType(envelope))
  );
}

/** Nothing until our account is known: a guess would grant a sister account's sale, or lose our own. */
async function isOfOurAccount(worker: Worker, envelope: Envelope): Promise<boolean | undefined> {
  const origin = originOf(envelope);
  if (typeof origin === "string") return origin === "own";
  const own = await ownAccount(worker);
  return own === undefined ? undefined : own === origin.account;
}

/** Ends an event that has nothing to apply. With no outcome, it waits for an API key. */
async function pass(worker: Worker, event: Claimed, outcome: Outcome | undefined): Promise<Settled> {
  const standing = outcome ? {} : ({ waitingFor: "api_key" } as const);
  const ending = outcome ? processed(worker, event, outcome, standing) : waiting(worker, event, standing);
  if ((await transact(worker.table, ending)).length > 0) throw leaseLost();
  return { ...NOTHING_APPLIED, outcome, standing };
}

export function factsIn({ id, source }: EventItem, envelope: Envelope, keys: Sighting["keys"]): Fact[] {
  const { object = {}, body, createdSeconds: atSeconds, isReadLater } = envelope;
  // Only an operator's event holds facts as they are. Nothing that comes over the network is taken so.
  if (source === "operator") return (object.facts ?? []) as Fact[];
  const previous = (body.data as { previous_attributes?: unknown } | null | undefined)?.previous_attributes;
  return factsOf(object, { keys, atSeconds, event: { id, type: snapshotType(envelope) }, isReadLater, previous });
}

async function applyEvent(
  worker: Worker,
  event: Claimed,
  loaded: Loaded,
  envelope: Envelope,
  payload?: Uint8Array,
): Promise<Settled> {
  const { settings } = worker;
  const [eventId, type] = [event.id, snapshotType(envelope)];
  const facts = factsIn(event, envelope, settings.metadataKeys);
  if (facts.length === 0 && !settings.handlers.has(type)) return pass(worker, event, "ignored");

  const effects = await planHandler(worker, { type, eventId, objectId: envelope.objectId }, asSnapshot(envelope));
  const isSync = event.source === "operator" && type === "paidonce.sync";
  const occasion = isSync ? "sync" : event.replayedAt === undefined ? undefined : "replay";
  const applied = await applyFacts(
    worker,
    { facts, knownSinceMs: event.receivedAt, occasion },
    { event, effects, payload },
    loaded,
  );
  return { ...applied, outcome: outcomeOf(event, applied) };
}

/** A handler sees one shape, however the event came. A thin one takes its twin's id, so that keys made of it agree. */
function asSnapshot(envelope: Envelope): object {
  const { id, twinId, livemode, createdSeconds: created, object, thin } = envelope;
  const { paidonce_object: _, ...body } = envelope.body;
  if (!thin) return { ...body, data: { ...(body.data as object), object } };
  return { id: twinId ?? id, object: "event", type: snapshotType(envelope), livemode, created, data: { object } };
}
