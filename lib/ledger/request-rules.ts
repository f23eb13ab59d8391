import { MAX_BALANCE, MAX_GRANTS, MAX_OPEN_HOLDS } from "../config/limits.js";
import { type Carried, carry } from "../credits/carry.js";
import { applyChange } from "../credits/changes.js";
import type { GrantChange } from "../credits/grant.js";
import { openHold } from "../credits/holds.js";
import { merge, pairToMerge } from "../credits/room.js";
import { draw } from "../credits/spending.js";
import { addTo, type KeptGrant, type OpenHold, sumOf, type Wallet } from "../credits/wallet.js";
import type { LedgerEntry } from "./entries.js";
import { type EntryRequest, entryOf, type RequestOptions } from "./request-keys.js";
import { roomProblem, unitProblem } from "./units.js";

export type Verdict =
  | {
      readonly outcome: "posted" | "not_enough";
      readonly entry: LedgerEntry;
      /** What is left. */
      readonly balance: number;
      readonly hold?: OpenHold;
      /** The grants that a spend took from. */
      readonly taken?: readonly KeptGrant[];
    }
  | { readonly outcome: "invalid"; readonly problem: string };

/** Judges a request against a wallet that is up to date and, if it is posted, applies it there. */
export function judge(wallet: Wallet, request: EntryRequest, { graceMs, rules }: RequestOptions): Verdict {
  const { timeoutSeconds = 0, carried } = request;
  const entry = entryOf(request);
  const { kind, unit, amount, holdId, grants } = entry;
  const before = wallet.balances.get(unit) ?? 0;
  const problem = unitProblem(unit, [...wallet.balances.keys()], rules) ?? limitProblem(wallet, entry, carried);
  if (problem !== undefined) return { outcome: "invalid", problem };
  const balance = before + amount;
  if (kind !== "adjustment" && balance < 0) return { outcome: "not_enough", entry, balance: before };

  const timesOutAt = wallet.clock + timeoutSeconds * 1000;
  if (holdId) openHold(wallet, { id: holdId, unit, amount: -amount, timesOutAt });
  else addTo(wallet.balances, unit, amount);
  for (const grant of grants ?? []) {
    if (carried) carry(wallet, grant, carried, graceMs);
    else applyChange(wallet, grant.subscriptionId ? { ...grant, graceMs } : grant);
  }
  const taken = holdId || grants ? [] : draw(wallet, unit, -amount);
  const pair = pairToMerge(wallet);
  if (pair) merge(wallet, pair);
  const hold = holdId ? wallet.holds.at(-1) : undefined;
  return { outcome: "posted", entry, balance, hold, taken: kind === "spend" ? taken : undefined };
}

function limitProblem(wallet: Wallet, entry: LedgerEntry, carried?: Carried): string | undefined {
  const { balances, holds, grants } = wallet;
  const { kind, unit, creditsExpireAt: expiresAt, grants: [given] = [] } = entry;
  const { amount } = given ?? entry;
  if (kind === "hold" && holds.length >= MAX_OPEN_HOLDS) {
    return `The account has ${MAX_OPEN_HOLDS} open holds, which is the most. Capture or release one first.`;
  }
  if (kind !== "adjustment") return undefined;
  if (expiresAt !== undefined) {
    if (!given) return "Only a positive amount can expire. A negative one takes the soonest expiry first.";
    if (expiresAt <= wallet.clock && !carried)
      return `The expiry ${new Date(expiresAt).toISOString()} has already passed.`;
    if (!hasRoomFor(wallet, given)) {
      return `The account has ${MAX_GRANTS} grants, which is the most. Use an expiry that one of them has, or none.`;
    }
  }
  const months = [...grants.values()].filter(({ usableAt }) => usableAt !== undefined);
  const stillToCome = amount > 0 ? sumOf([...holds, ...months], unit) : 0;
  if (Math.sign(amount) * ((balances.get(unit) ?? 0) + stillToCome + amount) > MAX_BALANCE) {
    return `This would take the balance beyond ${amount < 0 ? "-" : ""}${MAX_BALANCE}, which is the limit.`;
  }
  return roomProblem(unit, [...balances.keys()]);
}

/** Unlike a sale, a request can be refused, so it never costs another grant its date. */
function hasRoomFor(wallet: Wallet, given: GrantChange): boolean {
  const [from, into] = pairToMerge({ ...wallet, grants: new Map(wallet.grants).set(given.id, given) }) ?? [];
  return from?.expiresAt === into?.expiresAt && from?.usableAt === into?.usableAt;
}
