import { createHash } from "node:crypto";
import { PutSecretValueCommand } from "@aws-sdk/client-secrets-manager";
import { readSecret } from "../../aws/secrets.js";
import { SECRETS, type SecretName } from "../../deployment/secrets.js";
import type { CliContext } from "../connect.js";
import { CliError } from "../output.js";
import { KINDS } from "./kinds.js";

/** Each one costs a signature for every delivery or notification. */
const MAX_VALUES = 5;

/** Tells values apart without showing them. The same as the start of `printf %s VALUE | sha256sum`. */
export function fingerprint(value: string): string {
  return createHash("sha256").update(value).digest("hex").slice(0, 8);
}

/** Newest first. */
export function storedValues({ secrets, place }: CliContext, name: SecretName): Promise<string[]> {
  return readSecret(secrets, place.outputs[SECRETS[name].output]);
}

export async function storeValues(context: CliContext, name: SecretName, values: readonly string[]): Promise<void> {
  // Secrets Manager refuses an empty string, and a lone separator reads back as no values.
  const SecretString = values.join() || ",";
  const SecretId = context.place.outputs[SECRETS[name].output];
  await context.secrets.send(new PutSecretValueCommand({ SecretId, SecretString }));
}

export function demandRoom(context: CliContext, name: SecretName, values: readonly string[]): void {
  if (values.length < MAX_VALUES) return;
  const revoke = context.command(`secret revoke ${name}`);
  throw new CliError("failed", `The ${KINDS[name].title} has ${values.length} values already. First run: ${revoke}`);
}

/** When a change reaches the functions, which keep a value for a minute and the lack of one for 5 s. */
export function whenInEffect({ local }: CliContext, before: readonly string[]): string {
  const lasts = local ? " It lasts until the runner stops." : "";
  return `The functions see the change within ${before.length > 0 ? "a minute" : "5 seconds"}.${lasts}`;
}
