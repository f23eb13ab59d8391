import type { Fact, InvoiceFacts } from "../../billing/facts.js";
import { entryOf } from "../../billing/grants/terms.js";
import { paidSeconds, precedesCutOver } from "../../billing/purchase.js";
import type { CallStripe } from "../../stripe/client.js";
import { factsOf } from "../../stripe/facts.js";
import { listed } from "../../stripe/paging.js";
import type { DeployedRules } from "../../sweeper/deployed-rules.js";
import { inParallel, Tally } from "../bulk.js";
import { type Plan, those } from "../change.js";
import type { NextStep, OperatorContext, Report } from "../context.js";
import { booksOf, type StripeObject, startRehearsal, withFacts, withSyncs } from "../correct/preview.js";
import { type Commit, previewAccounts, shownAs, totalOf } from "../correct/preview-accounts.js";
import { recordChange } from "../journal.js";
import { runEvents } from "../moved.js";
import { counted } from "../phrases.js";
import { requestSync } from "../requests.js";
import { refuseEarlierSales } from "./earlier-sales.js";

// Takes over a previous system's subscribers: their access, and the months that they have paid for beyond the cut-over.

const DAY_SECONDS = 86_400;
/** Stripe bills at most three years at a time. */
const LONGEST_PERIOD_SECONDS = 3 * 366 * DAY_SECONDS;
const SHORTEST_MONTH_SECONDS = 28 * DAY_SECONDS;

interface Subscriber {
  /** Absent if it has been cancelled, and only its paid time still runs. */
  readonly facts?: readonly Fact[];
  /** Oldest first. */
  readonly invoices: (StripeObject & { readonly mayGrant: boolean })[];
}

/** Whether it pays for a catalog price beyond that time. A list that is cut off may. */
function runsPast({ catalog }: DeployedRules, { lines }: InvoiceFacts, seconds: number): boolean {
  return lines?.some((line) => entryOf(catalog, line) && (line.period?.end ?? 0) > seconds) ?? true;
}

/** What was paid after the cut-over comes with Stripe's events. With no cut-over, no past invoice is due anything. */
async function* runningInvoices(
  stripe: CallStripe,
  rules: DeployedRules,
  atSeconds: number,
): AsyncGenerator<Subscriber["invoices"][number] & { readonly subscriptionId: string }> {
  const { grantsFromSeconds: cutOver, metadataKeys: keys } = rules;
  if (cutOver === undefined) return;
  const since = Math.min(cutOver, atSeconds);
  const created = { gte: Math.floor(since) - LONGEST_PERIOD_SECONDS, lt: Math.ceil(cutOver) };
  const paid = listed(stripe, "invoices", (client, page) => client.invoices.list({ ...page, status: "paid", created }));
  for await (const invoice of paid) {
    const [own] = factsOf(invoice, { keys, atSeconds });
    if (own?.kind !== "invoice") continue;
    const { subscriptionId, paid = {}, lines } = own.facts;
    if (!subscriptionId || !precedesCutOver(paidSeconds(paid), rules) || !runsPast(rules, own.facts, since)) continue;
    const isBilledAhead = lines?.some(({ period }) => period && period.start >= cutOver) ?? false;
    const mayGrant = isBilledAhead || runsPast(rules, own.facts, cutOver + SHORTEST_MONTH_SECONDS - 1);
    yield { kind: "invoice", id: own.id, subscriptionId, mayGrant };
  }
}

export async function planAdoption(
  context: OperatorContext,
  { rate, force }: { readonly rate: number; readonly force: boolean },
  report: Report,
): Promise<Plan> {
  const [stripe, start] = [await context.stripe(), await startRehearsal(context)];
  const { rules } = start;
  const [keys, atSeconds] = [rules.metadataKeys, Math.floor(context.inbox.now() / 1000)];
  const [statuses, subscribers] = [new Tally(), new Map<string, Subscriber>()];
  // With no status given, Stripe lists all that are not canceled.
  for await (const found of listed(stripe, "subscriptions", (client, page) => client.subscriptions.list(page))) {
    statuses.add(found.status);
    subscribers.set(found.id, { facts: factsOf(found, { keys, atSeconds }), invoices: [] });
    report(`Listed ${counted(subscribers.size, "subscription")}`);
  }
  let [invoices, previewed, waiting] = [0, 0, 0];
  for await (const { subscriptionId, ...invoice } of runningInvoices(stripe, rules, atSeconds)) {
    const subscriber = subscribers.get(subscriptionId) ?? { invoices: [] };
    subscriber.invoices.unshift(invoice);
    subscribers.set(subscriptionId, subscriber);
    report(`Listed ${counted(++invoices, "invoice")}`);
  }

  const commits: Commit[] = [];
  await inParallel(subscribers.values(), async ({ facts, invoices: own }) => {
    // Its refunds take several reads to find, so an invoice with no month to come is left out.
    const granting = own.filter(({ mayGrant }) => mayGrant);
    const after = await withSyncs(facts ? await withFacts(start, facts, "sync") : start, granting);
    if (!force) await refuseEarlierSales(after);
    commits.push(...after.commits);
    waiting += granting.filter(({ id }) => booksOf(after).get("invoice", id)?.waitingFor).length;
    report(`Previewed ${++previewed}`, previewed / subscribers.size);
  });
  const accounts = await previewAccounts(context, commits);
  const [shown, { units, text }] = [shownAs(accounts, context), totalOf(accounts)];
  const objects = [...subscribers].flatMap(([id, { facts, invoices }]): StripeObject[] =>
    facts ? [{ kind: "subscription", id }, ...invoices] : invoices,
  );
  const what = `${counted(statuses.total, "subscription")} (${statuses}) and ${counted(invoices, "paid invoice")}`;
  const data = { found: statuses.total, statuses, invoices, units, accounts, results: {}, troubled: [] };
  return {
    ...shown,
    headline: `Would sync ${what}.`,
    notes: those(
      accounts.length > 0 && `In all: ${text}.`,
      ...shown.notes,
      rules.grantsFromSeconds === undefined && "grantsFrom is not set, so no invoice is adopted.",
    ),
    warnings: those(
      waiting > 0 && `The totals leave out ${counted(waiting, "invoice")} that would wait, as for an account.`,
    ),
    data,
    label: `Sync ${statuses.total}`,
    async apply(tell) {
      await recordChange(context, { action: "sync --subscriptions" });
      const queue = async ({ kind, id }: StripeObject): Promise<string[]> => [
        await requestSync(context.inbox, kind, id),
      ];
      const ran = await runEvents(context, objects, queue, { rate, accounts, report: tell });
      const { results } = ran.data;
      const next = ["waiting", "unmatched", "retrying", "dead"].flatMap((state): NextStep[] =>
        results.of(state) ? [{ action: "listEvents", type: "paidonce.sync", state, why: `To list the ${state}:` }] : [],
      );
      return { ...ran, headline: `Synced ${what}: ${results}.`, next, data: { ...data, ...ran.data } };
    },
  };
}
