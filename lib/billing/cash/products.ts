import type { Reader } from "../changes.js";
import { entryOf } from "../grants/terms.js";
import { distinct } from "../merge.js";
import { share, sum, totalIn } from "../money.js";
import type { Purchase } from "../purchase.js";
import type { InvoiceRecord } from "../records.js";
import type { ProductShare } from "./booked.js";

// Which products a purchase's money is for. Tax, shipping and what the balance paid are shared as the lines are.

interface Line {
  readonly sku?: string;
  readonly amountMinor?: number;
}

/** In proportion to the weights, and to the minor unit: the parts add up to the amount. */
export function split(amountMinor: number, weights: readonly number[]): number[] {
  const whole = sum(weights);
  let soFar = 0;
  return weights.map((weight) => {
    soFar += weight;
    return share(amountMinor, soFar, whole) - share(amountMinor, soFar - weight, whole);
  });
}

/** A product that is handed back more than it is billed has no share, so an upgrade's money is the new plan's. */
function sharesOf(lines: readonly Line[]): ProductShare[] {
  const skus = distinct(lines.flatMap(({ sku }) => sku ?? []));
  const shares = [...skus, undefined].flatMap((sku): ProductShare[] => {
    const weight = totalIn(lines.filter((line) => line.sku === sku));
    return weight > 0 ? [[sku === undefined ? [] : [sku], weight]] : [];
  });
  if (lines.some(({ amountMinor }) => amountMinor === undefined)) return [[skus, 1]];
  return shares.length > 1 ? shares : [[shares[0]?.[0] ?? skus, 1]];
}

/** A `sku` in the metadata stands for all that no line in the catalog explains. */
export function productsOfSale({ books }: Reader, { items, paymentIds, holder }: Purchase): ProductShare[] {
  const named = items.find(({ line }) => line === undefined)?.terms.sku;
  const matched = items.flatMap(({ line, terms, priceMinor }) =>
    line === undefined ? [] : { sku: terms.sku, amountMinor: priceMinor },
  );
  const listed = [...paymentIds, holder.id].map((id) => books.peek("payment", id)?.facts.lineItems).find(Boolean) ?? [];
  const restMinor = sum(listed.map(({ netMinor = 0 }) => netMinor)) - totalIn(matched);
  return sharesOf([...matched, { sku: named, amountMinor: restMinor }]);
}

/** From 0 to 1. */
export function unnamedIn(shares: readonly ProductShare[]): number {
  return (shares.find(([skus]) => skus.length === 0)?.[1] ?? 0) / sum(shares.map(([, weight]) => weight));
}

export function productsOfInvoice(
  { rules }: Reader,
  { items, terms = [], grant }: Purchase,
  { facts, booked }: InvoiceRecord,
): ProductShare[] {
  const named = items.find(({ terms: { price } }) => price === undefined)?.terms.sku;
  if (facts.subscriptionId === undefined) return sharesOf([{ sku: named }]);
  const fixed = [...terms, ...(grant?.terms ?? [])];
  const lines = (facts.lines ?? []).flatMap((line): Line | [] => {
    // Earlier releases kept only the sign of an amount.
    if (line.amountMinor === undefined && (line.free || (line.sign ?? (line.proration ? 0 : 1)) <= 0)) return [];
    const sku = (fixed.find(({ price }) => price === line.price) ?? entryOf(rules.catalog, line))?.sku;
    return { sku: facts.standsAlone && !line.proration ? named : sku, amountMinor: line.amountMinor };
  });
  const shares = sharesOf(lines);
  // A line that granted nothing has no fixed terms, and must keep its product when that leaves the catalog.
  return booked && unnamedIn(booked.products) < unnamedIn(shares) ? [...booked.products] : shares;
}
