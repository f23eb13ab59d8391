import pMap from "p-map";
import { Books, type Loaded } from "../../../billing/books.js";
import type { Fact } from "../../../billing/facts.js";
import { same } from "../../../billing/merge.js";
import { paidSeconds, stands } from "../../../billing/purchase.js";
import type { CatalogEntry } from "../../../config/types.js";
import { type EventItem, unpacked } from "../../../inbox/event-item.js";
import { replay } from "../../../inbox/interventions.js";
import { PREFIXES } from "../../../ledger/keys.js";
import { consult } from "../../../ledger/records.js";
import { StripeNotFoundError } from "../../../stripe/client.js";
import { factsOf } from "../../../stripe/facts.js";
import type { DeployedRules } from "../../../sweeper/deployed-rules.js";
import { groupedBy, pacer } from "../../bulk.js";
import { type NextStep, type OperatorContext, type Report, stripeIfAny } from "../../context.js";
import { EventFollower } from "../../follower.js";
import { type EventFilter, searchEvents } from "../../inspect/search.js";
import { recordChange } from "../../journal.js";
import { counted, some } from "../../phrases.js";
import { Refusal } from "../../refusal.js";
import { requestCorrection } from "../../requests.js";
import { deployedRules } from "../../rules.js";
import { type HolderRecord, holderIn, scanByPrefix } from "../../scan.js";
import { holderOf } from "../holder.js";
import { ChangeTotals, effectsOf } from "../preview.js";
import { totalOf } from "../preview-accounts.js";

// Only purchases whose grant would change are asked to. So a run that was stopped, or that is made twice, does the rest.

const PREVIEWS_AT_ONCE = 8;

type Candidate = Exclude<HolderRecord, { kind: "subscription" }>;

/** The times are those at which the purchases were paid. */
export interface RepriceQuery extends Pick<EventFilter, "sinceMs" | "untilMs"> {
  readonly sku: string;
  /** Only this purchase, by any of its ids. */
  readonly purchase?: string;
  /** Also invoices with prorations that were settled before prorations granted anything. */
  readonly oldProrations?: boolean;
}

export interface Repricing extends Pick<Candidate, "kind" | "id"> {
  /** Of its last repricing, which a new one must pass even from a machine whose clock is behind. */
  readonly lastStamp: number;
  /** With no API key, the stored event that brings an old invoice's lines. */
  readonly replayId?: string;
}

function isOf({ kind, record }: Candidate, { sku, prices, products }: CatalogEntry): boolean {
  if (record.grant?.terms.some((terms) => terms.sku === sku)) return true;
  const lines = (kind === "payment" ? record.facts.lineItems : record.facts.lines) ?? [];
  return lines.some(({ price, product }) => prices.includes(price) || products.includes(product ?? ""));
}

const hasProrations = ({ kind, record }: Candidate): boolean =>
  kind === "invoice" && (record.facts.lines ?? []).some(({ proration }) => proration);

async function* candidates(
  { table }: OperatorContext,
  only?: Pick<Candidate, "kind" | "id">,
): AsyncGenerator<Candidate[]> {
  if (only) {
    const record = await consult(table, (books) => books.get(only.kind, only.id));
    yield [{ kind: only.kind, id: only.id, record } as Candidate];
    return;
  }
  for await (const page of scanByPrefix(table, PREFIXES.purchases))
    yield page.flatMap((item) => holderIn(item) ?? []) as Candidate[];
}

function factFor({ inbox }: OperatorContext, { kind, id, lastStamp }: Repricing, sku: string): Fact {
  return { kind, id, facts: { repriced: [{ id: sku, stamp: Math.max(inbox.now(), lastStamp + 1) }] } };
}

/** An old invoice's record lacks its lines' signs and periods. With no API key, only its stored event has them. */
async function storedLines(
  { table }: OperatorContext,
  { metadataKeys: keys }: DeployedRules,
  id: string,
): Promise<{ facts: Fact[]; replayId?: string } | undefined> {
  for await (const event of searchEvents(table, { objectId: id, type: "invoice.paid" })) {
    const { object, createdSeconds: atSeconds, isReadLater } = unpacked(event);
    if (object) return { facts: factsOf(object, { keys, atSeconds, event, isReadLater }), replayId: event.id };
  }
  return undefined;
}

export type RepricePlan = Awaited<ReturnType<typeof planReprice>>;

