import * as v from "valibot";
import { digest } from "../aws/keys.js";
import { compareText } from "../billing/merge.js";
import { fields, name, userId, wholeNumber } from "../config/checks.js";
import { MAX_AMOUNT } from "../config/limits.js";
import type { CatalogEntry, Settings } from "../config/types.js";
import { ATTEMPT_MARKER, type SessionParams } from "../stripe/checkout-sessions.js";
import { HttpError, invalid } from "./http.js";
import { type Call, checked, jsonBody } from "./route.js";

const MAX_QUANTITY = 999_999;
/** Form encoding repeats a value's whole path, so these two bound the size of the request to Stripe. */
const MAX_SESSION_VALUES = 5000;
/** No brackets: Stripe would read `metadata[sku]` as a nested field that nothing here has checked. */
const PARAMETER_NAME = /^[^[\]\p{Surrogate}]{1,64}$/u;

/** A request for a checkout, as parameters for Stripe. Equal digests mean parameters that are equal byte for byte. */
export interface CheckoutRequest {
  readonly orderId: string;
  readonly params: SessionParams;
  readonly contentsDigest: string;
  readonly sessionExpiresAtSeconds?: number;
}

const isObject = (value: unknown): boolean => typeof value === "object" && value !== null && !Array.isArray(value);
const anObject = v.custom<SessionParams>(isObject, "an object");
const switchedOff = (why: string): v.GenericSchema =>
  v.optional(v.object({ enabled: v.optional(v.literal(false, `false: ${why}`)) }, "an object"));

const checkoutBody = fields({
  orderId: userId,
  account: v.nullish(userId),
  sku: name,
  quantity: v.nullish(wholeNumber(1, MAX_QUANTITY), 1),
  session: v.nullish(anObject, {}),
});
type Order = Omit<v.InferOutput<typeof checkoutBody>, "session">;

const withMetadata = v.object({ metadata: v.optional(anObject) }, "an object");
const lineItem = v.object(
  {
    price: v.optional(v.string("a price id")),
    price_data: v.optional(anObject),
    quantity: v.optional(wholeNumber(0, MAX_QUANTITY)),
    adjustable_quantity: v.optional(anObject),
  },
  "an object",
);
/** The parameters that bear on the guarantee. The rest are Stripe's to judge. */
const knownParams = v.object({
  mode: v.optional(v.picklist(["payment", "subscription"], '"payment" or "subscription"')),
  line_items: v.optional(v.array(lineItem, "a list")),
  optional_items: v.optional(v.array(lineItem, "a list")),
  expires_at: v.optional(wholeNumber(1, 1e11)),
  customer: v.optional(v.string("a customer id")),
  metadata: v.optional(anObject),
  payment_intent_data: v.optional(withMetadata),
  subscription_data: v.optional(withMetadata),
  after_expiration: v.optional(
    v.object({ recovery: switchedOff("a recovery link makes a second payable Session") }, "an object"),
  ),
});
type Known = v.InferOutput<typeof knownParams>;
type Mode = NonNullable<Known["mode"]>;

export function checkoutRequest(settings: Settings, call: Call): CheckoutRequest {
  const { session: given, ...order } = jsonBody(call, checkoutBody);
  const { expires_at, ...session } = canonical(given);
  const known = checked(
    v.object({ session: knownParams }),
    { session: { ...session, expires_at } },
    "the body",
  ).session;
  const product = productOf(settings, order);
  const recurs = known.subscription_data || known.line_items?.some(({ price_data }) => price_data?.recurring);
  const mode = known.mode ?? (recurs ? "subscription" : "payment");
  if (known.line_items) checkLines(settings, known.line_items, order, mode);
  if (mode === "payment" && known.optional_items?.some(({ price = "" }) => settings.catalog.byPrice.has(price)))
    throw invalid("session.optional_items: one has a price of the catalog, and a sale grants only its `sku`.");

  const owner = ownerOf(settings, order, known, mode);
  const keys = settings.metadataKeys;
  const ours = {
    [keys.order]: order.orderId,
    [keys.account]: owner.account,
    [keys.sku]: product.sku,
    [keys.quantity]: `${order.quantity}`,
    [ATTEMPT_MARKER]: undefined,
  };
  const data = mode === "payment" ? "payment_intent_data" : "subscription_data";
  const params = canonical({
    ...session,
    ...owner.params,
    mode,
    line_items: session.line_items ?? [{ price: onlyPrice(product), quantity: order.quantity }],
    metadata: merged("session.metadata", known.metadata, ours),
    [data]: { ...(session[data] as object), metadata: merged(`session.${data}.metadata`, known[data]?.metadata, ours) },
  });
  const contentsDigest = digest(JSON.stringify(params));
  return { orderId: order.orderId, params, contentsDigest, sessionExpiresAtSeconds: known.expires_at };
}

