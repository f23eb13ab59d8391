import type { Worker } from "../apply/context.js";
import { syncObject } from "../apply/sync.js";
import { RequestError } from "../config/request-error.js";
import type { Session } from "../stripe/checkout-sessions.js";
import { type CallStripe, StripeNotFoundError } from "../stripe/client.js";

export const idOf = (field: string | { readonly id: string } | null | undefined): string | null =>
  typeof field === "string" ? field : (field?.id ?? null);

/** Reads a Session and applies what it shows. An open Session shows nothing yet, and comes back unexpanded. */
export async function syncSession(worker: Worker, stripe: CallStripe, id: string, firstUseMs = 0): Promise<Session> {
  const vet = (object: object): object => {
    const session = object as Session;
    if (session.livemode !== (worker.settings.mode === "live"))
      throw new StripeNotFoundError(`The Checkout Session ${id} is not of this deployment's mode.`);
    if (session.status === "complete" && session.created < Math.floor(firstUseMs / 1000))
      throw new RequestError(
        "not_found",
        "That Session is from before this deployment's first use. An operator can sync it.",
      );
    if (session.status !== "open") return session;
    return { ...session, payment_intent: idOf(session.payment_intent), subscription: null, invoice: null };
  };
  return (await syncObject(worker, stripe, "checkout.session", id, vet)).object as Session;
}
