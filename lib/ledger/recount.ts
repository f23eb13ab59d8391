import { FORMAT } from "../aws/formats.js";
import { partition, queryAll, type Table } from "../aws/table.js";
import { placeOf } from "../credits/changes.js";
import type { GrantChange, GrantTerms } from "../credits/grant.js";
import { NEVER } from "../credits/spending.js";
import { addTo, expiredOf, type KeptGrant, type Part, toComeOf, totalId } from "../credits/wallet.js";
import type { StoredEntry } from "./entries.js";
import { entriesKey, movementKey } from "./keys.js";
import { type Remembered, type StoredShifts, shiftsRows } from "./shifts.js";

// An account's item is only a summary. This works it out again from the rows that never change.

export interface Tally {
  unit?: string;
  /** What it was given, less what was taken back, spent or held. What expired is still part of this. */
  amount: number;
  expired: number;
  /** What its entries have kept out of the balance, for a month that has not begun. */
  toCome: number;
  firstExpiredAt: number;
  hasMonthBegun?: true;
  /** Oldest first. A total keeps none. */
  readonly changes: (GrantChange & KeptGrant)[];
}

/** Stands for all that expired in an earlier format, whose entries name no grant. */
export function closedLotsId(unit: string): string {
  return `closed lots:${unit}`;
}

export class Recount {
  /** By grant, and by total for those that never expire. The oldest comes first. */
  readonly tallies = new Map<string, Tally>();
  readonly balances = new Map<string, number>();
  readonly deferred = new Map<string, number>();
  /** What the spends that read nothing have taken, less what catch-ups have shared out. */
  readonly drawn = new Map<string, number>();
  /** The entries of its holds, and the ids of those that it has ended. A merge can put the two under different ids. */
  readonly holds = new Map<string, StoredEntry>();
  /** Where a catch-up has moved a hold's credits to other grants than its entry names. */
  readonly heldParts = new Map<string, readonly Part[]>();
  readonly endedHolds = new Set<string>();
  remembered: Remembered = {};
  entryCount = 0;
  serial = 0;
  /** The time of the last catch-up that a row tells of. */
  clock = 0;
  /** The account's revision after the last catch-up that left a row. */
  revision = 0;
  /** It has entries of an earlier format, and no row yet says which grants those left. */
  lacksOpening = false;
  #firstBlindAt = Infinity;

  tallyOf(id: string, unit?: string): Tally {
    const tally = this.tallies.get(id) ?? { amount: 0, expired: 0, toCome: 0, firstExpiredAt: NEVER, changes: [] };
    this.tallies.set(id, tally);
    tally.unit ??= unit;
    return tally;
  }

  #change(id: string, change: GrantChange): Tally {
    const tally = this.tallyOf(id, change.unit);
    tally.amount += change.amount;
    tally.toCome += toComeOf(change);
    if (id !== totalId(change.source, change.unit)) tally.changes.push(change);
    return tally;
  }

  addEntry(entry: StoredEntry & { readonly v: number }): void {
    const { key, account, kind, unit, amount, deferred = 0, grantId, holdId, createdAt } = entry;
    this.entryCount++;
    const isBlind = kind === "spend" && holdId === undefined && !entry.parts;
    const isPlain = entry.grants?.every((change) => placeOf(change) === totalId("paid", unit));
    if (!isBlind && !isPlain && entry.v === FORMAT) this.clock = Math.max(this.clock, createdAt);
    this.lacksOpening ||= entry.v < FORMAT;
    addTo(this.balances, unit, amount);
    addTo(this.deferred, unit, deferred);
    const serial = Number(key?.split("#").at(-1));
    if (key === movementKey(account, serial)) this.serial = Math.max(this.serial, serial);
    for (const change of entry.grants ?? []) this.#change(placeOf(change), change);
    if (holdId !== undefined) {
      if (kind === "hold") this.holds.set(holdId, entry);
      else this.endedHolds.add(holdId);
    } else if (isBlind && entry.v === FORMAT) {
      addTo(this.drawn, unit, -amount);
      this.#firstBlindAt = Math.min(this.#firstBlindAt, createdAt);
    } else if (kind === "expiry") {
      const tally = this.tallyOf(grantId ?? closedLotsId(unit), unit);
      tally.expired -= amount;
      if (amount < 0) tally.firstExpiredAt = Math.min(tally.firstExpiredAt, createdAt);
    } else if (grantId !== undefined) {
      Object.assign(this.tallyOf(grantId), amount > 0 && { hasMonthBegun: true }).toCome += deferred;
    }
  }

  /** After all of the entries, and oldest first. */
  addRow({ at, shifts, drawn = [], opening = [], holds = [], remembered, place }: StoredShifts): void {
    // The catch-up that migrates an account shares out the earlier format's spends.
    const isMigration = this.lacksOpening && at <= this.#firstBlindAt;
    this.lacksOpening = false;
    this.remembered = remembered ?? this.remembered;
    this.clock = Math.max(this.clock, at);
    this.revision = Math.max(this.revision, Number(place.split("-")[1]) + 1);
    for (const { unit, amount } of isMigration ? [] : drawn) addTo(this.drawn, unit, -amount);
    for (const { id, parts } of holds) this.heldParts.set(id, parts);
    for (const grant of opening) {
      this.#change(grant.id, grant).expired += expiredOf(grant);
      this.tallyOf(closedLotsId(grant.unit), grant.unit).expired -= expiredOf(grant);
    }
    for (const { id, amount } of shifts) this.tallyOf(id).amount += amount;
  }
}

export async function recount(table: Table, account: string): Promise<Recount> {
  const sum = new Recount();
  for await (const entry of queryAll<StoredEntry & { v: number }>(table, partition(entriesKey(account))))
    sum.addEntry(entry);
  for await (const row of shiftsRows(table, account)) sum.addRow(row);
  return sum;
}

export const expiryOf = ({ expiresAt = NEVER }: GrantTerms): number => expiresAt;

/**
 * The expiry that a grant's changes leave it with, in whatever order they are stored. Changes that lead back to where
 * they began leave several.
 */
export function expiriesOf({ changes }: Tally): number[] {
  const moves = changes.flatMap(({ was, ...change }) => (was ? { from: expiryOf(was), to: expiryOf(change) } : []));
  const count = (end: "from" | "to", date: number): number => moves.filter((move) => move[end] === date).length;
  const dates = [...new Set([...changes.map(expiryOf), ...moves.map(({ from }) => from)])];
  const reached = dates.filter((date) => count("from", date) === 0 || count("to", date) > count("from", date));
  return reached.length > 0 ? reached : dates;
}
