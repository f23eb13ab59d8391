import { pause } from "../../../aws/contention.js";
import { getItem, otherItems, partition, queryAll, type Table } from "../../../aws/table.js";
import type { Loaded } from "../../../billing/books.js";
import type { Rules } from "../../../billing/changes.js";
import { type Decision, decide } from "../../../billing/decide.js";
import type { Fact } from "../../../billing/facts.js";
import { same } from "../../../billing/merge.js";
import { nameOf, type PaymentRecord, type SubscriptionRecord, type Versioned } from "../../../billing/records.js";
import { idsOf, readStoredAccount, type StoredAccount } from "../../../ledger/account-item.js";
import type { LedgerEntry } from "../../../ledger/entries.js";
import { entriesKey, totalsKey } from "../../../ledger/keys.js";
import { readable } from "../../../ledger/rebuild.js";
import { loadRecords, loadUntilComplete } from "../../../ledger/records.js";
import { compareGrants } from "./grants.js";
import {
  type CheckResult,
  holdingsOf,
  type Item,
  isOf,
  type Problem,
  postingsOf,
  type Subject,
  Sums,
  totalsIn,
} from "./terms.js";

// Close looks at one account or record. Each can tell a commit that lands between its reads from a fault.

const MAX_LOOKS = 8;

/** A problem counts when two undisturbed looks in a row have seen it. */
async function confirmed(look: () => Promise<CheckResult>): Promise<CheckResult> {
  let last: CheckResult = "busy";
  for (let looks = 1; looks <= MAX_LOOKS; looks++) {
    const result = await look();
    if (result !== "busy" && (result.length === 0 || same(gapsIn(result), gapsIn(last)))) return result;
    if (result !== "busy") last = result;
    await pause(looks);
  }
  return "busy";
}

/** Traffic moves both sides of a real gap alike. As text, since a damaged amount may be no number. */
function gapsIn(result: CheckResult): unknown {
  return result === "busy"
    ? result
    : result.map(({ rule, name, found = 0, expected = 0 }) => [rule, name, `${found - expected}`]);
}

/** Newest first, so that few of the entries posted during the read are met. */
async function sumOfEntries(table: Table, subject: Subject, accounts = [subject.account]): Promise<Sums> {
  const sums = new Sums();
  for (const account of accounts) {
    const entries = queryAll<LedgerEntry>(table, { ...partition(entriesKey(account)), ScanIndexForward: false });
    for await (const entry of entries) sums.add(postingsOf(entry).filter(isOf(subject)));
  }
  return sums;
}

export async function readTotals(table: Table, subject: Subject): Promise<Sums> {
  return new Sums(totalsIn(await getItem<Item>(table, totalsKey(subject.account))).filter(isOf(subject)));
}

/** The entries read include all that the totals before them count. So if they are as many, they are the same ones. */
export function checkBalances(table: Table, subject: Subject): Promise<CheckResult> {
  const count = (sums: Sums): number => sums.of({ ...subject, name: "" });
  return confirmed(async () => {
    const totals = await readTotals(table, subject);
    const entries = await sumOfEntries(table, subject);
    const grew = count(entries) > count(totals) && count(await readTotals(table, subject)) !== count(totals);
    return grew ? "busy" : totals.against(entries);
  });
}

export function checkGrants(table: Table, account: string): Promise<CheckResult> {
  return confirmed(() => compareGrants(table, account));
}

/** `told` is a merge's key, or the item that points to the new id. Each side must name the other. */
export function checkMerge(table: Table, told: Item): Promise<CheckResult> {
  const [from, into] = [`${told.account}`, `${told.mergedInto}`];
  const read = async (id: string): Promise<StoredAccount | undefined> =>
    readable(table, id, await otherItems(table).one("account", id));
  return confirmed(async () => {
    const [emptied, filled] = await Promise.all([read(from), read(into)]);
    return [
      ...(emptied?.mergedInto === into ? [] : [{ rule: "merge", account: from, name: into } as const]),
      ...(filled?.formerIds.includes(from) ? [] : [{ rule: "merge", account: into, name: from } as const]),
    ];
  });
}

