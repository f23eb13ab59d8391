import type { Table } from "../aws/table.js";
import { MAX_WRITES, transact, type Write } from "../aws/transaction.js";
import { giveFreeMonth } from "../credits/free-month.js";
import { accountIn, idsOf, readOwnAccount, type StoredAccount } from "./account-item.js";
import { blindSpends, enoughFor } from "./blind-spends.js";
import { MAX_STEP_WRITES, onCurrentWallet, STALE, untilSettled } from "./catch-up.js";
import { entryWrite, type LedgerEntry } from "./entries.js";
import { freeMonthDue } from "./free-plan.js";
import { newHoldWrite } from "./holds.js";
import {
  answersGiven,
  answerWrite,
  type Demand,
  type EntryRequest,
  entryOf,
  type RequestOptions,
  type RequestResult,
} from "./request-keys.js";
import { judge } from "./request-rules.js";
import { unitProblem } from "./units.js";
import { rowChecks, walletWrites } from "./wallet-writes.js";

// Spends, holds and adjustments. A key keeps its first answer, a refusal included, and is written with the entry.

interface Batch {
  readonly table: Table;
  /** Those with no answer yet. Their keys differ. */
  readonly open: readonly EntryRequest[];
  readonly now: number;
  readonly options: RequestOptions;
}

/** One transaction, and the answer that each request has if it goes through. */
interface Draft {
  readonly writes: readonly Write[];
  readonly results: readonly RequestResult[];
  readonly committed?: () => Promise<void>;
}

export async function postRequest(
  table: Table,
  asked: EntryRequest,
  now: number,
  options?: RequestOptions,
): Promise<RequestResult> {
  return (await postRequests(table, [asked], now, options))[0] as RequestResult;
}

/** Requests for one account, judged in turn and posted together. */
export async function postRequests(
  table: Table,
  asked: readonly EntryRequest[],
  now: number,
  options: RequestOptions = {},
): Promise<RequestResult[]> {
  const results = new Map<EntryRequest, RequestResult>();
  const answerRepeats = async (requests: readonly EntryRequest[], accounts: readonly string[]): Promise<void> => {
    for (const [request, result] of await answersGiven(table, requests, accounts)) results.set(request, result);
  };
  const unanswered = (): EntryRequest[] => asked.filter((request) => !results.has(request));
  let account = asked[0]?.account ?? "";
  /** The ids that have been merged into the account, and whose keys have been looked at. */
  let formerIds: readonly string[] = [];
  let atOnce = asked.length;

  return untilSettled(async () => {
    let found: StoredAccount | undefined;
    for (let left = unanswered(); left.length > 0; left = unanswered()) {
      // A key's second request finds it used, in a later round.
      const open = left.filter(
        (each, n) => left.findIndex((other) => other.idempotencyKey === each.idempotencyKey) === n && n < atOnce,
      );
      const batch = { table, open: open.map((request) => ({ ...request, account })), now, options };
      const isBlind =
        !found && open.every(({ kind, unit }) => kind === "spend" && !unitProblem(unit, [], options.rules));
      if (!isBlind) found ??= await readOwnAccount(table, account);
      if (found && (found.mergedInto !== undefined || found.formerIds.length !== formerIds.length)) {
        await answerRepeats(open, idsOf(found));
        [account, formerIds, found] = [
          found.mergedInto ?? account,
          found.mergedInto === undefined ? found.formerIds : [],
          undefined,
        ];
        continue;
      }
      // The catch-up may time a repeat's hold out, and one transaction cannot write that row twice.
      if (found?.schedule.holds.some(({ id }) => batch.open.some((request) => entryOf(request).holdId === id))) {
        await answerRepeats(open, [account]);
        if (unanswered().length === left.length) return STALE;
        continue;
      }

      const draft = found ? await afterReading(batch, found) : blind(batch, formerIds.length);
      if (draft === STALE) return STALE;
      if (draft.writes.length > MAX_WRITES && open.length > 1) {
        atOnce = open.length >> 1;
        continue;
      }
      const refused = await transact(table, draft.writes, open.length);
      const [guard] = refused;
      if (!guard) {
        await draft.committed?.();
        for (const [position, request] of open.entries())
          results.set(request, draft.results[position] as RequestResult);
        // A request that was right the first time keeps its answer, whatever has changed since.
        await answerRepeats(
          open.filter((request) => results.get(request)?.outcome === "invalid"),
          [account],
        );
        found = undefined;
      } else if (refused.some(({ kind }) => kind === "key")) {
        await answerRepeats(open, [account]);
        if (unanswered().length === left.length) return STALE;
      } else if (found) return STALE;
      else
        found =
          guard.kind === "account" && guard.found
            ? accountIn(account, guard.found)
            : await readOwnAccount(table, account);
    }
    return asked.map((request) => results.get(request) as RequestResult);
  });
}

