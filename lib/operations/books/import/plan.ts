import type { Key } from "../../../aws/keys.js";
import { getItems, type Table } from "../../../aws/table.js";
import { nameOf, type Records } from "../../../billing/records.js";
import { hasHad } from "../../../credits/free-month.js";
import { accountIn, type StoredAccount } from "../../../ledger/account-item.js";
import { allEntries, type LedgerEntry } from "../../../ledger/entries.js";
import { entriesKey, requestKey, totalsKey, usedKeyAt } from "../../../ledger/keys.js";
import { previewAdjustments } from "../../../ledger/preview.js";
import { loadRecords } from "../../../ledger/records.js";
import type { EntryRequest, RequestOptions } from "../../../ledger/request-keys.js";
import type { Deployed } from "../../../sweeper/deployed-rules.js";
import { groupedBy, inParallel } from "../../bulk.js";
import type { OperatorContext } from "../../context.js";
import { creditsText } from "../../correct/paid-terms.js";
import { markOf } from "../origin.js";
import { OPENING } from "./request.js";
import type { Link, Opening, Wanted } from "./rows.js";
import type { ImportProblem } from "./sheet.js";

// Sets a file beside the table: what is done already, what is left, and what the ledger would refuse. It only reads.

const ACCOUNTS_PER_READ = 100;
/** An export that is older than `grantsFrom`, or this much newer, belongs to that cut-over. */
const CUT_OVER_MS = 7 * 86_400_000;
/** The end of a key that `afterMerge` made. */
const MOVED = / of [\w-]{6}$/;

export type ImportTerms = RequestOptions & { readonly rules: Deployed };

/**
 * `exportedHere`: the account is the very one that the row was exported from. `freeMonths`: it has had that month's.
 * `monthsToSync`: adopting its subscription gives that month.
 */
type Skip = "alreadyPosted" | "exportedHere" | "freeMonths" | "monthsToSync";

export interface ImportPlan {
  /** What is left to post, by account and in the file's order. */
  readonly openings: Map<string, Opening[]>;
  readonly skipped: Record<Skip, number>;
  readonly newLinks: Link[];
  readonly knownLinks: Link[];
  readonly problems: ImportProblem[];
}

type Claim = Key & { readonly request?: Partial<EntryRequest> };

const keyOf = ({ request }: Opening): string => requestKey(request.account, request.idempotencyKey);
const byPlace = <Item extends Key>(item: Item): [string, Item] => [JSON.stringify([item.pk, item.sk]), item];

/** The reason may differ: to reword it is no cause to post again, nor to refuse. */
function isSame(first: Claim["request"], request: EntryRequest): boolean {
  const fields = ["kind", "unit", "amount", "expiresAt", "source", "priceMinor", "currency", "subscriptionId"] as const;
  return fields.every((field) => first?.[field] === request[field]);
}

/** What earlier imports posted to the account, from rows with no key that this file no longer has. */
async function droppedOpenings(table: Table, account: string, rows: readonly Opening[]): Promise<LedgerEntry[]> {
  const [kept, dropped] = [new Set(rows.map(keyOf)), [] as LedgerEntry[]];
  for await (const entry of allEntries(table, account)) {
    if (entry.key.startsWith(requestKey(account, OPENING)) && !kept.has(entry.key) && !MOVED.test(entry.key))
      dropped.push(entry);
  }
  return dropped;
}

/** A row whose expiry was edited, or is read in another zone, has a new key. It must not pass for a new row. */
async function editProblems(
  { table, timeZone }: OperatorContext,
  stored: StoredAccount,
  all: readonly Opening[],
  fresh: readonly Opening[],
): Promise<ImportProblem[]> {
  // The rows of an id that was merged into this one have been compared with that id's own.
  const keyless = fresh.filter(({ hasOwnKey, isMoved }) => !hasOwnKey && !isMoved);
  if (keyless.length === 0 || stored.entryCount <= all.length - fresh.length) return [];
  const dropped = await droppedOpenings(table, stored.id, all);
  return keyless.flatMap(({ row, request }) => {
    const earlier = dropped.find(({ unit }) => unit === request.unit);
    if (!earlier) return [];
    const change = creditsText(
      { amount: earlier.amount, unit: earlier.unit, expiresAt: earlier.creditsExpireAt },
      { timeZone },
    );
    const fix = "If this row is further credits, keep that row in the file too, or give this one a key.";
    return { row, message: `An earlier import gave this account ${change}, which this file lacks. ${fix}` };
  });
}

/** Why an exported row needs no posting, if that is so. */
function skipOf({ request, origin }: Opening, stored: StoredAccount, { rules }: ImportTerms): Skip | undefined {
  const { usableAt, freeMonth } = request.carried ?? {};
  if (freeMonth && hasHad(stored.schedule, { name: freeMonth })) return "freeMonths";
  const cutOver = (rules.grantsFromSeconds ?? -Infinity) * 1000;
  const isCuttingOver = origin !== undefined && origin.at < cutOver + CUT_OVER_MS;
  return isCuttingOver && usableAt !== undefined && usableAt >= cutOver ? "monthsToSync" : undefined;
}

