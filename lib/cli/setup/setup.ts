import { type CliContext, connect, stripeWith } from "../connect.js";
import type { DeploymentFlags } from "../flags.js";
import { CliError, note, printable, report } from "../output.js";
import { accountLines, rememberAccount } from "../secrets/account.js";
import { demandRoom, storedValues, storeValues, whenInEffect } from "../secrets/store.js";
import { stripeCause } from "../stripe-errors.js";
import { applyPlan } from "./apply.js";
import { markOf, neededTypes, ourEndpoints, type Plan, planFor, secretIsStored } from "./endpoints.js";
import { keyFor, keyLines, planKey } from "./key.js";

export interface SetupOptions extends DeploymentFlags {
  readonly url?: string;
  readonly storeKey?: boolean;
  readonly replace?: boolean;
  readonly accountApiVersion?: boolean;
  readonly dryRun?: boolean;
}

function urlFor({ local, mode, webhookUrl }: CliContext, given: string | undefined): string {
  if (given || !local) return given ?? webhookUrl;
  const live = mode === "live" ? " --live" : "";
  const fix = `Give a tunnel's address with --url, or run: stripe listen${live} --forward-to ${webhookUrl}`;
  throw new CliError("usage", `Stripe cannot reach this machine. ${fix}`);
}

function demandNoStranger(context: CliContext, { keep, leave: [stranger] }: Plan): void {
  if (keep || !stranger) return;
  const lines = [
    `Stripe has the endpoint ${stranger.id} for this address, made by hand, and its secret is not stored.`,
    `Copy the secret from the Dashboard into: ${context.command("secret set webhook")}`,
    "Or run setup again with --replace, which deletes that endpoint.",
  ];
  throw new CliError("failed", lines.join("\n"));
}

/** A refusal of these calls is about the address, a type, or the number of endpoints or API versions, and only Stripe can say which. */
function inStripesWords(error: Error, { keep, pinsVersion }: Plan): never {
  const cause = stripeCause(error);
  if (cause?.statusCode !== 400) throw error;
  const ofVersion = !keep && pinsVersion && /version/i.test(`${cause.param} ${cause.message}`);
  const fix = ofVersion
    ? "\npaidonce reads every API version. To use the account's default, add --account-api-version."
    : "";
  throw new CliError("failed", `${error.message} ${cause.message}${fix}`);
}

function demandVersionCanApply({ keep, pinsVersion }: Plan): void {
  if (pinsVersion || !keep?.api_version) return;
  const problem = `${keep.id} is pinned to the API version ${keep.api_version}, and Stripe cannot change that.`;
  throw new CliError("usage", `${problem} Add --replace for a new endpoint, or leave --account-api-version out.`);
}

export async function setup(options: SetupOptions): Promise<void> {
  const { dryRun = false, replace = false } = options;
  const context = await connect(options);
  const url = urlFor(context, options.url);
  const types = neededTypes(context);
  if (!context.hasConfig) note("There is no configuration here, so its handlers' types are left out. Give --config.");
  const [storedKey] = await storedValues(context, "stripe-key");
  const key = await keyFor(context, storedKey);
  const call = await stripeWith(key, context);

  const secrets = await storedValues(context, "webhook");
  const pinsVersion = !options.accountApiVersion;
  const plan = planFor(await ourEndpoints(call, url, secrets), { url, types, secrets, replace, pinsVersion });
  demandNoStranger(context, plan);
  demandVersionCanApply(plan);
  if (!plan.keep) demandRoom(context, "webhook", secrets);
  const keys = await planKey(context, call, { given: key, stored: storedKey, storeKey: options.storeKey, dryRun });
  const id = dryRun
    ? plan.keep?.id
    : await applyPlan(context, call, url, plan).catch((error) => inStripesWords(error, plan));
  const storesKey = keys.store !== undefined;
  if (!dryRun && keys.store) await storeValues(context, "stripe-key", [keys.store]);
  if (!dryRun && (storesKey || keys.account)) await rememberAccount(context, keys.account);

  const updates = plan.enable || plan.move || plan.addedTypes.length > 0;
  const result = {
    dryRun,
    endpoint: { id: id ?? null, url, eventTypes: plan.types },
    action: plan.keep ? (updates ? "updated" : "unchanged") : "created",
    addedTypes: plan.addedTypes,
    enabled: plan.enable,
    deleted: plan.remove.map((endpoint) => endpoint.id),
    keyStored: storesKey,
    stripeAccount: keys.account ?? null,
  };
  const lines = [
    ...changeLines(plan, id, url, dryRun),
    ...keyLines(keys, dryRun),
    ...accountLines(context, keys.account),
    ...(plan.keep || dryRun ? [] : [whenInEffect(context, secrets)]),
    ...(!plan.keep && !dryRun && (await storedValues(context, "webhook")).length > 1
      ? [`Older signing secrets are still in force. To end them: ${context.command("secret revoke webhook")}`]
      : []),
    ...doubtLines(context, plan, secrets),
    ...(dryRun ? [] : ["", ...nextLines(context, plan, storesKey || storedKey !== undefined)]),
  ];
  report(options, result, () => lines.map(printable));
}

function changeLines(plan: Plan, id: string | undefined, url: string, dryRun: boolean): string[] {
  const did = (past: string, verb: string, rest: string): string => `${dryRun ? `Would ${verb}` : past} ${rest}.`;
  const { keep, addedTypes, types } = plan;
  const count = types.includes("*") ? "all" : types.length;
  const changes = keep
    ? [
        ...(plan.enable ? [did("Enabled", "enable", id ?? "")] : []),
        ...(plan.move ? [did("Moved", "move", `${id} from ${keep.url} to ${url}`)] : []),
        ...(addedTypes.length > 0 ? [did("Added", "add", `to ${id}: ${addedTypes.join(", ")}`)] : []),
      ]
    : [
        did("Created", "create", `${id ?? "an endpoint"} for ${url}, with ${count} event types`),
        did("Stored", "store", "its signing secret"),
      ];
  return [
    ...(changes.length > 0 ? changes : [`${id} sends all that is needed to ${url}.`]),
    ...plan.remove.map((old) => did("Deleted", "delete", `${old.id}, which it replaces`)),
  ];
}

function doubtLines(context: CliContext, { keep, leave }: Plan, secrets: readonly string[]): string[] {
  const lines = leave.map(({ id }) => `${id} has the same address. It was made by hand, so it is left as it is.`);
  if (!keep || markOf(keep) === undefined || secretIsStored(keep, secrets)) return lines;
  const replace = context.command("setup --replace");
  return [...lines, `The secret that ${keep.id} was created with is not stored. Unless you rolled it, run: ${replace}`];
}

function nextLines(context: CliContext, { keep, enable, move, addedTypes, remove }: Plan, hasKey: boolean): string[] {
  const step = (why: string, args: string): string[] => [`${why}:`, `  ${context.command(args)}`];
  const hadGap = enable || move || (keep && addedTypes.length > 0) || remove.length > 0;
  return [
    ...(context.mode === "test" ? step("Send a first purchase through it", "smoke") : []),
    ...(hasKey ? [] : step("Store a restricted key, so that missed events are recovered", "secret set stripe-key")),
    ...(hadGap ? step("Fetch what Stripe did not deliver", "backfill --since 3d") : []),
    ...step("Check the whole set-up", "doctor"),
  ];
}
