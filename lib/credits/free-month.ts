import { applyChange } from "./changes.js";
import type { Grant } from "./grant.js";
import { move, type Wallet } from "./wallet.js";

/** The free plan's credits for one calendar month. */
export interface FreeMonth {
  /** Such as 2027-01. A name and not a time, so that a change of time zone gives no month twice. */
  readonly name: string;
  readonly endsAt: number;
  readonly credits: readonly Pick<Grant, "unit" | "amount">[];
}

const PREFIX = "free-plan:";

export function freeGrantId(month: string, unit: string): string {
  return `${PREFIX}${month}:${unit}`;
}

export function isOfFreeMonth({ id }: Grant): boolean {
  return id.startsWith(PREFIX);
}

export function hasHad({ freeMonth = "" }: Pick<Wallet, "freeMonth">, { name }: Pick<FreeMonth, "name">): boolean {
  return freeMonth >= name;
}

export function giveFreeMonth(wallet: Wallet, month: FreeMonth): void {
  if (hasHad(wallet, month)) return;
  wallet.freeMonth = month.name;
  for (const { unit, amount } of month.credits) {
    const id = freeGrantId(month.name, unit);
    const grant = { id, unit, amount, source: "free", expiresAt: month.endsAt, isFirst: true } as const;
    move(wallet, { cause: "free_plan", unit, amount, grants: [grant] });
    applyChange(wallet, grant);
  }
}
