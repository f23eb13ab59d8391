import { begin, close, closingOf, end, endOf, setWait } from "./expiry.js";
import { giveBack, giveChange } from "./forgiveness.js";
import { extendGift } from "./gifts.js";
import type { GrantChange } from "./grant.js";
import { endHold } from "./holds.js";
import { changePass } from "./passes.js";
import { merge, pairToMerge } from "./room.js";
import { draw, inSpendingOrder } from "./spending.js";
import {
  type Change,
  heldParts,
  isTotal,
  type Pending,
  type Schedule,
  sumOf,
  totalId,
  totalOf,
  usableOf,
  type Wallet,
} from "./wallet.js";

/** An account as it was left. */
export interface Saved {
  readonly schedule: Readonly<Schedule>;
  readonly balances: ReadonlyMap<string, number>;
  /** By unit: what was spent since the schedule was written. It all came before the first pending change. */
  readonly drawn: ReadonlyMap<string, number>;
  readonly pending: readonly Pending[];
}

interface Step {
  readonly at: number;
  run(): void;
}

export function openWallet({ schedule, balances, drawn, pending }: Saved, traces: Wallet["traces"]): Wallet {
  const wallet: Wallet = {
    ...schedule,
    grants: new Map(schedule.grants.map((grant) => [grant.id, grant])),
    balances: new Map(balances),
    pending: [...pending],
    traces,
    lookedUp: new Map(),
    movements: [],
    shifts: new Map(),
    closed: new Map(),
    endedHolds: new Map(),
    drawn: [],
  };
  // The grants did not change meanwhile, so neither did their order, and one draw does what the many would have.
  for (const [unit, amount] of drawn) if (amount > 0) wallet.drawn.push(...draw(wallet, unit, amount, "paid"));
  // Sales and refunds of paid credits that never expire touch only the balance, so their total is whatever is left.
  const others = [...wallet.grants.values()].filter(({ id, unit }) => id !== totalId("paid", unit));
  const counted = [...others.map((grant) => ({ ...grant, amount: usableOf(grant) })), ...pending.flatMap(inBalance)];
  for (const [unit, balance] of balances) {
    const total = totalOf(wallet, "paid", unit);
    wallet.grants.set(total.id, { ...total, amount: balance - sumOf(counted, unit) });
  }
  return wallet;
}

function inBalance(change: Change): { readonly unit: string; readonly amount: number }[] {
  if ("draw" in change) return [{ ...change.draw, amount: -change.draw.amount }];
  if ("back" in change) return [change.back];
  return "grant" in change && change.grant.usableAt === undefined ? [change.grant] : [];
}

export function scheduleOf(wallet: Wallet): Schedule {
  const { clock, serial, closedThrough, freeMonth, renewals, waits, holds, gifts, passes, paidDebts, partings } =
    wallet;
  const grants = [...wallet.grants.values()].filter(({ id, unit }) => id !== totalId("paid", unit));
  const steppedAt = (wallet.steppedAt ?? 0) > clock ? wallet.steppedAt : undefined;
  return {
    clock,
    steppedAt,
    serial,
    closedThrough,
    freeMonth,
    grants,
    renewals,
    waits,
    holds,
    gifts,
    passes,
    paidDebts,
    partings,
  };
}

/** One commit's changes. Nothing falls due between them, and what is taken comes first, so that what is given meets it. */
export function pendingAt(at: number, changes: readonly Change[]): Pending[] {
  const grants = changes.flatMap((change) => ("grant" in change ? change.grant : []));
  // A change finds its grant by the terms that it names, so those of a grant that gets new terms keep their order.
  const redated = new Set(grants.flatMap(({ id, was }) => (was ? id : [])));
  const mustWait = (grant: GrantChange): boolean =>
    redated.has(grant.id) && grants.find(({ id }) => id === grant.id) !== grant;
  const takes = (change: Change): number =>
    Number("grant" in change && change.grant.amount < 0 && !mustWait(change.grant));
  return changes.toSorted((a, b) => takes(b) - takes(a)).map((change, n) => (n === 0 ? { ...change, at } : change));
}

