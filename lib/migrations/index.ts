import { accountWithGrants, closedLot } from "./account.js";
import { entryWithKind } from "./entry-kinds.js";
import { markedUnbooked, pinnedIfBare, withEndedTrial, withPartialCapture } from "./facts.js";
import { withGrants } from "./grants.js";
import { withHistory, withKeptWorth } from "./history.js";
import { type Migration, type OtherItems, ofRecord, type StoredItem } from "./migration.js";
import { rowWithPlans, withPlans } from "./subscription-rows.js";

/** By the format that they lead to, and then by kind, which is the first part of an item's partition key. */
const MIGRATIONS: Record<number, Record<string, Migration>> = {
  3: {
    payment: ofRecord(withPartialCapture, withGrants, markedUnbooked),
    invoice: ofRecord(pinnedIfBare, withGrants, withKeptWorth, markedUnbooked),
    subscription: ofRecord(withEndedTrial, withGrants, withHistory, withPlans),
    account: (item, others) => (item.sk === "-" ? accountWithGrants(item, others) : rowWithPlans(item)),
    entries: entryWithKind,
    lots: closedLot,
  },
};

/** The item in today's shape. It keeps its `v`, which says what the table still holds. */
export async function migrated(item: StoredItem, others: OtherItems, migrations = MIGRATIONS): Promise<StoredItem> {
  const { pk, v } = item;
  // A row of an index has no `v`, and only leads to its item.
  if (typeof v !== "number") return item;
  const [kind = ""] = `${pk}`.split("#", 1);
  let result = item;
  for (const [to, byKind] of Object.entries(migrations))
    if (v < Number(to) && byKind[kind]) result = await byKind[kind](result, others);
  return result;
}
