import { applyChange, putBack, traceOf } from "./changes.js";
import {
  type Absence,
  type Change,
  holdInstead,
  isTotal,
  keep,
  type PaidDebt,
  shifted,
  totalOf,
  type Wallet,
} from "./wallet.js";

// A pack is spent and charged back, and January's credits pay that debt as they expire. If the dispute is then won, the
// pack's credits go back to January. Left in the pack, they would be January's made to last for ever.

type OfGrant = Extract<Change, { grant: unknown }>;

export function giveChange(wallet: Wallet, change: OfGrant): void {
  const absence = change.mayForgive && wallet.paidDebts?.length ? absenceOf(wallet, change) : undefined;
  forgive(wallet, change.grant.unit, absence, () => applyChange(wallet, change.grant));
}

/** Credits that stood in for others in a hold have paid for nothing if they come back themselves. */
export function giveBack(wallet: Wallet, { back, absence, holdId }: Extract<Change, { back: unknown }>): void {
  let left = holdId ? back.amount : 0;
  for (const debt of wallet.paidDebts ?? [])
    if (debt.holdId === holdId && debt.payer.id === back.id) left -= lessen(wallet, debt, left);
  forgive(wallet, back.unit, absence, () => putBack(wallet, back));
}

/** Brings credits back, and undoes the paying of the debts that their absence caused. */
function forgive(wallet: Wallet, unit: string, absence: Absence | undefined, bringBack: () => void): void {
  const { at: since = Infinity, account } = absence ?? {};
  const caused = (wallet.paidDebts ?? [])
    .filter(
      ({ at, payer, within }) =>
        at >= since && payer.unit === unit && (!account || !within || within.includes(account)),
    )
    .map((debt) => [debt, standingOf(wallet, debt)] as const);
  bringBack();
  for (const [debt, before] of caused) undo(wallet, debt, Math.max(0, standingOf(wallet, debt) - before));
}

/** When the credits that a change gives back were taken of its grant. The last that were taken come back first. */
function absenceOf(wallet: Wallet, { grant, mayForgive }: OfGrant): Absence | undefined {
  const { history = [], since = 0 } = traceOf(wallet, totalOf(wallet, "paid", grant.unit));
  let [given, taken]: [number, Absence?] = [0];
  for (const each of history.filter(({ id, at }) => id === grant.id && at <= wallet.clock).reverse()) {
    given += each.amount;
    if (each.amount < 0) taken = each;
    if (each.isFirst || (taken && given <= 0)) return taken;
  }
  // Money that returns had gone back, before the history if not in it. But a correction may bring a new grant.
  return mayForgive === "reversal" ? { at: since } : taken;
}

/** What the debtor has. The totals count as one, with the debts that ended grants are about to pass to them. */
function standingOf({ grants }: Wallet, { debtor }: PaidDebt): number {
  if (!isTotal(debtor)) return grants.get(debtor.id)?.amount ?? 0;
  return [...grants.values()]
    .filter((grant) => grant.unit === debtor.unit && (isTotal(grant) || (grant.ended && grant.amount < 0)))
    .reduce((sum, { amount }) => sum + amount, 0);
}

/** Forgets up to so much of what was paid, and returns how much. */
function lessen(wallet: Wallet, debt: PaidDebt, atMost: number, unpaid = debt.unpaid): number {
  const amount = Math.max(0, Math.min(debt.payer.amount, atMost));
  const payer = { ...debt.payer, amount: debt.payer.amount - amount };
  const rest = payer.amount > 0 ? { ...debt, payer, unpaid } : [];
  wallet.paidDebts = wallet.paidDebts?.flatMap((each) => (each === debt ? rest : each));
  return amount;
}

/** What the payer could not pay is forgiven first. */
function undo(wallet: Wallet, debt: PaidDebt, forgiven: number): void {
  const { debtor, payer, unpaid, holdId } = debt;
  const amount = lessen(wallet, debt, forgiven - unpaid, Math.max(0, unpaid - forgiven));
  if (amount === 0) return;
  if (holdId) holdInstead(wallet, payer.id, debtor.id, amount, holdId);
  keep(wallet, shifted(wallet, wallet.grants.get(debtor.id) ?? { ...debtor, amount: 0 }, -amount));
  putBack(wallet, { ...payer, amount });
}
