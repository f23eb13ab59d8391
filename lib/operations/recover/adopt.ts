import pMap from "p-map";
import { Books, type Loaded } from "../../billing/books.js";
import type { Fact, InvoiceFacts } from "../../billing/facts.js";
import { entryOf } from "../../billing/grants/terms.js";
import { paidSeconds, precedesCutOver } from "../../billing/purchase.js";
import type { CallStripe } from "../../stripe/client.js";
import { factsOf } from "../../stripe/facts.js";
import { listed } from "../../stripe/paging.js";
import { readNow } from "../../stripe/read-now.js";
import type { DeployedRules } from "../../sweeper/deployed-rules.js";
import { pacer, Tally } from "../bulk.js";
import { type Plan, those } from "../change.js";
import type { NextStep, OperatorContext, Report } from "../context.js";
import { ChangeTotals, effectsOf } from "../correct/preview.js";
import { shownAs, totalOf } from "../correct/preview-accounts.js";
import { EventFollower } from "../follower.js";
import { recordChange } from "../journal.js";
import { movedBy } from "../moved.js";
import { counted } from "../phrases.js";
import { requestSync } from "../requests.js";
import { deployedRules } from "../rules.js";

// Takes over a previous system's subscribers: their access, and the months that they have paid for beyond the cut-over.

const DAY_SECONDS = 86_400;
/** Stripe bills at most three years at a time. */
const LONGEST_PERIOD_SECONDS = 3 * 366 * DAY_SECONDS;
const SHORTEST_MONTH_SECONDS = 28 * DAY_SECONDS;
const PREVIEWS_AT_ONCE = 4;

interface Subscriber {
  /** Absent if it has been cancelled, and only its paid time still runs. */
  readonly facts?: readonly Fact[];
  /** Oldest first. */
  readonly invoices: { readonly id: string; readonly mayGrant: boolean }[];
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
    yield { id: own.id, subscriptionId, mayGrant };
  }
}

export async function planAdoption(context: OperatorContext, perSecond: number, report: Report): Promise<Plan> {
  const [stripe, rules, now] = [await context.stripe(), await deployedRules(context), context.inbox.now()];
  const [keys, atSeconds] = [rules.metadataKeys, Math.floor(now / 1000)];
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

  const totals = new ChangeTotals();
  async function preview({ facts, invoices: own }: Subscriber): Promise<void> {
    let known: Loaded | undefined;
    const learn = async (news: readonly Fact[]): Promise<void> => {
      const effects = await effectsOf(context.table, rules, news, stripe, known, "sync");
      totals.add(effects);
      known = effects.records;
    };
    if (facts) await learn(facts);
    // Its refunds take several reads to find, so an invoice with no month to come is left out.
    const granting = own.filter(({ mayGrant }) => mayGrant);
    for (const { id } of granting) await learn((await readNow(stripe, "invoice", id, keys, now)).facts);
    const books = new Books(known ?? new Map());
    waiting += granting.filter(({ id }) => books.get("invoice", id)?.waitingFor).length;
    report(`Previewed ${++previewed}`, previewed / subscribers.size);
  }
  await pMap(subscribers.values(), preview, { concurrency: PREVIEWS_AT_ONCE });

  const accounts = await totals.previews(context);
  const [shown, { units, text }] = [shownAs(accounts, context), totalOf(accounts)];
  const requests = [...subscribers].flatMap(([id, { facts, invoices }]) => [
    ...(facts ? [["subscription", id] as const] : []),
    ...invoices.map((invoice) => ["invoice", invoice.id] as const),
  ]);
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
      const [after, pace] = [new EventFollower(context.table), pacer(perSecond)];
      const startedAt = context.inbox.now();
      for (const [done, [kind, id]] of requests.entries()) {
        await pace();
        await after.follow(await requestSync(context.inbox, kind, id));
        tell(`Queued ${done + 1}`, done / requests.length);
      }
      await after.finish();
      const next = (["waiting", "unmatched", "retrying", "dead"] as const)
        .filter((state) => after.counts.of(state) > 0)
        .map(
          (state): NextStep => ({
            action: "listEvents",
            type: "paidonce.sync",
            state,
            why: `Those that are ${state}:`,
          }),
        );
      const { entries, tables } = await movedBy(context, after, accounts, startedAt);
      return {
        ...after.outcome,
        headline: `Synced ${what}: ${after.counts}.`,
        tables: [...tables, ...(after.outcome.tables ?? [])],
        next,
        data: { ...data, results: after.counts, troubled: after.troubled, entries },
      };
    },
  };
}
