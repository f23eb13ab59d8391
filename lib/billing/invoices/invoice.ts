import { bookedForInvoice } from "../cash/due.js";
import type { DraftDecision, Reader } from "../changes.js";
import type { InvoiceFacts } from "../facts.js";
import { regrant } from "../grants/grant.js";
import { announceFailure } from "../grants/notices.js";
import { afterLoss } from "../grants/take.js";
import { entryOf, type Item, lacking, pricingOf } from "../grants/terms.js";
import { worthOf } from "../grants/worth.js";
import { priceOf } from "../money.js";
import {
  isSettled,
  isVoided,
  type Purchase,
  paidSeconds,
  paidStatus,
  precedesCutOver,
  restsOnTie,
  resultOf,
} from "../purchase.js";
import type { InvoiceRecord, PaymentRecord, Sign, WaitingFor } from "../records.js";
import { itemsNamed } from "../sales/one-off.js";
import { soleInvoiceOf } from "../sales/paid-by.js";
import { linkedAt, withLaterOwners } from "../subscriptions/handover.js";
import { claimsOn, overruledClaim, ownerOf, testimonyOf } from "../witnesses.js";
import { fileInvoice, subscriptionsOf } from "./history.js";
import { invoiceWorth } from "./invoice-worth.js";
import { claimFreePeriods, type MatchedLines, matchLines } from "./lines.js";
import { backingOf, invoiceLoss, unpaidMinor } from "./losses.js";
import { withTermsNow } from "./stock.js";

/** What an invoice sells, whoever it is for and whatever has been refunded. */
interface Contents extends Omit<MatchedLines, "anyMatches" | "takesCredits"> {
  readonly ours: boolean;
  /** False if it is of the kind that a person should look at, and replay once the catalog has it. */
  readonly matched: boolean;
  readonly lacks?: WaitingFor;
  /** Set while what an earlier release gave for it stands. */
  readonly kept?: InvoiceRecord["kept"];
}

export type InvoicePurchase = Purchase &
  Pick<Contents, "matched" | "unknownPrices" | "freePeriods" | "time" | "kept"> & { readonly linked?: string };

const NOTHING = { items: [], terms: [], bought: [], unknownPrices: [], freePeriods: [], ours: false };

/**
 * What an earlier release settled stands until a person reprices it. A replay reopens it only if that would bring a new
 * price, its prorations, or the months of a year that was paid before the cut-over.
 */
function isKept({ rules, requests }: Reader, id: string, { facts, grant, kept }: InvoiceRecord): boolean {
  if (!kept || !requests?.reopened.has(id)) return kept !== undefined;
  if (requests.repriced.has(id) || precedesCutOver(facts.paid && paidSeconds(facts.paid), grant ?? rules)) return false;
  return !facts.lines?.some((line) => {
    const terms = grant?.terms.find(({ price }) => price === line.price);
    const entry = entryOf(rules.catalog, line);
    if (line.proration) return entry?.credits.length && line.sign && !terms?.interval;
    return entry && !terms && (!line.free || entry.grantsWhenFree);
  });
}

/** As it was settled. Its worth is stored, so its items only say what was bought. */
function asKept({ rules }: Reader, { facts, grant, kept }: InvoiceRecord): Contents {
  const time = kept && { signs: kept.signs };
  const items = (facts.lines ?? []).flatMap(({ price, quantity, proration, free, recurring }, position): Item | [] => {
    const terms = grant?.terms.find((each) => each.price === price);
    const isListed = grant?.items.some((item) => item.sku === terms?.sku) || grant?.account === undefined;
    const counts = terms && isListed && !proration && quantity > 0 && (!free || terms.grantsWhenFree);
    return counts ? { terms, quantity, line: position, entitles: !recurring } : [];
  });
  const isTrial = facts.lines?.some((line) => line.free && entryOf(rules.catalog, line)) ?? false;
  return { ...NOTHING, items, time, kept, ours: grant !== undefined, matched: grant !== undefined || isTrial };
}

function ofSubscription(reader: Reader, id: string, record: InvoiceRecord): Contents {
  const { facts, grant } = record;
  if (!facts.lines) return { ...NOTHING, ours: true, matched: true, lacks: "api_key" };
  if (isKept(reader, id, record)) return asKept(reader, record);
  const stored = reader.books.stored("invoice", id);
  const settled = isSettled(stored, stored?.facts.lines !== undefined);
  // With no grant, today's catalog is asked even of a settled invoice, to tell a trial's from an unmatched one.
  const pricing = pricingOf(reader, [id], grant ? [grant] : [], settled && grant !== undefined);
  const { anyMatches, takesCredits, ...lines } = matchLines(reader, id, record, pricing);
  const product =
    facts.standsAlone && facts.sale && claimsOn([{ operator: facts.operator, invoice: facts.sale }], "product")[0];
  const named = product ? itemsNamed(pricing, product) : { items: [] };
  const items = [...lines.items, ...named.items.map((item) => ({ ...item, line: facts.lines?.length }))];
  // A trial's invoice is no sale. One of prorations alone is, and stays so when its prices leave the catalog.
  const isBilled = (facts.amountPaidMinor ?? 0) > 0 || lines.time?.unbackedMinor !== undefined;
  const sells = items.length + lines.unknownPrices.length > 0 || !!product || (anyMatches && isBilled);
  // Time that gave credits is handed back whenever that becomes known.
  const staysUnmatched = settled && !grant && !reader.requests?.reopened.has(id) && !takesCredits;
  if (sells && staysUnmatched) return { ...NOTHING, matched: false, time: lines.time };
  const ours = sells || grant !== undefined;
  const lacks = lines.unknownPrices.length > 0 ? "interval" : named.lacks;
  return { ...lines, items, ours, matched: ours || anyMatches, lacks };
}

