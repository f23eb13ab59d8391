import type { Limits } from "../../config/types.js";
import type { Pass } from "../../credits/passes.js";
import type { AccountChange } from "../changes.js";
import { same } from "../merge.js";
import type { Award } from "../records.js";
import type { Item } from "./terms.js";

// What a one-off purchase gives for a time, and its limits. The account puts its passes in order.

/** A quantity can be any number, and a date cannot. */
const MAX_DAYS = 36_500;

export function limitsFor(limits: Limits | undefined, quantity: number): Limits<number> {
  return (limits ?? []).map(({ name, value }) => ({ name, value: value === "quantity" ? quantity : value }));
}

export function passesOf(purchaseId: string, items: readonly Item[], paidAtSeconds: number): Pass[] | undefined {
  const passes = items.flatMap(({ entitles, terms, quantity }, line): Pass[] => {
    const { sku, entitlements, access } = terms;
    const limits = limitsFor(terms.limits, quantity);
    if (!entitles || (!access && limits.length === 0)) return [];
    if (!access) return [{ id: JSON.stringify([sku, limits]), sku, entitlements: [], limits, count: 1 }];
    const lasts = { ...access, from: paidAtSeconds * 1000, days: Math.min(access.days * quantity, MAX_DAYS) };
    return [{ id: `${purchaseId}:${line}`, sku, entitlements, limits, lasts, count: 1 }];
  });
  return passes.length > 0 ? passes : undefined;
}

export function passChanges(before: Award | undefined, after: Award): AccountChange[] {
  const onlyIn = (award: Award | undefined, other: Award | undefined, count: 1 | -1): AccountChange[] => {
    const account = award?.account;
    if (account === undefined || (account === other?.account && same(award?.passes, other.passes))) return [];
    return (award?.passes ?? []).map((pass) => ({ account, change: { pass: { ...pass, count } } }));
  };
  return [...onlyIn(before, after, -1), ...onlyIn(after, before, 1)];
}
