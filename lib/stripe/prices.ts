import { type CallStripe, StripeUnavailableError } from "./client.js";

/** Neither ever changes. */
export interface PriceFacts {
  readonly recurring: boolean;
  readonly product: string;
}

const MAX_REMEMBERED = 1000;
const remembered = new WeakMap<CallStripe, Map<string, PriceFacts | undefined>>();

/** Nothing if Stripe does not say, as for a key that lacks Prices: Read. Asks once for each key, outages aside. */
export async function priceIfReadable(call: CallStripe, id: string): Promise<PriceFacts | undefined> {
  const known = remembered.get(call) ?? new Map<string, PriceFacts | undefined>();
  remembered.set(call, known);
  if (known.has(id)) return known.get(id);
  if (known.size >= MAX_REMEMBERED) known.clear();
  try {
    const { type, product } = await call(`read the price ${id}`, (stripe) => stripe.prices.retrieve(id));
    known.set(id, { recurring: type === "recurring", product: product as string });
  } catch (error) {
    if (error instanceof StripeUnavailableError) return undefined;
    known.set(id, undefined);
  }
  return known.get(id);
}
