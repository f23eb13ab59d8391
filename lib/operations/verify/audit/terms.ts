import { FORMAT } from "../../../aws/formats.js";
import { givenIn } from "../../../billing/grants/given.js";
import type { Access, Award, TrialGrant, Versioned } from "../../../billing/records.js";
import { toComeOf } from "../../../credits/wallet.js";
import { accountIn } from "../../../ledger/account-item.js";
import type { LedgerEntry } from "../../../ledger/entries.js";
import { giverAt, PREFIXES, usedKeyAt } from "../../../ledger/keys.js";
import { isDamage } from "../../../ledger/rebuild.js";
import { parsedRecord, type RecordData } from "../../../ledger/records.js";
import type { FirstAnswer } from "../../../ledger/request-keys.js";

// Each rule of the audit is a sum that must come to zero. This file reads the table's items as terms of those sums.

export type Item = Readonly<Record<string, unknown>> & { readonly pk: string };

export interface Subject {
  /**
   * `balance`: totals less entries. `entries`: a grant less its entries. `entitlement`: counts less their sources.
   * `key`: a request's key less its entry.
   */
  readonly rule: "balance" | "entries" | "entitlement" | "key";
  readonly account: string;
  /** Or the request's key. */
  readonly purchaseId?: string;
}

/** Besides the balance: what is on hold, and in months still to come. Entries record both, and so does the item. */
export type Part = "held" | "deferred";

export interface Summand extends Subject {
  /** Under `balance`, in place of the balance itself. */
  readonly part?: Part;
  /** The unit or the entitlement. Empty for the number of entries. */
  readonly name: string;
  readonly amount: number;
}

export interface Problem {
  /** `problemText` says what each means. */
  readonly rule:
    | Exclude<Subject["rule"], "key">
    | Part
    | ("no_key" | "no_entry" | "facts" | "pass" | "wait" | "merge" | "unreadable" | "restore")
    | ("grant" | "grant_expired" | "grant_date");
  readonly grant?: string;
  readonly account?: string;
  /** The purchase, the subscription or the key. */
  readonly id?: string;
  /** The unit or the entitlement. Absent if the amounts are numbers of entries. */
  readonly name?: string;
  readonly found?: number;
  readonly expected?: number;
}

/** `busy`: it changed each time that it was read. */
export type CheckResult = readonly Problem[] | "busy";

/** The record in an item, if it is of a kind that gives something. It has no `record` if its text is damaged. */
export function recordIn({ pk, version, data }: Item): Versioned | undefined {
  const giver = giverAt(pk);
  if (!giver) return undefined;
  const found = { ...giver, version } as Versioned;
  try {
    const record = parsedRecord(data as RecordData);
    holdingsOf({ ...found, record });
    return { ...found, record };
  } catch {
    return found;
  }
}

/** What a record says that it has given. */
export function holdingsOf({ id: purchaseId, record }: Versioned): Summand[] {
  const { grant, access, trialGrant } = (record ?? {}) as { grant?: Award; access?: Access; trialGrant?: TrialGrant };
  const credit = (account: string, name: string, amount: number): Summand => {
    return { rule: "entries", purchaseId, account, name, amount };
  };
  // A bonus is given under its handler's key, and taken back under the purchase's.
  const takenBack = (grant?.bonuses ?? []).map(({ account, unit, takenBack }) => credit(account, unit, -takenBack));
  const { account, entitlements = [] } = grant ?? access ?? {};
  return [
    ...takenBack,
    ...givenIn(purchaseId, grant ?? trialGrant).map(({ account, unit, amount }) => credit(account, unit, amount)),
    ...(account === undefined
      ? []
      : entitlements.map((name): Summand => ({ rule: "entitlement", account, name, amount: 1 }))),
  ];
}

/** What an account's item says that it has. */
export function totalsIn(item: Readonly<Record<string, unknown>> = {}): Summand[] {
  const account = String(item.account);
  const totals = Object.entries(item).flatMap(([attribute, amount]): Summand[] => {
    const [, rule, name = ""] = /^(balance|entitlement):(.*)$/s.exec(attribute) ?? [];
    if (!rule && attribute !== "entryCount") return [];
    return [{ rule: rule === "entitlement" ? rule : "balance", account, name, amount: Number(amount) }];
  });
  return [...totals, ...partsIn(account, item)];
}

/** None if the item's schedule is damaged, which then shows against the entries. */
function partsIn(account: string, item: Readonly<Record<string, unknown>>): Summand[] {
  try {
    const { schedule, pending } = accountIn(account, item);
    const grants = [...schedule.grants, ...pending.flatMap((change) => ("grant" in change ? change.grant : []))];
    return [
      ...schedule.holds.map(({ unit, amount }) => partOf(account, "held", unit, amount)),
      ...grants.map((grant) => partOf(account, "deferred", grant.unit, toComeOf(grant))),
    ];
  } catch (error) {
    if (isDamage(error)) return [];
    throw error;
  }
}

