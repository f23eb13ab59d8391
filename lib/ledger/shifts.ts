import { FORMAT } from "../aws/formats.js";
import { partition, type Query, queryAll, type Table } from "../aws/table.js";
import type { Write } from "../aws/transaction.js";
import { same } from "../billing/merge.js";
import type { Grant } from "../credits/grant.js";
import { type KeptGrant, type OpenHold, type Part, type Schedule, totalId } from "../credits/wallet.js";
import { packed, unpacked } from "../migrations/packing.js";
import type { StoredAccount } from "./account-item.js";
import { placeAt } from "./entries.js";
import { shiftsKey } from "./keys.js";
import type { OpenedWallet } from "./traces.js";

// What each catch-up did to an account's grants that no entry tells. Like entries, these rows never change.

/** A spend is dated before it lands, and by its own function's clock. */
export const LONGEST_FLIGHT_MS = 60_000;
const MAX_STRETCHES_SEARCHED = 20;

/** What an account keeps for credits that may yet come back. */
export type Remembered = Pick<Schedule, "paidDebts" | "partings">;

const rememberedBy = ({ paidDebts, partings }: Remembered): Remembered => ({ paidDebts, partings });

export interface ShiftsRow {
  /** The catch-up before it. */
  readonly since: number;
  readonly at: number;
  /** By grant. The paid totals are left out, since the balances tell them. */
  readonly shifts: readonly Part[];
  /** What the spends between those two times took, in their order. */
  readonly drawn?: readonly KeptGrant[];
  /** Grants that came from an earlier format or from another account. */
  readonly opening?: readonly Grant[];
  /** The rows of closed grants that it wrote: under which id each is kept, and the debt that it passed to its total. */
  readonly closed?: readonly { readonly id: string; readonly keptIn: string; readonly debt: number }[];
  /** The holds whose credits are no longer those that an entry names. */
  readonly holds?: readonly Pick<OpenHold, "id" | "parts">[];
  /** Set if either list changed. */
  readonly remembered?: Remembered;
}

/** Its `place` is its time in the books, and the revision that it followed. */
export type StoredShifts = ShiftsRow & { readonly place: string };

/** Nothing if the entries tell it all. */
export function shiftsRowOf({ schedule, opening = [] }: StoredAccount, wallet: OpenedWallet): ShiftsRow | undefined {
  const { balances, traces, closed, drawn, clock: at } = wallet;
  const paidTotals = new Set([...balances.keys()].map((unit) => totalId("paid", unit)));
  const shifts = [...wallet.shifts].flatMap(([id, amount]) =>
    amount === 0 || paidTotals.has(id) ? [] : { id, amount },
  );
  const carried = [...opening];
  for (const [id, { isOpening, closed: grant, row }] of traces) {
    if (!isOpening || !grant || !closed.has(id)) continue;
    carried.push(grant);
    // A former id's row takes the place of the account's own, whose debt has passed to the total already.
    if (row && row.grant !== grant) shifts.push({ id, amount: -row.grant.amount });
  }
  const remembered = same(rememberedBy(schedule), rememberedBy(wallet)) ? undefined : rememberedBy(wallet);
  if (shifts.length + drawn.length + carried.length === 0 && !remembered) return undefined;
  const rows = [...closed].map(([id, grant]) => ({ id, keptIn: grant.id, debt: Math.max(0, -grant.amount) }));
  const before = new Map(schedule.holds.map(({ id, parts }) => [id, parts]));
  const holds = wallet.holds.flatMap(({ id, parts }) =>
    opening.length > 0 || !same(before.get(id) ?? parts, parts) ? { id, parts } : [],
  );
  return { since: schedule.clock, at, shifts, drawn, opening: carried, closed: rows, holds, remembered };
}

/** When the account's last row counts in the books. A step through a backlog must not land in a month that has ended. */
export function lastRowAt({ clock, steppedAt = 0 }: Pick<Schedule, "clock" | "steppedAt">): number {
  return Math.max(clock, steppedAt);
}

export function shiftsWrites(stored: StoredAccount, wallet: OpenedWallet): Write[] {
  const row = shiftsRowOf(stored, wallet);
  if (!row) return [];
  const sk = `${placeAt(lastRowAt(wallet))}-${placeAt(stored.revision)}`;
  return [{ Put: { Item: { pk: shiftsKey(stored.id), sk, v: FORMAT, data: packed(row) } } }];
}

export async function* shiftsRows(table: Table, account: string, query?: Query): AsyncGenerator<StoredShifts> {
  const rows = queryAll<{ sk: string; data: Uint8Array }>(table, { ...partition(shiftsKey(account)), ...query });
  for await (const { sk, data } of rows) yield { ...unpacked<ShiftsRow>(data), place: sk };
}

/**
 * The rows that a spend of this time may be part of, the likeliest first. Then their neighbours, where its credits are
 * if a return has mistaken the stretch of a spend that raced with a catch-up.
 */
export async function* stretchesAround(table: Table, account: string, time: number): AsyncGenerator<StoredShifts> {
  const neighbours = [];
  let isRecorded = false;
  for (const isLater of [true, false]) {
    const rows = shiftsRows(table, account, {
      KeyConditionExpression: `pk = :pk AND sk ${isLater ? ">" : "<"} :time`,
      ExpressionAttributeValues: { ":pk": shiftsKey(account), ":time": placeAt(time) },
      ScanIndexForward: isLater,
      Limit: MAX_STRETCHES_SEARCHED,
    });
    let searched = 0;
    for await (const row of rows) {
      const isFar = row.since > time + LONGEST_FLIGHT_MS || row.at < time - LONGEST_FLIGHT_MS;
      if ((isFar || row.drawn?.length) && ++searched > MAX_STRETCHES_SEARCHED) break;
      if (isFar) neighbours.push(row);
      else if (row.drawn?.length) {
        isRecorded = true;
        yield row;
      }
    }
  }
  if (isRecorded) yield* neighbours;
}
