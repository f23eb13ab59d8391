import { CliError } from "./output.js";

/** Authenticators show the six digits in two groups. */
function digitsOf(typed: string): string {
  const code = typed.normalize("NFKC").replace(/[\s-]/g, "");
  if (/^\d{6}$/.test(code)) return code;
  throw new CliError("usage", "An MFA code is the six digits that your authenticator shows now.");
}

/** Answers the SDK when a profile has `mfa_serial`. AWS takes a code once, so a session that runs out needs another. */
export function mfaCodes(given: string | undefined): (serial: string) => Promise<string> {
  const unused = given === undefined ? [] : [digitsOf(given)];
  return async (serial) => unused.pop() ?? digitsOf(await ask(serial));
}

async function ask(serial: string): Promise<string> {
  // Standard input may be carrying a secret or a file.
  if (process.stdin.isTTY) return (await import("./secrets/input.js")).prompt(`The MFA code of ${serial}:`);
  throw new CliError("usage", `The profile needs a new code from ${serial}, and there is no prompt. Give --mfa-code.`);
}
