import { accountGrants, closedLots } from "./account.js";
import { entryKinds } from "./entry-kinds.js";
import { bareInvoices, endedTrials, partialCaptures } from "./facts.js";
import { grants } from "./grants.js";
import { invoiceTime, subscriptionHistory } from "./history.js";
import type { Migration, OtherItems, StoredItem } from "./migration.js";
import { unbookedMoney } from "./money.js";
import { subscriptionPlans, subscriptionRows } from "./subscription-rows.js";

/** In the order in which they run. */
const MIGRATIONS: readonly Migration[] = [
  partialCaptures,
  bareInvoices,
  endedTrials,
  grants,
  invoiceTime,
  unbookedMoney,
  subscriptionHistory,
  subscriptionRows,
  subscriptionPlans,
  entryKinds,
  accountGrants,
  closedLots,
];

/** The item in today's shape. It keeps its `v`, which says what the table still holds. */
export async function migrated(item: StoredItem, others: OtherItems, migrations = MIGRATIONS): Promise<StoredItem> {
  const { pk, v } = item;
  // A row of an index has no `v`, and only leads to its item.
  if (typeof v !== "number") return item;
  const [kind = ""] = `${pk}`.split("#", 1);
  let result = item;
  for (const { to, kinds, migrate } of migrations) {
    if (v < to && kinds.includes(kind)) result = await migrate(result, others);
  }
  return result;
}
