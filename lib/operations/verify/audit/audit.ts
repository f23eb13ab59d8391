import { createHash } from "node:crypto";
import { pMapIterable } from "p-map";
import { awaitsRepost, readDeployment } from "../../../aws/deployment.js";
import type { Table } from "../../../aws/table.js";
import type { Rules } from "../../../billing/changes.js";
import type { Versioned } from "../../../billing/records.js";
import { NEVER } from "../../../credits/spending.js";
import { PREFIXES } from "../../../ledger/keys.js";
import { isDamage } from "../../../ledger/rebuild.js";
import type { NextStep, OperatorContext } from "../../context.js";
import { counted } from "../../phrases.js";
import { deployedRules } from "../../rules.js";
import { ITEMS_PER_PAGE, scanTable } from "../../scan.js";
import { checkBalances, checkEntries, checkFacts, checkGrants, checkMerge, checkPasses, readTotals } from "./checks.js";
import {
  type CheckResult,
  holdingsOf,
  type Item,
  type Problem,
  recordIn,
  type Subject,
  type Summand,
  Sums,
  subjectKey,
  summandsOf,
  termKey,
} from "./terms.js";

// One scan adds every term into a fixed number of buckets, so memory does not grow with the table. In a sound, quiet
// table every bucket comes to zero. Otherwise a second scan names the subjects in those that do not, and each gets a
// close look, since a scan is no snapshot and traffic alone can unbalance a bucket.

const BUCKETS = 2 ** 18;
/** Bounds the subjects that are held at once. More buckets than this take further scans. */
const BUCKETS_PER_SCAN = 4096;
const CHECKS_AT_ONCE = 8;

export interface AuditCounts {
  accounts: number;
  entries: number;
  /** Payments, invoices and subscriptions. */
  records: number;
  /** Checks that could not be finished, because their subject kept changing. */
  busy: number;
}

export interface Auditor {
  readonly table: Table;
  /** As deployed. */
  readonly rules: Rules;
  /** Kept up to date as the audit goes. */
  readonly counts: AuditCounts;
  /** Called after each page of a scan. */
  readonly onProgress?: () => void;
}

const hashOf = (text: string): bigint => createHash("sha256").update(text).digest().readBigUInt64BE();
const bucketOf = (subject: Subject): number => Number(hashOf(subjectKey(subject)) % BigInt(BUCKETS));

/** Weighted by its name, so that two faults in one bucket do not cancel. A fraction is a fault whatever else is there. */
function weightOf(term: Summand): bigint {
  const weight = hashOf(termKey(term)) | 1n;
  return Number.isInteger(term.amount) ? weight * BigInt(term.amount) : hashOf(`${weight}:${term.amount}`);
}

/** Reads only. It yields each problem as soon as it is confirmed. */
export async function* audit(auditor: Auditor): AsyncGenerator<Problem> {
  const { table, counts } = auditor;
  const buckets = new BigUint64Array(BUCKETS);
  for await (const page of scanTable<Item>(table, { Limit: ITEMS_PER_PAGE })) {
    for (const term of page.flatMap(summandsOf)) {
      const bucket = bucketOf(term);
      buckets[bucket] = (buckets[bucket] ?? 0n) + weightOf(term);
    }
    const records = page.flatMap((item) => recordIn(item) ?? []);
    counts.accounts += page.filter(({ pk, sk }) => pk.startsWith(PREFIXES.accounts) && sk === "-").length;
    counts.entries += page.filter(({ pk }) => pk.startsWith(PREFIXES.entries)).length;
    counts.records += records.length;
    yield* problemsOf(auditor, records, (record) => checkRecord(auditor, record));
    // An account that has never had a catch-up has only paid credits that never expire.
    const withGrants = page.flatMap(({ pk, revision, account }) =>
      pk.startsWith(PREFIXES.accounts) && revision ? `${account}` : [],
    );
    yield* problemsOf(auditor, withGrants, (account) =>
      unlessDamaged(checkGrants(table, account), [{ rule: "unreadable", account }]),
    );
    // The checks above report what cannot be read.
    yield* problemsOf(auditor, records, (record) => unlessDamaged(checkPasses(table, record), []));
    const merged = page.filter(({ mergedInto }) => mergedInto !== undefined);
    yield* problemsOf(auditor, merged, (item) => unlessDamaged(checkMerge(table, item), []));
  }

  const unbalanced: number[] = [];
  for (let bucket = 0; bucket < BUCKETS; bucket++) if (buckets[bucket] !== 0n) unbalanced.push(bucket);
  while (unbalanced.length > 0) yield* lookInto(auditor, new Set(unbalanced.splice(0, BUCKETS_PER_SCAN)));
}

