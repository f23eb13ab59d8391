import type { Source } from "./grant.js";
import {
  heldParts,
  holdInstead,
  isTotal,
  type KeptGrant,
  keep,
  type PaidDebt,
  shifted,
  sumOf,
  totalOf,
  usableOf,
  type Wallet,
} from "./wallet.js";

// Which credits a spend takes, and which pay a debt.

export const NEVER = Number.MAX_SAFE_INTEGER;
/** Two years of months. The oldest gives way, and is then paid for good. */
const MAX_PAID_DEBTS = 24;

/** The soonest expiry first, then free before paid. The sort is stable, so of the rest the oldest comes first. */
export function inSpendingOrder(grants: Iterable<KeptGrant>): KeptGrant[] {
  const rank = ({ source }: KeptGrant): number => (source === "free" ? 0 : 1);
  return [...grants].sort((a, b) => (a.expiresAt ?? NEVER) - (b.expiresAt ?? NEVER) || rank(a) - rank(b));
}

function grantsOf({ grants }: Wallet, unit: string, sign: 1 | -1): KeptGrant[] {
  return inSpendingOrder([...grants.values()].filter((grant) => grant.unit === unit && sign * usableOf(grant) > 0));
}

/**
 * Takes from the grants what the balance has already lost, and returns what came from each. Only an adjustment can
 * take more than they have, so the rest is a debt of the free total.
 */
export function draw(wallet: Wallet, unit: string, amount: number, restFrom: Source = "free"): KeptGrant[] {
  netSameExpiry(wallet, unit);
  const parts: KeptGrant[] = [];
  let wanted = amount;
  const take = (grant: KeptGrant, taken: number): void => {
    if (taken === 0) return;
    keep(wallet, shifted(wallet, grant, -taken));
    parts.push({ ...grant, amount: taken });
    wanted -= taken;
  };
  for (const grant of grantsOf(wallet, unit, 1)) take(grant, Math.min(wanted, grant.amount));
  take(totalOf(wallet, restFrom, unit), wanted);
  return parts;
}

/** So many of these credits, the last first, after passing over the last `skipped`. */
export function lastOf(parts: readonly KeptGrant[], skipped: number, amount: number): KeptGrant[] {
  let [toSkip, wanted] = [skipped, amount];
  return parts.toReversed().flatMap((part) => {
    const taken = Math.max(0, Math.min(wanted, part.amount - toSkip));
    toSkip = Math.max(0, toSkip - part.amount);
    wanted -= taken;
    return taken > 0 ? { ...part, amount: taken } : [];
  });
}

/** A total owes only what the other total does not cover. With `held`, that counts as good as back. */
function owedBy(wallet: Wallet, grant: KeptGrant, held?: ReadonlyMap<string, number>): number {
  const withHeld = ({ id, amount }: KeptGrant): number => amount + (held?.get(id) ?? 0);
  if (!isTotal(grant)) return -withHeld(grant);
  const both = -withHeld(totalOf(wallet, "paid", grant.unit)) - withHeld(totalOf(wallet, "free", grant.unit));
  return held ? Math.min(both, -withHeld(grant)) : both;
}

/** `left` is what the payer still has for the other debts. */
function remember(
  wallet: Wallet,
  { id, source, unit }: KeptGrant,
  paid: Pick<PaidDebt, "payer" | "unpaid" | "holdId">,
  left: number,
): void {
  const dated = grantsOf(wallet, unit, -1).filter((grant) => !isTotal(grant) && grant.id !== paid.payer.id);
  const owed = Math.max(0, owedBy(wallet, totalOf(wallet, "paid", unit))) - sumOf(dated, unit);
  const unpaidElsewhere = Math.max(0, owed - paid.unpaid - left);
  const debt = { at: wallet.clock, debtor: { id, source, unit }, ...paid, unpaidElsewhere };
  wallet.paidDebts = [...(wallet.paidDebts ?? []), debt].slice(-MAX_PAID_DEBTS);
}

/** Pays the debts that no release would cover. Returns the payer, for the caller to keep. */
function pay(wallet: Wallet, from: KeptGrant, atMost: number, debtors: readonly KeptGrant[]): KeptGrant {
  const held = heldParts(wallet);
  let left = atMost;
  for (const debtor of debtors) {
    const owed = owedBy(wallet, debtor, held);
    const paid = Math.min(left, owed);
    if (paid <= 0 || debtor.id === from.id) continue;
    keep(wallet, shifted(wallet, debtor, paid));
    left -= paid;
    // Between grants that expire together, it makes no difference which has the credits.
    if (debtor.expiresAt === from.expiresAt) continue;
    remember(wallet, debtor, { payer: { ...from, amount: paid }, unpaid: owed - paid }, left);
  }
  return shifted(wallet, from, left - atMost);
}

/**
 * Credits that are about to expire pay what is owed. Otherwise a debt would be taken again from every month.
 *
 * Where a grant owes only because its credits are on hold, they take their place in that hold. So a capture leaves no
 * debt, and a release lets them expire.
 */
export function afterDebts(wallet: Wallet, from: KeptGrant, atMost: number): KeptGrant {
  let payer = pay(wallet, from, atMost, grantsOf(wallet, from.unit, -1));
  for (const [holdId, id] of wallet.holds.flatMap((hold) => hold.parts.map(({ id }) => [hold.id, id] as const))) {
    const other = wallet.grants.get(id);
    if (other?.unit !== from.unit || id === from.id || other.usableAt !== undefined) continue;
    const owed = owedBy(wallet, other);
    const left = atMost - (from.amount - payer.amount);
    const wanted = Math.min(left, owed);
    if (wanted <= 0) continue;
    const swapped = holdInstead(wallet, id, from.id, wanted, holdId);
    keep(wallet, shifted(wallet, other, swapped));
    payer = shifted(wallet, payer, -swapped);
    remember(wallet, other, { payer: { ...from, amount: swapped }, unpaid: owed - swapped, holdId }, left - swapped);
  }
  return payer;
}

/** The same for the debts of grants that expire with it, such as the old plan's month after an upgrade. */
export function afterOwnDebts(wallet: Wallet, from: KeptGrant, atMost: number): KeptGrant {
  const debtors = grantsOf(wallet, from.unit, -1).filter(({ expiresAt }) => expiresAt === from.expiresAt);
  return pay(wallet, from, atMost, debtors);
}

/** Grants that expire together cover each other, before any other credits are used or any debt is counted. */
export function netSameExpiry(wallet: Wallet, unit: string): void {
  const owing = new Set(grantsOf(wallet, unit, -1).flatMap(({ expiresAt }) => expiresAt ?? []));
  if (owing.size === 0) return;
  for (const grant of grantsOf(wallet, unit, 1)) {
    if (owing.has(grant.expiresAt ?? NEVER)) keep(wallet, afterOwnDebts(wallet, grant, grant.amount));
  }
}
