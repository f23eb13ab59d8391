import type { GrantChange } from "../../credits/grant.js";
import type { Entry, Posting } from "../changes.js";
import { same } from "../merge.js";
import { sum } from "../money.js";
import type { Award, Credit } from "../records.js";
import { type Given, givenIn, grantTermsOf } from "./given.js";

// From what a purchase should hold, and what it has been given, to the difference.

export type Move = Pick<Entry, "account" | "unit" | "amount" | "grants"> & Pick<Posting, "step" | "of">;

type Holding = Pick<Award, "account" | "credits">;

/** Two moves even when the refund came first, so that the ledger reads the same in any order. */
export function firstMoves(id: string, account: string, credits: readonly Credit[]): Move[] {
  const whole = { account, credits: credits.map((credit) => ({ ...credit, takenBack: 0 })) };
  const granting = movesBetween(id, undefined, whole).map((move): Move => ({ ...move, step: "grant" }));
  return [...granting, ...movesBetween(id, whole, { account, credits })];
}

/** One move for each account and unit. */
export function movesBetween(id: string, before: Holding | undefined, after: Holding): Move[] {
  const byGrant = (holding: Holding | undefined): Map<string, Given> =>
    new Map(givenIn(id, holding).map((given) => [JSON.stringify([given.account, given.id]), given]));
  const [had, has] = [byGrant(before), byGrant(after)];
  const accounts = [...new Set([...had.values(), ...has.values()].map(({ account }) => account))];
  const moves = new Map<string, Move>();
  for (const [key, given] of new Map([...had, ...has])) {
    const change = changeOf(id, given, had.get(key), has.get(key));
    if (!change) continue;
    const { account, unit } = given;
    const step = account === before?.account && account !== after.account ? "withdrawal" : "change";
    // A hand-back reaches a former owner's grant, and that entry needs a key of its own.
    const of =
      step === "withdrawal" || account === after.account ? unit : JSON.stringify([accounts.indexOf(account), unit]);
    const known = moves.get(step + of);
    const grants = [...(known?.grants ?? []), change];
    moves.set(step + of, { step, of, account, unit, amount: sum(grants.map(({ amount }) => amount)), grants });
  }
  return [...moves.values()];
}

function changeOf(id: string, { account: _, ...now }: Given, had?: Given, has?: Given): GrantChange | undefined {
  const amount = (has?.amount ?? 0) - (had?.amount ?? 0);
  // Only the purchase that gave a grant changes its terms.
  const isRedated = had && now.purchaseId === id && !same(grantTermsOf(had), grantTermsOf(now));
  const newPrice = same(had?.price, now.price) ? undefined : now.price;
  if (amount === 0 && !isRedated && !(newPrice && had?.price)) return undefined;
  // A grant that held nothing when it came to this account made no entry there, so its price is still untold.
  const price = had?.amount === 0 ? now.price : newPrice;
  return { ...now, amount, price, was: isRedated ? grantTermsOf(had) : undefined };
}
