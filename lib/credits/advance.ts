import { extendGift } from "./gifts.js";
import { endHold } from "./holds.js";
import { addShare, beginMonth, closeLot, draw, endOf, renewalBy } from "./lots.js";
import { redate } from "./redate.js";
import {
  type Change,
  type Pending,
  type Renewal,
  type Schedule,
  type Share,
  scheduleOf,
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

export function openWallet({ schedule, balances, drawn, pending }: Saved, lookedUp: Wallet["lookedUp"]): Wallet {
  const wallet: Wallet = {
    ...scheduleOf(schedule),
    balances: new Map(balances),
    pending: [...pending],
    lookedUp,
    missing: new Set(),
    movements: [],
    closed: new Map(),
    endedHolds: new Map(),
  };
  // The lots did not change meanwhile, so neither did their order, and one draw does what the many would have.
  for (const [unit, amount] of drawn) draw(wallet, unit, amount);
  return wallet;
}

/** The shares of one commit. Their renewals come last, so that a lot has all its own shares before it is ended. */
export function changesOf(shares: readonly Share[]): Change[] {
  return [...shares.map((share) => ({ share })), ...shares.flatMap(renewalBy)];
}

/**
 * Does, in order, all that is pending and all that falls due by `now`. Returns false if it stopped early, having
 * `maxWrites` things to store. Stopping and going on later changes no result.
 */
export function advance(wallet: Wallet, now: number, maxWrites = Infinity): boolean {
  for (let step = nextStep(wallet, now); step; step = nextStep(wallet, now)) {
    if (wallet.movements.length + wallet.closed.size + wallet.endedHolds.size >= maxWrites) return false;
    wallet.clock = Math.max(wallet.clock, step.at);
    step.run();
  }
  wallet.clock = Math.max(wallet.clock, now);
  wallet.renewals = wallet.renewals.filter(({ renewsAt, graceMs }) => renewsAt + graceMs > wallet.clock);
  wallet.gifts = wallet.gifts.filter(({ until = Infinity }) => until > wallet.clock);
  return true;
}

/** Until this time, a spend needs only the balance. Zero while a change is pending, so that no clock is early enough. */
export function dueAtOf(wallet: Wallet): number | undefined {
  return wallet.pending.length > 0 ? 0 : firstDue(wallet)?.at;
}

function nextStep(wallet: Wallet, now: number): Step | undefined {
  const [due, [change]] = [firstDue(wallet), wallet.pending];
  if (due && due.at <= Math.max(wallet.clock, change?.at ?? now)) return due;
  return change && { at: change.at, run: () => apply(wallet, wallet.pending.shift() as Pending) };
}

/** At one instant, lots close, then holds time out, then months begin. A lot that owes is paid before it closes. */
function firstDue(wallet: Wallet): Step | undefined {
  const { lots, holds, months } = wallet;
  const steps = [
    ...[...lots.filter(({ amount }) => amount > 0), ...lots.filter(({ amount }) => amount < 0)].map((lot) => ({
      at: endOf(wallet, lot),
      run: () => closeLot(wallet, lot),
    })),
    ...holds.map((hold) => ({
      at: hold.timesOutAt,
      run: () => endHold(wallet, hold, { state: "timed_out", captured: 0 }),
    })),
    ...months.map((month) => ({ at: month.usableAt, run: () => beginMonth(wallet, month) })),
  ];
  return steps.reduce<Step | undefined>((first, step) => (first && first.at <= step.at ? first : step), undefined);
}

function apply(wallet: Wallet, change: Change): void {
  if ("share" in change) addShare(wallet, change.share);
  else if ("redating" in change) redate(wallet, change.redating);
  else if ("draw" in change) draw(wallet, change.draw.unit, change.draw.amount);
  else if ("gift" in change) extendGift(wallet, change.gift);
  else renew(wallet, change.renewal);
}

function renew(wallet: Wallet, renewal: Renewal): void {
  const known = wallet.renewals.find(({ subscriptionId }) => subscriptionId === renewal.subscriptionId);
  if (known && known.renewsAt >= renewal.renewsAt) return;
  wallet.renewals = [...wallet.renewals.filter((other) => other !== known), renewal];
}
