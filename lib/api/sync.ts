import * as v from "valibot";
import { syncObject } from "../apply/sync.js";
import type { Session } from "../stripe/checkout-sessions.js";
import { type CallStripe, StripeNotFoundError, StripeUnavailableError } from "../stripe/client.js";
import { metadataValue } from "../stripe/sighting.js";
import { HttpError, type HttpResponse, json } from "./http.js";
import { readPurchase } from "./purchases.js";
import { type Api, type Call, checked, withStripe } from "./route.js";
import type { PurchaseView } from "./views.js";

const sessionId = v.pipe(
  v.string(),
  v.trim(),
  v.regex(/^cs_\w{1,252}$/, "a Checkout Session's id, such as cs_test_a1"),
);

const idOf = (field: string | { readonly id: string } | null | undefined): string | null =>
  typeof field === "string" ? field : (field?.id ?? null);

/** Reads a Session and applies what it shows. An open Session shows nothing yet, and comes back unexpanded. */
export async function syncSession(api: Api, stripe: CallStripe, id: string): Promise<Session> {
  const vet = (object: object): object => {
    const session = object as Session;
    if (session.livemode !== (api.settings.mode === "live"))
      throw new StripeNotFoundError(`The Checkout Session ${id} is not of this deployment's mode.`);
    if (session.status !== "open") return session;
    return { ...session, payment_intent: idOf(session.payment_intent), subscription: null, invoice: null };
  };
  return (await syncObject(api, stripe, "checkout.session", id, vet)).object as Session;
}

function unpaidView({ settings }: Api, session: Session): PurchaseView {
  const label = (key: string): string | undefined => metadataValue(session.metadata ?? undefined, key);
  const named = label(settings.metadataKeys.account) ?? session.client_reference_id;
  return {
    purchaseId: session.id,
    status: "pending",
    account: (settings.accounts === "customer" ? (idOf(session.customer) ?? session.customer_account) : named) ?? null,
    orderId: label(settings.metadataKeys.order) ?? null,
    paymentIds: [],
    sessionId: session.id,
    invoiceId: null,
    subscriptionId: null,
    items: [],
    amountMinor: session.amount_total ?? 0,
    lostMinor: 0,
    currency: session.currency ?? null,
    granted: {},
    takenBack: {},
    entitlements: [],
    paidAt: null,
    waitingFor: null,
    contradictions: [],
    unconfirmed: false,
    voided: false,
  };
}

async function syncedPurchase(api: Api, stripe: CallStripe, id: string): Promise<PurchaseView> {
  try {
    const session = await syncSession(api, stripe, id);
    if (session.mode === "setup") throw new HttpError(404, "not_found", "A Session in setup mode is no purchase.");
    return (await readPurchase(api, id)) ?? unpaidView(api, session);
  } catch (error) {
    if (error instanceof StripeNotFoundError)
      throw new HttpError(404, "not_found", `Stripe has no such Checkout Session in ${api.settings.mode} mode.`);
    // A buyer whose webhook has come need not wait for Stripe to recover.
    const known = error instanceof StripeUnavailableError ? await readPurchase(api, id) : undefined;
    if (known?.paidAt) return known;
    throw error;
  }
}

export async function syncCheckout(api: Api, call: Call): Promise<HttpResponse> {
  const id = checked(sessionId, call.id, "the Session");
  return json(200, await withStripe(api, (stripe) => syncedPurchase(api, stripe, id)));
}
