import type { Key } from "../../../aws/keys.js";
import { getItems, type Table } from "../../../aws/table.js";
import { hasHad } from "../../../credits/free-month.js";
import { accountIn, type StoredAccount } from "../../../ledger/account-item.js";
import { allEntries } from "../../../ledger/entries.js";
import { entriesKey, requestKey, totalsKey, usedKeyAt } from "../../../ledger/keys.js";
import { previewAdjustments } from "../../../ledger/preview.js";
import { consult } from "../../../ledger/records.js";
import type { EntryRequest, RequestOptions } from "../../../ledger/request-keys.js";
import type { Deployed } from "../../../sweeper/deployed-rules.js";
import { groupedBy, inParallel } from "../../bulk.js";
import type { OperatorContext } from "../../context.js";
import { creditsText } from "../../correct/paid-terms.js";
import { markOf } from "../origin.js";
import { inBatches } from "../streams.js";
import { OPENING } from "./request.js";
import type { Link, Opening, SKIPS, Work } from "./rows.js";

// Sets a file beside the table: what is done already, what is left, and what the ledger would refuse. It only reads.

const ACCOUNTS_PER_READ = 100;
/** An export that is older than `grantsFrom`, or this much newer, belongs to that cut-over. */
const CUT_OVER_MS = 7 * 86_400_000;
/** The end of a key that `afterMerge` made. */
const MOVED = / of [\w-]{6}$/;
const NO_EDITS = "An entry never changes, so post a difference in a row with a new key.";

type ImportTerms = RequestOptions & { readonly rules: Deployed };

export type ImportPlan = Work & { readonly knownLinks: Link[] };

type Claim = Key & { readonly request?: Partial<EntryRequest> };

const keyOf = ({ request }: Opening): string => requestKey(request.account, request.idempotencyKey);
const byPlace = <Item extends Key>(item: Item): [string, Item] => [JSON.stringify([item.pk, item.sk]), item];

/** The reason may differ: to reword it is no cause to post again, nor to refuse. */
function isSame(first: Claim["request"], request: EntryRequest): boolean {
  const fields = ["kind", "unit", "amount", "expiresAt", "source", "priceMinor", "currency", "subscriptionId"] as const;
  return fields.every((field) => first?.[field] === request[field]);
}

/** A row whose expiry was edited, or is read in another zone, has a new key. It must not pass for a new row. */
async function editProblems(
  context: OperatorContext,
  stored: StoredAccount,
  all: readonly Opening[],
  fresh: readonly Opening[],
): Promise<Work["problems"]> {
  // The rows of an id that was merged into this one have been compared with that id's own.
  const keyless = fresh.filter(({ keyed }) => keyed === "byContent");
  if (keyless.length === 0 || stored.entryCount <= all.length - fresh.length) return [];
  const [kept, dropped] = [new Set(all.map(keyOf)), new Map<string, string>()];
  for await (const { key, unit, amount, creditsExpireAt: expiresAt } of allEntries(context.table, stored.id)) {
    if (key.startsWith(requestKey(stored.id, OPENING)) && !kept.has(key) && !MOVED.test(key))
      dropped.set(unit, creditsText({ amount, unit, expiresAt }, context));
  }
  const fix = "If this row is further credits, keep that row in the file too, or give this one a key.";
  return keyless.flatMap(({ row, request }) => {
    const earlier = dropped.get(request.unit);
    return earlier
      ? { row, message: `An earlier import gave this account ${earlier}, which this file lacks. ${fix}` }
      : [];
  });
}

/** Why an exported row needs no posting, if that is so. */
function skipOf({ request, origin }: Opening, stored: StoredAccount, rules: Deployed): keyof typeof SKIPS | false {
  const { usableAt, freeMonth } = request.carried ?? {};
  if (freeMonth && hasHad(stored.schedule, { name: freeMonth })) return "freeMonths";
  const cutOver = (rules.grantsFromSeconds ?? -Infinity) * 1000;
  const isCuttingOver = origin !== undefined && origin.at < cutOver + CUT_OVER_MS;
  return isCuttingOver && usableAt !== undefined && usableAt >= cutOver && "monthsToSync";
}

/** Under the id that it has now, and a key that none of that account's own rows has. */
function afterMerge(opening: Opening, account: string): Opening {
  const idempotencyKey = `${opening.request.idempotencyKey} of ${markOf(opening.request.account)}`;
  return { ...opening, keyed: "moved", request: { ...opening.request, account, idempotencyKey } };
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
  const { table, inbox } = context;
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
      const skip = firstEntryOf(opening).some(itemAt) ? "exportedHere" : !claim && skipOf(opening, stored, terms.rules);
      if (skip) plan.skipped.add(skip);
      else if (claim && isSame(claim.request, opening.request)) plan.skipped.add("alreadyPosted");
      else if (claim) {
        const message = `It was imported as ${creditsText(claim.request ?? {}, context)}. ${NO_EDITS}`;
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
    for (const [at, opening] of ordered.entries()) {
      if (problems[at]) plan.problems.push({ row: opening.row, message: problems[at] });
      else plan.openings.push(opening);
    }
  }
}

async function planLinks(table: Table, links: readonly Link[], plan: ImportPlan): Promise<void> {
  const owners = await consult(table, (books) => links.map(({ customer }) => books.get("customer", customer)?.account));
  for (const [at, link] of links.entries()) {
    const linked = owners[at];
    if (linked === undefined) plan.links.push(link);
    else if (linked === link.account) plan.knownLinks.push(link);
    else {
      const message = `${link.customer} is linked to the account ${linked}. To move it, unlink it first.`;
      plan.problems.push({ row: link.row, message });
    }
  }
}

export async function planImport(context: OperatorContext, terms: ImportTerms, wanted: Work): Promise<ImportPlan> {
  const plan: ImportPlan = { ...wanted, openings: [], links: [], knownLinks: [] };
  const accounts = groupedBy(wanted.openings, ({ request }) => request.account);
  await inParallel(inBatches(accounts, ACCOUNTS_PER_READ), (batch) => planAccounts(context, terms, batch, plan));
  await inParallel(inBatches(wanted.links, ACCOUNTS_PER_READ), (batch) => planLinks(context.table, batch, plan));
  plan.skipped.add("alreadyLinked", plan.knownLinks.length);
  return plan;
}
