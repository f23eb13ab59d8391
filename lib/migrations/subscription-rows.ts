import type { Plan } from "../billing/records.js";
import { NO_DETAILS } from "../billing/subscriptions/subscription.js";
import type { StoredItem } from "./migration.js";

/**
 * Formats 1 and 2 kept no plans. A running subscription gets one that only keeps its account off the free plan. Its
 * entitlements stay in the account's counts.
 */
function plansWhile(status: unknown): Plan[] {
  return ["trialing", "active", "past_due"].includes(`${status}`) ? [{ price: "", entitlements: [] }] : [];
}

/** Format 1 kept only a subscription's id and status beside its account. */
export function rowWithPlans(row: StoredItem): StoredItem {
  return { ...NO_DETAILS, plans: plansWhile(row.status), ...row };
}

export function withPlans({ access, ...record }: { readonly access?: { readonly status: string } }): object {
  return { ...record, access: access && { plans: plansWhile(access.status), ...access } };
}
