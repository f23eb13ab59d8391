import * as v from "valibot";
import { type CallStripe, StripeKeyError, StripeNotFoundError } from "../../stripe/client.js";
import type { ObjectKind } from "../../stripe/facts.js";
import { readNow } from "../../stripe/read-now.js";
import { change, type Plan } from "../change.js";
import { RATES } from "../choices.js";
import type { OperatorContext } from "../context.js";
import { previewFacts, shownAs } from "../correct/preview.js";
import { flag, id, rate } from "../inputs.js";
import { KNOWN_PREFIXES, kindOf } from "../inspect/trail/related.js";
import { recordChange } from "../journal.js";
import { followRequest } from "../moved.js";
import { Refusal } from "../refusal.js";
import { requestSync } from "../requests.js";
import { deployedRules } from "../rules.js";
import { planAdoption } from "./adopt.js";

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
  const accounts = await previewFacts(context, facts, "sync");
  const shown = shownAs(accounts, context.timeZone);
  return {
    ...shown,
    headline: `Would sync the ${kind} ${id}.`,
    notes: [...shown.notes, "Only a difference from what is recorded here is posted, so nothing is granted twice."],
    data: { kind, id, accounts },
    label: "Sync",
    async apply(report) {
      const expected = { done: `Synced the ${kind} ${id}.`, accounts };
      return followRequest(context, await applySync(context, { kind, id }), expected, report);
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
