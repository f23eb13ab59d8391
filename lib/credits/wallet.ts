// An account's credits in time. Times are milliseconds since 1970, and amounts are whole numbers.
//
// A balance is its lots plus a rest, which never expires. A negative rest is a debt.

/** Part of a grant or of a reversal. With no times, it belongs to the rest. */
export interface Share {
  readonly unit: string;
  readonly amount: number;
  /** Set until then. Only a share without it is part of the balance. */
  readonly usableAt?: number;
  readonly expiresAt?: number;
  /** The subscription whose renewal it waits for, at most `graceMs` past its expiry. */
  readonly subscriptionId?: string;
  readonly graceMs?: number;
  /** When its period begins. Once it is usable and positive, it ends the subscription's lots that expire by then. */
  readonly renewsAt?: number;
}

/** The shares of one unit, subscription and expiry. Its amount is what remains of them, and may be negative. */
export type Lot = Omit<Share, "usableAt" | "renewsAt"> & { readonly expiresAt: number };

/** Credits that are paid for, and not usable yet. */
export type Month = Share & { readonly usableAt: number };

/** Remembered, so that a period whose invoice comes after the next one's ends as it would have in order. */
export interface Renewal {
  readonly subscriptionId: string;
  readonly renewsAt: number;
  readonly graceMs: number;
}

export interface OpenHold {
  readonly id: string;
  readonly unit: string;
  readonly amount: number;
  readonly timesOutAt: number;
  /** What it took from each lot, in the order of spending. The remainder came from the rest. */
  readonly parts: readonly Lot[];
}

/** An entitlement given by hand. */
export interface Gift {
  readonly name: string;
  readonly until?: number;
  readonly by?: string;
}

/** One amount that leaves a lot for another of its unit. */
export interface Redating {
  readonly from: Lot;
  readonly to: Lot;
}

export type Change =
  | { readonly share: Share }
  | { readonly redating: Redating }
  /** Taken as a spend is, soonest expiry first. */
  | { readonly draw: Pick<Share, "unit" | "amount"> }
  | { readonly renewal: Renewal }
  | { readonly gift: Gift };

/** A change that the balance already counts, and the lots do not. */
export type Pending = Change & { readonly at: number };

/** What is stored between two catch-ups. */
export interface Schedule {
  /** All that fell due by this time has happened. It never runs backwards. */
  clock: number;
  /** How many movements there have been. */
  serial: number;
  /** The latest expiry among the closed lots. A later lot needs no look-up to be known as open. */
  closedThrough: number;
  /** When the last of the months would have begun that were given early, for want of room. */
  earlyThrough?: number;
  /** In the order of spending. One that is used up is left out. */
  lots: Lot[];
  months: Month[];
  renewals: Renewal[];
  holds: OpenHold[];
  gifts: Gift[];
}

/** A change of the balance that time or the end of a hold has made. Each becomes a ledger entry. */
export interface Movement {
  readonly cause: "month" | "expiry" | "expiry_undone" | "capture" | "release" | "timeout";
  readonly serial: number;
  readonly unit: string;
  readonly amount: number;
  readonly at: number;
  readonly holdId?: string;
}

/** A lot after its expiry. A positive remainder is what expired, and a negative one has joined the rest. */
export type ClosedLot = Pick<Lot, "unit" | "amount" | "expiresAt" | "subscriptionId">;

export interface HoldEnding {
  readonly state: "captured" | "released" | "timed_out";
  readonly captured: number;
}

/** A draft that the functions of this folder change in place. */
export interface Wallet extends Schedule {
  readonly balances: Map<string, number>;
  readonly pending: Pending[];
  /** By `lotId`: the closed lots that were looked up, with `undefined` for one that does not exist. */
  readonly lookedUp: ReadonlyMap<string, ClosedLot | undefined>;
  /** Lots to look up before starting over. While there are any, the rest of the draft is void. */
  readonly missing: Set<string>;
  // What has happened since it was opened.
  readonly movements: Movement[];
  readonly closed: Map<string, ClosedLot>;
  readonly endedHolds: Map<string, HoldEnding & { readonly at: number }>;
}

export const EMPTY_SCHEDULE: Readonly<Schedule> = {
  clock: 0,
  serial: 0,
  closedThrough: 0,
  lots: [],
  months: [],
  renewals: [],
  holds: [],
  gifts: [],
};

export function scheduleOf(from: Readonly<Schedule>): Schedule {
  const { clock, serial, closedThrough, earlyThrough, lots, months, renewals, holds, gifts } = from;
  return { clock, serial, closedThrough, earlyThrough, lots, months, renewals, holds, gifts };
}

export function addToBalance(wallet: Wallet, unit: string, amount: number): void {
  wallet.balances.set(unit, (wallet.balances.get(unit) ?? 0) + amount);
}

export function move(wallet: Wallet, movement: Omit<Movement, "serial" | "at">): void {
  if (movement.amount === 0) return;
  addToBalance(wallet, movement.unit, movement.amount);
  wallet.movements.push({ ...movement, serial: ++wallet.serial, at: wallet.clock });
}

export function total(amounts: readonly Pick<Share, "unit" | "amount">[], unit: string): number {
  return amounts.reduce((sum, each) => (each.unit === unit ? sum + each.amount : sum), 0);
}
