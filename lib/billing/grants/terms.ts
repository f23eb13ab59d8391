import { MAX_AMOUNT } from "../../config/limits.js";
import type { Catalog, CatalogEntry } from "../../config/types.js";
import type { Period } from "../calendar.js";
import type { Reader, Rules } from "../changes.js";
import type { PriceLine } from "../facts.js";
import { distinct } from "../merge.js";
import type { Award, Credit, Terms, WaitingFor } from "../records.js";
import { byUnit } from "./given.js";

// From a `sku` or a price to what it grants.

export interface Item {
  readonly terms: Terms;
  readonly quantity: number;
  /** Its position among the purchase's lines, which names its grants. Absent: the first. */
  readonly line?: number;
  /** After discounts and before tax, if that is known. */
  readonly priceMinor?: number;
  /** False for a subscription's own lines: their entitlements follow its status. */
  readonly entitles: boolean;
  /** The time that a subscription's line pays for. */
  readonly period?: Period;
  /** The day of the month that its cycle is anchored to, if past the 28th. It may be learned late, so it is no term. */
  readonly cycleDay?: number;
  /** Set for a proration: 1 if it buys time, and -1 if it hands time back. */
  readonly proration?: 1 | -1;
  readonly subscriptionId?: string;
  /** Set if it is not the purchase's owner's. */
  readonly account?: string;
  /** The line that bought the time which this hands back. */
  readonly from?: BoughtItem;
  /** The time that it hands back was bought before the records begin, or changes a plan that was. */
  readonly predates?: boolean;
}

export interface BoughtItem extends Item {
  readonly invoiceId: string;
  /** So the previous system gave its credits, but for the months that began later. */
  readonly precedesCutOver: boolean;
}

type Priced = Pick<PriceLine, "price" | "product">;

export function entryOf({ byPrice, byProduct }: Catalog, { price, product }: Priced): CatalogEntry | undefined {
  return byPrice.get(price) ?? byProduct.get(product ?? "");
}

function termsOf({ timeZone = "UTC" }: Rules, entry: CatalogEntry | undefined, price?: string): Terms | undefined {
  if (!entry) return undefined;
  const { sku, credits, entitlements, limits, accessDays, every } = entry;
  const expires = entry.expires && "days" in entry.expires ? { ...entry.expires, timeZone } : entry.expires;
  const access = accessDays === undefined ? undefined : { days: accessDays, timeZone };
  const grantsWhenFree = entry.grantsWhenFree || undefined;
  return { sku, price, credits, entitlements, limits, access, grantsWhenFree, every, expires };
}

/** The terms of one purchase. Those fixed on its grant come before today's catalog, unless a person reprices them. */
export interface Pricing {
  /** Whether today's catalog may still add to it. */
  readonly isOpen: boolean;
  ofSku(sku: string): Terms | undefined;
  ofPrice(line: Priced): Terms | undefined;
}

export function pricingOf(
  { rules, requests }: Reader,
  ids: readonly string[],
  grants: readonly Award[],
  isSettled: boolean,
): Pricing {
  const fixed = grants.flatMap(({ terms }) => terms);
  const repriced = ids.flatMap((id) => requests?.repriced.get(id) ?? []);
  const isOpen = !isSettled || ids.some((id) => requests?.reopened.has(id));
  const choose = (kept: Terms | undefined, today: Terms | undefined): Terms | undefined => {
    if (!kept || !today) return kept ?? today;
    return repriced.includes(kept.sku) || repriced.includes(today.sku) ? today : kept;
  };
  return {
    isOpen,
    ofSku(sku) {
      const kept = fixed.findLast((terms) => terms.sku === sku);
      return choose(kept, termsOf(rules, rules.catalog.bySku.get(sku)));
    },
    ofPrice(line) {
      const kept = fixed.find(({ price }) => price === line.price);
      return isOpen ? choose(kept, termsOf(rules, entryOf(rules.catalog, line), line.price)) : kept;
    },
  };
}

export function entitlementsOf(items: readonly Item[]): string[] {
  return distinct(items.flatMap(({ entitles, terms }) => (entitles && !terms.access ? terms.entitlements : [])));
}

/** What was bought, as users see it. A proration corrects an earlier item, and is none itself. */
export function listed(items: readonly Item[]): Award["items"] {
  return items.flatMap(({ terms: { sku }, quantity, proration }) => (proration ? [] : { sku, quantity }));
}

/** What a purchase still lacks, once its product is known. */
export function lacking(worth: readonly Credit[], account: string | undefined): WaitingFor | undefined {
  const amounts = [...worth.map(({ granted }) => granted), ...Object.values(byUnit(worth, "granted"))];
  if (amounts.some((amount) => Math.abs(amount) > MAX_AMOUNT)) return "quantity";
  return account === undefined ? "account" : undefined;
}
