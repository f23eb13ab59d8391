import type { Reader } from "../changes.js";
import type { InvoiceFacts, PaymentFacts, Reversal } from "../facts.js";
import { paymentsOf } from "../invoices/losses.js";
import { sum, takingsOf } from "../money.js";
import { type Purchase, paidSeconds } from "../purchase.js";
import type { InvoiceRecord } from "../records.js";
import type { Sale } from "../sales/order.js";
import { soleInvoiceOf } from "../sales/paid-by.js";
import { type Booked, type Cash, type CashKind, netOfCash } from "./booked.js";
import { productsOfInvoice, productsOfSale, split, unnamedIn } from "./products.js";

// What the books should hold for a payment or an invoice, given all the facts. Money belongs to the invoice where that
// holds the purchase, and otherwise to each payment, so an order that was paid twice took money twice.

const madeAt = ({ createdSeconds = Infinity, withdrawnSeconds, state }: Reversal): number =>
  Math.min(withdrawnSeconds ?? createdSeconds, state.atSeconds);

/** Newest first: if the rows are more than went back, the oldest is the release of what was never captured. */
function standing(kind: "refund" | "dispute", rows: readonly Reversal[], totalMinor = Infinity): Cash[] {
  let leftMinor = totalMinor;
  return rows
    .filter(({ state }) => state.value.holds)
    .sort((a, b) => madeAt(b) - madeAt(a))
    .map((row) => {
      const amountMinor = Math.min(leftMinor, row.state.value.amountMinor);
      leftMinor -= amountMinor;
      return [kind, row.id, amountMinor, madeAt(row)];
    });
}

/** What has gone back of a payment. `partOf` gives the part that concerns this record. */
function returnsOf(facts: PaymentFacts, booked: Booked | undefined, partOf = (all: number): number => all): Cash[] {
  const { refunds = [], disputes = [], refundTotals = [] } = facts;
  const { refundedMinor } = takingsOf(facts);
  const listed = standing("refund", refunds, refundedMinor);
  // A Charge's running total may be the only report of a refund.
  const announcedAt = refundTotals.map(({ seconds }) => seconds).sort((a, b) => b - a)[0];
  const unlisted: Cash = ["refund", "", refundedMinor + netOfCash(listed), announcedAt];
  // What Stripe withdrew, though a dispute of nearly all takes all the credits.
  const open = [...listed, unlisted, ...standing("dispute", disputes)];

  const failed = refunds.flatMap((row): Cash[] => {
    const { holds, amountMinor } = row.state.value;
    return holds ? [] : thereAndBack("refund", "refund_failed", row, partOf(amountMinor));
  });
  const won = disputes.flatMap((row): Cash[] => {
    const { holds, status, amountMinor } = row.state.value;
    const bookedMinor = booked?.cash.find(([kind, id]) => kind === "dispute" && id === row.id)?.[2];
    // An inquiry that is closed never took the money.
    const takenMinor = bookedMinor ?? (status === "won" ? partOf(amountMinor) : 0);
    return holds ? [] : thereAndBack("dispute", "dispute_won", row, takenMinor);
  });
  return [...open.map(([kind, id, all, seconds]): Cash => [kind, id, partOf(all), seconds]), ...failed, ...won];
}

function thereAndBack(there: CashKind, back: CashKind, row: Reversal, amountMinor: number): Cash[] {
  return [
    [there, row.id, amountMinor, madeAt(row)],
    [back, row.id, amountMinor, row.undoneSeconds ?? row.state.atSeconds],
  ];
}

/** What credit notes say that the seller paid back by other means. */
function returnedOffStripe({ creditNotes = [] }: InvoiceFacts = {}): Cash[] {
  const live = creditNotes.filter(({ isVoid }) => !isVoid);
  return live.map(({ id, outOfBandMinor = 0, createdSeconds }) => ["refund", id, outOfBandMinor, createdSeconds]);
}

