import * as v from "valibot";
import { digest } from "../aws/keys.js";
import { compareText } from "../billing/merge.js";
import { checked, isPlain, userId } from "../config/checks.js";
import { MAX_AMOUNT } from "../config/limits.js";
import { invalid, RequestError } from "../config/request-error.js";
import type { CatalogEntry, Settings } from "../config/types.js";
import { ATTEMPT_MARKER, customerParams, type SessionParams } from "../stripe/checkout-sessions.js";
import { type CheckoutBody, type Known, knownParams, type Line, type Mode, type Order } from "./checkout-body.js";
import { candidatePrices, checkLines, defaultLine, entryOf } from "./checkout-lines.js";

/** Form encoding repeats a value's whole path, so these two bound the size of the request to Stripe. */
const MAX_SESSION_VALUES = 5000;
/** No brackets: Stripe would read `metadata[sku]` as a nested field that nothing here has checked. */
const PARAMETER_NAME = /^[^[\]\p{Surrogate}]{1,64}$/u;

/** With one of these, the app has said who pays. Stripe refuses a customer beside the last two. */
const PAYER_PARAMETERS = ["customer", "customer_account", "customer_email", "customer_creation"];

/** Parameters for Stripe. Equal digests mean parameters that are equal byte for byte. */
export interface Contents {
  readonly mode: Mode;
  readonly params: SessionParams;
  readonly contentsDigest: string;
}

export interface CheckoutRequest {
  readonly orderId?: string;
  readonly account?: string;
  /** Absent for a plain order. */
  readonly product?: CatalogEntry;
  /** For each mode that the request leaves possible: its contents, or why it cannot be sold that way. */
  readonly byMode: Partial<Record<Mode, Contents | RequestError>>;
  /** The lines' prices that are, or may be, the product's. */
  readonly candidatePrices: readonly string[];
  /** The catalog alone shows that a line is the product's, or there is no product to show. */
  readonly namesProduct: boolean;
  /** The account, if its linked customer may be added. */
  readonly linkable?: string;
  readonly sessionExpiresAtSeconds?: number;
}

interface Asked {
  readonly order: Order;
  readonly product?: CatalogEntry;
  readonly session: SessionParams;
  readonly known: Known;
  readonly lines: readonly Line[];
}

export function checkoutRequest(settings: Settings, { session: given, ...order }: CheckoutBody): CheckoutRequest {
  const { expires_at, ...session } = canonical(given);
  const labelled = { session: { ...session, expires_at } };
  const { session: known } = checked(v.object({ session: knownParams }), labelled, "the body");
  const product = productOf(settings, order);
  const account =
    order.account ?? (settings.accounts === "customer" ? (known.customer ?? known.customer_account) : undefined);
  if (order.orderId === undefined && !(product && account))
    throw invalid("orderId: needed, unless the checkout has both an account and a sku.");
  if (known.line_items && order.interval)
    throw invalid("interval: this chooses a price, and session.line_items has done so already.");
  const lines = known.line_items ?? [defaultLine(product, order)];
  const candidates = candidatePrices(settings.catalog, product, lines);

  const byMode: CheckoutRequest["byMode"] = {};
  for (const mode of possibleModes(known, candidates)) {
    try {
      byMode[mode] = contentsOf(settings, { order, product, session, known, lines }, mode);
    } catch (error) {
      if (!(error instanceof RequestError)) throw error;
      byMode[mode] = error;
    }
  }
  const [first, ...others] = Object.values(byMode);
  if ([first, ...others].every((each) => each instanceof RequestError)) throw first;

  const namesPayer = settings.accounts === "customer" || PAYER_PARAMETERS.some((field) => field in session);
  return {
    orderId: order.orderId,
    account,
    product,
    byMode,
    candidatePrices: candidates,
    namesProduct: !product || lines.some((line) => entryOf(settings.catalog, line) === product),
    linkable: namesPayer ? undefined : (order.account ?? undefined),
    sessionExpiresAtSeconds: known.expires_at,
  };
}

