import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { paidSeconds } from "../../../billing/purchase.js";
import { consult } from "../../../ledger/records.js";
import { type CallStripe, StripeUnavailableError } from "../../../stripe/client.js";
import type { ObjectKind } from "../../../stripe/facts.js";
import { PAGE_SIZE } from "../../../stripe/paging.js";
import { firstOf, pacer, Tally } from "../../bulk.js";
import type { NextStep, OperatorContext, Report } from "../../context.js";
import { EventFollower } from "../../follower.js";
import { searchEvents } from "../../inspect/search.js";
import { idsIn, kindOf } from "../../inspect/trail/related.js";
import { counted, grouped, spanText } from "../../phrases.js";
import { applySync } from "../../recover/sync.js";
import { Refusal } from "../../refusal.js";
import { deployedRules } from "../../rules.js";
import { compare, type Difference, type Verdict } from "./compare.js";
import { changedSince, listPeriod, readSubject, type StripeFacts, type StripeReader } from "./stripe-side.js";
import { type Period, type Subject, survey } from "./survey.js";

// Stripe's lists are compared with the records in bulk. Neither is a snapshot, so whatever seems to differ is read
// again on its own from both sides, and only that second look is reported.

/** Half of the least that Stripe allows an account in a month. */
export const DEFAULT_MAX_READS = 5000;
/** What changed at Stripe this recently may still be on its way. */
const IN_FLIGHT_MS = 10 * 60_000;
const READS_PER_LOOK = 3;
const SUBJECTS_PER_READ = 100;
const MAX_UNFINISHED_READ = 5000;
const PAUSES_MS = [1000, 4000, 15_000];

export interface ReconcileQuery extends Pick<Period, "sinceMs">, Partial<Pick<Period, "untilMs">> {
  /** Counts sales from before this deployment's first use as its own. */
  readonly beforeInstallation?: boolean;
}

/** `estimatedReads` holds if all agrees. Each difference takes about three more. */
export type ReconcilePlan = Awaited<ReturnType<typeof planReconcile>>;

/** Scans the table, and reads nothing from Stripe. */
export async function planReconcile(
  context: OperatorContext,
  { sinceMs, untilMs = Date.now(), beforeInstallation }: ReconcileQuery,
) {
  const rules = await deployedRules(context);
  const found = await survey(context.table, { sinceMs, untilMs });
  const pages = Object.values(found.listed).map((count) => Math.floor(count / PAGE_SIZE) + 1);
  const ofDisputesAndNotes = 2;
  const estimatedReads = pages.reduce((sum, each) => sum + each, ofDisputesAndNotes) + found.older * READS_PER_LOOK;
  const byDefault = beforeInstallation ? 0 : found.inChargeSinceMs;
  const inChargeSinceMs = rules.grantsFromSeconds === undefined ? byDefault : rules.grantsFromSeconds * 1000;
  return { sinceMs, untilMs, estimatedReads, rules, survey: found, inChargeSinceMs, beforeInstallation };
}

/** The last close look at a subject. It holds for as long as the records compare with these facts as they did. */
interface Look {
  readonly stripe: StripeFacts | undefined;
  readonly compared: Verdict;
  readonly verdict: Exclude<Verdict, "unsure"> | "in_flight";
}

export interface Reconciliation {
  /** What was compared and does not differ, by verdict, with `in_flight` for what may still be on its way. */
  readonly counts: Tally;
  readonly differences: Difference[];
  reads: number;
  /** False if the limit of reads was reached first. */
  complete: boolean;
  /** By id, for the differences. */
  readonly looks: Map<string, Look>;
  /** The differences that a sync has been asked for. */
  readonly syncedIds: Set<string>;
}

export type Findings = Reconciliation & { readonly fixed?: Difference[]; readonly next: NextStep[] };

export interface ReconcileOptions {
  readonly maxReads?: number;
  readonly onProgress?: (soFar: Reconciliation) => void;
}

class ReadLimitError extends Error {}

/** Counts the reads, stops at the limit, and waits out a 429 or a short outage. */
function metered(stripe: CallStripe, soFar: Reconciliation, options: ReconcileOptions): CallStripe {
  return async (what, call) => {
    for (let failures = 0; ; failures++) {
      if (soFar.reads >= (options.maxReads ?? DEFAULT_MAX_READS)) throw new ReadLimitError();
      soFar.reads++;
      options.onProgress?.(soFar);
      try {
        return await stripe(what, call);
      } catch (error) {
        if (!(error instanceof StripeUnavailableError) || failures === PAUSES_MS.length) throw error;
        await sleep(PAUSES_MS[failures]);
      }
    }
  };
}

