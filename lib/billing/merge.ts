import {
  type CreditNote,
  ENDINGS,
  type FactsByKind,
  type InvoiceLine,
  type InvoiceLink,
  type PriceRow,
  type Reversal,
  SIGNUP_STATUSES,
  type Witness,
} from "./facts.js";
import type { Observed, PaidTime, Stamped } from "./observed.js";

// Every join here is commutative, associative and idempotent, so neither order nor repetition can matter.
// The one exception is an answer from Stripe, which replaces the states that it covers.

type Join<Value> = (a: Value, b: Value) => Value;

/** Equal as stored: the order of fields, and fields that are `undefined`, make no difference. */
export function same(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (!a || !b || typeof a !== "object" || typeof b !== "object") return false;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((each, index) => same(each ?? null, b[index] ?? null));
  if (Array.isArray(a) || Array.isArray(b)) return false;
  return (
    Object.entries(a).every(([field, value]) => same(value, ownField(b, field))) &&
    Object.entries(b).every(([field, value]) => value === undefined || Object.hasOwn(a, field))
  );
}

/** A field's name may be a user's text, such as "constructor". */
function ownField(object: object, field: string): unknown {
  return Object.hasOwn(object, field) ? Reflect.get(object, field) : undefined;
}

function canonical(value: unknown): string {
  const sorted = (_: string, each: unknown): unknown =>
    each && typeof each === "object" && !Array.isArray(each)
      ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => compareText(a, b)))
      : each;
  return JSON.stringify(value, sorted);
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

/** For what every witness agrees on. Should two differ all the same, the choice does not depend on their order. */
function either<Value>(a: Value, b: Value): Value {
  return same(a, b) || canonical(a) >= canonical(b) ? a : b;
}

function heavier<Value>(rising: readonly Value[]): Join<Value> {
  return (a, b) => (rising.indexOf(a) >= rising.indexOf(b) ? a : b);
}

function later<Value>(a: Stamped<Value>, b: Stamped<Value>): Stamped<Value> {
  if (a.stamp === b.stamp) return either(a, b);
  return a.stamp > b.stamp ? a : b;
}

function fieldwise<Facts extends object>(
  joins: { [Field in keyof Facts]-?: Join<NonNullable<Facts[Field]>> },
): Join<Facts> {
  const fields = Object.keys(joins) as (keyof Facts)[];
  return (a, b) => {
    const joined: Partial<Facts> = {};
    for (const field of fields) {
      const [left, right] = [a[field], b[field]];
      const value = left != null && right != null ? joins[field](left, right) : (left ?? right);
      if (value !== undefined) joined[field] = value;
    }
    return joined as Facts;
  };
}

function byId<Row extends { readonly id: string }>(join: Join<Row>): Join<readonly Row[]> {
  return (a, b) => {
    const rows = new Map(a.map((row) => [row.id, row]));
    for (const row of b) rows.set(row.id, join(rows.get(row.id) ?? row, row));
    return [...rows.values()].sort((left, right) => compareText(left.id, right.id));
  };
}

/** The fallback without an API key: the later second, then the rank, then the event id. */
function latestObserved<Value>(a: Observed<Value>, b: Observed<Value>): Observed<Value> {
  if (a.atSeconds !== b.atSeconds) return a.atSeconds > b.atSeconds ? a : b;
  const lead =
    a.rank - b.rank || compareText(a.eventId, b.eventId) || compareText(canonical(a.value), canonical(b.value));
  const winner = lead >= 0 ? a : b;
  return a.unconfirmed || b.unconfirmed || !same(a.value, b.value) ? { ...winner, unconfirmed: true } : winner;
}

function earliestObserved<Value>(a: Observed<Value>, b: Observed<Value>): Observed<Value> {
  const lead = a.atSeconds - b.atSeconds || a.rank - b.rank;
  return lead === 0 ? either(a, b) : lead < 0 ? a : b;
}

/** The list that says more of each line wins. */
function fuller<Value>(detail: (value: Value) => number): Join<Value> {
  return (a, b) => (detail(a) === detail(b) ? either(a, b) : detail(a) > detail(b) ? a : b);
}

const fullerLines = fuller<readonly InvoiceLine[]>(
  (lines) =>
    (["sign", "amountMinor"] as const).filter((field) => lines.every((line) => line[field] !== undefined)).length,
);

const MAX_PRICES_KEPT = 200;
const everyPrice = byId(
  fieldwise<PriceRow>({
    id: either,
    product: either,
    interval: either,
    metered: either,
    trialOffer: either,
    stamp: Math.max,
  }),
);

