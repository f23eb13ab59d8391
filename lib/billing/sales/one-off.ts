import type { Books } from "../books.js";
import type { Reader, Rules } from "../changes.js";
import type { InvoiceFacts, PaymentFacts, Witness } from "../facts.js";
import { entryOf, type Item, lacking, type Pricing, pricingOf } from "../grants/terms.js";
import { worthOf } from "../grants/worth.js";
import { unpaidMinor } from "../invoices/losses.js";
import { compareText, same } from "../merge.js";
import { type Loss, lossOf, scaled, share, sum, type Takings, takingsOf, takingsOfInvoice } from "../money.js";
import {
  isSettled,
  isVoided,
  type Purchase,
  paidSeconds,
  paidStatus,
  precedesCutOver,
  restsOnTie,
  stands,
  unpaidStatus,
} from "../purchase.js";
import type { WaitingFor } from "../records.js";
import { claimsOn, overruledClaim, ownerOf } from "../witnesses.js";
import { buyerCouldChange, lacksLineItems } from "./bought.js";
import type { Sale, Sales } from "./order.js";
import { soleInvoiceOf } from "./paid-by.js";
import { isPlainOrder } from "./plain.js";

type Product = NonNullable<Witness["product"]>["value"];

/** A payment's facts, with those of the invoice that it alone paid. */
interface Evidence extends PaymentFacts {
  readonly id: string;
  readonly bill?: InvoiceFacts & { readonly id: string };
  readonly invoice?: Witness;
}

function evidenceOf(books: Books, { id, record }: Sale): Evidence {
  const bill = soleInvoiceOf(books, record.facts);
  const { operator = bill?.operator, customer = bill?.customer, claimed = bill?.claimed } = record.facts;
  return { ...record.facts, id, bill, invoice: bill?.sale, operator, customer, claimed };
}

/** The order that a sale joins. A Payment Link gives every buyer the same id, so its sales join none. */
export function orderIdOf(books: Books, sale: Sale): string | undefined {
  return sale.record.facts.isFromLink ? undefined : claimsOn([evidenceOf(books, sale)], "order")[0];
}

/** What an invoice's own metadata sells. */
export function productOf({ operator, sale }: InvoiceFacts): Product | undefined {
  return sale && claimsOn([{ operator, invoice: sale }], "product")[0];
}

/** Takes " 3", "３" and "3.0". Not "1.000" or "1,000", which mean one or a thousand depending on who typed them. */
function quantityOf({ quantity = "1" }: Product): number | undefined {
  const count = Number(/^\+?(\d{1,15})(?:\.0{1,2})?$/.exec(quantity.normalize("NFKC").trim())?.[1]);
  return count > 0 ? count : undefined;
}

type Named = { readonly items: Item[]; readonly lacks?: WaitingFor };

export function itemsNamed(pricing: Pricing, product: Product): Named {
  const [terms, quantity] = [pricing.ofSku(product.sku), quantityOf(product)];
  if (!terms || !quantity) return { items: [], lacks: terms ? "quantity" : "sku" };
  return { items: [{ terms, quantity, entitles: true }] };
}

function itemsOf(reader: Reader, payments: readonly Evidence[], granted: readonly Sale[]): Named {
  const [product] = claimsOn(payments, "product");
  const listing = payments.find(({ lineItems }) => lineItems);
  const stored = listing && reader.books.stored("payment", listing.id);
  const pricing = pricingOf(
    reader,
    payments.flatMap(({ id, bill }) => (bill?.sale ? [id, bill.id] : id)),
    granted.flatMap(({ record }) => record.grant ?? []),
    isSettled(stored, stored?.facts.lineItems !== undefined),
  );
  const items = (listing?.lineItems ?? []).flatMap((line, position) => {
    const terms = pricing.ofPrice(line);
    const { quantity, netMinor: priceMinor } = line;
    return terms && quantity > 0 ? [{ terms, quantity, priceMinor, entitles: true, line: position }] : [];
  });
  if (!product) return { items };
  const named = itemsNamed(pricing, product);
  const isAssigned = claimsOn(payments, "product", ["operator"]).length > 0;
  if (isAssigned || !listing || items.length === 0 || !buyerCouldChange(reader.books, listing)) return named;

  // No line can show a product that has no prices. Once the sale is settled, the catalog no longer decides that.
  const entry = reader.rules.catalog.bySku.get(product.sku);
  const given = pricing.isOpen ? [] : (granted.at(-1)?.record.grant?.items ?? []);
  const isUnpriced =
    given.length > 0
      ? given.some(({ sku }) => sku === product.sku)
      : entry?.prices.length === 0 && entry.products.length === 0;
  if (!isUnpriced || items.some(({ terms }) => terms.sku === product.sku)) return { items };
  return { ...named, items: [...named.items, ...items.map((item) => ({ ...item, line: item.line + 1 }))] };
}

function takingsIn({ bill, ...facts }: Evidence): Takings {
  return bill ? takingsOfInvoice(bill, [takingsOf(facts)]) : takingsOf(facts);
}

