import { ContentionError, MAX_TRIES } from "../aws/contention.js";
import { type ItemUpdate, updateOf } from "../aws/expression.js";
import type { Key } from "../aws/keys.js";
import { getItem, type Table, updateItem } from "../aws/table.js";
import { same } from "../billing/merge.js";
import { type EventItem, eventKey, packed, readEvent, unpacked } from "../inbox/event-item.js";
import { readAccount } from "../ledger/accounts.js";
import { readEntries } from "../ledger/entries.js";
import { listRows } from "../outbox/list.js";
import { ERASED_DATA, type OutboxRow, readRow, rowKey } from "../outbox/rows.js";
import { withoutObject } from "../stripe/envelope.js";
import { labelsOf } from "../stripe/subject.js";
import { type BulkOptions, pacer, Tally } from "./bulk.js";
import { isRefusal, type NextStep, type OperatorContext, type Refusal } from "./context.js";
import { counted } from "./phrases.js";
import { type EventFilter, isEvent, listedUnder, searchEvents } from "./search.js";
import { idsIn, relatedTo } from "./trail/related.js";
import { leadsFrom } from "./trail/trail.js";

// Removes what may be personal, and keeps the ids and keys that stop a repeat. Only finished work is touched, on the
// condition that it is still as it was read, so no worker loses what it needs or has its result overwritten.

/** `clean`: nothing was left to erase. `unfinished`: it was left alone, because its work still needs its data. */
export type Erasure = "erased" | "clean" | "unfinished" | "unknown";

type Plan = ItemUpdate | "clean" | "unfinished";

const ENTRIES_PER_READ = 500;
const MAX_UNFINISHED_LISTED = 20;

function planEvent(event: EventItem): Plan {
  if (event.state !== "processed") return "unfinished";
  const stored = unpacked(event);
  const bare = withoutObject(stored);
  const errorMessage = "Erased.";
  const failures = event.failures?.map(({ at, attempt, errorClass }) => ({ at, attempt, errorClass, errorMessage }));
  if (same([stored.body, event.failures], [bare.body, failures])) return "clean";
  return {
    set: { payload: packed(bare), failures },
    when: "#state = :state AND #processedAt = :processedAt",
    values: { ":state": event.state, ":processedAt": event.processedAt },
  };
}

function planRow(row: OutboxRow): Plan {
  if (row.state !== "sent" && row.state !== "dismissed") return "unfinished";
  const attempts = row.attempts.map(({ answer: _, ...attempt }) => attempt);
  // A notification's body is paidonce's own, and holds only ids and amounts.
  const body = row.kind === "job" ? ERASED_DATA : row.body;
  if (same([row.body, row.attempts], [body, attempts])) return "clean";
  return {
    set: { body, attempts },
    add: { revision: 1 },
    when: "#revision = :read",
    values: { ":read": row.revision },
  };
}

async function erase<Item>(table: Table, key: Key, plan: (item: Item) => Plan, dryRun = false): Promise<Erasure> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const item = await getItem<Item>(table, key);
    const change = item ? plan(item) : "unknown";
    if (typeof change === "string") return change;
    if (dryRun || (await updateItem(table, updateOf(key, change)))) return "erased";
  }
  throw new ContentionError(`It was changed by others ${MAX_TRIES} times in a row.`);
}

/** Erases a processed event's object, and the messages of its failures. */
export function eraseEvent(table: Table, id: string, { dryRun }: Pick<BulkOptions, "dryRun"> = {}): Promise<Erasure> {
  return erase(table, eventKey(id), planEvent, dryRun);
}

/** Erases the answers of a sent or dismissed row, and a job's data. */
export function eraseRow(table: Table, id: string, { dryRun }: Pick<BulkOptions, "dryRun"> = {}): Promise<Erasure> {
  return erase(table, rowKey(id), planRow, dryRun);
}

/** The events and rows with these ids, or else those of an account, of a purchase or of anyone, within the times. */
export interface EraseSelection extends Pick<EventFilter, "objectId" | "sinceMs" | "untilMs"> {
  readonly ids: readonly string[];
  readonly account?: string;
}

/** Counted by `Erasure`. */
export type EraseCounts = Readonly<Record<"events" | "rows", Tally>>;

interface Chosen {
  readonly kind: keyof EraseCounts;
  readonly id: string;
  readonly receivedAt: number;
}

const chosen = (kind: Chosen["kind"], { id, receivedAt }: Omit<Chosen, "kind">): Chosen => ({ kind, id, receivedAt });

