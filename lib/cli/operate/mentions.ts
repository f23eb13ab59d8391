import type { Table } from "../../aws/table.js";
import { type EventItem, unpacked } from "../../inbox/event-item.js";
import { type EventFilter, searchEvents } from "../../operations/search.js";

// A dead event has left no record, and no index leads from an account or an address to an event. So the events most
// likely to matter are read, and asked whom they mention.

const REFERENCES = ["client_reference_id", "customer", "payment_intent", "charge", "subscription", "invoice"];

type Fields = Readonly<Record<string, unknown>> | null | undefined;

/** The names of the metadata keys are a setting, so any value may be an id. A quantity of 3 is not the account 3. */
function labelsIn(holder: Fields): unknown[] {
  return Object.entries(holder?.metadata ?? {}).flatMap(([key, value]) => (/quantity|qty/i.test(key) ? [] : [value]));
}

/** The ids and the addresses in an event. Its metadata counts only until its account is known. */
function namesIn(event: EventItem): string[] {
  const object: Fields = unpacked(event).object;
  const details = (object?.parent as Fields)?.subscription_details as Fields;
  const addresses = [(object?.customer_details as Fields)?.email, object?.customer_email, object?.receipt_email];
  return [
    ...[event.account, event.orderId, details?.subscription, ...REFERENCES.map((field) => object?.[field])],
    ...(event.account === undefined ? [object, details].flatMap(labelsIn) : []),
    ...addresses.map((address) => typeof address === "string" && address.toLowerCase()),
  ].flatMap((name) => (typeof name === "string" ? name.trim() : []));
}

export interface Mentions {
  readonly events: EventItem[];
  /** False if the search stopped at one of its limits. */
  readonly complete: boolean;
}

export interface MentionLimits {
  readonly mostRead: number;
  readonly mostFound: number;
}

export async function mentionsOf(
  table: Table,
  names: ReadonlySet<string>,
  filter: EventFilter,
  { mostRead, mostFound }: MentionLimits,
): Promise<Mentions> {
  const events: EventItem[] = [];
  let read = 0;
  for await (const event of searchEvents(table, filter)) {
    if (++read > mostRead || events.length === mostFound) return { events, complete: false };
    if (namesIn(event).some((name) => names.has(name))) events.push(event);
  }
  return { events, complete: true };
}
