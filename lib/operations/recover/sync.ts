import * as v from "valibot";
import { type CallStripe, StripeKeyError, StripeNotFoundError } from "../../stripe/client.js";
import type { ObjectKind } from "../../stripe/facts.js";
import { readNow } from "../../stripe/read-now.js";
import { change, type Plan } from "../change.js";
import { RATES } from "../choices.js";
import type { OperatorContext } from "../context.js";
import { previewFacts, previewSyncs } from "../correct/preview.js";
import { shownAs } from "../correct/preview-accounts.js";
import { flag, id, rate } from "../inputs.js";
import { KNOWN_PREFIXES, kindOf } from "../inspect/trail/related.js";
import { recordChange } from "../journal.js";
import { followRequest } from "../moved.js";
import { Refusal } from "../refusal.js";
import { requestSync } from "../requests.js";
import { deployedRules } from "../rules.js";
import { planAdoption } from "./adopt.js";
import { missedInvoices } from "./missed-invoices.js";

// Catching up with Stripe from its objects, and not from its events.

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
  { kind, id }: { readonly kind: ObjectKind; readonly id: string },
  action = "sync",
): Promise<string> {
  await recordChange(context, { action, objectId: id });
  return requestSync(context.inbox, kind, id);
}

/** It is read here as the consumer will read it. A request for no object would fail until it was dead. */
async function planOne(context: OperatorContext, given: string): Promise<Plan> {
  const givenKind = kindOf(given);
  if (!givenKind) {
    throw new Refusal("usage", `Cannot tell what ${given} is. The id must start with ${KNOWN_PREFIXES}.`);
  }
  const stripe = await context.stripe();
  const { metadataKeys } = await deployedRules(context);
  const read = async () => {
    const session = givenKind === "payment_intent" ? await sessionOf(stripe, given) : undefined;
    const [kind, id] = session ? (["checkout.session", session.id] as const) : [givenKind, given];
    return { kind, id, ...(await readNow(stripe, kind, id, metadataKeys, Date.now())) };
  };
  const { kind, id, object, facts } = await read().catch((error) => {
    throw error instanceof StripeNotFoundError ? new Refusal("not_found", error.message) : error;
  });
  if (kind === "checkout.session" && (object as { status?: unknown }).status === "open") {
    throw new Refusal("problems", `The buyer has not completed ${id}, so there is nothing to apply.`);
  }
  const missed = kind === "subscription" ? await missedInvoices(context, id) : { ids: [], notes: [] };
  const invoices = missed.ids.map((each) => ({ kind: "invoice", id: each }) as const);
  const accounts = await (invoices.length > 0
    ? previewSyncs(context, [{ kind, id }, ...invoices])
    : previewFacts(context, facts, "sync"));
  const shown = shownAs(accounts, context);
  return {
    ...shown,
    headline: `Would sync the ${kind} ${id}.`,
    notes: [
      ...missed.notes,
      ...shown.notes,
      "Only a difference from what is recorded here is posted, so nothing is granted twice.",
    ],
    data: { kind, id, invoiceIds: missed.ids, accounts },
    basis: { ...shown.basis, invoiceIds: missed.ids },
    label: "Sync",
    async apply(report) {
      const eventId = await applySync(context, { kind, id });
      const alongside = await Promise.all(missed.ids.map((each) => requestSync(context.inbox, "invoice", each)));
      return followRequest(context, eventId, { done: `Synced the ${kind} ${id}.`, accounts, alongside }, report);
    },
  };
}

export const sync = change(
  { id: v.optional(id), subscriptions: flag, rate: rate(RATES.sync) },
  async (context, { id, subscriptions, rate }, report) => {
    if ((id === undefined) !== subscriptions)
      throw new Refusal("usage", "Give either an object's id or --subscriptions.");
    return id === undefined ? planAdoption(context, rate, report) : planOne(context, id);
  },
);
