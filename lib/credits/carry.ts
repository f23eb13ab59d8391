import { applyChange, placeOf } from "./changes.js";
import { setWait } from "./expiry.js";
import type { GrantChange } from "./grant.js";
import { keep, toComeOf, type Wallet } from "./wallet.js";

/** What an import says of a grant that has had a life elsewhere. Such a grant may be a debt, or past its dates. */
export interface Carried {
  readonly usableAt?: number;
  /** Its subscription's renewal is under way until then. */
  readonly waitsUntil?: number;
  /** It is the free plan's, of this month. */
  readonly freeMonth?: string;
}

/** It arrives as it stood. The next `advance` does what has fallen due since, so what has expired pays debts first. */
export function carry(wallet: Wallet, change: GrantChange, { waitsUntil, freeMonth }: Carried, graceMs?: number): void {
  const { price: _, isFirst: __, ...grant } = change;
  const { id, subscriptionId, expiresAt = 0 } = grant;
  if (placeOf(change) !== id) applyChange(wallet, change);
  else {
    const amount = grant.amount + (wallet.grants.get(id)?.amount ?? 0);
    keep(wallet, { ...grant, amount, graceMs: subscriptionId ? graceMs : undefined }, toComeOf(grant));
  }
  if (freeMonth && freeMonth > (wallet.freeMonth ?? "")) wallet.freeMonth = freeMonth;
  if (subscriptionId === undefined || waitsUntil === undefined) return;
  // What Stripe's events have told this account is newer than the file.
  const known = wallet.waits.find((each) => each.subscriptionId === subscriptionId);
  if (!known || (known.until === waitsUntil && known.from > expiresAt)) {
    setWait(wallet, { subscriptionId, from: expiresAt, until: waitsUntil });
  }
}
