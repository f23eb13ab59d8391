import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { paidSeconds } from "../../../billing/purchase.js";
import { consult } from "../../../ledger/records.js";
import { StripeUnavailableError } from "../../../stripe/client.js";
import type { ObjectKind } from "../../../stripe/facts.js";
import type { Deployed } from "../../../sweeper/deployed-rules.js";
import { inBatches } from "../../books/streams.js";
import { firstOf, Tally } from "../../bulk.js";
import type { NextStep, OperatorContext } from "../../context.js";
import { searchEvents } from "../../inspect/search.js";
import { idsIn, kindOf } from "../../inspect/trail/related.js";
import { type Ran, runEvents } from "../../moved.js";
import { counted, grouped, spanText } from "../../phrases.js";
import { applySync } from "../../recover/sync.js";
import { Refusal } from "../../refusal.js";
import { deployedRules } from "../../rules.js";
import { compare, type Difference, type Verdict } from "./compare.js";
import { changedSince, listPeriod, readSubject, type StripeFacts, type StripeReader } from "./stripe-side.js";
import { type Period, type Subject, type Survey, survey } from "./survey.js";

// Stripe's lists are compared with the records in bulk. Neither is a snapshot, so whatever seems to differ is read
// again on its own from both sides, and only that second look is reported.

/** Half of the least that Stripe allows an account in a month. */
const DEFAULT_MAX_READS = 5000;
/** What changed at Stripe this recently may still be on its way. */
const IN_FLIGHT_MS = 10 * 60_000;
const SUBJECTS_PER_READ = 100;
const MAX_UNFINISHED_READ = 5000;
const PAUSES_MS = [1000, 4000, 15_000];

interface Query extends Period {
  /** Counts sales from before this deployment's first use as its own. */
  readonly beforeInstallation?: boolean;
}

/** The last close look at a subject. It holds for as long as the records compare with these facts as they did. */
interface Look {
  readonly subject: Subject;
  readonly stripe: StripeFacts | undefined;
  readonly compared: Verdict;
  readonly verdict: Exclude<Verdict, "unsure"> | "in_flight";
}

/** A comparison as far as it has come. */
export interface Reconciliation extends Query, Survey {
  readonly context: OperatorContext;
  readonly rules: Deployed;
  /** By verdict: what did not differ. */
  readonly counts: Tally;
  /** By id: what did, and of that what a sync has been asked for. */
  readonly looks: Map<string, Look>;
  readonly synced: Map<string, Difference>;
  reads: number;
  /** False if the limit of reads was reached first. */
  complete: boolean;
}

export interface Findings extends Pick<Reconciliation, "counts" | "reads" | "complete"> {
  readonly differences: Difference[];
  readonly fixed: Difference[];
  readonly next: NextStep[];
}

/** Scans the table, and reads nothing from Stripe. */
export async function planReconcile(context: OperatorContext, query: Query): Promise<Reconciliation> {
  const rules = await deployedRules(context);
  const found = await survey(context.table, query);
  const byDefault = query.beforeInstallation ? 0 : found.inChargeSinceMs;
  const inChargeSinceMs = rules.grantsFromSeconds === undefined ? byDefault : rules.grantsFromSeconds * 1000;
  const soFar = { counts: new Tally(), looks: new Map(), synced: new Map(), reads: 0, complete: true };
  return { ...query, ...found, ...soFar, context, rules, inChargeSinceMs };
}

class ReadLimitError extends Error {}

/** Counts the reads, stops at the limit, and waits out a 429 or a short outage. */
async function readerOf(run: Reconciliation, maxReads: number, onRead?: () => void): Promise<StripeReader> {
  const unmetered = await run.context.stripe();
  const stripe: StripeReader["stripe"] = async (what, call) => {
    for (let failures = 0; ; failures++) {
      if (run.reads >= maxReads) throw new ReadLimitError();
      run.reads++;
      onRead?.();
      try {
        return await unmetered(what, call);
      } catch (error) {
        if (!(error instanceof StripeUnavailableError) || failures === PAUSES_MS.length) throw error;
        await sleep(PAUSES_MS[failures]);
      }
    }
  };
  return { stripe, keys: run.rules.metadataKeys };
}

function verdictsOn(run: Reconciliation, stripe: StripeFacts | undefined, all: readonly Subject[]): Promise<Verdict[]> {
  return consult(run.context.table, (books) => all.map((subject) => compare({ ...run, books, stripe }, subject)));
}

/** Stripe is read first, so the record is never the older of the two. */
async function lookClosely(run: Reconciliation, reader: StripeReader, subject: Subject): Promise<Look> {
  const stripe = await readSubject(reader, subject);
  const [compared = "other"] = await verdictsOn(run, stripe, [subject]);
  const { paid } = stripe?.get("payment", subject.id) ?? stripe?.get("invoice", subject.id) ?? {};
  // An invoice on a test clock can be paid in the future.
  const isJustPaid = paid && Math.abs(Date.now() - paidSeconds(paid) * 1000) < IN_FLIGHT_MS;
  const isInFlight = isJustPaid && typeof compared === "object" && compared.problem === "missing";
  const verdict = compared === "unsure" ? "other" : compared;
  return { subject, stripe, compared, verdict: isInFlight ? "in_flight" : verdict };
}

