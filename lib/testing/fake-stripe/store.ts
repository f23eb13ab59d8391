import type { Catalog } from "../../config/types.js";
import type { TestEvent } from "../deployment.js";
import { type StripeObject, stripeEvent } from "../stripe-events.js";
import { type Price, price } from "../stripe-prices.js";

/** A request that the fake turns down, as Stripe would or because it does not know it. */
export class Refusal extends Error {
  readonly status: number;
  readonly type: string;

  constructor(status: number, message: string, type = "invalid_request_error") {
    super(message);
    this.status = status;
    this.type = type;
  }
}

export interface Cart {
  readonly params: URLSearchParams;
  readonly lines: readonly (readonly [Price, quantity: number])[];
  readonly currency: string;
  readonly trialDays: number;
}

type ListedPrice = Price & { readonly currency_options: object };

/** What the fake holds, in memory. */
export interface Store {
  readonly url: string;
  readonly prices: ReadonlyMap<string, ListedPrice>;
  /** Oldest first. */
  readonly objects: Map<string, StripeObject>;
  /** What each Checkout Session and Payment Link was made with. */
  readonly carts: Map<string, Cart>;
  /** Events that are still to be delivered. */
  readonly unsent: TestEvent[];
}

const CURRENCIES = ["usd", "eur", "gbp", "jpy", "cad", "aud"];

function currencyIn(id: string): string | undefined {
  const words = id.toLowerCase().split(/[^a-z]/);
  return CURRENCIES.find((currency) => words.includes(currency));
}

/** A catalog has only the ids of its prices, so their intervals and currencies are guessed. */
export function emptyStore({ byPrice }: Catalog, url: string): Store {
  const prices = [...byPrice].map(([id, product]) => {
    const { entitlements, every, expires, trialCredits, trialDays } = product;
    const isTimed = every || trialDays || trialCredits.length > 0 || (expires && "periods" in expires);
    const recurs = isTimed || (entitlements.length > 0 && !product.accessDays);
    const guessed = price(id, { interval: /year|annual/i.test(id) ? "year" : recurs ? "month" : null });
    const currencies = product.prices.some(currencyIn) ? [currencyIn(id) ?? "usd"] : CURRENCIES;
    const currency_options = Object.fromEntries(currencies.map((each) => [each, { unit_amount: guessed.unit_amount }]));
    return [id, { ...guessed, active: true, currency: currencies[0], currency_options }] as const;
  });
  return { url, prices: new Map(prices), objects: new Map(), carts: new Map(), unsent: [] };
}

export const cartOf = (store: Store, { id }: StripeObject): Cart => store.carts.get(id) as Cart;

export function priceIn(store: Store, id: string): ListedPrice {
  const found = store.prices.get(id);
  if (!found) throw new Refusal(400, `No such price: '${id}'. The fake Stripe knows the catalog's \`prices\`.`);
  return found;
}

export function objectIn<Found extends StripeObject>(store: Store, kind: string, id: string): Found {
  const found = store.objects.get(id);
  if (found?.object !== kind) throw new Refusal(404, `No such ${kind}: '${id}'`);
  return found as Found;
}

export function allOf<Found extends StripeObject>(store: Store, kind: string): Found[] {
  return [...store.objects.values()].filter(({ object }) => object === kind) as Found[];
}

export function save<Saved extends StripeObject>(store: Store, object: Saved): Saved {
  store.objects.set(object.id, object);
  return object;
}

/** Saves the object, and queues the event that tells of it. */
export function announce<Told extends StripeObject>(store: Store, type: string, object: Told, before?: object): Told {
  store.unsent.push(stripeEvent(type, object, { previous_attributes: before }));
  return save(store, object);
}
