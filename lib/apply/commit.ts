import { ContentionError, MAX_TRIES, pause } from "../aws/contention.js";
import { joinKey } from "../aws/keys.js";
import { errorFields } from "../aws/telemetry.js";
import { type Guard, transact, type Write } from "../aws/transaction.js";
import type { Loaded } from "../billing/books.js";
import type { Notice } from "../billing/changes.js";
import { type Decision, decide, type Input, type Standing } from "../billing/decide.js";
import { itemWrites } from "../handlers/item-changes.js";
import { type Planned, planNotice, withoutRepeats } from "../handlers/plan.js";
import type { Worker } from "../inbox/context.js";
import { outcomeOf, processed, waiting } from "../inbox/endings.js";
import { type Claimed, stillHeld } from "../inbox/lease.js";
import { wake } from "../inbox/waiters.js";
import type { LedgerEntry } from "../ledger/entries.js";
import { ledgerWrites } from "../ledger/postings.js";
import { loadRecords } from "../ledger/records.js";
import { type OutboxRow, queueRow } from "../outbox/rows.js";
import { answer } from "../stripe/reads.js";

export interface Applied {
  readonly standing: Standing;
  readonly changed: boolean;
  readonly entries: readonly LedgerEntry[];
  readonly notices: readonly Notice[];
}

/** The event that the facts came in. Its writes go in the same transaction as theirs. */
export interface Cause {
  readonly event: Claimed;
  /** Records that were read ahead. They serve the first decision only. */
  readonly loaded: Loaded;
  /** From the user's handler for its type. */
  readonly effects: readonly Planned[];
  /** Its new payload, if its object was read from Stripe. */
  readonly payload?: Uint8Array;
}

export class LeaseLostError extends Error {
  override readonly name = "LeaseLostError";
}

/** A decision, with all that it was made from. */
interface Decided {
  readonly decision: Decision;
  readonly loaded: Loaded;
  readonly input: Input;
}

/** The one way in which facts take effect, whether they come from an event or from a read. */
export async function applyFacts(worker: Worker, input: Input, cause?: Cause): Promise<Applied> {
  let applied: Applied = { standing: {}, changed: false, entries: [], notices: [] };
  let { knownSinceMs } = input;
  for (let conflicts = 0, loaded = cause?.loaded; conflicts < MAX_TRIES; loaded = undefined) {
    const decided = await decideFully(worker, { ...input, knownSinceMs }, loaded);
    const result = await commit(worker, decided, applied, cause);
    // A record has changed. Start over, and discard what Stripe said too: it may be older than that change.
    if (!result) {
      await pause(++conflicts);
      continue;
    }
    if (!decided.decision.unfinished) return result;
    // Whatever had to be asked has been answered and stored by now.
    [applied, knownSinceMs, conflicts] = [result, -Infinity, 0];
  }
  throw new ContentionError(`Its records were changed by others ${MAX_TRIES} times in a row.`);
}

/** Loads records before it asks Stripe about them. That order is what lets a version check catch a slow reader. */
async function decideFully(worker: Worker, given: Input, readAhead: Loaded = new Map()): Promise<Decided> {
  const { table, settings, now } = worker;
  let input = given;
  for (let loaded = readAhead; ; ) {
    const decision = decide(settings, loaded, input);
    if (decision.missing.length > 0) {
      loaded = await loadRecords(table, decision.missing, loaded);
      continue;
    }
    const [question] = decision.questions;
    const stripe = question && (await worker.stripe());
    if (!stripe) return { decision, loaded, input };
    input = { ...input, facts: [...input.facts, ...(await answer(stripe, question, settings.metadataKeys, now()))] };
  }
}

/** Nothing if a version check failed. A business key that is already used drops that effect alone. */
async function commit(worker: Worker, decided: Decided, soFar: Applied, cause?: Cause): Promise<Applied | undefined> {
  const { notices, unfinished, unblocked } = decided.decision;
  const eventId = cause?.event.id;
  const ofNotices = await Promise.all(notices.map((notice) => planNotice(worker, notice, eventId)));
  const planned = withoutRepeats([...ofNotices.flat(), ...((!unfinished && cause?.effects) || [])]);

  for (const usedKeys = new Set<string>(); ; ) {
    const effects = planned.filter(({ key }) => !usedKeys.has(key));
    const decision = withBonuses(worker, decided, effects);
    const ours = decision.entries.map((entry) => ({ ...entry, key: joinKey(...entry.key), eventId }));
    const entries = [...ours.filter(({ key }) => !usedKeys.has(key)), ...effects.flatMap(({ entry }) => entry ?? [])];
    const applied = {
      standing: decision.standing,
      changed: soFar.changed || decision.changed || effects.length > 0,
      entries: [...soFar.entries, ...entries],
      notices: [...soFar.notices, ...notices],
    };
    const refused = await transact(worker.table, [
      ...(cause ? eventWrites(worker, cause, applied, unfinished) : []),
      ...ledgerWrites(decision, entries, worker.now()),
      ...effects.flatMap(({ writes }) => writes),
      ...itemWrites(effects.flatMap(({ change }) => change ?? [])),
    ]);

    if (refused.length === 0) {
      await afterCommit(
        worker,
        unblocked,
        effects.flatMap(({ row }) => row ?? []),
      );
      return applied;
    }
    const was = (kind: Guard["kind"]): boolean => refused.some((guard) => guard.kind === kind);
    if (was("lease")) throw new LeaseLostError("Another worker has taken the event over, or has finished it.");
    if (was("version")) return undefined;
    for (const guard of refused) if (guard.kind === "key") usedKeys.add(guard.key);
  }
}

/** The last commit ends the attempt. One before it only checks the lease. */
function eventWrites(worker: Worker, { event, payload }: Cause, applied: Applied, unfinished: boolean): Write[] {
  if (unfinished) return [stillHeld(event)];
  const { standing, changed } = applied;
  const outcome = outcomeOf(event, standing, changed);
  return outcome ? processed(worker, event, outcome, standing) : waiting(worker, event, standing, payload);
}

/** A tied bonus is noted on its purchase, which may have been refunded already. A skipped one must not be. */
function withBonuses(
  { settings }: Worker,
  { decision, loaded, input }: Decided,
  effects: readonly Planned[],
): Decision {
  const newBonuses = effects.flatMap(({ bonus }) => bonus ?? []);
  return newBonuses.length === 0 ? decision : decide(settings, loaded, { ...input, newBonuses });
}

/** Only speeds things up: the sweeper does the same later, so a failure here must not fail the event. */
async function afterCommit(worker: Worker, unblocked: readonly string[], rows: readonly OutboxRow[]): Promise<void> {
  const sends = [
    ...unblocked.map((name) => wake(worker, name)),
    ...rows.map((row) => queueRow(worker.outboxQueue, row)),
  ];
  for (const result of await Promise.allSettled(sends)) {
    if (result.status === "rejected")
      worker.telemetry.log("warn", "left to the sweeper", { ...errorFields(result.reason) });
  }
}
