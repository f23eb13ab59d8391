import type { Reader } from "../changes.js";
import type { PaymentFacts } from "../facts.js";
import { same } from "../merge.js";
import { isSettled, unpaidStatus } from "../purchase.js";
import type { PaymentRecord, WaitingFor } from "../records.js";
import { claimsOn } from "../witnesses.js";
import type { Sales } from "./order.js";

// A plain order is a payment that names an order and no product. It gives nothing, and the app is told of it.

const orderOf = (facts: PaymentFacts): unknown => claimsOn([facts], "order")[0];
const boughtIn = (facts: PaymentFacts): unknown => [facts.sessionId, claimsOn([facts], "product")[0]];

/** It had ended, and was no purchase then. Whatever handled it must not see it again, unless a person asks. */
function wasPassedOver(stored: PaymentRecord | undefined, facts: PaymentFacts): boolean {
  if (!stored || stored.grant || !same(orderOf(stored.facts), orderOf(facts))) return false;
  return facts.paid ? isSettled(stored, true) : unpaidStatus(stored.facts) === "failed" && !stored.failureAnnounced;
}

/** Whether the payments of an order are a plain one, given what they name under today's catalog. */
export function isPlainOrder(
  { rules, books, requests }: Reader,
  sales: Sales,
  named: { readonly items: readonly unknown[]; readonly lacks?: WaitingFor },
): boolean {
  const isReopened = sales.some(({ id }) => requests?.reopened.has(id));
  const all = sales.map(({ id, record }) => ({ stored: books.stored("payment", id), facts: record.facts }));
  const wasPlain = all.some(({ stored }) => stored?.grant?.plainOrderId !== undefined);
  // Only news of what was bought changes that. An edit of the configuration does not.
  const isNews = all.some(({ stored, facts }) => !same(boughtIn(stored?.facts ?? {}), boughtIn(facts)));
  if (wasPlain && !isNews && !isReopened) return true;
  // With no catalog, a `sku` is the shop's own word.
  if (named.items.length > 0 || (named.lacks && rules.catalog.bySku.size > 0)) return false;
  return (
    wasPlain || (rules.plainOrders && (isReopened || !all.some(({ stored, facts }) => wasPassedOver(stored, facts))))
  );
}
