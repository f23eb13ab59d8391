import { getItem, type Table } from "../aws/table.js";
import { transact } from "../aws/transaction.js";
import { same } from "../billing/merge.js";
import { totalsWrites, withdrawalWrite } from "./accounts.js";
import { claimKey, entryWrite, type LedgerEntry } from "./entries.js";
import { requestKey, totalsKey, usedKeyAt } from "./keys.js";

/** An entry that the app or an operator asks for. A spend's amount is negative, and only a spend can be refused. */
export interface EntryRequest extends Pick<LedgerEntry, "account" | "unit" | "amount" | "reason"> {
  readonly kind: "spend" | "adjust";
  readonly idempotencyKey: string;
}

export type RequestResult =
  | {
      readonly outcome: "posted" | "not_enough";
      readonly entry: LedgerEntry;
      readonly createdAt: number;
      readonly repeat: boolean;
    }
  | { readonly outcome: "key_reused" };

interface FirstAnswer {
  readonly usedAt: number;
  readonly request: unknown;
  readonly outcome: "posted" | "not_enough";
}

/** The key keeps the first answer, a refusal included, and is written in the same transaction as the entry. */
export async function postRequest(table: Table, asked: EntryRequest, now: number): Promise<RequestResult> {
  const { kind, idempotencyKey, account, unit, amount, reason } = asked;
  const entry = { key: requestKey(account, idempotencyKey), account, unit, amount, reason };
  const request = { kind, unit, amount, reason };
  const totals = kind === "spend" ? [withdrawalWrite(entry)] : totalsWrites([entry], []);

  const refused = await transact(table, [
    claimKey(entry.key, now, { request, outcome: "posted" }),
    entryWrite(entry, now, 0),
    ...totals,
  ]);
  if (refused.length === 0) return { outcome: "posted", entry, createdAt: now, repeat: false };
  if (refused.every((guard) => guard.kind === "funds")) {
    // Throws if it was the item's format that refused the spend. That must not be kept as the answer.
    await getItem(table, totalsKey(account));
    const taken = await transact(table, [claimKey(entry.key, now, { request, outcome: "not_enough" })]);
    if (taken.length === 0) return { outcome: "not_enough", entry, createdAt: now, repeat: false };
  }

  const first = await getItem<FirstAnswer>(table, usedKeyAt(entry.key));
  if (!first || !same(first.request, request)) return { outcome: "key_reused" };
  return { outcome: first.outcome, entry, createdAt: first.usedAt, repeat: true };
}