function verdictsOn(
  { table }: OperatorContext,
  { rules, inChargeSinceMs }: ReconcilePlan,
  stripe: StripeFacts | undefined,
  subjects: readonly Subject[],
): Promise<Verdict[]> {
  return consult(table, (books) => subjects.map((each) => compare({ rules, books, stripe, inChargeSinceMs }, each)));
}

/** Stripe is read first, so the record is never the older of the two. */
async function lookClosely(
  context: OperatorContext,
  plan: ReconcilePlan,
  reader: StripeReader,
  subject: Subject,
): Promise<Look> {
  const stripe = await readSubject(reader, subject);
  const [compared = "other"] = await verdictsOn(context, plan, stripe, [subject]);
  if (typeof compared === "string") return { stripe, compared, verdict: compared === "unsure" ? "other" : compared };
  const { paid } = stripe?.get("payment", subject.id) ?? stripe?.get("invoice", subject.id) ?? {};
  const ageMs = paid ? Date.now() - paidSeconds(paid) * 1000 : Infinity;
  // An invoice on a test clock can be paid in the future.
  const isInFlight = compared.problem === "missing" && Math.abs(ageMs) < IN_FLIGHT_MS;
  return { stripe, compared, verdict: isInFlight ? "in_flight" : compared };
}

/** What has an event in the queue here, or a recent one at Stripe. */
async function inFlight({ table }: OperatorContext, reader: StripeReader, startedMs: number): Promise<Set<string>> {
  const ids = await changedSince(reader, startedMs - IN_FLIGHT_MS);
  const [queued] = await firstOf(searchEvents(table, { states: ["received", "processing"] }), MAX_UNFINISHED_READ);
  return new Set([...ids, ...queued.flatMap(idsIn)]);
}

export function withMoreReads({ sinceMs, untilMs, beforeInstallation }: ReconcilePlan, tooFew: number): NextStep {
  const maxReads = 2 * tooFew;
  const why = `Take a shorter period, or allow ${counted(maxReads, "read")} of Stripe:`;
  return { action: "reconcile", ...spanText({ sinceMs, untilMs }), beforeInstallation, maxReads, why };
}

/** Reads only. */
export async function reconcile(
  context: OperatorContext,
  plan: ReconcilePlan,
  options: ReconcileOptions = {},
): Promise<Findings> {
  const { maxReads = DEFAULT_MAX_READS } = options;
  if (plan.estimatedReads > maxReads) {
    const cost = `This would take about ${counted(plan.estimatedReads, "read")} of Stripe, and the limit is ${grouped(maxReads)}.`;
    throw new Refusal("usage", cost, { next: [withMoreReads(plan, plan.estimatedReads)] });
  }
  const startedMs = Date.now();
  const result: Reconciliation = {
    counts: new Tally(),
    differences: [],
    reads: 0,
    complete: true,
    looks: new Map(),
    syncedIds: new Set(),
  };
  const reader = { stripe: metered(await context.stripe(), result, options), keys: plan.rules.metadataKeys };
  try {
    const listed = await listPeriod(reader, plan);
    const subjects = [
      ...new Map([...plan.survey.subjects, ...listed.subjects.map((each) => [each.id, each] as const)]).values(),
    ];
    for (let start = 0; start < subjects.length; start += SUBJECTS_PER_READ) {
      const batch = subjects.slice(start, start + SUBJECTS_PER_READ);
      const verdicts = await verdictsOn(context, plan, listed.facts, batch);
      for (const [position, subject] of batch.entries()) {
        const first = verdicts[position];
        const isSettled = typeof first === "string" && first !== "unsure";
        const look = isSettled ? undefined : await lookClosely(context, plan, reader, subject);
        const verdict = look?.verdict ?? first ?? "other";
        if (look && typeof verdict === "object") result.looks.set(subject.id, look);
        if (typeof verdict === "object") result.differences.push(verdict);
        else if (verdict !== "part") result.counts.add(verdict);
      }
    }
    const canBeLate = ({ problem }: Difference): boolean => problem !== "unknown";
    const moving = result.differences.some(canBeLate) ? await inFlight(context, reader, startedMs) : new Set();
    for (const each of result.differences.splice(0)) {
      if (canBeLate(each) && moving.has(each.id)) result.counts.add("in_flight");
      else result.differences.push(each);
    }
  } catch (error) {
    if (!(error instanceof ReadLimitError)) throw error;
    result.complete = false;
  }
  return { ...result, next: stepsAfter(plan, result) };
}

