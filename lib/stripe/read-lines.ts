import type * as v from "valibot";
import type { InvoiceFacts, InvoiceLine } from "../billing/facts.js";
import { compareText } from "../billing/merge.js";
import { sum } from "../billing/money.js";
import * as objects from "./objects.js";
import { type Price, periodOf, priceRows } from "./read-prices.js";

type RawLine = v.InferOutput<typeof objects.invoiceLine>;
type Origin = v.InferOutput<typeof objects.lineParent>;

/** Stripe allows 250 invoice items. A longer invoice keeps no ids, so that it fits its record. */
const MAX_LINES_NAMED = 300;

const priceIn = ({ pricing, price, plan }: RawLine): Price | undefined =>
  pricing?.price_details?.price ?? price ?? plan;
const parentOf = ({ parent }: RawLine): Origin => parent?.subscription_item_details ?? parent?.invoice_item_details;
const isProration = (line: RawLine): boolean => parentOf(line)?.proration ?? line.proration ?? false;
/** Before discounts. But a proration's amount is net of them, and that is the money which its credits follow. */
const grossOf = (line: RawLine): number => (isProration(line) ? line.amount : (line.subtotal ?? line.amount));

/** A line of an invoice or a credit note, after discounts and before tax. */
export function netOf(line: Pick<RawLine, "amount" | "discount_amounts" | "taxes" | "tax_amounts">): number {
  const { amount, discount_amounts: discounts = [], taxes = line.tax_amounts ?? [] } = line;
  const included = taxes.filter(({ tax_behavior, inclusive }) => inclusive ?? tax_behavior === "inclusive");
  return amount - sum([...discounts, ...included].map((each) => each.amount));
}

/** What tells a line from those that may be added up with it. Its JSON orders the lines, whose positions name grants. */
function kindOf(line: RawLine, price: Price, sign: InvoiceLine["sign"]): Omit<InvoiceLine, "quantity"> {
  const details = parentOf(line);
  const proration = isProration(line);
  const recurring = line.parent?.subscription_item_details !== undefined || line.type === "subscription";
  const credited = (details?.proration_details ?? line.proration_details)?.credited_items;
  return {
    price: price.id,
    proration,
    free: sign !== 1,
    recurring,
    sign,
    // Any other line's period is only the moment at which it was added.
    period: recurring || proration ? periodOf(line.period?.start, line.period?.end) : undefined,
    product: line.pricing?.price_details?.product ?? price.product,
    subscriptionId: proration ? (details?.subscription ?? line.subscription) : undefined,
    credited: credited && { invoiceId: credited.invoice, lineIds: credited.invoice_line_items.toSorted(compareText) },
  };
}

/** Lines that differ only in quantity are added up, so that an invoice of thousands still fits its record. */
export function linesOf(raw: readonly RawLine[]): Pick<InvoiceFacts, "lines" | "prices"> {
  const lines = raw.filter(priceIn);
  // A tier's units can stand on a line of zero, with the flat fee that pays for them on a line of its own.
  const itemOf = (line: RawLine): string => `${priceIn(line)?.id} ${line.period?.start}`;
  const paidItems = new Set(lines.filter((line) => !isProration(line) && grossOf(line) > 0).map(itemOf));
  const [kinds, subscribed] = [new Map<string, InvoiceLine>(), [] as Price[]];
  for (const [position, line] of lines.entries()) {
    const { id, quantity = 1 } = line;
    const price = priceIn(line) as Price;
    const isCharged = isProration(line) ? grossOf(line) > 0 : paidItems.has(itemOf(line));
    const kind = kindOf(line, price, grossOf(line) < 0 ? -1 : isCharged ? 1 : 0);
    if (kind.proration || kind.recurring) subscribed.push(price);
    // Only its quantity may tell whether a proration of zero buys time or hands it back.
    const key = JSON.stringify([kind, kind.proration && kind.sign === 0 ? [quantity, id ?? position] : []]);
    const { quantity: soFar = 0, amountMinor = 0, ids: like = [] } = kinds.get(key) ?? {};
    const ids = id === undefined || lines.length > MAX_LINES_NAMED ? undefined : [...like, id].sort(compareText);
    kinds.set(key, { ...kind, quantity: soFar + quantity, amountMinor: amountMinor + netOf(line), ids });
  }
  const prices = priceRows(subscribed)?.filter(({ interval }) => interval);
  return {
    lines: [...kinds].sort(([a], [b]) => compareText(a, b)).map(([, line]) => line),
    prices: prices?.length ? prices : undefined,
  };
}

export function readInvoiceLines(lines: readonly object[]): Pick<InvoiceFacts, "lines" | "prices"> {
  return linesOf(lines.map((line) => objects.readAs("invoice line", objects.invoiceLine, line)));
}
