import type Stripe from "stripe";
import { counted } from "../../operations/phrases.js";
import type { CallStripe } from "../../stripe/client.js";
import { eventTypesWith } from "../../stripe/event-list.js";
import { listAll } from "../../stripe/paging.js";
import type { CliContext } from "../connect.js";
import type { Finding } from "../output.js";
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

export function markOf({ metadata }: Endpoint): string | undefined {
  return metadata?.[MARK];
}

export function secretIsStored(endpoint: Endpoint, secrets: readonly string[]): boolean {
  return secrets.some((secret) => fingerprint(secret) === markOf(endpoint));
}

export function isPending({ metadata }: Endpoint): boolean {
  return Boolean(metadata?.[PENDING]);
}

function madeBySetup(endpoint: Endpoint): boolean {
  return isPending(endpoint) || markOf(endpoint) !== undefined;
}

function secretIsLost(endpoint: Endpoint, secrets: readonly string[]): boolean {
  return isPending(endpoint) && !secretIsStored(endpoint, secrets);
}

/** This deployment's endpoints, the likeliest to work first. One whose secret we hold is ours under any address. */
export async function ourEndpoints(call: CallStripe, url: string, secrets: readonly string[]): Promise<Endpoint[]> {
  const all = await listAll(call, "webhook endpoints", (stripe, page) => stripe.webhookEndpoints.list(page));
  const rank = (endpoint: Endpoint): number => {
    if (secretIsLost(endpoint, secrets)) return secrets.length + 2;
    const place = secrets.findIndex((secret) => fingerprint(secret) === markOf(endpoint));
    return place >= 0 ? place : secrets.length + (endpoint.status === "enabled" ? 0 : 1);
  };
  return (
    all
      // A Connect endpoint hears of other accounts, so it cannot stand in for ours.
      .filter((endpoint) => !endpoint.application && (endpoint.url === url || secretIsStored(endpoint, secrets)))
      .sort((one, other) => rank(one) - rank(other))
  );
}

export function neededTypes(context: CliContext): string[] {
  const types = eventTypesWith(context.hasConfig ? context.settings().handlers.keys() : []);
  // Thin events go to another kind of destination, and Stripe refuses their types here.
  return types.filter((type) => !/^v\d\./.test(type));
}

function missingTypes({ enabled_events: enabled }: Endpoint, needed: readonly string[]): string[] {
  return enabled.includes("*") ? [] : needed.filter((type) => !enabled.includes(type));
}

export interface Wanted {
  readonly url: string;
  readonly types: readonly string[];
  /** The signing secrets that are stored. */
  readonly secrets: readonly string[];
  readonly replace: boolean;
  /** Whether a new endpoint gets the SDK's API version, and not the account's default. */
  readonly pinsVersion: boolean;
}

export type Plan = ReturnType<typeof planFor>;

/** `found` is in the order of `ourEndpoints`. */
export function planFor(found: readonly Endpoint[], { url, types, secrets, replace, pinsVersion }: Wanted) {
  const [best] = found;
  const keep = best && secrets.length > 0 && !replace && !secretIsLost(best, secrets) ? best : undefined;
  const rest = found.filter((endpoint) => endpoint !== keep);
  const remove = rest.filter((endpoint) => replace || madeBySetup(endpoint));
  const addedTypes = best ? missingTypes(best, types) : types;
  return {
    /** Nothing if one has to be created. */
    keep,
    pinsVersion,
    enable: keep !== undefined && keep.status !== "enabled",
    move: keep !== undefined && keep.url !== url,
    addedTypes,
    /** All that the endpoint will send. A type that someone added is never taken away. */
    types: [...(best?.enabled_events ?? []), ...addedTypes],
    remove,
    /** Made by hand, so they are deleted only when that is asked for. */
    leave: rest.filter((endpoint) => !remove.includes(endpoint)),
  };
}

export async function checkEndpoint(
  context: CliContext,
  call: CallStripe,
  secrets: readonly string[],
  url: string,
): Promise<Finding[]> {
  const check = "endpoint";
  const setup = (...flags: string[]): string =>
    context.command(["setup", ...flags, ...(url === context.webhookUrl ? [] : ["--url", url])]);
  const problem = (detail: string): Finding => ({ check, status: "problem", detail, fix: setup() });
  const [endpoint, ...others] = await ourEndpoints(call, url, secrets);
  if (!endpoint) return [problem(`The key's Stripe account has no endpoint for ${url}.`)];

  const { id } = endpoint;
  const mark = markOf(endpoint);
  const needed = neededTypes(context);
  const missing = missingTypes(endpoint, needed);
  const findings: Finding[] = [];
  if (endpoint.url !== url) findings.push(problem(`${id} sends to ${endpoint.url}, and not to ${url}.`));
  if (endpoint.status !== "enabled") findings.push(problem(`${id} is ${endpoint.status}.`));
  if (missing.length > 0) findings.push(problem(`${id} does not send ${missing.join(", ")}.`));
  if (secretIsLost(endpoint, secrets))
    findings.push(problem(`The set-up of ${id} was cut short, so its secret is lost.`));
  else if (mark && !secretIsStored(endpoint, secrets)) {
    const detail = `The secret that ${id} was created with is not stored.`;
    findings.push({ check, status: "warning", detail, fix: `unless you rolled it, ${setup("--replace")}` });
  }
  for (const other of others.filter(({ status }) => status === "enabled")) {
    const fix = madeBySetup(other) ? setup() : "delete it in Stripe's Dashboard";
    findings.push({ check, status: "warning", detail: `${other.id} sends here too.`, fix });
  }
  if (findings.length > 0) return findings;
  const unchecked = mark ? "" : " It was made by hand, so its secret cannot be compared.";
  const detail = `${id} is enabled, and sends the ${counted(needed.length, "event type")} needed.${unchecked}`;
  return [{ check, status: "ok", detail }];
}
