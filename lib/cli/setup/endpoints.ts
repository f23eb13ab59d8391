import type Stripe from "stripe";
import { counted } from "../../operations/phrases.js";
import type { CallStripe } from "../../stripe/client.js";
import { eventTypesWith } from "../../stripe/event-list.js";
import { listAll } from "../../stripe/paging.js";
import type { CliContext } from "../connect.js";
import { orOk, problem, type Result, warning } from "../results.js";
import { fingerprint } from "../secrets/store.js";

// Stripe gives an endpoint's secret only in the answer to its creation, so each step leaves a trace in its metadata:
//
//   create, pending -> mark with the secret's fingerprint -> store the secret -> not pending -> delete what it replaces
//
// After a crash at any arrow, the next run can tell an endpoint that works from one whose secret is lost. One that is
// not pending, and whose fingerprint is not stored, has had its secret rolled in the Dashboard.

export const MARK = "paidonce_secret";
export const PENDING = "paidonce_pending";

export type Endpoint = Stripe.WebhookEndpoint;

export const markOf = ({ metadata }: Endpoint): string | undefined => metadata?.[MARK];
export const isPending = ({ metadata }: Endpoint): boolean => Boolean(metadata?.[PENDING]);
const madeBySetup = (endpoint: Endpoint): boolean => isPending(endpoint) || markOf(endpoint) !== undefined;

function secretIsStored(endpoint: Endpoint, secrets: readonly string[]): boolean {
  return secrets.some((secret) => fingerprint(secret) === markOf(endpoint));
}

/** This deployment's endpoints, the likeliest to work first. One whose secret we hold is ours under any address. */
async function ourEndpoints(call: CallStripe, url: string, secrets: readonly string[]): Promise<Endpoint[]> {
  const all = await listAll(call, "webhook endpoints", (stripe, page) => stripe.webhookEndpoints.list(page));
  const rank = (endpoint: Endpoint): number => {
    const place = secrets.findIndex((secret) => fingerprint(secret) === markOf(endpoint));
    return place >= 0 ? place : secrets.length + (isPending(endpoint) ? 2 : endpoint.status === "enabled" ? 0 : 1);
  };
  // A Connect endpoint hears of other accounts, so it cannot stand in for ours.
  const ours = all.filter((each) => !each.application && (each.url === url || secretIsStored(each, secrets)));
  return ours.sort((one, other) => rank(one) - rank(other));
}

export function neededTypes(context: CliContext): string[] {
  const types = eventTypesWith(context.hasConfig ? context.settings().handlers.keys() : []);
  // Thin events go to another kind of destination, and Stripe refuses their types here.
  return types.filter((type) => !/^v\d\./.test(type));
}

export interface Wanted {
  readonly url: string;
  readonly types: readonly string[];
  /** The signing secrets that are stored. */
  readonly secrets: readonly string[];
  readonly replace?: boolean;
}

export interface Plan {
  readonly url: string;
  readonly found: Stripe.WebhookEndpoint[];
  /** Nothing if one has to be created. */
  readonly keep: Stripe.WebhookEndpoint | undefined;
  readonly isLost: boolean;
  /** The secret that the best was created with is not stored, as after a roll in the Dashboard. */
  readonly isRolled: boolean;
  readonly enable: boolean;
  readonly move: boolean;
  readonly addedTypes: string[];
  /** All that the endpoint will send. A type that someone added is never taken away. */
  readonly types: string[];
  readonly remove: Stripe.WebhookEndpoint[];
  /** Made by hand, so they are deleted only when that is asked for. */
  readonly leave: Stripe.WebhookEndpoint[];
}

/** What `setup` has to do, which is also what `doctor` finds wrong. */
export async function planFor(call: CallStripe, { url, types, secrets, replace }: Wanted): Promise<Plan> {
  const found = await ourEndpoints(call, url, secrets);
  const [best] = found;
  const isUnknown = best !== undefined && madeBySetup(best) && !secretIsStored(best, secrets);
  const isLost = isUnknown && isPending(best);
  const keep = secrets.length > 0 && !replace && !isLost ? best : undefined;
  const rest = found.filter((endpoint) => endpoint !== keep);
  const remove = rest.filter((endpoint) => replace || madeBySetup(endpoint));
  const sent = best?.enabled_events ?? [];
  const addedTypes = sent.includes("*") ? [] : types.filter((type) => !sent.includes(type));
  return {
    url,
    found,
    keep,
    isLost,
    isRolled: isUnknown && !isLost,
    enable: keep !== undefined && keep.status !== "enabled",
    move: keep !== undefined && keep.url !== url,
    addedTypes,
    types: [...sent, ...addedTypes],
    remove,
    leave: rest.filter((endpoint) => !remove.includes(endpoint)),
  };
}

export async function checkEndpoint(
  context: CliContext,
  call: CallStripe,
  secrets: readonly string[] = [],
  url = context.webhookUrl,
): Promise<Result[]> {
  const setup = (...flags: string[]): string =>
    context.command(["setup", ...flags, ...(url === context.webhookUrl ? [] : ["--url", url])]);
  const types = neededTypes(context);
  const { found, addedTypes, isLost, isRolled } = await planFor(call, { url, types, secrets });
  const [endpoint, ...others] = found;
  if (!endpoint) return [problem(`The key's Stripe account has no endpoint for ${url}.`, setup())];
  const { id, status } = endpoint;
  const replace = `unless you rolled it, ${setup("--replace")}`;
  const twin = (other: Endpoint): Result =>
    warning(`${other.id} sends here too.`, madeBySetup(other) ? setup() : "delete it in Stripe's Dashboard");
  const faults = [
    endpoint.url !== url && problem(`${id} sends to ${endpoint.url}, and not to ${url}.`, setup()),
    status !== "enabled" && problem(`${id} is ${status}.`, setup()),
    addedTypes.length > 0 && problem(`${id} does not send ${addedTypes.join(", ")}.`, setup()),
    isLost && problem(`The set-up of ${id} was cut short, so its secret is lost.`, setup()),
    isRolled && warning(`The secret that ${id} was created with is not stored.`, replace),
    ...others.filter((other) => other.status === "enabled").map(twin),
  ];
  const unchecked = markOf(endpoint) ? "" : " It was made by hand, so its secret cannot be compared.";
  return orOk(faults, `${id} is enabled, and sends the ${counted(types.length, "event type")} needed.${unchecked}`);
}
