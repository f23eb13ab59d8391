import type { PurchaseStatus } from "../config/notices.js";
import type { Reader, Rules } from "./changes.js";
import type { PaymentFacts, Witness } from "./facts.js";
import { compareText, same } from "./merge.js";
import { type Loss, lossOf, scaled, takingsOf } from "./money.js";
import { type Purchase, paidSeconds, paidStatus, precedesCutOver, restsOnTie } from "./purchase.js";
import type { Grant, PaymentRecord, WaitingFor } from "./records.js";
import { type Item, lacking, termsOfPrice, termsOfSku } from "./terms.js";
import { claimsOn, ownerOf } from "./witnesses.js";

export interface Sale {
  readonly id: string;
  readonly record: PaymentRecord;
}

type Product = NonNullable<Witness["product"]>["value"];

export function orderIdOf(facts: PaymentFacts): string | undefined {
  return claimsOn([facts], "order")[0];
}

export function namesSku(facts: PaymentFacts): boolean {
  return claimsOn([facts], "product").length > 0;
}

export function unpaidStatus({ ended }: PaymentFacts): PurchaseStatus {
  if (!ended) return "pending";
  return ended === "expired" ? "expired" : "failed";
}

/** Takes " 3", "３" and "3.0". Not "1.000" or "1,000", which mean one or a thousand depending on who typed them. */
function quantityOf({ quantity = "1" }: Product): number | undefined {
  const count = Number(/^\+?(\d{1,15})(?:\.0{1,2})?$/.exec(quantity.normalize("NFKC").trim())?.[1]);
  return count > 0 ? count : undefined;
}

function itemsOf(
  { catalog }: Rules,
  payments: readonly PaymentFacts[],
  grant: Grant | undefined,
): { readonly items: Item[]; readonly lacks?: WaitingFor } {
  const [product] = claimsOn(payments, "product");
  if (product) {
    const [terms, quantity] = [termsOfSku(catalog, grant, product.sku), quantityOf(product)];
    if (!terms || !quantity) return { items: [], lacks: terms ? "quantity" : "sku" };
    return { items: [{ terms, quantity, entitles: true }] };
  }
  const lines = payments.find(({ lineItems }) => lineItems)?.lineItems ?? [];
  const items = lines.flatMap(({ price, quantity }) => {
    const terms = termsOfPrice(catalog, grant, price);
    return terms && quantity > 0 ? [{ terms, quantity, entitles: true }] : [];
  });
  return { items };
}

function moneyOf(payments: readonly PaymentFacts[]): Loss & Pick<Purchase, "priceMinor" | "currency"> {
  const currency = payments[0]?.currency;
  const comparable = payments.filter((facts) => facts.currency === currency);
  const priceMinor = Math.min(...comparable.map((facts) => takingsOf(facts).receivedMinor));
  // A payment in another currency counts as the price, paid once more.
  const takings = payments.map((facts) =>
    facts.currency === currency ? takingsOf(facts) : scaled(takingsOf(facts), priceMinor),
  );
  // Older API versions report a cancelled hold as a refund, though nothing was collected.
  return { currency, priceMinor, ...lossOf(payments[0]?.paid ? takings : [], priceMinor) };
}

function contradictionsIn({ catalog }: Rules, payments: readonly PaymentFacts[]): string[] {
  const kinds = ["session", "intent"] as const;
  const named = claimsOn(payments, "product", kinds);
  const listed = payments
    .flatMap(({ lineItems = [] }) => lineItems)
    .flatMap(({ price, quantity }) => {
      const sku = catalog.byPrice.get(price)?.sku;
      return sku === undefined ? [] : [{ sku, quantity: `${quantity}` }];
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
export function oneOffPurchase(
  reader: Reader,
  sales: readonly [Sale, ...Sale[]],
): Purchase & { readonly linked?: string } {
  const granted = sales.filter(({ record }) => record.grant);
  const holder = granted.find(({ record }) => record.grant?.account !== undefined) ?? granted[0] ?? sales[0];
  const time = ({ record }: Sale): number => paidSeconds(record.facts.paid ?? {});
  const inOrder = sales.toSorted((a, b) => time(a) - time(b) || compareText(a.id, b.id));
  const payments = inOrder.map(({ record }) => record.facts);
  const { facts, grant, orderId } = holder.record;

  const { items, lacks } = itemsOf(reader.rules, payments, grant);
  const ours = items.length > 0 || lacks !== undefined;
  const customer = payments.find((each) => each.customer)?.customer?.value;
  // Another system's payment is nobody's here, and costs no look-up.
  const { account, linked } = ownerOf(reader, payments, ours ? customer : undefined, holder.record.linked);
  const money = moneyOf(payments);
  const paidAtSeconds = facts.paid && Math.min(...sales.map(time));

  return {
    ...money,
    holder: { kind: "payment", id: holder.id },
    status: facts.paid ? paidStatus(money, money.priceMinor) : unpaidStatus(facts),
    orderId,
    paymentIds: inOrder.filter(({ id, record }) => id !== record.facts.sessionId).map(({ id }) => id),
    sessionId: facts.sessionId,
    customer,
    account,
    linked,
    ours,
    items,
    paidAtSeconds,
    precedesCutOver: precedesCutOver(paidAtSeconds, grant ?? reader.rules),
    lacks: ours ? (lacks ?? lacking(items, account)) : undefined,
    contradictions: contradictionsIn(reader.rules, payments),
    unconfirmed: restsOnTie(payments),
    grant,
  };
}
