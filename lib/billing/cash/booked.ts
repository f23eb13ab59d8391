// The books' money. A payment or an invoice keeps what has been booked for it, and a commit posts the difference.

/** Whether each kind brings money in or takes it out. A void takes out whatever the others leave. */
export const DIRECTION = { payment: 1, refund: -1, refund_failed: 1, dispute: -1, dispute_won: 1, void: -1 } as const;

export type CashKind = keyof typeof DIRECTION;

/** One movement. A refund that has failed is two, under one id. The id is "" where Stripe has named no object. */
export type Cash = readonly [kind: CashKind, stripeId: string, amountMinor: number, stripeSeconds?: number];

/** No `skus`: a plain order, or a line outside the catalog. Several: the amounts of their lines are not known. */
export type ProductShare = readonly [skus: readonly string[], weight: number];

export interface Booked {
  /** Set if another payment of its order holds the purchase. */
  readonly purchaseId?: string;
  readonly currency: string;
  readonly products: readonly ProductShare[];
  readonly cash: readonly Cash[];
}

export interface Bookable {
  readonly booked?: Booked;
  /** An earlier release recorded its money, which has no entries yet. */
  readonly isUnbooked?: true;
}

export function totalOfKind(cash: readonly Cash[], kind: CashKind): number {
  return cash.reduce((total, [its, , amountMinor]) => total + (its === kind ? amountMinor : 0), 0);
}

export function netOfCash(cash: readonly Cash[]): number {
  return cash.reduce((net, [kind, , amountMinor]) => net + DIRECTION[kind] * amountMinor, 0);
}
