import type { Action, NextStep } from "../operations/context.js";
import { spanText } from "../operations/phrases.js";
import type { Refusal } from "../operations/refusal.js";
import type { ConsoleContext } from "./context.js";
import { href, rowLink, searchLink } from "./links.js";
import type { Problem, Step } from "./protocol.js";

// The operations' next steps, as links and buttons.

export function stepFor(context: ConsoleContext, step: Action): Step {
  switch (step.action) {
    case "status":
      return { label: "Open the overview", href: "/" };
    case "doctor":
      return { command: context.command("doctor") };
    case "storeKey":
      return { command: context.command("secret set stripe-key") };
    case "previewBackfill":
      return { command: context.command("backfill --dry-run") };
    case "show":
      return { label: "Look it up", href: searchLink(step.id) };
    case "showRow":
      return { label: "See the attempts", href: rowLink(step.id) };
    case "listEvents":
      return { label: "List them", href: href("/events", { state: step.state, type: step.type }) };
    case "listRows":
      return { label: "List them", href: href("/outbox", { state: step.states.length > 1 ? "" : step.states[0] }) };
    case "sync":
      return { label: "Sync from Stripe", change: { name: "sync", input: { id: step.id } } };
    case "assign":
      return { label: "Assign", change: { name: "assign", input: { id: step.id } } };
    case "void":
      return { label: "Void", change: { name: "void", input: { id: step.id } } };
    case "run":
      return { command: context.command(step.words) };
    case "reprice": {
      const input = { sku: step.sku, purchase: step.id, oldProrations: step.oldProrations, ...spanText(step) };
      return { label: "Reprice", change: { name: "reprice", input } };
    }
    case "compare":
    case "fixDifferences": {
      const { beforeInstallation, maxReads } = step;
      const input = { ...spanText(step), beforeInstallation, maxReads, fix: true };
      return { label: "Compare and fix", change: { name: "reconcile", input } };
    }
    case "replay":
      return { label: "Replay", change: { name: "replay", input: { ids: [...step.eventIds] } } };
    case "dismiss":
      return { label: "Dismiss", change: { name: "dismiss", input: { ids: [...step.eventIds] } } };
    case "replayDead":
      return { label: "Replay dead events", change: { name: "replay", input: { state: "dead" } } };
    case "redrive":
      return { label: "Redrive", change: { name: "redrive", input: { queue: step.queue } } };
    case "resendRow":
      return { label: "Resend", change: { name: "resend", input: { ids: [step.id] } } };
    case "enable":
      return { label: "Resume sending", change: { name: "enable", input: step.receiver } };
  }
}

export function stepsFor(context: ConsoleContext, next: readonly NextStep[]): Step[] {
  return next.map((step) => ({ ...stepFor(context, step), why: step.why }));
}

export function problemOf(context: ConsoleContext, { kind, message, remedy }: Refusal): Problem {
  const { field, override, isOutdated, next = [] } = remedy;
  return { message, field, override, isOutdated, isAbsence: kind === "not_found", steps: stepsFor(context, next) };
}
