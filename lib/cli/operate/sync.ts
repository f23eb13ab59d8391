import { requestSync } from "../../operations/requests.js";
import { type CallStripe, StripeKeyError, StripeNotFoundError } from "../../stripe/client.js";
import type { ObjectKind } from "../../stripe/facts.js";
import { retrieve } from "../../stripe/reads.js";
import { CliError, exitWith } from "../exit.js";
import { type BulkOptions, pacer } from "../options.js";
import { counted, printable, progress, report } from "../output.js";
import { findTarget, type Target, type TargetOptions } from "../target.js";
import { KNOWN_PREFIXES, kindOf } from "./object-kind.js";
import { troubledLines } from "./replay.js";
import { reportRequest } from "./request.js";
import { Results } from "./results.js";
import { nextLines, step, Tally } from "./words.js";

const PAGE_SIZE = 100;

export interface SyncFlags extends TargetOptions, BulkOptions {
  readonly subscriptions?: boolean;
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

/** Read here first, since a request for an object that does not exist would fail until it was dead. */
async function vetted(stripe: CallStripe, kind: ObjectKind, id: string): Promise<[ObjectKind, string]> {
  const object: { status?: unknown } = await retrieve(stripe, kind, id).catch((cause) => {
    throw cause instanceof StripeNotFoundError ? new CliError("not_found", cause.message, { cause }) : cause;
  });
  if (kind === "checkout.session" && object.status === "open") {
    throw new CliError("problems", `The buyer has not completed ${id}, so there is nothing to apply.`);
  }
  const sessionId = kind === "payment_intent" ? await sessionOf(stripe, id) : undefined;
  return sessionId === undefined ? [kind, id] : ["checkout.session", sessionId];
}

/** With no status given, Stripe lists all that are not canceled. */
async function* subscriptionsAt(stripe: CallStripe): AsyncGenerator<{ id: string; status: string }> {
  for (let after: string | undefined, more = true; more; ) {
    const params = { limit: PAGE_SIZE, starting_after: after };
    const { data, has_more } = await stripe("list subscriptions", (client) => client.subscriptions.list(params));
    yield* data;
    [after, more] = [data.at(-1)?.id, has_more && data.length > 0];
  }
}

/** Only the subscriptions themselves are read. Credits come from invoices, so none are granted. */
async function adopt(target: Target, stripe: CallStripe, flags: SyncFlags): Promise<void> {
  const [statuses, results, pace, line] = [new Tally(), new Results(target.table), pacer(flags.rate), progress()];
  for await (const { id, status } of subscriptionsAt(stripe)) {
    statuses.add(status);
    line.update(`Listed ${statuses.total}`);
    if (flags.dryRun) continue;
    await pace();
    await results.follow(await requestSync(target.inbox, "subscription", id));
  }
  await results.finish();
  line.done();

  const { counts, troubled } = results;
  const next = ["waiting", "unmatched", "retrying", "dead"]
    .filter((state) => counts.of(state) > 0)
    .map((state) =>
      step(target, `List those that are ${state}:`, "events", "--type", "paidonce.sync", "--state", state),
    );
  const what = `${counted(statuses.total, "subscription")} (${statuses})`;
  const view = { dryRun: flags.dryRun === true, found: statuses.total, statuses, results: counts, troubled, next };
  report(flags, view, () =>
    flags.dryRun
      ? [printable(`Would sync ${what}.`)]
      : [printable(`Synced ${what}: ${counts}.`), ...troubledLines(results), ...nextLines(next)],
  );
  if (results.troubles > 0) exitWith("problems");
}

export async function sync(id: string | undefined, flags: SyncFlags): Promise<void> {
  if ((id === undefined) === !flags.subscriptions) {
    throw new CliError("usage", "Give either an object's id or --subscriptions.");
  }
  const given = id === undefined ? undefined : kindOf(id);
  if (id !== undefined && !given) {
    throw new CliError("usage", `Cannot tell what ${printable(id)} is. The id must start with ${KNOWN_PREFIXES}.`);
  }
  const target = await findTarget(flags);
  const stripe = await target.stripe();
  if (id === undefined || !given) return adopt(target, stripe, flags);
  const [kind, objectId] = await vetted(stripe, given, id);
  if (flags.dryRun)
    return report(flags, { dryRun: true, kind, id: objectId }, () => [`Would sync the ${kind} ${objectId}.`]);
  return reportRequest(target, flags, await requestSync(target.inbox, kind, objectId));
}
