import type { Table } from "../aws/table.js";
import type { Rules } from "../billing/changes.js";
import { recordKey } from "../ledger/keys.js";
import { isUnbooked, openBooks } from "../ledger/money.js";
import { parsedData } from "../migrations/packing.js";
import type { Scan } from "./scans.js";

const KINDS = ["payment", "invoice"] as const;

const nameFor = (kind: string): string => `${kind} money`;

export const MONEY_SCANS = KINDS.map(nameFor);

/** Gives the payments and invoices of formats 1 and 2 their entries of money. */
export function unbookedMoney(table: Table, rules: Rules): Scan[] {
  return KINDS.map((kind): Scan => {
    const prefix = recordKey({ kind, id: "" }).pk;
    const visit: Scan["visit"] = async ({ pk, data }) =>
      isUnbooked({ record: parsedData(data) }) && openBooks(table, rules, { kind, id: pk.slice(prefix.length) });
    return { name: nameFor(kind), prefix, visit };
  });
}