/** A movement keeps the time that it was booked with, so that a correction of it is dated alike. */
function cashDue({ voided }: Purchase, all: readonly Cash[], booked: Booked | undefined): Cash[] {
  const known = new Map(booked?.cash.map((cash) => [`${cash.slice(0, 3)}`, cash]));
  const cash = all
    .filter(([kind, , amountMinor]) => kind === "payment" || amountMinor !== 0)
    .map((each): Cash => known.get(`${each.slice(0, 3)}`) ?? each);
  return voided ? [...cash, ["void", "", netOfCash(cash)]] : cash;
}

/** For one of the payments of a one-off purchase. Another system's has nothing. */
export function bookedForPayment(reader: Reader, purchase: Purchase, { id, record }: Sale): Booked | undefined {
  const { facts, booked } = record;
  if (!purchase.ours || !facts.paid) return undefined;
  const cash: Cash[] = [
    ["payment", "", takingsOf(facts).receivedMinor, paidSeconds(facts.paid)],
    ...returnsOf(facts, booked),
    ...returnedOffStripe(soleInvoiceOf(reader.books, facts)),
  ];
  return {
    purchaseId: purchase.holder.id === id ? undefined : purchase.holder.id,
    currency: facts.currency ?? "",
    products: productsOfSale(reader, purchase),
    cash: cashDue(purchase, cash, booked),
  };
}

type Part = { payment: PaymentFacts; paidMinor: number; partOf(wholeMinor: number): number };

/** A payment that paid several invoices is shared among them. In the older shapes a link has no amount. */
function shareOf(invoiceId: string, { amountPaidMinor = 0 }: InvoiceFacts, payment: PaymentFacts): Part {
  const links = payment.invoices ?? [];
  const receivedMinor = payment.paid ? takingsOf(payment).receivedMinor : 0;
  const ownMinor = links.length > 1 ? amountPaidMinor : receivedMinor;
  const weights = links.map(({ id, amountMinor }) => amountMinor ?? (id === invoiceId ? ownMinor : 0));
  const position = links.findIndex(({ id }) => id === invoiceId);
  const all = [...weights, Math.max(0, receivedMinor - sum(weights))];
  const partOf = (wholeMinor: number): number =>
    sum(all) === 0 ? wholeMinor : (split(wholeMinor, all)[position] ?? 0);
  return { payment, paidMinor: weights[position] ?? 0, partOf };
}

/** What the customer's balance paid is no money. Older API versions show nothing as paid outside Stripe. */
function paidOf(facts: InvoiceFacts): number {
  const { amountPaidMinor = 0, totalMinor = 0, creditedBeforeMinor = 0, balance } = facts;
  const dueMinor = totalMinor - creditedBeforeMinor - (balance ? balance.startMinor - balance.endMinor : 0);
  return Math.max(amountPaidMinor, facts.paidOffStripe ? dueMinor : 0);
}

export function bookedForInvoice(reader: Reader, purchase: Purchase, record: InvoiceRecord): Booked | undefined {
  const { facts, booked } = record;
  // A subscription's invoice stays in the books when its prices leave the catalog.
  const isOurs = purchase.ours || (booked && facts.subscriptionId !== undefined && unnamedIn(booked.products) < 1);
  // The payment that it waits for may be in the books already, as a sale of its own.
  if (!isOurs || !facts.paid || purchase.lacks === "payment") return undefined;
  const payments = paymentsOf(reader.books, record).map((payment) => shareOf(purchase.holder.id, facts, payment));
  const takenMinor = Math.max(paidOf(facts), sum(payments.map(({ paidMinor }) => paidMinor)));
  const cash: Cash[] = [
    ["payment", "", takenMinor, paidSeconds(facts.paid)],
    ...payments.flatMap(({ payment, partOf }) => returnsOf(payment, booked, partOf)),
    ...returnedOffStripe(facts),
  ];
  const products = productsOfInvoice(reader, purchase, record);
  return { currency: facts.currency ?? "", products, cash: cashDue(purchase, cash, booked) };
}
