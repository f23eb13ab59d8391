import type { Books } from "../books.js";
import { grantTermsOf } from "../grants/given.js";
import type { Stock } from "../grants/take.js";
import { sum } from "../money.js";
import type { Award, Credit, InvoiceRow } from "../records.js";
import { compareMoments, invoicesSince, type Moment, takersOf } from "./history.js";

// What a subscription's grants had left at one moment, by what its other invoices have stored. Each invoice is settled
// only on what came before it, so settling them again comes to an end, and to the same end in any order.

/** How far an excess moves on. Stripe's longest interval is three years. */
const REACH_SECONDS = 3 * 366 * 86_400;
const REACH_INVOICES = 100;

function creditsOf(books: Books, invoiceId: string): Credit[] {
  const { account, credits = [] } = books.peek("invoice", invoiceId)?.grant ?? {};
  return account === undefined
    ? []
    : credits.map((credit) => ({ ...credit, of: credit.of ?? { purchaseId: invoiceId, account } }));
}

/** By grant: what the invoices other than the moment's own had put into the grants of these, less what they had taken. */
export function heldAt(
  books: Books,
  subscriptionId: string,
  givers: readonly InvoiceRow[],
  moment: Moment,
): Map<string, number> {
  const held = new Map<string, number>();
  const rows = new Map([...takersOf(books, subscriptionId, givers), ...givers].map((row) => [row.id, row]));
  for (const row of rows.values()) {
    if (row.id === moment.id || compareMoments(row, moment) > 0) continue;
    for (const { id, granted, takenBack, lost = [] } of creditsOf(books, row.id)) {
      const later = lost.filter(([at]) => compareMoments({ id: row.id, at, isLoss: true }, moment) > 0);
      held.set(id, (held.get(id) ?? 0) + granted - takenBack + sum(later.map(([, amount]) => amount)));
    }
  }
  return held;
}

/** The grants that these invoices gave, latest first. */
export function stocksOf(books: Books, subscriptionId: string, givers: readonly InvoiceRow[], moment: Moment): Stock[] {
  const others = givers.filter((row) => row.id !== moment.id && compareMoments(row, moment) < 0).sort(compareMoments);
  const held = heldAt(books, subscriptionId, others, moment);
  return others
    .flatMap(({ id }) => creditsOf(books, id).filter(({ of }) => of?.purchaseId === id))
    .map((credit) => ({ credit, left: held.get(credit.id) ?? 0 }))
    .reverse();
}

export function latestStocks(books: Books, subscriptionId: string, moment: Moment): Stock[] {
  const rows = invoicesSince(books, subscriptionId, moment.at - REACH_SECONDS).filter(
    (row) => row.end >= moment.at - REACH_SECONDS && compareMoments(row, moment) < 0,
  );
  return stocksOf(books, subscriptionId, rows.slice(-REACH_INVOICES), moment);
}

/** Another invoice's grant may have got new terms since this one took from it. */
export function withTermsNow(books: Books, id: string, award: Award): Award {
  const credits = award.credits.map((credit) => {
    const { of } = credit;
    const given = of && of.purchaseId !== id ? creditsOf(books, of.purchaseId) : [];
    const now = given.find((each) => each.id === credit.id && each.of?.account === of?.account);
    return now ? { ...credit, ...grantTermsOf(now) } : credit;
  });
  return { ...award, credits };
}
