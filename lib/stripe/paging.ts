import type Stripe from "stripe";
import { fault } from "../aws/telemetry.js";
import { type CallStripe, StripeUnavailableError } from "./client.js";

export const PAGE_SIZE = 100;
export const MAX_LIST_ITEMS = 2500;

export type Lister<Item> = (stripe: Stripe, page: Stripe.PaginationParams) => Promise<Stripe.ApiList<Item>>;

/** Pages by hand and not by the SDK, so that each request waits its turn. */
export async function* listed<Item extends { readonly id: string }>(
  call: CallStripe,
  what: string,
  list: Lister<Item>,
  maxPages = Infinity,
): AsyncGenerator<Item> {
  for (let pages = 0, after: string | undefined; pages < maxPages; pages++) {
    const page = await call(`list ${what}`, (stripe) => list(stripe, { limit: PAGE_SIZE, starting_after: after }));
    yield* page.data;
    if (!page.has_more) return;
    after = page.data.findLast((item) => typeof item?.id === "string" && item.id !== "")?.id;
    if (after === undefined) throw new StripeUnavailableError(`Could not list ${what}: a page led to no next page.`);
  }
}

export async function listAll<Item extends { readonly id: string }>(
  call: CallStripe,
  what: string,
  list: Lister<Item>,
): Promise<Item[]> {
  const items: Item[] = [];
  for await (const item of listed(call, what, list)) {
    if (items.push(item) > MAX_LIST_ITEMS) {
      throw fault("ListTooLongError", `Could not list ${what}: there are more than ${MAX_LIST_ITEMS}.`);
    }
  }
  return items;
}
