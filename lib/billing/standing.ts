import { type Purchase, stands, waitingFor } from "./purchase.js";
import { nameOf, type RecordId, type WaitingFor } from "./records.js";

/** How the purchase or subscription that the facts are about stands after them. */
export interface Standing {
  readonly account?: string;
  readonly orderId?: string;
  readonly contradictions?: readonly string[];
  readonly unmatched?: boolean;
  /** No account holds anything for it. */
  readonly givesNothing?: boolean;
  /** A subscription that is being paid for matches nothing in the catalog. */
  readonly unmatchedPayer?: boolean;
  readonly waitingFor?: WaitingFor;
  /** The names of the records in which the missing fact can arrive. */
  readonly waitsOn?: readonly string[];
}

export function standingOf(purchase: Purchase): Standing {
  const { holder, account, orderId, contradictions, grant, subscriptionId } = purchase;
  const gives =
    stands(grant) && (subscriptionId || grant?.credits.length || grant?.entitlements.length || grant?.passes);
  return { account, orderId, contradictions, givesNothing: !gives, ...waits(holder, waitingFor(purchase), purchase) };
}

export function waits(
  holder: RecordId,
  waitingFor: WaitingFor | undefined,
  { customer, subscriptionId }: Pick<Purchase, "customer" | "subscriptionId">,
): Standing {
  const records = [holder];
  if (waitingFor === "account" && customer) records.push({ kind: "customer", id: customer });
  if (waitingFor === "interval" && subscriptionId) records.push({ kind: "subscription", id: subscriptionId });
  return waitingFor ? { waitingFor, waitsOn: records.map(nameOf) } : {};
}

export function waitingAlsoFor(own: Standing, others: readonly Standing[]): Standing {
  const waiting = [own, ...others].filter(({ waitingFor }) => waitingFor);
  const waitsOn = [...new Set(waiting.flatMap((each) => each.waitsOn ?? []))];
  return waiting[0] ? { ...own, waitingFor: waiting[0].waitingFor, waitsOn } : own;
}
