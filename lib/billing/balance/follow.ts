import type { Books } from "../books.js";
import type { DraftDecision } from "../changes.js";
import { invoicesSince } from "../invoices/history.js";
import { datedLosses } from "../invoices/losses.js";
import { same } from "../merge.js";
import { priceOf, totalIn } from "../money.js";
import type { InvoiceRecord } from "../records.js";
import { enter } from "./book.js";
import { lossesIn } from "./covers.js";
import type { BalanceRow } from "./records.js";

// Keeps each customer's balance in step with their invoices. An invoice that has neither met a balance nor lost money,
// on a subscription that has never had a balance, reads and writes nothing here.

/** So that their pages fit in one commit. */
const MAX_ROWS_ADDED = 120;

/**
 * Notes what the invoice does to the balance, and stores on it what the balance means for it. Other invoices for which
 * that changes are settled again. Returns whether it changed for this one.
 */
export function followBalance(draft: DraftDecision, id: string): boolean {
  const { books } = draft;
  const invoice = books.get("invoice", id);
  if (!invoice?.facts.paid && invoice?.facts.voidedSeconds === undefined) return false;
  const { subscriptionId, currency } = invoice.facts;
  const subscription = subscriptionId === undefined ? undefined : books.get("subscription", subscriptionId);
  const customer = (invoice.facts.customer ?? subscription?.facts.customer)?.value;
  if (customer === undefined || currency === undefined) return false;

  const losses = datedLosses(books, id, invoice);
  const row = { ...rowOf(id, invoice), ...lossesIn(draft.rules, invoice, losses) };
  const watchedSince = subscription?.balanceSinceSeconds ?? Infinity;
  const since = Math.min(watchedSince, firstBalanceSeconds(books, row));
  const counts = row.atSeconds >= since || !!(row.refunds ?? row.chargebacks ?? row.notes);
  if (!counts && !invoice.backing) return false;

  const isNews = subscriptionId !== undefined && subscription && since < watchedSince;
  if (isNews) books.put("subscription", subscriptionId, { ...subscription, balanceSinceSeconds: since });
  const others = isNews ? rowsSince(books, subscriptionId, since) : [];
  // After a failed refund it says nothing, as it would have if the failure had come first.
  const said = counts ? row : { id, atSeconds: row.atSeconds };
  const { verdicts, changedIds } = enter(books, { customer, currency }, said, others);
  for (const other of changedIds) if (other !== id) draft.unsettled.add(other);

  const excessMinor = subscriptionId === undefined ? Math.max(0, totalIn(losses) - priceOf(invoice.facts)) : 0;
  const verdict = { ...verdicts.get(id), excessMinor: excessMinor || undefined };
  // The credits that an earlier release gave stand.
  const backing = counts ? { ...verdict, ...(invoice.kept && { unbackedMinor: undefined }) } : undefined;
  books.putIfChanged("invoice", id, { ...invoice, backing });
  return !same(invoice.backing ?? {}, backing ?? {});
}

function rowOf(id: string, { facts, time, kept }: InvoiceRecord): BalanceRow {
  const { subscriptionId, finalizedSeconds, createdSeconds = 0, serial, voidedSeconds, balance } = facts;
  const { amountPaidMinor = 0, totalMinor = amountPaidMinor, creditedBeforeMinor = 0 } = facts;
  const { startMinor = 0, endMinor = 0 } = balance ?? {};
  // Earlier releases stored no balance, but it paid what no payment did.
  const isOld = finalizedSeconds === undefined;
  const usedMinor = isOld ? totalMinor - creditedBeforeMinor - amountPaidMinor : startMinor - endMinor;
  return {
    id,
    subscriptionId,
    atSeconds: finalizedSeconds ?? createdSeconds,
    serial,
    startMinor: isOld ? undefined : startMinor,
    usedMinor: usedMinor || undefined,
    unbackedMinor: kept ? undefined : time?.unbackedMinor,
    isOwed: time?.isOwed,
    sparesOthers: time?.sparesOthers,
    voidedSeconds,
  };
}

/** When this row first shows a balance. From then on, its subscription's invoices can show that one was cleared. */
function firstBalanceSeconds(books: Books, row: BalanceRow): number {
  const { subscriptionId, atSeconds, startMinor, usedMinor = 0, refunds, chargebacks, notes = [] } = row;
  const isMet = startMinor === undefined ? usedMinor < 0 : startMinor !== 0 || usedMinor !== 0;
  // An earlier release may have settled the hand-back that this loss pays out.
  const later =
    subscriptionId !== undefined && (refunds ?? chargebacks) ? invoicesSince(books, subscriptionId, atSeconds) : [];
  const credits = later.flatMap(({ isCredit, at }) => (isCredit ? at : []));
  return Math.min(isMet ? atSeconds : Infinity, ...notes.map((note) => note.atSeconds), ...credits);
}

/** Of the invoices that arrived before their subscription was known to have a balance. */
function rowsSince(books: Books, subscriptionId: string, seconds: number): BalanceRow[] {
  return invoicesSince(books, subscriptionId, seconds)
    .slice(-MAX_ROWS_ADDED)
    .flatMap(({ id, isGuest }) => {
      const invoice = isGuest ? undefined : books.peek("invoice", id);
      return invoice ? rowOf(id, invoice) : [];
    })
    .filter(({ atSeconds }) => atSeconds >= seconds);
}
