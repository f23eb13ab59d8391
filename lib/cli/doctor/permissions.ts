import type Stripe from "stripe";
import type { CallStripe } from "../../stripe/client.js";
import { ok, orOk, problem, type Result, warning } from "../results.js";
import { stripeCause, stripeStatus } from "../stripe-errors.js";

// One call to each resource that lib/stripe uses. Those that need an id name one that cannot exist.

/** The permission is named as the Dashboard groups it. */
type Probe = readonly [permission: string, call: (stripe: Stripe) => Promise<unknown>, onlyFor?: string];

const ONE = { limit: 1 };
const [customer, subscription] = ["cus_paidonce_doctor", "sub_paidonce_doctor"];

/** What every deployment needs, all of which is reading. */
export const READS: readonly Probe[] = [
  ["Events: Read", (stripe) => stripe.events.list(ONE)],
  ["Checkout Sessions: Read", (stripe) => stripe.checkout.sessions.list(ONE)],
  ["PaymentIntents: Read", (stripe) => stripe.paymentIntents.list(ONE)],
  ["Charges and Refunds: Read", (stripe) => stripe.charges.list(ONE)],
  ["Charges and Refunds: Read", (stripe) => stripe.refunds.list(ONE)],
  ["Disputes: Read", (stripe) => stripe.disputes.list(ONE)],
  ["Invoices: Read", (stripe) => stripe.invoices.list(ONE)],
  ["Invoices: Read", (stripe) => stripe.invoicePayments.list(ONE)],
  ["Subscriptions: Read", (stripe) => stripe.subscriptions.list(ONE)],
  ["Subscriptions: Read", (stripe) => stripe.subscriptionItems.list({ ...ONE, subscription })],
];

const COMMON: readonly Probe[] = [
  ["Subscriptions: Read", (stripe) => stripe.subscriptionSchedules.list(ONE), "thin events of Subscription Schedules"],
  ["Prices: Read", (stripe) => stripe.prices.list(ONE), "reading a price that a checkout or a change of plan names"],
  ["Credit notes: Read", (stripe) => stripe.creditNotes.list(ONE), "finding a credit note whose event was missed"],
  ["Checkout Sessions: Write", (stripe) => stripe.checkout.sessions.expire("cs_paidonce_doctor"), "POST /v1/checkouts"],
];

/** Their features are off until the app calls them, so a lack is told and is no warning. */
const RARE: readonly Probe[] = [
  ["Customer portal: Write", (stripe) => stripe.billingPortal.sessions.create({ customer }), "the portal's route"],
  ["Customers: Write", (stripe) => stripe.customers.update(customer), "a checkout with saveCard"],
  ["PaymentMethods: Read", (stripe) => stripe.paymentMethods.list({ ...ONE, customer }), "an automatic top-up"],
  ["PaymentIntents: Write", (stripe) => stripe.paymentIntents.cancel("pi_paidonce_doctor"), "an automatic top-up"],
];

const ALL: readonly Probe[] = [...READS, ...COMMON, ...RARE];

export async function checkPermissions(call: CallStripe, replaceKey?: string, probes = ALL): Promise<Result[]> {
  const faults = new Map<string, Result>();
  for (const probe of probes) {
    const [permission, tryIt, onlyFor] = probe;
    try {
      await call("check the key", tryIt);
    } catch (error) {
      const status = stripeStatus(error);
      if (status === 401) return [problem((error as Error).message, replaceKey)];
      // These have got past the key's check.
      if (status === 400 || status === 404) continue;
      if (status !== 403) throw error;
      const stripesName = /\b[a-z_]+_(?:read|write)\b/.exec(stripeCause(error)?.message ?? "")?.[0];
      const lack = `The key lacks ${permission}${stripesName ? ` (${stripesName})` : ""}.`;
      const found = RARE.includes(probe) ? ok : onlyFor ? warning : problem;
      const detail = onlyFor ? `${lack} Only ${onlyFor} needs it.` : lack;
      if (!faults.has(lack)) faults.set(lack, found(detail, "edit the key at https://dashboard.stripe.com/apikeys"));
    }
  }
  return orOk([...faults.values()], "The key has every permission that paidonce uses.");
}
