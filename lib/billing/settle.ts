import { followBalance } from "./balance/follow.js";
import type { Books } from "./books.js";
import type { DraftDecision } from "./changes.js";
import type { Fact } from "./facts.js";
import { settleInvoice } from "./invoices/invoice.js";
import { settleAgain, unsettledBy } from "./invoices/unsettled.js";
import { distinct } from "./merge.js";
import { hasPrices } from "./sales/bought.js";
import { grantingInvoiceOf, soleInvoiceOf } from "./sales/paid-by.js";
import { settleLeftOrders, settlePayment } from "./sales/payment.js";
import { settleSignup } from "./sales/signup.js";
import { type Standing, standingOf, waitingAlsoFor } from "./standing.js";
import { settleAccess } from "./subscriptions/access.js";
import { settleRenewal } from "./subscriptions/renewal.js";
import { settleSubscription } from "./subscriptions/subscription.js";
import { firstTrialOf } from "./subscriptions/trial.js";

/**
 * Brings up to date all that the facts touch, each kind after those that it depends on: a subscription says whose its
 * invoices are, and an invoice says whether its payment is a one-off sale.
 */
export function settle(draft: DraftDecision, facts: readonly Fact[]): { standing: Standing; unfinished: boolean } {
  const { books } = draft;
  const ids = touched(books, facts);
  const standings = new Map<string, Standing>();
  // What these facts may have left waiting, with no event of its own to be woken.
  const others: Standing[] = [];
  let unfinished = false;
  // Then no subscription can be of a price that the catalog forgot.
  const isPlain = draft.rules.plainOrders && !hasPrices(draft.rules);
  for (const id of ids.subscription) {
    const tellsOfTrial = facts.some(
      (fact) => fact.kind === "subscription" && fact.id === id && firstTrialOf(fact.facts),
    );
    const { standing, movedInvoiceId } = settleSubscription(draft, id, tellsOfTrial);
    if (movedInvoiceId !== undefined) ids.invoice.add(movedInvoiceId);
    for (const invoiceId of unsettledBy(books, id)) draft.unsettled.add(invoiceId);
    const record = books.get("subscription", id);
    unfinished ||= record?.movingInvoiceId !== undefined;
    // After a failed first debit, it is a paid invoice that makes access due.
    if (record?.facts.firstInvoiceVoid) others.push(standing);
    standings.set(
      id,
      isPlain ? { ...standing, unmatched: false, unmatchedPayer: false, givesNothing: true } : standing,
    );
  }
  const settleOne = (id: string): void => {
    draft.unsettled.delete(id);
    ids.invoice.add(id);
    // The balance says what the invoice gives, and what the invoice could not take says how much of it is backed.
    followBalance(draft, id);
    const purchase = settleInvoice(draft, id);
    if (followBalance(draft, id)) draft.unsettled.add(id);
    const { facts: { sale } = {}, backing, paymentIds = [] } = books.get("invoice", id) ?? {};
    if (sale && backing) for (const paymentId of paymentIds) ids.payment.add(paymentId);
    if (purchase) standings.set(id, { ...standingOf(purchase), unmatched: !purchase.matched && !isPlain });
    if (purchase && purchase.subscriptionId === undefined) others.push(standingOf(purchase));
  };
  for (const id of [...ids.invoice]) settleOne(id);
  if (settleAgain(draft, facts, settleOne)) unfinished = true;
  for (const id of ids.payment) {
    const purchase = settlePayment(draft, id);
    others.push(...settleLeftOrders(draft, id).map(standingOf));
    const record = books.get("payment", id);
    const standing = purchase ? standingOf(purchase) : standings.get(grantingInvoiceOf(books, record) ?? "");
    // Only a Session can be unmatched. A payment's other events say too little to tell.
    standings.set(id, { ...standing, unmatched: ids.session.size > 0 && purchase?.ours === false });
    const invoice = record && purchase?.ours ? soleInvoiceOf(books, record.facts) : undefined;
    if (invoice) standings.set(invoice.id, invoice.sale ? { ...standing } : {});
  }
  const billed = [...ids.invoice].flatMap((id) => books.get("invoice", id)?.facts.subscriptionId ?? []);
  for (const id of new Set([...ids.subscription, ...billed])) {
    settleAccess(draft, id);
    settleRenewal(draft, id);
  }
  for (const id of ids.session) settleSignup(draft, id);
  return { standing: waitingAlsoFor(standings.get(facts[0]?.id ?? "") ?? {}, others), unfinished };
}

/** The records that the facts name, with the invoices of their payments and the payments of their invoices. */
function touched(books: Books, facts: readonly Fact[]): Record<Fact["kind"], Set<string>> {
  const named = (kind: Fact["kind"]): string[] => facts.filter((fact) => fact.kind === kind).map(({ id }) => id);
  for (const id of named("invoice")) chainInvoice(books, id);
  const invoicesPaid = named("payment").flatMap((id) => linkInvoices(books, id));
  // A second payment, or a second invoice, changes which of them holds a one-off sale's grant.
  const paidBy = [...named("invoice"), ...invoicesPaid.filter((id) => books.get("invoice", id)?.facts.sale)].flatMap(
    (id) => books.get("invoice", id)?.paymentIds ?? [],
  );
  return {
    subscription: new Set(named("subscription")),
    invoice: new Set([...named("invoice"), ...invoicesPaid]),
    payment: new Set([...named("payment"), ...paidBy]),
    session: new Set(named("session")),
  };
}

/** Adds a paid invoice to its subscription's chain, the first time that it is seen. */
function chainInvoice(books: Books, id: string): void {
  const invoice = books.get("invoice", id);
  const subscriptionId = invoice?.facts.subscriptionId;
  if (!invoice?.facts.paid || subscriptionId === undefined || invoice.previousId !== undefined) return;
  const subscription = books.get("subscription", subscriptionId) ?? { facts: {} };
  books.put("invoice", id, { ...invoice, previousId: subscription.lastInvoiceId ?? null });
  books.put("subscription", subscriptionId, { ...subscription, lastInvoiceId: id });
}

/** Tells each invoice that a payment names about the payment, since either may arrive first. */
function linkInvoices(books: Books, paymentId: string): string[] {
  const invoiceIds = books.get("payment", paymentId)?.facts.invoices?.map(({ id }) => id) ?? [];
  for (const id of invoiceIds) {
    const invoice = books.get("invoice", id) ?? { facts: {} };
    books.putIfChanged("invoice", id, { ...invoice, paymentIds: distinct([...(invoice.paymentIds ?? []), paymentId]) });
  }
  return invoiceIds;
}
