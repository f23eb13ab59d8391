import { createHash } from "node:crypto";
import { pMapIterable } from "p-map";
import { awaitsRepost, readDeployment } from "../../../aws/deployment.js";
import type { Table } from "../../../aws/table.js";
import type { Rules } from "../../../billing/changes.js";
import { PREFIXES } from "../../../ledger/keys.js";
import type { NextStep, OperatorContext } from "../../context.js";
import { counted } from "../../phrases.js";
import { deployedRules } from "../../rules.js";
import { ITEMS_PER_PAGE, scanTable } from "../../scan.js";
import { checkBalances, checkEntries, checkFacts, checkGrants, checkMerge, checkPasses, readTotals } from "./checks.js";
import { type CheckResult, type Problem, withMessage } from "./problems.js";
import {
  type Giver,
  holdingsOf,
  type Item,
  recordIn,
  type Subject,
  type Summand,
  Sums,
  subjectKey,
  summandsOf,
  termKey,
} from "./terms.js";
import { invoicesUnderWay } from "./under-way.js";

// One scan adds every term into a fixed number of buckets, so memory does not grow with the table. In a sound, quiet
// table every bucket comes to zero. Otherwise a second scan names the subjects in those that do not, and each gets a
// close look, since a scan is no snapshot and traffic alone can unbalance a bucket.

const BUCKETS = 2 ** 18;
/** Bounds the subjects that are held at once. More buckets than this take further scans. */
const BUCKETS_PER_SCAN = 4096;
/** Likewise for invoices that have not given what their facts say. */
const INVOICES_PER_SCAN = 4096;
const CHECKS_AT_ONCE = 8;

/** `records` are payments, invoices and subscriptions. `busy` are checks whose subject kept changing. */
type AuditCounts = Record<"accounts" | "entries" | "records" | "busy", number>;

interface Auditor {
  readonly table: Table;
  /** As deployed. */
  readonly rules: Rules;
  /** Kept up to date as the audit goes. */
  readonly counts: AuditCounts;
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
  const { table, rules, counts } = auditor;
  const buckets = new BigUint64Array(BUCKETS);
  const staleInvoices: Giver[] = [];
  for await (const page of scanTable<Item>(table, { Limit: ITEMS_PER_PAGE })) {
    for (const term of page.flatMap(summandsOf)) {
      const bucket = bucketOf(term);
      buckets[bucket] = (buckets[bucket] ?? 0n) + weightOf(term);
    }
    const records = page.flatMap((item) => recordIn(item) ?? []);
    counts.accounts += page.filter(({ pk, sk }) => pk.startsWith(PREFIXES.accounts) && sk === "-").length;
    counts.entries += page.filter(({ pk }) => pk.startsWith(PREFIXES.entries)).length;
    counts.records += records.length;
    // An account that has never had a catch-up has only paid credits that never expire.
    const withGrants = page.filter(({ pk, revision }) => pk.startsWith(PREFIXES.accounts) && revision);
    const merged = page.filter(({ mergedInto }) => mergedInto !== undefined);
    yield* problemsOf(auditor, records, async (record) => {
      const result = await checkFacts(table, rules, record);
      if (record.kind !== "invoice" || result === "busy" || result[0]?.rule !== "facts") return result;
      staleInvoices.push(record);
      return [];
    });
    if (staleInvoices.length >= INVOICES_PER_SCAN) yield* confirmStale(auditor, staleInvoices.splice(0));
    yield* problemsOf(auditor, withGrants, ({ account }) => checkGrants(table, `${account}`));
    yield* problemsOf(auditor, records, (record) => checkPasses(table, record));
    yield* problemsOf(auditor, merged, (item) => checkMerge(table, item));
  }
  if (staleInvoices.length > 0) yield* confirmStale(auditor, staleInvoices);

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

/** Each is checked again after the scan for those under way, since its event may have finished meanwhile. */
async function* confirmStale(auditor: Auditor, invoices: readonly Giver[]): AsyncGenerator<Problem> {
  const { table, rules } = auditor;
  const underWay = await invoicesUnderWay(table);
  yield* problemsOf(auditor, invoices, async (each) =>
    underWay.has(each.id) ? "busy" : checkFacts(table, rules, each),
  );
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
    for (const giver of page.flatMap((item) => recordIn(item) ?? [])) {
      // A record that gives nothing now is noted too, since it may have done so between two scans.
      const { account } = giver.record?.grant ?? giver.record?.access ?? {};
      const sighting = account !== undefined && sightingOf({ rule: "entitlement", account });
      if (!sighting) continue;
      sighting.sources.add(holdingsOf(giver), sighting.subject);
      sighting.versions ^= hashOf(`${giver.id}:${giver.version}`);
    }
    onProgress?.();
  }
  return seen;
}

async function* lookInto(auditor: Auditor, buckets: ReadonlySet<number>): AsyncGenerator<Problem> {
  const { table, counts } = auditor;
  const suspects = [...(await sight(auditor, buckets)).values()].filter(({ balance }) => balance.against().length > 0);
  const under = (rule: Subject["rule"]): Sighting[] => suspects.filter(({ subject }) => subject.rule === rule);
  yield* problemsOf(auditor, under("balance"), ({ subject }) => checkBalances(table, subject));
  yield* problemsOf(auditor, under("entries"), ({ subject }) => checkEntries(table, subject));

  // No index leads from an account to its sources. So its counts are read between two scans that find those unchanged.
  const totals = new Map<Sighting, Sums>();
  for (const suspect of under("entitlement")) totals.set(suspect, await readTotals(table, suspect.subject));
  if (totals.size + under("key").length === 0) return;
  const again = await sight(auditor, buckets);
  for (const [{ subject, sources, versions }, found] of totals) {
    if (again.get(subjectKey(subject))?.versions === versions) yield* found.against(sources);
    else counts.busy++;
  }
  // A request that lands during one scan is whole in the next.
  for (const { subject } of under("key")) yield* again.get(subjectKey(subject))?.balance.against() ?? [];
}

export function readText({ accounts, entries, records }: AuditCounts): string {
  return `${counted(accounts, "account")}, ${counted(entries, "entry", "entries")} and ${counted(records, "record")}`;
}

export interface AuditReport extends AuditCounts {
  /** False if there are more problems than the limit. */
  complete: boolean;
  readonly problems: ReturnType<typeof withMessage>[];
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
    return { ...report, problems: [withMessage({ rule: "restore" })] };
  }
  const rules = await deployedRules({ table });
  for await (const problem of audit({ table, rules, counts: report, onProgress: () => onProgress?.(report) })) {
    report.complete = problems.length < limit;
    if (!report.complete) break;
    problems.push(withMessage(problem));
  }
  const stale = problems.find(({ rule }) => rule === "facts")?.id;
  const damaged = problems.find(({ rule }) => rule !== "facts");
  const ifStale = "This posts the difference:";
  const ifDamaged = "Something other than paidonce may have written to the table:";
  if (stale) next.push({ action: "sync", id: stale, why: ifStale });
  if (damaged) next.push({ action: "show", id: damaged.id ?? `${damaged.account}`, why: ifDamaged });
  return report;
}
