import { pause } from "../../../aws/contention.js";
import { getItem, otherItems, partition, queryAll, type Table } from "../../../aws/table.js";
import type { Loaded } from "../../../billing/books.js";
import type { Rules } from "../../../billing/changes.js";
import { decide } from "../../../billing/decide.js";
import type { Fact } from "../../../billing/facts.js";
import { same } from "../../../billing/merge.js";
import { nameOf } from "../../../billing/records.js";
import { idsOf, readStoredAccount, type StoredAccount } from "../../../ledger/account-item.js";
import type { LedgerEntry } from "../../../ledger/entries.js";
import { entriesKey, totalsKey } from "../../../ledger/keys.js";
import { isDamage, readable } from "../../../ledger/rebuild.js";
import { loadRecords, loadUntilComplete } from "../../../ledger/records.js";
import { compareGrants } from "./grants.js";
import type { CheckResult, Problem } from "./problems.js";
import { type Giver, holdingsOf, type Item, postingsOf, type Subject, Sums, totalsIn } from "./terms.js";

// Close looks at one account or record. Each can tell a commit that lands between its reads from a fault.

const MAX_LOOKS = 8;

/**
 * A problem counts when two undisturbed looks in a row have seen it. An item that cannot be read must not hide the
 * faults of the rest, so then the result is `ifDamaged`.
 */
async function confirmed(
  look: (isFirst: boolean) => Promise<CheckResult>,
  ifDamaged: Problem[] = [],
): Promise<CheckResult> {
  let last: unknown;
  for (let looks = 1; looks <= MAX_LOOKS; looks++) {
    const result = await look(looks === 1).catch((error) => (isDamage(error) ? ifDamaged : Promise.reject(error)));
    if (result !== "busy") {
      // Traffic moves both sides of a real gap alike. As text, since a damaged amount may be no number.
      const gaps = result.map(({ rule, name, found = 0, expected = 0 }) => [rule, name, `${found - expected}`]);
      if (result.length === 0 || same(gaps, last)) return result;
      last = gaps;
    }
    await pause(looks);
  }
  return "busy";
}

/** Newest first, so that few of the entries posted during the read are met. */
async function sumOfEntries(table: Table, subject: Subject, accounts = [subject.account]): Promise<Sums> {
  const sums = new Sums();
  for (const account of accounts) {
    const entries = queryAll<LedgerEntry>(table, { ...partition(entriesKey(account)), ScanIndexForward: false });
    for await (const entry of entries) sums.add(postingsOf(entry), subject);
  }
  return sums;
}

export async function readTotals(table: Table, subject: Subject): Promise<Sums> {
  return new Sums().add(totalsIn(await getItem<Item>(table, totalsKey(subject.account))), subject);
}

/** The entries read include all that the totals before them count. So if they are as many, they are the same ones. */
export function checkBalances(table: Table, subject: Subject): Promise<CheckResult> {
  const count = (sums: Sums): number => sums.of({ ...subject, name: "" });
  return confirmed(async () => {
    const totals = await readTotals(table, subject);
    const entries = await sumOfEntries(table, subject);
    const grew = count(entries) > count(totals) && count(await readTotals(table, subject)) !== count(totals);
    return grew ? "busy" : totals.against(entries);
  }, [{ rule: "unreadable", account: subject.account }]);
}

export function checkGrants(table: Table, account: string): Promise<CheckResult> {
  return confirmed(() => compareGrants(table, account), [{ rule: "unreadable", account }]);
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

async function readAgain(table: Table, scanned: Giver): Promise<Giver> {
  return (await loadRecords(table, [scanned])).get(nameOf(scanned)) ?? scanned;
}

/** A pass and a renewal's wait have no entry, so only their record shows that an account has lost them. */
export function checkPasses(table: Table, scanned: Giver): Promise<CheckResult> {
  return confirmed(async (isFirst) => {
    const { id, record: { grant, wait } = {} } = isFirst ? scanned : await readAgain(table, scanned);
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
    const granted = new Sums().add([...loaded.values()].flatMap(holdingsOf), subject);
    const posted = await sumOfEntries(table, subject, idsOf(await readStoredAccount(table, subject.account)));
    return (await areUnchanged(table, loaded)) ? posted.against(granted) : "busy";
  });
}

/** Asks what the billing rules would do to the record now, if an event told them nothing new. */
export function checkFacts(table: Table, rules: Rules, scanned: Giver): Promise<CheckResult> {
  const [{ kind, id }, name] = [scanned, nameOf(scanned)];
  const input = { facts: [{ kind, id, facts: {} } as Fact], knownSinceMs: -Infinity };
  async function look(isFirst: boolean): Promise<CheckResult> {
    const stored = isFirst ? scanned : await readAgain(table, scanned);
    const known = new Map([[name, stored]]);
    const [{ written }, loaded] = await loadUntilComplete(table, (records) => decide(rules, records, input), known);
    const due = written.find((each) => nameOf(each) === name) ?? stored;
    const problems = new Sums().add(holdingsOf(stored)).against(new Sums().add(holdingsOf(due)));
    // A waiting record, and the invoices of a subscription that is changing hands, have an event that will finish them.
    const isMoving = [...loaded.values()].some(({ record }: Giver) => record?.movingInvoiceId);
    if (problems.length === 0 || stored.record?.waitingFor || isMoving) return [];
    return (await areUnchanged(table, loaded)) ? problems.map((each) => ({ ...each, rule: "facts", id })) : "busy";
  }
  const unreadable: Problem[] = [{ rule: "unreadable", id }];
  return scanned.record ? confirmed(look, unreadable) : Promise.resolve(unreadable);
}