/** Under the id that it has now, and a key that none of that account's own rows has. */
function afterMerge(opening: Opening, account: string): Opening {
  const idempotencyKey = `${opening.request.idempotencyKey} of ${markOf(opening.request.account)}`;
  return { ...opening, isMoved: true, request: { ...opening.request, account, idempotencyKey } };
}

/** Debts and lasting credits first, so that credits which have expired since the export find them in any batch. */
function inPostingOrder(openings: readonly Opening[]): Opening[] {
  const rank = ({ request: { carried, amount, expiresAt } }: Opening): number =>
    carried && (amount < 0 || expiresAt === undefined || carried.freeMonth) ? 0 : 1;
  return openings.toSorted((a, b) => rank(a) - rank(b));
}

async function planAccounts(
  context: OperatorContext,
  terms: ImportTerms,
  accounts: [string, Opening[]][],
  plan: ImportPlan,
): Promise<void> {
  const { table, timeZone, inbox } = context;
  const firstEntryOf = ({ request, origin }: Opening): Key[] =>
    origin ? [{ pk: entriesKey(request.account), sk: origin.firstEntry }] : [];
  const keys = accounts.flatMap(([account, rows]) => [
    totalsKey(account),
    ...rows.flatMap((row) => [usedKeyAt(keyOf(row)), ...firstEntryOf(row)]),
  ]);
  const found = await getItems<Claim & Record<string, unknown>>(table, [...new Map(keys.map(byPlace)).values()]);
  const items = new Map(found.map(byPlace));
  const itemAt = (key: Key): (typeof found)[number] | undefined => items.get(byPlace(key)[0]);

  for (const [account, rows] of accounts) {
    const stored = accountIn(account, itemAt(totalsKey(account)));
    const fresh = rows.filter((opening) => {
      const claim = itemAt(usedKeyAt(keyOf(opening)));
      const skip = firstEntryOf(opening).some(itemAt) ? "exportedHere" : !claim && skipOf(opening, stored, terms);
      if (skip) plan.skipped[skip]++;
      else if (claim && isSame(claim.request, opening.request)) plan.skipped.alreadyPosted++;
      else if (claim) {
        const what = `${opening.hasOwnKey ? "Its key was used for" : "It was imported as"} ${creditsText(claim.request ?? {}, { timeZone })}`;
        const message = `${what}. An entry never changes, so post a difference in a row with a new key.`;
        plan.problems.push({ row: opening.row, message });
      }
      return !skip && !claim;
    });
    if (fresh.length === 0) continue;
    for (const problem of await editProblems(context, stored, rows, fresh)) plan.problems.push(problem);
    if (stored.mergedInto !== undefined) {
      const into = stored.mergedInto;
      await planAccounts(context, terms, [[into, fresh.map((opening) => afterMerge(opening, into))]], plan);
      continue;
    }
    const ordered = inPostingOrder(fresh);
    const requests = ordered.map(({ request }) => request);
    const { problems } = await previewAdjustments(table, stored, requests, inbox.now(), terms);
    for (const [at, message] of problems.entries()) if (message) plan.problems.push({ row: ordered[at]?.row, message });
    plan.openings.set(account, [...(plan.openings.get(account) ?? []), ...ordered]);
  }
}

async function planLinks(table: Table, links: readonly Link[], plan: ImportPlan): Promise<void> {
  const idOf = ({ customer }: Link) => ({ kind: "customer", id: customer }) as const;
  const loaded = await loadRecords(table, links.map(idOf));
  for (const link of links) {
    const linked = (loaded.get(nameOf(idOf(link)))?.record as Records["customer"] | undefined)?.account;
    if (linked === undefined) plan.newLinks.push(link);
    else if (linked === link.account) plan.knownLinks.push(link);
    else {
      const message = `${link.customer} is linked to the account ${linked}. To move it, unlink it first.`;
      plan.problems.push({ row: link.row, message });
    }
  }
}

export function* inChunks<Each>(all: readonly Each[], size = ACCOUNTS_PER_READ): Generator<Each[]> {
  for (let start = 0; start < all.length; start += size) yield all.slice(start, start + size);
}

export async function planImport(
  context: OperatorContext,
  terms: ImportTerms,
  { openings, links }: Wanted,
): Promise<ImportPlan> {
  const skipped = { alreadyPosted: 0, exportedHere: 0, freeMonths: 0, monthsToSync: 0 };
  const plan: ImportPlan = { openings: new Map(), skipped, newLinks: [], knownLinks: [], problems: [] };
  const accounts = [...groupedBy(openings, ({ request }) => request.account)];
  await inParallel(inChunks(accounts), (chunk) => planAccounts(context, terms, chunk, plan));
  await inParallel(inChunks(links), (chunk) => planLinks(context.table, chunk, plan));
  return plan;
}
