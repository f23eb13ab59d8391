import { secretValues } from "../../aws/secrets.js";
import { SECRET_NAMES, type SecretName } from "../../deployment/secrets.js";
import { counted } from "../../operations/phrases.js";
import type { CallStripe } from "../../stripe/client.js";
import { type CliContext, connect, stripeWith } from "../connect.js";
import type { DeploymentFlags } from "../flags.js";
import { explained, type Finding, progress, reportFindings } from "../output.js";
import { ok, problem, type Result, skipped, warning } from "../results.js";
import { KINDS, problemWith, twinsOf } from "../secrets/kinds.js";
import { fingerprint, storedValues } from "../secrets/store.js";
import { checkEndpoint } from "../setup/endpoints.js";
import { stripeStatus } from "../stripe-errors.js";
import { checkProtection, checkQuota } from "./account.js";
import { checkPermissions } from "./permissions.js";
import { checkPrices } from "./prices.js";
import { checkPortal, checkStripeAccount } from "./stripe-settings.js";
import { checkTable } from "./table.js";

const PATIENCE_MS = 15_000;

type Found = Result | Result[];
type Stored = Partial<Record<SecretName, readonly string[]>>;

function checkMode({ mode, deployment }: CliContext): Result {
  if (!deployment) return ok(`${mode}. No function has used the table yet.`);
  if (deployment.mode === mode) return ok(`${mode}, as the table is.`);
  const detail = `The stack is in ${mode} mode and its table holds ${deployment.mode} data, so the functions refuse it.`;
  return problem(detail, "give each mode a table of its own, and deploy");
}

function checkConfig({ hasConfig, settings }: CliContext): Result {
  if (!hasConfig) return skipped("There is none here.", "give --config");
  return ok(`${counted(settings().catalog.bySku.size, "product")}.`);
}

function checkSecret(context: CliContext, name: SecretName, stored: Stored): Result {
  const values = stored[name] ?? [];
  const { whileEmpty, generate, optional } = KINDS[name];
  const set = context.command(`secret set ${name}${generate ? " --generate" : ""}`);
  if (values.length === 0) {
    // A test deployment can do without a key, and the notify secret matters only with somewhere to send to.
    const unused = name === "notify" && context.hasConfig && context.settings().notify.size === 0;
    const found = optional ? ok : (name === "stripe-key" && context.mode === "test") || unused ? warning : problem;
    return found(`Not set. ${whileEmpty}`, name === "webhook" && !context.local ? context.command("setup") : set);
  }
  for (const value of values) {
    const twin = twinsOf(name).find((other) => stored[other]?.includes(value));
    const fault = twin ? `it is the ${KINDS[twin].title} too` : problemWith(name, value, context.mode);
    const fix = values.length > 1 ? context.command(`secret revoke ${name} --fingerprint ${fingerprint(value)}`) : set;
    if (fault) return problem(`The value ${fingerprint(value)} is unfit: ${fault}.`, fix);
  }
  const revoke = `when the rotation is over, ${context.command(`secret revoke ${name}`)}`;
  if (values.length > 1) return warning(`${values.length} values are stored.`, revoke);
  if (values[0]?.startsWith("sk_") && context.mode === "live")
    return warning("The key can do anything in the account.", `create a restricted key, then ${set}`);
  return ok(`Set (${values.map(fingerprint).join()}).`);
}

async function checkHealth({ apiUrl }: CliContext): Promise<Result> {
  const url = `${apiUrl}/health`;
  const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {});
  if (!response) return problem(`${url} did not answer.`, "check the domain's DNS record, and this machine's network");
  await response.body?.cancel();
  if (response.status === 200) return ok(`${apiUrl} answers.`);
  return problem(`${url} answered ${response.status}.`, "read the api function's log");
}

/** An operator's policy of one's own making may lack what only some checks need. */
function skipIfDenied(error: Error): Result {
  if (!error.name.startsWith("AccessDenied")) throw error;
  return skipped(`AWS denied access. ${error.message}`, "use a profile that has the stack's operator policy");
}

async function usable(context: CliContext, [key]: readonly string[] = []): Promise<CallStripe | undefined> {
  return key === undefined || problemWith("stripe-key", key, context.mode) ? undefined : stripeWith(key, context);
}

export async function doctor(options: DeploymentFlags & { readonly url?: string }): Promise<void> {
  const findings: Finding[] = [];
  // One check that cannot be made must not hide the others.
  const attempt = async (check: string, run: () => Found | Promise<Found>): Promise<void> => {
    progress(`Checking: ${check}`);
    const failed = (error: unknown): Result =>
      problem(explained(error).message.replace(/\s*\n\s*/g, " "), "remove that cause, and run doctor again");
    const found = await Promise.resolve().then(run).catch(failed);
    findings.push(...[found].flat().map((result) => ({ check, ...result })));
  };

  const connected = await connect(options);
  await attempt("mode", () => checkMode(connected));
  await attempt("configuration", () => checkConfig(connected));
  const context = { ...connected, hasConfig: findings.at(-1)?.status === "ok" };
  await attempt("address", () => checkHealth(context));
  if (!context.local) {
    await attempt("table", () => checkTable(context).catch(skipIfDenied));
    await attempt("Lambda quota", () => checkQuota(context).catch(skipIfDenied));
    await attempt("stack", () => checkProtection(context));
  }
  const values: Stored = {};
  for (const name of SECRET_NAMES) {
    await attempt(`secret ${name}`, async () => {
      values[name] = await storedValues(context, name);
      return checkSecret(context, name, values);
    });
  }

  const stored = await usable(context, values["stripe-key"]);
  const inherited = await usable(context, secretValues(process.env.STRIPE_API_KEY ?? ""));
  // The stored key need not read endpoints or prices. The operator's own may stand in.
  const withAnyKey = async (permission: string, run: (call: CallStripe) => Promise<Found>): Promise<Found> => {
    for (const call of [stored, inherited]) {
      try {
        if (call) return await run(call);
      } catch (error) {
        if (![401, 403].includes(stripeStatus(error) ?? 0)) throw error;
      }
    }
    return skipped(`This needs a key with ${permission}.`, "add it to the stored key, or set STRIPE_API_KEY");
  };
  await attempt("key permissions", () =>
    stored ? checkPermissions(stored, context.command("secret set stripe-key")) : skipped("No usable key is stored."),
  );
  await attempt("Stripe account", () => checkStripeAccount(context, stored));
  await attempt("endpoint", () => {
    if (context.local && !options.url) return skipped("The runner needs none. For a tunnel's, give --url.");
    return withAnyKey("Webhook Endpoints: Read", (call) => checkEndpoint(context, call, values.webhook, options.url));
  });
  await attempt("prices", () => {
    if (!context.hasConfig) return skipped("This needs the configuration.");
    return withAnyKey("Prices: Read", (call) => checkPrices(call, context.settings().catalog, context.mode));
  });
  await attempt("portal", () => withAnyKey("Customer portal: Read", checkPortal));
  reportFindings(options, `Checked ${context.name}.`, findings, { mode: context.mode });
}
