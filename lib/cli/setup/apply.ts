import Stripe from "stripe";
import type { CallStripe } from "../../stripe/client.js";
import type { CliContext } from "../connect.js";
import { CliError, explained } from "../output.js";
import { fingerprint, storedValues, storeValues } from "../secrets/store.js";
import { stripeStatus } from "../stripe-errors.js";
import { type Endpoint, isPending, MARK, markOf, PENDING, type Plan } from "./endpoints.js";

type EventTypes = Stripe.WebhookEndpointCreateParams.EnabledEvent[];

/** An empty value removes its key. */
const FINISHED = { metadata: { [PENDING]: "" } };

function change(call: CallStripe, id: string, changes: Stripe.WebhookEndpointUpdateParams): Promise<unknown> {
  return call(`update the endpoint ${id}`, (stripe) => stripe.webhookEndpoints.update(id, changes));
}

/** Gives the id of the endpoint that is now in use. `pins` if a new one gets the SDK's API version. */
export async function applyPlan(context: CliContext, call: CallStripe, plan: Plan, pins: boolean): Promise<string> {
  const id = plan.keep ? await update(call, plan.keep, plan) : await create(context, call, plan, pins);
  // Last, so that there is no moment with no endpoint.
  for (const { id: old } of plan.remove) {
    await call(`delete the endpoint ${old}`, (stripe) => stripe.webhookEndpoints.del(old)).catch((error) => {
      if (stripeStatus(error) !== 404) throw error;
    });
  }
  return id;
}

async function update(call: CallStripe, endpoint: Endpoint, plan: Plan): Promise<string> {
  const { id } = endpoint;
  const changes = {
    ...(isPending(endpoint) && FINISHED),
    ...(plan.enable && { disabled: false }),
    ...(plan.move && { url: plan.url }),
    ...(plan.addedTypes.length > 0 && { enabled_events: plan.types as EventTypes }),
  };
  if (Object.keys(changes).length > 0) await change(call, id, changes);
  return id;
}

async function create(context: CliContext, call: CallStripe, plan: Plan, pins: boolean): Promise<string> {
  const { id, secret } = await call("create the webhook endpoint", (stripe) =>
    stripe.webhookEndpoints.create({
      url: plan.url,
      enabled_events: plan.types as EventTypes,
      // The shapes that handlers' types describe. The account's own version may be years older.
      api_version: pins ? Stripe.API_VERSION : undefined,
      description: `paidonce: ${context.name}`,
      metadata: { [PENDING]: "true" },
    }),
  );
  try {
    if (!secret) throw new Error("Stripe's answer did not hold the signing secret.");
    await change(call, id, { metadata: { [MARK]: fingerprint(secret) } });
    const replaced = new Set(plan.remove.map(markOf));
    const others = (await storedValues(context, "webhook")).filter((each) => !replaced.has(fingerprint(each)));
    await storeValues(context, "webhook", [secret, ...others]);
    await change(call, id, FINISHED);
  } catch (cause) {
    const problem = `Created the endpoint ${id}, but could not finish. ${explained(cause).message}`;
    throw new CliError("failed", `${problem}\nRun setup again: it goes on from here.`, { cause });
  }
  return id;
}
