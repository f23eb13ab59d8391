import { secretValues } from "../../aws/secrets.js";
import { counted } from "../../operations/phrases.js";
import type { CallStripe } from "../../stripe/client.js";
import { type CliContext, connect, stripeWith } from "../connect.js";
import type { DeploymentFlags } from "../flags.js";
import { explained, type Finding, progress, reportFindings } from "../output.js";
import { KINDS, problemWith, SECRET_NAMES, type SecretName, twinsOf } from "../secrets/kinds.js";
import { fingerprint, storedValues } from "../secrets/store.js";
import { checkEndpoint } from "../setup/endpoints.js";
import { stripeStatus } from "../stripe-errors.js";
import { checkProtection, checkQuota } from "./account.js";
import { checkPermissions } from "./permissions.js";
import { checkPortal } from "./portal.js";
import { checkPrices } from "./prices.js";
import { checkStripeAccount } from "./stripe-account.js";
import { checkTable } from "./table.js";

const PATIENCE_MS = 15_000;

const skipped = (check: string, detail: string, fix?: string): Finding[] => [{ check, status: "skipped", detail, fix }];

function checkMode({ mode, deployment }: CliContext): Finding {
  const check = "mode";
  if (!deployment) return { check, status: "ok", detail: `${mode}. No function has used the table yet.` };
  if (deployment.mode === mode) return { check, status: "ok", detail: `${mode}, as the table is.` };
  const detail = `The stack is in ${mode} mode and its table holds ${deployment.mode} data, so the functions refuse it.`;
  return { check, status: "problem", detail, fix: "give each mode a table of its own, and deploy" };
}

function checkConfig(context: CliContext): Finding {
  const check = "configuration";
  if (!context.hasConfig) return { check, status: "skipped", detail: "There is none here.", fix: "give --config" };
  try {
    return { check, status: "ok", detail: `${counted(context.settings().catalog.bySku.size, "product")}.` };
  } catch (error) {
    const detail = explained(error).message.replace(/\s*\n\s*/g, " ");
    return { check, status: "problem", detail, fix: "correct the file, or give --config" };
  }
}

type Stored = Partial<Record<SecretName, readonly string[]>>;

function checkSecret(context: CliContext, name: SecretName, stored: Stored): Finding {
  const values = stored[name] ?? [];
  const check = `secret ${name}`;
  const { whileEmpty, generate, optional } = KINDS[name];
  const set = context.command(`secret set ${name}${generate ? " --generate" : ""}`);
  if (values.length === 0 && optional) return { check, status: "ok", detail: `Not set. ${whileEmpty}` };
  if (values.length === 0) {
    // A test deployment can do without a key, and the notify secret matters only with somewhere to send to.
    const unused = name === "notify" && context.hasConfig && context.settings().notify.size === 0;
    const status = (name === "stripe-key" && context.mode === "test") || unused ? "warning" : "problem";
    const fix = name === "webhook" && !context.local ? context.command("setup") : set;
    return { check, status, detail: `Not set. ${whileEmpty}`, fix };
  }
  for (const value of values) {
    const twin = twinsOf(name).find((other) => stored[other]?.includes(value));
    const problem = twin ? `it is the ${KINDS[twin].title} too` : problemWith(name, value, context.mode);
    if (!problem) continue;
    const fix = values.length > 1 ? context.command(`secret revoke ${name} --fingerprint ${fingerprint(value)}`) : set;
    return { check, status: "problem", detail: `The value ${fingerprint(value)} is unfit: ${problem}.`, fix };
  }
  if (values.length > 1) {
    const fix = `when the rotation is over, ${context.command(`secret revoke ${name}`)}`;
    return { check, status: "warning", detail: `${values.length} values are stored.`, fix };
  }
  if (values[0]?.startsWith("sk_") && context.mode === "live") {
    const fix = `create a restricted key, then ${set}`;
    return { check, status: "warning", detail: "The key can do anything in the account.", fix };
  }
  return { check, status: "ok", detail: `Set (${values.map(fingerprint).join()}).` };
}

