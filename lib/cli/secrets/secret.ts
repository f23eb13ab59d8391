import { SECRET_NAMES, type SecretName } from "../../deployment/secrets.js";
import { type CliContext, connect, stripeWith } from "../connect.js";
import type { DeploymentFlags } from "../flags.js";
import { CliError, note, printable, report, table } from "../output.js";
import { stripeStatus } from "../stripe-errors.js";
import { linesOf } from "../text.js";
import { accountIfTold, accountLine, rememberAccount } from "./account.js";
import { askFor } from "./input.js";
import { KINDS, twinsOf } from "./kinds.js";
import { demandRoom, fingerprint, storedValues, storeValues, whenInEffect } from "./store.js";

export interface SecretOptions extends DeploymentFlags {
  readonly generate?: boolean;
  readonly all?: boolean;
  readonly fingerprint?: string;
}

function notTheApps(name: SecretName, verb: string): CliError {
  const why = `The ${KINDS[name].title} comes from Stripe's Dashboard.`;
  return new CliError("usage", `${why} Only the tokens and notify can be ${verb}.`);
}

export async function listSecrets(options: DeploymentFlags): Promise<void> {
  const context = await connect(options);
  const secrets = await Promise.all(
    SECRET_NAMES.map(async (name) => ({ name, fingerprints: (await storedValues(context, name)).map(fingerprint) })),
  );
  const rows = secrets.map(({ name, fingerprints }) => [name, fingerprints.join(", ") || "not set"]);
  report(options, { secrets }, () => table(rows, ["SECRET", "FINGERPRINTS, NEWEST FIRST"]));
}

export async function showSecret(name: SecretName, options: DeploymentFlags): Promise<void> {
  if (!KINDS[name].generate) throw notTheApps(name, "shown");
  const context = await connect(options);
  const [value] = await storedValues(context, name);
  if (value === undefined) {
    const fix = context.command(`secret set ${name} --generate`);
    throw new CliError("not_found", `The ${KINDS[name].title} is not set. Run: ${fix}`);
  }
  report(options, { name, value, fingerprint: fingerprint(value) }, () => [printable(value)]);
}

async function newValue(context: CliContext, name: SecretName, generate = false): Promise<string> {
  const kind = KINDS[name];
  if (generate && !kind.generate) throw notTheApps(name, "generated");
  const question = `The ${kind.title} for ${context.name}:`;
  const value = generate ? kind.generate?.() : await askFor(name, context.mode, question);
  if (value === undefined) {
    const or = kind.generate ? ", or give --generate" : "";
    throw new CliError("usage", `No value was given. Paste it at the prompt, or pipe it in${or}.`);
  }
  for (const twin of twinsOf(name)) {
    if (!(await storedValues(context, twin)).includes(value)) continue;
    throw new CliError("usage", `That value is the ${KINDS[twin].title}. The ${kind.title} must be another.`);
  }
  return value;
}

/** Gives its account. A mistyped key must not replace one that works, nor an outage stop a leaked one being replaced. */
async function tryKey(context: CliContext, key: string): Promise<string | undefined> {
  if (key.startsWith("sk_")) note("This key can do anything in the account. A restricted key (rk_) is safer.");
  const call = await stripeWith(key, context);
  await call("check the key", (stripe) => stripe.events.list({ limit: 1 })).catch((error: Error) => {
    if (stripeStatus(error) === 401) throw new CliError("failed", `${error.message} Nothing was stored.`);
    note(`${error.message} It is stored all the same. Check it with: ${context.command("doctor")}`);
  });
  return accountIfTold(call);
}

/** It keeps the other values in force. */
export const rotateSecret = (name: SecretName, options: SecretOptions): Promise<void> => setSecret(name, options, true);

export async function setSecret(name: SecretName, options: SecretOptions, keepsOthers = false): Promise<void> {
  const context = await connect(options);
  const { title, handOver } = KINDS[name];
  const value = await newValue(context, name, options.generate);
  const account = name === "stripe-key" ? await tryKey(context, value) : undefined;
  // After the prompt, which may have been open while someone else made a change.
  const before = await storedValues(context, name);
  const others = before.filter((each) => each !== value);
  const kept = keepsOthers && handOver ? others : [];
  demandRoom(context, name, kept);
  const after = [value, ...kept];
  const changed = after.join() !== before.join();
  if (changed) await storeValues(context, name, after);
  if (name === "stripe-key" && (changed || account)) await rememberAccount(context, account);

  const revoked = others.filter((each) => !kept.includes(each)).map(fingerprint);
  const replaced = `It replaces ${revoked.join(", ")}, which will be refused.`;
  const lines = linesOf(
    changed && `Stored the ${title} (${fingerprint(value)}) in ${context.name}. ${whenInEffect(context, before)}`,
    !changed && `That is the ${title} already. Nothing was changed.`,
    accountLine(context, account),
    revoked.length > 0 && (handOver ? replaced : "Let the old key work for that minute, then expire it at Stripe."),
    options.generate && ["To read it:", `  ${context.command(`secret show ${name}`)}`],
    kept.length > 0 && [`${handOver}:`, `  ${context.command(`secret revoke ${name}`)}`],
  );
  report(options, { name, changed, fingerprints: after.map(fingerprint), revoked }, () => lines);
}

function survivors(name: SecretName, values: readonly string[], options: SecretOptions): string[] {
  if (options.all) return [];
  if (options.fingerprint === undefined) return values.slice(0, 1);
  const wanted = options.fingerprint.trim().toLowerCase();
  const rest = values.filter((value) => fingerprint(value) !== wanted);
  const { title, whileEmpty } = KINDS[name];
  if (rest.length === values.length) {
    const known = values.map(fingerprint).join(", ") || "none";
    throw new CliError("not_found", `The ${title} has no value with that fingerprint. It has ${known}.`);
  }
  if (rest.length > 0) return rest;
  throw new CliError("usage", `That is the only ${title}. Give --all to have none. ${whileEmpty}`);
}

export async function revokeSecret(name: SecretName, options: SecretOptions): Promise<void> {
  const context = await connect(options);
  const { title, whileEmpty } = KINDS[name];
  const before = await storedValues(context, name);
  const after = survivors(name, before, options);
  const revoked = before.filter((value) => !after.includes(value)).map(fingerprint);
  const changed = revoked.length > 0;
  if (changed) await storeValues(context, name, after);
  report(options, { name, changed, fingerprints: after.map(fingerprint), revoked }, () => [
    changed
      ? `Revoked ${revoked.join(", ")} in ${context.name}. ${whenInEffect(context, before)}`
      : `Nothing was changed.${after.length > 0 ? " There is no older value, and only --all revokes the last." : ""}`,
    after.length > 0 ? `In force: ${after.map(fingerprint).join(", ")}.` : `There is no ${title}. ${whileEmpty}`,
    ...(changed && name === "stripe-key" ? ["The key itself works until you expire it in Stripe's Dashboard."] : []),
  ]);
}
