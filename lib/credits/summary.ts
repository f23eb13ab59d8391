import { close, end } from "./expiry.js";
import type { Grant, Source } from "./grant.js";
import { inSpendingOrder } from "./spending.js";
import { type KeptGrant, usableOf, type Wallet } from "./wallet.js";

// What an account shows of its grants. The wallet is up to date.

export type Expiring = Required<Pick<Grant, "unit" | "amount" | "expiresAt">>;
export type Month = Required<Pick<Grant, "unit" | "amount" | "usableAt">>;

/** What each date would take, soonest first, if nothing else happened. What has to pay a debt does not expire. */
export function expiringIn(wallet: Wallet): Expiring[] {
  const { grants, balances } = wallet;
  const written = { movements: [], shifts: new Map(), closed: new Map() };
  const draft: Wallet = { ...wallet, ...written, grants: new Map(grants), balances: new Map(balances), holds: [] };
  const dates = new Map<string, Expiring>();
  for (const grant of inSpendingOrder(grants.values())) {
    const { id, unit, usableAt, expiresAt, subscriptionId, ended } = grant;
    if (ended || usableAt !== undefined || expiresAt === undefined) continue;
    end(draft, grant);
    const left = draft.grants.get(id) as KeptGrant;
    close(draft, left);
    const key = JSON.stringify([expiresAt, unit, subscriptionId]);
    if (left.amount > 0) dates.set(key, { unit, amount: left.amount + (dates.get(key)?.amount ?? 0), expiresAt });
  }
  return [...dates.values()].sort((a, b) => a.expiresAt - b.expiresAt || +(a.unit > b.unit) - +(a.unit < b.unit));
}

/** What is paid for and still to come, soonest first. */
export function monthsIn({ grants }: Wallet): Month[] {
  const months = new Map<string, Month>();
  for (const { unit, amount, usableAt } of grants.values()) {
    const key = `${usableAt} ${unit}`;
    if (usableAt !== undefined) months.set(key, { unit, amount: amount + (months.get(key)?.amount ?? 0), usableAt });
  }
  return [...months.values()].filter(({ amount }) => amount > 0).sort((a, b) => a.usableAt - b.usableAt);
}

/** They add up to the balance. A debt of one source comes off the other, as far as that goes. */
export function sourcesIn(wallet: Pick<Wallet, "grants" | "balances">, unit: string): Record<Source, number> {
  const balance = wallet.balances.get(unit) ?? 0;
  const given = [...wallet.grants.values()].filter((grant) => grant.unit === unit && grant.source === "free");
  const sum = given.reduce((all, grant) => all + usableOf(grant), 0);
  const free = Math.min(Math.max(sum, Math.min(0, balance)), Math.max(0, balance));
  return { paid: balance - free, free };
}
