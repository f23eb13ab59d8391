import { compareText } from "../billing/merge.js";
import { MAX_LOTS } from "../config/limits.js";
import { type Change, type ClosedLot, type Lot, type Month, move, type Share, total, type Wallet } from "./wallet.js";

/** Part of a stored key, so never change its spelling. */
export function lotId({ unit, subscriptionId, expiresAt }: Omit<Share, "amount">): string {
  return JSON.stringify([expiresAt, unit, subscriptionId]);
}

export function isSameLot(a: Share, b: Share): boolean {
  return a.expiresAt === b.expiresAt && a.unit === b.unit && a.subscriptionId === b.subscriptionId;
}

/** The order of spending. Of two that expire together, the one that has no grace goes first. */
export function soonestFirst(a: Lot, b: Lot): number {
  return (
    a.expiresAt - b.expiresAt ||
    compareText(a.subscriptionId ?? "", b.subscriptionId ?? "") ||
    compareText(a.unit, b.unit)
  );
}

export function hasRoom({ lots, months }: Wallet, share: Share): boolean {
  const meets = (other: Share): boolean => isSameLot(other, share) && other.usableAt === share.usableAt;
  return lots.length + months.length < MAX_LOTS || lots.some(meets) || months.some(meets);
}

function addToLot(wallet: Wallet, lot: Lot, amount: number): void {
  const found = wallet.lots.find((other) => isSameLot(other, lot));
  const after = { ...(found ?? lot), amount: (found?.amount ?? 0) + amount };
  wallet.lots = [...wallet.lots.filter((other) => other !== found), after]
    .filter((each) => each.amount !== 0)
    .sort(soonestFirst);
}

/** Takes from the lots what the balance has already lost, and returns what came from each. */
export function draw(wallet: Wallet, unit: string, amount: number): Lot[] {
  const parts: Lot[] = [];
  let wanted = amount;
  wallet.lots = wallet.lots.flatMap((lot) => {
    const taken = lot.unit === unit ? Math.min(wanted, lot.amount) : 0;
    if (taken <= 0) return lot;
    wanted -= taken;
    parts.push({ ...lot, amount: taken });
    return taken < lot.amount ? { ...lot, amount: lot.amount - taken } : [];
  });
  return parts;
}

/** When a lot closes: now if its subscription has renewed, and otherwise when the grace is over. */
export function endOf({ renewals, clock }: Wallet, { expiresAt, subscriptionId, graceMs = 0 }: Lot): number {
  const renewed = renewals.some((each) => each.subscriptionId === subscriptionId && each.renewsAt >= expiresAt);
  return Math.min(renewed ? clock : Infinity, expiresAt + graceMs);
}

/** Brings a share to its lot, be that live, still to come or closed. With no room for a lot, it never expires. */
export function addShare(wallet: Wallet, share: Share): void {
  const { unit, amount, usableAt, expiresAt, subscriptionId, graceMs } = share;
  if (usableAt !== undefined) addMonth(wallet, { ...share, usableAt });
  else if (expiresAt !== undefined) addUsable(wallet, { unit, amount, expiresAt, subscriptionId, graceMs });
}

function addUsable(wallet: Wallet, share: Lot): void {
  const isLive = wallet.lots.some((lot) => isSameLot(lot, share));
  const closed = isLive ? undefined : findClosed(wallet, share);
  if (closed || (!isLive && endOf(wallet, share) <= wallet.clock)) addToClosed(wallet, share, closed?.amount ?? 0);
  else if (hasRoom(wallet, share)) addToLot(wallet, share, share.amount);
}

