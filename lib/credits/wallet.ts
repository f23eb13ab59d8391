import type { Grant, GrantChange, Source } from "./grant.js";
import type { Pass } from "./passes.js";

// An account's credits in time: its grants, and what remains of each. A remainder below zero is a debt.
//
// Grants that never expire are kept as two totals for each unit, one paid and one free.

/** A grant as an account keeps it. `amount` is what remains, and `usableAt` is set only until then. */
export interface KeptGrant extends Grant {
  /** How long past its expiry it waits for its subscription's renewal. */
  readonly graceMs?: number;
  /** Its time is over. A remainder above zero is what expired. */
  readonly ended?: true;
  /** It holds other grants' credits too, so its dates can only get better for the buyer. */
  readonly shared?: true;
  /** What it had left when it last got new terms. If it joined a total then, it takes no more than that out again. */
  readonly brought?: number;
}

/** So many credits of one grant or total. */
export type Part = Pick<Grant, "id" | "amount">;

export interface OpenHold {
  readonly id: string;
  readonly unit: string;
  readonly amount: number;
  readonly timesOutAt: number;
  /** Where its credits came from, in the order of spending. */
  readonly parts: readonly Part[];
}

export interface HoldEnding {
  readonly state: "captured" | "released" | "timed_out";
  /** It can be more than was held. */
  readonly captured: number;
}

/** An entitlement given by hand. */
export interface Gift {
  readonly name: string;
  readonly until?: number;
  readonly by?: string;
}

/** Remembered, so that a period whose invoice comes after the next one's ends as it would have in order. */
export interface Renewal {
  readonly subscriptionId: string;
  readonly renewsAt: number;
  readonly graceMs: number;
}

/** A renewal that is under way. The subscription's grants that expire between these times last until the second. */
export interface Wait {
  readonly subscriptionId: string;
  readonly from: number;
  readonly until: number;
}

/** Credits that paid a debt in place of expiring. Remembered, since the debt may yet be forgiven. */
export interface PaidDebt {
  readonly at: number;
  readonly debtor: Pick<Grant, "id" | "source" | "unit">;
  /** Its amount is what it paid. */
  readonly payer: KeptGrant;
  /** What was still owed after that. */
  readonly unpaid: number;
  /** The other debts that the payer was too small for. If it is given back, it pays that much and no more. */
  readonly unpaidElsewhere: number;
  /** Set if the payer took the debtor's place in this hold. */
  readonly holdId?: string;
  /** Set by a merge: the ids that its account had. No other's credits can have caused it. */
  readonly within?: readonly string[];
}

/** Since when some credits have been gone, and from which account. */
export interface Absence {
  readonly at: number;
  readonly account?: string;
}

/** A grant that left its total, as a lasting pack does when it is expired. Remembered, since its spends may be returned. */
export interface Parting {
  readonly at: number;
  readonly total: string;
  /** Its amount is what was spent of it, and has not come back. */
  readonly spent: KeptGrant;
  /** The accounts that have had it, and since when. */
  readonly spenders: readonly Absence[];
  /** What was spent of the total's later grants, which comes back first, and when the first of them was given. */
  readonly later: { readonly at: number; readonly amount: number };
}

export interface PastMerge {
  readonly at: number;
  readonly account: string;
  readonly mergedInto: string;
  /** What each of those two had in its totals, with what was on hold. */
  readonly totals: readonly (readonly Part[])[];
}

export type Change =
  | { readonly grant: GrantChange & Pick<KeptGrant, "graceMs">; readonly mayForgive?: "reversal" | "correction" }
  /** Taken as a spend is. */
  | { readonly draw: Pick<Grant, "unit" | "amount"> }
  /** What a hold or a return gives back to this grant. */
  | { readonly back: KeptGrant; readonly absence?: Absence; readonly holdId?: string }
  | { readonly wait: Wait }
  | { readonly pass: Pass }
  | { readonly gift: Gift };

/** A change that the balance counts and the grants do not yet. It has no time if it is one with the change before it. */
export type Pending = Change & { readonly at?: number };

/** What is stored between two catch-ups. */
export interface Schedule {
  /** All that fell due by this time has happened. It never runs backwards. */
  clock: number;
  /** Set while the clock lags a catch-up that takes several steps: when the last of them was stored. */
  steppedAt?: number;
  /** How many movements there have been. */
  serial: number;
  /** No closed grant expired after this. Zero if there are none to look up. */
  closedThrough: number;
  /** The last month whose free plan's credits it was given, such as 2027-01. */
  freeMonth?: string;
  /** Oldest first. One that is used up is left out, and so are the paid totals, which the balances tell. */
  grants: KeptGrant[];
  renewals: Renewal[];
  waits: Wait[];
  holds: OpenHold[];
  gifts: Gift[];
  passes: Pass[];
  /** Oldest first. */
  paidDebts?: PaidDebt[];
  /** Oldest first. */
  partings?: Parting[];
}

/** A change of the balance that time or the end of a hold has made. Each becomes a ledger entry. */
export interface Movement extends Pick<Grant, "unit" | "amount" | "purchaseId"> {
  readonly cause: "month" | "expiry" | "expiry_undone" | "capture" | "release" | "timeout" | "free_plan";
  readonly serial: number;
  readonly at: number;
  readonly grantId?: string;
  readonly holdId?: string;
  /** If it is not the cause. */
  readonly reason?: string;
  /** Those that it makes. */
  readonly grants?: readonly GrantChange[];
}

