import { isRefusal, type Refusal } from "../operations/context.js";
import { type ConsoleContext, ConsoleError } from "./context.js";
import { count, number } from "./number-text.js";
import type { Problem } from "./protocol.js";
import { stepsFor } from "./steps.js";

// The operations' refusals, in the pages' terms.

const some = (names: readonly string[]): string => names.slice(0, 20).join(", ") || "none";

function problemOf(context: ConsoleContext, refused: Refusal): Problem | string {
  switch (refused.refusal) {
    case "config_needed":
      return "This needs the deployed configuration. Start the console in the project, or with --config.";
    case "rules_unknown":
      return "The sweeper has not stored the deployed catalog yet. It does so within a minute of a deploy.";
    case "placeholder":
      return "Put the real account or product in place of the word in capitals.";
    case "not_allowed":
      return refused.message;
    case "unknown_entitlement":
      return {
        message: `No product gives ${refused.entitlement}. The catalog has ${some(refused.known)}.`,
        override: "The name is right. Give it anyway.",
      };
    case "too_many_reads":
      return {
        message: `This would take about ${number(refused.estimatedReads)} reads of Stripe, and the console makes ${number(refused.maxReads)} at most.`,
        steps: [{ why: "The command can make more:", command: context.command("reconcile --help") }],
      };
    case "catalog_differs":
      return {
        message: `The catalog on this machine and the deployed one differ on ${refused.sku}. Deploy, and wait a minute.`,
        override: "The deployed catalog is right. Use it.",
      };
    case "no_product":
      return { field: "sku", message: `The deployed catalog has no ${refused.sku}. It has ${some(refused.known)}.` };
    case "unknown_sku":
      return {
        message: `The catalog on this machine has no ${refused.sku}. It has ${some(refused.known)}.`,
        override: "The deployed catalog has it.",
      };
    case "quantity_needed":
      return { field: "quantity", message: "The purchase does not say how many were bought. Give the number." };
    case "invoice_without_subscription":
      return `${refused.id} belongs to no subscription, so it grants nothing. Assign the payment that paid it.`;
    case "sku_from_prices":
      return {
        field: "sku",
        message: `What this ${refused.kind} gives comes from its prices. Add the price to the catalog, deploy, and replay its event.`,
      };
    case "already_granted":
      return {
        message: `This has been granted to ${refused.accounts.join(" and ")}.`,
        override: "Take that back, even if it is spent, and grant it anew.",
      };
    case "not_dismissible":
      return `${refused.id} is ${refused.state}, and only a dead or waiting event can be dismissed.`;
    case "no_trail":
      return {
        message: [`Nothing is stored about ${refused.id}.`, ...refused.gaps].join(" "),
        steps: stepsFor(context, [refused.next]),
      };
    case "no_purchase":
      return `No purchase or subscription is recorded under ${refused.id}.`;
    case "no_events":
      return `No stored event has the id ${refused.ids.join(" or ")}. It has not arrived, or it has expired.`;
    case "no_row":
      return `No outbox row has the id ${refused.id}. A sent row expires with its event.`;
    case "no_event_or_row":
    case "no_match":
      return `No stored event or outbox row is about ${refused.id}.`;
    case "no_receiver":
      return `The configuration has no ${refused.receiver.target}, and no row is for it.`;
    case "no_stripe_object":
      return refused.message;
    case "no_account":
      return { message: `${refused.account} has no history here.`, override: "The id is right. Start the account." };
    case "no_balance":
      return {
        message: `${refused.account} has never held ${refused.unit}. It holds ${refused.held.join(", ") || "no credits"}.`,
        override: "The unit is right. Start a balance of it.",
      };
    case "session_open":
      return `The buyer has not completed ${refused.id}, so there is nothing to apply.`;
    case "key_reused":
      return `The reference ${refused.key} has been used for another change to ${refused.account}. Nothing was posted.`;
    case "redrive_stopped":
      return `The redrive ended after ${count(refused.moved, "message")} (${refused.ending}). Try again.`;
    case "backfill_stopped":
      return "The backfill stopped before its end. Run it again.";
  }
}

/** An operation's result. A refusal ends the request. */
export function accepted<Result extends object>(context: ConsoleContext, result: Result | Refusal): Result {
  if (!isRefusal(result)) return result;
  const problem = problemOf(context, result);
  const { message, ...more } = typeof problem === "string" ? { message: problem } : problem;
  const isAbsence = result.refusal.startsWith("no_");
  throw new ConsoleError(isAbsence ? 404 : 409, message, { ...more, isAbsence });
}
