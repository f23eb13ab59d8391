export const ENTRY_KINDS = [
  "purchase",
  "reversal",
  "correction",
  "bonus",
  "spend",
  "hold",
  "release",
  "return",
  "merge",
  "adjustment",
  "expiry",
] as const;
export type EntryKind = (typeof ENTRY_KINDS)[number];

const REVERSALS = ["refund", "refund_failed", "dispute", "dispute_won", "credit_note", "credit_note_void"];

/** A commit's entries do not store their kind, since the key and the billing rules' reason tell it. */
export function kindOf({ key, reason, kind }: { key: string; reason: string; kind?: EntryKind }): EntryKind {
  if (kind) return kind;
  if (key.startsWith("handler#") || reason === "trial") return "bonus";
  if (reason === "purchase") return "purchase";
  return REVERSALS.includes(reason) ? "reversal" : "correction";
}

export function withKind<Entry extends Parameters<typeof kindOf>[0]>(entry: Entry): Entry & { kind: EntryKind } {
  return { ...entry, kind: kindOf(entry) };
}