/** By subscription: the owners of the prorations that the invoice bills for other subscriptions than its own. */
function otherOwnersOf(reader: Reader, facts: InvoiceFacts, items: readonly Item[]): Map<string, string | undefined> {
  const others = subscriptionsOf(facts)
    .slice(facts.standsAlone ? 0 : 1)
    .filter((id) => items.some(({ subscriptionId }) => subscriptionId === id));
  return new Map(
    others.map((id) => {
      const { facts: own = {}, linked } = reader.books.get("subscription", id) ?? {};
      return [
        id,
        ownerOf(reader, [{ operator: facts.operator }, testimonyOf(own)], own.customer?.value, linked).account,
      ];
    }),
  );
}

/** Its one payment holds the grant if it has one, so that the sale is granted once whichever of them names the `sku`. */
function ofNoSubscription(
  reader: Reader,
  id: string,
  record: InvoiceRecord,
  payments: readonly PaymentRecord[],
): Contents {
  const { facts, grant } = record;
  const product = facts.sale && claimsOn([{ operator: facts.operator, invoice: facts.sale }], "product")[0];
  if (!product) return { ...NOTHING, matched: !facts.lines?.some((line) => entryOf(reader.rules.catalog, line)) };
  if (payments.some((payment) => soleInvoiceOf(reader.books, payment))) return { ...NOTHING, matched: true };
  const named = itemsNamed(pricingOf(reader, [id], grant ? [grant] : [], false), product);
  const awaitsPayment = payments.length === 0 && (facts.amountPaidMinor ?? 0) > 0 && !facts.paidOffStripe;
  return { ...NOTHING, ...named, ours: true, matched: true, ...(awaitsPayment && { lacks: "payment" }) };
}

export function invoicePurchase(reader: Reader, id: string, record: InvoiceRecord): InvoicePurchase {
  const { facts, grant, paymentIds = [] } = record;
  const { subscriptionId, paid, createdSeconds } = facts;
  const subscription = subscriptionId === undefined ? undefined : reader.books.get("subscription", subscriptionId);
  const payments = paymentIds.flatMap((paymentId) => reader.books.get("payment", paymentId) ?? []);
  const priceMinor = priceOf(facts);
  const loss = invoiceLoss(reader.books, id, record);
  const contents =
    subscriptionId === undefined ? ofNoSubscription(reader, id, record, payments) : ofSubscription(reader, id, record);

  const own = { operator: facts.operator, invoice: facts.copy ?? facts.sale, claimed: facts.claimed };
  const customer = (subscription?.facts ?? facts).customer?.value;
  const testimonies = [own, testimonyOf(subscription?.facts ?? {})];
  const asksLink = subscription || contents.ours;
  const { linked, ...owner } = ownerOf(
    reader,
    testimonies,
    asksLink ? customer : undefined,
    (subscription ?? record).linked,
  );
  // Undoing a subscription's void only lifts it, so an invoice that was voided for a reason of its own stays void.
  const voidSubscription = subscription?.facts.voided?.value ? [subscription.facts] : [];
  const paidAtSeconds = paid && paidSeconds(paid);
  const paidAtMs = (paidAtSeconds ?? Infinity) * 1000;
  const handedOn = owner.isByLink && subscription?.handovers ? subscription : undefined;
  const account = handedOn ? (grant?.account ?? linkedAt(handedOn, paidAtMs)) : owner.account;
  const isFree = priceMinor === 0 && !facts.lines?.some(({ proration, sign }) => proration && sign);
  const { currency } = facts;
  const netMinor = subscriptionId === undefined ? facts.netMinor : undefined;
  const occasion = { id, paidAtSeconds: paidAtSeconds ?? 0, createdSeconds, currency, isFree, netMinor };
  const voided = isVoided([facts, ...voidSubscription, ...payments.map((payment) => payment.facts)]);
  const isBeforeCutOver = precedesCutOver(paidAtSeconds, grant ?? reader.rules);
  const owners = otherOwnersOf(reader, facts, contents.items);
  const otherOwners = new Map(
    [...owners].flatMap(([of, other]) =>
      other === undefined || other === owner.account ? [] : [[of, other] as const],
    ),
  );
  const { worth, time } =
    contents.time && paid
      ? invoiceWorth(reader, record, {
          ...contents,
          ...backingOf(reader.books, id, record),
          time: contents.time,
          isBeforeCutOver,
          occasion,
          otherOwners,
        })
      : {
          worth: afterLoss(worthOf(contents.items, occasion), loss.lostMinor + unpaidMinor(record), priceMinor),
          time: undefined,
        };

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
    linked: subscription ? undefined : linked,
    worth: handedOn ? withLaterOwners(handedOn, { id, account, paidAtMs }, worth) : worth,
    // Time that an operator has withdrawn was never paid for.
    time: time && voided ? { ...time, signs: time.signs.map((): Sign => 0) } : time,
    voided,
    currency: facts.currency,
    priceMinor,
    createdSeconds,
    paidAtSeconds,
    precedesCutOver: isBeforeCutOver,
    lacks:
      contents.lacks ??
      (contents.ours ? lacking(worth, [...owners.values()].includes(undefined) ? undefined : account) : undefined),
    contradictions: overruledClaim(testimonies, account),
    unconfirmed: restsOnTie(payments.map((payment) => payment.facts)),
    grant: grant && withTermsNow(reader.books, id, grant),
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
  const displaced = result.grant ? claimFreePeriods(draft, id, record.facts, purchase.freePeriods) : [];
  for (const other of displaced) draft.unsettled.add(other);
  return { ...purchase, grant: result.grant };
}
