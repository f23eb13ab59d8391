import type { ChangeName, ChangeRequest } from "../operations/changes.js";
import { commandWords } from "../operations/command-words.js";
import type { Action, NextStep } from "../operations/context.js";
import type { Refusal } from "../operations/refusal.js";
import type { ConsoleContext } from "./context.js";
import { href, purchaseLink, type Query, rowLink, searchLink } from "./links.js";
import type { Problem, Step } from "./protocol.js";

// The operations' next steps, as links and buttons.

const BUTTONS: Partial<Record<Action["action"] & ChangeName, string>> = {
  sync: "Sync from Stripe",
  assign: "Assign",
  void: "Void",
  reprice: "Reprice",
  reconcile: "Compare and fix",
  replay: "Replay",
  dismiss: "Dismiss",
  redrive: "Redrive",
  resend: "Resend",
  enable: "Resume sending",
};

export function stepFor(context: ConsoleContext, step: Action): Step {
  const { action, ...input } = step;
  switch (step.action) {
    case "status":
      return { label: "Open the overview", href: "/" };
    case "show":
      // A search for an event leads to its own page, which does not say what to do.
      return { label: "Open", href: /^(evt|op)_/.test(step.id) ? purchaseLink(step.id) : searchLink(step.id) };
    case "showRow":
      return { label: "See the attempts", href: rowLink(step.id) };
    case "listEvents":
    case "listRows":
      return { label: "List them", href: href(action === "listRows" ? "/outbox" : "/events", input as Query) };
    case "resend":
      if (step.ids) return { label: "Resend", change: { name: "resend", input: { ids: [...step.ids] } } };
  }
  const label = BUTTONS[action as keyof typeof BUTTONS];
  if (!label) return { command: context.command(commandWords(step)) };
  // Its preview is the comparison.
  return {
    label,
    change: { name: action, input: action === "reconcile" ? { ...input, fix: true } : input } as ChangeRequest,
  };
}

export function stepsFor(context: ConsoleContext, next: readonly NextStep[]): Step[] {
  return next.map(({ why, ...action }) => ({ ...stepFor(context, action), why }));
}

export function problemOf(context: ConsoleContext, { kind, message, remedy }: Refusal): Problem {
  const { field, override, isOutdated, next = [] } = remedy;
  return { message, field, override, isOutdated, isAbsence: kind === "not_found", steps: stepsFor(context, next) };
}
