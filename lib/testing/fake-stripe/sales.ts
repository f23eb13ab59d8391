import type { PaymentIntent, Session, StripeObject } from "../stripe-events.js";
import { checkoutSession, stripeId, stripeObject } from "../stripe-events.js";
import { nowSeconds } from "../time.js";
import { cartIn, metadataAt } from "./params.js";
import { fail, newPayment, saveCard, succeed } from "./payments.js";
import { allOf, announce, type Cart, cartOf, objectIn, Refusal, type Store, save } from "./store.js";
import { passPeriods, subscribe } from "./subscriptions.js";

// What becomes of a Checkout Session when its buyer acts or time passes.

const VOUCHER_SECONDS = 3 * 86_400;

export function lineItemsOf({ lines }: Cart): { readonly amount_total: number }[] {
  return lines.map(([price, quantity]) => {
    return { ...stripeObject("item", "li"), price, quantity, amount_total: Number(price.unit_amount) * quantity };
  });
}

export function openSession(store: Store, params: URLSearchParams, fields: Partial<Session> = {}): Session {
  const [id, cart] = [stripeId("cs_test"), cartIn(store, params)];
  store.carts.set(id, cart);
  const session = checkoutSession({
    id,
    url: `${store.url}/checkout/${id}`,
    mode: params.get("mode") ?? "payment",
    status: "open",
    payment_status: "unpaid",
    payment_intent: null,
    amount_total: cart.trialDays > 0 ? 0 : lineItemsOf(cart).reduce((sum, line) => sum + line.amount_total, 0),
    currency: cart.currency,
    customer: params.get("customer"),
    client_reference_id: params.get("client_reference_id"),
    metadata: metadataAt(params, "metadata"),
    success_url: params.get("success_url"),
    ...fields,
  });
  return save(store, session);
}

export function createLink(store: Store, params: URLSearchParams): StripeObject {
  const cart = cartIn(store, params);
  const link = { ...stripeObject("payment_link", "plink"), currency: cart.currency };
  store.carts.set(link.id, cart);
  return save(store, { ...link, metadata: metadataAt(params, "metadata"), url: `${store.url}/link/${link.id}` });
}

/** Each visit makes a Session. Each price of the catalog is a link too, as if made in the Dashboard. */
export function visitLink(store: Store, id: string, query: URLSearchParams): Session {
  const link = store.prices.has(id)
    ? createLink(store, new URLSearchParams({ "line_items[0][price]": id }))
    : objectIn(store, "payment_link", id);
  const { params, lines } = cartOf(store, link);
  return openSession(store, params, {
    payment_link: link.id,
    mode: lines.some(([price]) => price.recurring) ? "subscription" : "payment",
    client_reference_id: query.get("client_reference_id"),
    success_url: params.get("after_completion[redirect][url]"),
  });
}

/** The Session's one PaymentIntent, which its first attempt makes. */
function paymentOf(store: Store, session: Session): PaymentIntent {
  if (session.payment_intent) return objectIn(store, "payment_intent", session.payment_intent);
  const { params } = cartOf(store, session);
  const customer = session.customer ?? (params.get("customer_creation") === "always" ? stripeId("cus") : null);
  const metadata = metadataAt(params, "payment_intent_data[metadata]");
  return newPayment({ amount: session.amount_total, currency: session.currency, customer, metadata });
}

function complete(store: Store, session: Session, fields: Partial<Session>): void {
  const paid = { status: "complete", payment_status: "paid", url: null };
  announce(store, "checkout.session.completed", { ...session, ...paid, ...fields });
}

export function payByCard(store: Store, session: Session): void {
  complete(store, session, session.mode === "subscription" ? subscribe(store, session) : payOnce(store, session));
}

function payOnce(store: Store, session: Session): Partial<Session> {
  const { id, customer } = succeed(store, paymentOf(store, session));
  const names = [...cartOf(store, session).params.keys()];
  if (customer && names.some((name) => name.endsWith("[setup_future_usage]"))) saveCard(store, customer);
  return { customer, payment_intent: id };
}

/** The Session stays open. A subscription is made only once its payment succeeds. */
export function declineCard(store: Store, session: Session): void {
  if (session.mode === "payment")
    save(store, { ...session, payment_intent: fail(store, paymentOf(store, session)).id });
}

export function takesKonbini({ mode, currency }: Session): boolean {
  return mode === "payment" && currency === "jpy";
}

export function issueVoucher(store: Store, session: Session): void {
  if (!takesKonbini(session)) throw new Refusal(400, "Konbini is for a one-off payment in yen.");
  const expires_at = nowSeconds() + VOUCHER_SECONDS;
  const konbini_display_details = { hosted_voucher_url: `${store.url}/voucher/${session.id}`, expires_at };
  const next_action = { type: "konbini_display_details", konbini_display_details };
  const waiting = { status: "requires_action", payment_method_types: ["konbini"], last_payment_error: null };
  const { id, customer } = save(store, { ...paymentOf(store, session), ...waiting, next_action });
  complete(store, session, { customer, payment_intent: id, payment_status: "unpaid", voucher: expires_at });
}

export function endVoucher(store: Store, { voucher, ...session }: Session, isPaid: boolean): void {
  if (!voucher) return;
  const payment = paymentOf(store, session as Session);
  if (isPaid) succeed(store, payment);
  else fail(store, payment, "payment_intent_payment_attempt_expired");
  const ended = { ...(session as Session), payment_status: isPaid ? "paid" : "unpaid" };
  announce(store, `checkout.session.async_payment_${isPaid ? "succeeded" : "failed"}`, ended);
}

export function expireSession(store: Store, session: Session): Session {
  if (session.status !== "open")
    throw new Refusal(400, `Only an open Session can be expired, and this one is ${session.status}.`);
  return announce(store, "checkout.session.expired", { ...session, status: "expired", url: null });
}

export function passTime(store: Store): void {
  for (const session of allOf<Session>(store, "checkout.session")) {
    if (session.status === "open" && Number(session.expires_at) <= nowSeconds()) expireSession(store, session);
    if (Number(session.voucher) <= nowSeconds()) endVoucher(store, session, false);
  }
  passPeriods(store);
}
