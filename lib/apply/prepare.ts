import type { Loaded } from "../billing/books.js";
import type { Notice } from "../billing/changes.js";
import { type Decision, decide, type Input } from "../billing/decide.js";
import { RequestError } from "../config/request-error.js";
import { checkGiftRoom } from "../handlers/gift-room.js";
import { type Planned, planHandover, planNotice, withoutRepeats } from "../handlers/plan.js";
import type { Claimed } from "../inbox/lease.js";
import type { LedgerEntry } from "../ledger/entries.js";
import { entriesOf } from "../ledger/postings.js";
import { loadUntilComplete } from "../ledger/records.js";
import { datesTooOld, TOO_OLD } from "../ledger/too-old.js";
import { answer } from "../stripe/answers.js";
import type { Worker } from "./context.js";
import { earlierTrials } from "./earlier-trials.js";

// From facts to all that one commit holds. Nothing here writes.

/** The event that the facts came in. Its writes go in the same transaction as theirs. */
export interface Carrier {
  readonly event: Claimed;
  /** From the user's handler for its type. */
  readonly effects: readonly Planned[];
  /** Its new payload, if its object was read from Stripe. */
  readonly payload?: Uint8Array;
}

/** Its `effects` are notifications, and what the user's handlers asked for. */
export interface Commit {
  readonly decision: Decision;
  readonly entries: readonly LedgerEntry[];
  readonly effects: readonly Planned[];
}

/** Records keep the id that Stripe names. `merged` has those that a commit has found to stand for another. */
export function currentId(merged: ReadonlyMap<string, string>, account: string): string {
  const into = merged.get(account);
  return into === undefined ? account : currentId(merged, into);
}

export async function prepare(
  worker: Worker,
  given: Input,
  readAhead?: Loaded,
  carrier?: Carrier,
  merged: ReadonlyMap<string, string> = new Map(),
): Promise<(usedKeys: ReadonlySet<string>) => Commit> {
  const [decided, loaded, input] = await decideFully(worker, given, readAhead);
  if (await datesTooOld(worker.table, input, decided, worker.now())) throw new RequestError("too_old", TOO_OLD);
  const eventId = carrier?.event.id;
  const renamed = <Named extends { readonly account?: string | null }>(named: Named): Named =>
    named.account && merged.has(named.account) ? { ...named, account: currentId(merged, named.account) } : named;
  const notices = decided.notices.map((notice) => ({ ...notice, data: renamed(notice.data) }) as Notice);
  const ofNotices = await Promise.all([
    ...notices.map((notice) => planNotice(worker, notice, eventId)),
    ...decided.handovers.map((handover) => planHandover(worker, handover, eventId)),
  ]);
  const planned = withoutRepeats([...ofNotices.flat(), ...((!decided.unfinished && carrier?.effects) || [])]);
  await checkGiftRoom(worker.table, planned, worker.now());

  // The commit, less what these business keys stand for.
  return (usedKeys: ReadonlySet<string>) => {
    const isNew = ({ key }: { readonly key: string }): boolean => !usedKeys.has(key);
    const effects = planned.filter(isNew);
    // A bonus is noted on its purchase, which may have been refunded already. A skipped one must not be.
    const newBonuses = effects.flatMap(({ bonus }) => bonus ?? []);
    const decision = newBonuses.length === 0 ? decided : decide(worker.settings, loaded, { ...input, newBonuses });
    const entries = [...entriesOf(decision, eventId).filter(isNew), ...effects.flatMap(({ entry }) => entry ?? [])];
    const redirected = entries.map((entry) =>
      merged.has(entry.account) ? { ...renamed(entry), via: entry.account } : entry,
    );
    return { decision, entries: redirected, effects };
  };
}

/** Loads records before it asks Stripe about them. That order is what lets a version check catch a slow reader. */
async function decideFully(worker: Worker, input: Input, known?: Loaded): Promise<[Decision, Loaded, Input]> {
  const { table, settings, now } = worker;
  const [decision, loaded] = await loadUntilComplete(table, (records) => decide(settings, records, input), known);
  const marks = await earlierTrials(worker, input, decision);
  if (marks.length > 0) return decideFully(worker, { ...input, facts: [...input.facts, ...marks] }, loaded);
  const [question] = decision.questions;
  const stripe = question && (await worker.stripe());
  if (!stripe) return [decision, loaded, input];
  const answered = await answer(stripe, question, settings.metadataKeys, now());
  return decideFully(worker, { ...input, facts: [...input.facts, ...answered] }, loaded);
}
