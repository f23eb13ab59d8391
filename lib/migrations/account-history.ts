import pMap from "p-map";
import { grantsGiven } from "../billing/grants/given.js";
import type { Grant } from "../credits/grant.js";
import { addTo } from "../credits/wallet.js";
import type { OtherItems, StoredItem } from "./migration.js";
import { parsedData } from "./packing.js";

// Entries of formats 1 and 2 name no grants. Their purchases' records tell which those were.

/** So that no request waits long for one account. Earlier credits keep their dates, and name no purchase. */
const MAX_PURCHASES_READ = 400;

interface OldEntry {
  readonly key: string;
  readonly unit: string;
  readonly amount: number;
  readonly reason: string;
  readonly purchaseId?: string;
  readonly creditsExpireAt?: number;
  readonly holdId?: string;
  readonly grants?: unknown;
}

export interface History {
  /** The latest ones, oldest first. */
  readonly entries: readonly OldEntry[];
  /** What their purchases have given, net, oldest first. */
  readonly grants: readonly Grant[];
  readonly isWhole: boolean;
}

const isOfPurchase = ({ key, grants }: OldEntry): boolean => !grants && key.startsWith("purchase#");
const isLastingGift = ({ key, amount, creditsExpireAt }: OldEntry): boolean =>
  amount > 0 && /^(request|handler)#/.test(key) && creditsExpireAt === undefined;

async function grantsOf(
  accounts: readonly string[],
  entries: readonly OldEntry[],
  others: OtherItems,
): Promise<[Grant[], boolean]> {
  const ids = [...new Set(entries.filter(isOfPurchase).flatMap(({ purchaseId }) => purchaseId ?? []))];
  const read = async (id: string): Promise<Grant[]> => {
    for (const kind of ["payment", "invoice", "subscription"]) {
      const item = await others.opened(kind, id);
      if (item) return grantsGiven(id, parsedData(item.data)).filter((each) => accounts.includes(each.account));
    }
    return [];
  };
  const grants = await pMap(ids.slice(-MAX_PURCHASES_READ), read, { concurrency: 20 });
  return [grants.flat(), ids.length <= MAX_PURCHASES_READ];
}

/** The records are read only if the account has lots, or has had free credits. */
export async function historyOf(item: StoredItem, others: OtherItems, hasLots: boolean): Promise<History> {
  const account = item.account as string;
  const entries = (await others.latest("entries", account)) as unknown as OldEntry[];
  const [grants, hasAll] = await grantsOf([account], hasLots || entries.some(isLastingGift) ? entries : [], others);
  return { entries, grants, isWhole: hasAll && entries.length >= Number(item.entryCount ?? 0) };
}

/** The first grant of the entry's purchase and unit that never expires. */
function lastingGrantOf({ purchaseId, unit }: OldEntry, grants: readonly Grant[]): Grant | undefined {
  return grants.find((each) => each.purchaseId === purchaseId && each.unit === unit && each.expiresAt === undefined);
}

/**
 * By unit: how many of the credits that never expire are free, those on hold included. Paid ones are spent last, so
 * they were touched only when the balance fell below them. `datedOf` is the rest of the balance.
 */
export function freeCreditsIn(
  { entries, grants }: History,
  item: StoredItem,
  datedOf: (unit: string) => number,
): Map<string, number> {
  const free = new Map<string, number>();
  const isFree = (entry: OldEntry): boolean =>
    isOfPurchase(entry) ? lastingGrantOf(entry, grants)?.source === "free" : isLastingGift(entry);
  for (const entry of entries) if (isFree(entry) && entry.amount > 0) addTo(free, entry.unit, entry.amount);
  for (const [unit, given] of free) {
    const balance = Number(item[`balance:${unit}`] ?? 0);
    const own = entries.filter((entry) => entry.unit === unit);
    const hasLastingMonths = grants.some((each) => each.unit === unit && each.usableAt && !each.expiresAt);
    let running = own.reduce((sum, { amount }) => sum - amount, balance);
    let paid = Math.max(0, running);
    for (const entry of own.filter(({ holdId, reason }) => !holdId || reason === "capture")) {
      const isMonth = entry.key.startsWith("account#") && entry.reason === "month";
      const isPaid = isOfPurchase(entry)
        ? lastingGrantOf(entry, grants)?.source === "paid"
        : isMonth && hasLastingMonths;
      running += entry.amount;
      paid = Math.max(0, Math.min(running, paid + (isPaid ? entry.amount : 0)));
    }
    free.set(unit, Math.max(0, Math.min(given, balance - datedOf(unit) - paid)));
  }
  return free;
}

/** By key: what each older entry added to a grant that never expired. `asked` is one that has just been given a date. */
export async function lastingChangesIn(
  accounts: readonly string[],
  entries: readonly OldEntry[],
  others: OtherItems,
  asked: Grant,
): Promise<Map<string, Grant>> {
  const grants = [asked, ...(await grantsOf(accounts, entries, others))[0]];
  const changes = entries.filter(isOfPurchase).flatMap((entry): [string, Grant][] => {
    const grant = lastingGrantOf(entry, grants);
    return grant ? [[entry.key, { ...grant, amount: entry.amount, usableAt: undefined }]] : [];
  });
  return new Map(changes);
}