/** Sorts the fields and drops the null ones, so that equal contents are equal text whichever language wrote them. */
function canonical(params: SessionParams): SessionParams {
  let values = 0;
  const copy = (value: unknown): unknown => {
    if (++values > MAX_SESSION_VALUES) throw invalid(`session: has over ${MAX_SESSION_VALUES} values.`);
    if (typeof value === "string" && /\p{Surrogate}/u.test(value)) throw invalid("session: has half a character.");
    if (Array.isArray(value)) return value.map(copy);
    if (!isObject(value)) return value;
    const entries = Object.entries(value as object).filter(([, each]) => each !== null && each !== undefined);
    if (!entries.every(([key]) => PARAMETER_NAME.test(key))) {
      throw invalid("session: a field's name has 1 to 64 characters and no brackets. Write nested fields as objects.");
    }
    return Object.fromEntries(entries.sort(([a], [b]) => compareText(a, b)).map(([key, each]) => [key, copy(each)]));
  };
  return copy(params) as SessionParams;
}

function productOf({ catalog }: Settings, { sku, quantity }: Order): CatalogEntry {
  const product = catalog.bySku.get(sku);
  if (!product) throw new HttpError(400, "unknown_sku", `The catalog has no product ${JSON.stringify(sku)}.`);
  if (product.credits.some(({ amount }) => amount * quantity > MAX_AMOUNT))
    throw invalid(`quantity: ${quantity} of this product would grant more than ${MAX_AMOUNT} credits.`);
  return product;
}

function onlyPrice({ prices }: CatalogEntry): string {
  const [price, ...others] = new Set(prices);
  if (price !== undefined && others.length === 0) return price;
  throw invalid(
    `session.line_items: needed, since the product has ${prices.length} prices in the catalog and not one.`,
  );
}

/** Refuses lines that would charge for one thing while the ledger grants another. */
function checkLines({ catalog }: Settings, lines: NonNullable<Known["line_items"]>, order: Order, mode: Mode): void {
  const inCatalog = lines.filter(({ price = "" }) => catalog.byPrice.has(price));
  const ofProduct = inCatalog.filter(({ price = "" }) => catalog.byPrice.get(price)?.sku === order.sku);
  if (mode === "subscription") {
    if (ofProduct.length > 0) return;
    throw invalid("session.line_items: none has a price of this product, and a subscription grants by its prices.");
  }
  if (inCatalog.length > ofProduct.length)
    throw invalid("session.line_items: one has the price of another product, and a sale grants only its `sku`.");
  const charged = ofProduct.reduce((sum, { quantity = 0 }) => sum + quantity, 0);
  if (ofProduct.length > 0 && charged !== order.quantity)
    throw invalid(`session.line_items: they charge for ${charged} of the product, and quantity is ${order.quantity}.`);
  const granting = ofProduct.length > 0 ? ofProduct : lines;
  if (granting.some(({ adjustable_quantity }) => adjustable_quantity?.enabled))
    throw invalid("session.line_items: with adjustable_quantity the buyer could pay for fewer than `quantity` grants.");
}

function ownerOf(
  { accounts }: Settings,
  { account }: Order,
  { customer }: Known,
  mode: Mode,
): { readonly account?: string; readonly params?: SessionParams } {
  if (accounts === "reference") return { account: checked(userId, account, "account") };
  const id = account ?? customer;
  if (customer !== undefined && customer !== id)
    throw invalid('session.customer: differs from account, and with `accounts: "customer"` they are one thing.');
  if (id !== undefined) return { account: id, params: { customer: id } };
  // A guest's payment would be nobody's. A subscription always gets a customer.
  return mode === "payment" ? { params: { customer_creation: "always" } } : {};
}

function merged(field: string, theirs: SessionParams = {}, ours: Record<string, string | undefined>): SessionParams {
  for (const [key, value] of Object.entries(ours)) {
    const other = Object.hasOwn(theirs, key) ? theirs[key] : value;
    if ((typeof other === "number" ? `${other}` : other) !== value)
      throw invalid(`${field}.${key}: conflicts with what paidonce sets from the order. Leave it out.`);
  }
  return { ...theirs, ...ours };
}
