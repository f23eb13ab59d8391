import type { OtherItems, StoredItem } from "./migration.js";

/** Format 1 did not say whether a request's entry is a spend or an adjustment. The request, kept with its key, does. */
export async function entryWithKind(entry: StoredItem, others: OtherItems): Promise<StoredItem> {
  const { key, kind, amount } = entry as { key?: string; kind?: string; amount: number };
  if (kind || !key?.startsWith("request#")) return entry;
  const used = amount > 0 ? undefined : ((await others.one("key", key)) as { request?: { kind: string } } | undefined);
  return { ...entry, kind: amount > 0 || used?.request?.kind === "adjust" ? "adjustment" : "spend" };
}
