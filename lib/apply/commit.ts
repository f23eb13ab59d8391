import { ContentionError, MAX_TRIES, pause } from "../aws/contention.js";
import { enqueue } from "../aws/queue.js";
import { errorFields } from "../aws/telemetry.js";
import { type Guard, transact, type Write } from "../aws/transaction.js";
import type { Loaded } from "../billing/books.js";
import type { Notice } from "../billing/changes.js";
import type { Input } from "../billing/decide.js";
import type { Standing } from "../billing/standing.js";
import { itemWrites } from "../handlers/item-changes.js";
import { outcomeOf, processed, waiting } from "../inbox/endings.js";
import { leaseLost, stillHeld } from "../inbox/lease.js";
import { wake } from "../inbox/waiters.js";
import { readStoredAccount } from "../ledger/account-item.js";
import { catchUp } from "../ledger/catch-up.js";
import { leftPending, type Timing } from "../ledger/commit-totals.js";
import type { LedgerEntry } from "../ledger/entries.js";
import { isUnbooked, openBooks } from "../ledger/money.js";
import { ledgerWrites } from "../ledger/postings.js";
import type { Worker } from "./context.js";
import { type Carrier, type Commit, currentId, prepare } from "./prepare.js";

export interface Applied {
  readonly standing: Standing;
  readonly changed: boolean;
  /** It changed an account, or told someone. */
  readonly acted?: boolean;
  readonly entries: readonly LedgerEntry[];
  readonly notices: readonly Notice[];
}

export const NOTHING_APPLIED: Applied = { standing: {}, changed: false, entries: [], notices: [] };

/** The one way in which facts take effect, whether they come from an event or from a read. */
export async function applyFacts(
  worker: Worker,
  input: Input,
  carrier?: Carrier,
  readAhead?: Loaded,
  soFar = NOTHING_APPLIED,
): Promise<Applied> {
  const [commit, timing] = await commitOnce(worker, input, soFar, carrier, readAhead);
  await afterCommit(worker, commit, timing);
  if (!commit.decision.unfinished) return addedUp(soFar, commit);
  // A subscription's invoices follow a new owner one commit at a time. What had to be asked is stored by now.
  return applyFacts(worker, { ...input, knownSinceMs: -Infinity }, carrier, undefined, addedUp(soFar, commit));
}

/** All the writes of the transaction. Either each of them happens, or none does. */
function writesOf(worker: Worker, commit: Commit, timing: Timing, soFar: Applied, carrier?: Carrier): Write[] {
  const { decision, entries, effects } = commit;
  return [
    ...(carrier ? eventWrites(worker, carrier, addedUp(soFar, commit), decision.unfinished) : []),
    ...ledgerWrites(decision, entries, timing.now, timing),
    ...effects.flatMap(({ writes }) => writes),
    ...itemWrites(effects.flatMap(({ change }) => change ?? [])),
  ];
}

/** The retry policy: what each failed condition leads to. `transact` itself retries conflicts and throttles. */
async function commitOnce(
  worker: Worker,
  input: Input,
  soFar: Applied,
  carrier?: Carrier,
  readAhead?: Loaded,
): Promise<[Commit, Timing]> {
  const usedKeys = new Set<string>();
  const overdue = new Set<string>();
  const merged = new Map<string, string>();
  let prepared = await prepare(worker, input, readAhead, carrier, merged);
  for (let conflicts = 0; ; ) {
    const commit = prepared(usedKeys);
    const unbooked = commit.decision.written.filter(isUnbooked);
    if (unbooked.length > 0) {
      // What an earlier release knew keeps Stripe's dates, so it is booked first, and only the news is dated now.
      for (const record of unbooked) await openBooks(worker.table, worker.settings, record);
      prepared = await prepare(worker, input, undefined, carrier, merged);
      continue;
    }
    const timing = { ...timingOf(worker, commit, merged), overdue };
    const refused = await transact(worker.table, writesOf(worker, commit, timing, soFar, carrier));
    const was = (kind: Guard["kind"]): boolean => refused.some((guard) => guard.kind === kind);
    if (refused.length === 0) return [commit, timing];
    if (was("lease")) throw leaseLost();
    if (was("version")) {
      // A record has changed. Start over, and discard what Stripe said too: it may be older than that change.
      if (++conflicts === MAX_TRIES)
        throw new ContentionError(`Its records were changed by others ${MAX_TRIES} times in a row.`);
      await pause(conflicts);
      prepared = await prepare(worker, input, undefined, carrier, merged);
    } else {
      // These effects have happened before. The rest go ahead without them.
      for (const guard of refused) if (guard.kind === "key") usedKeys.add(guard.key);
      for (const { account } of refused.filter((guard) => guard.kind === "account")) {
        const { id } = await readStoredAccount(worker.table, account);
        if (id !== account) prepared = await prepare(worker, input, undefined, carrier, merged.set(account, id));
        // Something fell due before this commit, so its entries must wait in line behind that. If the line refuses them
        // too, it is full, or the item is of another format.
        else if (overdue.has(account)) await catchUp(worker.table, account, worker.now());
        overdue.add(account);
      }
    }
  }
}

function timingOf(
  { settings, now }: Worker,
  { decision, effects }: Commit,
  merged: ReadonlyMap<string, string>,
): Timing {
  const others = [...decision.others, ...effects.flatMap(({ gift }) => gift ?? [])];
  const named = effects.length === 0 ? [] : decision.notices.flatMap(({ data }) => data.account ?? []);
  const holders = decision.access.flatMap(({ before, after }) => [before?.account ?? [], after.account].flat());
  return {
    now: now(),
    graceMs: settings.renewalGraceHours * 3_600_000,
    others: others.map((each) => ({ ...each, account: currentId(merged, each.account) })),
    merged,
    named: named.map((account) => currentId(merged, account)),
    replanned: settings.free?.credits.length ? holders.map((account) => currentId(merged, account)) : [],
  };
}

/** The last commit ends the attempt. One before it only checks the lease. */
function eventWrites(worker: Worker, { event, payload }: Carrier, applied: Applied, unfinished: boolean): Write[] {
  if (unfinished) return [stillHeld(event)];
  const { standing } = applied;
  const outcome = outcomeOf(event, applied);
  return outcome ? processed(worker, event, outcome, standing) : waiting(worker, event, standing, payload);
}

function addedUp(soFar: Applied, { decision, entries, effects }: Commit): Applied {
  return {
    standing: decision.standing,
    changed: soFar.changed || decision.changed || effects.length > 0,
    acted: soFar.acted || [entries, effects, decision.entitlements, decision.access].some(({ length }) => length > 0),
    entries: [...soFar.entries, ...entries],
    notices: [...soFar.notices, ...decision.notices],
  };
}

/** Only speeds things up: the sweeper does the same later, so a failure here must not fail the event. */
async function afterCommit(worker: Worker, { decision, entries, effects }: Commit, timing: Timing): Promise<void> {
  const sends = [
    ...leftPending(entries, timing).map((account) => catchUp(worker.table, account, worker.now())),
    ...decision.unblocked.map((name) => wake(worker, name)),
    ...effects.flatMap(({ row }) => (row ? enqueue(worker.outboxQueue, row) : [])),
  ];
  for (const result of await Promise.allSettled(sends)) {
    if (result.status === "rejected")
      worker.telemetry.log("warn", "left to the sweeper", { ...errorFields(result.reason) });
  }
}
