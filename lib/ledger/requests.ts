import type { Table } from "../aws/table.js";
import { MAX_WRITES, transact, type Write } from "../aws/transaction.js";
import { giveFreeMonth } from "../credits/free-month.js";
import type { Wallet } from "../credits/wallet.js";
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
import { judge, type Verdict } from "./request-rules.js";
import { unitProblem } from "./units.js";
import { type Beside, rowChecks, walletWrites } from "./wallet-writes.js";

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
  readonly sequels?: readonly Beside[];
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
        formerIds = found.mergedInto === undefined ? found.formerIds : [];
        account = found.mergedInto ?? account;
        found = undefined;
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
        await Promise.all(draft.sequels?.map((each) => each.committed?.()) ?? []);
        for (const [n, request] of open.entries()) results.set(request, draft.results[n] as RequestResult);
        // A request that was right the first time keeps its answer, whatever has changed since.
        const invalid = open.filter((request) => results.get(request)?.outcome === "invalid");
        await answerRepeats(invalid, [account]);
        found = undefined;
      } else if (refused.some(({ kind }) => kind === "key")) {
        await answerRepeats(open, [account]);
        if (unanswered().length === left.length) return STALE;
      } else if (found) return STALE;
      else if (guard.kind === "account" && guard.found) found = accountIn(account, guard.found);
      else found = await readOwnAccount(table, account);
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
  const judgeAll = (wallet: Wallet): Verdict[] => {
    if (free?.month) giveFreeMonth(wallet, free.month);
    return open.map((request) => judge(wallet, request, options));
  };
  const current = await onCurrentWallet(table, found, now, judgeAll, MAX_STEP_WRITES - open.length);
  if (current === STALE) return STALE;
  const { stored, wallet, result: verdicts } = current;

  const [writes, posted, demands, notices]: [Write[], LedgerEntry[], Demand[], Beside[]] = [[], [], [], []];
  const results = verdicts.map((verdict, n): RequestResult => {
    if (verdict.outcome === "invalid") return verdict;
    const request = open[n] as EntryRequest;
    const { outcome, entry, balance, hold, taken } = verdict;
    const { kind, unit, amount } = entry;
    const result = { outcome, entry, createdAt: now, repeat: false };
    if (outcome === "not_enough") {
      writes.push(answerWrite(request, now, { outcome, balance }));
      demands.push({ unit, refused: -amount });
      return { ...result, balance };
    }
    const parts = hold?.parts ?? taken?.map(({ id, amount }) => ({ id, amount }));
    writes.push(answerWrite(request, now, { outcome }, taken), entryWrite({ ...entry, parts }, now, posted.length));
    posted.push(entry);
    if (hold) writes.push(newHoldWrite(hold, entry, now));
    if (kind === "spend") demands.push({ unit });
    const threshold = (kind === "adjustment" ? undefined : low?.thresholds.get(unit)) ?? -Infinity;
    if (low && balance < threshold && balance - amount >= threshold) notices.push(low.notice(entry, balance));
    return result;
  });
  const topUp = options.topUp?.(stored, wallet, demands);
  // A refusal posts a free month that goes to a debt. Otherwise a debt above one month would never be paid.
  const paysDebt = free?.month?.credits.some(({ unit, amount }) => (wallet.balances.get(unit) ?? 0) < amount);
  if (posted.length === 0 && !topUp && !paysDebt)
    return { writes: writes.length > 0 ? [...writes, ...rowChecks(stored.id, wallet)] : [], results };

  const needsExactBalance = stored.dueAt <= now || !stored.exists || free?.month || notices.length > 0;
  const despiteSpends = needsExactBalance ? undefined : enoughFor(posted, low);
  const set = { ...(free && { freeCheckedUntil: free.checkedUntil }), ...topUp?.set };
  const sequels = topUp ? [...notices, topUp] : notices;
  writes.push(...walletWrites(stored, wallet, { entries: posted, despiteSpends, set }));
  return { writes: [...writes, ...sequels.flatMap((each) => each.writes ?? [])], results, sequels };
}
