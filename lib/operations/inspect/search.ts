import pMap from "p-map";
import { readDeployment } from "../../aws/deployment.js";
import { type Lane, laneKey } from "../../aws/due.js";
import { DUE_INDEX, OBJECT_INDEX, TIME_INDEX } from "../../aws/schema.js";
import { getItems, queryAll, type Table } from "../../aws/table.js";
import { type EventItem, type EventState, eventKey } from "../../inbox/event-item.js";
import { rowKey } from "../../outbox/rows.js";
import type { Period } from "../books/period.js";
import { hasError } from "./cause-names.js";

const LISTED_PER_PAGE = 200;
const EVENTS_PER_READ = 25;
/** Of one search. A page runs up to ten, and together they must stay within the SDK's 50 sockets, or time out. */
const SHARDS_AT_ONCE = 4;

/** A state, or the one outcome that needs a person. */
export type SearchState = EventState | "unmatched";

/** A claim leaves an event in the lane that it was in. Processed events are in none. */
const LANES: Readonly<Record<Exclude<SearchState, "processed">, readonly Lane[]>> = {
  received: ["open"],
  processing: ["open", "waiting"],
  retrying: ["open"],
  waiting: ["waiting"],
  dead: ["dead"],
  unmatched: ["unmatched"],
};

/** An event must meet every part that is given. The period is that of its receipt. */
export interface EventFilter extends Period {
  readonly states?: readonly SearchState[];
  /** A whole type or, with `*` at its end, the start of one. */
  readonly type?: string;
  readonly objectId?: string;
  /** Of any failure that the event remembers. It may be the name of a cause instead. */
  readonly errorClass?: string;
}

/** What an index shows of an event or, in the object index, of an outbox row or an operator's change. */
export interface Listing {
  readonly pk: string;
  readonly sk: string;
  readonly id: string;
  readonly type?: string;
  readonly receivedAt: number;
  readonly dueAt?: number;
}

type Index = typeof TIME_INDEX;

function descending(table: Table, index: Index, key: unknown, filter: EventFilter = {}): AsyncGenerator<Listing> {
  const { sinceMs = 0, untilMs = Number.MAX_SAFE_INTEGER } = filter;
  return queryAll(table, {
    IndexName: index.name,
    KeyConditionExpression: "#key = :key AND #sort BETWEEN :first AND :last",
    ExpressionAttributeNames: { "#key": index.partitionKey.name, "#sort": index.sortKey.name },
    ExpressionAttributeValues: { ":key": key, ":first": sinceMs, ":last": Math.max(sinceMs, untilMs) },
    ScanIndexForward: false,
    Limit: LISTED_PER_PAGE,
  });
}

/** One descending stream out of several, holding a page of each. */
async function* merged(streams: AsyncGenerator<Listing>[], by: "receivedAt" | "dueAt"): AsyncGenerator<Listing> {
  const next = async (stream: AsyncGenerator<Listing>): Promise<Listing | undefined> => (await stream.next()).value;
  const heads = await pMap(streams, next, { concurrency: SHARDS_AT_ONCE });
  for (;;) {
    const times = heads.map((head) => head?.[by] ?? -Infinity);
    const position = times.indexOf(Math.max(...times));
    const [head, stream] = [heads[position], streams[position]];
    if (!head || !stream) return;
    yield head;
    heads[position] = await next(stream);
  }
}

/** The events and the outbox rows about one object, newest first. */
export function listedUnder(table: Table, objectId: string): AsyncGenerator<Listing> {
  return descending(table, OBJECT_INDEX, objectId);
}

export function isEvent({ pk, id }: Listing): boolean {
  return pk === eventKey(id).pk;
}

export function isRow({ pk, id }: Listing): boolean {
  return pk === rowKey(id).pk;
}

async function candidates(table: Table, filter: EventFilter): Promise<AsyncGenerator<Listing>> {
  const { objectId, states } = filter;
  if (objectId !== undefined) return descending(table, OBJECT_INDEX, objectId, filter);
  const shards = Array.from({ length: (await readDeployment(table))?.indexShards ?? 0 }, (_, shard) => shard);
  if (!states || states.includes("processed")) {
    const byTime = shards.map((shard) => descending(table, TIME_INDEX, shard, filter));
    return merged(byTime, "receivedAt");
  }
  // Latest due first, so that an event which a replay puts back in its lane lands behind the search.
  const lanes = new Set(states.flatMap((state) => (state === "processed" ? [] : LANES[state])));
  const byDue = [...lanes].flatMap((lane) => shards.map((shard) => descending(table, DUE_INDEX, laneKey(lane, shard))));
  return merged(byDue, "dueAt");
}

function mayMatch({ type, receivedAt }: Listing, filter: EventFilter): boolean {
  const { type: wanted = "*", sinceMs = 0, untilMs = Infinity } = filter;
  const ofType = type === undefined || (wanted.endsWith("*") ? type.startsWith(wanted.slice(0, -1)) : type === wanted);
  return ofType && receivedAt >= sinceMs && receivedAt < untilMs;
}

function searchStateOf({ state, outcome }: EventItem): SearchState {
  return state === "processed" && outcome === "unmatched" ? outcome : state;
}

function matches(event: EventItem, filter: EventFilter): boolean {
  const { states, errorClass } = filter;
  return (
    mayMatch(event, filter) &&
    (!states || states.includes(event.state) || states.includes(searchStateOf(event))) &&
    (errorClass === undefined || hasError(event.failures ?? [], errorClass))
  );
}

/**
 * The events that match, a few at a time and with no scan: newest first or, for unfinished states alone, latest due
 * first. The index only suggests, and the item decides. An event that changes meanwhile may be missed, or come twice.
 */
export async function* searchEvents(table: Table, filter: EventFilter = {}): AsyncGenerator<EventItem> {
  const ids = new Set<string>();
  const read = async (): Promise<EventItem[]> => {
    const batch = [...ids];
    ids.clear();
    const events = new Map((await getItems<EventItem>(table, batch.map(eventKey))).map((each) => [each.id, each]));
    return batch.flatMap((id) => events.get(id) ?? []).filter((event) => matches(event, filter));
  };
  for await (const listing of await candidates(table, filter)) {
    if (isEvent(listing) && mayMatch(listing, filter)) ids.add(listing.id);
    if (ids.size === EVENTS_PER_READ) yield* await read();
  }
  yield* await read();
}

/** The other events of the same object and type, newest first. Stripe can report one change twice, under two ids. */
export async function* lookalikesOf(table: Table, { id, type, objectId }: EventItem): AsyncGenerator<string> {
  if (objectId === undefined) return;
  for await (const other of listedUnder(table, objectId)) {
    if (isEvent(other) && other.type === type && other.id !== id) yield other.id;
  }
}
