import { grantTermsOf } from "../../../billing/grants/given.js";
import type { Grant, GrantChange, GrantTerms } from "../../../credits/grant.js";
import { type Part, totalId } from "../../../credits/wallet.js";

// What the books know of one account at one time. Unlike the account's item, it keeps every grant, with its price.

export type Price = NonNullable<GrantChange["price"]>;

export interface Lot extends Pick<Grant, "id" | "unit"> {
  terms: GrantTerms;
  /** When it came to the account. */
  readonly since: number;
  price?: Price;
  /** The revision of its purchase that last changed its price or its dates. */
  correctedIn?: number;
  /** Less what was taken back. An earlier format's entries gave nothing to any lot. */
  given: number;
  /** Without what is on hold. Zero while it is part of a total. */
  left: number;
  expired: number;
  /** What it had lost when it joined a total, which therefore cannot be left of it. */
  spent?: number;
  /** What it owed when it was closed, which its total has been charged too. */
  debt?: number;
  /** The lot that it was merged into for want of room. */
  keptIn?: string;
}

export interface UnitLevels {
  balance: number;
  deferred: number;
  held: number;
  /** Spent without reading the account, and not yet shared out by a catch-up. */
  unshared: number;
  /** The part of that which `early` has taken from the lots. */
  sharedEarly: number;
  /** An estimate, for as long as the entries name no grants. */
  oldFree: number;
}

/** A draft that the functions of this folder change in place. */
export interface Holdings {
  /** The last time at which anything happened. Nothing here depends on a later one, so an idle account need not be read. */
  at: number;
  /** When a catch-up last shared spends out. */
  lastDrawnAt: number;
  /** The place of its first entry. */
  firstPlace?: string;
  /** Its history so far is of format 1 or 2. */
  isOld: boolean;
  readonly units: Map<string, UnitLevels>;
  readonly lots: Map<string, Lot>;
  readonly holds: Map<string, readonly Part[]>;
  /** By lot: what the next catch-up will record of the spends and timeouts so far. */
  readonly early: Map<string, number>;
}

/** With each map as a list of its entries. */
export type StoredHoldings = {
  [Name in keyof Holdings]: Holdings[Name] extends Map<string, infer Each> ? [string, Each][] : Holdings[Name];
};

export function storedHoldings({ units, lots, holds, early, ...rest }: Holdings): StoredHoldings {
  return { ...rest, units: [...units], lots: [...lots], holds: [...holds], early: [...early] };
}

export function openHoldings({ units, lots, holds, early, ...rest }: Partial<StoredHoldings> = {}): Holdings {
  const maps = { units: new Map(units), lots: new Map(lots), holds: new Map(holds), early: new Map(early) };
  return { at: 0, lastDrawnAt: 0, isOld: false, ...rest, ...maps };
}

export function levelsOf({ units }: Holdings, unit: string): UnitLevels {
  if (!units.has(unit)) units.set(unit, { balance: 0, deferred: 0, held: 0, unshared: 0, sharedEarly: 0, oldFree: 0 });
  return units.get(unit) as UnitLevels;
}

/** A merge of accounts gives some grants a suffix. They cost what they did. */
export function lotId(grantId: string): string {
  return grantId.replace(/(:\d+\+\d+)+$/, "");
}

export function lotOf({ lots, at }: Holdings, grant: Omit<Grant, "amount">): Lot {
  const id = lotId(grant.id);
  if (!lots.has(id))
    lots.set(id, { id, unit: grant.unit, terms: grantTermsOf(grant), since: at, given: 0, left: 0, expired: 0 });
  return lots.get(id) as Lot;
}

export function totalLot(holdings: Holdings, source: Grant["source"], unit: string): Lot {
  return lotOf(holdings, { id: totalId(source, unit), source, unit });
}

/** What so many of its credits cost. It rounds up, so that a grant's last credit takes the rounding. */
export function costOf({ amountMinor, credits }: Price, amount: number): bigint {
  if (amount <= 0 || credits <= 0) return 0n;
  return (BigInt(amountMinor) * BigInt(amount) + BigInt(credits - 1)) / BigInt(credits);
}

export function priceOf({ terms, price }: Lot): Price | undefined {
  return terms.source === "paid" ? price : undefined;
}
