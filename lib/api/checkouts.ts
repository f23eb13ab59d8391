import * as v from "valibot";
import { readDeployment } from "../aws/deployment.js";
import { fields, optional, text } from "../config/checks.js";
import { RequestError } from "../config/request-error.js";
import { anObject, checkoutBody } from "../selling/checkout-body.js";
import { openPortal } from "../selling/customers.js";
import { sell } from "../selling/sell.js";
import { idOf, syncSession } from "../selling/sync-session.js";
import { withStripe } from "../selling/with-stripe.js";
import { instructionsUrl, type Session } from "../stripe/checkout-sessions.js";
import { type CallStripe, StripeNotFoundError, StripeUnavailableError } from "../stripe/client.js";
import { metadataValue } from "../stripe/sighting.js";
import type { PurchaseView } from "./answers.js";
import { readPurchase } from "./purchases.js";
import { type Api, iso, type Route, route } from "./route.js";

export const OF_STRIPE = ["no_api_key", "bad_api_key", "stripe_unavailable"] as const;
const OF_THE_ORDER = ["order_paid", "order_changed", "payment_pending", "checkout_busy"] as const;

const sessionId = v.pipe(
  v.string(),
  v.trim(),
  v.regex(/^cs_\w{1,252}$/, "a Checkout Session's id, such as cs_test_a1"),
);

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
  // A buyer can open an old success page again, and with no grantsFrom a previous system's sale would grant anew.
  const mayBeServed = api.settings.grantsFromSeconds === undefined && !(await readPurchase(api, id));
  const firstUseMs = mayBeServed ? (await readDeployment(api.table))?.installedAt : undefined;
  try {
    const session = await syncSession(api, stripe, id, firstUseMs);
    if (session.mode === "setup") throw new RequestError("not_found", "A Session in setup mode is no purchase.");
    return (await readPurchase(api, id)) ?? unpaidView(api, session);
  } catch (error) {
    if (error instanceof StripeNotFoundError)
      throw new RequestError("not_found", `Stripe has no such Checkout Session in ${api.settings.mode} mode.`);
    // A buyer whose webhook has come need not wait for Stripe to recover.
    const known = error instanceof StripeUnavailableError ? await readPurchase(api, id) : undefined;
    if (known?.paidAt) return known;
    throw error;
  }
}

export const CHECKOUT_ROUTES: readonly Route[] = [
  route("POST", "/v1/checkouts", {
    name: "openCheckout",
    summary: "Get the one payable Checkout Session of an order, or of an account and product",
    body: checkoutBody,
    answer: "CheckoutView",
    errors: ["unknown_sku", "stripe_refused", "already_subscribed", ...OF_THE_ORDER, ...OF_STRIPE],
    async handle(api, { body }) {
      const { session, pending } = await sell(api, body);
      return {
        id: session.id,
        url: session.url ?? null,
        clientSecret: session.client_secret ?? null,
        expiresAt: iso(session.expires_at * 1000),
        pending: pending ? { sessionId: pending.id, url: instructionsUrl(pending) ?? null } : null,
      };
    },
  }),

  route("POST", "/v1/accounts/-/portal", {
    name: "openPortal",
    summary: "Open Stripe's customer portal for the account",
    body: fields({ returnUrl: optional(text(2000)), session: v.nullish(anObject, {}) }),
    answer: "PortalView",
    errors: ["no_customer", "stripe_refused", ...OF_STRIPE],
    async handle(api, { params, body: { returnUrl, session } }) {
      const asked = { ...session, ...(returnUrl && { return_url: returnUrl }) };
      return { url: await withStripe(api, (stripe) => openPortal(api, stripe, params.id, asked)) };
    },
  }),

  route("POST", "/v1/checkouts/{id}/sync", {
    name: "syncCheckout",
    summary: "Read a Checkout Session from Stripe and apply it now",
    params: { id: sessionId },
    answer: "PurchaseView",
    errors: ["not_found", ...OF_STRIPE],
    handle: (api, { params }) => withStripe(api, (stripe) => syncedPurchase(api, stripe, params.id)),
  }),
];
