import type { Key } from "../../../aws/keys.js";
import type { PaymentRecord, SubscriptionRecord } from "../../../billing/records.js";
import type { MetadataKeys } from "../../../config/types.js";
import { type EventItem, eventKey, unpacked } from "../../../inbox/event-item.js";
import { PREFIXES, recordKey } from "../../../ledger/keys.js";
import { type OutboxRow, rowKey } from "../../../outbox/rows.js";
import { labelsOf } from "../../../stripe/subject.js";
import { idsIn } from "../../inspect/trail/related.js";
import { holderIn } from "../../scan.js";
import { buyerIn } from "./clues.js";
import { type Chosen, forwardedIn } from "./metadata.js";

const SUBSCRIPTIONS = recordKey({ kind: "subscription", id: "" }).pk;
export const TRACED_PREFIXES = [eventKey("").pk, rowKey("").pk, SUBSCRIPTIONS, ...PREFIXES.purchases];

/** What a stored item says of whose it is. */
export interface Trace {
  /** Absent if it holds nothing to erase. */
  readonly item?: Chosen;
  /** Of its purchase, or else of its Stripe object. */
  readonly ids: readonly string[];
  /** Where an address or a customer may be. */
  readonly text: string;
  /** The account that it names. Its purchase may have moved since. */
  readonly named?: string;
  readonly buyer: readonly string[];
  /** Of an outbox row. */
  readonly row?: Pick<OutboxRow, "key" | "eventId">;
}

/** Nothing for the kinds of item that hold no personal data. */
export function traceOf(stored: Key & { readonly id?: string }, keys: MetadataKeys): Trace | undefined {
  const holder = holderIn(stored);
  if (holder) {
    const { facts, grant, listed, linked, access } = holder.record as PaymentRecord & Partial<SubscriptionRecord>;
    const item = forwardedIn(holder.kind, holder.id, holder.record);
    const named = linked ?? grant?.account ?? listed?.account ?? access?.account ?? item?.account;
    return { item, ids: [holder.id], text: item?.text ?? `${facts.customer?.value}`, named, buyer: [] };
  }
  const { id = "", receivedAt } = stored as EventItem | OutboxRow;
  if (stored.pk === eventKey(id).pk) {
    const event = stored as EventItem;
    const envelope = unpacked(event);
    const [text, buyer] = [JSON.stringify([envelope.body, event.failures]), buyerIn(envelope.object)];
    const named = event.account ?? labelsOf(envelope, keys).account;
    return { item: { kind: "events", id, receivedAt }, ids: idsIn(event), text, named, buyer };
  }
  if (stored.pk !== rowKey(id).pk) return undefined;
  const row = stored as OutboxRow;
  const [ids, text] = [row.objectId ? [row.objectId] : [], JSON.stringify([row.objectId, row.body, row.attempts])];
  return { item: { kind: "rows", id, receivedAt }, ids, text, buyer: [], row };
}
