import { FORMAT } from "../../../aws/formats.js";
import { givenIn } from "../../../billing/grants/given.js";
import type { PaymentRecord, SubscriptionRecord, Versioned } from "../../../billing/records.js";
import { toComeOf } from "../../../credits/wallet.js";
import { accountIn } from "../../../ledger/account-item.js";
import type { LedgerEntry } from "../../../ledger/entries.js";
import { giverAt, PREFIXES, usedKeyAt } from "../../../ledger/keys.js";
import { isDamage } from "../../../ledger/rebuild.js";
import type { FirstAnswer } from "../../../ledger/request-keys.js";
import { parsedData } from "../../../migrations/packing.js";
import type { Problem } from "./problems.js";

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

export interface Summand extends Subject {
  /** Under `balance`, in place of the balance itself: what is on hold, or in months still to come. */
  readonly part?: "held" | "deferred";
  /** The unit or the entitlement. Empty for the number of entries. */
  readonly name: string;
  readonly amount: number;
}

/** With what any kind of record may have given. */
export type Giver = Versioned & {
  readonly record?: Partial<Omit<SubscriptionRecord, "facts"> & Pick<PaymentRecord, "grant">>;
};

/** The record in an item, if it is of a kind that gives something. It has no `record` if its text is damaged. */
export function recordIn({ pk, version, data }: Item): Giver | undefined {
  const giver = giverAt(pk);
  if (!giver) return undefined;
  const found = { ...giver, version } as Giver;
  try {
    const record = parsedData<Versioned["record"]>(data);
    holdingsOf({ ...found, record });
    return { ...found, record };
  } catch {
    return found;
  }
}

/** What a record says that it has given. */
export function holdingsOf({ id: purchaseId, record }: Giver): Summand[] {
  const { grant, access, trialGrant } = record ?? {};
  // A bonus is given under its handler's key, and taken back under the purchase's.
  const takenBack = (grant?.bonuses ?? []).map((bonus) => ({ ...bonus, amount: -bonus.takenBack }));
  const credits = [...takenBack, ...givenIn(purchaseId, grant ?? trialGrant)];
  const { account, entitlements = [] } = grant ?? access ?? {};
  return [
    ...credits.map(
      ({ account, unit, amount }): Summand => ({ rule: "entries", purchaseId, account, name: unit, amount }),
    ),
    ...entitlements.flatMap((name) =>
      account === undefined ? [] : ({ rule: "entitlement", account, name, amount: 1 } as const),
    ),
  ];
}

/** What an account's item says that it has. If its schedule is damaged, that shows against the entries. */
export function totalsIn(item: Readonly<Record<string, unknown>> = {}): Summand[] {
  const account = String(item.account);
  const totals = Object.entries(item).flatMap(([attribute, amount]): Summand[] => {
    const [, rule, name = ""] = /^(balance|entitlement):(.*)$/s.exec(attribute) ?? [];
    if (!rule && attribute !== "entryCount") return [];
    return [{ rule: rule === "entitlement" ? rule : "balance", account, name, amount: Number(amount) }];
  });
  try {
    const { schedule, pending } = accountIn(account, item);
    const grants = [...schedule.grants, ...pending.flatMap((change) => ("grant" in change ? change.grant : []))];
    return totals.concat(
      schedule.holds.map(({ unit, amount }) => ({ rule: "balance", part: "held", account, name: unit, amount })),
      grants.map((each) => ({ rule: "balance", part: "deferred", account, name: each.unit, amount: toComeOf(each) })),
    );
  } catch (error) {
    if (isDamage(error)) return totals;
    throw error;
  }
}

/** What an entry adds to its account and, if the billing rules posted it, to its purchase. */
export function postingsOf(entry: LedgerEntry): Summand[] {
  const { key, kind, account, unit: name, amount, deferred = 0, held = 0, via = account, purchaseId } = entry;
  return [
    { rule: "balance", account, name, amount },
    { rule: "balance", account, name: "", amount: 1 },
    { rule: "balance", part: "held", account, name, amount: kind === "hold" || kind === "release" ? -amount : held },
    { rule: "balance", part: "deferred", account, name, amount: deferred },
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

/** Of one subject, or of all. Whole amounts add up exactly, however large. */
export class Sums {
  readonly #sums = new Map<string, { readonly term: Summand; whole: bigint; rest: number }>();

  add(terms: readonly Summand[], only?: Subject): this {
    for (const term of only ? terms.filter((each) => subjectKey(each) === subjectKey(only)) : terms) {
      const sum = this.#sums.get(termKey(term)) ?? { term, whole: 0n, rest: 0 };
      if (Number.isInteger(term.amount)) sum.whole += BigInt(term.amount);
      else sum.rest += term.amount;
      this.#sums.set(termKey(term), sum);
    }
    return this;
  }

  of(term: Omit<Summand, "amount">): number {
    const { whole = 0n, rest = 0 } = this.#sums.get(termKey(term)) ?? {};
    return Number(whole) + rest;
  }

  /** Where these sums, as found, differ from the expected ones. */
  against(other = new Sums()): Problem[] {
    return [...new Map([...this.#sums, ...other.#sums]).values()].flatMap(({ term }) => {
      const [found, expected] = [this.of(term), other.of(term)];
      const rule = term.rule === "key" ? (found > expected ? "no_entry" : "no_key") : (term.part ?? term.rule);
      const { account, purchaseId: id, name } = term;
      return found === expected ? [] : { rule, account, id, name: name || undefined, found, expected };
    });
  }
}