/** A subscription that gets a new inline price each month must not grow for ever. */
const latestPrices: typeof everyPrice = (a, b) =>
  everyPrice(a, b)
    .toSorted((left, right) => right.stamp - left.stamp)
    .slice(0, MAX_PRICES_KEPT)
    .sort((left, right) => compareText(left.id, right.id));

function overruled<Value>(stored: Observed<Value>, answer: Observed<Value>): Observed<Value> {
  return { ...answer, atSeconds: Math.max(stored.atSeconds, answer.atSeconds) };
}

const witness = fieldwise<Witness>({ product: later, account: later, order: later, reference: later, metadata: later });
const paid = fieldwise<PaidTime>({ bySeconds: Math.min, afterSeconds: Math.max });
const rulings = { operator: witness, claimed: either<string>, voided: later<boolean> };
const repriced = byId(fieldwise<{ id: string; stamp: number }>({ id: either, stamp: Math.max }));
const creditNotes = byId(
  fieldwise<CreditNote>({
    id: either,
    beforeMinor: Math.max,
    afterMinor: Math.min,
    refundMinor: Math.min,
    refundIds: either,
    balanceMinor: Math.max,
    outOfBandMinor: Math.max,
    createdSeconds: Math.min,
    lines: either,
    isCutOff: either,
    isVoid: either,
  }),
);

function joinsWith(observed: typeof latestObserved): { [Kind in keyof FactsByKind]: Join<FactsByKind[Kind]> } {
  const reversals = byId(
    fieldwise<Reversal>({ id: either, state: observed, createdSeconds: Math.min, undoneSeconds: Math.min }),
  );
  return {
    payment: fieldwise<FactsByKind["payment"]>({
      currency: either,
      customer: later,
      createdSeconds: Math.min,
      paid,
      ended: heavier(ENDINGS),
      receivedMinor: Math.max,
      quotedMinor: Math.max,
      netMinor: Math.max,
      subtotalMinor: Math.max,
      isFromLink: either,
      heldMinor: Math.max,
      restRefundedSeconds: Math.min,
      processingSeconds: Math.max,
      declinedSeconds: Math.max,
      sessionId: either,
      chargeId: either,
      ...rulings,
      repriced,
      session: witness,
      intent: witness,
      lineItems: fuller((items) => Number(items.some(({ netMinor }) => netMinor !== undefined))),
      refundedTotalMinor: Math.max,
      refundTotals: byId(fieldwise<{ id: string; seconds: number }>({ id: either, seconds: Math.min })),
      refunds: reversals,
      disputed: either,
      disputes: reversals,
      invoices: byId(fieldwise<InvoiceLink>({ id: either, amountMinor: Math.max })),
    }),
    invoice: fieldwise<FactsByKind["invoice"]>({
      currency: either,
      createdSeconds: Math.min,
      paid,
      isVoid: either,
      amountPaidMinor: Math.max,
      totalMinor: Math.max,
      netMinor: Math.max,
      serial: Math.max,
      finalizedSeconds: Math.min,
      balance: either,
      voidedSeconds: Math.min,
      paidOffStripe: either,
      creditedBeforeMinor: Math.max,
      creditedAfterMinor: Math.max,
      creditNotes,
      subscriptionId: either,
      standsAlone: either,
      lines: fullerLines,
      prices: everyPrice,
      ...rulings,
      repriced,
      copy: witness,
      sale: witness,
      customer: later,
    }),
    subscription: fieldwise<FactsByKind["subscription"]>({
      customer: later,
      createdSeconds: Math.min,
      state: observed,
      items: observed,
      schedule: observed,
      nextPhase: observed,
      trial: earliestObserved,
      prices: latestPrices,
      cycles: byId(fieldwise<{ id: string; day: number }>({ id: either, day: Math.max })),
      firstInvoiceVoid: either,
      billedFromStart: either,
      endedSeconds: Math.min,
      cancelReason: either,
      reachedSeconds: Math.max,
      clockSeconds: Math.max,
      trialOverSeconds: Math.min,
      ...rulings,
      session: witness,
      copy: witness,
    }),
    session: fieldwise<FactsByKind["session"]>({
      paymentId: either,
      openedMinor: Math.max,
      signup: heavier(SIGNUP_STATUSES),
      subscriptionId: either,
      invoiceId: either,
      order: later,
      createdSeconds: Math.min,
    }),
  };
}

const FROM_EVENT = joinsWith(latestObserved);
const FROM_ANSWER = joinsWith(overruled);

export function merge<Kind extends keyof FactsByKind>(
  kind: Kind,
  stored: FactsByKind[Kind],
  incoming: FactsByKind[Kind],
  isAnswer = false,
): FactsByKind[Kind] {
  return (isAnswer ? FROM_ANSWER : FROM_EVENT)[kind](stored, incoming);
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
