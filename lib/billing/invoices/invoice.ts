import { bookedForInvoice } from "../cash/due.js";
import type { DraftDecision, Reader } from "../changes.js";
import type { InvoiceFacts } from "../facts.js";
import { regrant } from "../grants/grant.js";
import { announceFailure } from "../grants/notices.js";
import { entryOf, type Item, lacking, pricingOf } from "../grants/terms.js";
import { worthOf } from "../grants/worth.js";
import { priceOf } from "../money.js";
import {
  isVoided,
  type Purchase,
  paidSeconds,
  paidStatus,
  restsOnTie,
  resultOf,
  wasPaidBeforeCutOver,
} from "../purchase.js";
import type { InvoiceRecord } from "../records.js";
import { itemsNamed, productOf } from "../sales/one-off.js";
import { soleInvoiceOf } from "../sales/paid-by.js";
import { linkedAt, withLaterOwners } from "../subscriptions/handover.js";
import { claimsOn, overruledClaim, ownerOf, subscriberOf, testimonyOf } from "../witnesses.js";
import { fileInvoice, subscriptionsOf } from "./history.js";
import { invoiceWorth } from "./invoice-worth.js";
import { type Contents, contentsOf } from "./lines.js";
import { invoiceLoss, paymentsOf, unpaidMinor } from "./losses.js";
import { withTermsNow } from "./stock.js";

export type InvoicePurchase = Purchase & Contents & Pick<InvoiceRecord, "linked">;

/** Its one payment holds the grant if it has one, so that the sale is granted once whichever of them names the `sku`. */
function ofNoSubscription(reader: Reader, id: string, record: InvoiceRecord): Contents {
  const { facts, grant } = record;
  const [product, payments] = [productOf(facts), paymentsOf(reader.books, record)];
  const matched = !!product || !facts.lines?.some((line) => entryOf(reader.rules.catalog, line));
  if (!product || payments.some((each) => soleInvoiceOf(reader.books, each)))
    return { items: [], ours: false, matched };
  const named = itemsNamed(pricingOf(reader, [id], grant ? [grant] : [], false), product);
  const awaitsPayment = payments.length === 0 && (facts.amountPaidMinor ?? 0) > 0 && !facts.paidOffStripe;
  return { ...named, ours: true, matched, ...(awaitsPayment && { lacks: "payment" }) };
}

/** A proration that the invoice bills for another subscription than its own is that one's owner's. */
function ownerOfItem(reader: Reader, facts: InvoiceFacts, { subscriptionId }: Item, own?: string): string | undefined {
  if (subscriptionId === undefined || (subscriptionId === facts.subscriptionId && !facts.standsAlone)) return own;
  return subscriberOf(reader, reader.books.get("subscription", subscriptionId), facts.operator).account;
}

export function invoicePurchase(reader: Reader, id: string, record: InvoiceRecord): InvoicePurchase {
  const { books } = reader;
  const { facts, grant, paymentIds = [] } = record;
  const { subscriptionId, paid, createdSeconds, currency } = facts;
  const subscription = subscriptionId === undefined ? undefined : books.get("subscription", subscriptionId);
  const payments = paymentsOf(books, record);
  const contents = (subscriptionId === undefined ? ofNoSubscription : contentsOf)(reader, id, record);
  const paidAtSeconds = paid && paidSeconds(paid);

  const own = { operator: facts.operator, invoice: facts.copy ?? facts.sale, claimed: facts.claimed };
  const customer = (subscription?.facts ?? facts).customer?.value;
  const testimonies = [own, testimonyOf(subscription?.facts ?? {})];
  const asksLink = subscription || contents.ours;
  const owner = ownerOf(reader, testimonies, asksLink ? customer : undefined, (subscription ?? record).linked);
  const paidAtMs = (paidAtSeconds ?? Infinity) * 1000;
  const handedOn = owner.isByLink && subscription?.handovers ? subscription : undefined;
  const account = handedOn ? (grant?.account ?? linkedAt(handedOn, paidAtMs)) : owner.account;
  const owners = contents.items.map((item) => ownerOfItem(reader, facts, item, owner.account));
  const items = contents.items.map((item, at) => ({
    ...item,
    account: owners[at] === owner.account ? undefined : owners[at],
  }));

  const [priceMinor, loss] = [priceOf(facts), invoiceLoss(books, id, record)];
  const isFree = priceMinor === 0 && !facts.lines?.some(({ proration, sign }) => proration && sign);
  const netMinor = subscriptionId === undefined ? facts.netMinor : undefined;
  const occasion = { id, paidAtSeconds: paidAtSeconds ?? 0, createdSeconds, currency, isFree, netMinor };
  // Undoing a subscription's void only lifts it, so an invoice that was voided for a reason of its own stays void.
  const voided = isVoided([facts, subscription?.facts.voided?.value ? subscription.facts : {}, ...payments]);
  const { worth, time } =
    contents.time && paid
      ? invoiceWorth(books, record, { ...contents, items }, occasion, voided)
      : { worth: worthOf(contents.items, occasion, loss.lostMinor + unpaidMinor(record), priceMinor) };
  const stillLacks = contents.ours ? lacking(worth, owners.includes(undefined) ? undefined : account) : undefined;

  return {
    ...loss,
    ...contents,
    holder: { kind: "invoice", id },
    status: paid ? paidStatus(loss, priceMinor) : facts.isVoid ? "failed" : "pending",
    orderId: claimsOn([own], "order")[0],
    paymentIds,
    invoiceId: id,
    subscriptionId,
    customer,
    account,
    linked: subscription ? undefined : owner.linked,
    worth: handedOn ? withLaterOwners(handedOn, { id, account, paidAtMs }, worth) : worth,
    time,
    voided,
    currency,
    priceMinor,
    createdSeconds,
    paidAtSeconds,
    precedesCutOver: wasPaidBeforeCutOver(record, reader.rules),
    lacks: contents.lacks ?? stillLacks,
    contradictions: overruledClaim(testimonies, account),
    unconfirmed: restsOnTie(payments),
    grant: grant && withTermsNow(books, id, grant),
  };
}

export function settleInvoice(draft: DraftDecision, id: string): InvoicePurchase | undefined {
  const { books } = draft;
  const record = books.get("invoice", id);
  if (!record) return undefined;
  const purchase = invoicePurchase(draft, id, record);
  const result = resultOf(purchase, regrant(draft, purchase), record.listed);
  const failureAnnounced = announceFailure(draft, purchase, record.failureAnnounced);
  const { linked, time, kept } = purchase;
  const booked = bookedForInvoice(draft, purchase, record);
  const settled = { ...record, ...result, linked, time, kept, failureAnnounced, booked };
  books.putIfChanged("invoice", id, settled);
  for (const other of fileInvoice(books, id, record, settled)) draft.unsettled.add(other);

  for (const subscriptionId of result.waitingFor === "interval" ? subscriptionsOf(record.facts) : []) {
    const subscription = books.get("subscription", subscriptionId);
    if (subscription) books.putIfChanged("subscription", subscriptionId, { ...subscription, isAwaited: true });
  }
  return { ...purchase, grant: result.grant };
}