function possibleModes(known: Known, candidates: readonly string[]): Mode[] {
  if (known.mode) return [known.mode];
  if (known.subscription_data || known.line_items?.some(({ price_data }) => price_data?.recurring))
    return ["subscription"];
  return known.payment_intent_data || candidates.length === 0 ? ["payment"] : ["payment", "subscription"];
}

/** Stored digests are of what this returns. Change a byte of it, and an order's open Session has "other contents". */
function contentsOf(settings: Settings, { order, product, session, known, lines }: Asked, mode: Mode): Contents {
  const { catalog, metadataKeys: keys } = settings;
  checkLines(catalog, product, lines, order, mode);
  if (mode === "payment" && known.optional_items?.some((line) => entryOf(catalog, line)))
    throw invalid("session.optional_items: one has a price of the catalog, and a sale grants only its `sku`.");

  const owner = ownerOf(settings, order, known, mode);
  const ours = {
    [keys.order]: order.orderId,
    [keys.account]: owner.account,
    [keys.sku]: product?.sku,
    [keys.quantity]: product && `${order.quantity}`,
    [ATTEMPT_MARKER]: undefined,
  };
  const data = mode === "payment" ? "payment_intent_data" : "subscription_data";
  // For cards alone: asked of the whole payment, it would hide the methods that cannot be saved, such as konbini.
  const card = { ...known.payment_method_options?.card, setup_future_usage: "off_session" };
  const saving = { payment_method_options: { ...(session.payment_method_options as object), card } };
  const params = canonical({
    ...session,
    ...(order.saveCard && mode === "payment" && saving),
    ...owner.params,
    mode,
    line_items: session.line_items ?? lines,
    metadata: merged("session.metadata", known.metadata, ours),
    [data]: { ...(session[data] as object), metadata: merged(`session.${data}.metadata`, known[data]?.metadata, ours) },
  });
  return { mode, params, contentsDigest: digest(JSON.stringify(params)) };
}

/** Sorts the fields and drops the null ones, so that equal contents are equal text whichever language wrote them. */
function canonical(params: SessionParams): SessionParams {
  let values = 0;
  const copy = (value: unknown): unknown => {
    if (++values > MAX_SESSION_VALUES) throw invalid(`session: has over ${MAX_SESSION_VALUES} values.`);
    if (typeof value === "string" && /\p{Surrogate}/u.test(value)) throw invalid("session: has half a character.");
    if (Array.isArray(value)) return value.map(copy);
    if (!isPlain(value)) return value;
    const entries = Object.entries(value).filter(([, each]) => each !== null && each !== undefined);
    if (!entries.every(([key]) => PARAMETER_NAME.test(key))) {
      throw invalid("session: a field's name has 1 to 64 characters and no brackets. Write nested fields as objects.");
    }
    return Object.fromEntries(entries.sort(([a], [b]) => compareText(a, b)).map(([key, each]) => [key, copy(each)]));
  };
  return copy(params) as SessionParams;
}

function productOf({ catalog, plainOrders }: Settings, { sku, quantity }: Order): CatalogEntry | undefined {
  if (!sku && plainOrders) return undefined;
  if (!sku) throw invalid("sku: needed, unless the configuration has `plainOrders`.");
  const product = catalog.bySku.get(sku);
  if (!product) throw new RequestError("unknown_sku", `The catalog has no product ${JSON.stringify(sku)}.`);
  if (product.credits.some(({ amount }) => amount * quantity > MAX_AMOUNT))
    throw invalid(`quantity: ${quantity} of this product would grant more than ${MAX_AMOUNT} credits.`);
  return product;
}

function ownerOf(
  { accounts }: Settings,
  { account, sku }: Order,
  known: Known,
  mode: Mode,
): { readonly account?: string; readonly params?: SessionParams } {
  if (!sku && !account && mode === "payment") return {};
  if (accounts === "reference") return { account: checked(userId, account, "account") };
  const id = account ?? known.customer ?? known.customer_account;
  for (const field of ["customer", "customer_account"] as const) {
    if ((known[field] ?? id) !== id)
      throw invalid(`session.${field}: differs from account, and with \`accounts: "customer"\` they are one thing.`);
  }
  if (id !== undefined) return { account: id, params: customerParams(id) };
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
