import * as v from "valibot";
import { consult } from "../../ledger/records.js";
import { type CallStripe, StripeKeyError, StripeNotFoundError } from "../../stripe/client.js";
import { readNow } from "../../stripe/read-now.js";
import { ifPermitted } from "../../stripe/reads.js";
import { change, type Plan, those } from "../change.js";
import { RATES } from "../choices.js";
import type { OperatorContext } from "../context.js";
import { type Rehearsal, type StripeObject, startRehearsal, withFacts, withSyncs } from "../correct/preview.js";
import { previewAccounts, shownAs } from "../correct/preview-accounts.js";
import { flag, id, rate } from "../inputs.js";
import { KNOWN_PREFIXES, kindOf } from "../inspect/trail/related.js";
import { recordChange } from "../journal.js";
import { followRequest } from "../moved.js";
import { some } from "../phrases.js";
import { Refusal } from "../refusal.js";
import { requestSync } from "../requests.js";
import { planAdoption } from "./adopt.js";
import { inChargeSince, refuseEarlierSales } from "./earlier-sales.js";

// Catching up with Stripe from its objects, and not from its events.

const MAX_INVOICES_LISTED = 24;

/** A Checkout payment's product and account are on its Session, and reading that brings the payment too. */
export async function sessionOf(stripe: CallStripe, payment_intent: string): Promise<{ id: string } | undefined> {
  try {
    const { data } = await stripe(`list the Sessions of ${payment_intent}`, (client) =>
      client.checkout.sessions.list({ payment_intent, limit: 1 }),
    );
    return data.find(({ status }) => status === "complete");
  } catch (error) {
    // A shop that does not use Checkout need not let its key read Sessions.
    if (error instanceof StripeKeyError) return undefined;
    throw error;
  }
}

/** Returns the id of the event, for `followRequest`. `action` is the command that the journal names. */
export async function applySync(
  context: OperatorContext,
  { kind, id }: StripeObject,
  action = "sync",
): Promise<string> {
  await recordChange(context, { action, objectId: id });
  return requestSync(context.inbox, kind, id);
}

/** A subscription's latest paid invoices that are not recorded as paid, oldest first. `notes` say what is left out. */
async function missedInvoices(
  start: Rehearsal,
  stripe: CallStripe,
  subscription: string,
): Promise<{ ids: string[]; notes: string[] }> {
  const page = await ifPermitted(
    stripe(`list the invoices of ${subscription}`, (client) =>
      client.invoices.list({ subscription, status: "paid", limit: MAX_INVOICES_LISTED }),
    ),
  );
  const missed = await consult(start.context.table, (books) =>
    (page?.data ?? []).filter(({ id }) => !books.get("invoice", id)?.facts.paid),
  );
  const since = await inChargeSince(start, subscription);
  const older = missed.filter(({ status_transitions, created }) => (status_transitions?.paid_at ?? created) < since);
  const ids = missed.flatMap((each) => (older.includes(each) ? [] : each.id)).reverse();
  const notes = those(
    !page && "The API key may not read invoices, so none is looked for.",
    ids.length > 0 && `These paid invoices had not arrived: ${some(ids)}.`,
    older.length > 0 &&
      `A previous system may have granted ${some(older.map(({ id }) => id))}. Sync each by its own id if it has not.`,
    page?.has_more && `Only its latest ${MAX_INVOICES_LISTED} paid invoices are looked at.`,
  );
  return { ids, notes };
}

/** It is read here as the consumer will read it. A request for no object would fail until it was dead. */
async function planOne(context: OperatorContext, given: string, force: boolean): Promise<Plan> {
  const givenKind = kindOf(given);
  if (!givenKind) throw new Refusal("usage", `Cannot tell what ${given} is. The id must start with ${KNOWN_PREFIXES}.`);
  const [stripe, start] = [await context.stripe(), await startRehearsal(context)];
  const notFound = (error: unknown): never => {
    throw error instanceof StripeNotFoundError ? new Refusal("not_found", error.message) : error;
  };
  const session = givenKind === "payment_intent" ? await sessionOf(stripe, given).catch(notFound) : undefined;
  const [kind, id] = session ? (["checkout.session", session.id] as const) : [givenKind, given];
  const { object, facts } = await readNow(stripe, kind, id, start.rules.metadataKeys, Date.now()).catch(notFound);
  if (kind === "checkout.session" && (object as { status?: unknown }).status === "open") {
    throw new Refusal("problems", `The buyer has not completed ${id}, so there is nothing to apply.`);
  }
  const missed = kind === "subscription" ? await missedInvoices(start, stripe, id) : { ids: [], notes: [] };
  const invoices = missed.ids.map((each) => ({ kind: "invoice", id: each }) as const);
  const after = await withSyncs(await withFacts(start, facts, "sync"), invoices);
  if (!force) await refuseEarlierSales(after);
  const accounts = await previewAccounts(context, after.commits);
  const shown = shownAs(accounts, context);
  const once = "Only a difference from what is recorded here is posted, so nothing is granted twice.";
  return {
    ...shown,
    headline: `Would sync the ${kind} ${id}.`,
    notes: [...missed.notes, ...shown.notes, once],
    data: { kind, id, invoiceIds: missed.ids, accounts },
    basis: { ...shown.basis, invoiceIds: missed.ids },
    label: "Sync",
    async apply(report) {
      const eventId = await applySync(context, { kind, id });
      const others = await Promise.all(missed.ids.map((each) => requestSync(context.inbox, "invoice", each)));
      return followRequest(context, [eventId, ...others], { done: `Synced the ${kind} ${id}.`, accounts }, report);
    },
  };
}

export const sync = change(
  { id: v.optional(id), subscriptions: flag, force: flag, rate: rate(RATES.sync) },
  async (context, { id, subscriptions, force, rate }, report) => {
    if ((id === undefined) !== subscriptions)
      throw new Refusal("usage", "Give either an object's id or --subscriptions.");
    return id === undefined ? planAdoption(context, { rate, force }, report) : planOne(context, id, force);
  },
);
