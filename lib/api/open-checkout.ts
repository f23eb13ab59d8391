import { setTimeout as sleep } from "node:timers/promises";
import { realTime } from "../aws/clock.js";
import { errorFields } from "../aws/telemetry.js";
import { type CheckoutAttempt, endAttempt, readAttempt, startAttempt } from "../ledger/checkout-attempts.js";
import { type Creation, createSession, expireSession, findSession, type Session } from "../stripe/checkout-sessions.js";
import type { CallStripe } from "../stripe/client.js";
import { stillOpen, unpaidOrder } from "./checkout-guards.js";
import { contentsWith, firstPlan, type Plan, paramsOf, planAfter } from "./checkout-plan.js";
import { type CheckoutRequest, checkoutRequest } from "./checkout-request.js";
import { HttpError, type HttpResponse, json } from "./http.js";
import type { Api, Call, Route } from "./route.js";
import { stripeUnavailable, withStripe } from "./route.js";
import { syncCheckout } from "./sync.js";
import type { CheckoutView } from "./views.js";

// One payable Session for each order rests on two rules, and on no clock:
//   1. A Session is handed out only once it is recorded on the order's attempt, under the attempt's version.
//   2. A recorded Session is replaced only once Stripe has said that no money can come of it.
// Stripe's Idempotency-Key, the search and the expiry of strays keep a Session that nobody was given from lying open.
//
//   none ──▶ unknown ──▶ recorded ──(expired, failed)──▶ unknown, of the next generation
//               └──────▶ void ─────────────────────────▶

/** An attempt's key is sent only this long, so never after Stripe has forgotten it. Later, its Session is looked for. */
export const RESEND_WINDOW_MS = 60_000;
/** For a request that is under way as the window closes, and for the difference between Stripe's clock and ours. */
const SEARCH_MARGIN_SECONDS = 60;
const MAX_ROUNDS = 8;
/** The first, one in the other mode, and one without the linked customer. */
const MAX_PLANS = 3;
const WAIT_MS = 250;

interface Job {
  readonly api: Api;
  readonly stripe: CallStripe;
  readonly request: CheckoutRequest;
}

/** Stripe has refused this plan, and made no Session of it. */
class RefusedError extends HttpError {
  readonly plan: Plan;

  constructor(plan: Plan, reason: string) {
    super(400, "stripe_refused", `Stripe refused the Session. ${reason}`);
    this.plan = plan;
  }
}

export async function openCheckout(api: Api, stripe: CallStripe, request: CheckoutRequest): Promise<Session> {
  let plan: Plan | undefined;
  for (let tried = 1; ; tried++) {
    try {
      return await openWith({ api, stripe, request }, plan);
    } catch (error) {
      if (!(error instanceof RefusedError) || tried === MAX_PLANS) throw error;
      plan = planAfter(request, error.plan, error.message);
      if (!plan) throw error;
      const customer = error.plan.linkedCustomer;
      if (customer !== plan.linkedCustomer) api.telemetry.log("warn", "linked customer left out", { customer });
    }
  }
}

/** Each round starts from what is stored, so a call that loses a race and a call after a crash are the same case. */
async function openWith(job: Job, given: Plan | undefined): Promise<Session> {
  const { api, stripe, request } = job;
  let started = false;
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const [last, order] = await Promise.all([
      readAttempt(api.table, request.orderId),
      unpaidOrder(api, request.orderId),
    ]);
    if (last?.state === "unknown") {
      await resolve(job, last);
      continue;
    }
    const open = await stillOpen(api, stripe, order, last?.sessionId);
    if (open && contentsWith(request, last?.contentsDigest)) return open;
    if (open) throw orderChanged(open.id);
    // An outage must not use up one generation after another.
    if (started) throw stripeUnavailable("Stripe failed to create the Checkout Session.");

    const plan = given ?? (await firstPlan(api, stripe, request));
    const attempt = await startAttempt(api.table, last, { ...request, ...plan }, realTime(api));
    if (!attempt) continue;
    started = true;
    const session = await create(job, attempt, plan);
    if (session) return session;
  }
  const message = "Another call is making this order's Checkout Session. Send the same request again.";
  throw new HttpError(503, "checkout_busy", message, { "retry-after": "2" });
}

