import { MAX_BALANCE, MAX_LOTS, MAX_OPEN_HOLDS } from "../config/limits.js";
import { openHold } from "../credits/holds.js";
import { addShare, draw, hasRoom } from "../credits/lots.js";
import { addToBalance, type OpenHold, total, type Wallet } from "../credits/wallet.js";
import type { LedgerEntry } from "./entries.js";
import { roomProblem, type UnitRules, unitProblem } from "./units.js";

export type Verdict =
  /** `balance` is what is left. */
  | { readonly outcome: "posted" | "not_enough"; readonly balance: number; readonly hold?: Omit<OpenHold, "parts"> }
  | { readonly outcome: "invalid"; readonly problem: string };

/** Judges a request's entry against a wallet that is up to date and, if it is posted, applies it there. */
export function judge(wallet: Wallet, entry: LedgerEntry, timeoutSeconds = 0, rules?: UnitRules): Verdict {
  const { kind, unit, amount, holdId, creditsExpireAt: expiresAt } = entry;
  const before = wallet.balances.get(unit) ?? 0;
  const problem = unitProblem(unit, [...wallet.balances.keys()], rules) ?? limitProblem(wallet, entry);
  if (problem !== undefined) return { outcome: "invalid", problem };
  const balance = before + amount;
  if (kind !== "adjustment" && balance < 0) return { outcome: "not_enough", balance: before };

  if (holdId !== undefined) {
    const hold = { id: holdId, unit, amount: -amount, timesOutAt: wallet.clock + timeoutSeconds * 1000 };
    openHold(wallet, hold);
    return { outcome: "posted", balance, hold };
  }
  addToBalance(wallet, unit, amount);
  if (amount < 0) draw(wallet, unit, -amount);
  else addShare(wallet, { unit, amount, expiresAt });
  return { outcome: "posted", balance };
}

function limitProblem(wallet: Wallet, entry: LedgerEntry): string | undefined {
  const { balances, holds, months } = wallet;
  const { kind, unit, amount, creditsExpireAt: expiresAt } = entry;
  if (kind === "hold" && holds.length >= MAX_OPEN_HOLDS) {
    return `The account has ${MAX_OPEN_HOLDS} open holds, which is the most. Capture or release one first.`;
  }
  // A hold remembers each lot that it took from, and new lots can come in place of those.
  if (kind === "hold" && holds.flatMap(({ parts }) => parts).length >= MAX_LOTS) {
    return `The account's open holds have taken from ${MAX_LOTS} lots, which is the most. Capture or release one first.`;
  }
  if (kind !== "adjustment") return undefined;
  if (expiresAt !== undefined) {
    if (amount < 0) return "Only a positive amount can expire. A negative one takes the soonest expiry first.";
    if (expiresAt <= wallet.clock) return `The expiry ${new Date(expiresAt).toISOString()} has already passed.`;
    if (!hasRoom(wallet, { unit, amount, expiresAt })) {
      return `The account has ${MAX_LOTS} lots, which is the most. Use an expiry that one of them has, or none.`;
    }
  }
  const stillToCome = amount > 0 ? total([...holds, ...months], unit) : 0;
  if (Math.sign(amount) * ((balances.get(unit) ?? 0) + stillToCome + amount) > MAX_BALANCE) {
    return `This would take the balance beyond ${amount < 0 ? "-" : ""}${MAX_BALANCE}, which is the limit.`;
  }
  return roomProblem(unit, [...balances.keys()]);
}
