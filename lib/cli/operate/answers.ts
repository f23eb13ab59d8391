import { styled } from "../../local/terminal.js";
import { type Action, isRefusal, type NextStep, type Refusal } from "../../operations/context.js";
import { counted, iso, timeText } from "../../operations/phrases.js";
import type { Target as Receiver } from "../../outbox/targets.js";
import type { Backfill } from "../../sweeper/backfill.js";
import type { CliContext } from "../connect.js";
import { shellWord } from "../flags.js";
import { CliError, explained, type FailureKind, printable, report } from "../output.js";

// Next steps as commands, and refusals as errors.

/** A word in capitals is for the user to fill in. */
const PLACEHOLDERS = { account: "ACCOUNT", sku: "SKU", quantity: "N" };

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
      return ["reprice", "--sku", step.sku, "--purchase", step.id];
    case "fixDifferences": {
      const earlier = step.beforeInstallation ? ["--before-installation"] : [];
      return ["reconcile", "--since", iso(step.sinceMs), "--until", iso(step.untilMs), ...earlier, "--fix"];
    }
    case "storeKey":
      return ["secret", "set", "stripe-key"];
    case "previewBackfill":
      return ["backfill", "--dry-run"];
    case "replay":
      return ["replay", ...step.eventIds];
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
  return context.command(argumentsOf(step).map(shellWord).join(" "));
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

export function receiverText({ kind, target }: Receiver): string {
  return `${kind === "job" ? "job" : "destination"} ${target}`;
}

export function backfillText({ found, new: fresh, known, malformed }: Backfill): string {
  return `${found} found, ${fresh} new, ${known} known${malformed > 0 ? `, ${malformed} malformed` : ""}`;
}

function messageOf(context: CliContext, refused: Refusal): string {
  const show = (id: string): string => commandFor(context, { action: "show", id });
  switch (refused.refusal) {
    case "config_needed":
      return "The audit needs the deployed configuration. Run it in the project, or give --config.";
    case "rules_unknown":
      return `The sweeper has not stored the deployed catalog yet. It does so within a minute of a deploy. If that has passed, run: ${commandFor(context, { action: "status" })}`;
    case "too_many_reads":
      return `This would take about ${refused.estimatedReads} reads of Stripe, and the limit is ${refused.maxReads}. Take a shorter period, or raise --max-reads.`;
    case "catalog_differs":
      return `The catalog on this machine and the deployed one differ on ${refused.sku}. Deploy, and wait a minute; locally, restart the runner. If the deployed one is right, add --force.`;
    case "no_product":
      return `The deployed catalog has no sku ${refused.sku}. It has ${refused.known.slice(0, 20).join(", ") || "none"}.`;
    case "placeholder":
      return "Put the real account or sku in place of the word in capitals.";
    case "quantity_needed":
      return `${refused.id} does not say how many were bought in a way that can be used. Give --quantity.`;
    case "invoice_without_subscription":
      return `The invoice ${refused.id} belongs to no subscription, so it grants nothing. Assign the payment that paid it, with --sku.`;
    case "sku_from_prices":
      return `What the ${refused.kind} ${refused.id} gives comes from its prices, so --sku cannot change it. Add the price to the catalog, deploy, and replay its event.`;
    case "unknown_sku":
      return `The catalog on this machine has no sku ${refused.sku}. It has ${refused.known.slice(0, 20).join(", ") || "none"}. If the deployed one has it, add --force.`;
    case "already_granted":
      return `${refused.id} has been granted to ${refused.accounts.join(" and ")}. This would take that back, even if it is spent, and grant anew. To do so, add --force.`;
    case "not_dismissible":
      return `${refused.id} is ${refused.state}, and only a dead or waiting event can be dismissed. Nothing changed.`;
    case "no_trail":
      return `Nothing is stored about ${printable(refused.id)} in ${context.name}.\n${[...refused.gaps, refused.next.why].join("\n")}\n  ${commandFor(context, refused.next)}`;
    case "no_purchase":
      return `No purchase or subscription is recorded under ${refused.id}. See why: ${show(refused.id)}`;
    case "no_events":
      return `No stored event has the id ${refused.ids.join(" or ")}. Nothing changed. show lists a payment's events, and backfill fetches those that never arrived.`;
    case "no_row":
      return `No outbox row has the id ${refused.id}. A sent row expires with its event.`;
    case "no_event_or_row":
      return `No event or outbox row has the id ${refused.id}. Nothing was erased. For a Stripe object give --object, and for an account --account.`;
    case "no_match":
      return `No stored event or outbox row matches. For the ids that ${refused.id} leads to: ${show(refused.id)}`;
    case "no_receiver":
      return `The configuration has no ${receiverText(refused.receiver)}, and no row is for it.`;
    case "no_stripe_object":
    case "not_allowed":
      return refused.message;
    case "unknown_entitlement": {
      const others = refused.known.length > 0 ? ` The catalog has ${refused.known.join(", ")}.` : "";
      return `No product gives ${refused.entitlement}.${others} If it is right, add --force.`;
    }
    case "no_account":
      return `The account ${refused.account} has no history here. If both names are right, add --force.`;
    case "no_balance":
      return `The account ${refused.account} has never held ${refused.unit}. It holds ${refused.held.join(", ") || "no credits"}. If both names are right, add --force.`;
    case "session_open":
      return `The buyer has not completed ${refused.id}, so there is nothing to apply.`;
    case "key_reused":
      return `The key ${refused.key} has been used for another change to ${refused.account}. Nothing was posted.`;
    case "redrive_stopped":
      return `The redrive ended after ${counted(refused.moved, "message")} (${refused.ending}). Run it again.`;
    case "backfill_stopped":
      return `${explained(refused.cause).message}\nSo far: ${backfillText(refused.soFar)}. Run it again; --until ${timeText(refused.doneBackToMs, context.timeZone)} skips what is done.`;
  }
}

function exitOf({ refusal }: Refusal): FailureKind {
  if (refusal.startsWith("no_")) return "not_found";
  if (refusal.endsWith("_stopped") || refusal === "key_reused" || refusal === "rules_unknown") return "failed";
  return refusal === "session_open" ? "problems" : "usage";
}

/** An operation's result. A refusal ends the command. */
export function accepted<Result extends object>(context: CliContext, result: Result | Refusal): Result {
  if (isRefusal(result)) throw new CliError(exitOf(result), messageOf(context, result));
  return result;
}
