import { basename, delimiter, dirname, resolve } from "node:path";
import { printable } from "../local/log-lines.js";
import type { DeploymentFlags } from "./flags.js";

// Every command that is suggested to a person is spelled here, so that it can be pasted where it is printed.

/** Our own words as one text, or else a list, in which any word may be a user's text. */
export type Words = string | readonly string[];

const VALUE_FLAGS = ["mode", "profile", "region", "stack", "deployment", "port", "config", "timeZone"] as const;
const FLAG = /^--[a-z]+(-[a-z]+)*$/;
const SCRIPTS: Readonly<Record<string, string>> = { dev: "npm start", demo: "npm run demo" };

/** One word for a shell, whatever it holds. What a terminal must not be sent is given as bytes. */
function shellWord(text: string): string {
  if (/^[\w@%+:,./-][\w@%+=:,./-]*$/.test(text)) return text;
  const quoted = [...text].map((character) => {
    if (printable(character) === character) return character === "'" ? "'\\''" : character;
    return `'$'${Buffer.from(character).toString("hex").replace(/../g, "\\x$&")}''`;
  });
  return `'${quoted.join("")}'`;
}

/** How this process was started: from a checkout, through npm, from the PATH, or by its file. */
function started(args: readonly string[]): string {
  const [{ env, execArgv }, [, script = ""]] = [process, process.argv];
  const line = (program: string, words = args): string => [program, ...words.map(shellWord)].join(" ");
  if (script === resolve("bin", "paidonce.ts")) {
    const [command = "", ...rest] = args;
    const own = SCRIPTS[command];
    return own ? line(rest.length > 0 ? `${own} --` : own, rest) : line("npm run -s paidonce --");
  }
  // Another program, such as a test, is running the commands.
  if (!basename(script).startsWith("paidonce")) return line("paidonce");
  if (env.npm_lifecycle_event && !script.endsWith(".ts")) return line("npx paidonce");
  if (basename(script) === "paidonce" && env.PATH?.split(delimiter).includes(dirname(script))) return line("paidonce");
  return line("node", [...execArgv, script, ...args]);
}

/** A command as this user would type it, with the flags that find the same deployment. */
export function invocation(words: Words, options: DeploymentFlags = {}): string {
  const args = typeof words === "string" ? words.split(" ") : words;
  const flags = VALUE_FLAGS.flatMap((name) =>
    options[name] === undefined ? [] : [name === "timeZone" ? "--time-zone" : `--${name}`, String(options[name])],
  );
  // An id that begins with a dash would be read as a flag, unless it follows two dashes.
  const isDashed = (word: string, at: number): boolean =>
    word.startsWith("-") && !FLAG.test(word) && !FLAG.test(args[at - 1] ?? "");
  const [plain, dashed] = [args.filter((word, at) => !isDashed(word, at)), args.filter(isDashed)];
  return started([...plain, ...(options.local ? ["--local"] : []), ...flags, ...(dashed[0] ? ["--", ...dashed] : [])]);
}

/** The flags, and what this shell's variables add to them, since a hint may be pasted into another shell. */
export function withShell(options: DeploymentFlags): DeploymentFlags {
  if (options.local) return options;
  const { AWS_PROFILE, AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  const profile = options.profile || AWS_PROFILE || undefined;
  // The AWS CLI reads AWS_DEFAULT_REGION too, and the SDK does not.
  return { ...options, profile, region: options.region || AWS_REGION || AWS_DEFAULT_REGION || undefined };
}

/** A command of the AWS CLI, for the same account and Region. */
export function awsInvocation(text: string, { profile, region }: Pick<DeploymentFlags, "profile" | "region">): string {
  const flags = [...(profile ? ["--profile", profile] : []), ...(region ? ["--region", region] : [])];
  return ["aws", text, ...flags.map(shellWord)].join(" ");
}
