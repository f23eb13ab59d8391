import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { secretValues } from "../aws/secrets.js";
import type { Mode } from "../config/types.js";
import { KEY_PREFIXES } from "../stripe/api-keys.js";

const BASE64_SECRET = /^whsec_(?=.)(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;
const TOKEN_NAMES = ["PAIDONCE_API_TOKEN", "PAIDONCE_READ_TOKEN", "PAIDONCE_SPEND_TOKEN"];

type Rule = readonly [variable: string, form: RegExp, must: string];

const GENERATED: readonly Rule[] = [
  ["STRIPE_WEBHOOK_SECRET", /^whsec_./, "start with whsec_. `stripe listen --print-secret` prints yours."],
  ...TOKEN_NAMES.map((name): Rule => [name, /./, "have a value."]),
  ["PAIDONCE_NOTIFY_SECRET", BASE64_SECRET, "be whsec_ and then base64. Unset it to have one generated."],
];

/** Refuses at the start what would else fail at the first event. No message quotes a value. */
export function checkSecrets(env: NodeJS.ProcessEnv, mode: Mode): void {
  const ofMode = `start with rk_${mode}_ or sk_${mode}_, since the mode is ${mode}. Unset it to run without a key.`;
  const key: Rule = ["STRIPE_API_KEY", new RegExp(`^${KEY_PREFIXES[mode]}.`), ofMode];
  for (const [name, form, must] of [...GENERATED, key]) {
    if (!secretValues(env[name] ?? "").every((value) => form.test(value))) throw new Error(`${name} must ${must}`);
  }
  const tokens = TOKEN_NAMES.flatMap((name) => [...new Set(secretValues(env[name] ?? ""))]);
  if (new Set(tokens).size < tokens.length)
    throw new Error(`${TOKEN_NAMES.join(", ")} must all differ, or the lesser has the rights of the greater.`);
}

/** The secrets that `env` lacks, by their variables. Only these may be printed or saved. */
export function generateSecrets(env: NodeJS.ProcessEnv, dataDir: string | undefined): Record<string, string> {
  const lacking = GENERATED.filter(([name]) => secretValues(env[name] ?? "").length === 0);
  const generated = lacking.map(([name, form]) => {
    // 48 hexadecimal digits are valid base64 too.
    const fresh = (TOKEN_NAMES.includes(name) ? "" : "whsec_") + randomBytes(24).toString("hex");
    return [name, dataDir === undefined ? fresh : kept(join(dataDir, name), form, fresh)];
  });
  return Object.fromEntries(generated);
}

function kept(file: string, form: RegExp, fresh: string): string {
  if (!existsSync(file)) {
    // Renamed into place, so that a kill cannot leave an empty secret.
    writeFileSync(`${file}.new`, fresh, { mode: 0o600 });
    renameSync(`${file}.new`, file);
  }
  const values = secretValues(readFileSync(file, "utf8"));
  if (values.length > 0 && values.every((value) => form.test(value))) return values.join();
  throw new Error(`${file} holds no usable secret. Delete it to have one generated.`);
}
