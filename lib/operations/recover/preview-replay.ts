import { factsIn, fetchObject } from "../../apply/process.js";
import { readDeployment } from "../../aws/deployment.js";
import type { Loaded } from "../../billing/books.js";
import { type EventItem, unpacked } from "../../inbox/event-item.js";
import { StripeUnavailableError } from "../../stripe/client.js";
import { originOf, withObject } from "../../stripe/envelope.js";
import { readRules } from "../../sweeper/deployed-rules.js";
import { those } from "../change.js";
import { type OperatorContext, type Report, stripeIfAny } from "../context.js";
import { ChangeTotals, effectsOf } from "../correct/preview.js";
import { shownAs } from "../correct/preview-accounts.js";
import { counted } from "../phrases.js";

/** Each is decided on what the one before has left, so they cannot be done side by side. */
export const MAX_PREVIEWED = 500;

/** What replaying these events, of `found` in all, would do. Nothing that goes wrong here may keep them from a replay. */
export async function previewReplay(
  context: OperatorContext,
  events: readonly EventItem[],
  found: number,
  report: Report,
) {
  const { table, inbox } = context;
  const [rules, deployment, totals] = [await readRules(table), await readDeployment(table), new ChangeTotals()];
  let stripe = await stripeIfAny(context);
  let records: Loaded | undefined;
  let unknown = found;
  for (const [done, event] of events.entries()) {
    report(`Previewed ${done} of ${events.length}`, done / events.length);
    if (!rules) break;
    try {
      const [stored, keys] = [unpacked(event), rules.metadataKeys];
      const origin = originOf(stored);
      const wasForeign = event.outcome === "ignored" && event.dismissedAt === undefined;
      const isOwn = origin === "own" || (origin !== "connected" && !wasForeign);
      if (event.source === "operator" || (isOwn && stored.livemode === (deployment?.mode === "live"))) {
        const read = stored.object ?? (stripe && (await fetchObject(stripe, event, stored, keys, inbox.now())));
        if (!read) continue;
        const facts = factsIn(event, stored.object ? stored : withObject(stored, read), keys);
        const effects = await effectsOf(table, rules, facts, stripe, records, "replay", event.receivedAt);
        records = effects.records;
        totals.add(effects);
      }
      unknown--;
    } catch (error) {
      // Otherwise each event would wait for it in turn.
      if (error instanceof StripeUnavailableError) stripe = undefined;
    }
  }
  const accounts = rules ? await totals.previews(context) : [];
  const shown = shownAs(accounts, context);
  const why = found > events.length ? `a preview takes the first ${MAX_PREVIEWED}` : "what would happen cannot be told";
  const leftOut = unknown > 0 && `The balances leave out ${counted(unknown, "event")}: ${why}.`;
  return {
    accounts,
    shown: { ...shown, notes: those(...(leftOut && accounts.length === 0 ? [] : shown.notes), leftOut) },
  };
}
