import type { Books } from "./books.js";
import type { NewBonus, Requests, Rules } from "./changes.js";
import { type Fact, type FactOf, type FactsByKind, type InvoiceFacts, merge } from "./facts.js";
import { same } from "./merge.js";
import type { Records } from "./records.js";
import type { Topic } from "./topics.js";

// How facts get into their records.

export interface Input {
  readonly facts: readonly Fact[];
  /** When the facts reached us. */
  readonly knownSinceMs: number;
  /** Set if a person asked for this. */
  readonly occasion?: "replay" | "sync";
  readonly newBonuses?: readonly NewBonus[];
  /** For a claim: the facts count only while this purchase has no owner. */
  readonly unlessOwned?: string;
}

/** Allows for the clocks of two functions. */
const CLOCK_SKEW_MS = 2000;

/** The facts that each of Stripe's lists can disprove. */
const LISTED: Partial<Record<Topic, readonly string[]>> = {
  refunds: ["refunds", "refundedTotalMinor"],
  disputes: ["disputes", "disputed"],
  creditNotes: ["creditNotes", "creditedAfterMinor"],
};

/** Whether a read from Stripe began after the facts reached us, and so reflects them. */
export function isReflected(readAtMs: number | undefined, { knownSinceMs }: Input): boolean {
  return (readAtMs ?? -Infinity) > knownSinceMs + CLOCK_SKEW_MS;
}

export function requestsIn(rules: Rules, books: Books, { facts, occasion }: Input): Requests {
  const [reopened, repriced] = [new Set<string>(), new Map<string, string[]>()];
  for (const fact of facts) {
    if (fact.kind === "subscription" && fact.facts.state && occasion === "sync") reopened.add(fact.id);
    if (fact.kind !== "payment" && fact.kind !== "invoice") continue;
    // Only the object that lists what was bought, or names a plain order, counts, so replaying a refund matches nothing anew.
    const namesOrder = fact.kind === "payment" && rules.plainOrders && fact.facts.intent?.order;
    const listsItems = fact.kind === "invoice" ? fact.facts.paid : (fact.facts.sessionId ?? namesOrder);
    const done = books.get(fact.kind, fact.id)?.facts.repriced ?? [];
    const skus = (fact.facts.repriced ?? []).flatMap(({ id, stamp }) =>
      done.some((each) => each.id === id && each.stamp >= stamp) ? [] : id,
    );
    if (skus.length > 0) repriced.set(fact.id, skus);
    if (skus.length > 0 || (occasion && listsItems)) reopened.add(fact.id);
  }
  return { reopened, repriced };
}

/** Every event raises the version, even one that changes nothing. Otherwise a slow reader could overwrite it. */
export function record<Kind extends keyof FactsByKind>(
  books: Books,
  { kind, id, facts, answer }: FactOf<Kind>,
  input: Input,
  { reopened }: Requests,
): void {
  const known = books.get(kind, id);
  const stamped = answer && { [answer.topic]: answer.askedAtMs };
  const replaced = answer?.isWholeTruth ? (LISTED[answer.topic] ?? []) : [];
  // Otherwise a replay would bring back a forged refund that a sync has removed.
  const disproved = Object.entries(answer ? {} : (known?.verifiedAtMs ?? {})).flatMap(([topic, atMs]) =>
    isReflected(atMs, input) ? (LISTED[topic as Topic] ?? []) : [],
  );
  const isPinned = kind === "invoice" && books.get("invoice", id)?.pinned;
  const withheld = kind === "invoice" && !reopened.has(id) ? withheldFrom(books, id) : [];
  books.put(kind, id, {
    ...known,
    ...(isPinned && reopened.has(id) && isWhole(facts) && { pinned: undefined }),
    facts: merge(kind, without(known?.facts ?? {}, replaced), without(facts, [...disproved, ...withheld]), !!answer),
    askedAtMs: answer ? { ...known?.askedAtMs, ...stamped } : known?.askedAtMs,
    verifiedAtMs: answer?.isWholeTruth ? { ...known?.verifiedAtMs, ...stamped } : known?.verifiedAtMs,
  } as Records[Kind]);
}

function isWhole({ totalMinor, subscriptionId, lines }: InvoiceFacts): boolean {
  return totalMinor !== undefined && (subscriptionId === undefined || lines !== undefined);
}

/** The facts that would change the result of an invoice that an earlier release settled. */
function withheldFrom(books: Books, id: string): (keyof InvoiceFacts)[] {
  const { facts, pinned } = books.get("invoice", id) ?? {};
  // Earlier releases did not read the subscription that a proration names.
  const named = facts?.paid && facts.subscriptionId === undefined ? (["subscriptionId", "standsAlone"] as const) : [];
  if (!pinned) return [...named];
  const fields = [...named, "lines", "sale", "creditedBeforeMinor", "creditedAfterMinor"] as const;
  // A credit note is a share of the total.
  return facts?.creditNotes ? [...fields] : [...fields, "totalMinor"];
}

function without<Facts extends object>(facts: object, fields: readonly string[]): Facts {
  return Object.fromEntries(Object.entries(facts).filter(([field]) => !fields.includes(field))) as Facts;
}

const BOOKKEEPING = new Set([
  "stamp",
  "atSeconds",
  "rank",
  "eventId",
  "bySeconds",
  "afterSeconds",
  "processingSeconds",
  "declinedSeconds",
  "failedSeconds",
  "reachedSeconds",
  "refundTotals",
  "undoneSeconds",
]);

/** Whether two sets of facts say the same, leaving aside which event said it and when. */
export function sayTheSame(a: object, b: object): boolean {
  const gist = (facts: object): unknown =>
    JSON.parse(JSON.stringify(facts, (field, value: unknown) => (BOOKKEEPING.has(field) ? undefined : value)));
  return same(gist(a), gist(b));
}
