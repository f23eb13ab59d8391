import { secretValues } from "../../aws/secrets.js";
import { readUpTo } from "../../aws/streams.js";
import type { Mode } from "../../config/types.js";
import type { SecretName } from "../../deployment/secrets.js";
import { CliError } from "../output.js";
import { KINDS, problemWith } from "./kinds.js";

const MAX_INPUT_BYTES = 16 * 1024;

// What people copy along with a value, beyond what `secretValues` drops.
const COMMENT = /(?:^|[ \t])#.*$/gm;
const LABEL = /^[^\S\n]*(?:export +|set +|\$env:)?[a-z_][\w.-]*[ \t]*[=:](?=[ \t]*[^\s=])/gim;
/** A name with nothing after it would pass for a padded token, and one that anyone could guess. */
const EMPTY_VARIABLE = /^[^\S\n]*(?:export +)?(?!whsec_)(?:[A-Z\d]+(?:_[A-Z\d]+)+|[a-z]+(?:_[a-z]+)+) *=[^\S\n]*$/gm;
const SCHEME = /(?<![^\s"'])Bearer +/gi;
const STATEMENT_END = /;[^\S\n]*$/gm;
const NOISE = [COMMENT, EMPTY_VARIABLE, LABEL, SCHEME, STATEMENT_END];

/** The one value in `text`, or nothing if it is blank. `source` completes "from ...". */
export function valueIn(text: string, name: SecretName, mode: Mode, source: string): string | undefined {
  const refusal = (reason: string): CliError =>
    new CliError("usage", `Cannot use the ${KINDS[name].title} from ${source}: ${reason}.`);
  if (/[\0\ufffd]/.test(text)) throw refusal("it is not UTF-8 text");
  const bare = NOISE.reduce((rest, noise) => rest.replace(noise, " "), text);
  const [value, ...more] = new Set(secretValues(bare));
  if (more.length > 0) throw refusal(`it holds ${more.length + 1} words. Give the one value alone`);
  const problem = value && problemWith(name, value, mode);
  if (problem) throw refusal(problem);
  return value;
}

/** From a hidden prompt, or from standard input if that is no terminal. Nothing if the answer is blank. */
export async function askFor(name: SecretName, mode: Mode, message: string): Promise<string | undefined> {
  if (process.stdin.isTTY) return valueIn(await prompt(message), name, mode, "the prompt");
  const bytes = await readUpTo(MAX_INPUT_BYTES, process.stdin);
  if (bytes.length <= MAX_INPUT_BYTES) return valueIn(new TextDecoder().decode(bytes), name, mode, "standard input");
  throw new CliError("usage", `Standard input holds over ${MAX_INPUT_BYTES} bytes. Give the one value alone.`);
}

export async function prompt(message: string): Promise<string> {
  const { default: password } = await import("@inquirer/password");
  return password({ message, mask: true }, { output: process.stderr, clearPromptOnDone: true }).catch((cause) => {
    throw cause.name === "ExitPromptError" ? new CliError("failed", "Cancelled. Nothing was changed.") : cause;
  });
}
