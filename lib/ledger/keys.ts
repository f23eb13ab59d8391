import { digest, itemKey, joinKey, type Key } from "../aws/keys.js";
import type { Notice, Posting } from "../billing/changes.js";
import type { RecordId } from "../billing/records.js";
import type { Mode } from "../config/types.js";

// Every permanent key is spelled here. Never change one: what was stored under the old spelling would look new, and
// its effect would happen again.

// Business keys. One fact has one key, whichever event reports it.

/** A status can recur, so the key holds the grant's revision. */
export function postingKey({ purchaseId, revision, step, of }: Posting): string {
  return joinKey("purchase", purchaseId, `${revision}`, step, of);
}

/** Of a `postingKey`. Any other key has none. */
export function revisionIn(key: string): number {
  return Number(/^purchase#[^#]*#(\d+)#/.exec(key)?.[1] ?? 0);
}

/** Apart from paidonce's own keys, so that no handler can use one up. */
export function handlerKey(key: string): string {
  return joinKey("handler", key);
}

export function requestKey(account: string, idempotencyKey: string): string {
  return joinKey("request", account, idempotencyKey);
}

/** What time or the end of a hold has posted. The account counts these, so they need no claim of their own. */
export function movementKey(account: string, serial: number): string {
  return joinKey("account", account, `${serial}`);
}

/** An account is merged only once, and `account` is either side. */
export function mergeKey(from: string, account: string, unit: string): string {
  return joinKey("merge", from, account, unit);
}

export function topUpKey(flightId: string, revision: number): string {
  return joinKey("top-up", flightId, `${revision}`);
}

/** Safe in a path. */
export function holdIdOf(requestKey: string): string {
  return `hold_${digest(requestKey)}`;
}

/** The grant that an adjustment or a handler's credit makes. */
export function grantIdOf(businessKey: string): string {
  return `grant_${digest(businessKey).slice(0, 16)}`;
}

export function noticeKey(destination: string, notice: Notice): string {
  return joinKey("notice", destination, notice.type, ...occurrenceOf(notice));
}

function occurrenceOf(notice: Notice): string[] {
  switch (notice.type) {
    case "purchase.paid":
    case "purchase.failed":
      return [notice.data.purchaseId];
    case "purchase.reversed":
    case "purchase.restored":
      return [notice.data.purchaseId, `${notice.serial}`];
    case "order.paid_twice":
      return [`${notice.data.orderId}`, `${notice.serial}`];
    case "subscription.changed":
      return [notice.data.subscriptionId, `${notice.data.version}`, notice.data.status];
    case "subscription.updated":
      return [notice.data.subscriptionId, `${notice.data.version}`];
    case "balance.low":
      return [notice.data.entryKey];
    case "top_up.paused":
      return [`${notice.serial}`];
  }
}

/** Receivers drop repeats by this, as `webhook-id` or as an idempotency key. */
export function outboxId(mode: Mode, businessKey: string): string {
  return `out_${digest(`${mode}:${businessKey}`)}`;
}

// The keys of the items that never expire.

export function usedKeyAt(businessKey: string): Key {
  return itemKey("key", businessKey);
}

export function recordKey({ kind, id }: RecordId): Key {
  return itemKey(kind, id);
}

export function totalsKey(account: string): Key {
  return itemKey("account", account);
}

export function entriesKey(account: string): string {
  return joinKey("entries", account);
}

/** Apart from the account's own partition, where every other row is a subscription. */
export function linksKey(account: string): string {
  return joinKey("links", account);
}

export function linkKey(account: string, customer: string): Key {
  return { pk: linksKey(account), sk: joinKey(customer) };
}

export function purchasesKey(account: string): string {
  return joinKey("purchases", account);
}

export function erasureKey(account: string): Key {
  return itemKey("erasure", account);
}

export function holdKey(id: string): Key {
  return itemKey("hold", id);
}

export function closedGrantsKey(account: string): string {
  return joinKey("lots", account);
}

export function closedGrantKey(account: string, grantId: string): Key {
  return { pk: closedGrantsKey(account), sk: digest(grantId) };
}

/** How much has been returned of a spend, or of the spends between two catch-ups. */
export function returnedKey(...of: readonly string[]): Key {
  return itemKey("returned", ...of);
}

export function shiftsKey(account: string): string {
  return joinKey("shifts", account);
}

/** With no account, the partition of the totals. */
export function closesKey(...account: readonly string[]): Key {
  return itemKey("closes", ...account);
}

/** Each takes about 500 commits a second. There may be more one day, but never fewer. */
export const MONEY_SHARDS = 16;

export function moneyKey(shard: number): string {
  return joinKey("money", `${shard}`);
}

export function checkoutKey(orderId: string): Key {
  return itemKey("checkout", orderId);
}

export function cartKey(account: string, sku: string | undefined): Key {
  return itemKey("cart", account, sku ?? "");
}

/** How each kind of key begins, for a scan. `requests` begins a business key, and the rest begin partition keys. */
export const PREFIXES = {
  accounts: totalsKey("").pk,
  entries: entriesKey(""),
  usedKeys: usedKeyAt("").pk,
  money: joinKey("money", ""),
  requests: joinKey("request", ""),
  /** Of the records that can hold a purchase. */
  purchases: [recordKey({ kind: "payment", id: "" }).pk, recordKey({ kind: "invoice", id: "" }).pk],
};

/** The record under a partition key, if it is of a kind that gives something. */
export function giverAt(pk: string): { kind: "payment" | "invoice" | "subscription"; id: string } | undefined {
  const [, kind, id] = /^(payment|invoice|subscription)#(.+)$/.exec(pk) ?? [];
  return id === undefined ? undefined : { kind: kind as "payment" | "invoice" | "subscription", id };
}
