import type { VNode } from "preact";
import { purchaseLink } from "../../links.js";
import type { Sales } from "../../views/trail.js";
import { Id, shown } from "./basics.js";
import { type Column, TableCard, tableOf } from "./table.js";

export type Purchase = Sales["purchases"][number];

const ofFact = (name: string): Column<Purchase> => ({ name, cell: ({ facts }) => shown(facts[name] || "") });

/** `hasOlder` if there are more purchases than these. */
export function SalesTables({ plans, purchases, hasOlder }: Sales & { hasOlder?: boolean }): VNode {
  const columns: Column<Purchase>[] = [
    { name: "Purchase", cell: ({ purchaseId }) => <Id id={purchaseId} to={purchaseLink} /> },
    ofFact("Paid"),
    ...(new Set(purchases.map(({ account }) => account)).size > 1 ? [ofFact("Account")] : []),
    { name: "Bought", cell: ({ facts, orderId }) => shown(facts.Bought || (orderId ? `The order ${orderId}` : "")) },
    ofFact("Status"),
    { ...ofFact("Amount"), kind: "number" },
  ];
  const foot = hasOlder && "Search for an older one by its id, or follow its entry.";
  return (
    <>
      <TableCard label="Subscriptions" {...tableOf(plans)} />
      <TableCard label="Purchases" columns={columns} items={purchases.toReversed()} foot={foot} />
    </>
  );
}
