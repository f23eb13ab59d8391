import type { Cause } from "../billing/changes.js";
import type { Movement } from "../credits/wallet.js";
import type { StoredEntry } from "../ledger/entries.js";
import { KIND_NAMES } from "./choices.js";

// What an entry was for, in words. The console's pages load this file too.

const REASONS: Readonly<Record<Cause | Movement["cause"] | "trial", string>> = {
  trial: "Given with a trial",
  free_plan: "Given by the free plan",
  month: "A paid month began",
  refund: "Refunded",
  refund_failed: "Given back, since the refund failed",
  dispute: "Disputed",
  dispute_won: "Given back, since the dispute was won",
  credit_note: "Taken back by a credit note",
  credit_note_void: "Given back, since the credit note was voided",
  correction: "Corrected",
  void: "Voided",
  unvoid: "Restored after a void",
  reprice: "Repriced",
  expiry: "Expired",
  expiry_undone: "No longer counted as expired",
  capture: "Spent from a hold",
  release: "Back from a hold",
  timeout: "Back from a hold that timed out",
};

const WORDS = new Map(Object.entries(REASONS));

/** A reason that the app, a handler or an operator gave is left as it was typed, even if it spells one of our codes. */
export function reasonText({ key, kind, reason, holdId, amount }: Omit<StoredEntry, "sk">): string {
  if (kind === "purchase" && amount < 0) return "Unused time handed back";
  const isCapture = holdId !== undefined && kind === "spend" && reason === "capture";
  const isTyped = key.startsWith("handler#") || ["spend", "hold", "return", "adjustment"].includes(kind);
  const own = isTyped && !isCapture ? undefined : WORDS.get(reason);
  return own ?? (reason === kind ? KIND_NAMES[kind] : `${KIND_NAMES[kind]}: ${reason}`);
}
