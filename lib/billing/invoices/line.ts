import type { Books } from "../books.js";
import { secondOfDay } from "../calendar.js";
import type { InvoiceFacts, InvoiceLine, PriceRow } from "../facts.js";
import type { Item } from "../grants/terms.js";
import { share, totalIn } from "../money.js";
import type { Terms } from "../records.js";

// What one line of a subscription's invoice sells.

/** What the invoice and the subscription say of a line's price. */
export function priceRowOf(books: Books, facts: InvoiceFacts, line: InvoiceLine): Partial<PriceRow> {
  const known = books.get("subscription", line.subscriptionId ?? facts.subscriptionId ?? "")?.facts.prices;
  const [own, other] = [facts.prices, known].map((rows) => rows?.find(({ id }) => id === line.price));
  const { interval = other?.interval, metered = other?.metered, costs = other?.costs } = own ?? {};
  return { ...other, interval, metered, costs, tiered: own?.tiered ?? other?.tiered };
}

/** A trial offer has a price of its own, which pays for the trial and not for a month. */
export function isPricedTrial({ trialOffer }: Partial<PriceRow>, { free, proration, period }: InvoiceLine): boolean {
  return (proration || !free) && (period?.start ?? Infinity) < (trialOffer?.end ?? -Infinity);
}

export function itemOf(books: Books, facts: InvoiceFacts, position: number, line: InvoiceLine, terms: Terms): Item {
  const { quantity, period, subscriptionId = facts.subscriptionId } = line;
  const cycles = books.get("subscription", subscriptionId ?? "")?.facts.cycles;
  const cycleDay = period && cycles?.find(({ id }) => id === `${secondOfDay(period.end)}`)?.day;
  const proration = line.proration ? 1 : undefined;
  const entitles = !line.recurring && !proration;
  const priceMinor = netOf(facts, line);
  return { terms, line: position, quantity, period, cycleDay, subscriptionId, entitles, priceMinor, proration };
}

/** A discount on the whole invoice may not show on its lines. Prorations are net of it already. */
function netOf({ lines = [], netMinor = Infinity }: InvoiceFacts, line: InvoiceLine): number | undefined {
  const { amountMinor, proration } = line;
  if (amountMinor === undefined || proration || amountMinor <= 0) return amountMinor;
  const ordinaryMinor = totalIn(lines.filter((line) => !line.proration && !line.free));
  const hiddenMinor = Math.min(ordinaryMinor, Math.max(0, totalIn(lines) - netMinor));
  return amountMinor - share(hiddenMinor, amountMinor, ordinaryMinor);
}
