import type { ItemUpdate } from "../../../aws/expression.js";
import type { Table } from "../../../aws/table.js";
import type { InvoiceFacts, PaymentFacts } from "../../../billing/facts.js";
import type { Records } from "../../../billing/records.js";
import { claimsOn, namedAccount, type Testimony } from "../../../billing/witnesses.js";
import { PREFIXES } from "../../../ledger/keys.js";
import { dataOf, type RecordData } from "../../../ledger/records.js";
import { holderIn, scanByPrefix } from "../../scan.js";

// The values of `forwardMetadata`. A payment or an invoice keeps them for its later notices, long after its events.

/** Later than any event, so that neither a late one nor a sync brings the values back. */
const ERASED = { value: {}, stamp: Number.MAX_SAFE_INTEGER };

type Sold = Pick<Records["payment"], "grant" | "linked"> & { readonly facts: PaymentFacts & InvoiceFacts };

/** Something that may hold personal data. */
export interface Chosen {
  readonly kind: "events" | "rows" | "payment" | "invoice";
  readonly id: string;
  readonly receivedAt: number;
}

interface Forwarded extends Chosen {
  readonly account?: string;
  /** The values and the customer. */
  readonly text: string;
}

/** Nothing unless the record holds some. */
export function forwardedIn(kind: string, id: string, record: unknown): Forwarded | undefined {
  if (kind !== "payment" && kind !== "invoice") return undefined;
  const { facts, grant, linked } = record as Sold;
  const testimony: Testimony = { ...facts, invoice: facts.copy ?? facts.sale };
  const values = claimsOn([testimony, { invoice: facts.sale }], "metadata").flatMap(Object.values);
  if (values.length === 0) return undefined;
  const account = grant?.account ?? namedAccount([testimony]) ?? linked;
  const text = JSON.stringify([values, facts.customer?.value]);
  return { kind, id, receivedAt: (facts.createdSeconds ?? 0) * 1000, account, text };
}

export function hasErasedMetadata(record: unknown): boolean {
  const { session, intent, copy, sale } = (record as Sold).facts;
  return [session, intent, copy, sale].some((witness) => witness?.metadata?.stamp === ERASED.stamp);
}

export async function* allForwarded(table: Table): AsyncGenerator<Forwarded> {
  for await (const page of scanByPrefix(table, PREFIXES.purchases)) {
    const holders = page.flatMap((item) => holderIn(item) ?? []);
    yield* holders.flatMap(({ kind, id, record }) => forwardedIn(kind, id, record) ?? []);
  }
}

/** The version rises, so a commit that read the values starts over. */
export function planRecord(item: { pk: string; data: RecordData; version: number }): ItemUpdate | "clean" {
  const holder = holderIn(item);
  if (!holder || !forwardedIn(holder.kind, holder.id, holder.record)) return "clean";
  const facts = holder.record.facts as Sold["facts"];
  const fields =
    holder.kind === "payment"
      ? (["session", "intent"] as const)
      : (["copy", "sale"] as const).filter((field) => facts[field]);
  const erased = Object.fromEntries(fields.map((field) => [field, { ...facts[field], metadata: ERASED }]));
  const data = dataOf({ ...holder.record, facts: { ...facts, ...erased } });
  return { set: { data }, add: { version: 1 }, when: "#version = :read", values: { ":read": item.version } };
}

/** All else in a notification is ids and amounts, so it can still be sent again. */
export function withoutMetadata(body: string): string {
  const notification = JSON.parse(body);
  if (!notification.data?.metadata) return body;
  return JSON.stringify({ ...notification, data: { ...notification.data, metadata: {} } });
}
