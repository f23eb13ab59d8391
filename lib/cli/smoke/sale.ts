import { randomBytes } from "node:crypto";
import type { CatalogEntry, Settings } from "../../config/types.js";
import {
  charge,
  checkoutSession,
  paymentIntent,
  refund,
  type StripeEvent,
  stripeEvent,
} from "../../testing/stripe-events.js";
import { CliError } from "../exit.js";

/** One made-up sale. Its objects name their product, so nothing about them is asked of Stripe. */
export interface Sale {
  readonly account: string;
  readonly product: CatalogEntry;
  readonly paymentId: string;
  readonly completed: StripeEvent;
  readonly succeeded: StripeEvent;
  readonly refunded: StripeEvent;
}

function productFor({ catalog }: Settings, sku: string | undefined): CatalogEntry {
  const all = [...catalog.bySku.values()];
  const product =
    sku === undefined ? (all.find(({ credits }) => credits.length > 0) ?? all[0]) : catalog.bySku.get(sku);
  if (product) return product;
  const known = all.map((each) => each.sku).join(", ");
  throw new CliError("usage", known ? `The catalog has no sku ${sku}. It has ${known}.` : "The catalog is empty.");
}

export function saleFor(settings: Settings, sku: string | undefined): Sale {
  const product = productFor(settings, sku);
  const run = randomBytes(6).toString("hex");
  const customer = settings.accounts === "customer" ? `cus_paidonce_smoke_${run}` : null;
  // New for each run, and with all that a gateway could mangle.
  const account = customer ?? `paidonce-smoke/${run}/山田?100%🎉`;
  const keys = settings.metadataKeys;
  const metadata = {
    paidonce_smoke: "ご購入ありがとうございます 🎉",
    [keys.sku]: product.sku,
    [keys.account]: account,
  };
  const intent = paymentIntent({ metadata, customer });
  const session = checkoutSession({ metadata, customer, payment_intent: intent.id });
  return {
    account,
    product,
    paymentId: intent.id,
    completed: stripeEvent("checkout.session.completed", session),
    succeeded: stripeEvent("payment_intent.succeeded", intent),
    refunded: stripeEvent("refund.created", refund(charge(intent))),
  };
}
