import type { Command } from "commander";
import * as v from "valibot";
import { refuseCopy } from "../../aws/deployment.js";
import { styled } from "../../local/terminal.js";
import type { Change, Outcome } from "../../operations/change.js";
import type { ChangeName } from "../../operations/changes.js";
import { commandWords } from "../../operations/command-words.js";
import type { NextStep } from "../../operations/context.js";
import { checked, type Input } from "../../operations/inputs.js";
import { Refusal } from "../../operations/refusal.js";
import { type CliContext, connect } from "../connect.js";
import { CliError, exitWith, explained, listing, note, printable, progress, report, section } from "../output.js";

// From a parsed command to an operation, and from what that returns or refuses to the terminal.

/** Takes the command's arguments and flags by name. */
export type Run = (context: CliContext, typed: Readonly<Record<string, unknown>>) => Promise<void>;

/** A command whose values are checked as these entries say. */
export function taking<Entries extends v.ObjectEntries>(
  entries: Entries,
  run: (context: CliContext, input: Input<Entries>) => Promise<void>,
): Run {
  return (context, typed) => run(context, checked(v.object(entries), typed));
}

export const commandLine = (command: string): string => `  ${styled("cyan", printable(command))}`;

/** As `report`, with the next steps as commands to paste. */
export function reportWithSteps(context: CliContext, data: object, steps: readonly NextStep[], lines: string[]): void {
  const next = steps.map((step) => ({ why: step.why, command: context.command(commandWords(step)) }));
  const nextLines = next.flatMap(({ why, command }) => [printable(why), commandLine(command)]);
  report(context, { ...data, next }, () => [...lines, ...section("Next", nextLines)]);
}

function print(context: CliContext, outcome: Outcome, dryRun: boolean): void {
  const { headline, tables = [], notes = [], warnings = [], next = [], data, ending } = outcome;
  for (const warning of warnings) note(warning);
  const listed = tables.flatMap((each) => ["", ...listing(each).map((line) => `  ${line}`)]);
  const lines = [...[headline, ...notes].map(printable), ...listed];
  reportWithSteps(context, { dryRun, ...data }, next, lines);
  if (ending) exitWith(ending);
}

/** The plan is applied at once, so that nothing comes between the two. */
export async function make(change: Change<never>, context: CliContext, typed: Parameters<Run>[1]): Promise<void> {
  const dryRun = typed.dryRun === true;
  const plan = await change(context, typed as never, progress);
  if (dryRun || !plan.apply) return print(context, plan, dryRun);
  for (const warning of plan.warnings ?? []) note(warning);
  print(context, await plan.apply(progress), dryRun);
}

export const backfill: Run = async (context, typed) =>
  make((await import("../../operations/recover/backfill.js")).backfillEvents, context, typed);

function typedIn(command: Command): Parameters<Run>[1] {
  const { destination, job, outbox, ...flags } = command.opts();
  const args = command.registeredArguments.map((each, position) => [each.name(), command.processedArgs[position]]);
  const target = job ?? destination;
  const receiver = target !== undefined && { kind: job === undefined ? "notification" : "job", target };
  if (!receiver && ["enable", "disable"].includes(command.name())) {
    throw new CliError("usage", "Give --destination or --job, with its name in the configuration.");
  }
  return { ...flags, ...Object.fromEntries(args), ...receiver, queue: outbox ? "outbox" : "events" };
}

function inTerminalTerms({ kind, message, remedy, cause }: Refusal, command: Command, context: CliContext): CliError {
  const { field, override, next = [] } = remedy;
  const where = command.options.find((option) => option.attributeName() === field)?.long ?? field;
  const lines = [
    ...(cause ? [explained(cause).message] : []),
    (where ? `${where}: ` : "") + printable(message) + (override ? ` If ${override}, add --force.` : ""),
    ...next.map((step) => `${step.why}\n  ${context.command(commandWords(step))}`),
  ];
  return new CliError(kind, lines.join("\n"));
}

export async function runCommand(command: Command, what: ChangeName | (() => Promise<Run>)): Promise<void> {
  const typed = typedIn(command);
  const context = await connect(command.opts());
  if (!["repost", "audit"].includes(command.name())) refuseCopy(context.table, context.deployment, context.command);
  try {
    if (typeof what !== "string") await (await what())(context, typed);
    else await make((await import("../../operations/changes.js")).CHANGES[what], context, typed);
  } catch (error) {
    throw error instanceof Refusal ? inTerminalTerms(error, command, context) : error;
  }
}
