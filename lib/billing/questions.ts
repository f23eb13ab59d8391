import type { DraftDecision } from "./changes.js";
import type { Fact, FactOf, Reversal } from "./facts.js";
import { type Input, isReflected } from "./intake.js";
import { invoicePurchase } from "./invoices/invoice.js";
import { type Observed, same } from "./merge.js";
import { restWentBackSeconds, sum, takingsOf, totalOf } from "./money.js";
import { lacksLineItems, namesSku } from "./sales/bought.js";
import type { Topic } from "./topics.js";

/** Something that only Stripe can say. An ordinary sale raises none. */
export interface Question {
  readonly topic: Topic;
  /** The record that the answer is about. */
  readonly id: string;
  /** What to ask by: the Session for line items, the Charge for a capture, and otherwise the record's own object. */
  readonly objectId: string;
  /** The payment is a Charge with no PaymentIntent. */
  readonly byCharge?: boolean;
  /** The prices whose intervals are asked for. */
  readonly prices?: readonly string[];
  /** A person has asked, so what Stripe does not list is to be removed. */
  readonly wholeTruth?: boolean;
}

type Doubts = Partial<Record<Topic, boolean>>;

function disagrees<Value>(stored: Observed<Value> | undefined, incoming: Observed<Value> | undefined): boolean {
  return stored !== undefined && incoming !== undefined && (stored.unconfirmed || !same(stored.value, incoming.value));
}

function anyDisagrees(stored: readonly Reversal[] = [], incoming: readonly Reversal[] = []): boolean {
  return incoming.some(({ id, state }) => disagrees(stored.find((row) => row.id === id)?.state, state));
}

function paymentDoubts(draft: DraftDecision, { id, facts: incoming }: FactOf<"payment">, isSync: boolean): Doubts {
  const { books } = draft;
  const stored = books.stored("payment", id)?.facts ?? {};
  const merged = books.get("payment", id)?.facts ?? {};
  const { refundedMinor, disputedMinor } = takingsOf(merged);
  const unnamed = !namesSku(merged);
  const abandoned = merged.ended === "expired" && !merged.paid;
  return {
    lineItems: !abandoned && lacksLineItems(draft, merged),
    refunds:
      (isSync && !!(merged.refunds ?? merged.refundedTotalMinor)) ||
      anyDisagrees(stored.refunds, incoming.refunds) ||
      (incoming.refundedTotalMinor !== undefined && incoming.refundedTotalMinor !== totalOf(merged.refunds)),
    // Only the time of the capture tells a released part from a refund of the same amount.
    capture:
      merged.chargeId !== undefined &&
      merged.paid?.bySeconds === undefined &&
      refundedMinor > 0 &&
      restWentBackSeconds(merged) < Infinity,
    disputes:
      (isSync && !!(merged.disputes ?? merged.disputed)) ||
      anyDisagrees(stored.disputes, incoming.disputes) ||
      (incoming.disputed === true && !merged.disputes),
    invoices:
      refundedMinor + disputedMinor > 0 && unnamed && !merged.sessionId && !merged.invoices && merged.chargeId !== id,
  };
}

function invoiceDoubts(draft: DraftDecision, { id, facts: incoming }: FactOf<"invoice">, isSync: boolean): Doubts {
  const { facts = {}, waitingFor, pinned } = draft.books.get("invoice", id) ?? {};
  const { lines, totalMinor, creditNotes = [], creditedAfterMinor = 0 } = facts;
  const listedMinor = sum(creditNotes.map(({ afterMinor, isVoid }) => (isVoid ? 0 : afterMinor)));
  return {
    lines: incoming.paid && incoming.subscriptionId !== undefined && !lines,
    invoice: pinned && (draft.requests?.reopened.has(id) || (incoming.creditNotes && totalMinor === undefined)),
    intervals: waitingFor === "interval",
    payments: waitingFor === "payment",
    creditNotes:
      (incoming.creditedAfterMinor ?? 0) > listedMinor ||
      creditNotes.some(({ isCutOff, lines }) => isCutOff && !lines) ||
      (isSync && creditNotes.length + creditedAfterMinor > 0),
  };
}

function subscriptionDoubts({ books }: DraftDecision, { id, facts: incoming }: FactOf<"subscription">): Doubts {
  const stored = books.stored("subscription", id)?.facts ?? {};
  // A renewal moves only the period's end, and its time says well enough which is later.
  const isTie = stored.schedule?.atSeconds === incoming.schedule?.atSeconds;
  const [was, is] = [stored, incoming].map(({ schedule }) =>
    schedule && !isTie ? { ...schedule, value: { ...schedule.value, periodEnd: undefined } } : schedule,
  );
  const { state, items } = incoming;
  return {
    state:
      state &&
      (!state.value.prices || disagrees(stored.state, state) || disagrees(stored.items, items) || disagrees(was, is)),
  };
}

function doubts(draft: DraftDecision, fact: Fact, isSync: boolean): Doubts {
  if (fact.kind === "payment") return paymentDoubts(draft, fact, isSync);
  if (fact.kind === "invoice") return invoiceDoubts(draft, fact, isSync);
  return fact.kind === "subscription" ? subscriptionDoubts(draft, fact) : {};
}

/**
 * What these facts leave in doubt. A read that began after they reached us already reflects them, so the retries of a
 * waiting event, and replays, do not use up Stripe's monthly allowance of reads.
 */
export function questionsRaised(draft: DraftDecision, input: Input): Question[] {
  const { books } = draft;
  const isSync = input.occasion === "sync";
  return input.facts.flatMap((fact) => {
    if (fact.answer) return [];
    const { kind, id } = fact;
    const answered = (topic: Topic): boolean =>
      input.facts.some((each) => each.id === id && each.answer?.topic === topic) ||
      isReflected(books.stored(kind, id)?.askedAtMs?.[topic], input);
    const payment = kind === "payment" ? books.get("payment", id)?.facts : undefined;
    const invoice = kind === "invoice" ? books.get("invoice", id) : undefined;
    return (Object.entries(doubts(draft, fact, isSync)) as [Topic, boolean | undefined][])
      .filter(([topic, inDoubt]) => inDoubt && !answered(topic))
      .map(([topic]) => ({
        topic,
        id,
        objectId: (topic === "lineItems" && payment?.sessionId) || (topic === "capture" && payment?.chargeId) || id,
        byCharge: payment?.chargeId === id,
        prices: topic === "intervals" && invoice ? invoicePurchase(draft, id, invoice).unknownPrices : undefined,
        wholeTruth: isSync || undefined,
      }));
  });
}
