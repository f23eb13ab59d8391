import type { Books } from "../books.js";
import type { Reader, Rules } from "../changes.js";
import type { PaymentFacts } from "../facts.js";
import { claimsOn } from "../witnesses.js";

// When a sale's metadata is enough, and when only its line items can say what was bought.

export function hasPrices({ catalog }: Rules): boolean {
  return catalog.byPrice.size + catalog.byProduct.size > 0;
}

export function namesSku(facts: PaymentFacts): boolean {
  return claimsOn([facts], "product").length > 0;
}

/** A buyer can change quantities on a Payment Link, and Stripe can offer them more on one of our own checkouts. */
export function buyerCouldChange(books: Books, { isFromLink, sessionId, subtotalMinor }: PaymentFacts): boolean {
  if (isFromLink) return true;
  if (sessionId === undefined || subtotalMinor === undefined) return false;
  return (books.get("session", sessionId)?.facts.openedMinor ?? subtotalMinor) !== subtotalMinor;
}

/** Whether line items that have not been read could change what the sale gives. */
export function lacksLineItems({ rules, books }: Reader, facts: PaymentFacts): boolean {
  if (facts.sessionId === undefined || facts.lineItems || !hasPrices(rules)) return false;
  return !namesSku(facts) || (!facts.operator?.product && buyerCouldChange(books, facts));
}
