import type { Fact } from "../../../billing/facts.js";
import { same } from "../../../billing/merge.js";
import { paidSeconds, stands } from "../../../billing/purchase.js";
import type { CatalogEntry } from "../../../config/types.js";
import { unpacked } from "../../../inbox/event-item.js";
import { replay } from "../../../inbox/interventions.js";
import { PREFIXES } from "../../../ledger/keys.js";
import { consult } from "../../../ledger/records.js";
import { StripeNotFoundError } from "../../../stripe/client.js";
import { factsOf } from "../../../stripe/facts.js";
import { groupedBy, inParallel } from "../../bulk.js";
import type { OperatorContext, Report } from "../../context.js";
import { searchEvents } from "../../inspect/search.js";
import { recordChange } from "../../journal.js";
import { type Queued, type Ran, runEvents } from "../../moved.js";
import { type Span, some } from "../../phrases.js";
import { Refusal } from "../../refusal.js";
import { requestCorrection } from "../../requests.js";
import { type HolderRecord, holderIn, scanByPrefix } from "../../scan.js";
import { holderOf } from "../holder.js";
import { booksOf, type Rehearsal, startRehearsal, TooOld, withFacts } from "../preview.js";
import { type AccountPreview, type Commit, previewAccounts, totalOf } from "../preview-accounts.js";
import type { Sale } from "./eras.js";

// Only purchases whose grant would change are asked to. So a run that was stopped, or that is made twice, does the rest.

type Candidate = Exclude<HolderRecord, { kind: "subscription" }>;

/** The times are those at which the purchases were paid. */
interface RepriceQuery extends Span {
  readonly sku: string;
  /** Only this purchase, by any of its ids. */
  readonly purchase?: string;
  /** Also invoices with prorations that were settled before prorations granted anything. */
  readonly oldProrations?: boolean;
}

interface Repricing extends Pick<Candidate, "kind" | "id"> {
  /** Of its last repricing, which a new one must pass even from a machine whose clock is behind. */
  readonly lastStamp: number;
  /** With no API key, the stored event that brings an old invoice's lines. */
  readonly replayId?: string;
}

interface RepricePlan {
  readonly sku: string;
  /** As deployed. */
  readonly product: CatalogEntry;
  readonly found: number;
  /** Those that were found, but for any that an earlier run has brought up to date. */
  readonly sales: Sale[];
  readonly purchases: Repricing[];
  readonly accounts: AccountPreview[];
  /** The sum of the changes, by unit. */
  readonly units: Readonly<Record<string, number>>;
  /** Old invoices with prorations that were not asked for. */
  readonly oldProrations: number;
  /** Purchases whose credits get another expiry, or lose theirs. */
  readonly redated: number;
  /** Those of the purchases that are void, and get only the terms. */
  readonly voided: number;
  /** Those whose lines can be had neither from Stripe nor, with no key, from a stored event. */
  readonly unreadable: string[];
  /** Those that would get an expiry, and are too many entries old for that. */
  readonly tooOld: string[];
  readonly hasKey: boolean;
}

function isOf({ kind, record }: Candidate, { sku, prices, products }: CatalogEntry): boolean {
  if (record.grant?.terms.some((terms) => terms.sku === sku)) return true;
  const lines = (kind === "payment" ? record.facts.lineItems : record.facts.lines) ?? [];
  return lines.some(({ price, product }) => prices.includes(price) || products.includes(product ?? ""));
}

const paidMsOf = ({ record: { facts } }: Candidate): number => (facts.paid ? paidSeconds(facts.paid) * 1000 : -1);

async function candidates(
  { table }: OperatorContext,
  query: RepriceQuery,
  product: CatalogEntry,
): Promise<Candidate[]> {
  const { purchase, sinceMs = 0, untilMs = Infinity } = query;
  const matches = (each: Candidate): boolean =>
    paidMsOf(each) >= sinceMs && paidMsOf(each) < untilMs && isOf(each, product);
  if (purchase !== undefined) {
    const { kind, id } = await holderOf(table, purchase);
    if (kind === "subscription") throw new Refusal("not_found", `${id} is a subscription. Give one of its invoices.`);
    return [{ kind, id, record: await consult(table, (books) => books.get(kind, id)) } as Candidate].filter(matches);
  }
  const found: Candidate[] = [];
  for await (const page of scanByPrefix(table, PREFIXES.purchases)) {
    found.push(...(page.flatMap((item) => holderIn(item) ?? []) as Candidate[]).filter(matches));
  }
  return found;
}

function factFor({ inbox }: OperatorContext, { kind, id, lastStamp }: Repricing, sku: string): Fact {
  return { kind, id, facts: { repriced: [{ id: sku, stamp: Math.max(inbox.now(), lastStamp + 1) }] } };
}

