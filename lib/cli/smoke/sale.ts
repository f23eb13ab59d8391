import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { CatalogEntry, Settings } from "../../config/types.js";
import * as fake from "../../testing/stripe-events.js";
import { CliError } from "../output.js";

const TIMEOUT_MS = 30_000;
const PAUSE_MS = 1000;

function productFor({ catalog }: Settings, sku: string | undefined): CatalogEntry {
  const all = [...catalog.bySku.values()];
  const product =
    sku === undefined ? (all.find(({ credits }) => credits.length > 0) ?? all[0]) : catalog.bySku.get(sku);
  if (product) return product;
  const known = all.map((each) => each.sku).join(", ");
  throw new CliError("usage", known ? `The catalog has no sku ${sku}. It has ${known}.` : "The catalog is empty.");
}

/** One made-up sale. Its objects name their product, so nothing about them is asked of Stripe. */
export interface Sale {
  readonly account: string;
  readonly product: CatalogEntry;
  readonly paymentId: string;
  readonly completed: fake.StripeEvent<fake.Session>;
  readonly succeeded: fake.StripeEvent<fake.PaymentIntent>;
  readonly refunded: fake.StripeEvent<fake.Refund>;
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
  const intent = fake.paymentIntent({ metadata, customer });
  const session = fake.checkoutSession({ metadata, customer, payment_intent: intent.id });
  return {
    account,
    product,
    paymentId: intent.id,
    completed: fake.stripeEvent("checkout.session.completed", session),
    succeeded: fake.stripeEvent("payment_intent.succeeded", intent),
    refunded: fake.stripeEvent("refund.created", fake.refund(fake.charge(intent))),
  };
}

export interface Answer {
  /** Absent if none came. */
  readonly status?: number;
  readonly result?: string;
  readonly error?: { readonly code?: string; readonly message?: string };
}

/** With one signature for each secret, as Stripe sends during a roll. The functions may not have the newest yet. */
export async function post(url: string, secrets: readonly string[], event: object): Promise<Answer> {
  const body = JSON.stringify(event, undefined, 2);
  const seconds = Math.floor(Date.now() / 1000);
  const signatures = secrets.map((secret) => fake.signatureFor(body, secret, seconds).replace(/^t=\d+,/, ""));
  const headers = {
    "content-type": "application/json; charset=utf-8",
    "stripe-signature": [`t=${seconds}`, ...signatures].join(),
  };
  const init = { method: "POST", headers, body, redirect: "manual", signal: AbortSignal.timeout(TIMEOUT_MS) } as const;
  const response = await fetch(url, init).catch(() => undefined);
  const said = (await response?.json().catch(() => undefined)) as Answer | undefined;
  return { ...said, status: response?.status };
}

export function described({ status, error }: Answer): string {
  if (status === undefined) return "The endpoint did not answer.";
  return `The endpoint answered ${status}.${error?.message ? ` ${error.message}` : ""}`;
}

/** Tries again as Stripe would: after a throttle or a fault, and while a new secret is on its way to the functions. */
export async function deliver(
  url: string,
  secrets: readonly string[],
  event: object,
  deadline: number,
): Promise<Answer & { readonly retries: number }> {
  for (let retries = 0, pauseMs = PAUSE_MS; ; retries++, pauseMs *= 2) {
    const answer = await post(url, secrets, event);
    const { status = 503, error } = answer;
    const passing = status === 429 || status >= 500 || error?.code === "bad_signature";
    if (!passing || Date.now() >= deadline) return { ...answer, retries };
    // Few tries, since each bad signature counts towards an alarm.
    await sleep(Math.min(pauseMs, deadline - Date.now()));
  }
}
