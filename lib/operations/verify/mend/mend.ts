import { isDeepStrictEqual } from "node:util";
import { otherItems, type Table } from "../../../aws/table.js";
import { transact } from "../../../aws/transaction.js";
import { addTo } from "../../../credits/wallet.js";
import { BALANCE, SOURCES } from "../../../ledger/account-item.js";
import { STALE, untilSettled } from "../../../ledger/catch-up.js";
import { dropCloses } from "../../../ledger/closes.js";
import { type Rebuilt, readable, rebuild, type Standing } from "../../../ledger/rebuild.js";
import type { StoredItem } from "../../../migrations/migration.js";
import { groupedBy, inParallel } from "../../bulk.js";
import { change, type Listing, type Outcome, tableOf, those } from "../../change.js";
import type { OperatorContext, Report } from "../../context.js";
import { flag } from "../../inputs.js";
import { recordChange } from "../../journal.js";
import { counted, grouped } from "../../phrases.js";
import { Refusal } from "../../refusal.js";
import { deployedRules } from "../../rules.js";
import { type AuditReport, auditReport, readText } from "../audit/audit.js";
import type { Problem } from "../audit/problems.js";
import { missingHalves } from "./keys.js";
import { standingsOf } from "./standings.js";

// `audit --fix`: an account whose item is damaged or gone is worked out again from its entries.

const LACKS_ENTRIES = "Some of its entries are missing.";

/** The rest are a record's, or the whole table's. */
export function isMendable({ rule, account }: Problem): boolean {
  return account !== undefined && rule !== "entries" && rule !== "facts";
}

export interface Mended {
  readonly account: string;
  /** What its item said, which need not be a number. */
  readonly before: Readonly<Record<string, unknown>>;
  readonly after: Readonly<Record<string, number>>;
  /** Why it is left as it is. */
  readonly refusal?: string;
  readonly notes: readonly string[];
}

function under(prefix: string, item: StoredItem = {}): Record<string, unknown> {
  const names = Object.keys(item).filter((name) => name.startsWith(prefix));
  return Object.fromEntries(names.map((name) => [name.slice(prefix.length), item[name]]));
}

function notesOn({ isBlank, lacksDates, balances }: Rebuilt, { mergedInto }: Standing): string[] {
  const isStranded = mergedInto !== undefined && [...balances.values()].some(Boolean);
  return those(
    isBlank && "Entitlements by hand and top-up settings were only on its item.",
    lacksDates && "An earlier release's credits have lost their dates, and no longer expire.",
    isStranded && `These credits came after its merge into ${mergedInto}. Give them to that account with adjust.`,
  );
}

/** All that a rebuild replaces with what the scan has found. A change to an item that cannot be read shows in `pending`. */
async function standingOn(table: Table, account: string, item?: StoredItem): Promise<unknown[]> {
  const stored = await readable(table, account, item);
  const timed = stored
    ? [stored.schedule.passes, stored.schedule.waits, stored.pending.filter((each) => "pass" in each || "wait" in each)]
    : item?.pending;
  return [under(SOURCES, item), item?.mergedInto, item?.formerIds, timed];
}

/**
 * Returns the function that mends them all or, in a dry run, says how it would. `also` are accounts in which the audit
 * has found nothing. The entries of one that `isForced` count though some seem to be missing.
 */
