import { type Command, InvalidArgumentError, Option } from "commander";
import { parseTimeZone, TIME_ZONE_RULE } from "../config/instant.js";
import type { Mode } from "../config/types.js";

export const DEFAULT_PORT = 4242;
export const DEFAULT_CONFIG = "paidonce.config.ts";

const typed = (text: string): string => text.normalize("NFKC").trim();

export function portNumber(text: string): number {
  if (/^\d+$/.test(typed(text)) && Number(typed(text)) <= 65_535) return Number(typed(text));
  throw new InvalidArgumentError("A port is a whole number from 1 to 65535, or 0 for any free one.");
}

function timeZoneOption(text: string): string {
  const timeZone = parseTimeZone(typed(text));
  if (timeZone) return timeZone;
  throw new InvalidArgumentError(`Give ${TIME_ZONE_RULE}.`);
}

/** A parser for a count from 1 to `max`. */
export function countOption(max: number): (text: string) => number {
  return (text) => {
    const count = /^\d+$/.test(typed(text)) ? Number(typed(text)) : 0;
    if (count >= 1 && count <= max) return count;
    throw new InvalidArgumentError(`Give a whole number from 1 to ${max}.`);
  };
}

export const DRY_RUN = ["--dry-run", "say what would change, and change nothing"] as const;

export interface DeploymentFlags {
  readonly json?: boolean;
  readonly mode?: Mode;
  readonly profile?: string;
  readonly mfaCode?: string;
  readonly region?: string;
  readonly stack?: string;
  readonly deployment?: string;
  readonly local?: boolean;
  readonly port?: number;
  readonly config?: string;
  readonly timeZone?: string;
}

function modeOption(text: string): Mode {
  const mode = text.trim().toLowerCase();
  if (mode === "test" || mode === "live") return mode;
  throw new InvalidArgumentError("The mode is test or live.");
}

/** Adds the options that `connect` reads, and `--json`. Call it on the command that has the action. */
export function withDeploymentFlags(command: Command): Command {
  const onAws = ["profile", "mfaCode", "region", "stack", "deployment"];
  const options = [
    new Option("--mode <mode>", "test or live (default: the configuration's)").argParser(modeOption),
    new Option("--profile <name>", "the AWS profile (default: AWS_PROFILE)"),
    new Option("--mfa-code <digits>", "for a profile with mfa_serial; a new one each time (default: a prompt)"),
    new Option("--region <region>", "the AWS region (default: AWS_REGION, or the profile's)"),
    new Option("--stack <name>", "the stack (default: paidonce-test or paidonce-live)"),
    new Option("--deployment <id>", "the construct, in a stack that has several"),
    new Option("--local", "use the local runner, not AWS").conflicts(onAws),
    new Option("--port <port>", `the runner's port (default: ${DEFAULT_PORT})`)
      .argParser(portNumber)
      .implies({ local: true })
      .conflicts(onAws),
    new Option(
      "--config <file>",
      `the configuration, whose mode chooses the stack (default: cdk.json's, or ${DEFAULT_CONFIG})`,
    ),
  ];
  command.option("--json", "print JSON, for scripts");
  command.option("--time-zone <zone>", "read and write times in this zone (default: timeZone)", timeZoneOption);
  for (const option of options) command.addOption(option.helpGroup("Finding the deployment:"));
  return command;
}
