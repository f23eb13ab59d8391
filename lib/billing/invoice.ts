import type { DraftDecision, Reader } from "./changes.js";
import { regrant } from "./grant.js";
import { lossOf, scaled, sum, type Takings, takingsOf } from "./money.js";
import { type Purchase, paidSeconds, paidStatus, precedesCutOver, restsOnTie, waitingFor } from "./purchase.js";
import type { InvoiceRecord, PaymentRecord } from "./records.js";
import { type Item, lacking, termsOfPrice } from "./terms.js";
import { ownerOf, testimonyOf } from "./witnesses.js";

/** A payment that paid several invoices shares its refunds among them. */
function takingsFor(invoiceId: string, { facts }: PaymentRecord): Takings {
  const takings = takingsOf(facts);
  const links = facts.invoices ?? [];
  const part = links.find(({ id }) => id === invoiceId)?.amountMinor;
  if (part === undefined) return takings;
  const linked = sum(links.map(({ amountMinor = 0 }) => amountMinor));
  return scaled({ ...takings, receivedMinor: Math.max(takings.receivedMinor, linked) }, part);
}

export function invoicePurchase(
  reader: Reader,
  id: string,
  record: InvoiceRecord,
): Purchase & { readonly matched: boolean } {
  const { facts, grant, paymentIds = [] } = record;
  const { subscriptionId, paid, lines, amountPaidMinor: priceMinor = 0 } = facts;
  const subscription = subscriptionId === undefined ? undefined : reader.books.get("subscription", subscriptionId);
  const payments = paymentIds.flatMap((paymentId) => reader.books.get("payment", paymentId) ?? []);
  const loss = lossOf(
    payments.map((payment) => takingsFor(id, payment)),
    priceMinor,
  );

  const inCatalog = (subscriptionId === undefined ? [] : (lines ?? [])).flatMap((line) => {
    const terms = termsOfPrice(reader.rules.catalog, grant, line.price);
    return terms ? [{ ...line, terms }] : [];
  });
  const items = inCatalog
    .filter(({ proration, free, terms, quantity }) => !proration && (!free || terms.grantsWhenFree) && quantity > 0)
    .map(({ terms, quantity, recurring }): Item => ({ terms, quantity, entitles: !recurring }));
  const cutOff = subscriptionId !== undefined && !lines;
  // A trial's invoice is no sale. One of prorations alone is, and stays so when its prices leave the catalog.
  const ours = cutOff || grant !== undefined || items.length > 0 || (inCatalog.length > 0 && priceMinor > 0);
  const testimonies = [{ operator: facts.operator, invoice: facts.copy }, testimonyOf(subscription?.facts ?? {})];
  const customer = subscription?.facts.customer?.value;
  const { account } = ownerOf(reader, testimonies, customer, subscription?.linked);
  const paidAtSeconds = paid && paidSeconds(paid);

  return {
    ...loss,
    holder: { kind: "invoice", id },
    status: paid ? paidStatus(loss, priceMinor) : "pending",
    paymentIds,
    invoiceId: id,
    subscriptionId,
    customer,
    account,
    ours,
    matched: ours || inCatalog.length > 0 || subscriptionId === undefined,
    items,
    currency: facts.currency,
    priceMinor,
    paidAtSeconds,
    precedesCutOver: precedesCutOver(paidAtSeconds, grant ?? reader.rules),
    lacks: cutOff ? "api_key" : ours ? lacking(items, account) : undefined,
    contradictions: [],
    unconfirmed: restsOnTie(payments.map((payment) => payment.facts)),
    grant,
  };
}

export function settleInvoice(draft: DraftDecision, id: string): ReturnType<typeof invoicePurchase> | undefined {
  const record = draft.books.get("invoice", id);
  if (!record) return undefined;
  const purchase = invoicePurchase(draft, id, record);
  const grant = regrant(draft, purchase);
  draft.books.putIfChanged("invoice", id, { ...record, grant, waitingFor: waitingFor(purchase) });
  return { ...purchase, grant };
}
