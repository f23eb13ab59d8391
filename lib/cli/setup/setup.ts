import { type CliContext, connect, stripeWith } from "../connect.js";
import type { DeploymentFlags } from "../flags.js";
import { CliError, note, printable, report } from "../output.js";
import { accountLine, rememberAccount } from "../secrets/account.js";
import { demandRoom, storedValues, storeValues, whenInEffect } from "../secrets/store.js";
import { stripeCause } from "../stripe-errors.js";
import { linesOf } from "../text.js";
import { applyPlan } from "./apply.js";
import { neededTypes, type Plan, planFor } from "./endpoints.js";
import { type KeyOptions, keyFor, planKey } from "./key.js";

export interface SetupOptions extends DeploymentFlags, KeyOptions {
  readonly url?: string;
  readonly replace?: boolean;
  readonly accountApiVersion?: boolean;
}

function urlFor({ local, mode, webhookUrl }: CliContext, given: string | undefined): string {
  if (given || !local) return given ?? webhookUrl;
  const live = mode === "live" ? " --live" : "";
  const fix = `Give a tunnel's address with --url, or run: stripe listen${live} --forward-to ${webhookUrl}`;
  throw new CliError("usage", `Stripe cannot reach this machine. ${fix}`);
}

function demandPossible(context: CliContext, { keep, leave: [stranger] }: Plan, pins: boolean): void {
  if (!keep && stranger) {
    const problem = `Stripe has the endpoint ${stranger.id} for this address, made by hand, and its secret is not stored.`;
    const fix = `Copy the secret from the Dashboard into: ${context.command("secret set webhook")}`;
    throw new CliError("failed", `${problem}\n${fix}\nOr run setup again with --replace, which deletes that endpoint.`);
  }
  if (pins || !keep?.api_version) return;
  const problem = `${keep.id} is pinned to the API version ${keep.api_version}, and Stripe cannot change that.`;
  throw new CliError("usage", `${problem} Add --replace for a new endpoint, or leave --account-api-version out.`);
}

/** A refusal of these calls is about the address, a type, or the number of endpoints or API versions, and only Stripe can say which. */
function inStripesWords(error: Error, wasPinning: boolean): never {
  const cause = stripeCause(error);
  if (cause?.statusCode !== 400) throw error;
  const ofVersion = wasPinning && /version/i.test(`${cause.param} ${cause.message}`);
  const fix = "\npaidonce reads every API version. To use the account's default, add --account-api-version.";
  throw new CliError("failed", `${error.message} ${cause.message}${ofVersion ? fix : ""}`);
}

export async function setup(options: SetupOptions): Promise<void> {
  const { dryRun = false, replace } = options;
  const pins = !options.accountApiVersion;
  const context = await connect(options);
  const url = urlFor(context, options.url);
  const types = neededTypes(context);
  if (!context.hasConfig) note("There is no configuration here, so its handlers' types are left out. Give --config.");
  const [storedKey] = await storedValues(context, "stripe-key");
  const key = await keyFor(context, storedKey);
  const call = await stripeWith(key, context);

  const secrets = await storedValues(context, "webhook");
  const plan = await planFor(call, { url, types, secrets, replace });
  const { keep, enable, move, addedTypes, remove } = plan;
  demandPossible(context, plan, pins);
  if (!keep) demandRoom(context, "webhook", secrets);
  const { store, unfit, account } = await planKey(context, key, storedKey, options);
  let id = keep?.id;
  if (!dryRun) {
    id = await applyPlan(context, call, plan, pins).catch((error) => inStripesWords(error, pins && !keep));
    if (store) await storeValues(context, "stripe-key", [store]);
    if (store || account) await rememberAccount(context, account);
  }

  const isUpdated = keep !== undefined && (enable || move || addedTypes.length > 0);
  const result = {
    dryRun,
    endpoint: { id: id ?? null, url, eventTypes: plan.types },
    action: keep ? (isUpdated ? "updated" : "unchanged") : "created",
    addedTypes,
    enabled: enable,
    deleted: remove.map((endpoint) => endpoint.id),
    keyStored: store !== undefined,
    stripeAccount: account ?? null,
  };
  const did = (past: string, verb: string, rest: string): string => `${dryRun ? `Would ${verb}` : past} ${rest}.`;
  const count = plan.types.includes("*") ? "all" : plan.types.length;
  const done = linesOf(
    !keep && did("Created", "create", `${id ?? "an endpoint"} for ${url}, with ${count} event types`),
    !keep && did("Stored", "store", "its signing secret"),
    enable && did("Enabled", "enable", `${id}`),
    move && did("Moved", "move", `${id} from ${keep?.url} to ${url}`),
    keep && addedTypes.length > 0 && did("Added", "add", `to ${id}: ${addedTypes.join(", ")}`),
    keep && !isUpdated && `${id} sends all that is needed to ${url}.`,
    remove.map((old) => did("Deleted", "delete", `${old.id}, which it replaces`)),
    plan.leave.map((other) => `${other.id} has the same address. It was made by hand, so it is left as it is.`),
    unfit && ["The API key is not stored, because the functions could not work with it.", ...unfit],
    store && did("Stored", "store", "the API key"),
    store?.startsWith("sk_") && "It can do anything in the account. A restricted key is safer.",
    accountLine(context, account),
  );
  const step = (why: string, args: string): string[] => [`${why}:`, `  ${context.command(args)}`];
  const hasOlder = !keep && (await storedValues(context, "webhook")).length > 1;
  const next = linesOf(
    !keep && whenInEffect(context, secrets),
    [""],
    hasOlder && step("End the older signing secrets, which are still in force", "secret revoke webhook"),
    context.mode === "test" && step("Send a first purchase through it", "smoke"),
    !(store ?? storedKey) &&
      step("Store a restricted key, so that missed events are recovered", "secret set stripe-key"),
    (isUpdated || remove.length > 0) && step("Fetch what Stripe did not deliver", "backfill --since 3d"),
    step("Check the whole set-up", "doctor"),
  );
  const doubt = `The secret that ${id} was created with is not stored. Unless you rolled it, run`;
  const lines = linesOf(done, keep && plan.isRolled && step(doubt, "setup --replace"), !dryRun && next);
  report(options, result, () => lines.map(printable));
}