function moneyOf(payments: readonly Evidence[]): Loss & Pick<Purchase, "priceMinor" | "currency"> {
  const currency = payments[0]?.currency;
  const comparable = payments.filter((facts) => facts.currency === currency);
  const priceMinor = Math.min(...comparable.map((facts) => takingsIn(facts).receivedMinor));
  // A payment in another currency counts as the price, paid once more.
  const takings = payments.map((facts) =>
    facts.currency === currency ? takingsIn(facts) : scaled(takingsIn(facts), priceMinor),
  );
  // Older API versions report a cancelled hold as a refund, though nothing was collected.
  return { currency, priceMinor, ...lossOf(payments[0]?.paid ? takings : [], priceMinor) };
}

/** Only a Session or an invoice shows tax. One that an earlier release stored does not, and then the price is not known. */
function netOf([first]: readonly Evidence[], priceMinor: number): number | undefined {
  const shown = first?.sessionId === undefined ? first?.bill : first;
  if (!shown) return priceMinor;
  // A partial capture took less than the Session asked for.
  return shown.netMinor && share(shown.netMinor, priceMinor, Math.max(priceMinor, first?.quotedMinor ?? 0));
}

function contradictionsIn({ catalog }: Rules, payments: readonly Evidence[]): string[] {
  const kinds = ["session", "intent", "invoice"] as const;
  const named = claimsOn(payments, "product", kinds);
  const listed = payments
    .flatMap(({ lineItems = [] }) => lineItems)
    .flatMap((line) => {
      const sku = entryOf(catalog, line)?.sku;
      return sku === undefined ? [] : [{ sku, quantity: `${line.quantity}` }];
    });
  // Several line items do not contradict each other.
  const products = named.length > 0 ? [...named, ...listed] : [];
  const claims = {
    sku: products.map(({ sku }) => sku),
    quantity: products.map(quantityOf),
    account: claimsOn(payments, "account", kinds),
    order: claimsOn(payments, "order", kinds),
  };
  return Object.entries(claims).flatMap(([field, values]) =>
    values.every((value) => same(value, values[0])) ? [] : field,
  );
}

/**
 * The purchase that these payments make: one that is unpaid, or all the paid ones of an order. The grant stays with
 * the payment that has it, so a late order id is another name for a purchase and not a new one.
 */
export function oneOffPurchase(reader: Reader, sales: Sales): Purchase & { payerId?: string; linked?: string } {
  const granted = sales.filter(({ record }) => record.grant);
  const holder = granted.find(({ record }) => stands(record.grant)) ?? granted[0] ?? sales[0];
  const time = ({ record }: Sale): number => paidSeconds(record.facts.paid);
  const inOrder = sales.toSorted((a, b) => time(a) - time(b) || compareText(a.id, b.id));
  const payments = inOrder.map((sale) => evidenceOf(reader.books, sale));
  const { facts, grant } = holder.record;
  const orderId = facts.isFromLink ? claimsOn(payments, "order")[0] : holder.record.orderId;

  const named = itemsOf(reader, payments, [...granted.filter((sale) => sale !== holder), holder]);
  const isPlain = orderId !== undefined && isPlainOrder(reader, sales, named);
  const { items, lacks } = isPlain ? { items: [] } : named;
  const ours = isPlain || items.length > 0 || lacks !== undefined;
  // An order that two customers paid is the first payer's, so only what that customer's link gave counts.
  const payer = payments.find((each) => each.customer);
  const customer = payer?.customer?.value;
  const linkedBefore = inOrder.find(
    ({ record }, position) => record.linked !== undefined && payments[position]?.customer?.value === customer,
  );
  // Another system's payment is nobody's here, and costs no look-up.
  const { account, linked } = ownerOf(reader, payments, ours ? customer : undefined, linkedBefore?.record.linked);
  const money = moneyOf(payments);
  const paidAtSeconds = facts.paid && Math.min(...sales.map(time));
  const { currency, priceMinor, lostMinor } = money;
  const occasion = { id: holder.id, paidAtSeconds: paidAtSeconds ?? 0, currency, isFree: priceMinor === 0 };
  const unpaid = payments.map(({ bill }) => unpaidMinor(bill && reader.books.get("invoice", bill.id)));
  const worth = worthOf(
    items,
    { ...occasion, netMinor: netOf(payments, priceMinor) },
    lostMinor + sum(unpaid),
    priceMinor,
  );
  const isGuessed = (each: Evidence): boolean => buyerCouldChange(reader.books, each) && lacksLineItems(reader, each);

  return {
    ...money,
    holder: { kind: "payment", id: holder.id },
    status: facts.paid ? paidStatus(money, money.priceMinor) : unpaidStatus(facts),
    orderId,
    paymentIds: payments.filter(({ id, sessionId }) => id !== sessionId).map(({ id }) => id),
    sessionId: facts.sessionId,
    invoiceId: payments.find(({ bill }) => bill?.sale)?.bill?.id,
    customer,
    account,
    payerId: payer?.id,
    linked,
    ours,
    isPlain,
    items,
    worth,
    voided: isVoided(payments.flatMap((each) => [each, each.bill ?? {}])),
    createdSeconds: facts.createdSeconds,
    paidAtSeconds,
    precedesCutOver: precedesCutOver(paidAtSeconds, grant ?? reader.rules),
    lacks: ours && !isPlain ? (lacks ?? lacking(worth, account)) : undefined,
    contradictions: [...new Set([...contradictionsIn(reader.rules, payments), ...overruledClaim(payments, account)])],
    unconfirmed: restsOnTie(payments) || (items.length > 0 && payments.some(isGuessed)),
    grant,
  };
}
