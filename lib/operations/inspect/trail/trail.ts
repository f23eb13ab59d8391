import { readDeployment } from "../../../aws/deployment.js";
import { getItems, type Table } from "../../../aws/table.js";
import { compareText } from "../../../billing/merge.js";
import { billedHereSince, unpaidPeriods } from "../../../billing/subscriptions/unpaid.js";
import { type EventItem, eventKey } from "../../../inbox/event-item.js";
import type { Account } from "../../../ledger/accounts.js";
import { allEntries, readEntries, type StoredEntry } from "../../../ledger/entries.js";
import { listPurchases } from "../../../ledger/purchases.js";
import { consult } from "../../../ledger/records.js";
import { type OutboxRow, rowKey } from "../../../outbox/rows.js";
import { readRules } from "../../../sweeper/deployed-rules.js";
import { firstOf } from "../../bulk.js";
import type { OperatorContext } from "../../context.js";
import { isJournalEntry, type JournalEntry, readJournalEntries } from "../../journal.js";
import { accountAt } from "../../rules.js";
import { type Entry, type Holdings, readHoldings } from "../holdings.js";
import { isEvent, isRow, type Listing, listedUnder } from "../search.js";
import type { StripeLeads } from "./at-stripe.js";
import { leadsFrom } from "./leads.js";
import { MAX_SEARCHED, mentionsOf, payerIn } from "./mentions.js";
import { idsIn, idsOfKind, kindOf, relatedTo } from "./related.js";
import { type Story, storiesOf } from "./stories.js";
import { purchasesOf, type SubscriptionSummary, subscriptionsIn } from "./summaries.js";

// Gathers all that is stored about one id.

const MAX_PER_OBJECT = 50;
const MAX_ACCOUNT_ENTRIES = 20;
const MAX_ACCOUNT_PURCHASES = 20;
const MAX_ACCOUNTS_FOLLOWED = 10;
const MAX_ENTRIES_READ = 20_000;
const MAX_GLANCED_AT = 200;
const CLOCK_SLACK_MS = 3_600_000;

export async function isKnownAccount({ table, inbox }: OperatorContext, id: string): Promise<boolean> {
  return (await accountAt(table, id, inbox.now())).isKnown;
}

async function listedFor(table: Table, objectIds: Iterable<string>, gaps: Set<string>): Promise<Listing[]> {
  const lists = [...new Set(objectIds)].map(async (objectId) => {
    const [listings, more] = await firstOf(listedUnder(table, objectId), MAX_PER_OBJECT);
    if (more) gaps.add(`Only the latest ${MAX_PER_OBJECT} events and jobs of ${objectId} are shown.`);
    return listings;
  });
  return (await Promise.all(lists)).flat();
}

/** The entries that match, under any of these accounts' ids. */
async function entriesSince(
  table: Table,
  accounts: readonly string[],
  fromMs: number,
  matches: (entry: StoredEntry) => boolean,
  gaps: Set<string>,
): Promise<StoredEntry[]> {
  const found: StoredEntry[] = [];
  for (const account of new Set(accounts)) {
    const [entries, more] = await firstOf(allEntries(table, account, fromMs - CLOCK_SLACK_MS), MAX_ENTRIES_READ);
    if (more) gaps.add(`Only ${MAX_ENTRIES_READ} entries of ${account} were searched, so later ones may be missing.`);
    found.push(...entries.filter(matches));
  }
  return found;
}

type Owner = { readonly account: Account; readonly ids: string[]; readonly hasOlder: boolean };

/** The account that `id` is, or that it is a linked customer of, with the ids of what it has lately bought. */
async function ownerNamed(table: Table, id: string, now: number): Promise<Owner | undefined> {
  const linked = await consult(table, (books) => books.get("customer", id)?.account);
  const account = await accountAt(table, linked ?? id, now);
  if (linked === undefined && !account.isKnown) return undefined;
  const [{ entries }, bought] = await Promise.all([
    readEntries(table, account.id, MAX_ACCOUNT_ENTRIES),
    listPurchases(table, [account.id, ...account.formerIds], MAX_ACCOUNT_PURCHASES),
  ]);
  const ids = [...bought.ids, ...entries.flatMap(({ purchaseId }) => purchaseId ?? [])];
  return { account, ids: [...ids, ...account.subscriptions.map((each) => each.id)], hasOlder: Boolean(bought.next) };
}

export function distinct<Each>(list: readonly Each[], keyOf: (each: Each) => string): Each[] {
  return [...new Map(list.map((each) => [keyOf(each), each])).values()];
}

interface Reach {
  readonly atStripe?: StripeLeads;
  /** For advice alone: few processed events are read for a known account, and no long history of entries. */
  readonly isGlance?: boolean;
}

export interface Trail {
  readonly accounts: Account[];
  /** Of each of those accounts. */
  readonly holdings: Holdings[];
  readonly purchases: Story[];
  readonly hasOlderPurchases: boolean | undefined;
  readonly subscriptions: SubscriptionSummary[];
  readonly events: EventItem[];
  readonly entries: Entry[];
  readonly rows: OutboxRow[];
  readonly changes: JournalEntry[];
  /** What a limit has left out. */
  readonly gaps: string[];
}

