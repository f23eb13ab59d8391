import type { Worker } from "../apply/context.js";
import { FORMAT } from "../aws/formats.js";
import type { PaymentRecord } from "../billing/records.js";
import { catchUp } from "../ledger/catch-up.js";
import { recordKey, totalsKey } from "../ledger/keys.js";
import { addLinkRow } from "../ledger/links.js";
import { addListing } from "../ledger/purchases.js";
import { parsedData } from "../migrations/packing.js";
import { outdatedAccess } from "./access.js";
import { unbookedMoney } from "./money.js";
import type { Scan } from "./scans.js";

const CUSTOMERS = recordKey({ kind: "customer", id: "" }).pk;

/** What the sweeper reads the whole table for. */
export function scansOf(sweeper: Omit<Worker, "tableNames">): Scan[] {
  const { table, settings, now } = sweeper;
  return [
    outdatedAccess(sweeper),
    {
      // Format 1 had no rows that lead from an account to its customers. An id has no character that a key escapes.
      name: "link rows",
      prefix: CUSTOMERS,
      visit: async ({ pk, v }) => v !== FORMAT && addLinkRow(table, pk.slice(CUSTOMERS.length)),
    },
    // Formats 1 and 2 had no rows that lead from an account to its purchases.
    ...(["payment", "invoice"] as const).map((kind): Scan => {
      const prefix = recordKey({ kind, id: "" }).pk;
      const visit: Scan["visit"] = async ({ pk, data }) =>
        parsedData<PaymentRecord>(data).listed ?? addListing(table, settings, kind, pk.slice(prefix.length));
      return { name: `${kind} rows`, prefix, visit };
    }),
    ...unbookedMoney(table, settings),
    {
      // An account's lots become grants at its next write. Until then, each read would have to split them again.
      name: "grants",
      prefix: totalsKey("").pk,
      visit: async ({ opening, account }) => opening !== undefined && catchUp(table, account as string, now()),
    },
  ];
}
