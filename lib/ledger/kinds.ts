import type { Key } from "../aws/keys.js";
import { getItems, type Table } from "../aws/table.js";
import { usedKeyAt } from "./keys.js";

export type EntryKind =
  "purchase" | "reversal" | "correction" | "bonus" | "spend" | "hold" | "release" | "adjustment" | "expiry";

interface Classifiable {
  readonly key: string;
  readonly amount: number;
  readonly reason: string;
  readonly kind?: EntryKind;
}

/** By the reasons of the billing rules. Any other is a correction. */
const BILLING_KINDS = new Map<string, EntryKind>([
  ["purchase", "purchase"],
  ["trial", "bonus"],
  ...["refund", "refund_failed", "dispute", "dispute_won", "credit_note", "credit_note_void"].map(
    (reason): [string, EntryKind] => [reason, "reversal"],
  ),
]);

/** Nothing for what the first release took off at a request: the caller chose that reason, so it tells nothing. */
export function kindOf({ kind, key, amount, reason }: Classifiable): EntryKind | undefined {
  if (kind) return kind;
  if (key.startsWith("purchase#")) return BILLING_KINDS.get(reason) ?? "correction";
  if (key.startsWith("handler#")) return "bonus";
  return amount > 0 ? "adjustment" : undefined;
}

/** Where an entry does not tell its kind, the request that is kept with its key does. */
export async function withKinds<Entry extends Classifiable>(
  table: Table,
  entries: readonly Entry[],
): Promise<(Entry & { readonly kind: EntryKind })[]> {
  const unknown = new Set(entries.filter((entry) => !kindOf(entry)).map(({ key }) => key));
  const claims = await getItems<Key & { request?: { kind: string } }>(table, [...unknown].map(usedKeyAt));
  const adjusted = new Set(claims.filter(({ request }) => request?.kind === "adjust").map(({ pk }) => pk));
  return entries.map((entry) => ({
    ...entry,
    kind: kindOf(entry) ?? (adjusted.has(usedKeyAt(entry.key).pk) ? "adjustment" : "spend"),
  }));
}