/** A pass and a renewal's wait have no entry, so only their record shows that an account has lost them. */
export function checkPasses(table: Table, scanned: Versioned): Promise<CheckResult> {
  let looks = 0;
  return confirmed(async () => {
    const { id, record } = (looks++ > 0 && (await loadRecords(table, [scanned])).get(nameOf(scanned))) || scanned;
    const { grant, wait } = (record ?? {}) as Pick<PaymentRecord, "grant"> & Pick<SubscriptionRecord, "wait">;
    const holder = grant?.passes ? grant.account : wait?.account;
    if (holder === undefined) return [];
    const { id: account, schedule, pending } = await readStoredAccount(table, holder);
    if (pending.length > 0) return [];
    const isKept = !wait || wait.until < schedule.clock || schedule.waits.some((each) => each.subscriptionId === id);
    // The oldest passes of a product are folded into one.
    const lacking = (grant?.passes ?? []).filter(
      ({ id, sku }) =>
        !schedule.passes.some((pass) => pass.id === id || (pass.sku === sku && pass.id.startsWith("before "))),
    );
    return [
      ...lacking.map(({ sku }): Problem => ({ rule: "pass", account, id, name: sku })),
      ...(isKept ? [] : [{ rule: "wait", account, id } as const]),
    ];
  });
}

/** Versions only rise, so records that are unchanged now were all as read at one moment. */
async function areUnchanged(table: Table, loaded: Loaded): Promise<boolean> {
  const again = await loadRecords(table, [...loaded.values()]);
  return [...loaded].every(([name, { version }]) => again.get(name)?.version === version);
}

export function checkEntries(table: Table, subject: Subject): Promise<CheckResult> {
  const ids = (["payment", "invoice", "subscription"] as const).map((kind) => ({ kind, id: subject.purchaseId ?? "" }));
  return confirmed(async () => {
    const loaded = await loadRecords(table, ids);
    const granted = new Sums([...loaded.values()].flatMap(holdingsOf).filter(isOf(subject)));
    const posted = await sumOfEntries(table, subject, idsOf(await readStoredAccount(table, subject.account)));
    return (await areUnchanged(table, loaded)) ? posted.against(granted) : "busy";
  });
}

/** What the billing rules would do to a record now, if an event told them nothing new. */
function redecide(table: Table, rules: Rules, start: Versioned): Promise<[Decision, Loaded]> {
  const input = { facts: [{ kind: start.kind, id: start.id, facts: {} } as Fact], knownSinceMs: -Infinity };
  return loadUntilComplete(table, (loaded) => decide(rules, loaded, input), new Map([[nameOf(start), start]]));
}

/** A waiting record, and the invoices of a subscription that is changing hands, have an event that will finish them. */
function isInProgress(stored: Versioned, loaded: Loaded): boolean {
  const recordOf = ({ record }: Versioned): Partial<SubscriptionRecord> => (record ?? {}) as SubscriptionRecord;
  return Boolean(recordOf(stored).waitingFor) || [...loaded.values()].some((each) => recordOf(each).movingInvoiceId);
}

export function checkFacts(table: Table, rules: Rules, scanned: Versioned): Promise<CheckResult> {
  const name = nameOf(scanned);
  let looks = 0;
  return confirmed(async () => {
    const stored = looks++ === 0 ? scanned : ((await loadRecords(table, [scanned])).get(name) ?? scanned);
    const [{ written }, loaded] = await redecide(table, rules, stored);
    const due = written.find((each) => nameOf(each) === name) ?? stored;
    const problems = new Sums(holdingsOf(stored)).against(new Sums(holdingsOf(due)));
    if (problems.length === 0 || isInProgress(stored, loaded)) return [];
    if (!(await areUnchanged(table, loaded))) return "busy";
    return problems.map((problem) => ({ ...problem, rule: "facts", id: stored.id }));
  });
}
