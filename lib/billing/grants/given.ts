import type { GrantChange, GrantTerms } from "../../credits/grant.js";
import type { Award, Credit, TrialGrant } from "../records.js";

// What a record says that it has given, grant by grant.

/** Stored for good, so never change its spelling. `part` tells the purchase's grants of one unit apart. */
export function grantId(purchaseId: string, part: string, unit: string): string {
  return `${purchaseId}:${part}:${unit}`;
}

export function grantTermsOf({ source, usableAt, expiresAt, subscriptionId, renewsAt }: GrantTerms): GrantTerms {
  return { source, usableAt, expiresAt, subscriptionId, renewsAt };
}

export function byUnit<Field extends "granted" | "takenBack">(
  credits: readonly Pick<Credit, "unit" | Field>[] | undefined,
  field: Field,
): Record<string, number> {
  const totals = new Map<string, number>();
  for (const credit of credits ?? []) totals.set(credit.unit, (totals.get(credit.unit) ?? 0) + credit[field]);
  return Object.fromEntries(totals);
}

export type Given = GrantChange & { readonly account: string };

export function givenIn(purchaseId: string, award: Pick<Award, "account" | "credits"> | undefined): Given[] {
  const account = award?.account;
  if (!award || account === undefined) return [];
  return award.credits.map((credit) => {
    const { id, unit, granted, takenBack, price, of } = credit;
    return { id, unit, amount: granted - takenBack, ...grantTermsOf(credit), price, purchaseId, account, ...of };
  });
}

/** Of a payment's, invoice's or subscription's record, tied bonuses included. An amount is net, and may be below zero. */
export function grantsGiven(
  purchaseId: string,
  { grant, trialGrant }: { readonly grant?: Award; readonly trialGrant?: TrialGrant },
): Given[] {
  const bonuses = (grant?.bonuses ?? []).map(({ id, account, unit, granted, takenBack, expiresAt }): Given => {
    return { id, purchaseId, account, unit, amount: granted - takenBack, source: "free", expiresAt };
  });
  return [...givenIn(purchaseId, grant ?? trialGrant), ...bonuses];
}
