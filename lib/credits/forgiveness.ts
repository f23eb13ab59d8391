import { applyChange, putBack, traceOf } from "./changes.js";
import type { GrantChange } from "./grant.js";
import { isTotal, keep, type PaidDebt, shifted, totalOf, type Wallet } from "./wallet.js";

// A pack is spent and charged back, and January's credits pay that debt as they expire. If the dispute is then won, the
// pack's credits go back to January. Left in the pack, they would be January's made to last for ever.

/** A change that may give back what was taken of its grant. */
export function giveBack(wallet: Wallet, change: GrantChange): void {
  const since = wallet.paidDebts?.length ? takenAt(wallet, change) : Infinity;
  forgive(wallet, change.unit, since, () => applyChange(wallet, change));
}

/** Brings back credits that have been missing since then, and undoes the paying of the debts that their lack caused. */
export function forgive(wallet: Wallet, unit: string, since: number, bringBack: () => void): void {
  const debts = wallet.paidDebts?.filter(({ at, payer }) => at >= since && payer.unit === unit) ?? [];
  const caused = debts.map((debt) => [debt, standingOf(wallet, debt)] as const);
  bringBack();
  for (const [debt, before] of caused) undo(wallet, debt, Math.max(0, standingOf(wallet, debt) - before));
}

/** When the grant last lost credits. If its recent history does not tell of it, that was earlier still. */
function takenAt(wallet: Wallet, { id, unit }: GrantChange): number {
  const { history = [] } = traceOf(wallet, totalOf(wallet, "paid", unit));
  const last = history.findLast(
    (each) => each.id === id && each.at <= wallet.clock && (each.amount < 0 || each.isFirst),
  );
  if (!last) return 0;
  return last.amount < 0 ? last.at : Infinity;
}

/** What the debtor has. The totals count as one, with the debts that ended grants are about to pass to them. */
function standingOf({ grants }: Wallet, { debtor }: PaidDebt): number {
  if (!isTotal(debtor)) return grants.get(debtor.id)?.amount ?? 0;
  return [...grants.values()]
    .filter((grant) => grant.unit === debtor.unit && (isTotal(grant) || (grant.ended && grant.amount < 0)))
    .reduce((sum, { amount }) => sum + amount, 0);
}

/** What the payer could not pay is forgiven first. */
function undo(wallet: Wallet, debt: PaidDebt, forgiven: number): void {
  const { debtor, payer, unpaid } = debt;
  const amount = Math.max(0, Math.min(payer.amount, forgiven - unpaid));
  const rest = { ...debt, payer: { ...payer, amount: payer.amount - amount }, unpaid: Math.max(0, unpaid - forgiven) };
  wallet.paidDebts = wallet.paidDebts?.flatMap((each) => (each !== debt ? each : amount < payer.amount ? rest : []));
  if (amount === 0) return;
  keep(wallet, shifted(wallet, wallet.grants.get(debtor.id) ?? { ...debtor, amount: 0 }, -amount));
  putBack(wallet, { ...payer, amount });
}
