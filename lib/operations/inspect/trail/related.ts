import type { Table } from "../../../aws/table.js";
import { Books, type Loaded } from "../../../billing/books.js";
import { type Kind, nameOf, type RecordId, type Versioned } from "../../../billing/records.js";
import { type EventItem, unpacked } from "../../../inbox/event-item.js";
import { loadUntilComplete } from "../../../ledger/records.js";
import type { ObjectKind } from "../../../stripe/facts.js";
import { subjectOf } from "../../../stripe/subject.js";

// From any id to the records and the Stripe objects of the same purchase.

const KINDS: readonly Kind[] = ["session", "payment", "invoice", "subscription", "order"];
/** Of a subscription that is asked for by its own id. */
const MAX_INVOICES = 12;

/** The event's object and, for a Charge, a refund or a dispute, its payment. */
export function idsIn(event: EventItem): string[] {
  const envelope = unpacked(event);
  const { object: kind, id } = envelope.object ?? {};
  // An invoice's subject is its subscription, which would bring in every other month.
  const subject = kind === "invoice" && typeof id === "string" ? id : subjectOf(envelope);
  return [...new Set([event.objectId, subject === event.id ? undefined : subject, event.orderId])].flatMap(
    (each) => each ?? [],
  );
}

function linksOf(books: Books, { kind, id }: RecordId): RecordId[] {
  const as = (kind: Kind, ...ids: (string | null | undefined)[]): RecordId[] =>
    ids.flatMap((id) => (id ? [{ kind, id }] : []));
  const idsOf = (list: readonly { readonly id: string }[] = []): string[] => list.map((each) => each.id);
  switch (kind) {
    case "session": {
      const { paymentId, invoiceId, subscriptionId, order } = books.get(kind, id)?.facts ?? {};
      const ofSignup = [...as("invoice", invoiceId), ...as("subscription", subscriptionId)];
      return [...as("payment", paymentId), ...ofSignup, ...as("order", order?.value)];
    }
    case "payment": {
      const { facts, orderId } = books.get(kind, id) ?? {};
      return [...as("session", facts?.sessionId), ...as("order", orderId), ...as("invoice", ...idsOf(facts?.invoices))];
    }
    case "invoice": {
      const { facts, paymentIds = [] } = books.get(kind, id) ?? {};
      return [...as("payment", ...paymentIds), ...as("subscription", facts?.subscriptionId)];
    }
    case "order": {
      const { paidIds = [], attempts, signups } = books.get(kind, id) ?? {};
      return [...as("payment", ...paidIds, ...idsOf(attempts)), ...as("session", ...idsOf(signups))];
    }
    default:
      return [];
  }
}

function latestInvoices(books: Books, subscriptionId: string, most: number): RecordId[] {
  const invoices: RecordId[] = [];
  let id = books.get("subscription", subscriptionId)?.lastInvoiceId;
  for (; id && invoices.length < most; id = books.get("invoice", id)?.previousId ?? undefined) {
    invoices.push({ kind: "invoice", id });
  }
  return invoices;
}

export function objectsOf(books: Books, { kind, id }: RecordId): string[] {
  if (kind === "order") return [];
  const { chargeId, refunds = [], disputes = [] } = (kind === "payment" && books.get(kind, id)?.facts) || {};
  return [id, ...(chargeId ? [chargeId] : []), ...[...refunds, ...disputes].map((reversal) => reversal.id)];
}

/** The records that exist, and every id under which the object index may list something of theirs. */
export async function relatedTo(
  table: Table,
  ids: readonly string[],
  mostInvoices = MAX_INVOICES,
): Promise<{ records: Loaded; objectIds: Set<string> }> {
  const start = [...new Set(ids)].flatMap((id) => KINDS.map((kind) => ({ kind, id })));
  const [{ books, reached }, loaded] = await loadUntilComplete(table, (loaded) => {
    const books = new Books(loaded);
    const invoices = ids.flatMap((id) => latestInvoices(books, id, mostInvoices));
    const reached = new Map<string, RecordId>([...start, ...invoices].map((each) => [nameOf(each), each]));
    for (const each of reached.values()) for (const link of linksOf(books, each)) reached.set(nameOf(link), link);
    return { books, reached, missing: [...reached].flatMap(([name, each]) => (loaded.has(name) ? [] : each)) };
  });
  const records = new Map([...loaded].filter(([name, { record }]) => record && reached.has(name)));
  return { records, objectIds: new Set([...ids, ...[...reached.values()].flatMap((each) => objectsOf(books, each))]) };
}

export function idsOfKind(records: Loaded, ...kinds: readonly Kind[]): string[] {
  return [...records.values()].flatMap(({ kind, id }: Versioned) => (kinds.includes(kind) ? id : []));
}

/** A payment that is no card's has `py_` for its Charge, and `pyr_` for its refund. */
const PREFIXES = new Map<string, ObjectKind>([
  ["cs", "checkout.session"],
  ["pi", "payment_intent"],
  ["ch", "charge"],
  ["py", "charge"],
  ["re", "refund"],
  ["pyr", "refund"],
  ["dp", "dispute"],
  ["du", "dispute"],
  ["in", "invoice"],
  ["cn", "credit_note"],
  ["inpay", "invoice_payment"],
  ["sub", "subscription"],
]);

export const KNOWN_PREFIXES = [...PREFIXES.keys()].map((prefix) => `${prefix}_`).join(", ");

export function kindOf(id: string): ObjectKind | undefined {
  return PREFIXES.get(/^([a-z]+)_\w{1,250}$/.exec(id)?.[1] ?? "");
}
