import type { Key } from "../aws/keys.js";
import { getItems, type Table } from "../aws/table.js";
import type { Write } from "../aws/transaction.js";
import { same } from "../billing/merge.js";
import type { Carried } from "../credits/carry.js";
import { type FreeMonth, freeGrantId } from "../credits/free-month.js";
import type { Source } from "../credits/grant.js";
import type { KeptGrant, Wallet } from "../credits/wallet.js";
import { packed } from "../migrations/packing.js";
import type { StoredAccount } from "./account-item.js";
import { claimKey, type LedgerEntry } from "./entries.js";
import { grantIdOf, holdIdOf, requestKey, usedKeyAt } from "./keys.js";
import type { UnitRules } from "./units.js";
import type { Beside } from "./wallet-writes.js";

// What the app or an operator can ask of an account, and what a key remembers of that.

/** The amount of a spend or a hold is negative. */
export interface EntryRequest extends Pick<LedgerEntry, "account" | "unit" | "amount" | "reason" | "by"> {
  readonly kind: "spend" | "adjust" | "hold" | "return";
  readonly idempotencyKey: string;
  // Of an adjustment's credits. They are free unless it says otherwise.
  readonly expiresAt?: number;
  readonly source?: Source;
  readonly priceMinor?: number;
  readonly currency?: string;
  /** The subscription whose renewal they wait for. */
  readonly subscriptionId?: string;
  readonly carried?: Carried;
  /** Of a hold. */
  readonly timeoutSeconds?: number;
  /** Of a return: the key of what it undoes. */
  readonly spend?: string;
}

/** Credits that were used for good, or an amount that was refused. */
export type Demand = { readonly unit: string; readonly refused?: number };

export type AfterSpending = (stored: StoredAccount, wallet: Wallet, demands: readonly Demand[]) => Beside | undefined;

export interface RequestOptions {
  /** Without them, a new unit is compared only with the account's own. */
  readonly rules?: UnitRules;
  /** How long an adjustment that names a subscription waits for its renewal. */
  readonly graceMs?: number;
  /** Tells of a spend or a hold that takes a balance below its unit's threshold, in the same transaction. */
  readonly low?: {
    readonly thresholds: ReadonlyMap<string, number>;
    notice(entry: LedgerEntry, balance: number): Beside;
  };
  /** Given first, to an account that is on the free plan and has not had it. */
  readonly free?: FreeMonth;
  readonly topUp?: AfterSpending;
}

export type RequestResult =
  | {
      readonly outcome: "posted" | "not_enough";
      readonly entry: LedgerEntry;
      readonly createdAt: number;
      readonly repeat: boolean;
      /** What there was, if it was not enough. An old refusal may not say. */
      readonly balance?: number;
    }
  | { readonly outcome: "key_reused" }
  /** Nothing was written, and the key is still free. */
  | { readonly outcome: "invalid"; readonly problem: string };

export interface FirstAnswer {
  readonly usedAt: number;
  /** What a repeat must match. It has no reason if 0.2.0 posted it again from the logs. */
  readonly request?: Omit<EntryRequest, "account" | "idempotencyKey" | "by" | "reason"> & { readonly reason?: string };
  readonly outcome: "posted" | "not_enough";
  readonly balance?: number;
  readonly by?: string;
  /** The grants that a spend took from, if the account was read for it. */
  readonly taken?: Uint8Array;
}

export function entryOf(asked: EntryRequest): LedgerEntry {
  return entryOfRequest(requestKey(asked.account, asked.idempotencyKey), asked);
}

export function entryOfRequest(key: string, asked: Omit<EntryRequest, "idempotencyKey">): LedgerEntry {
  const { kind, account, unit, amount, reason, by, expiresAt, source = "free", priceMinor, currency } = asked;
  const entry = { key, account, unit, amount, reason, by };
  if (kind !== "adjust") return { ...entry, kind, holdId: kind === "hold" ? holdIdOf(key) : undefined };
  const price =
    priceMinor === undefined || !currency ? undefined : { amountMinor: priceMinor, currency, credits: amount };
  const subscriptionId = expiresAt === undefined ? undefined : asked.subscriptionId;
  const grant = { id: grantIdOf(key), unit, amount, source, expiresAt, subscriptionId, price, isFirst: true } as const;
  const adjustment = { ...entry, kind: "adjustment", creditsExpireAt: expiresAt } as const;
  if (!asked.carried) return { ...adjustment, grants: amount > 0 ? [grant] : undefined };
  const { usableAt, freeMonth } = asked.carried;
  const id = freeMonth ? freeGrantId(freeMonth, unit) : grant.id;
  const grants = [{ ...grant, id, usableAt, renewsAt: subscriptionId === undefined ? undefined : usableAt }];
  return { ...adjustment, ...(usableAt !== undefined && { amount: 0, deferred: amount }), grants };
}

export function answerWrite(
  { account, idempotencyKey, by, ...request }: EntryRequest,
  now: number,
  answer: Pick<FirstAnswer, "outcome" | "balance">,
  taken?: readonly KeptGrant[],
): Write {
  const kept = { ...answer, request, by, taken: taken && packed(taken) };
  return claimKey(requestKey(account, idempotencyKey), now, kept);
}

/** Each key's first use, by the first of these accounts that has used it. */
export async function firstUses(
  table: Table,
  keys: readonly string[],
  accounts: readonly string[],
): Promise<((FirstAnswer & { readonly account: string }) | undefined)[]> {
  const placeOf = (account: string, key: string): Key => usedKeyAt(requestKey(account, key));
  const places = [...new Set(keys)].flatMap((key) => accounts.map((account) => placeOf(account, key)));
  const items = new Map((await getItems<Key & FirstAnswer>(table, places)).map((item) => [item.pk, item]));
  return keys.map((key) => {
    for (const account of accounts) {
      const use = items.get(placeOf(account, key).pk);
      if (use) return { ...use, account };
    }
    return undefined;
  });
}

export function answerToRepeat(asked: EntryRequest, first: FirstAnswer & { readonly account: string }): RequestResult {
  const { account: _, by: __, idempotencyKey: ___, ...request } = asked;
  const { outcome, balance, by, account, usedAt: createdAt } = first;
  if (!same({ reason: request.reason, ...first.request }, request)) return { outcome: "key_reused" };
  return { outcome, balance, entry: entryOf({ ...asked, account, by }), createdAt, repeat: true };
}

/** What the repeats among these requests get. */
export async function answersGiven(
  table: Table,
  requests: readonly EntryRequest[],
  accounts: readonly string[],
): Promise<Map<EntryRequest, RequestResult>> {
  const keys = requests.map(({ idempotencyKey }) => idempotencyKey);
  const uses = await firstUses(table, keys, accounts);
  return new Map(requests.flatMap((asked, n) => (uses[n] ? [[asked, answerToRepeat(asked, uses[n])]] : [])));
}
