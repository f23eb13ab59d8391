import type { Worker } from "../apply/context.js";
import { hasEnded } from "../billing/subscriptions/subscription.js";
import { RequestError } from "../config/request-error.js";
import type { Account } from "../ledger/accounts.js";
import { type Cart, endAttempt, readAttempt } from "../ledger/checkout-attempts.js";
import { expireSession, progressOfSession, refusalIn, type Session } from "../stripe/checkout-sessions.js";
import type { CallStripe } from "../stripe/client.js";
import { isNewcomer } from "./checkout-plan.js";
import { readBuyer } from "./customers.js";
import type { Guard } from "./open-checkout.js";
import { syncSession } from "./sync-session.js";

/** A cart sells what was asked for last, so an open Session with other contents is expired. */
export function cartGuard(worker: Worker, stripe: CallStripe, cart: Cart, formerIds: readonly string[]): Guard {
  const synced = async (id: string | undefined): Promise<Session | undefined> =>
    id === undefined ? undefined : syncSession(worker, stripe, id);
  // Stripe refuses if the buyer has just completed it. The next round reads which it was.
  const expire = async ({ id }: Session): Promise<"again"> => {
    await expireSession(stripe, id).catch((error: unknown) => {
      if (refusalIn(error) === undefined) throw error;
    });
    return "again";
  };

  return async () => async (last, isSame) => {
    // The carts of merged ids are closed for good, so that the account is left with one.
    for (const account of formerIds) {
      const former = await readAttempt(worker.table, { ...cart, account });
      if (!former || former.state === "void") continue;
      const session = await synced(former.sessionId);
      if (session?.status === "open") return expire(session);
      if (!(await endAttempt(worker.table, former))) return "again";
    }

    const recorded = await synced(last?.sessionId);
    const open = recorded?.status === "open" ? recorded : undefined;
    // After the sync, which stores a subscription whose webhook is late.
    const subscriber = cart.sku === undefined ? await readBuyer(worker, cart.account) : undefined;
    const refusal = subscriber && secondPlan(subscriber);
    const hasLostTrial = last?.trialDays && subscriber && !isNewcomer(subscriber);
    if (open && (!isSame || refusal || hasLostTrial)) return expire(open);
    if (refusal) throw refusal;

    const latest = isPending(recorded) ? recorded : await synced(last?.pendingId);
    const pending = isPending(latest) ? latest : undefined;
    if (!(subscriber && pending)) return { open, pending };
    const message = `The account's first payment for a plan, ${pending.id}, is under way.`;
    throw new RequestError("payment_pending", message, { objectId: pending.id });
  };
}

function isPending(session: Session | undefined): boolean {
  return session !== undefined && progressOfSession(session) === "pending";
}

/** One that is unpaid or paused counts too: it can bill again. One with no product of the catalog is no plan. */
function secondPlan({ subscriptions }: Account): RequestError | undefined {
  const running = subscriptions.find(
    ({ status, items }) => !hasEnded(status) && (items.length === 0 || items.some(({ sku }) => sku !== null)),
  );
  const message = `The account has the subscription ${running?.id}. Send its buyer to the portal to change it.`;
  return running && new RequestError("already_subscribed", message, { objectId: running.id });
}
