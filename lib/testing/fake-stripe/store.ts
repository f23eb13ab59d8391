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

/** What the fake holds, in memory. */
export interface Store {
  readonly prices: ReadonlyMap<string, Price>;
  /** Oldest first. */
  readonly objects: Map<string, StripeObject>;
  /** The parameters that each Checkout Session was made with. */
  readonly requests: Map<string, URLSearchParams>;
  /** Events that are still to be delivered. */
  readonly unsent: TestEvent[];
}

/** A catalog has only the ids of its prices, so their intervals are guessed. */
export function emptyStore({ byPrice }: Catalog): Store {
  const prices = [...byPrice].map(([id, { entitlements, every, expires, trialCredits }]): [string, Price] => {
    const recurs = entitlements.length > 0 || every || trialCredits.length > 0 || (expires && "periods" in expires);
    return [id, price(id, { interval: /year|annual/i.test(id) ? "year" : recurs ? "month" : null })];
  });
  return { prices: new Map(prices), objects: new Map(), requests: new Map(), unsent: [] };
}

export function priceIn(store: Store, id: string): Price {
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
export function announce<Saved extends StripeObject>(
  store: Store,
  type: string,
  object: Saved,
  before?: object,
): Saved {
  store.unsent.push(stripeEvent(type, object, { previous_attributes: before }));
  return save(store, object);
}
