import type { PurchaseStatus } from "../../config/notices.js";
import type { Books } from "../books.js";
import { compareText } from "../merge.js";
import type { Attempt, OrderRecord, PaymentRecord } from "../records.js";

export interface Sale {
  readonly id: string;
  readonly record: PaymentRecord;
}

/** The payments of one purchase. */
export type Sales = readonly [Sale, ...Sale[]];

/** Each is read and checked in the order's every commit. */
export const MAX_PAYMENTS_PER_ORDER = 25;
const MAX_ATTEMPTS_KEPT = 20;

class OrderReusedError extends Error {
  override readonly name = "OrderReusedError";
}

export function orderIn(books: Books, orderId: string): OrderRecord {
  return books.get("order", orderId) ?? { paidIds: [], attempts: [], signups: [] };
}

/** Keeps the attempts that say most about the order, best first. */
export function withAttempt(attempts: readonly Attempt[], attempt: Attempt): Attempt[] {
  const weight = (status: PurchaseStatus): number => ["pending", "paid"].indexOf(status);
  return [...attempts.filter(({ id }) => id !== attempt.id), attempt]
    .sort(
      (a, b) => weight(b.status) - weight(a.status) || b.createdSeconds - a.createdSeconds || compareText(a.id, b.id),
    )
    .slice(0, MAX_ATTEMPTS_KEPT);
}

export function without(order: OrderRecord, paymentId: string): OrderRecord {
  return {
    ...order,
    paidIds: order.paidIds.filter((id) => id !== paymentId),
    attempts: order.attempts.filter(({ id }) => id !== paymentId),
  };
}

export function withPaid(order: OrderRecord, paymentId: string): OrderRecord {
  if (order.paidIds.includes(paymentId)) return order;
  if (order.paidIds.length === MAX_PAYMENTS_PER_ORDER) {
    throw new OrderReusedError(
      `The order of ${paymentId} has been paid ${MAX_PAYMENTS_PER_ORDER} times already. Give each order an id of its own.`,
    );
  }
  return { ...without(order, paymentId), paidIds: [...order.paidIds, paymentId] };
}

export function salesIn(books: Books, ids: readonly string[]): Sale[] {
  return ids.flatMap((id) => {
    const record = books.get("payment", id);
    return record ? { id, record } : [];
  });
}

/** An operator has voided this payment and not its order, as they would a forgery that names a real order. */
export function isSetAside(record: PaymentRecord | undefined): boolean {
  const { value, isAlone } = record?.facts.voided ?? {};
  return value === true && isAlone === true;
}

/** The purchases that an order's payments make: one for each that is set aside, and last the order's own. */
export function purchasesIn(books: Books, ids: readonly string[]): Sales[] {
  const sales = salesIn(books, ids);
  const [first, ...rest] = sales.filter(({ record }) => !isSetAside(record));
  const aside = sales.filter(({ record }) => isSetAside(record)).map((sale): [Sale] => [sale]);
  return first ? [...aside, [first, ...rest]] : aside;
}