/** Leaves out what has an event in the queue here, or a recent one at Stripe. */
async function dropInFlight(run: Reconciliation, reader: StripeReader, startedMs: number): Promise<void> {
  const known = findingsOf(run).differences.filter(isAtStripe);
  if (known.length === 0) return;
  const recent = await changedSince(reader, startedMs - IN_FLIGHT_MS);
  const unfinished = searchEvents(run.context.table, { states: ["received", "processing"] });
  const queued = new Set((await firstOf(unfinished, MAX_UNFINISHED_READ))[0].flatMap(idsIn));
  for (const { id } of known.filter(({ id }) => recent.has(id) || queued.has(id))) {
    run.looks.delete(id);
    run.counts.add("in_flight");
  }
}

/** Reads only. */
export async function reconcile(
  run: Reconciliation,
  maxReads = DEFAULT_MAX_READS,
  onRead?: () => void,
): Promise<Findings> {
  if (run.estimatedReads > maxReads) {
    const cost = `This would take about ${counted(run.estimatedReads, "read")} of Stripe, and the limit is ${grouped(maxReads)}.`;
    throw new Refusal("usage", cost, { next: [withMoreReads(run, run.estimatedReads)] });
  }
  const [startedMs, reader] = [Date.now(), await readerOf(run, maxReads, onRead)];
  try {
    const listed = await listPeriod(reader, run);
    for await (const batch of inBatches(new Map([...run.subjects, ...listed.subjects]).values(), SUBJECTS_PER_READ)) {
      for (const [position, first] of (await verdictsOn(run, listed.facts, batch)).entries()) {
        const isSettled = typeof first === "string" && first !== "unsure";
        const look = isSettled ? undefined : await lookClosely(run, reader, batch[position] as Subject);
        const verdict = look?.verdict ?? first;
        if (typeof verdict === "object") run.looks.set(verdict.id, look as Look);
        else if (verdict !== "part") run.counts.add(verdict);
      }
    }
    await dropInFlight(run, reader, startedMs);
  } catch (error) {
    if (!(error instanceof ReadLimitError)) throw error;
    run.complete = false;
  }
  return findingsOf(run);
}

/** How the differences stand now. Stripe is read only for those that were just synced, or whose records have changed. */
export async function compareAgain(run: Reconciliation, justSynced: readonly Difference[] = []): Promise<Findings> {
  // Changes have been made, so their check is not cut short.
  const [reader, outdated] = [await readerOf(run, Infinity), new Set(justSynced.map(({ id }) => id))];
  for (const [id, { subject, stripe, compared }] of run.looks) {
    const holds = !outdated.has(id) && isDeepStrictEqual(await verdictsOn(run, stripe, [subject]), [compared]);
    if (!holds) run.looks.set(id, await lookClosely(run, reader, subject));
  }
  return findingsOf(run);
}

function findingsOf(run: Reconciliation): Findings {
  const { reads, complete } = run;
  const found: Findings = { counts: new Tally(), differences: [], fixed: [], reads, complete, next: [] };
  for (const [verdict, count] of run.counts.entries()) found.counts.add(verdict, count);
  for (const [id, { verdict }] of run.looks) {
    if (typeof verdict === "object") found.differences.push(verdict);
    else if (run.synced.has(id)) found.fixed.push(run.synced.get(id) as Difference);
    else if (verdict !== "part") found.counts.add(verdict);
  }
  return { ...found, next: [...stepsAfter(run, found)] };
}

export const isAtStripe = ({ problem }: Difference): boolean => problem !== "unknown";

function rerun(run: Reconciliation, why: string, more: { fix?: true; maxReads?: number }): NextStep {
  return { action: "reconcile", ...spanText(run), beforeInstallation: run.beforeInstallation, ...more, why };
}

function withMoreReads(run: Reconciliation, tooFew: number): NextStep {
  const maxReads = 2 * tooFew;
  return rerun(run, `Take a shorter period, or allow ${counted(maxReads, "read")} of Stripe:`, { maxReads });
}

function* stepsAfter(run: Reconciliation, { differences, fixed, counts }: Findings): Generator<NextStep> {
  const [known, unknown] = [differences.find(isAtStripe), differences.find((each) => !isAtStripe(each))];
  if (known && run.synced.size === 0) yield rerun(run, "To apply what Stripe has:", { fix: true });
  else if (known)
    yield { action: "show", id: known.id, why: "A sync did not settle this. Look, then assign or void it:" };
  const isOurAccount =
    counts.of("agreed", "waiting") > 0 || [...differences, ...fixed].some(({ problem }) => problem === "differs");
  if (unknown && !isOurAccount)
    yield { action: "doctor", why: "Nothing agrees. First check that the key is of the right Stripe account:" };
  if (unknown) yield { action: "void", id: unknown.id, why: "Look each up, then withdraw it. The first:" };
  if (counts.of("waiting") > 0)
    yield { action: "listEvents", state: "waiting", why: "Some are paid, and wait for a fact:" };
  if (!run.complete) yield withMoreReads(run, run.reads);
}

/** The object to sync. A payment's Session brings the payment too. */
export function objectOf({ kind, id, sessionId }: Difference): { kind: ObjectKind; id: string } {
  return { kind: kindOf(sessionId ?? id) ?? (kind === "payment" ? "payment_intent" : kind), id: sessionId ?? id };
}

/** Syncs those of these differences that Stripe has, and compares again. What Stripe does not know is left. */
export async function fixDifferences(
  run: Reconciliation,
  differences: readonly Difference[],
  options: Parameters<typeof runEvents>[3],
): Promise<Findings & { ran: Ran }> {
  const known = differences.filter(isAtStripe);
  const sync = async (each: Difference): Promise<string[]> => {
    const eventId = await applySync(run.context, objectOf(each), "reconcile");
    run.synced.set(each.id, each);
    return [eventId];
  };
  const ran = await runEvents(run.context, known, sync, options);
  return { ...(await compareAgain(run, known)), ran };
}
