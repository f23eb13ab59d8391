import { readDeployment } from "../aws/deployment.js";
import type { Decision, Input } from "../billing/decide.js";
import type { Fact } from "../billing/facts.js";
import type { SubscriptionRecord } from "../billing/records.js";
import { firstTrialOf, wasSeenToBegin } from "../billing/subscriptions/trial.js";
import type { Worker } from "./context.js";

// An invoice grants when its own event comes, but every event of a subscription tells of its trial. With no `grantsFrom`,
// a change of card would so give the credits that a previous system gave when the trial began.

/** Marks the trials that the decision would first grant, and that began before the first use. `sync` checks its own. */
export async function earlierTrials(
  { table, settings }: Worker,
  { occasion }: Input,
  { written, replaced }: Decision,
): Promise<Fact[]> {
  if (settings.grantsFromSeconds !== undefined || occasion === "sync") return [];
  const unseenStarts = written.flatMap(({ kind, id, record }, position) => {
    const [before, after] = [replaced[position], record] as (SubscriptionRecord | undefined)[];
    const isFirst = kind === "subscription" && after?.trialGrant && !before?.trialGrant;
    return isFirst && !wasSeenToBegin(after.facts) ? { id, start: firstTrialOf(after.facts)?.start ?? Infinity } : [];
  });
  if (unseenStarts.length === 0) return [];
  const firstUseSeconds = Math.floor(((await readDeployment(table))?.installedAt ?? 0) / 1000);
  return unseenStarts
    .filter(({ start }) => start < firstUseSeconds)
    .map(({ id }) => ({ kind: "subscription", id, facts: { trialPrecedesUse: true } }));
}
