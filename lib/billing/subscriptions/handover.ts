import type { Reader } from "../changes.js";
import type { Credit, SubscriptionRecord } from "../records.js";
import { subscriberOf } from "../witnesses.js";

// A subscription that is an account's only by its customer's link follows a new link. What had begun by then stays.

type Linked = Pick<SubscriptionRecord, "linked" | "handovers">;

/** The record as its customer's link now has it. A change of link brings an event of its own, so it is not checked. */
export function followLink(reader: Reader, record: SubscriptionRecord): SubscriptionRecord {
  const { facts, linked, handovers = [] } = record;
  const customer = facts.customer?.value;
  if (linked === undefined || customer === undefined || !subscriberOf(reader, record).isByLink) return record;
  const { account = linked, sinceMs = 0, former = [] } = reader.books.peek("customer", customer) ?? {};
  if (account === linked || !former.includes(linked)) return record;
  return { ...record, linked: account, handovers: [...handovers, { account: linked, untilMs: sinceMs }] };
}

export function linkedAt({ linked, handovers = [] }: Linked, atMs: number): string | undefined {
  return handovers.find(({ untilMs }) => atMs <= untilMs)?.account ?? linked;
}

/** An invoice's own grants, with each later month given to whoever has the link when it begins. */
export function withLaterOwners(
  subscription: Linked,
  invoice: { readonly id: string; readonly account?: string; readonly paidAtMs: number },
  credits: readonly Credit[],
): Credit[] {
  return credits.map((credit) => {
    if (credit.of || credit.usableAt === undefined) return credit;
    const account = linkedAt(subscription, Math.max(credit.usableAt, invoice.paidAtMs));
    if (account === undefined || account === invoice.account) return credit;
    return { ...credit, of: { purchaseId: invoice.id, account } };
  });
}
