import { allOf, type Condition, updateOf } from "../aws/expression.js";
import { digest } from "../aws/keys.js";
import { getItem, opened, otherItems, type Table } from "../aws/table.js";
import type { Write } from "../aws/transaction.js";
import { openWallet } from "../credits/advance.js";
import { renew, setWait } from "../credits/expiry.js";
import { isOfFreeMonth } from "../credits/free-month.js";
import { changePass, type Pass } from "../credits/passes.js";
import { betterDates } from "../credits/room.js";
import {
  expiredOf,
  heldParts,
  type KeptGrant,
  keep,
  move,
  type OpenHold,
  shifted,
  sumOf,
  totalId,
  totalOf,
  type Wait,
  type Wallet,
} from "../credits/wallet.js";
import type { StoredItem } from "../migrations/migration.js";
import { accountIn, BALANCE, DRAWN, SOURCES, type StoredAccount } from "./account-item.js";
import type { Hold } from "./holds.js";
import { holdKey, totalsKey } from "./keys.js";
import { expiriesOf, expiryOf, type Recount, recount, type Tally } from "./recount.js";
import { type ClosedRow, closedRowsOf, type OpenedWallet } from "./traces.js";
import { walletAttributes, walletWrites } from "./wallet-writes.js";

// Writes an account's item again from its rows. What is left of the item supplies only what no row tells: entitlements
// by hand, top-ups, and the finer points of grants.

/** What other items say of an account. */
export interface Standing extends Pick<StoredAccount, "sources" | "mergedInto" | "formerIds"> {
  readonly passes: readonly Pass[];
  readonly waits: readonly Wait[];
  readonly graceMs: number;
}

export interface Rebuilt {
  /** As it was read. The writes hold only while it is unchanged. */
  readonly item: StoredItem | undefined;
  readonly balances: ReadonlyMap<string, number>;
  readonly storedEntries: number;
  /** Nothing of the item could be read. */
  readonly isBlank: boolean;
  /** Only its item knew when an earlier release's credits expire. */
  readonly lacksDates: boolean;
  readonly writes: readonly Write[];
}

/** What comes of reading a damaged item. The table's and the network's errors have a code, and so has zlib's. */
export function isDamage(error: unknown): boolean {
  const { code } = error as { code?: string };
  if (code !== undefined) return code.startsWith("Z_") || code === "ERR_INVALID_ARG_TYPE";
  return [SyntaxError, TypeError, RangeError].some((kind) => error instanceof kind);
}

export async function readable(table: Table, id: string, item?: StoredItem): Promise<StoredAccount | undefined> {
  try {
    const stored = item && accountIn(id, await opened(table, item));
    if (stored) heldParts(openWallet(stored, new Map()));
    return stored;
  } catch (error) {
    if (isDamage(error)) return undefined;
    throw error;
  }
}

/** It writes nothing. */
export async function rebuild(table: Table, id: string, standing: Standing, now: number): Promise<Rebuilt> {
  const item = await otherItems(table).one("account", id);
  const found = await readable(table, id, item);
  const left = found ?? accountIn(id);
  const own = await recount(table, id);
  const all = [own, ...(await Promise.all(standing.formerIds.map((each) => recount(table, each))))];
  const rows = new Map<string, ClosedRow>();
  for await (const row of closedRowsOf(table, id)) rows.set(row.sk, row);
  // An earlier format's lots are as good as a row, unless a month or an expiry has been posted since.
  const opening = own.lacksOpening && left.schedule.serial === own.serial ? left.opening : undefined;

  const isCurrent = left.revision >= own.revision && left.schedule.serial >= own.serial;
  const untold = left.pending.filter(
    (change) => opening || "gift" in change || (isCurrent && ("draw" in change || "back" in change)),
  );
  const clock = Math.max(own.clock, left.schedule.clock);
  const { paidDebts, partings } = own.remembered;
  const emptied = { grants: [], waits: [], passes: [], holds: [], paidDebts, partings };
  const schedule = { ...left.schedule, ...emptied, clock, closedThrough: clock || now };
  const wallet = openWallet({ schedule, balances: own.balances, drawn: new Map(), pending: untold }, new Map());
  wallet.serial = Math.max(own.serial, left.schedule.serial);
  if (standing.mergedInto === undefined) {
    wallet.holds = await openHolds(table, all, left);
    if (opening) for (const grant of left.schedule.grants) wallet.grants.set(grant.id, grant);
    else addGrants(wallet, own, rows, left, standing.graceMs);
    for (const pass of standing.passes) changePass(wallet, pass);
    for (const wait of standing.waits) if (wait.until >= clock) setWait(wallet, wait);
    const grants = all.flatMap(({ tallies }) => [...tallies.values()].flatMap(({ changes }) => changes));
    const months = grants.filter(isOfFreeMonth).map((grant) => grant.id.split(":")[1]);
    wallet.freeMonth = [wallet.freeMonth, ...months].filter(Boolean).sort().at(-1);
  }

  const revision = [...rows.values()].reduce((most, row) => Math.max(most, row.revision), own.revision);
  const stored = { ...left, opening, revision: Math.max(revision, Number(left.revision) || 0) };
  const [, ...others] = walletWrites(stored, wallet as OpenedWallet);
  // Later writes take a count of zero to be absent, and a stored one would refuse them for good.
  const counts = { entryCount: own.entryCount + wallet.movements.length || undefined, revision: stored.revision + 1 };
  const sums = sumsOf(wallet.balances, opening ? left.drawn : own.drawn, standing.sources);
  const set = {
    ...walletAttributes(id, wallet, now),
    ...idsIn(standing),
    ...sums,
    ...counts,
    freeCheckedUntil: undefined,
  };
  return {
    item,
    balances: wallet.balances,
    storedEntries: own.entryCount,
    isBlank: !found,
    lacksDates: own.lacksOpening && !opening && (!found || found.opening !== undefined),
    writes: [replacing(id, item, set), ...others],
  };
}