/** What the table knows of a grant that is not on its account's item. */
export interface Trace {
  /** As it was closed. It has another id if the grant was merged into that one. */
  readonly closed?: KeptGrant;
  /** Of a grant that is part of a total: the changes to its unit, oldest first, with those that are still pending. */
  readonly history?: readonly (GrantChange & Absence)[];
  /** How far back that goes. */
  readonly since?: number;
  /** Of the accounts in that history, oldest first. */
  readonly merges?: readonly PastMerge[];
}

/** A draft that the functions of this folder change in place. */
export interface Wallet extends Omit<Schedule, "grants"> {
  readonly grants: Map<string, KeptGrant>;
  readonly balances: Map<string, number>;
  readonly pending: Pending[];
  readonly traces: ReadonlyMap<string, Trace>;
  // What has happened since it was opened.
  /** The grants whose traces it has needed. If one of those is missing, the draft is void: look it up, and start over. */
  readonly lookedUp: Map<string, Grant>;
  readonly movements: Movement[];
  /** By grant: what it has gained or lost that no entry tells, such as its share of the spends. */
  readonly shifts: Map<string, number>;
  readonly closed: Map<string, KeptGrant>;
  readonly endedHolds: Map<string, HoldEnding & { readonly at: number; readonly taken: readonly KeptGrant[] }>;
  /** What the spends since the last catch-up took, in their order. */
  readonly drawn: KeptGrant[];
}

export const EMPTY_SCHEDULE: Readonly<Schedule> = {
  clock: 0,
  serial: 0,
  closedThrough: 0,
  grants: [],
  renewals: [],
  waits: [],
  holds: [],
  gifts: [],
  passes: [],
};

export function totalId(source: Source, unit: string): string {
  return `${source}:${unit}`;
}

export function isTotal({ id, source, unit }: Omit<Grant, "amount">): boolean {
  return id === totalId(source, unit);
}

/** The credits of one source and unit that never expire. */
export function totalOf({ grants }: Wallet, source: Source, unit: string): KeptGrant {
  const id = totalId(source, unit);
  return grants.get(id) ?? { id, source, unit, amount: 0 };
}

export function sumOf(amounts: readonly Pick<Grant, "unit" | "amount">[], unit: string): number {
  return amounts.reduce((sum, each) => (each.unit === unit ? sum + each.amount : sum), 0);
}

export function toComeOf(grant: Grant | undefined): number {
  return grant?.usableAt === undefined ? 0 : grant.amount;
}

export function expiredOf(grant: KeptGrant | undefined): number {
  return grant?.ended ? Math.max(0, grant.amount) : 0;
}

/** Its part of the balance. */
export function usableOf(grant: KeptGrant): number {
  return grant.amount - toComeOf(grant) - expiredOf(grant);
}

/** By grant: what is on hold, or on its way back from one. */
export function heldParts({ holds, pending }: Wallet): Map<string, number> {
  const held = new Map<string, number>();
  const coming = pending.flatMap((change) => ("back" in change ? change.back : []));
  for (const { id, amount } of [...holds.flatMap(({ parts }) => parts), ...coming]) addTo(held, id, amount);
  return held;
}

/** Up to so many held credits of one grant become another's, in one hold or in any. Returns how many did. */
export function holdInstead(wallet: Wallet, from: string, to: string, atMost: number, holdId?: string): number {
  let moved = 0;
  wallet.holds = wallet.holds.map((hold) => {
    if (hold.id !== (holdId ?? hold.id)) return hold;
    const parts = new Map<string, number>();
    for (const { id, amount } of hold.parts) {
      const moves = id === from ? Math.max(0, Math.min(atMost - moved, amount)) : 0;
      if (moves > 0) addTo(parts, to, moves);
      if (moves < amount) addTo(parts, id, amount - moves);
      moved += moves;
    }
    return { ...hold, parts: [...parts].map(([id, amount]) => ({ id, amount })) };
  });
  return moved;
}

export function addTo(sums: Map<string, number>, key: string, amount: number): void {
  sums.set(key, (sums.get(key) ?? 0) + amount);
}

export function move(wallet: Wallet, movement: Omit<Movement, "serial" | "at">): void {
  if (movement.amount === 0) return;
  addTo(wallet.balances, movement.unit, movement.amount);
  wallet.movements.push({ ...movement, serial: ++wallet.serial, at: wallet.clock });
}

/**
 * The one way in which a grant changes. What has become usable or has expired by that is posted. `deferred` is the
 * part of the change that an entry has kept out of the balance.
 */
export function keep(wallet: Wallet, after: KeptGrant, deferred = 0): void {
  const { id: grantId, purchaseId, unit } = after;
  const before = wallet.grants.get(grantId);
  wallet.grants.set(grantId, after);
  move(wallet, { cause: "month", grantId, purchaseId, unit, amount: toComeOf(before) + deferred - toComeOf(after) });
  const amount = expiredOf(before) - expiredOf(after);
  move(wallet, { cause: amount < 0 ? "expiry" : "expiry_undone", grantId, purchaseId, unit, amount });
}

/** The grant with so much more, which no entry tells. The caller keeps it. */
export function shifted({ shifts }: Wallet, grant: KeptGrant, amount: number): KeptGrant {
  addTo(shifts, grant.id, amount);
  return { ...grant, amount: grant.amount + amount };
}

/** Leaves a row that holds nothing, and says under which id and terms the grant's credits are kept. */
export function noteClosed(wallet: Wallet, id: string, keptAs: KeptGrant): void {
  wallet.closed.set(id, { ...keptAs, amount: 0 });
  wallet.closedThrough = Math.max(wallet.closedThrough, wallet.clock);
}
