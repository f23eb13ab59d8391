import { bookedForPayment } from "../cash/due.js";
import type { DraftDecision } from "../changes.js";
import { regrant } from "../grants/grant.js";
import { announceFailure, purchaseData, tell } from "../grants/notices.js";
import {
  listingOf,
  type Purchase,
  paidSeconds,
  precedesCutOver,
  resultOf,
  unpaidStatus,
  waitingFor,
} from "../purchase.js";
import { oneOffPurchase, orderIdOf } from "./one-off.js";
import {
  isSetAside,
  orderIn,
  purchasesIn,
  type Sale,
  type Sales,
  salesIn,
  withAttempt,
  without,
  withPaid,
} from "./order.js";
import { grantingInvoiceOf } from "./paid-by.js";

/** Files a payment under its order, and brings the grants of all that this touches up to date. */
export function settlePayment(draft: DraftDecision, id: string): Purchase | undefined {
  const { books } = draft;
  const filed = books.get("payment", id);
  if (!filed) return undefined;
  const oneOff = grantingInvoiceOf(books, filed) === undefined;
  const orderId = oneOff ? orderIdOf(books, { id, record: filed }) : undefined;
  const left = filed.orderId === orderId ? undefined : filed.orderId;
  const leftOrderIds = left === undefined ? filed.leftOrderIds : [...(filed.leftOrderIds ?? []), left];
  const sale = { id, record: { ...filed, orderId, leftOrderIds } };
  books.putIfChanged("payment", id, sale.record);

  if (left !== undefined) books.put("order", left, without(orderIn(books, left), id));
  if (!oneOff) {
    // Its money is the invoice's.
    withdraw(draft, { id, record: { ...sale.record, booked: undefined } });
    return undefined;
  }
  if (!filed.facts.paid) return settleUnpaid(draft, sale);
  if (orderId === undefined) return settlePaid(draft, [sale]);

  // A payment that joins goes last, so the order's grant stays where it is.
  books.putIfChanged("order", orderId, withPaid(orderIn(books, orderId), id));
  return settleOrder(draft, orderId);
}

/**
 * Brings up to date the orders that a payment has left, and returns those that now wait. Their own events may all be
 * done, so the payment's event has to wait in their place.
 */
export function settleLeftOrders(draft: DraftDecision, id: string): Purchase[] {
  const { books } = draft;
  const record = books.get("payment", id);
  if (!record?.leftOrderIds) return [];
  const waiting = record.leftOrderIds.flatMap((orderId) => {
    const purchase = orderId === record.orderId ? undefined : settleOrder(draft, orderId);
    return purchase && waitingFor(purchase) ? purchase : [];
  });
  const leftOrderIds = waiting.length > 0 ? waiting.flatMap(({ orderId }) => orderId ?? []) : undefined;
  books.putIfChanged("payment", id, { ...record, leftOrderIds });
  return waiting;
}

/** With no payment left, the failures that went untold while it seemed paid are news again. */
function settleOrder(draft: DraftDecision, orderId: string): Purchase | undefined {
  const { paidIds, attempts } = orderIn(draft.books, orderId);
  const failedIds = paidIds.length > 0 ? [] : attempts.flatMap(({ id, status }) => (status === "failed" ? id : []));
  for (const sale of salesIn(draft.books, failedIds)) settleUnpaid(draft, sale);
  const purchase = purchasesIn(draft.books, paidIds)
    .map((sales) => settlePaid(draft, sales))
    .at(-1);
  if (purchase) reportPaidTwice(draft, purchase, orderId);
  return purchase;
}

function settleUnpaid(draft: DraftDecision, sale: Sale): Purchase {
  const { books } = draft;
  const { id } = sale;
  const purchase = oneOffPurchase(draft, [sale]);
  const record = { ...sale.record, listed: listingOf(purchase, sale.record.listed) };
  books.putIfChanged("payment", id, record);
  if (record.orderId !== undefined) {
    const order = orderIn(books, record.orderId);
    const attempt = { id, status: unpaidStatus(record.facts), createdSeconds: record.facts.createdSeconds ?? 0 };
    books.putIfChanged("order", record.orderId, { ...order, attempts: withAttempt(order.attempts, attempt) });
    if (order.paidIds.length > 0) return purchase;
  }
  const failureAnnounced = announceFailure(draft, purchase, record.failureAnnounced);
  books.putIfChanged("payment", id, { ...record, failureAnnounced });
  return purchase;
}

function settlePaid(draft: DraftDecision, sales: Sales): Purchase {
  const purchase = oneOffPurchase(draft, sales);
  const grant = regrant(draft, purchase);
  for (const { id, record } of sales) {
    const linked = id === purchase.payerId ? purchase.linked : record.linked;
    const own = { ...record, linked, booked: bookedForPayment(draft, purchase, { id, record }) };
    if (id !== purchase.holder.id) withdraw(draft, { id, record: own }, purchase.ours);
    else draft.books.putIfChanged("payment", id, { ...own, ...resultOf(purchase, grant, record.listed) });
  }
  return { ...purchase, grant };
}

/** Takes back what a payment was given before it was known to be part of another purchase. */
function withdraw(draft: DraftDecision, sale: Sale, isOurs = false): void {
  const { id, record } = sale;
  const grant = record.grant && regrant(draft, { ...oneOffPurchase(draft, [sale]), ours: false });
  const result = { grant, listed: undefined, waitingFor: undefined, isOurs: (isOurs && !grant) || undefined };
  draft.books.putIfChanged("payment", id, { ...record, ...result });
}

/** Once for each payment after the first, as soon as the order is known to be ours. */
function reportPaidTwice(draft: DraftDecision, purchase: Purchase, orderId: string): void {
  const { rules, books } = draft;
  const order = orderIn(books, orderId);
  const { reportedIds = [] } = order;
  const paidIds = order.paidIds.filter((id) => !isSetAside(books.get("payment", id)));
  const times = paidIds.map((id) => paidSeconds(books.get("payment", id)?.facts.paid));
  // An order from before `plainOrders` is no purchase, but a new payment for it is one too many.
  const isNews = (id: string): boolean => rules.plainOrders && !books.stored("order", orderId)?.paidIds.includes(id);
  const extraIds = paidIds.slice(1).filter((id) => !reportedIds.includes(id) && (purchase.ours || isNews(id)));
  // The previous system saw both payments only if the later one, too, came before the cut-over.
  if (extraIds.length === 0 || precedesCutOver(Math.max(...times), rules)) return;
  books.put("order", orderId, { ...order, reportedIds: [...reportedIds, ...extraIds] });
  const data = purchaseData(purchase, purchase.grant, books.nextVersion("payment", purchase.holder.id));
  for (const id of extraIds) tell(draft, purchase, { type: "order.paid_twice", serial: id, data });
}