async function* problemsOf<Each>(
  { counts, onProgress }: Auditor,
  all: readonly Each[],
  check: (each: Each) => Promise<CheckResult>,
): AsyncGenerator<Problem> {
  for await (const result of pMapIterable(all, check, { concurrency: CHECKS_AT_ONCE })) {
    if (result === "busy") counts.busy++;
    else yield* result;
  }
  onProgress?.();
}

function checkRecord({ table, rules }: Auditor, record: Versioned): Promise<CheckResult> {
  const unreadable = [{ rule: "unreadable", id: record.id }] as const;
  return record.record ? unlessDamaged(checkFacts(table, rules, record), unreadable) : Promise.resolve(unreadable);
}

/** One record that the rules cannot read must not hide the faults of the rest. */
async function unlessDamaged(check: Promise<CheckResult>, otherwise: CheckResult): Promise<CheckResult> {
  try {
    return await check;
  } catch (error) {
    if (!isDamage(error)) throw error;
    return otherwise;
  }
}

/** What one scan saw of a subject. */
interface Sighting {
  readonly subject: Subject;
  readonly balance: Sums;
  /** Of an account's entitlements: those that records give, and a digest of those records' versions. */
  readonly sources: Sums;
  versions: bigint;
}

async function sight({ table, onProgress }: Auditor, buckets: ReadonlySet<number>): Promise<Map<string, Sighting>> {
  const seen = new Map<string, Sighting>();
  const sightingOf = ({ rule, account, purchaseId }: Subject): Sighting | undefined => {
    const subject = { rule, account, purchaseId };
    if (!buckets.has(bucketOf(subject))) return undefined;
    const key = subjectKey(subject);
    if (!seen.has(key)) seen.set(key, { subject, balance: new Sums(), sources: new Sums(), versions: 0n });
    return seen.get(key);
  };
  for await (const page of scanTable<Item>(table, { Limit: ITEMS_PER_PAGE })) {
    for (const term of page.flatMap(summandsOf)) sightingOf(term)?.balance.add([term]);
    for (const item of page) noteSource(item, sightingOf);
    onProgress?.();
  }
  return seen;
}

/** A record that gives nothing now is noted too, since it may have done so between two scans. */
function noteSource(item: Item, sightingOf: (subject: Subject) => Sighting | undefined): void {
  const found = recordIn(item);
  const { grant, access } = (found?.record ?? {}) as Partial<Record<"grant" | "access", { account?: string }>>;
  const account = (grant ?? access)?.account;
  const sighting = account === undefined ? undefined : sightingOf({ rule: "entitlement", account });
  if (!found || !sighting) return;
  sighting.sources.add(holdingsOf(found).filter(({ rule }) => rule === "entitlement"));
  sighting.versions ^= hashOf(`${item.pk}:${found.version}`);
}

async function* lookInto(auditor: Auditor, buckets: ReadonlySet<number>): AsyncGenerator<Problem> {
  const { table } = auditor;
  const suspects = [...(await sight(auditor, buckets)).values()].filter(
    ({ balance }) => balance.against(new Sums()).length > 0,
  );
  const under = (rule: Subject["rule"]): Sighting[] => suspects.filter(({ subject }) => subject.rule === rule);
  yield* problemsOf(auditor, under("balance"), ({ subject }) => checkBalances(table, subject));
  // The first scan has reported a damaged record.
  yield* problemsOf(auditor, under("entries"), ({ subject }) => unlessDamaged(checkEntries(table, subject), []));
  if (under("entitlement").length > 0) yield* checkEntitlements(auditor, under("entitlement"));
  if (under("key").length > 0) yield* checkKeys(auditor, under("key"));
}

/** A request that lands during one scan is whole in the next. */
async function* checkKeys(auditor: Auditor, suspects: readonly Sighting[]): AsyncGenerator<Problem> {
  const again = await sight(auditor, new Set(suspects.map(({ subject }) => bucketOf(subject))));
  for (const { subject } of suspects) yield* again.get(subjectKey(subject))?.balance.against(new Sums()) ?? [];
}

