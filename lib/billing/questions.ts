import type { DraftDecision } from "./changes.js";
import type { Fact, FactOf, Observed, Reversal, Topic } from "./facts.js";
import { same } from "./merge.js";
import { takingsOf, totalOf } from "./money.js";
import { namesSku } from "./one-off.js";

/** Something that only Stripe can say. An ordinary sale raises none. */
export interface Question {
  readonly topic: Topic;
  /** The record that the answer is about. */
  readonly id: string;
  /** What to ask by: the Session for line items, and otherwise the record's own object. */
  readonly objectId: string;
  /** The payment is a Charge with no PaymentIntent. */
  readonly byCharge?: boolean;
}

/** Allows for the clocks of two functions. */
const CLOCK_SKEW_MS = 2000;

function disagrees<Value>(stored: Observed<Value> | undefined, incoming: Observed<Value> | undefined): boolean {
  return stored !== undefined && incoming !== undefined && (stored.unconfirmed || !same(stored.value, incoming.value));
}

function anyDisagrees(stored: readonly Reversal[] = [], incoming: readonly Reversal[] = []): boolean {
  return incoming.some(({ id, state }) => disagrees(stored.find((row) => row.id === id)?.state, state));
}

function paymentDoubts(
  { rules, books }: DraftDecision,
  { id, facts: incoming }: FactOf<"payment">,
): Partial<Record<Topic, boolean>> {
  const stored = books.stored("payment", id)?.facts ?? {};
  const merged = books.get("payment", id)?.facts ?? {};
  const { refundedMinor, disputedMinor } = takingsOf(merged);
  const unnamed = !namesSku(merged);
  const abandoned = merged.ended === "expired" && !merged.paid;
  return {
    lineItems:
      unnamed && merged.sessionId !== undefined && !merged.lineItems && !abandoned && rules.catalog.byPrice.size > 0,
    refunds:
      anyDisagrees(stored.refunds, incoming.refunds) ||
      (incoming.refundedTotalMinor !== undefined && incoming.refundedTotalMinor !== totalOf(merged.refunds)),
    disputes: anyDisagrees(stored.disputes, incoming.disputes) || (incoming.disputed === true && !merged.disputes),
    invoices:
      refundedMinor + disputedMinor > 0 && unnamed && !merged.sessionId && !merged.invoices && merged.chargeId !== id,
  };
}

function doubts(draft: DraftDecision, fact: Fact): Partial<Record<Topic, boolean>> {
  const { books } = draft;
  switch (fact.kind) {
    case "payment":
      return paymentDoubts(draft, fact);
    case "invoice":
      return { lines: fact.facts.subscriptionId !== undefined && !books.get("invoice", fact.id)?.facts.lines };
    case "subscription": {
      const { state } = fact.facts;
      return {
        state: state && (!state.value.prices || disagrees(books.stored("subscription", fact.id)?.facts.state, state)),
      };
    }
    case "session":
      return {};
  }
}

/**
 * What these facts leave in doubt. A read that began after they reached us already reflects them, so the retries of a
 * waiting event, and replays, do not use up Stripe's monthly allowance of reads.
 */
export function questionsRaised(draft: DraftDecision, facts: readonly Fact[], knownSinceMs: number): Question[] {
  const { books } = draft;
  return facts.flatMap((fact) => {
    if (fact.answer) return [];
    const { kind, id } = fact;
    const answered = (topic: Topic): boolean =>
      facts.some((each) => each.id === id && each.answer?.topic === topic) ||
      (books.stored(kind, id)?.askedAtMs?.[topic] ?? -Infinity) > knownSinceMs + CLOCK_SKEW_MS;
    const payment = kind === "payment" ? books.get("payment", id)?.facts : undefined;
    return (Object.entries(doubts(draft, fact)) as [Topic, boolean | undefined][])
      .filter(([topic, inDoubt]) => inDoubt && !answered(topic))
      .map(([topic]) => ({
        topic,
        id,
        objectId: (topic === "lineItems" && payment?.sessionId) || id,
        byCharge: payment?.chargeId === id,
      }));
  });
}