/**
 * Does, in order, all that is pending and all that falls due by `now`. Returns false if it stopped early, having
 * `maxWrites` things to store. Stopping and going on later changes no result.
 */
export function advance(wallet: Wallet, now: number, maxWrites = Infinity): boolean {
  for (let step = nextStep(wallet, now); step; step = nextStep(wallet, now)) {
    const rows = new Set([...wallet.closed.keys(), ...wallet.lookedUp.keys()]);
    if (wallet.movements.length + rows.size + wallet.endedHolds.size >= maxWrites) return false;
    reach(wallet, step.at);
    step.run();
  }
  reach(wallet, now);
  return true;
}

function reach(wallet: Wallet, time: number): void {
  wallet.gifts = wallet.gifts.filter(({ until = Infinity }) => until > Math.max(time, wallet.clock));
  if (time <= wallet.clock) return;
  wallet.clock = time;
  wallet.renewals = wallet.renewals.filter(({ renewsAt, graceMs }) => renewsAt + graceMs >= time);
  wallet.waits = wallet.waits.filter(({ until }) => until >= time);
}

/** Until this time, a spend needs only the balance. Zero while a change is pending, so that no clock is early enough. */
export function dueAtOf(wallet: Wallet): number | undefined {
  return wallet.pending.length > 0 ? 0 : firstDue(wallet)?.at;
}

function nextStep(wallet: Wallet, now: number): Step | undefined {
  const [change] = wallet.pending;
  const next = change && { at: change.at ?? wallet.clock, run: () => apply(wallet, wallet.pending.shift() as Pending) };
  if (change && change.at === undefined) return next;
  const due = firstDue(wallet);
  return due && due.at <= Math.max(wallet.clock, next?.at ?? now) ? due : next;
}

/** At one instant, grants end, holds time out, months begin, and then the item is tidied. It drops used-up grants. */
function firstDue(wallet: Wallet): Step | undefined {
  const held = heldParts(wallet);
  for (const { id, amount } of wallet.grants.values()) if (amount === 0 && !held.has(id)) wallet.grants.delete(id);
  const grants = inSpendingOrder(wallet.grants.values()).filter((grant) => !isTotal(grant));
  const usable = grants.filter(({ usableAt }) => usableAt === undefined);
  const isLive = ({ ended, expiresAt }: (typeof grants)[number]): boolean => !ended && expiresAt !== undefined;
  // A month that renews ends the one before, which must not pay for what is handed back of the new one.
  const months = grants
    .filter(({ usableAt }) => usableAt !== undefined)
    .sort((a, b) => +(a.amount < 0) - +(b.amount < 0));
  const pair = pairToMerge(wallet);
  const steps = [
    ...usable.filter(isLive).map((grant) => ({ at: endOf(wallet, grant), run: () => end(wallet, grant) })),
    ...wallet.holds.map((hold) => ({
      at: hold.timesOutAt,
      run: () => endHold(wallet, hold, { state: "timed_out", captured: 0 }),
    })),
    ...months.map((month) => ({ at: month.usableAt ?? 0, run: () => begin(wallet, month) })),
    ...usable
      .filter((grant) => !isLive(grant) && !held.has(grant.id))
      .map((grant) => ({ at: closingOf(wallet, grant), run: () => close(wallet, grant) })),
    ...(pair ? [{ at: wallet.clock, run: () => merge(wallet, pair) }] : []),
  ];
  return steps.reduce<Step | undefined>((first, step) => (first && first.at <= step.at ? first : step), undefined);
}

function apply(wallet: Wallet, change: Change): void {
  if ("grant" in change) giveChange(wallet, change);
  else if ("draw" in change) draw(wallet, change.draw.unit, change.draw.amount);
  else if ("back" in change) giveBack(wallet, change);
  else if ("wait" in change) setWait(wallet, change.wait);
  else if ("pass" in change) changePass(wallet, change.pass);
  else extendGift(wallet, change.gift);
}
