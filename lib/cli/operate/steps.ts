import { styled } from "../../local/terminal.js";
import type { Action, NextStep } from "../../operations/context.js";
import { spanText } from "../../operations/phrases.js";
import type { CliContext } from "../connect.js";
import { printable, report } from "../output.js";

// Next steps as commands.

/** A word in capitals is for the user to fill in. */
const PLACEHOLDERS = { account: "ACCOUNT", sku: "SKU", quantity: "N" };

function flags(values: Readonly<Record<string, string | number | boolean | undefined>>): string[] {
  return Object.entries(values).flatMap(([name, value]) =>
    value === true ? [`--${name}`] : value ? [`--${name}`, `${value}`] : [],
  );
}

function argumentsOf(step: Action): readonly string[] {
  switch (step.action) {
    case "status":
    case "doctor":
      return [step.action];
    case "show":
    case "sync":
      return [step.action, step.id];
    case "void":
      return ["void", step.id, "--reason", "REASON"];
    case "reprice":
      return [
        "reprice",
        ...flags({ sku: step.sku, purchase: step.id, ...spanText(step), "old-prorations": step.oldProrations }),
      ];
    case "compare":
    case "fixDifferences": {
      const reach = { "before-installation": step.beforeInstallation, "max-reads": step.maxReads };
      return ["reconcile", ...flags({ ...spanText(step), ...reach, fix: step.action === "fixDifferences" })];
    }
    case "run":
      return step.words;
    case "storeKey":
      return ["secret", "set", "stripe-key"];
    case "previewBackfill":
      return ["backfill", "--dry-run"];
    case "replay":
    case "dismiss":
      return [step.action, ...step.eventIds];
    case "replayDead":
      return ["replay", "--state", "dead"];
    case "assign":
      return ["assign", step.id, ...step.askFor.flatMap((name) => [`--${name}`, PLACEHOLDERS[name]])];
    case "listEvents":
      return ["events", ...(step.type ? ["--type", step.type] : []), "--state", step.state];
    case "redrive":
      return step.queue === "outbox" ? ["redrive", "--outbox"] : ["redrive"];
    case "listRows":
      return ["outbox", "list", "--state", step.states.join()];
    case "showRow":
      return ["outbox", "show", step.id];
    case "resendRow":
      return ["outbox", "resend", step.id];
    case "enable":
      return ["outbox", "enable", step.receiver.kind === "job" ? "--job" : "--destination", step.receiver.target];
  }
}

export function commandFor(context: CliContext, step: Action): string {
  return context.command(argumentsOf(step));
}

/** As `report`, with the next steps as commands to paste. */
export function reportWithSteps(context: CliContext, data: object, steps: readonly NextStep[], lines: string[]): void {
  const next = steps.map((step) => ({ why: step.why, command: commandFor(context, step) }));
  const nextLines = next.flatMap(({ why, command }) => [
    `  ${printable(why)}`,
    `    ${styled("cyan", printable(command))}`,
  ]);
  const heading = next.length > 0 ? ["", styled("bold", "Next")] : [];
  report(context, { ...data, next }, () => [...lines, ...heading, ...nextLines]);
}