async function checkHealth({ apiUrl }: CliContext): Promise<Finding[]> {
  const [check, url] = ["address", `${apiUrl}/health`];
  const response = await fetch(url, { redirect: "manual", signal: AbortSignal.timeout(PATIENCE_MS) }).catch(() => {});
  await response?.body?.cancel();
  if (response?.status === 200) return [{ check, status: "ok", detail: `${apiUrl} answers.` }];
  const detail = `${url} ${response ? `answered ${response.status}` : "did not answer"}.`;
  const fix = response ? "read the api function's log" : "check the domain's DNS record, and this machine's network";
  return [{ check, status: "problem", detail, fix }];
}

/** The stored key need not read endpoints or prices. The operator's own may stand in. */
async function withAnyKey(
  keys: readonly CallStripe[],
  check: string,
  permission: string,
  run: (call: CallStripe) => Promise<Finding[]>,
): Promise<Finding[]> {
  for (const call of keys) {
    try {
      return await run(call);
    } catch (error) {
      if (![401, 403].includes(stripeStatus(error) ?? 0)) throw error;
    }
  }
  return skipped(check, `This needs a key with ${permission}.`, "add it to the stored key, or set STRIPE_API_KEY");
}

/** An operator's policy of one's own making may lack what only these checks need. */
function ifAllowed(check: string, findings: Promise<Finding[]>): Promise<Finding[]> {
  return findings.catch((error: Error) => {
    if (!error.name.startsWith("AccessDenied")) throw error;
    return skipped(check, `AWS denied access. ${error.message}`, "use a profile that has the stack's operator policy");
  });
}

async function usable(context: CliContext, key: string | undefined): Promise<CallStripe[]> {
  return key === undefined || problemWith("stripe-key", key, context.mode) ? [] : [await stripeWith(key, context)];
}

export async function doctor(options: DeploymentFlags & { readonly url?: string }): Promise<void> {
  const found = await connect(options);
  const config = checkConfig(found);
  const context = { ...found, hasConfig: config.status === "ok" };
  const findings = [checkMode(context), config];
  // One check that cannot be made must not hide the others.
  const attempt = async (check: string, run: () => Finding[] | Promise<Finding[]>): Promise<void> => {
    progress(`Checking: ${check}`);
    try {
      findings.push(...(await run()));
    } catch (error) {
      const detail = explained(error).message.replaceAll("\n", " ");
      findings.push({ check, status: "problem", detail, fix: "remove that cause, and run doctor again" });
    }
  };

  await attempt("address", () => checkHealth(context));
  if (!context.local) {
    await attempt("table", () => ifAllowed("table", checkTable(context)));
    await attempt("Lambda quota", () => ifAllowed("Lambda quota", checkQuota(context)));
    findings.push(...checkProtection(context));
  }
  const values: Stored = {};
  for (const name of SECRET_NAMES) {
    await attempt(`secret ${name}`, async () => {
      values[name] = await storedValues(context, name);
      return [checkSecret(context, name, values)];
    });
  }

  const [stored] = await usable(context, values["stripe-key"]?.[0]);
  const inherited = await usable(context, secretValues(process.env.STRIPE_API_KEY ?? "")[0]);
  const keys = stored ? [stored, ...inherited] : inherited;
  await attempt("key permissions", () =>
    stored
      ? checkPermissions(stored, context.command("secret set stripe-key"))
      : skipped("key permissions", "No usable key is stored."),
  );
  await attempt("Stripe account", () => checkStripeAccount(context, stored));
  await attempt("endpoint", () => {
    if (context.local && !options.url) return skipped("endpoint", "The runner needs none. For a tunnel's, give --url.");
    const run = (call: CallStripe): Promise<Finding[]> =>
      checkEndpoint(context, call, values.webhook ?? [], options.url ?? context.webhookUrl);
    return withAnyKey(keys, "endpoint", "Webhook Endpoints: Read", run);
  });
  await attempt("prices", () => {
    if (!context.hasConfig) return skipped("prices", "This needs the configuration.");
    const run = (call: CallStripe): Promise<Finding[]> => checkPrices(call, context.settings().catalog, context.mode);
    return withAnyKey(keys, "prices", "Prices: Read", run);
  });
  await attempt("portal", () => withAnyKey(keys, "portal", "Customer portal: Read", checkPortal));
  reportFindings(options, `Checked ${context.name}.`, findings, { mode: context.mode });
}
