import { endOf, renew } from "./expiry.js";
import type { Grant, GrantChange, GrantTerms } from "./grant.js";
import { isLasting, partFromTotal } from "./lasting.js";
import { betterDates } from "./room.js";
import { afterDebts, afterOwnDebts } from "./spending.js";
import {
  addTo,
  heldParts,
  holdInstead,
  type KeptGrant,
  keep,
  noteClosed,
  shifted,
  type Trace,
  totalId,
  totalOf,
  type Wallet,
} from "./wallet.js";

// What a sale, a refund or a correction does to the grant that it names, wherever that is by now.

/** The grant or the total that a change adds its amount to. */
export function placeOf(change: GrantChange): string {
  return isLasting(change) && !change.was ? totalId(change.source, change.unit) : change.id;
}

export function applyChange(wallet: Wallet, change: GrantChange & Pick<KeptGrant, "graceMs">): void {
  const { was, isFirst: _, price: __, ...grant } = change;
  const { amount, source, unit, usableAt = 0 } = change;
  if (placeOf(change) !== change.id) {
    const total = totalOf(wallet, source, unit);
    keep(wallet, { ...total, amount: total.amount + amount });
    return;
  }
  const before = reopened(wallet, { ...grant, ...(was && termsOf(was)) }, change);
  if (before.id !== change.id) {
    noteClosed(wallet, change.id, before);
    addTo(wallet.shifts, change.id, -amount);
    addTo(wallet.shifts, before.id, amount);
  }
  const terms = { ...termsOf(change), usableAt: usableAt > wallet.clock ? usableAt : undefined };
  // A grant that was withdrawn comes back on today's terms.
  const takesTerms = was !== undefined || (before.amount <= 0 && amount > 0);
  const changed = {
    ...before,
    ...(takesTerms && (before.shared ? betterDates(before, terms) : terms)),
    graceMs: before.graceMs ?? change.graceMs,
    amount: before.amount + amount,
  };
  // One that was live and is now past its end still has to pay the account's debts, so `advance` ends it.
  const ended = before.ended && changed.usableAt === undefined && endOf(wallet, changed) <= wallet.clock;
  const after = ended ? afterOwnDebts(wallet, changed, Math.min(amount, changed.amount)) : changed;
  keep(wallet, { ...after, ended: ended || undefined }, change.usableAt === undefined ? 0 : amount);
  // A return may name the grant when it is used up, and know only its old terms.
  if (was && after.id === change.id) {
    const brought = after.amount + (heldParts(wallet).get(after.id) ?? 0);
    noteClosed(wallet, change.id, { ...after, ended: undefined, brought });
  }
  if (terms.usableAt === undefined && (amount > 0 || (was && after.amount > 0))) renew(wallet, grant);
}

/** Credits from a hold or a return. If their grant has ended, up to `mayPay` go to debts, and the rest expire. */
export function putBack(wallet: Wallet, part: KeptGrant, mayPay = part.amount): void {
  const { id, source, unit, amount } = part;
  const isInTotal = !wallet.grants.has(id) && isLasting(part);
  const grant = shifted(wallet, isInTotal ? totalOf(wallet, source, unit) : reopened(wallet, part), amount);
  keep(wallet, grant.ended ? afterDebts(wallet, grant, Math.min(mayPay, grant.amount)) : grant);
}

function termsOf({ source, usableAt, expiresAt, subscriptionId, renewsAt }: GrantTerms): GrantTerms {
  return { source, usableAt, expiresAt, subscriptionId, renewsAt };
}

export function traceOf({ traces, lookedUp }: Wallet, grant: Grant): Trace {
  lookedUp.set(grant.id, grant);
  return traces.get(grant.id) ?? {};
}

/** Brings a grant back to the wallet as it stands, or the one that it was merged into. It may have nothing left. */
function reopened(wallet: Wallet, grant: KeptGrant, change?: GrantChange): KeptGrant {
  const { id, unit, usableAt } = grant;
  const open = wallet.grants.get(id);
  if (open) return open;
  const empty = { ...grant, amount: 0, usableAt: (usableAt ?? 0) > wallet.clock ? usableAt : undefined };
  if (isLasting(grant, wallet.clock)) return change?.was ? outOfTotal(wallet, empty, change) : empty;

  const mayBeClosed = !change?.isFirst && wallet.closedThrough > 0;
  const closed = wallet.closed.get(id) ?? (mayBeClosed ? traceOf(wallet, grant).closed : undefined);
  if (!closed) return { ...empty, ended: endOf(wallet, empty) <= wallet.clock || undefined };
  if (closed.id !== id) return { ...reopened(wallet, closed), shared: true };
  wallet.closed.set(id, { ...closed, amount: 0 });
  wallet.grants.set(id, closed);
  keep(wallet, shifted(wallet, totalOf(wallet, closed.source, unit), Math.max(0, -closed.amount)));
  return closed;
}

/** Takes what a grant has left out of its total. Holds follow it. */
function outOfTotal(wallet: Wallet, grant: KeptGrant, change: GrantChange): KeptGrant {
  const trace = traceOf(wallet, grant);
  const { brought = Infinity } = wallet.closed.get(grant.id) ?? trace.closed ?? {};
  const total = totalOf(wallet, grant.source, grant.unit);
  const unspent = total.amount + (heldParts(wallet).get(total.id) ?? 0);
  const own = Math.max(0, Math.min(partFromTotal(wallet, grant, change, trace, unspent), brought));
  const left = own - holdInstead(wallet, total.id, grant.id, own);
  keep(wallet, shifted(wallet, total, -left));
  return shifted(wallet, grant, left);
}
