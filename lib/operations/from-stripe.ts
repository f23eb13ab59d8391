import { type CallStripe, StripeKeyError, StripeNotFoundError } from "../stripe/client.js";
import type { ObjectKind } from "../stripe/facts.js";
import { listed } from "../stripe/paging.js";
import { retrieve } from "../stripe/reads.js";
import { type Backfill, type BackfillOptions, backfill } from "../sweeper/backfill.js";
import { type BulkOptions, pacer, Tally } from "./bulk.js";
import type { NextStep, OperatorContext, Refusal } from "./context.js";
import { EventFollower } from "./follower.js";
import { requestSync } from "./requests.js";

// Catching up with Stripe: from its list of events, or from the objects themselves.

export async function backfillEvents(
  context: OperatorContext,
  { rate, ...options }: Omit<BackfillOptions, "pace"> & BulkOptions<Backfill>,
): Promise<(Backfill & { next: NextStep[] }) | Refusal> {
  const stripe = await context.stripe();
  let soFar: Backfill | undefined;
  const onProgress = (latest: Backfill): void => {
    soFar = latest;
    options.onProgress?.(latest);
  };
  try {
    const pace = options.dryRun ? undefined : pacer(rate);
    const result = await backfill(context.inbox, stripe, { ...options, pace, onProgress });
    const watch: NextStep = { action: "status", why: "The new ones are queued. Watch them finish:" };
    return { ...result, next: result.new > 0 && !options.dryRun ? [watch] : [] };
  } catch (cause) {
    if (!soFar?.resume) throw cause;
    return { refusal: "backfill_stopped", soFar, doneBackToMs: soFar.resume.toMs + 1000, cause };
  }
}

/** A Checkout payment's product and account are on its Session, and reading that brings the payment too. */
async function sessionOf(stripe: CallStripe, payment_intent: string): Promise<string | undefined> {
  try {
    const { data } = await stripe(`list the Sessions of ${payment_intent}`, (client) =>
      client.checkout.sessions.list({ payment_intent, limit: 1 }),
    );
    return data.find(({ status }) => status === "complete")?.id;
  } catch (error) {
    // A shop that does not use Checkout need not let its key read Sessions.
    if (error instanceof StripeKeyError) return undefined;
    throw error;
  }
}

/** What to pass to `requestSync`. It is read here first, since a request for no object would fail until it was dead. */
export async function planSync(
  context: OperatorContext,
  kind: ObjectKind,
  id: string,
): Promise<{ kind: ObjectKind; id: string } | Refusal> {
  const stripe = await context.stripe();
  try {
    const object: { status?: unknown } = await retrieve(stripe, kind, id);
    if (kind === "checkout.session" && object.status === "open") return { refusal: "session_open", id };
  } catch (error) {
    if (error instanceof StripeNotFoundError) return { refusal: "no_stripe_object", message: error.message };
    throw error;
  }
  const sessionId = kind === "payment_intent" ? await sessionOf(stripe, id) : undefined;
  return sessionId === undefined ? { kind, id } : { kind: "checkout.session", id: sessionId };
}

/** Only the subscriptions themselves are read. Credits come from invoices, so none are granted. */
export async function adoptSubscriptions(
  context: OperatorContext,
  { dryRun, rate, onProgress }: BulkOptions,
): Promise<{ statuses: Tally; after: EventFollower; next: NextStep[] }> {
  const [statuses, after, pace] = [new Tally(), new EventFollower(context.table), pacer(rate)];
  // With no status given, Stripe lists all that are not canceled.
  const running = listed(await context.stripe(), "subscriptions", (stripe, page) => stripe.subscriptions.list(page));
  for await (const { id, status } of running) {
    statuses.add(status);
    onProgress?.(statuses.total);
    if (dryRun) continue;
    await pace();
    await after.follow(await requestSync(context.inbox, "subscription", id));
  }
  await after.finish();
  const next = (["waiting", "unmatched", "retrying", "dead"] as const)
    .filter((state) => after.counts.of(state) > 0)
    .map(
      (state): NextStep => ({
        action: "listEvents",
        type: "paidonce.sync",
        state,
        why: `List those that are ${state}:`,
      }),
    );
  return { statuses, after, next };
}
