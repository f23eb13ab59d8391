import type { PaymentRecord } from "../billing/records.js";
import { type Migration, ofRecord } from "./migration.js";

/** Formats 1 and 2 had no entries of money. The sweeper writes them, or else the next commit that meets this mark. */
export const unbookedMoney: Migration = {
  to: 3,
  kinds: ["payment", "invoice"],
  migrate: ofRecord((record: PaymentRecord) => (record.facts.paid ? { ...record, isUnbooked: true } : record)),
};
