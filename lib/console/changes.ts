import { randomUUID } from "node:crypto";
import { digest } from "../aws/keys.js";
import { type Change, confirm, type Outcome, type Plan } from "../operations/change.js";
import { CHANGES, type ChangeName } from "../operations/changes.js";
import type { Report } from "../operations/context.js";
import { type ConsoleContext, ConsoleError } from "./context.js";
import { OWN_KEY_PREFIX } from "./journal-text.js";
import type { Preview, Summary } from "./protocol.js";
import { stepsFor } from "./steps.js";
import type { Tickets } from "./tickets.js";

const MAX_PLANS_KEPT = 20;

/** Costly plans by their key, for a page that shows one as its content. They end with their deployment's tickets. */
const keptPlans = new WeakMap<Tickets, Map<string, { plan: Plan; foundAt: number }>>();

function summaryOf(context: ConsoleContext, outcome: Outcome, usualTone: Summary["tone"]): Summary {
  const { headline, tables, notes, warnings, next = [], ending } = outcome;
  const tone = outcome.tone ?? (ending ? "warn" : usualTone);
  // A step that names one row for all is not needed where each row has its button.
  const ofRows = new Set<string>(tables?.flatMap(({ remedies = [] }) => remedies.map(({ action }) => action)));
  const others = next.filter(({ action }) => !ofRows.has(action));
  return { headline, tone, tables, notes, warnings, steps: stepsFor(context, others) };
}

export async function previewChange(
  context: ConsoleContext,
  tickets: Tickets,
  name: string,
  body: unknown,
  report: Report,
): Promise<Preview> {
  if (!Object.hasOwn(CHANGES, name)) throw new ConsoleError(404, "The console makes no such change.");
  // A failure may hide a success, so the same answers in the same dialog have the same key, however often previewed.
  const { dialog = randomUUID(), force, isKept, ...answers } = Object(body);
  const input = { key: OWN_KEY_PREFIX + digest(JSON.stringify([dialog, answers])), force, ...answers, dryRun: true };
  const planWith = (tell: Report): Promise<Plan> => (CHANGES[name as ChangeName] as Change)(context, input, tell);
  const kept = keptPlans.get(tickets) ?? new Map<string, never>();
  const { plan: earlier, foundAt = Date.now() } = kept.get(input.key) ?? {};
  const plan = await (earlier?.again?.(report) ?? planWith(report));
  if (isKept)
    keptPlans.set(tickets, new Map([...new Map(kept).set(input.key, { plan, foundAt })].slice(-MAX_PLANS_KEPT)));
  const apply = async (tell: Report): Promise<Summary> =>
    summaryOf(context, await confirm(plan, () => planWith(tell), tell), "good");
  const offer = plan.label === undefined ? undefined : { label: plan.label, ticket: tickets.issue(apply) };
  return { ...summaryOf(context, plan, "plain"), offer, ...(isKept && { ageMs: Date.now() - foundAt }) };
}