function addMonth(wallet: Wallet, share: Month): void {
  const { earlyThrough = 0 } = wallet;
  const found = wallet.months.find((month) => isSameLot(month, share) && month.usableAt === share.usableAt);
  // A month that came early is taken back early, or a buyer could spend it after its refund.
  const cameEarly = !found && share.amount < 0 && share.usableAt <= earlyThrough;
  if (cameEarly || !hasRoom(wallet, share)) {
    if (share.amount > 0) wallet.earlyThrough = Math.max(earlyThrough, share.usableAt);
    move(wallet, { cause: "month", unit: share.unit, amount: share.amount });
    return;
  }
  const amount = (found?.amount ?? 0) + share.amount;
  const after = { ...(found ?? share), amount, renewsAt: found?.renewsAt ?? share.renewsAt };
  wallet.months = [...wallet.months.filter((month) => month !== found), after]
    .filter((month) => month.amount !== 0)
    .sort((a, b) => a.usableAt - b.usableAt || compareText(lotId(a), lotId(b)));
}

export function beginMonth(wallet: Wallet, month: Month): void {
  const { usableAt: _, ...share } = month;
  wallet.months = wallet.months.filter((other) => other !== month);
  move(wallet, { cause: "month", unit: share.unit, amount: share.amount });
  addShare(wallet, share);
  wallet.pending.unshift(...renewalBy(share).map((change) => ({ ...change, at: wallet.clock })));
}

export function renewalBy({ amount, usableAt, subscriptionId, renewsAt, graceMs = 0 }: Share): Change[] {
  if (amount <= 0 || usableAt !== undefined || subscriptionId === undefined || renewsAt === undefined) return [];
  return [{ renewal: { subscriptionId, renewsAt, graceMs } }];
}

function findClosed({ closed, closedThrough, lookedUp, missing }: Wallet, lot: Lot): ClosedLot | undefined {
  const id = lotId(lot);
  if (closed.has(id) || lot.expiresAt > closedThrough) return closed.get(id);
  if (!lookedUp.has(id)) missing.add(id);
  return lookedUp.get(id);
}

export function remainderOf(wallet: Wallet, lot: Lot): number {
  return (wallet.lots.find((other) => isSameLot(other, lot)) ?? findClosed(wallet, lot))?.amount ?? 0;
}

/** Only a positive remainder is expired, so a refund first undoes the expiry, and takes from the balance after that. */
function addToClosed(wallet: Wallet, { unit, amount, expiresAt, subscriptionId }: Lot, before: number): void {
  const lot = { unit, expiresAt, subscriptionId, amount: before + amount };
  const expired = Math.max(0, lot.amount) - Math.max(0, before);
  move(wallet, { cause: expired > 0 ? "expiry" : "expiry_undone", unit, amount: -expired });
  wallet.closed.set(lotId(lot), lot);
  wallet.closedThrough = Math.max(wallet.closedThrough, expiresAt);
}

/** What is left first pays what is owed. Otherwise a debt would be taken again from every month. */
export function closeLot(wallet: Wallet, lot: Lot): void {
  const { unit } = lot;
  const debt = Math.max(0, -restOf(wallet, unit));
  wallet.lots = wallet.lots.filter((other) => other !== lot);
  let left = lot.amount;
  const pay = (owed: number): number => {
    const paid = Math.max(0, Math.min(left, owed));
    left -= paid;
    return paid;
  };
  for (const other of wallet.lots.filter((each) => each.unit === unit && each.amount < 0)) {
    addToLot(wallet, other, pay(-other.amount));
  }
  pay(debt);
  addToClosed(wallet, { ...lot, amount: left }, 0);
}

/** What each lot would lose, soonest first, if nothing else happened. What it has to pay of a debt does not expire. */
export function expiringIn(wallet: Wallet): Lot[] {
  const draft: Wallet = { ...wallet, balances: new Map(wallet.balances), movements: [], closed: new Map() };
  for (let [lot] = draft.lots; lot; [lot] = draft.lots) closeLot(draft, lot);
  return [...draft.closed.values()].filter(({ amount }) => amount > 0);
}

/** As it stands at the wallet's clock, so without the changes that wait their turn. */
function restOf({ balances, lots, pending }: Wallet, unit: string): number {
  const waiting = pending.flatMap((change) => {
    if ("draw" in change) return { ...change.draw, amount: -change.draw.amount };
    return "share" in change && change.share.usableAt === undefined ? change.share : [];
  });
  return (balances.get(unit) ?? 0) - total(waiting, unit) - total(lots, unit);
}
