import { updateOf } from "../aws/expression.js";
import { FIRST_FORMAT, knownFormat } from "../aws/formats.js";
import type { Key } from "../aws/keys.js";
import { queryPage, type Table } from "../aws/table.js";
import type { Write } from "../aws/transaction.js";
import type { EntitlementChange } from "../billing/changes.js";
import type { LedgerEntry } from "./entries.js";
import { totalsKey } from "./keys.js";
import { type AccountSubscription, subscriptionIn } from "./subscriptions.js";

// An account is one item of running totals, and one row for each subscription. Neither grows with its entries.

const BALANCE = "balance:";
const SOURCES = "entitlement:";
const KNOWN = knownFormat("account");
const MAX_SUBSCRIPTIONS_LISTED = 100;

export interface Account {
  readonly id: string;
  readonly balances: Readonly<Record<string, number>>;
  readonly entitlements: readonly string[];
  /** The running ones, then those that have ended, each newest first. */
  readonly subscriptions: readonly AccountSubscription[];
  /** How many entries the balances add up. */
  readonly entryCount: number;
}

/** One write for each account, since a transaction may touch an item only once. `ADD` needs no read and loses no race. */
export function totalsWrites(entries: readonly LedgerEntry[], entitlements: readonly EntitlementChange[]): Write[] {
  const accounts = new Map<string, Record<string, number>>();
  const add = (account: string, attribute: string, amount: number): void => {
    const totals = accounts.get(account) ?? {};
    accounts.set(account, { ...totals, [attribute]: (totals[attribute] ?? 0) + amount });
  };
  for (const { account, unit, amount } of entries) {
    add(account, BALANCE + unit, amount);
    add(account, "entryCount", 1);
  }
  for (const { account, entitlement, by } of entitlements) add(account, SOURCES + entitlement, by);
  const newOrKnown = { ...KNOWN, when: `attribute_not_exists(#pk) OR ${KNOWN.when}` };
  return [...accounts].map(([account, add]) => ({
    guard: { kind: "format" },
    Update: updateOf(totalsKey(account), { initial: { v: FIRST_FORMAT, account }, add, ...newOrKnown }),
  }));
}

/** Takes an entry's amount off the balance only if that much is there. */
export function withdrawalWrite({ account, unit, amount }: LedgerEntry): Write {
  const change = {
    add: { [BALANCE + unit]: amount, entryCount: 1 },
    when: `#balance >= :needed AND ${KNOWN.when}`,
    names: { "#balance": BALANCE + unit },
    values: { ":needed": -amount, ...KNOWN.values },
  };
  return { guard: { kind: "funds" }, Update: updateOf(totalsKey(account), change) };
}

export async function readAccount(table: Table, id: string): Promise<Account> {
  const { pk, sk } = totalsKey(id);
  const { items } = await queryPage<Key & AccountSubscription & { entryCount?: number }>(table, {
    KeyConditionExpression: "pk = :pk",
    ExpressionAttributeValues: { ":pk": pk },
    ConsistentRead: true,
    Limit: 1 + MAX_SUBSCRIPTIONS_LISTED,
  });
  const totals = items.find((item) => item.sk === sk);
  const under = (prefix: string): [string, number][] =>
    Object.entries(totals ?? {}).flatMap(([name, value]) =>
      name.startsWith(prefix) ? [[name.slice(prefix.length), Number(value)]] : [],
    );
  return {
    id,
    balances: Object.fromEntries(under(BALANCE)),
    entitlements: under(SOURCES)
      .flatMap(([name, sources]) => (sources > 0 ? name : []))
      .sort(),
    subscriptions: items.filter((item) => item !== totals).map(subscriptionIn),
    entryCount: totals?.entryCount ?? 0,
  };
}
