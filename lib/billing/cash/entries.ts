import { same } from "../merge.js";
import { type Booked, type Cash, type CashKind, DIRECTION, netOfCash, totalOfKind } from "./booked.js";
import { split } from "./products.js";

// From what was booked and what should be, to the entries that make up the difference.

export type MoneyKind = CashKind | "unvoid";

/** One product's part of one movement of money. It names no account, and holds nothing that a buyer typed. */
export interface MoneyEntry {
  readonly kind: MoneyKind;
  /** Of the payment or the invoice. */
  readonly id: string;
  /** Set if it is not that one. */
  readonly purchaseId?: string;
  readonly currency: string;
  readonly skus: readonly string[];
  /** Above zero for money that comes in. A purchase that took none has an entry of zero, by which it is found. */
  readonly amountMinor: number;
  /** Of the refund, the dispute or the credit note. */
  readonly stripeId?: string;
  readonly stripeSeconds?: number;
  /** No money moved: it puts an earlier entry right. */
  readonly isCorrection?: true;
  /** What it adds to its product's count of payments, and unless it `isSecondary` to the count of them all. */
  readonly payments?: number;
  readonly isSecondary?: true;
}

const KINDS = Object.keys(DIRECTION) as CashKind[];

/** The kind's total decides how much is posted, so a refund that explains a running total posts nothing. */
function changesIn(kind: CashKind, before: readonly Cash[], after: readonly Cash[]): Cash[] {
  const changeMinor = totalOfKind(after, kind) - totalOfKind(before, kind);
  if (kind === "void") return changeMinor === 0 ? [] : [[kind, "", changeMinor]];
  const [more, fewer] = changeMinor > 0 ? [after, before] : [before, after];
  const had = new Map<string, number>();
  for (const [its, id, amountMinor] of fewer) if (its === kind) had.set(id, (had.get(id) ?? 0) + amountMinor);
  let leftMinor = Math.abs(changeMinor);
  return more
    .filter(([its]) => its === kind)
    .sort((a, b) => (b[3] ?? 0) - (a[3] ?? 0))
    .flatMap(([, id, amountMinor, seconds]): Cash[] => {
      const knownMinor = Math.min(amountMinor, had.get(id) ?? 0);
      const partMinor = Math.min(leftMinor, amountMinor - knownMinor);
      had.set(id, (had.get(id) ?? 0) - knownMinor);
      leftMinor -= partMinor;
      return partMinor > 0 ? [[kind, id, Math.sign(changeMinor) * partMinor, seconds]] : [];
    })
    .reverse();
}

/** Each product holds its share of the net after every movement, so a full refund leaves each at exactly zero. */
function entriesFor(id: string, sale: Booked, before: readonly Cash[], after: readonly Cash[]): MoneyEntry[] {
  const { purchaseId, currency, products } = sale;
  const weights = products.map(([, weight]) => weight);
  const isPaid = (cash: readonly Cash[]): number => Math.sign(totalOfKind(cash, "payment"));
  const isVoid = (cash: readonly Cash[]): boolean => cash.some(([kind]) => kind === "void");
  let netMinor = netOfCash(before);
  return KINDS.flatMap((kind) => changesIn(kind, before, after)).flatMap(([kind, stripeId, byMinor, stripeSeconds]) => {
    const held = split(netMinor, weights);
    netMinor += DIRECTION[kind] * byMinor;
    const payments = kind === "payment" ? isPaid(after) - isPaid(before) : 0;
    const isUnvoid = kind === "void" && after.length > 0 && !isVoid(after);
    const isRedone = kind === "payment" ? payments === 0 : kind === "void" && isVoid(before);
    return split(netMinor, weights).flatMap((dueMinor, position): MoneyEntry | [] => {
      const amountMinor = dueMinor - (held[position] ?? 0);
      if (amountMinor === 0 && payments === 0) return [];
      return {
        ...{ kind: isUnvoid ? "unvoid" : kind, id, purchaseId, currency, skus: products[position]?.[0] ?? [] },
        ...{ amountMinor, stripeId: stripeId || undefined, stripeSeconds },
        isCorrection: (!isUnvoid && (byMinor < 0 || isRedone)) || undefined,
        payments: payments || undefined,
        isSecondary: (payments !== 0 && position > 0) || undefined,
      };
    });
  });
}

export function moneyBetween(id: string, before: Booked | undefined, after: Booked | undefined): MoneyEntry[] {
  const isSameSale = same({ ...before, cash: [] }, { ...after, cash: [] });
  if (before && after && isSameSale) return entriesFor(id, after, before.cash, after.cash);
  const undone = before ? entriesFor(id, before, before.cash, []) : [];
  if (!after) return undone;

  // It is new, or its money now belongs to other products or to another purchase.
  const { purchaseId, currency } = after;
  const carried = before?.currency === currency ? before.cash : [];
  const moved = entriesFor(id, after, [], carried).map((entry): MoneyEntry => ({ ...entry, isCorrection: true }));
  const posted = [...moved, ...entriesFor(id, after, carried, after.cash)];
  if (posted.length === 0) posted.push({ kind: "payment", id, purchaseId, currency, skus: [], amountMinor: 0 });
  return [...undone, ...posted];
}
