import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { EVENT_TYPES } from "../../lib/stripe/event-list.js";
import { factsOf } from "../../lib/stripe/facts.js";
import { readInvoiceLines } from "../../lib/stripe/read-lines.js";
import { invoiceLine } from "../../lib/testing/stripe-subscriptions.js";
import { newBookkeeper, rulesOf } from "../billing/bookkeeper.js";
import { at, PACK, plan, sale } from "../stories/cast.js";
import { legacyEvents } from "../stripe-legacy.js";

const { metadataKeys: keys } = rulesOf();
const read = (event) => factsOf(event.data.object, { keys, atSeconds: event.created, event });
const changed = (event, fields) => ({ ...event, data: { object: { ...event.data.object, ...fields } } });

const s = sale({ metadata: PACK, customer: "cus_1" });
const pro = plan();
const lines = [
  invoiceLine("price_pro", { quantity: 2 }),
  invoiceLine("price_pro", { proration: true }),
  invoiceLine("price_ebook", { oneOff: true, amount: 0 }),
];
const month = pro.month(0, { lines });

describe("the shapes before and after 2025-03-31", () => {
  it.each([
    ["an invoice", month.paid],
    ["a subscription, wherever its billing period is", pro.is(0, "created", "active")],
  ])("give the same facts for %s", (_, event) => {
    const [legacy] = legacyEvents([event]);
    expect(legacy.data.object).not.toEqual(event.data.object);
    expect(read(legacy)).toEqual(read(event));
  });

  it("grant once for events that arrive in both, whatever `api_version` says", () => {
    const events = [month.paid, month.link, month.succeeded, month.total(60, 1500)];
    const books = newBookkeeper();
    books.play(
      legacyEvents(events).map((event) => ({ ...event, api_version: month.paid.api_version })),
      events,
    );
    expect(books.entries("ann").map(({ amount }) => amount)).toEqual([1000, -500]);
  });
});

describe("a reader", () => {
  it("takes an expanded object, or a deleted one's stub, for its id", () => {
    const expanded = changed(s.completed, { payment_intent: s.intent, customer: { id: "cus_1", deleted: true } });
    expect(read(expanded)).toEqual(read(s.completed));
  });

  it("passes over fields that it does not know, and nulls", () => {
    expect(read(changed(s.succeeded, { novelty: { deep: [1] }, cancellation_reason: null }))).toEqual(
      read(s.succeeded),
    );
    expect(read(changed(s.succeeded, { metadata: null }))[0].facts.intent).toBeUndefined();
  });

  it("goes by the object's kind and not by the event's type", () => {
    const [{ id, facts }] = read({ ...s.refund(60, 300, "failed"), type: "charge.refund.updated" });
    expect([id, facts.refunds[0].state.value]).toEqual(["pi_1", { status: "failed", amountMinor: 300, holds: false }]);
  });

  it.each([
    [changed(s.succeeded, { amount: "secret" }), "The PaymentIntent's `amount`"],
    [changed(s.refund(60, 300), { amount: -300 }), "The Refund's `amount`"],
    [changed(s.completed, { amount_total: 10.5 }), "The Checkout Session's `amount_total`"],
    [changed(month.paid, { lines: { data: [{ amount: "secret" }] } }), "The Invoice's `lines.data.0.amount`"],
  ])("names a malformed field and not its value (%#)", (event, field) => {
    expect(() => read(event)).toThrow(new RegExp(`^${field} is missing or malformed\\.$`));
  });

  it.each([
    ["an open Session", changed(s.completed, { status: "open" })],
    ["a debit that is on its way", s.ofCharge("pending", 0, { status: "pending" })],
    ["a void renewal", changed(month.paid, { status: "void" })],
    ["an invoice's payment that is still open", changed(month.link, { status: "open" })],
    ["an object of the kind `constructor`", at(0, "x.y", { object: "constructor" })],
  ])("finds no facts in %s", (_, event) => {
    expect(read(event)).toEqual([]);
  });

  it("notes on the invoice a payment that was made outside Stripe", () => {
    expect(read(changed(month.link, { payment: { type: "payment_record" } }))).toEqual([
      { kind: "invoice", id: month.invoice.id, facts: { paidOffStripe: true } },
    ]);
  });

  it("keeps nothing personal", () => {
    expect(JSON.stringify(s.completed)).toContain("@");
    expect(JSON.stringify(read(changed(s.completed, { metadata: { ...PACK, email: "a@example.com" } })))).not.toContain(
      "@",
    );
  });

  it("adds up like lines, so that a long invoice fits its record", () => {
    expect(readInvoiceLines(Array(2500).fill(invoiceLine("price_pro", { quantity: 2 }))).lines).toEqual([
      {
        price: "price_pro",
        product: "prod_pro",
        sign: 1,
        quantity: 5000,
        amountMinor: 5_000_000,
        proration: false,
        free: false,
        recurring: true,
      },
    ]);
  });
});

describe("the event types to send", () => {
  it("take two filters of Stripe's event list at most, since each costs a read an hour", () => {
    expect(EVENT_TYPES.length).toBeLessThanOrEqual(40);
  });

  it("are those that the guide to deploying lists", () => {
    const guide = readFileSync(new URL("../../docs/setup.md", import.meta.url), "utf8");
    const [, listed] = /### Event types\n[\s\S]*?```text\n([\s\S]*?)```/.exec(guide);
    expect(listed.trim().split(/\s+/).sort()).toEqual(EVENT_TYPES.toSorted());
  });
});
