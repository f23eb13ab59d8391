import { applyChange, putBack, traceOf } from "./changes.js";
import { byOwnGrant } from "./lasting.js";
import {
  type Absence,
  type Change,
  holdInstead,
  isTotal,
  keep,
  type PaidDebt,
  type Part,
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

export function giveBack(wallet: Wallet, { back, absence, holdId }: Extract<Change, { back: unknown }>): void {
  forgetStandIns(wallet, holdId, back);
  for (const debt of paidIn(wallet, holdId)) if (debt.debtor.id === back.id) lessen(wallet, debt, 0, back.amount);
  forgive(wallet, back.unit, absence, () => {
    for (const part of byOwnGrant(wallet, back, absence)) putBack(wallet, part);
  });
}

function paidIn({ paidDebts = [] }: Wallet, holdId: string | undefined): PaidDebt[] {
  return paidDebts.filter((debt) => holdId && debt.holdId === holdId);
}

/** Credits that stood in for others in a hold have paid for nothing if they come back. Nor have those that they replaced. */
function forgetStandIns(wallet: Wallet, holdId: string | undefined, { id, amount }: Part): void {
  const debt = paidIn(wallet, holdId).findLast(({ payer }) => payer.id === id);
  if (!debt || amount === 0) return;
  const forgotten = lessen(wallet, debt, amount);
  forgetStandIns(wallet, holdId, { id: debt.debtor.id, amount: forgotten });
  forgetStandIns(wallet, holdId, { id, amount: amount - forgotten });
}

/** Brings credits back, and undoes the paying of the debts that their absence caused. */
function forgive(wallet: Wallet, unit: string, absence: Absence | undefined, bringBack: () => void): void {
  const { at: since = Infinity, account } = absence ?? {};
  const caused = (wallet.paidDebts ?? [])
    .filter(
      ({ at, payer, within }) =>
        at >= since && payer.unit === unit && (!account || !within || within.includes(account)),
    )
    .map((debt) => ({ debt, before: standingOf(wallet, debt) }));
  bringBack();
  undo(wallet, caused);
}

/** When the credits that a change gives back were taken of its grant. The last that were taken come back first. */
function absenceOf(wallet: Wallet, { grant, mayForgive }: OfGrant): Absence | undefined {
  const { history = [], since = 0 } = traceOf(wallet, totalOf(wallet, "paid", grant.unit));
  const own = history.filter(({ id, at }) => id === grant.id && at <= wallet.clock);
  let [given, taken]: [number, Absence?] = [0];
  // The entries of one millisecond are in no order, and credits come back only after they have gone.
  for (const each of own.toSorted((a, b) => b.at - a.at || b.amount - a.amount)) {
    given += each.isFirst ? 0 : each.amount;
    if (each.amount < 0) taken = each;
    if (taken && given <= 0) return taken;
  }
  // Money that returns had gone back, before the history if not in it. But a correction may bring a new grant.
  return mayForgive === "reversal" && !own.some(({ isFirst }) => isFirst) ? { at: since } : taken;
}

/** What the debtor has. The totals count as one, with the debts that ended grants are about to pass to them. */
function standingOf({ grants }: Wallet, { debtor, unpaid }: PaidDebt): number {
  // A closed grant takes its debt back when it is opened again.
  if (!isTotal(debtor)) return grants.get(debtor.id)?.amount ?? -unpaid;
  return [...grants.values()]
    .filter((grant) => grant.unit === debtor.unit && (isTotal(grant) || (grant.ended && grant.amount < 0)))
    .reduce((sum, { amount }) => sum + amount, 0);
}

/** Forgets up to so much of what was paid, and so much of what was not. Returns the first. */
function lessen(wallet: Wallet, debt: PaidDebt, atMost: number, ofUnpaid = 0): number {
  const amount = Math.max(0, Math.min(debt.payer.amount, atMost));
  const payer = { ...debt.payer, amount: debt.payer.amount - amount };
  const [unpaid, unpaidElsewhere] = [Math.max(0, debt.unpaid - ofUnpaid), Math.max(0, debt.unpaidElsewhere - amount)];
  const rest = payer.amount > 0 ? { ...debt, payer, unpaid, unpaidElsewhere } : [];
  wallet.paidDebts = wallet.paidDebts?.flatMap((each) => (each === debt ? rest : each));
  return amount;
}

/** Each by as much as its debtor has gained. What the payer could not pay is forgiven first. */
function undo(wallet: Wallet, [first, ...later]: readonly { debt: PaidDebt; before: number }[]): void {
  if (!first) return;
  const { debtor, payer, unpaid, unpaidElsewhere, holdId } = first.debt;
  const forgiven = Math.max(0, standingOf(wallet, first.debt) - first.before);
  const amount = lessen(wallet, first.debt, forgiven - unpaid, forgiven);
  const swapBack = (atMost: number): number => (holdId ? holdInstead(wallet, payer.id, debtor.id, atMost, holdId) : 0);
  const swapped = swapBack(amount);
  if (amount > 0) {
    keep(wallet, shifted(wallet, wallet.grants.get(debtor.id) ?? { ...debtor, amount: 0 }, -amount));
    putBack(wallet, { ...payer, amount }, Math.min(amount, unpaidElsewhere));
  }
  undo(wallet, later);
  // A later payer may have had this one's place in the hold until now.
  swapBack(amount - swapped);
}