export async function trailOf(
  table: Table,
  id: string,
  now: number,
  { atStripe, isGlance }: Reach = {},
): Promise<Trail> {
  const gaps = new Set(atStripe?.gaps);
  const isAnswered = kindOf(id) === "charge" && atStripe?.ids.length === 1;
  const [leads, owner] = await Promise.all([isAnswered ? [id] : leadsFrom(table, id), ownerNamed(table, id, now)]);
  if (owner?.hasOlder) gaps.add(`Only the account's latest ${MAX_ACCOUNT_PURCHASES} purchases were followed.`);
  const direct = await relatedTo(table, leads);
  const isPerson = owner !== undefined || (direct.records.size === 0 && leads.includes(id) && !isAnswered);
  const names = new Set([
    ...direct.objectIds,
    id.includes("@") ? id.toLowerCase() : id,
    owner?.account.id ?? id,
    ...(atStripe?.customers ?? []),
  ]);
  const processed = !isPerson ? 0 : owner && isGlance ? MAX_GLANCED_AT : MAX_SEARCHED;
  const mentions = await mentionsOf(table, names, processed, gaps);
  // A subscription's own events have its customer, and no address.
  const customers = id.includes("@") ? mentions.flatMap((event) => payerIn(event).customer ?? []) : [];
  const unasked = new Set(customers.filter((customer) => !names.has(customer)));
  if (unasked.size > 0) mentions.push(...(await mentionsOf(table, unasked, processed, gaps)));

  const allLeads = [leads, atStripe?.ids ?? [], mentions.flatMap(idsIn), owner?.ids ?? []].flat();
  const related = await relatedTo(table, allLeads);
  const listings = await listedFor(table, related.objectIds, gaps);
  const idsOf = (isOfKind: typeof isEvent): string[] => listings.filter(isOfKind).map((each) => each.id);
  const read = <Item>(ids: readonly string[], keyOf: typeof eventKey): Promise<Item[]> =>
    getItems<Item>(table, [...new Set(ids)].map(keyOf));
  const [events, rows, parts, rules = {}, deployment] = await Promise.all([
    read<EventItem>([id, ...idsOf(isEvent), ...mentions.map((event) => event.id)], eventKey),
    read<OutboxRow>([id, ...idsOf(isRow)], rowKey),
    purchasesOf(table, idsOfKind(related.records, "session", "payment", "invoice")),
    readRules(table),
    readDeployment(table),
  ]);
  const subscriptions = subscriptionsIn(related.records, (record) => {
    const sinceSeconds = billedHereSince(record, rules, deployment?.installedAt ?? now);
    return unpaidPeriods(record, { nowSeconds: now / 1000, sinceSeconds });
  });
  const purchases = storiesOf(parts, subscriptions, events);
  const linked = await consult(table, (books) =>
    (atStripe?.customers ?? []).flatMap((customer) => books.get("customer", customer)?.account ?? []),
  );
  const owners = new Set([...[...purchases, ...subscriptions].flatMap(({ account }) => account ?? []), ...linked]);
  const theirAccounts = await Promise.all([...owners].map((account) => accountAt(table, account, now)));
  const accounts = distinct([...(owner ? [owner.account] : []), ...theirAccounts], (account) => account.id);
  const holdings = await Promise.all(accounts.map((account) => readHoldings(table, account.id, now)));

  const causes = new Set([
    ...purchases.map(({ purchaseId }) => purchaseId),
    ...[...subscriptions, ...events].map((each) => each.id),
  ]);
  const isCaused = ({ purchaseId = "", eventId = "" }: Entry): boolean => causes.has(purchaseId) || causes.has(eventId);
  const times = [...purchases.map(({ paidAt }) => +new Date(paidAt ?? now)), ...events.map((each) => each.receivedAt)];
  // What expires after a merge does so under the new id.
  const holders = [...owners, ...theirAccounts.map((each) => each.id), ...events.flatMap((each) => each.account ?? [])];
  const caused = isGlance ? [] : await entriesSince(table, holders, Math.min(now, ...times), isCaused, gaps);
  const due = holdings.flatMap((each) => each.due).filter((entry) => isPerson || isCaused(entry));
  // Whoever asks about a person also wants to know where the credits went.
  const theirs = accounts.slice(0, owner ? 1 : isPerson ? MAX_ACCOUNTS_FOLLOWED : 0).map((each) => each.id);
  const latest = await Promise.all(theirs.map((account) => readEntries(table, account, MAX_ACCOUNT_ENTRIES)));
  if (latest.some(({ next }) => next)) gaps.add(`Only each account's latest ${MAX_ACCOUNT_ENTRIES} entries are shown.`);
  const entries = distinct<Entry>([...due, ...latest.flatMap((page) => page.entries), ...caused], ({ key }) => key);
  const ofAccounts = await listedFor(table, theirs, gaps);
  // The link from a payment to its invoice is an object of its own, and is found only through what it caused.
  const causeIds = [...entries, ...rows].flatMap(({ eventId }) => eventId ?? []);
  return {
    accounts,
    holdings,
    purchases: purchases.toSorted((a, b) => compareText(a.paidAt ?? "unpaid", b.paidAt ?? "unpaid")),
    hasOlderPurchases: owner?.hasOlder,
    subscriptions,
    events: distinct([...events, ...(await read<EventItem>(causeIds, eventKey))], (event) => event.id),
    entries,
    rows,
    changes: await readJournalEntries(table, [...listings, ...ofAccounts].filter(isJournalEntry)),
    gaps: [...gaps],
  };
}
