import type { Table } from "../../aws/table.js";
import type { BalanceRecord } from "../../billing/balance/records.js";
import { loadRecords } from "../../ledger/records.js";
import { unbackedIds } from "../../ledger/unbacked.js";
import { firstOf } from "../bulk.js";
import { moneyText } from "../money-text.js";
import { counted, iso } from "../phrases.js";
import type { Concern } from "./causes.js";

const MAX_LISTED = 100;

interface Unbacked {
  readonly balances: { customer: string; currency: string; amountMinor: number; asOf: string }[];
  readonly complete: boolean;
}

/** Newest first, each as of the latest that Stripe has told of it. `complete` is false if there are more than these. */
export async function readUnbacked(table: Table, nowMs: number): Promise<Unbacked> {
  const [ids, more] = await firstOf(unbackedIds(table, nowMs), MAX_LISTED);
  const wanted = ids.map((id) => ({ kind: "balance", id }) as const);
  const records = await loadRecords(table, wanted);
  const balances = [...records.values()].flatMap(({ record }) => {
    const { customer, currency, unbacked } = record as BalanceRecord;
    return unbacked
      ? { customer, currency, amountMinor: unbacked.amountMinor, asOf: iso(unbacked.atSeconds * 1000) }
      : [];
  });
  return { balances, complete: !more };
}

export function concernOfUnbacked({ balances, complete }: Unbacked): Concern[] {
  if (balances.length === 0) return [];
  const title = `${complete ? "" : "Over "}${counted(balances.length, "customer has", "customers have")} an unbacked balance`;
  const amounts = balances.map((each) => `${each.customer}: ${moneyText(each.amountMinor, each.currency)}`);
  const remedy = [
    "No money backs these amounts, so what they pay for gives no credits.",
    "Settle any open invoice or dispute of the customer's. Then take what is left off their balance in Stripe.",
    "A customer stays listed until their next invoice shows that.",
  ];
  return [{ tone: "warn", title, remedy: remedy.join(" "), message: amounts.join(", "), steps: [] }];
}
