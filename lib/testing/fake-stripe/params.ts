import { type Interval, price } from "../stripe-prices.js";
import { type Cart, priceIn, Refusal, type Store } from "./store.js";

// Stripe's parameters, as a form encodes them.

export function wholeNumber(params: URLSearchParams, name: string, absent?: number): number {
  const text = params.get(name);
  if (!text && absent !== undefined) return absent;
  if (!/^[1-9]\d{0,7}$/.test(`${text}`)) throw new Refusal(400, `${name} must be a whole number above zero.`);
  return Number(text);
}

export function metadataAt(params: URLSearchParams, field: string): Record<string, string> {
  const inField = [...params].filter(([name]) => name.startsWith(`${field}[`));
  return Object.fromEntries(inField.map(([name, value]) => [name.slice(field.length + 1, -1), value]));
}

/** A cart is in its own `currency`, or else in that of its first line. Every line must be sold in it. */
export function cartIn(store: Store, params: URLSearchParams): Cart {
  const names = new Set([...params.keys()].flatMap((name) => /^line_items\[\d+\](?=\[price)/.exec(name) ?? []));
  if (names.size === 0) throw new Refusal(400, "The fake Stripe needs line_items with a `price` or `price_data`.");
  let currency = params.get("currency")?.toLowerCase();
  const lines = [...names].map((line) => {
    const [id, data] = [params.get(`${line}[price]`), `${line}[price_data]`];
    const listed = id === null ? undefined : priceIn(store, id);
    const inline = params.get(`${data}[currency]`)?.toLowerCase() ?? "usd";
    const [first = inline, ...others] = Object.keys(listed?.currency_options ?? {});
    currency ??= first;
    if (![first, ...others].includes(currency)) throw new Refusal(400, `Not every line is sold in ${currency}.`);
    const name = params.get(`${data}[product_data][name]`) ?? "price_inline";
    const interval = params.get(`${data}[recurring][interval]`) as Interval | null;
    const sold = listed ?? price(name, { interval, amount: wholeNumber(params, `${data}[unit_amount]`) });
    return [sold, wholeNumber(params, `${line}[quantity]`, 1)] as const;
  });
  const trialDays = wholeNumber(params, "subscription_data[trial_period_days]", 0);
  return { params, lines, currency: `${currency}`, trialDays };
}
