// The ways in which two accounts of one fact are joined. Each is commutative, associative and idempotent, so neither order
// nor repetition can matter. The one exception is an answer from Stripe, which replaces the states that it covers.

export type Join<Value> = (stored: Value, incoming: Value, isAnswer?: boolean) => Value;
type Joins<Facts> = { readonly [Field in keyof Facts]: Join<Facts[Field]> };

/** Something that people can edit, such as metadata. The higher stamp is the later word. */
export interface Stamped<Value> {
  readonly value: Value;
  readonly stamp: number;
}

/** A state that can go back and forth. */
export interface Observed<Value> {
  readonly value: Value;
  readonly atSeconds: number;
  /** Settles a tie in time; the event id settles a tie in this. */
  readonly rank: number;
  readonly eventId: string;
  /** Another event of the same second said otherwise, and Stripe was not asked. */
  readonly unconfirmed?: true;
}

export const RANK = { opening: 0, ordinary: 1, final: 2, readFromStripe: 3 } as const;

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

/** Sorted, so that two lists of the same names are the same. */
export function distinct(names: readonly string[]): string[] {
  return [...new Set(names)].sort();
}

export const highest: Join<number> = (a, b) => Math.max(a, b);
export const lowest: Join<number> = (a, b) => Math.min(a, b);

/** For what every witness agrees on. Should two differ all the same, the choice does not depend on their order. */
export function agreed<Value>(a: Value, b: Value): Value {
  return same(a, b) || canonical(a) >= canonical(b) ? a : b;
}

export function heavier<Value>(weight: (value: Value) => number): (a: Value, b: Value) => Value {
  return (a, b) => (weight(a) === weight(b) ? agreed(a, b) : weight(a) > weight(b) ? a : b);
}

export function later<Value>(a: Stamped<Value>, b: Stamped<Value>): Stamped<Value> {
  return heavier<Stamped<Value>>(({ stamp }) => stamp)(a, b);
}

/** Unless Stripe has answered: the later second, then the rank, then the event id. */
export function latestSeen<Value>(a: Observed<Value>, b: Observed<Value>, isAnswer = false): Observed<Value> {
  if (isAnswer) return { ...b, atSeconds: Math.max(a.atSeconds, b.atSeconds) };
  if (a.atSeconds !== b.atSeconds) return a.atSeconds > b.atSeconds ? a : b;
  const lead =
    a.rank - b.rank || compareText(a.eventId, b.eventId) || compareText(canonical(a.value), canonical(b.value));
  const winner = lead >= 0 ? a : b;
  return a.unconfirmed || b.unconfirmed || !same(a.value, b.value) ? { ...winner, unconfirmed: true } : winner;
}

export function firstSeen<Value>(a: Observed<Value>, b: Observed<Value>): Observed<Value> {
  const lead = a.atSeconds - b.atSeconds || a.rank - b.rank;
  return lead === 0 ? agreed(a, b) : lead < 0 ? a : b;
}

/** A set of facts, any of which may not be known yet. */
export function fields<Facts>(joins: Joins<Facts>): Join<Readonly<Partial<Facts>>> {
  const names = Object.keys(joins) as (keyof Facts)[];
  return (a, b, isAnswer) => {
    const joined: Partial<Facts> = {};
    for (const name of names) {
      const [left, right] = [a[name], b[name]] as (Facts[keyof Facts] | undefined)[];
      const value = left != null && right != null ? joins[name](left, right, isAnswer) : (left ?? right);
      if (value !== undefined) joined[name] = value;
    }
    return joined;
  };
}

/** A list in the order of its rows' ids. Each row has all of the facts in `always`. */
export function rows<Always, Sometimes>(
  always: Joins<Always>,
  sometimes?: Joins<Sometimes>,
): Join<readonly Readonly<{ id: string } & Always & Partial<Sometimes>>[]> {
  const join = fields({ id: agreed<string>, ...always, ...sometimes } as Joins<object>);
  return (a, b, isAnswer) => {
    const byId = new Map(a.map((row) => [row.id, row]));
    for (const row of b) byId.set(row.id, join(byId.get(row.id) ?? row, row, isAnswer) as typeof row);
    return [...byId.values()].sort((left, right) => compareText(left.id, right.id));
  };
}
