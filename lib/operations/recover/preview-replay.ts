import { factsIn, fetchObject } from "../../apply/process.js";
import { readDeployment } from "../../aws/deployment.js";
import { type EventItem, unpacked } from "../../inbox/event-item.js";
import { StripeUnavailableError } from "../../stripe/client.js";
import { originOf, withObject } from "../../stripe/envelope.js";
import type { OperatorContext, Report } from "../context.js";
import { startRehearsal, withFacts } from "../correct/preview.js";
import { type AccountPreview, previewAccounts } from "../correct/preview-accounts.js";

/** What replaying these events would do, and of how many that is known. No failure here may keep them from a replay. */
export async function previewReplay(
  context: OperatorContext,
  events: readonly EventItem[],
  report: Report,
): Promise<{ accounts: AccountPreview[]; known: number }> {
  let soFar = await startRehearsal(context).catch(() => undefined);
  if (!soFar) return { accounts: [], known: 0 };
  const [keys, isLive] = [soFar.rules.metadataKeys, (await readDeployment(context.table))?.mode === "live"];
  let known = 0;
  for (const [done, event] of events.entries()) {
    report(`Previewed ${done} of ${events.length}`, done / events.length);
    try {
      const stored = unpacked(event);
      const origin = originOf(stored);
      const wasForeign = event.outcome === "ignored" && event.dismissedAt === undefined;
      const isOwn = origin === "own" || (origin !== "connected" && !wasForeign);
      if (event.source === "operator" || (isOwn && stored.livemode === isLive)) {
        const { stripe } = soFar;
        const read = stored.object ?? (stripe && (await fetchObject(stripe, event, stored, keys, context.inbox.now())));
        if (!read) continue;
        const facts = factsIn(event, stored.object ? stored : withObject(stored, read), keys);
        soFar = await withFacts(soFar, facts, "replay", event.receivedAt);
      }
      known++;
    } catch (error) {
      // Otherwise each event would wait for it in turn.
      if (error instanceof StripeUnavailableError) soFar = { ...soFar, stripe: undefined };
    }
  }
  return { accounts: await previewAccounts(context, soFar.commits), known };
}
