import type { Entry, LotChange, Posting } from "./changes.js";
import { share, sum } from "./money.js";
import type { Credit, Grant, Worth } from "./records.js";
import { isTimed } from "./worth.js";

// From what a purchase should hold, and what it has been given, to the difference.

export type Move = Pick<Entry, "account" | "unit" | "amount" | "lots"> & Pick<Posting, "step" | "of">;

type Holding = Pick<Grant, "account" | "credits">;

/** A loss comes off the last months first, so a refund of eleven months leaves the first one whole. */
export function afterLoss({ unit, granted, lots }: Worth, lostMinor: number, priceMinor: number): Credit {
  const takenBack = share(granted, lostMinor, priceMinor);
  // What the invoice handed back is undone in proportion, so that a full refund leaves nothing in any lot.
  const undone = (amount: number): number => share(Math.min(0, amount), lostMinor, priceMinor);
  let left = takenBack - sum(lots?.map(({ amount }) => undone(amount)) ?? []);
  const lastFirst = lots?.toReversed().map((lot) => {
    const taken = Math.max(0, Math.min(lot.amount, left));
    left -= taken;
    return { ...lot, takenBack: taken + undone(lot.amount) };
  });
  return { unit, granted, takenBack, lots: lastFirst?.reverse() };
}

/** Two moves even when the refund came first, so that the ledger reads the same in any order. */
export function firstMoves(account: string, credits: readonly Credit[]): Move[] {
  return credits.flatMap((credit) => [
    moveOf("grant", account, [[credit, 1, 0]]),
    moveOf("change", account, [[credit, 0, 1]]),
  ]);
}

export function movesBetween(before: Holding | undefined, after: Holding): Move[] {
  const groups = new Map<string, { step: Move["step"]; account: string; parts: Part[] }>();
  for (const [holding, sign] of [
    [before, -1],
    [after, 1],
  ] as const) {
    if (holding?.account === undefined) continue;
    const step = holding.account === after.account ? "change" : "withdrawal";
    for (const credit of holding.credits) {
      const parts = groups.get(step + credit.unit)?.parts ?? [];
      groups.set(step + credit.unit, { step, account: holding.account, parts: [...parts, [credit, sign, sign]] });
    }
  }
  return [...groups.values()].map(({ step, account, parts }) => moveOf(step, account, parts));
}

/** A credit, and how often what it granted and what was taken back each count. */
type Part = readonly [credit: Credit, granted: number, takenBack: number];

function moveOf(step: Move["step"], account: string, parts: readonly Part[]): Move {
  const unit = parts[0]?.[0].unit ?? "";
  const shares = new Map<string, LotChange>();
  let amount = 0;
  for (const [credit, timesGranted, timesTaken] of parts) {
    amount += credit.granted * timesGranted - credit.takenBack * timesTaken;
    for (const { amount: granted, takenBack, ...dates } of credit.lots?.filter(isTimed) ?? []) {
      const key = JSON.stringify([dates.usableAtSeconds, dates.expiresAtSeconds, dates.subscriptionId]);
      const [known, change] = [shares.get(key), granted * timesGranted - takenBack * timesTaken];
      const before = timesGranted < 0 ? (known?.before ?? 0) - change : known?.before;
      shares.set(key, { ...dates, amount: (known?.amount ?? 0) + change, before });
    }
  }
  const lots = [...shares.values()].filter((lot) => lot.amount !== 0);
  return { step, of: unit, account, unit, amount, ...(lots.length > 0 && { lots }) };
}

export function changesAnything({ amount, lots }: Move): boolean {
  return amount !== 0 || lots !== undefined;
}
