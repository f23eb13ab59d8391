import type Stripe from "stripe";
import { PRICE_MINOR, type Some, stripeId } from "./stripe-events.js";
import { type Period, type Price, priceOf } from "./stripe-prices.js";

// An invoice's lines. One belongs to no invoice and no subscription until a builder puts it on one.

interface LineDetails {
  proration: boolean;
  proration_details: { credited_items: { invoice: string; invoice_line_items: string[] } | null };
  subscription: string | null;
  subscription_item?: string;
}

export interface InvoiceLine {
  id: string;
  object: "line_item";
  /** Before discounts. A proration's is after them. */
  amount: number;
  subtotal: number;
  description: string | null;
  discountable: boolean;
  discount_amounts: { amount: number; discount: string }[];
  invoice: string | null;
  quantity: number;
  period?: Period;
  pricing: { type: "price_details"; price_details: { price: string; product?: string } };
  parent: { type: string; subscription_item_details: LineDetails | null; invoice_item_details: LineDetails | null };
}

export interface LineOptions {
  /** @default 1 */
  quantity?: number;
  /** Of the whole line. A trial's is 0. @default the price's amount for each unit */
  amount?: number;
  /** What a coupon takes off this line, in minor units. @default 0 */
  discount?: number;
  /** @default false */
  proration?: boolean;
  /** Sold once beside the subscription, as a setup fee is. @default false */
  oneOff?: boolean;
  /** The time that it pays for. @default the period that its invoice is made in; a proration has none */
  period?: Period;
}

export function invoiceLine(price: string | Price, options: LineOptions = {}): InvoiceLine {
  const { id, product, unit_amount: unitAmount = PRICE_MINOR } = priceOf(price);
  const { quantity = 1, amount = quantity * unitAmount, discount, proration = false, oneOff = false, period } = options;
  const details = {
    invoice_item: oneOff || proration ? stripeId("ii") : undefined,
    proration,
    proration_details: { credited_items: null },
    subscription: null,
  };
  return {
    id: stripeId("il"),
    object: "line_item",
    amount,
    subtotal: amount,
    description: null,
    discountable: !proration,
    discount_amounts: discount ? [{ amount: discount, discount: stripeId("di") }] : [],
    invoice: null,
    quantity,
    ...(period && { period }),
    pricing: { type: "price_details", price_details: { price: id, product } },
    parent: oneOff
      ? { type: "invoice_item_details", invoice_item_details: details, subscription_item_details: null }
      : { type: "subscription_item_details", invoice_item_details: null, subscription_item_details: details },
  } satisfies Some<Stripe.InvoiceLineItem>;
}

export function detailsOf({ parent }: InvoiceLine): LineDetails | null {
  return parent.subscription_item_details ?? parent.invoice_item_details;
}

export function withDetails(line: InvoiceLine, details: Partial<LineDetails>): InvoiceLine {
  return { ...line, parent: { ...line.parent, [line.parent.type]: { ...detailsOf(line), ...details } } };
}

/** What the buyer is charged for the line. */
export function netOf({ amount, discount_amounts }: InvoiceLine): number {
  return discount_amounts.reduce((rest, discount) => rest - discount.amount, amount);
}