async function openHolds(table: Table, all: readonly Recount[], left: StoredAccount): Promise<OpenHold[]> {
  const open = all
    .flatMap(({ holds }) => [...holds])
    .filter(([id]) => !all.some(({ endedHolds }) => endedHolds.has(id)));
  return Promise.all(
    open.map(async ([id, { unit, amount, createdAt, parts: first }]) => {
      const { timesOutAt = createdAt } = (await getItem<Hold>(table, holdKey(id))) ?? {};
      const kept = all.find(({ heldParts }) => heldParts.has(id))?.heldParts.get(id);
      // An earlier format's entry names no grants.
      const unnamed = left.schedule.holds.find((hold) => hold.id === id)?.parts;
      const parts = kept ?? first ?? unnamed ?? [{ id: totalId("paid", unit), amount: -amount }];
      return { id, unit, amount: -amount, timesOutAt, parts };
    }),
  );
}

/** Nothing for a sum that no change has given terms to. */
function grantOf(id: string, tally: Tally, clock: number): KeptGrant | undefined {
  const dates = expiriesOf(tally);
  const last = tally.changes.findLast((change) => dates.includes(expiryOf(change)));
  if (!last) return undefined;
  const { was: _, isFirst: __, price: ___, usableAt, ...terms } = last;
  const isToCome = usableAt !== undefined && (usableAt > clock || tally.toCome === tally.amount);
  const state = { usableAt: isToCome ? usableAt : undefined, ended: tally.expired > 0 || undefined };
  return { ...terms, ...state, id, amount: tally.amount };
}

/** Where a grant's expiry or its months have been posted for another amount than it has, this posts the difference. */
function addGrants(
  wallet: Wallet,
  { tallies, balances, deferred }: Recount,
  rows: ReadonlyMap<string, ClosedRow>,
  left: StoredAccount,
  graceMs: number,
): void {
  const held = heldParts(wallet);
  for (const unit of balances.keys()) {
    const total = totalOf(wallet, "free", unit);
    wallet.grants.set(total.id, { ...total, amount: tallies.get(total.id)?.amount ?? 0 });
  }
  const hosts = [...rows].flatMap(([sk, { grant }]) => (sk === digest(grant.id) ? [] : grant));
  const known = new Map([...hosts, ...left.schedule.grants].map((grant) => [grant.id, grant]));
  for (const [id, tally] of tallies) {
    const told = grantOf(id, tally, wallet.clock);
    if (!told) continue;
    const { shared, brought, ...hint } = known.get(id) ?? told;
    const waits = told.subscriptionId !== undefined && { graceMs: hint.graceMs ?? graceMs };
    const grant = { ...told, ...waits, ...(shared && betterDates(told, hint)), shared, brought };
    const { unit, purchaseId, amount } = grant;
    // Once it has had credits to use, it has renewed its subscription.
    const wasUsable = tally.changes.some((each) => each.usableAt === undefined && (each.amount > 0 || each.was));
    if (wasUsable || tally.hasMonthBegun) renew(wallet, grant);
    const closed = rows.get(digest(id))?.grant;
    const isSettled = amount === (closed?.amount ?? 0) && tally.expired === expiredOf(closed);
    if (isSettled && (amount !== 0 || !held.has(id))) continue;
    if (closed?.amount) {
      wallet.closed.set(id, { ...closed, amount: 0 });
      keep(wallet, shifted(wallet, totalOf(wallet, closed.source, unit), Math.max(0, -closed.amount)));
    }
    wallet.grants.set(id, grant);
    const undone = tally.expired - expiredOf(grant);
    move(wallet, { cause: undone < 0 ? "expiry" : "expiry_undone", grantId: id, purchaseId, unit, amount: undone });
  }
  for (const [unit, amount] of deferred) {
    const toCome = [...wallet.grants.values()].filter(({ usableAt }) => usableAt !== undefined);
    move(wallet, { cause: "month", unit, amount: amount - sumOf(toCome, unit) });
  }
}

function idsIn({ mergedInto, formerIds }: Standing): object {
  return { mergedInto, formerIds: formerIds.length > 0 ? formerIds : undefined, merges: formerIds.length || undefined };
}

function sumsOf(balances: Rebuilt["balances"], drawn: Rebuilt["balances"], sources: Standing["sources"]): object {
  return Object.fromEntries([
    ...[...balances].map(([unit, amount]) => [BALANCE + unit, amount]),
    ...[...drawn].flatMap(([unit, amount]) => (amount > 0 ? [[DRAWN + unit, amount]] : [])),
    ...[...sources].map(([name, count]) => [SOURCES + name, count]),
  ]);
}

/** Every write of an account changes one of the attributes in the condition. */
function replacing(account: string, item: StoredItem = {}, set: Record<string, unknown>): Write {
  const stale = Object.keys(item).filter((name) => [BALANCE, DRAWN, SOURCES].some((each) => name.startsWith(each)));
  const sources = Object.keys({ ...item, ...set }).filter((name) => name.startsWith(SOURCES));
  const unchanged = ["revision", "entryCount", ...sources].map((name, n): Condition => {
    const names = { [`#read${n}`]: name };
    if (item[name] === undefined) return { when: `attribute_not_exists(#read${n})`, names };
    return { when: `#read${n} = :read${n}`, names, values: { [`:read${n}`]: item[name] } };
  });
  const removed = Object.fromEntries(stale.map((name) => [name, undefined]));
  const Update = updateOf(totalsKey(account), { set: { ...removed, ...set }, ...allOf(...unchanged) });
  return { guard: { kind: "account", account }, Update };
}
