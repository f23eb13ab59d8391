import type { Table } from "../../../aws/table.js";
import { type EventItem, unpacked } from "../../../inbox/event-item.js";
import { type EventFilter, searchEvents } from "../search.js";

// A dead event has left no record, and no index leads from an account or an address to an event. So the events most
// likely to matter are read, and asked whom they mention.

export const MAX_SEARCHED = 2000;
const MAX_MENTIONS = 50;
const UNSETTLED = ["received", "processing", "retrying", "waiting", "dead"] as const;
const REFERENCES = ["client_reference_id", "customer", "payment_intent", "charge", "subscription", "invoice"];

type Fields = Readonly<Record<string, unknown>> | null | undefined;

const texts = (values: readonly unknown[]): string[] =>
  values.flatMap((value) => (typeof value === "string" && value.trim()) || []);

function addressesIn(object: Fields): string[] {
  const details = [object?.customer_details, object?.billing_details] as Fields[];
  return texts([...details.map((each) => each?.email), object?.customer_email, object?.receipt_email]);
}

/** The names of the metadata keys are a setting, so any value may be an id. A quantity of 3 is not the account 3. */
function labelsIn(holder: Fields): unknown[] {
  return Object.entries(holder?.metadata ?? {}).flatMap(([key, value]) => (/quantity|qty/i.test(key) ? [] : [value]));
}

/** The ids and the addresses in an event. Its metadata counts only until its account is known. */
export function namesIn(event: EventItem): string[] {
  const object: Fields = unpacked(event).object;
  const details = (object?.parent as Fields)?.subscription_details as Fields;
  return texts([
    ...[event.account, event.orderId, details?.subscription, ...REFERENCES.map((field) => object?.[field])],
    ...(event.account === undefined ? [object, details].flatMap(labelsIn) : []),
    ...addressesIn(object).map((address) => address.toLowerCase()),
  ]);
}

interface Payer {
  readonly address?: string;
  readonly customer?: string;
  readonly account?: string;
  readonly currency?: string;
  readonly amountMinor?: number;
}

/** Who has paid how much, as far as an event says. No record keeps an address. */
export function payerIn(event: EventItem, accountKey = ""): Payer {
  const object: Fields = unpacked(event).object;
  const [address] = addressesIn(object);
  const [[customer], [currency]] = [texts([object?.customer]), texts([object?.currency])];
  const isComplete = object?.payment_status === "paid" || object?.payment_status === "no_payment_required";
  const amount = isComplete ? object?.amount_total : (object?.amount_received ?? object?.amount_paid);
  const [account] = texts([(object?.metadata as Fields)?.[accountKey]]);
  const amountMinor = Number.isSafeInteger(amount) ? Number(amount) : undefined;
  return { address, customer, account, currency, amountMinor };
}

/** Among the unfinished events, and so many of the processed ones. What a limit leaves out is added to `gaps`. */
export async function mentionsOf(
  table: Table,
  names: ReadonlySet<string>,
  mostProcessed: number,
  gaps: Set<string>,
): Promise<EventItem[]> {
  const among = async (which: string, filter: EventFilter, most: number): Promise<EventItem[]> => {
    const events: EventItem[] = [];
    let read = 0;
    for await (const event of most > 0 ? searchEvents(table, filter) : []) {
      if (++read > most || events.length === MAX_MENTIONS) {
        gaps.add(`Not all ${which} events were searched for it. A payment's own id finds the rest.`);
        break;
      }
      if (namesIn(event).some((name) => names.has(name))) events.push(event);
    }
    return events;
  };
  const searches = [
    among("unfinished", { states: UNSETTLED }, MAX_SEARCHED),
    among("unmatched", { states: ["unmatched"] }, mostProcessed),
    among("latest", {}, mostProcessed),
  ];
  return (await Promise.all(searches)).flat();
}