/** Scans the table, and works out each purchase's new grant. It changes nothing. */
export async function planReprice(context: OperatorContext, query: RepriceQuery, report?: Report) {
  const { sku, sinceMs = 0, untilMs = Infinity } = query;
  const rules = await deployedRules(context);
  const product = rules.catalog.bySku.get(sku);
  if (!product) {
    const message = `The deployed catalog has no sku ${sku}. It has ${some(rules.catalog.bySku.keys())}.`;
    throw new Refusal("not_found", message, { field: "sku" });
  }
  const only = query.purchase === undefined ? undefined : await holderOf(context.table, query.purchase);
  if (only && !only.purchase) throw new Refusal("not_found", `${only.id} is a subscription. Give one of its invoices.`);
  const stripe = await stripeIfAny(context);

  const [totals, purchases, unreadable] = [new ChangeTotals(), [] as Repricing[], [] as string[]];
  let [found, oldProrations, redated, voided] = [0, 0, 0, 0];
  const preview = async (candidate: Candidate, soFar: { records?: Loaded }): Promise<unknown> => {
    const { kind, id, record } = candidate;
    const isOld = kind === "invoice" && record.pinned;
    if (isOld && hasProrations(candidate) && !query.oldProrations) return oldProrations++;
    const needsLines = isOld && !stripe && (hasProrations(candidate) || product.every || product.expires);
    const lines = needsLines ? await storedLines(context, rules, id) : { facts: [] };
    if (!lines) return unreadable.push(id);
    const repricing = { kind, id, lastStamp: record.facts.repriced?.find((each) => each.id === sku)?.stamp ?? 0 };
    const effects = await effectsOf(
      context.table,
      rules,
      [factFor(context, repricing, sku), ...lines.facts],
      stripe,
      soFar.records,
    ).catch((error) => {
      if (error instanceof StripeNotFoundError) return undefined;
      throw error;
    });
    if (!effects) return unreadable.push(id);
    const [before, after] = [soFar.records, effects.records].map(
      (records) => (new Books(records ?? new Map()).get(kind, id) ?? record).grant,
    );
    if (same(before, after)) return undefined;
    soFar.records = effects.records;
    totals.add(effects);
    if (!stands(after)) voided++;
    const grants = effects.commits.flatMap(({ entries }) => entries.flatMap((entry) => entry.grants ?? []));
    if (grants.some(({ was, expiresAt }) => was && was.expiresAt !== expiresAt)) redated++;
    return purchases.push({ ...repricing, replayId: lines.replayId });
  };
  const chosen: Candidate[] = [];
  for await (const page of candidates(context, only as Pick<Candidate, "kind" | "id"> | undefined)) {
    for (const each of page) {
      const { paid } = each.record.facts;
      const paidMs = paid ? paidSeconds(paid) * 1000 : Number.NaN;
      if (paidMs >= sinceMs && paidMs < untilMs && isOf(each, product)) chosen.push(each);
    }
  }
  // A subscription's invoices take from each other's grants, so each is worked out on what the one before has left.
  const together = groupedBy(
    chosen,
    ({ kind, id, record }) => (kind === "invoice" && record.facts.subscriptionId) || id,
  );
  const previewAll = async (group: readonly Candidate[]): Promise<void> => {
    const soFar = {};
    for (const candidate of group) {
      await preview(candidate, soFar);
      found++;
      report?.(`Found ${found}`);
    }
  };
  await pMap(together.values(), previewAll, { concurrency: PREVIEWS_AT_ONCE });
  const left = `Left ${counted(unreadable.length, "purchase")} alone`;
  const stepFor = (id: string): NextStep =>
    stripe
      ? { action: "show", id, why: `${left} that Stripe does not know. The first:` }
      : { action: "storeKey", why: `${left} whose stored event is gone. To read from Stripe:` };
  const next = unreadable.slice(0, 1).map(stepFor);
  const accounts = await totals.previews(context);
  return {
    sku,
    /** As deployed. */
    product,
    found,
    purchases,
    /** The sum of the changes, by unit. */
    units: totalOf(accounts).units,
    accounts,
    /** Old invoices with prorations that were not asked for. */
    oldProrations,
    /** Purchases whose credits get another expiry, or lose theirs. */
    redated,
    /** Those of the purchases that are void, and get only the terms. */
    voided,
    /** Those whose lines can be had neither from Stripe nor from a stored event. */
    unreadable,
    next,
  };
}

/** Asks for each purchase of the plan to be granted again, and waits for the results. */
export async function applyReprice(
  context: OperatorContext,
  { sku, purchases }: Pick<RepricePlan, "sku" | "purchases">,
  { rate, reason }: { readonly rate: number; readonly reason?: string },
  report?: Report,
): Promise<EventFollower> {
  const { table, inbox } = context;
  const [after, pace] = [new EventFollower(table), pacer(rate)];
  for (const [done, purchase] of purchases.entries()) {
    const { id, replayId } = purchase;
    await pace();
    await recordChange(context, { action: "reprice", objectId: id, detail: `sku ${sku}`, reason });
    await after.follow(await requestCorrection(inbox, "reprice", factFor(context, purchase, sku)));
    const replayed: EventItem | undefined = replayId ? await replay(inbox, replayId) : undefined;
    if (replayed) await after.follow(replayed.id, replayed);
    report?.(`Queued ${done + 1} of ${purchases.length}`, done / purchases.length);
  }
  await after.finish();
  return after;
}
