import * as v from "valibot";
import { currency, fields, flag, isPlain, name, oneOf, optional, userId, wholeNumber } from "../config/checks.js";
import type { SessionParams } from "../stripe/checkout-sessions.js";

const MAX_QUANTITY = 999_999;

export const anObject = v.custom<SessionParams>(isPlain, "an object");
const switchedOff = (why: string): v.GenericSchema =>
  v.optional(v.object({ enabled: v.optional(v.literal(false, `false: ${why}`)) }, "an object"));

export const checkoutBody = fields({
  orderId: optional(userId),
  account: optional(userId),
  sku: v.nullish(name),
  quantity: v.nullish(wholeNumber(1, MAX_QUANTITY), 1),
  currency: optional(currency),
  interval: optional(oneOf(["day", "week", "month", "year", "once"])),
  saveCard: flag(false),
  session: v.nullish(anObject, {}),
});
export type CheckoutBody = v.InferOutput<typeof checkoutBody>;
export type Order = Omit<CheckoutBody, "session">;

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
export const knownParams = v.object({
  mode: v.optional(v.picklist(["payment", "subscription"], '"payment" or "subscription"')),
  line_items: v.optional(v.array(lineItem, "a list")),
  optional_items: v.optional(v.array(lineItem, "a list")),
  expires_at: v.optional(wholeNumber(1, 1e11)),
  customer: v.optional(v.string("a customer id")),
  customer_account: v.optional(v.string("an account id")),
  customer_email: v.optional(v.string("an e-mail address")),
  payment_method_options: v.optional(v.object({ card: v.optional(anObject) }, "an object")),
  metadata: v.optional(anObject),
  payment_intent_data: v.optional(withMetadata),
  subscription_data: v.optional(withMetadata),
  after_expiration: v.optional(
    v.object({ recovery: switchedOff("a recovery link makes a second payable Session") }, "an object"),
  ),
});
export type Known = v.InferOutput<typeof knownParams>;
export type Mode = NonNullable<Known["mode"]>;
export type Line = v.InferOutput<typeof lineItem>;
