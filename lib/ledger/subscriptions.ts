import { laneKey } from "../aws/due.js";
import { FORMAT } from "../aws/formats.js";
import { joinKey, type Key, shardOf } from "../aws/keys.js";
import { partition, queryPage, type Table } from "../aws/table.js";
import type { Write } from "../aws/transaction.js";
import type { AccessChange } from "../billing/changes.js";
import { limitsFor } from "../billing/grants/passes.js";
import { entryOf } from "../billing/grants/terms.js";
import type { Access, Plan } from "../billing/records.js";
import { hasEnded, NO_DETAILS } from "../billing/subscriptions/subscription.js";
import type { SubscriptionDetails } from "../config/notices.js";
import type { Catalog, Limits } from "../config/types.js";
import { accountIn, type StoredAccount } from "./account-item.js";
import { totalsKey } from "./keys.js";

// One row for each subscription, beside its account's totals, so that one query reads both.

/** Of the rows whose access ends at a time. Not a setting, so that whoever writes a row agrees on its shard. */
export const ACCESS_SHARDS = 2;

const MAX_SUBSCRIPTIONS_LISTED = 100;

export interface AccountSubscription extends SubscriptionDetails {
  readonly id: string;
  readonly status: string;
}

export function subscriptionIn(row: AccountSubscription): AccountSubscription {
  const { id, status, customer, items, periodEnd, cancelAt, trialEnd, paused, scheduledChange } = row;
  return { id, status, customer, items, periodEnd, cancelAt, trialEnd, paused, scheduledChange };
}

/**
 * The entitlements that an account has paid for. `sources` counts each subscription for what it gave when it was last
 * settled, and its row says what that was. So a new catalog or the end of paid time shows at once, before any write.
 */
export function entitlementsAt(
  sources: ReadonlyMap<string, number>,
  rows: readonly Pick<Row, "plans">[],
  now: number,
  catalog?: Catalog,
): string[] {
  const others = new Map(sources);
  const given = rows.flatMap(({ plans }) => {
    for (const name of new Set(plans.flatMap((plan) => plan.entitlements)))
      others.set(name, (others.get(name) ?? 0) - 1);
    return runningAt(plans, now).flatMap((plan) => ((catalog && entryOf(catalog, plan)) ?? plan).entitlements);
  });
  return [...given, ...[...others].flatMap(([name, count]) => (count > 0 ? name : []))];
}

/** As `entitlementsAt`, each plan's limits. */
export function limitsAt(rows: readonly Row[], now: number, catalog?: Catalog): Limits<number> {
  return rows.flatMap(({ plans, items }) =>
    runningAt(plans, now).flatMap((plan) => {
      const quantity = plan.quantity ?? items.find(({ price }) => price === plan.price)?.quantity ?? 1;
      return limitsFor(((catalog && entryOf(catalog, plan)) ?? plan).limits, quantity);
    }),
  );
}

const endOf = ({ untilSeconds = Infinity }: Plan): number => untilSeconds * 1000;
const runningAt = (plans: readonly Plan[], now: number): Plan[] => plans.filter((plan) => endOf(plan) > now);

type Row = Key & AccountSubscription & { readonly plans: readonly Plan[] } & Record<string, unknown>;

/** An id's own item, with its subscriptions' rows. */
export interface Partition {
  readonly stored: StoredAccount;
  readonly rows: Row[];
}

async function readPartition(table: Table, id: string): Promise<Partition> {
  const { pk, sk } = totalsKey(id);
  const { items } = await queryPage<Row>(table, { ...partition(pk), Limit: 1 + MAX_SUBSCRIPTIONS_LISTED });
  const own = items.find((item) => item.sk === sk);
  return { stored: accountIn(id, own), rows: items.filter((item) => item !== own) };
}

export function readPartitions(table: Table, ids: readonly string[]): Promise<Partition[]> {
  return Promise.all(ids.map((id) => readPartition(table, id)));
}

/** Until when these subscriptions give access, if no event comes. Zero if they give none. */
export function subscribedUntil(rows: readonly Pick<Row, "plans">[]): number {
  return Math.max(0, ...rows.flatMap(({ plans }) => plans.map(endOf)));
}

function subscriptionKey(id: string, { account, status, createdSeconds }: Access): Key {
  const newestFirst = `${Math.max(0, 1e11 - createdSeconds)}`.padStart(12, "0");
  return { ...totalsKey(account), sk: joinKey("subscription", hasEnded(status) ? "1" : "0", newestFirst, id) };
}

export function subscriptionWrites({ subscriptionId: id, before, after }: AccessChange): Write[] {
  const [from, to] = [before && subscriptionKey(id, before), subscriptionKey(id, after)];
  const { status, details = NO_DETAILS, plans } = after;
  const dueAt = Math.min(...plans.map(endOf));
  const due = dueAt < Infinity && { lane: laneKey("access", shardOf(id, ACCESS_SHARDS)), dueAt };
  const put = { Put: { Item: { ...to, v: FORMAT, id, status, ...details, plans, ...due } } };
  return from && (from.pk !== to.pk || from.sk !== to.sk) ? [{ Delete: { Key: from } }, put] : [put];
}
