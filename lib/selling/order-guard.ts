import type Stripe from "stripe";
import type { Worker } from "../apply/context.js";
import { syncObject } from "../apply/sync.js";
import type { OrderRecord } from "../billing/records.js";
import { isSetAside, orderIn } from "../billing/sales/order.js";
import { RequestError } from "../config/request-error.js";
import { consult } from "../ledger/records.js";
import { type Progress, progressOfPayment, progressOfSession, type Session } from "../stripe/checkout-sessions.js";
import type { CallStripe } from "../stripe/client.js";
import type { Guard } from "./open-checkout.js";
import { idOf, syncSession } from "./sync-session.js";

export function orderGuard(worker: Worker, stripe: CallStripe, orderId: string): Guard {
  return async () => {
    const order = await unpaidOrder(worker, orderId);
    return async (last, isSame) => {
      const open = await stillOpen(worker, stripe, order, last?.sessionId);
      if (!open || isSame) return { open };
      const message = `This order's Session ${open.id} is open, with other contents. Expire it at Stripe first.`;
      throw new RequestError("order_changed", message, { objectId: open.id });
    };
  };
}

function refuseIfTaken(progress: Progress, id: string): void {
  if (progress === "paid") {
    const message = `This order was paid by ${id}. Another purchase needs another order id, even after a refund.`;
    throw new RequestError("order_paid", message, { objectId: id });
  }
  if (progress === "pending") {
    const message = `This order has a payment or subscription under way, ${id}. It can try again if that fails or is cancelled.`;
    throw new RequestError("payment_pending", message, { objectId: id });
  }
}

/** Refuses an order that the ledger knows to be paid, by whatever route. This needs no call to Stripe. */
async function unpaidOrder({ table }: Worker, orderId: string): Promise<OrderRecord> {
  const [order, paymentId] = await consult(table, (books) => {
    const order = orderIn(books, orderId);
    return [order, order.paidIds.find((id) => !isSetAside(books.get("payment", id)))] as const;
  });
  const paidBy = paymentId ?? order.signups.find(({ status }) => status === "paid")?.id;
  if (paidBy !== undefined) refuseIfTaken("paid", paidBy);
  return order;
}

/**
 * Asks Stripe about everything that could still pay for the order, since webhooks may be late, and refuses if
 * something has or will. Returns the order's recorded Session if that is still open.
 */
async function stillOpen(
  worker: Worker,
  stripe: CallStripe,
  { attempts, signups }: OrderRecord,
  recordedId: string | undefined,
): Promise<Session | undefined> {
  const asked = async (id: string): Promise<Session> => {
    const session = await syncSession(worker, stripe, id);
    refuseIfTaken(progressOfSession(session), id);
    return session;
  };
  const recorded = recordedId === undefined ? undefined : await asked(recordedId);
  for (const { id, status } of signups) if (status !== "expired" && id !== recordedId) await asked(id);

  // The open Session's own payment is no obstacle while its buyer is at a 3D Secure prompt.
  const ownId = idOf(recorded?.payment_intent);
  for (const { id, status } of attempts) {
    if (status !== "pending" || id === ownId || !id.startsWith("pi_")) continue;
    const { object } = await syncObject(worker, stripe, "payment_intent", id);
    refuseIfTaken(progressOfPayment(object as Stripe.PaymentIntent), id);
  }
  return recorded?.status === "open" ? recorded : undefined;
}
