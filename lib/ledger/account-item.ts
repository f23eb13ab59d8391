import { laneKey } from "../aws/due.js";
import type { Condition } from "../aws/expression.js";
import { FORMAT } from "../aws/formats.js";
import { shardOf } from "../aws/keys.js";
import { getItem, type Table } from "../aws/table.js";
import type { Saved } from "../credits/advance.js";
import type { Grant } from "../credits/grant.js";
import { EMPTY_SCHEDULE, type Pending, type Schedule, type Trace } from "../credits/wallet.js";
import { unpacked } from "../migrations/packing.js";
import { totalsKey } from "./keys.js";
import type { TopUp } from "./top-ups.js";

// An account is one item, which does not grow with its entries. It is written in three ways:
//
//   a spend     reads nothing   takes from `balance:` and adds to `drawn:`, if there are funds and nothing is due
//   a commit    reads nothing   adds to `balance:`; what concerns grants joins `pending`, which makes the account due
//   a catch-up  reads it first  shares `drawn:` out over the grants, does what is pending or due, and writes `schedule`

export const BALANCE = "balance:";
export const DRAWN = "drawn:";
export const SOURCES = "entitlement:";

/** Not a setting, so that whoever writes an account agrees on its shard. Only a catch-up or a commit moves it. */
export const ACCOUNT_SHARDS = 8;

export interface StoredAccount extends Saved {
  readonly id: string;
  readonly exists: boolean;
  /** By entitlement: how many purchases and subscriptions give it. */
  readonly sources: ReadonlyMap<string, number>;
  readonly entryCount: number;
  /** Rises with each catch-up, and with each commit that leaves something pending. */
  readonly revision: number;
  readonly dueAt: number;
  /** Its credits are that account's now. */
  readonly mergedInto?: string;
  /** The ids that have been merged into it. */
  readonly formerIds: readonly string[];
  /** Until then, no free month is due. */
  readonly freeCheckedUntil: number;
  readonly topUp?: TopUp;
  /** Set by a migration or a merge: the grants that no entry tells of. The next catch-up records them. */
  readonly opening?: readonly Grant[];
  /** Set by a preview: the changes that are pending, and have no entries. */
  readonly planned?: Trace["history"];
}

interface Attributes extends Partial<Omit<StoredAccount, keyof Saved>> {
  readonly schedule?: Uint8Array;
  /** A list of changes for each commit. */
  readonly pending?: readonly Uint8Array[];
}

export function accountIn(id: string, item?: Attributes & object): StoredAccount {
  const { schedule, pending = [], entryCount = 0, revision = 0, dueAt = Infinity, ...rest } = item ?? {};
  const { mergedInto, formerIds = [], freeCheckedUntil = 0, topUp, opening } = rest;
  const under = (prefix: string): Map<string, number> => {
    const own = Object.entries(rest).filter(([name]) => name.startsWith(prefix));
    return new Map(own.map(([name, value]) => [name.slice(prefix.length), Number(value)]));
  };
  return {
    id,
    exists: item !== undefined,
    balances: under(BALANCE),
    drawn: under(DRAWN),
    sources: under(SOURCES),
    schedule: schedule === undefined ? EMPTY_SCHEDULE : unpacked<Schedule>(schedule),
    pending: pending.flatMap(unpacked<Pending[]>),
    entryCount,
    revision,
    dueAt,
    opening,
    mergedInto,
    formerIds,
    freeCheckedUntil,
    topUp,
  };
}

export async function readOwnAccount(table: Table, id: string): Promise<StoredAccount> {
  return accountIn(id, await getItem(table, totalsKey(id)));
}

/** The account that this id stands for, which after a merge has another. */
export async function readStoredAccount(table: Table, id: string): Promise<StoredAccount> {
  const stored = await readOwnAccount(table, id);
  return stored.mergedInto === undefined ? stored : readStoredAccount(table, stored.mergedInto);
}

/** Its own first. */
export function idsOf({ id, formerIds }: StoredAccount): string[] {
  return [id, ...formerIds];
}

/** The attributes that list an account in the due index, or that take it off. */
export function dueAttributes(account: string, dueAt: number | undefined): Record<string, unknown> {
  if (dueAt === undefined) return { lane: undefined, dueAt };
  return { id: account, lane: laneKey("account", shardOf(account, ACCOUNT_SHARDS)), dueAt };
}

/** More than any two writers' clocks differ, so that a slow one cannot list an account before its last entry. */
const CLOCK_SLACK_MS = 3_600_000;

/** Events have the time index's shards from 0 up, and accounts have these. */
export function listingShard(shard: number): number {
  return -1 - shard;
}

export function listingMonth(time: number): number {
  const date = new Date(time);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth());
}

/** Lists an account by the UTC month in which it was last written. So only a month's first write pays for the index. */
export function listingAttributes(account: string, now: number): Record<string, unknown> {
  const shard = listingShard(shardOf(account, ACCOUNT_SHARDS));
  return { id: account, shard, receivedAt: listingMonth(now + CLOCK_SLACK_MS) };
}

/** For a write that reads nothing. An item of another format refuses it, and the catch-up that follows deals with that. */
export const NEW_OR_CURRENT: Condition = {
  when: "attribute_not_exists(#pk) OR #v = :format",
  values: { ":format": FORMAT },
};

export function nothingDue(now: number): Condition {
  return { when: "attribute_not_exists(#dueAt) OR #dueAt > :now", values: { ":now": now } };
}