function orderChanged(id: string): HttpError {
  const message = `This order's Session ${id} is open, with other contents. Expire it at Stripe first.`;
  return new HttpError(409, "order_changed", message, {}, id);
}

function send({ stripe }: Job, attempt: CheckoutAttempt, plan: Plan): Promise<Creation> {
  return createSession(stripe, { ...paramsOf(plan), expires_at: attempt.sessionExpiresAtSeconds }, attempt.key);
}

/** An attempt's first request. Returns the Session if this call has recorded it. */
async function create(job: Job, attempt: CheckoutAttempt, plan: Plan): Promise<Session | undefined> {
  const creation = await send(job, attempt, plan);
  if (creation.outcome === "created")
    return (await record(job, attempt, creation.session)) ? creation.session : undefined;
  if (creation.outcome !== "refused") return undefined;
  await endAttempt(job.api.table, attempt);
  throw new RefusedError(plan, creation.reason);
}

/** Works towards ending an attempt whose outcome is unknown. It hands nothing out: a replayed answer may be stale. */
async function resolve(job: Job, attempt: CheckoutAttempt): Promise<void> {
  const { api, request } = job;
  if (realTime(api) - attempt.startedAt >= RESEND_WINDOW_MS) return void (await search(job, attempt));
  const contents = contentsWith(request, attempt.contentsDigest);
  if (!contents) return sleep(WAIT_MS);

  const plan = { ...contents, linkedCustomer: attempt.linkedCustomer };
  const creation = await send(job, attempt, plan);
  if (creation.outcome === "in_flight") return sleep(WAIT_MS);
  if (creation.outcome === "created") return void (await record(job, attempt, creation.session));
  // Stripe can refuse parameters before it looks at the key, so even a refusal does not say what the first request did.
  const found = await search(job, attempt);
  const sentOurs = attempt.sessionExpiresAtSeconds === request.sessionExpiresAtSeconds;
  if (!found && sentOurs && creation.outcome === "refused") throw new RefusedError(plan, creation.reason);
}

/** Ends the attempt with the Session that it made, or with none. */
async function search(job: Job, attempt: CheckoutAttempt): Promise<boolean> {
  const from = Math.floor(attempt.startedAt / 1000);
  const created = { gte: from - SEARCH_MARGIN_SECONDS, lte: from + RESEND_WINDOW_MS / 1000 + SEARCH_MARGIN_SECONDS };
  const session = await findSession(job.stripe, attempt.key, created);
  await (session ? record(job, attempt, session) : endAttempt(job.api.table, attempt));
  return session !== undefined;
}

async function record({ api, stripe }: Job, attempt: CheckoutAttempt, { id }: Session): Promise<boolean> {
  if (await endAttempt(api.table, attempt, id)) return true;
  if ((await readAttempt(api.table, attempt.orderId))?.sessionId === id) return false;
  // The order has moved on without this Session, and can never record it now. Expiring it is only tidiness.
  await expireSession(stripe, id).catch((error: unknown) =>
    api.telemetry.log("warn", "stray Session not expired", { sessionId: id, ...errorFields(error) }),
  );
  return false;
}

async function postCheckout(api: Api, call: Call): Promise<HttpResponse> {
  const request = checkoutRequest(api.settings, call);
  const { id, url, client_secret, expires_at } = await withStripe(api, (stripe) => openCheckout(api, stripe, request));
  const expiresAt = new Date(expires_at * 1000).toISOString();
  return json(200, { id, url: url ?? null, clientSecret: client_secret ?? null, expiresAt } satisfies CheckoutView);
}

export const CHECKOUT_ROUTES: readonly Route[] = [
  { method: "POST", path: "/v1/checkouts", handle: postCheckout },
  { method: "POST", path: "/v1/checkouts/{id}/sync", handle: syncCheckout },
];
