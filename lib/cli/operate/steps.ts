import { styled } from "../../local/terminal.js";
import { commandWords } from "../../operations/command-words.js";
import type { Action, NextStep } from "../../operations/context.js";
import type { CliContext } from "../connect.js";
import { printable, report, section } from "../output.js";

// Next steps as commands.

export function commandFor(context: CliContext, step: Action): string {
  return context.command(commandWords(step));
}

export const commandLine = (command: string): string => `  ${styled("cyan", printable(command))}`;

/** As `report`, with the next steps as commands to paste. */
export function reportWithSteps(context: CliContext, data: object, steps: readonly NextStep[], lines: string[]): void {
  const next = steps.map((step) => ({ why: step.why, command: commandFor(context, step) }));
  const nextLines = next.flatMap(({ why, command }) => [printable(why), commandLine(command)]);
  report(context, { ...data, next }, () => [...lines, ...section("Next", nextLines)]);
}