/** All are looked up first, since an erasure cannot be undone. */
async function byIds(table: Table, ids: readonly string[]): Promise<Chosen[] | Refusal> {
  const found: Chosen[] = [];
  for (const id of ids) {
    const event = await readEvent(table, id);
    const item = event ?? (await readRow(table, id));
    if (!item) return { refusal: "no_event_or_row", id };
    found.push(chosen(event ? "events" : "rows", item));
  }
  return found;
}

/** `done` holds the objects that have had their turn. */
async function* byPurchase(table: Table, ids: readonly string[], done: Set<string>): AsyncGenerator<Chosen> {
  if (ids.every((id) => done.has(id))) return;
  for (const objectId of (await relatedTo(table, ids, Infinity)).objectIds) {
    if (done.has(objectId)) continue;
    done.add(objectId);
    for await (const each of listedUnder(table, objectId)) yield chosen(isEvent(each) ? "events" : "rows", each);
  }
}

/** An event that came before its purchase had an account does not name it. So each purchase is taken whole. */
async function* byAccount(context: OperatorContext, account: string, searched: () => void): AsyncGenerator<Chosen> {
  const { table, inbox } = context;
  const done = new Set<string>();
  for (const { id } of (await readAccount(table, account, inbox.now())).subscriptions)
    yield* byPurchase(table, [id], done);
  for (let after: string | undefined, more = true; more; more = after !== undefined) {
    const { entries, next } = await readEntries(table, account, ENTRIES_PER_READ, after);
    for (const { purchaseId } of entries) if (purchaseId) yield* byPurchase(table, [purchaseId], done);
    after = next;
  }
  // Nothing leads to a purchase that has posted no entry, nor from a subscription to its Session.
  for await (const event of searchEvents(table)) {
    searched();
    const named = event.account ?? labelsOf(unpacked(event), inbox.settings.metadataKeys).account;
    if (named !== account && (named !== undefined || !idsIn(event).some((id) => done.has(id)))) continue;
    yield* event.objectId === undefined ? [chosen("events", event)] : byPurchase(table, idsIn(event), done);
  }
}

async function* byTime({ table, outbox }: OperatorContext, range: EventFilter): AsyncGenerator<Chosen> {
  for await (const event of searchEvents(table, range)) yield chosen("events", event);
  for await (const row of listRows(outbox)) yield chosen("rows", row);
}

async function select(
  context: OperatorContext,
  { ids, account, objectId, ...range }: EraseSelection,
  searched: () => void,
): Promise<Chosen[] | AsyncIterable<Chosen> | Refusal> {
  const { table } = context;
  if (ids.length > 0) return byIds(table, ids);
  if (account !== undefined) return byAccount(context, account, searched);
  if (objectId !== undefined) return byPurchase(table, await leadsFrom(table, objectId), new Set());
  return byTime(context, range);
}

/** `unfinished` names the first few that were left alone. */
export async function eraseData(
  context: OperatorContext,
  selection: EraseSelection,
  { dryRun, rate, onProgress }: BulkOptions<EraseCounts>,
): Promise<(EraseCounts & { unfinished: string[]; next: NextStep[] }) | Refusal> {
  const { sinceMs = 0, untilMs = Infinity } = selection;
  const [counts, pace] = [{ events: new Tally(), rows: new Tally() }, pacer(rate)];
  const selected = await select(context, selection, () => onProgress?.(counts));
  if (isRefusal(selected)) return selected;
  const unfinished: string[] = [];
  for await (const { kind, id, receivedAt } of selected) {
    if (receivedAt < sinceMs || receivedAt >= untilMs) continue;
    if (!dryRun) await pace();
    const result = await (kind === "events" ? eraseEvent : eraseRow)(context.table, id, { dryRun });
    counts[kind].add(result);
    if (result === "unfinished" && unfinished.length < MAX_UNFINISHED_LISTED) unfinished.push(id);
    onProgress?.(counts);
  }
  const id = selection.objectId ?? selection.account;
  if (id !== undefined && counts.events.total + counts.rows.total === 0) return { refusal: "no_match", id };
  const why = `Left ${erasureText(counts, "unfinished")} that are unfinished, and need their data. Finish them, and erase again:`;
  return { ...counts, unfinished, next: unfinished.slice(0, 1).map((id) => ({ action: "show", id, why })) };
}

export function erasureText({ events, rows }: EraseCounts, result: Erasure): string {
  return `${counted(events.of(result), "event")} and ${counted(rows.of(result), "outbox row")}`;
}
