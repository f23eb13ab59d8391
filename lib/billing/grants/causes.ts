import type { Books } from "../books.js";
import type { Cause, Requests } from "../changes.js";
import type { Fact } from "../facts.js";
import { same } from "../merge.js";
import { creditedMinor, takingsOf } from "../money.js";
import type { Award } from "../records.js";
import { byUnit } from "./given.js";

// Why a grant changed, for its entries and its notices.

const LOSSES: readonly Cause[] = ["dispute", "refund", "credit_note"];
const RETURNS: readonly Cause[] = ["dispute_won", "refund_failed", "credit_note_void"];
const RULINGS: readonly Cause[] = ["void", "unvoid", "reprice"];

/** What these facts have newly told. */
export function causesIn(books: Books, facts: readonly Fact[], { repriced }: Requests): Cause[] {
  const moved = (was: number, is: number, up: Cause, down: Cause): Cause[] =>
    is === was ? [] : [is > was ? up : down];
  return facts.flatMap((fact): Cause[] => {
    const { kind, id } = fact;
    if (kind === "session") return [];
    // Its invoices follow in later commits, when the ruling is no longer news.
    if (fact.kind === "subscription" && fact.facts.voided) return [fact.facts.voided.value ? "void" : "unvoid"];
    const [was, is] = [books.stored(kind, id)?.facts ?? {}, books.get(kind, id)?.facts ?? {}];
    const [had, has] = [takingsOf(kind === "payment" ? was : {}), takingsOf(kind === "payment" ? is : {})];
    return [
      ...moved(Number(!!was.voided?.value), Number(!!is.voided?.value), "void", "unvoid"),
      ...(repriced.has(id) ? (["reprice"] as const) : []),
      ...moved(had.disputedMinor, has.disputedMinor, "dispute", "dispute_won"),
      ...moved(had.refundedMinor, has.refundedMinor, "refund", "refund_failed"),
      ...(kind === "invoice" ? moved(creditedMinor(was), creditedMinor(is), "credit_note", "credit_note_void") : []),
    ];
  });
}

/** Whether it now gives something else, or to someone else. */
export function isRedone(before: Award | undefined, after: Award): boolean {
  // Learning whose a plain order is takes nothing from anyone.
  const wasNobodys = before?.plainOrderId !== undefined && before.account === undefined;
  const deal = ({ account, plainOrderId, items, credits }: Award): unknown => {
    return [wasNobodys || account, plainOrderId, items, byUnit(credits, "granted")];
  };
  return before !== undefined && !same(deal(before), deal(after));
}

/** Above zero if a greater share of the price is lost than before, and below zero if a smaller. */
export function lossTrend(before: Award | undefined, after: Award): number {
  const lostShare = (grant: Award | undefined): number => (grant?.lostMinor ? grant.lostMinor / grant.priceMinor : 0);
  return lostShare(after) - lostShare(before);
}

export function causeOf(causes: readonly Cause[], before: Award | undefined, after: Award): Cause {
  const among = (kinds: readonly Cause[]): Cause | undefined => causes.find((each) => kinds.includes(each));
  const trend = lossTrend(before, after);
  if (trend === 0 || isRedone(before, after) || (before && before.paymentCount !== after.paymentCount)) {
    return among(RULINGS) ?? "correction";
  }
  if (trend < 0) return among(RETURNS) ?? "correction";
  // With no news of a loss, it came before the sale did, or before the payment's link to its invoice.
  return among(LOSSES) ?? (after.disputedMinor > 0 ? "dispute" : "refund");
}
