import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { ENDINGS, merge, SIGNUP_STATUSES } from "../../lib/billing/facts.js";
import { RANK, same } from "../../lib/billing/merge.js";

// Few values of each field, so that ties are common.
const small = fc.integer({ min: 0, max: 2 });
const word = fc.constantFrom("a", "b", "c");
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const all = (fields) => fc.record(fields, { noNullPrototype: true });
const said = (value) => all({ value, stamp: small });
const observed = (value) => all({ value, atSeconds: small, rank: small, eventId: word });
const rows = (row) =>
  fc.uniqueArray(row, { selector: ({ id }) => id }).map((list) => list.toSorted((a, b) => a.id.localeCompare(b.id)));

const witness = some({
  product: said(all({ sku: word, quantity: word })),
  account: said(word),
  order: said(word),
  reference: said(word),
});
const paid = some({ bySeconds: small, afterSeconds: small });
// As each release has stored them.
const lines = fc.oneof(
  ...[{}, { sign: small }, { sign: small, amountMinor: small }].map((more) =>
    fc.array(all({ price: word, quantity: small, ...more }), { maxLength: 2 }),
  ),
);
const withId = (fields) => rows(fc.record({ id: word, ...fields }, { requiredKeys: ["id"], noNullPrototype: true }));
const reversals = rows(
  all({ id: word, state: observed(all({ status: word, amountMinor: small, holds: fc.boolean() })) }),
);

const FACTS = {
  payment: some({
    currency: word,
    customer: said(word),
    createdSeconds: small,
    paid,
    ended: fc.constantFrom(...ENDINGS),
    receivedMinor: small,
    quotedMinor: small,
    sessionId: word,
    chargeId: word,
    operator: witness,
    session: witness,
    intent: witness,
    lineItems: lines,
    refundedTotalMinor: small,
    refundTotals: withId({ seconds: small }),
    refunds: reversals,
    disputed: fc.constant(true),
    disputes: reversals,
    invoices: rows(fc.oneof(all({ id: word }), all({ id: word, amountMinor: small }))),
  }),
  invoice: some({
    currency: word,
    paid,
    amountPaidMinor: small,
    subscriptionId: word,
    balance: all({ startMinor: small, endMinor: small }),
    creditNotes: withId({ refundMinor: small, balanceMinor: small, createdSeconds: small, lines }),
    prices: withId({ metered: fc.boolean(), stamp: small }),
    lines,
    operator: witness,
    copy: witness,
  }),
  subscription: some({
    customer: said(word),
    createdSeconds: small,
    state: observed(all({ status: word })),
    operator: witness,
    session: witness,
    copy: witness,
  }),
  session: some({
    paymentId: word,
    signup: fc.constantFrom(...SIGNUP_STATUSES),
    subscriptionId: word,
    invoiceId: word,
    order: said(word),
    createdSeconds: small,
  }),
};

describe.each(Object.entries(FACTS))("merging the facts of a %s", (kind, facts) => {
  const join = (a, b) => merge(kind, a, b);
  it.each([
    ["is commutative", (a, b) => [join(a, b), join(b, a)]],
    ["is associative", (a, b, c) => [join(join(a, b), c), join(a, join(b, c))]],
    ["is idempotent", (a, b) => [join(join(a, b), b), join(a, b)]],
    ["loses nothing", (a) => [join(join({}, a), a), a]],
  ])("%s", (_, sides) => {
    fc.assert(
      fc.property(facts, facts, facts, (...three) => assert.deepEqual(...sides(...three))),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe("an answer from Stripe", () => {
  const state = (status, atSeconds, rank) => ({ state: { value: { status }, atSeconds, rank, eventId: "" } });

  it("replaces a state with a later time, and that state's event does not bring it back", () => {
    const stored = state("past_due", 100, RANK.ordinary);
    const answered = merge("subscription", stored, state("active", 90, RANK.readFromStripe), true);
    expect(answered.state.value.status).toBe("active");
    expect(merge("subscription", answered, stored).state.value.status).toBe("active");
  });
});

describe("same", () => {
  it("says whether two values are equal once stored", () => {
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 2 },
        fc.constantFrom(0, "0", null),
        fc.array(tie("inner"), { maxLength: 2 }),
        fc.dictionary(fc.constantFrom("0", "constructor"), tie("inner"), { noNullPrototype: true }),
      ),
      inner: fc.oneof(fc.constant(undefined), tie("value")),
    }));
    const values = fc.sample(value, { seed: 1, numRuns: 120 }).map((each) => [each, JSON.parse(JSON.stringify(each))]);
    for (const [a, storedA] of values) {
      for (const [b, storedB] of values) assert.equal(same(a, b), isDeepStrictEqual(storedA, storedB));
    }
  });
});
