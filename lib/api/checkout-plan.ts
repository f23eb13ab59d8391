import { onlyLinkedCustomer } from "../ledger/links.js";
import { customerParams, type SessionParams } from "../stripe/checkout-sessions.js";
import type { CallStripe } from "../stripe/client.js";
import { type PriceFacts, priceIfReadable } from "../stripe/prices.js";
import type { Mode } from "./checkout-body.js";
import { notOfProduct } from "./checkout-lines.js";
import type { CheckoutRequest, Contents } from "./checkout-request.js";
import { HttpError, invalid } from "./http.js";
import type { Api } from "./route.js";

// What paidonce adds to a request: the mode, if the request leaves it open, and the account's linked customer. Both
// can change between two clicks, so neither makes an open Session "other contents".

/** Each is a call to Stripe the first time. More lines than this count as unread. */
const MAX_PRICES_READ = 5;

export interface Plan extends Contents {
  readonly linkedCustomer?: string;
}

export function paramsOf({ params, linkedCustomer }: Plan): SessionParams {
  return { ...params, ...(linkedCustomer && customerParams(linkedCustomer)) };
}

export function contentsWith({ byMode }: CheckoutRequest, contentsDigest: string | undefined): Contents | undefined {
  return Object.values(byMode).find(
    (each): each is Contents => !(each instanceof HttpError) && each.contentsDigest === contentsDigest,
  );
}

export async function firstPlan({ table }: Api, stripe: CallStripe, request: CheckoutRequest): Promise<Plan> {
  const { byMode, candidatePrices, product, linkable } = request;
  const open = byMode.payment !== undefined && byMode.subscription !== undefined;
  const unproven = byMode.subscription !== undefined && !request.namesProduct;
  const toRead = open || unproven ? candidatePrices.slice(0, MAX_PRICES_READ) : [];
  const [linkedCustomer, ...read] = await Promise.all([
    linkable === undefined ? undefined : onlyLinkedCustomer(table, linkable),
    ...toRead.map((id) => priceIfReadable(stripe, id)),
  ]);
  const prices = candidatePrices.map((_, place) => read[place]);

  const contents = contentsIn(request, open ? modeOf(request, prices) : byMode.payment ? "payment" : "subscription");
  const ofOthers = prices.every((price) => price && !product.products.includes(price.product));
  if (contents.mode === "subscription" && unproven && ofOthers) throw notOfProduct();
  return { ...contents, linkedCustomer };
}

function modeOf({ product }: CheckoutRequest, prices: readonly (PriceFacts | undefined)[]): Mode {
  if (prices.some((price) => price?.recurring)) return "subscription";
  if (prices.every((price) => price !== undefined)) return "payment";
  const { every, trialCredits, expires = {} } = product;
  return every || trialCredits.length > 0 || "periods" in expires ? "subscription" : "payment";
}

function contentsIn({ byMode }: CheckoutRequest, mode: Mode): Contents {
  const contents = byMode[mode];
  if (contents === undefined) throw new RangeError(`The request rules out the mode ${mode}.`);
  if (!(contents instanceof HttpError)) return contents;
  throw invalid(`${contents.message} The mode was taken to be ${mode}; \`session.mode\` can say otherwise.`);
}

/** What to try when Stripe has refused a plan. Nothing if the refusal is the caller's to mend. */
export function planAfter(request: CheckoutRequest, refused: Plan, reason: string): Plan | undefined {
  const other = refused.mode === "payment" ? "subscription" : "payment";
  // A key that cannot read prices learns the mode this way. Stripe gives this refusal no code.
  if (request.byMode[other] && /recurring price/i.test(reason))
    return { ...contentsIn(request, other), linkedCustomer: refused.linkedCustomer };
  // The customer may be deleted, or bound to another currency, or the parameters may not allow for one.
  return refused.linkedCustomer === undefined ? undefined : { ...refused, linkedCustomer: undefined };
}