/** An old invoice's record lacks its lines' signs and periods. With no API key, only its stored event has them. */
async function storedLines(
  { context, rules: { metadataKeys: keys } }: Rehearsal,
  id: string,
): Promise<{ facts: Fact[]; replayId?: string } | undefined> {
  for await (const event of searchEvents(context.table, { objectId: id, type: "invoice.paid" })) {
    const { object, createdSeconds: atSeconds, isReadLater } = unpacked(event);
    if (object) return { facts: factsOf(object, { keys, atSeconds, event, isReadLater }), replayId: event.id };
  }
  return undefined;
}

/** Scans the table, and works out each purchase's new grant. It changes nothing. */
export async function planReprice(
  context: OperatorContext,
  query: RepriceQuery,
  report?: Report,
): Promise<RepricePlan> {
  const { sku } = query;
  const start = await startRehearsal(context);
  const product = start.rules.catalog.bySku.get(sku);
  if (!product) {
    const message = `The deployed catalog has no sku ${sku}. It has ${some(start.rules.catalog.bySku.keys())}.`;
    throw new Refusal("not_found", message, { field: "sku" });
  }
  const [sales, purchases, unreadable, commits] = [[] as Sale[], [] as Repricing[], [] as string[], [] as Commit[]];
  const tooOld: string[] = [];
  const counts = { found: 0, oldProrations: 0, redated: 0, voided: 0 };

  /** Nothing unless the purchase would change. */
  const tryOn = async (before: Rehearsal, candidate: Candidate): Promise<Rehearsal | undefined> => {
    const { kind, id, record } = candidate;
    const isOld = kind === "invoice" && record.pinned;
    const hasOldProrations = isOld && record.facts.lines?.some(({ proration }) => proration);
    if (hasOldProrations && !query.oldProrations) {
      counts.oldProrations++;
      return undefined;
    }
    const needsLines = isOld && !start.stripe && (hasOldProrations || product.every || product.expires);
    const lines = needsLines ? await storedLines(start, id) : { facts: [] };
    const repricing = { kind, id, lastStamp: record.facts.repriced?.find((each) => each.id === sku)?.stamp ?? 0 };
    const after =
      lines &&
      (await withFacts({ ...before, commits: [] }, [factFor(context, repricing, sku), ...lines.facts]).catch((error) =>
        error instanceof StripeNotFoundError ? undefined : Promise.reject(error),
      ));
    if (!after) {
      unreadable.push(id);
      return undefined;
    }
    const [was, is] = [before, after].map((each) => (booksOf(each).get(kind, id) ?? record).grant);
    const sold = record.grant?.terms.find((each) => each.sku === sku);
    const [terms, wouldChange] = [sold && { ...sold, price: undefined, interval: undefined }, !same(was, is)];
    if (wouldChange || !repricing.lastStamp) sales.push({ paidMs: paidMsOf(candidate), terms, wouldChange });
    if (!wouldChange) return undefined;
    const grants = after.commits.flatMap(({ entries }) => entries.flatMap((entry) => entry.grants ?? []));
    if (grants.some((each) => each.was && each.was.expiresAt !== each.expiresAt)) counts.redated++;
    if (!stands(is)) counts.voided++;
    purchases.push({ ...repricing, replayId: lines.replayId });
    commits.push(...after.commits);
    return after;
  };
  // A subscription's invoices take from each other's grants, so each is worked out on what the one before has left.
  const together = groupedBy(
    await candidates(context, query, product),
    ({ kind, id, record }) => (kind === "invoice" && record.facts.subscriptionId) || id,
  );
  await inParallel(together.values(), async (group) => {
    let soFar = start;
    for (const candidate of group) {
      try {
        soFar = (await tryOn(soFar, candidate)) ?? soFar;
      } catch (error) {
        if (!(error instanceof TooOld)) throw error;
        tooOld.push(candidate.id);
      }
      counts.found++;
      report?.(`Found ${counts.found}`);
    }
  });
  const accounts = await previewAccounts(context, commits);
  const { units } = totalOf(accounts);
  const hasKey = Boolean(start.stripe);
  return { sku, product, ...counts, sales, purchases, accounts, units, unreadable, tooOld, hasKey };
}

/** Asks for each purchase of the plan to be granted again, and waits for the results. */
export function applyReprice(
  context: OperatorContext,
  { sku, purchases, accounts }: RepricePlan,
  { rate, reason }: { readonly rate: number; readonly reason?: string },
  report?: Report,
): Promise<Ran> {
  const { inbox } = context;
  const queue = async (purchase: Repricing): Promise<Queued> => {
    await recordChange(context, { action: "reprice", objectId: purchase.id, detail: `sku ${sku}`, reason });
    const eventId = await requestCorrection(inbox, "reprice", factFor(context, purchase, sku));
    return [eventId, purchase.replayId && (await replay(inbox, purchase.replayId))];
  };
  return runEvents(context, purchases, queue, { rate, accounts, report });
}
