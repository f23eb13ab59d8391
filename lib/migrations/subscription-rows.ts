import type { Plan } from "../billing/records.js";
import { NO_DETAILS } from "../billing/subscriptions/subscription.js";
import { type Migration, ofRecord } from "./migration.js";

/**
 * Formats 1 and 2 kept no plans. A running subscription gets one that only keeps its account off the free plan. Its
 * entitlements stay in the account's counts.
 */
function plansWhile(status: unknown): Plan[] {
  return ["trialing", "active", "past_due"].includes(`${status}`) ? [{ price: "", entitlements: [] }] : [];
}

/** Format 1 kept only a subscription's id and status beside its account. */
export const subscriptionRows: Migration = {
  to: 3,
  kinds: ["account"],
  migrate: (item) =>
    `${item.sk}`.startsWith("subscription#") ? { ...NO_DETAILS, plans: plansWhile(item.status), ...item } : item,
};

export const subscriptionPlans: Migration = {
  to: 3,
  kinds: ["subscription"],
  migrate: ofRecord(({ access, ...record }: { readonly access?: { readonly status: string } }) => ({
    ...record,
    access: access && { plans: plansWhile(access.status), ...access },
  })),
};
