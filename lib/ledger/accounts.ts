import type { Table } from "../aws/table.js";
import { limitsFor } from "../billing/grants/passes.js";
import { compareText } from "../billing/merge.js";
import type { Settings } from "../config/types.js";
import { giveFreeMonth } from "../credits/free-month.js";
import type { Source } from "../credits/grant.js";
import { inTurn } from "../credits/passes.js";
import { expiringIn, sourcesIn } from "../credits/summary.js";
import { addTo, type Gift, sumOf } from "../credits/wallet.js";
import type { StoredAccount } from "./account-item.js";
import { freeMonthOf } from "./free-plan.js";
import { tryOnAccount } from "./preview.js";
import {
  type AccountSubscription,
  entitlementsAt,
  limitsAt,
  readPartitions,
  subscribedUntil,
  subscriptionIn,
} from "./subscriptions.js";

export type AccountRules = Pick<Settings, "catalog" | "free" | "timeZone">;

export interface Account {
  /** After a merge, the new one. */
  readonly id: string;
  readonly formerIds: readonly string[];
  /** Something has happened to it. The free plan alone is not that. */
  readonly isKnown: boolean;
  /** What can be spent. */
  readonly balances: Record<string, number>;
  /** The balances again, paid and free. */
  readonly sources: Record<string, Record<Source, number>>;
  readonly held: Record<string, number>;
  /** Soonest first, and without the grace. */
  readonly expiring: ReturnType<typeof expiringIn>;
  readonly entitlements: string[];
  /** The highest of each among its products. */
  readonly limits: Record<string, number>;
  /** For each product whose pass is running: when the last one that is paid for ends. */
  readonly passes: { sku: string; until: number }[];
  /** Those of the entitlements that were given by hand. */
  readonly gifts: Gift[];
  /** The running ones, then those that have ended, each newest first. */
  readonly subscriptions: AccountSubscription[];
  /** How many entries the balances add up, with any that a catch-up has still to post. */
  readonly entryCount: number;
}

/** The account as it stands at `now`, whether or not what fell due has been posted. It writes nothing. */
export async function readAccount(table: Table, asked: string, now: number, settings?: AccountRules): Promise<Account> {
  let own = await readPartitions(table, [asked]);
  while (own[0]?.stored.mergedInto !== undefined) own = await readPartitions(table, [own[0].stored.mergedInto]);
  const stored = own[0]?.stored as StoredAccount;
  const all = [...own, ...(await readPartitions(table, stored.formerIds))];
  const rows = all.flatMap((each) => each.rows).sort((a, b) => compareText(a.sk, b.sk));
  const sources = new Map<string, number>();
  for (const [name, count] of all.flatMap((each) => [...each.stored.sources])) addTo(sources, name, count);
  const isFree = subscribedUntil(rows) <= now;
  const month = isFree && settings ? freeMonthOf(settings, now) : undefined;
  const wallet = await tryOnAccount(table, stored, now, (current) => current);
  const entryCount = stored.entryCount + wallet.movements.length;
  if (month) giveFreeMonth(wallet, month);
  const { balances, holds, gifts } = wallet;
  const free = isFree ? settings?.free : undefined;
  // A payment can be dated a moment ahead of this clock, so a product's first pass that has not ended is running.
  const passes = inTurn(wallet.passes).filter(({ end }) => end > now);
  const running = passes.filter(
    (pass) => !pass.lasts || pass === passes.find(({ sku, lasts }) => lasts && sku === pass.sku),
  );
  const bought = [
    ...entitlementsAt(sources, rows, now, settings?.catalog),
    ...running.flatMap(({ entitlements }) => entitlements),
  ];
  const limits = [
    ...limitsAt(rows, now, settings?.catalog),
    ...running.flatMap(({ limits }) => limits),
    ...limitsFor(free?.limits, 1),
  ];
  const ends = new Map(passes.flatMap(({ sku, lasts, end }) => (lasts ? [[sku, end]] : [])));
  return {
    id: stored.id,
    formerIds: stored.formerIds,
    isKnown:
      entryCount + bought.length + wallet.passes.length + gifts.length + rows.length + stored.formerIds.length > 0,
    balances: Object.fromEntries(balances),
    sources: Object.fromEntries([...balances.keys()].map((unit) => [unit, sourcesIn(wallet, unit)])),
    held: Object.fromEntries(holds.map(({ unit }) => [unit, sumOf(holds, unit)])),
    expiring: expiringIn(wallet),
    entitlements: [...new Set([...bought, ...(free?.entitlements ?? []), ...gifts.map(({ name }) => name)])].sort(),
    limits: Object.fromEntries(limits.toSorted((a, b) => a.value - b.value).map(({ name, value }) => [name, value])),
    passes: [...ends].map(([sku, until]) => ({ sku, until })),
    gifts,
    subscriptions: rows.map(subscriptionIn),
    entryCount,
  };
}