function blind({ open, now, options }: Batch, formerIds: number): Draft {
  const entries = open.map(entryOf);
  const own = open.flatMap((request, position) => [
    answerWrite(request, now, { outcome: "posted" }),
    entryWrite(entries[position] as LedgerEntry, now, position),
  ]);
  return {
    writes: [...own, blindSpends(entries, now, options, formerIds)],
    results: entries.map((entry) => ({ outcome: "posted", entry, createdAt: now, repeat: false })),
  };
}

/** One transaction holds the catch-up and the requests. */
async function afterReading({ table, open, now, options }: Batch, found: StoredAccount): Promise<Draft | typeof STALE> {
  const { low } = options;
  const free = await freeMonthDue(table, found, now, options.free);
  const current = await onCurrentWallet(
    table,
    found,
    now,
    (wallet) => {
      if (free?.month) giveFreeMonth(wallet, free.month);
      return open.map((request) => {
        const entry = entryOf(request);
        return {
          request,
          entry,
          ...judge(wallet, entry, { ...options, timeoutSeconds: request.timeoutSeconds, carried: request.carried }),
        };
      });
    },
    MAX_STEP_WRITES - open.length,
  );
  if (current === STALE) return STALE;
  const { stored, wallet, result: verdicts } = current;

  const [writes, posted]: [Write[], LedgerEntry[]] = [[], []];
  let needsExactBalance = stored.dueAt <= now || !stored.exists || free?.month !== undefined;
  const results = verdicts.map(({ request, entry, ...verdict }): RequestResult => {
    if (verdict.outcome === "invalid") return verdict;
    const { outcome, balance, hold, taken, parts } = verdict;
    const result = { outcome, entry, createdAt: now, repeat: false };
    if (outcome === "not_enough") {
      writes.push(answerWrite(request, now, { outcome, balance }));
      return { ...result, balance };
    }
    writes.push(
      answerWrite(request, now, { outcome }, taken),
      entryWrite({ ...entry, parts }, now, posted.push(entry) - 1),
    );
    if (hold) writes.push(newHoldWrite(hold, entry, now));
    const threshold = (request.kind === "adjust" ? undefined : low?.thresholds.get(entry.unit)) ?? -Infinity;
    if (!low || balance >= threshold || balance - entry.amount < threshold) return result;
    needsExactBalance = true;
    writes.push(...low.writes(entry, balance));
    return { ...result, wentLow: true };
  });
  const demands = verdicts.flatMap(({ request: { kind }, entry: { unit, amount }, outcome }): Demand[] => {
    if (kind === "adjust") return [];
    if (outcome === "not_enough") return [{ unit, refused: -amount }];
    return outcome === "posted" && kind === "spend" ? [{ unit }] : [];
  });
  const topUp = options.topUp?.(stored, wallet, demands);
  // A refusal posts a free month that goes to a debt. Otherwise a debt above one month would never be paid.
  const paysDebt = free?.month?.credits.some(({ unit, amount }) => (wallet.balances.get(unit) ?? 0) < amount);
  if (posted.length === 0 && !topUp && !paysDebt)
    return { writes: writes.length > 0 ? [...writes, ...rowChecks(stored.id, wallet)] : [], results };
  const despiteSpends = needsExactBalance ? undefined : enoughFor(posted, low);
  const set = { ...(free && { freeCheckedUntil: free.checkedUntil }), ...topUp?.set };
  writes.push(...walletWrites(stored, wallet, { entries: posted, despiteSpends, set }), ...(topUp?.writes ?? []));
  return { writes, results, committed: topUp?.committed };
}
