import { setTimeout as sleep } from "node:timers/promises";
import Stripe from "stripe";
import { fault } from "../aws/telemetry.js";
import type { Mode } from "../config/types.js";
import { modeOfKey } from "./api-keys.js";

const TIMEOUT_MS = 6000;
/** A call that would have to wait longer for its turn fails at once, and its event is retried. */
const LONGEST_WAIT_MS = 15_000;

/** The key is wrong, of the other mode, or short of a permission. */
export class StripeKeyError extends Error {
  override readonly name = "StripeKeyError";
}

/** A 429, a timeout or an outage. Trying again later is enough. */
export class StripeUnavailableError extends Error {
  override readonly name = "StripeUnavailableError";
}

export class StripeNotFoundError extends Error {
  override readonly name = "StripeNotFoundError";
}

/** Makes one call in its turn. `what` completes "could not ...". The SDK's error is the `cause` of ours. */
export type CallStripe = <Result>(what: string, call: (stripe: Stripe) => Promise<Result>) => Promise<Result>;

export interface StripeOptions {
  readonly mode: Mode;
  readonly callsPerSecond: number;
  /** Where Stripe's API is, for tests. */
  readonly base?: string;
  /** For each of a call's two tries. */
  readonly timeoutMs?: number;
}

function checkKey(key: string, mode: Mode): void {
  const keyMode = modeOfKey(key);
  if (!keyMode) throw new StripeKeyError(`The Stripe API key does not start with rk_${mode}_. Store a restricted key.`);
  if (keyMode !== mode)
    throw new StripeKeyError(`The Stripe API key is a ${keyMode} key, and this deployment is in ${mode} mode.`);
}

export function connectStripe(key: string, options: StripeOptions): CallStripe {
  const { mode, callsPerSecond, base, timeoutMs = TIMEOUT_MS } = options;
  const url = base ? new URL(base) : undefined;
  const protocol = url?.protocol === "http:" ? "http" : "https";
  const stripe = new Stripe(key, {
    timeout: timeoutMs,
    maxNetworkRetries: 1,
    telemetry: false,
    ...(url && { protocol, host: url.hostname, port: url.port || (protocol === "http" ? 80 : 443) }),
  });

  let nextTurnMs = 0;
  return async (what, call) => {
    checkKey(key, mode);
    const waitMs = Math.max(0, nextTurnMs - performance.now());
    if (waitMs > LONGEST_WAIT_MS)
      throw new StripeUnavailableError(`Could not ${what}: too many calls are waiting their turn.`);
    nextTurnMs = performance.now() + waitMs + 1000 / callsPerSecond;
    if (waitMs > 0) await sleep(waitMs);
    try {
      return await call(stripe);
    } catch (error) {
      throw error instanceof Stripe.errors.StripeError ? explained(what, error) : error;
    }
  };
}

/** The words are ours, since Stripe's can quote the key or the request. */
function explained(what: string, cause: InstanceType<typeof Stripe.errors.StripeError>): Error {
  const { statusCode: status } = cause;
  const because = (reason: string): [string, ErrorOptions] => [`Could not ${what}: ${reason}`, { cause }];
  if (status === 401)
    return new StripeKeyError(...because("Stripe does not accept the API key. It is mistyped, expired or revoked."));
  if (status === 403) {
    const permission = cause.message.match(/\b[a-z_]+_(?:read|write)\b/g)?.join(", ") ?? "for it";
    return new StripeKeyError(
      ...because(`the API key lacks the permission ${permission}. Add it in Stripe's Dashboard.`),
    );
  }
  if (status === 404)
    return new StripeNotFoundError(...because("Stripe has no such object. Is the API key of the same account?"));
  if (status === undefined) return new StripeUnavailableError(...because("Stripe did not answer."));
  if (status === 409 || status >= 500 || cause instanceof Stripe.errors.StripeRateLimitError)
    return new StripeUnavailableError(...because(`Stripe answered ${status}.`));
  return fault("StripeRefusalError", ...because(`Stripe answered ${status} ${cause.code ?? cause.rawType}.`));
}

/** Follows the secret: no key means no Stripe, and a new key takes effect without a deploy. */
export function stripeFor(
  keys: () => Promise<readonly string[]>,
  options: StripeOptions,
): () => Promise<CallStripe | undefined> {
  let current: { readonly key: string; readonly call: CallStripe } | undefined;
  return async () => {
    const [key] = await keys();
    if (key === undefined) return undefined;
    if (current?.key !== key) current = { key, call: connectStripe(key, options) };
    return current.call;
  };
}