/** No index leads from an account to its sources. So its counts are read between two scans that find those unchanged. */
async function* checkEntitlements(auditor: Auditor, suspects: readonly Sighting[]): AsyncGenerator<Problem> {
  const counted = new Map<Sighting, Sums>();
  for (const suspect of suspects) counted.set(suspect, await readTotals(auditor.table, suspect.subject));
  const again = await sight(auditor, new Set(suspects.map(({ subject }) => bucketOf(subject))));
  for (const [{ subject, sources, versions }, totals] of counted) {
    if (again.get(subjectKey(subject))?.versions === versions) yield* totals.against(sources);
    else auditor.counts.busy++;
  }
}

const dateText = (time = NEVER): string => (time === NEVER ? "never" : new Date(time).toISOString());

function problemText({ rule, grant, name, found, expected }: Problem): string {
  switch (rule) {
    case "balance":
      return name === undefined
        ? `the account counts ${found} entries, and ${expected} are stored`
        : `the balance is ${found} ${name}, and its entries add up to ${expected}`;
    case "held":
      return `its open holds come to ${found} ${name}, and its entries say ${expected}`;
    case "deferred":
      return `its months still to come hold ${found} ${name}, and its entries say ${expected}`;
    case "grant":
      return `the grant ${grant} has ${found} ${name} left, and its entries leave ${expected}`;
    case "grant_expired":
      return `the grant ${grant} says that ${found} ${name} expired, and its entries say ${expected}`;
    case "grant_date":
      return `the expiry of the grant ${grant} is ${dateText(found)}, and its entries say ${dateText(expected)}`;
    case "entitlement":
      return `the account counts ${found} sources of ${name}, and ${expected} give it`;
    case "entries":
      return `the purchase's entries add up to ${found} ${name}, and its record says ${expected}`;
    case "facts":
      return `it has given ${found} ${name}, and its facts and the catalog say ${expected}`;
    case "no_key":
      return found === -1
        ? "the key of this request is gone, so a repeat would be posted again"
        : "this request has more entries than keys";
    case "no_entry":
      return "this request was answered as posted, and its entry is gone";
    case "pass":
      return `the account lacks the pass or the limits of ${name}`;
    case "wait":
      return "the account does not know that this renewal is under way";
    case "merge":
      return `the account does not know of its merge with ${name}`;
    case "restore":
      return "this table is a restored copy, and lacks what came after its backup until repost has finished";
    case "unreadable":
      return "its record, or one that it depends on, cannot be read";
  }
}

export function readText({ accounts, entries, records }: AuditCounts): string {
  return `${counted(accounts, "account")}, ${counted(entries, "entry", "entries")} and ${counted(records, "record")}`;
}

export interface AuditReport extends AuditCounts {
  /** False if there are more problems than the limit. */
  complete: boolean;
  readonly problems: (Problem & { readonly message: string })[];
  readonly next: NextStep[];
}

export async function auditReport(
  { table }: OperatorContext,
  limit: number,
  onProgress?: (soFar: AuditReport) => void,
  isReposting = false,
): Promise<AuditReport> {
  const report: AuditReport = { accounts: 0, entries: 0, records: 0, busy: 0, complete: true, problems: [], next: [] };
  const { problems, next } = report;
  const deployment = await readDeployment(table);
  if (!isReposting && awaitsRepost(table, deployment)) {
    next.push({ action: "run", words: ["repost", "--from-table", `${deployment?.tableName}`], why: "To open it:" });
    return { ...report, problems: [{ rule: "restore", message: problemText({ rule: "restore" }) }] };
  }
  const auditor = {
    table,
    rules: await deployedRules({ table }),
    counts: report,
    onProgress: () => onProgress?.(report),
  };
  for await (const problem of audit(auditor)) {
    report.complete = problems.length < limit;
    if (!report.complete) break;
    problems.push({ ...problem, message: problemText(problem) });
  }
  const stale = problems.find(({ rule }) => rule === "facts")?.id;
  const damaged = problems.find(({ rule }) => rule !== "facts");
  const ifStale = "This posts the difference:";
  const ifDamaged = "Something other than paidonce may have written to the table:";
  if (stale) next.push({ action: "sync", id: stale, why: ifStale });
  if (damaged) next.push({ action: "show", id: damaged.id ?? `${damaged.account}`, why: ifDamaged });
  return report;
}
