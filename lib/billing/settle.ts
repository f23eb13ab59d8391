import type { Books } from "./books.js";
import type { DraftDecision } from "./changes.js";
import type { Fact } from "./facts.js";
import { settleInvoice } from "./invoice.js";
import { settlePayment, subscriptionInvoiceOf } from "./payment.js";
import { type Purchase, waitingFor } from "./purchase.js";
import { nameOf, type RecordId, type WaitingFor } from "./records.js";
import { settleSignup } from "./signup.js";
import { settleSubscription } from "./subscription.js";

/** How the purchase or subscription that the facts are about stands after them. */
export interface Standing {
  readonly account?: string;
  readonly orderId?: string;
  readonly contradictions?: readonly string[];
  readonly unmatched?: boolean;
  readonly waitingFor?: WaitingFor;
  /** The names of the records in which the missing fact can arrive. */
  readonly waitsOn?: readonly string[];
}

/**
 * Brings up to date all that the facts touch, each kind after those that it depends on: a subscription says whose its
 * invoices are, and an invoice says whether its payment is a one-off sale.
 */
export function settle(
  draft: DraftDecision,
  facts: readonly Fact[],
): { readonly standing: Standing; readonly unfinished: boolean } {
  const { books } = draft;
  const ids = touched(books, facts);
  const standings = new Map<string, Standing>();
  let unfinished = false;
  for (const id of ids.subscription) {
    const settled = settleSubscription(draft, id);
    if (settled.movedInvoiceId !== undefined) ids.invoice.add(settled.movedInvoiceId);
    unfinished ||= settled.unfinished;
    standings.set(id, { ...waits({ kind: "subscription", id }, settled), unmatched: !settled.matched });
  }
  for (const id of ids.invoice) {
    const purchase = settleInvoice(draft, id);
    if (purchase) standings.set(id, { ...standingOf(purchase), unmatched: !purchase.matched });
  }
  for (const id of ids.payment) {
    const purchase = settlePayment(draft, id);
    const standing = purchase
      ? standingOf(purchase)
      : standings.get(subscriptionInvoiceOf(books, books.get("payment", id)) ?? "");
    // Only a Session can be unmatched. A payment's other events say too little to tell.
    standings.set(id, { ...standing, unmatched: ids.session.size > 0 && purchase?.ours === false });
  }
  for (const id of ids.session) settleSignup(draft, id);
  return { standing: standings.get(facts[0]?.id ?? "") ?? {}, unfinished };
}

/** The records that the facts name, with the invoices of their payments and the payments of their invoices. */
function touched(books: Books, facts: readonly Fact[]): Record<Fact["kind"], Set<string>> {
  const named = (kind: Fact["kind"]): string[] => facts.filter((fact) => fact.kind === kind).map(({ id }) => id);
  for (const id of named("invoice")) chainInvoice(books, id);
  const invoicesPaid = named("payment").flatMap((id) => linkInvoices(books, id));
  const paidBy = named("invoice").flatMap((id) => books.get("invoice", id)?.paymentIds ?? []);
  return {
    subscription: new Set(named("subscription")),
    invoice: new Set([...named("invoice"), ...invoicesPaid]),
    payment: new Set([...named("payment"), ...paidBy]),
    session: new Set(named("session")),
  };
}

function standingOf(purchase: Purchase): Standing {
  const { orderId, contradictions } = purchase;
  return { ...waits(purchase.holder, { ...purchase, waitingFor: waitingFor(purchase) }), orderId, contradictions };
}

function waits(
  holder: RecordId,
  of: Pick<Standing, "account" | "waitingFor"> & { readonly customer?: string },
): Standing {
  const { account, waitingFor, customer } = of;
  if (!waitingFor) return { account };
  const link: RecordId[] = waitingFor === "account" && customer ? [{ kind: "customer", id: customer }] : [];
  return { account, waitingFor, waitsOn: [holder, ...link].map(nameOf) };
}

/** Adds an invoice to its subscription's chain, the first time that it is seen. */
function chainInvoice(books: Books, id: string): void {
  const invoice = books.get("invoice", id);
  const subscriptionId = invoice?.facts.subscriptionId;
  if (!invoice || subscriptionId === undefined || invoice.previousId !== undefined) return;
  const subscription = books.get("subscription", subscriptionId) ?? { facts: {} };
  books.put("invoice", id, { ...invoice, previousId: subscription.lastInvoiceId ?? null });
  books.put("subscription", subscriptionId, { ...subscription, lastInvoiceId: id });
}

/** Tells each invoice that a payment names about the payment, since either may arrive first. */
function linkInvoices(books: Books, paymentId: string): string[] {
  const invoiceIds = books.get("payment", paymentId)?.facts.invoices?.map(({ id }) => id) ?? [];
  for (const id of invoiceIds) {
    const invoice = books.get("invoice", id) ?? { facts: {} };
    books.putIfChanged("invoice", id, {
      ...invoice,
      paymentIds: [...new Set([...(invoice.paymentIds ?? []), paymentId])].sort(),
    });
  }
  return invoiceIds;
}
