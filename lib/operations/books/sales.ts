import type { Table } from "../../aws/table.js";
import type { Rules } from "../../billing/changes.js";
import { purchaseData } from "../../billing/grants/notices.js";
import { listed } from "../../billing/grants/terms.js";
import { findPurchase } from "../../billing/lookup.js";
import type { Purchase } from "../../billing/purchase.js";
import { consult } from "../../ledger/records.js";

export interface Sale {
  readonly purchase: Purchase;
  readonly data: ReturnType<typeof purchaseData>;
}

/** These purchases as they stand today. An id that has become part of another purchase leads to that one. */
export function salesOf(table: Table, rules: Rules, ids: readonly string[]): Promise<Map<string, Sale>> {
  return consult(table, (books) => {
    const sales = ids.flatMap((id): [string, Sale][] => {
      const purchase = findPurchase({ rules, books }, id);
      if (!purchase) return [];
      const data = purchaseData(purchase, purchase.grant, 0);
      // A void empties the grant, and the books must still say what was sold.
      return [[id, { purchase, data: purchase.voided ? { ...data, items: listed(purchase.items) } : data }]];
    });
    return new Map(sales);
  });
}
