import { ContentionError, MAX_TRIES } from "../../../aws/contention.js";
import { readDeployment } from "../../../aws/deployment.js";
import { type ItemUpdate, updateOf } from "../../../aws/expression.js";
import type { Key } from "../../../aws/keys.js";
import { getItem, type Table, updateItem } from "../../../aws/table.js";
import { errorFields } from "../../../aws/telemetry.js";
import { same } from "../../../billing/merge.js";
import { type EventItem, eventKey, packed, unpacked } from "../../../inbox/event-item.js";
import { recordKey } from "../../../ledger/keys.js";
import { ERASED_DATA, type OutboxRow, rowKey } from "../../../outbox/rows.js";
import { withoutObject } from "../../../stripe/envelope.js";
import { holderIn } from "../../scan.js";
import { type Chosen, hasErasedMetadata, planRecord, withoutMetadata } from "./metadata.js";

// Removes what may be personal, and keeps the ids and keys that stop a repeat. Only finished work is touched, on the
// condition that it is still as it was read, so no worker loses what it needs or has its result overwritten.

/** `clean`: nothing was left to erase. `unfinished`: it was left alone, because its work still needs its data. */
export type Erasure = "erased" | "clean" | "unfinished" | "unknown";

export type Erasable = Pick<Chosen, "kind" | "id">;

type Plan = ItemUpdate | "clean" | "unfinished";

export const MAX_UNFINISHED_LISTED = 20;

/** `try` changes nothing. `former` is for a table on which no work will ever finish. */
type Mode = "try" | "erase" | "former";

function planEvent(event: EventItem, mode: Mode): Plan {
  if (event.state !== "processed" && mode !== "former") return "unfinished";
  const stored = unpacked(event);
  const bare = withoutObject(stored);
  const errorMessage = "Erased.";
  const failures = event.failures?.map(({ at, attempt, errorClass }) => ({ at, attempt, errorClass, errorMessage }));
  if (same([stored.body, event.failures], [bare.body, failures])) return "clean";
  const set = { payload: packed(bare), failures, erased: true };
  if (mode === "former") return { set, when: "attribute_exists(pk)" };
  const values = { ":state": event.state, ":processedAt": event.processedAt };
  return { set, when: "#state = :state AND #processedAt = :processedAt", values };
}

function planRow(row: OutboxRow, mode: Mode): Plan {
  if (row.state !== "sent" && row.state !== "dismissed" && mode !== "former") return "unfinished";
  const attempts = row.attempts.map(({ answer: _, ...attempt }) => attempt);
  const body = row.kind === "job" ? ERASED_DATA : withoutMetadata(row.body);
  if (same([row.body, row.attempts], [body, attempts])) return "clean";
  return {
    set: { body, attempts, erased: true },
    add: { revision: 1 },
    when: "#revision = :read",
    values: { ":read": row.revision },
  };
}

async function erase<Item>(
  table: Table,
  key: Key,
  plan: (item: Item, mode: Mode) => Plan,
  mode: Mode,
): Promise<Erasure> {
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const item = await getItem<Item>(table, key);
    const change = item ? plan(item, mode) : "unknown";
    if (typeof change === "string") return change;
    if (mode === "try" || (await updateItem(table, updateOf(key, change)))) return "erased";
  }
  throw new ContentionError(`It was changed by others ${MAX_TRIES} times in a row.`);
}

/**
 * Of a processed event, its object and its failures' messages. Of a finished row, its answers and a job's data. Of such a
 * row or a record, its forwarded metadata.
 */
export function eraseItem(table: Table, { kind, id }: Erasable, mode: Mode = "erase"): Promise<Erasure> {
  if (kind === "payment" || kind === "invoice") return erase(table, recordKey({ kind, id }), planRecord, mode);
  return kind === "events" ? erase(table, eventKey(id), planEvent, mode) : erase(table, rowKey(id), planRow, mode);
}

/** The table that a restore has replaced has these items too, until it is deleted. Gives its name if that fails. */
export async function eraseInFormerTable(table: Table, items: readonly Erasable[]): Promise<string | undefined> {
  const name = items.length > 0 ? (await readDeployment(table))?.repostedFrom : undefined;
  if (name === undefined) return undefined;
  let unreached: string | undefined;
  for (const item of items) {
    const error = await eraseItem({ ...table, name }, item, "former").then(() => undefined, errorFields);
    if (error?.errorClass === "ResourceNotFoundException") return undefined;
    if (error?.errorClass === "AccessDeniedException") return name;
    // It was replaced for being damaged, so one item that cannot be read must not keep the rest.
    if (error) unreached = name;
  }
  return unreached;
}

/** What to erase in a copy of the table, if this item has been erased. Earlier releases left no mark but the gap. */
export function erasedIn(item: Key): Erasable | undefined {
  const holder = holderIn(item);
  if (holder) {
    const { kind, id, record } = holder;
    return kind !== "subscription" && hasErasedMetadata(record) ? { kind, id } : undefined;
  }
  const { id = "", erased, body } = item as Partial<OutboxRow> & { readonly erased?: true };
  if (item.pk === rowKey(id).pk) return erased || body === ERASED_DATA ? { kind: "rows", id } : undefined;
  if (item.pk !== eventKey(id).pk) return undefined;
  const event = item as EventItem;
  const isBare = event.state === "processed" && unpacked(event).body.paidonce_object === null;
  return erased || isBare ? { kind: "events", id } : undefined;
}
