import { cached } from "../aws/cached.js";
import { type CallStripe, StripeUnavailableError } from "./client.js";

const MAX_REMEMBERED = 1000;
/** A price can be archived, and a key can gain the permission. */
const REMEMBERED_MS = 60_000;
const remembered = new WeakMap<CallStripe, Map<string, () => Promise<PriceFacts | Error>>>();

export interface PriceFacts {
  readonly id: string;
  readonly active: boolean;
  readonly recurring: boolean;
  readonly product: string;
  /** Such as `month`, `3 month` or `once`. */
  readonly interval: string;
  readonly currency: string;
  /** Of one unit, by each currency that it is sold in. Null if the price is tiered, or is the buyer's choice. */
  readonly amountsMinor: Map<string, number | null>;
}

async function retrievePrice(call: CallStripe, id: string): Promise<PriceFacts> {
  const expand = ["currency_options"];
  const price = await call(`read the price ${id}`, (stripe) => stripe.prices.retrieve(id, { expand }));
  const { interval = "once", interval_count: count = 1 } = price.recurring ?? {};
  const options = Object.entries({ ...price.currency_options, [price.currency]: price });
  return {
    id,
    active: price.active !== false,
    recurring: price.type === "recurring",
    product: price.product as string,
    interval: count === 1 ? interval : `${count} ${interval}`,
    currency: price.currency,
    amountsMinor: new Map(options.map(([currency, { unit_amount }]) => [currency, unit_amount])),
  };
}

/** A refusal is remembered too, and an outage is not. */
export async function readPrice(call: CallStripe, id: string): Promise<PriceFacts> {
  const known = remembered.get(call) ?? new Map<string, () => Promise<PriceFacts | Error>>();
  if (known.size >= MAX_REMEMBERED) known.clear();
  const load = (): Promise<PriceFacts | Error> =>
    retrievePrice(call, id).catch((error: Error) =>
      error instanceof StripeUnavailableError ? Promise.reject(error) : error,
    );
  const read = known.get(id) ?? cached(load, () => REMEMBERED_MS);
  remembered.set(call, known.set(id, read));
  const price = await read();
  if (price instanceof Error) throw price;
  return price;
}

/** Nothing if Stripe does not say, as for a key that lacks Prices: Read. */
export function priceIfReadable(call: CallStripe, id: string): Promise<PriceFacts | undefined> {
  return readPrice(call, id).catch(() => undefined);
}