function stepsAfter(
  { sinceMs, untilMs, beforeInstallation }: ReconcilePlan,
  { differences, counts }: Reconciliation,
  fixed?: readonly Difference[],
): NextStep[] {
  const unknown = differences.filter(({ problem }) => problem === "unknown");
  const [[first], [other]] = [unknown, differences.filter(({ problem }) => problem !== "unknown")];
  const isFixed = fixed !== undefined;
  const knownThere = [...differences, ...(fixed ?? [])].some(({ problem }) => problem === "differs");
  const steps: (NextStep | false | undefined)[] = [
    other &&
      !isFixed && {
        action: "reconcile",
        ...spanText({ sinceMs, untilMs }),
        beforeInstallation,
        fix: true,
        why: "To apply what Stripe has:",
      },
    other &&
      isFixed && { action: "show", id: other.id, why: "A sync did not settle this. Look, then assign or void it:" },
    first &&
      counts.of("agreed", "waiting") === 0 &&
      !knownThere && {
        action: "doctor",
        why: "Nothing agrees. First check that the key is of the right Stripe account:",
      },
    first && {
      action: "void",
      id: first.id,
      why: "Look each up, then withdraw it. The first:",
    },
    counts.of("waiting") > 0 && { action: "listEvents", state: "waiting", why: "Some are paid, and wait for a fact:" },
  ];
  return steps.filter((step) => typeof step === "object");
}

/** The object to sync. A payment's Session brings the payment too. */
export function objectOf({ kind, id, sessionId }: Difference): { kind: ObjectKind; id: string } {
  return { kind: kindOf(sessionId ?? id) ?? (kind === "payment" ? "payment_intent" : kind), id: sessionId ?? id };
}

/** How the differences of `found` stand now. Stripe is read only for those whose records have changed since. */
export async function compareAgain(
  context: OperatorContext,
  plan: ReconcilePlan,
  found: Reconciliation,
): Promise<Findings> {
  const { looks, syncedIds } = found;
  // Changes have been made, so their check is not cut short.
  const stripe = metered(await context.stripe(), found, { maxReads: Infinity });
  const [counts, differences, fixed] = [new Tally(), [] as Difference[], [] as Difference[]];
  for (const [name, count] of found.counts.entries()) counts.add(name, count);
  for (const each of found.differences) {
    let look = looks.get(each.id);
    const [compared] = await verdictsOn(context, plan, look?.stripe, [each]);
    if (!look || !isDeepStrictEqual(compared, look.compared)) {
      look = await lookClosely(context, plan, { stripe, keys: plan.rules.metadataKeys }, each);
      looks.set(each.id, look);
    }
    if (typeof look.verdict === "object") differences.push(look.verdict);
    else if (syncedIds.has(each.id)) fixed.push(each);
    else if (look.verdict !== "part") counts.add(look.verdict);
  }
  const result = { ...found, counts, differences, fixed: syncedIds.size > 0 ? fixed : undefined };
  return { ...result, next: stepsAfter(plan, result, result.fixed) };
}

/** Syncs each difference that Stripe has, or `only` these, and compares again. What Stripe does not know is left. */
export async function fixDifferences(
  context: OperatorContext,
  plan: ReconcilePlan,
  found: Reconciliation,
  { rate, report, only = found.differences }: { rate: number; report?: Report; only?: readonly Difference[] },
): Promise<Findings & { after: EventFollower }> {
  const [after, pace] = [new EventFollower(context.table), pacer(rate)];
  const known = only.filter(({ problem }) => problem !== "unknown");
  for (const [done, each] of known.entries()) {
    await pace();
    await after.follow(await applySync(context, objectOf(each), "reconcile"));
    found.syncedIds.add(each.id);
    report?.(`Synced ${done + 1} of ${known.length}`, done / known.length);
  }
  await after.finish();
  for (const { id } of known) found.looks.delete(id);
  return { ...(await compareAgain(context, plan, found)), after };
}