export async function planMending(
  context: OperatorContext,
  problems: readonly Problem[],
  { also = [], isForced }: { also?: Iterable<string>; isForced(account: string): boolean },
): Promise<(dryRun: boolean, report: Report) => Promise<Mended[]>> {
  const { table, inbox } = context;
  const byAccount = groupedBy(problems, ({ account = "" }) => account);
  const damaged = problems.filter(isMendable).map(({ account = "" }) => account);
  const accounts = new Set([...damaged, ...also]);
  if (accounts.size === 0) return async () => [];
  // Read before the scan, so that a purchase or a merge which the scan passes by is noticed.
  const givenBefore = new Map<string, unknown>();
  await inParallel(accounts, async (account) => {
    givenBefore.set(account, await standingOn(table, account, await otherItems(table).one("account", account)));
  });
  const standingOf = await standingsOf(table, accounts, (await deployedRules(context)).renewalGraceHours * 3_600_000);

  async function mend(account: string, dryRun: boolean): Promise<Mended | typeof STALE> {
    const [own, standing] = [byAccount.get(account) ?? [], standingOf(account)];
    const { writes, entries } = await missingHalves(table, account, own);
    const found = await rebuild(table, account, standing, inbox.now());
    const balances = new Map(found.balances);
    for (const { unit, amount } of entries) addTo(balances, unit, amount);
    const after = Object.fromEntries(balances);
    const mended = { account, before: under(BALANCE, found.item), after, notes: notesOn(found, standing) };
    const lacksEntries =
      Number(found.item?.entryCount) > found.storedEntries + entries.length ||
      (found.isBlank && own.some(({ rule }) => rule === "entries"));
    if (lacksEntries && !isForced(account)) return { ...mended, refusal: LACKS_ENTRIES };
    const hasChanged = async ({ item }: Rebuilt): Promise<boolean> =>
      !isDeepStrictEqual(await standingOn(table, account, item), givenBefore.get(account));
    if (await hasChanged(found)) return { ...mended, refusal: "Its entitlements or ids have just changed. Try again." };
    if (dryRun) return mended;
    for (const write of writes) await transact(table, [write]);
    const last = entries.length > 0 ? await rebuild(table, account, standing, inbox.now()) : found;
    return !(await hasChanged(last)) && (await transact(table, last.writes)).length === 0 ? mended : STALE;
  }

  return async (dryRun, report) => {
    const done: Mended[] = [];
    await inParallel(accounts, async (account) => {
      done.push(await untilSettled(() => mend(account, dryRun)));
      report(`Worked out ${counted(done.length, "account")}`, done.length / accounts.size);
    });
    if (!dryRun) await dropCloses(table);
    return done.sort((a, b) => (a.account < b.account ? -1 : 1));
  };
}

export function mendedTables(all: readonly Mended[]): Listing[] {
  const figure = (amount: unknown): string =>
    Number.isInteger(amount) ? grouped(Number(amount)) : JSON.stringify(amount);
  const text = (balances: Mended["before"]): string =>
    Object.keys(balances)
      .map((unit) => `${figure(balances[unit])} ${unit}`)
      .join(", ") || "nothing";
  const rows = all.map(({ account, before, after, refusal, notes }) => [
    { id: account, isAccount: true },
    text(before),
    text(after),
    refusal ? `Left alone. ${refusal}` : notes.join(" "),
  ]);
  return tableOf(["Account", "Its item said", "Its entries say", "Note"], rows);
}

export function problemTables(problems: AuditReport["problems"]): Listing[] {
  const rows = problems.map(({ account = "", id = "", message }) => [account, id, message]);
  return tableOf(["Account", "Purchase", "Problem that is left"], rows);
}

export function auditAll(context: OperatorContext, report: Report, isReposting = false): Promise<AuditReport> {
  return auditReport(context, Infinity, (soFar) => report(`Checked ${readText(soFar)}`), isReposting);
}

function outcomeOf(verb: string, all: readonly Mended[], left: AuditReport["problems"]): Outcome {
  const refused = all.filter(({ refusal }) => refusal).length;
  const lacksEntries = all.some(({ refusal }) => refusal === LACKS_ENTRIES);
  return {
    headline: `${verb} ${counted(all.length - refused, "account")}.`,
    tables: [...mendedTables(all), ...problemTables(left)],
    notes: those(lacksEntries && "Only a backup has missing entries. With --force, those that are stored count."),
    data: { accounts: all, problems: left },
    ending: refused + left.length > 0 && "problems",
  };
}

export const mendAccounts = change({ force: flag }, async (context, { force }, report) => {
  const { problems } = await auditAll(context, report);
  const closed = problems.find(({ rule }) => rule === "restore");
  if (closed) throw new Refusal("usage", `Nothing was mended: ${closed.message}.`);
  const mendAll = await planMending(context, problems, { isForced: () => force });
  const planned = await mendAll(true, report);
  const others = problems.filter((problem) => !isMendable(problem));
  const ready = planned.flatMap(({ account, refusal }) => (refusal ? [] : account));
  if (ready.length === 0) return outcomeOf("Mended", planned, others);
  return {
    ...outcomeOf("Would mend", planned, others),
    async apply(tell) {
      await recordChange(context, { action: "audit --fix", detail: ready.join(" ") });
      const done = await mendAll(false, tell);
      return outcomeOf("Mended", done, (await auditAll(context, tell)).problems);
    },
  };
});