function partOf(account: string, part: Part, name: string, amount: number): Summand {
  return { rule: "balance", part, account, name, amount };
}

/** What an entry adds to its account and, if the billing rules posted it, to its purchase. */
export function postingsOf(entry: LedgerEntry): Summand[] {
  const { key, kind, account, unit: name, amount, deferred = 0, held = 0, via = account, purchaseId } = entry;
  return [
    { rule: "balance", account, name, amount },
    { rule: "balance", account, name: "", amount: 1 },
    partOf(account, "held", name, kind === "hold" || kind === "release" ? -amount : held),
    partOf(account, "deferred", name, deferred),
    ...(key?.startsWith("purchase#")
      ? [{ rule: "entries", purchaseId, account: via, name, amount: amount + deferred } as const]
      : []),
  ];
}

/** The reverse of `joinKey`. Nothing if a part was so long that the key holds only its digest. */
export function partsOfKey(key: string): string[] | undefined {
  const parts = [...key.matchAll(/(?:^|#)((?:\\.|[^\\#])*)/gs)].map(([, part = ""]) => part);
  return parts.some((part) => part.startsWith("\\h")) ? undefined : parts.map((part) => part.replace(/\\(.)/gs, "$1"));
}

/** An earlier release's restore gave a hold that had timed out a key and no entry. */
function requestIn({ v }: Item, key: unknown, kind: unknown): Summand[] {
  if (typeof key !== "string" || !key.startsWith(PREFIXES.requests) || (kind === "hold" && v !== FORMAT)) return [];
  const account = partsOfKey(usedKeyAt(key).pk) && partsOfKey(key)?.[1];
  return account ? [{ rule: "key", account, purchaseId: key, name: "", amount: 1 }] : [];
}

export function summandsOf(item: Item): Summand[] {
  const negated = (term: Summand): Summand => ({ ...term, amount: -term.amount });
  if (item.pk.startsWith(PREFIXES.accounts)) return totalsIn(item);
  if (item.pk.startsWith(PREFIXES.entries))
    return [...postingsOf(item as unknown as LedgerEntry), ...requestIn(item, item.key, item.kind)].map(negated);
  if (item.pk.startsWith(PREFIXES.usedKeys)) {
    const { outcome, request } = item as Partial<FirstAnswer>;
    return outcome === "posted" ? requestIn(item, partsOfKey(item.pk)?.[1], request?.kind) : [];
  }
  const record = recordIn(item);
  return record ? holdingsOf(record).map((term) => (term.rule === "entitlement" ? negated(term) : term)) : [];
}

export function subjectKey({ rule, account, purchaseId }: Subject): string {
  return JSON.stringify([rule, account, purchaseId]);
}

export function termKey(term: Omit<Summand, "amount">): string {
  return subjectKey(term) + JSON.stringify([term.part, term.name]);
}

export function isOf(subject: Subject): (term: Summand) => boolean {
  return (term) => subjectKey(term) === subjectKey(subject);
}

/** Sums by subject and name. Whole amounts add up exactly, however large. */
export class Sums {
  readonly #sums = new Map<string, { readonly term: Summand; whole: bigint; rest: number }>();

  constructor(terms: readonly Summand[] = []) {
    this.add(terms);
  }

  add(terms: readonly Summand[]): void {
    for (const term of terms) {
      const key = termKey(term);
      const sum = this.#sums.get(key) ?? { term, whole: 0n, rest: 0 };
      if (Number.isInteger(term.amount)) sum.whole += BigInt(term.amount);
      else sum.rest += term.amount;
      this.#sums.set(key, sum);
    }
  }

  of(term: Omit<Summand, "amount">): number {
    const { whole = 0n, rest = 0 } = this.#sums.get(termKey(term)) ?? {};
    return Number(whole) + rest;
  }

  /** Where these sums, as found, differ from the expected ones. */
  against(expected: Sums): Problem[] {
    return [...new Map([...this.#sums, ...expected.#sums]).values()]
      .filter(({ term }) => this.of(term) !== expected.of(term))
      .map(({ term }) => {
        const { rule, part, account, purchaseId: id, name } = term;
        return {
          rule: rule === "key" ? (this.of(term) > expected.of(term) ? "no_entry" : "no_key") : (part ?? rule),
          account,
          id,
          name: name || undefined,
          found: this.of(term),
          expected: expected.of(term),
        };
      });
  }
}
