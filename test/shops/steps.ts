import { StripeAccount } from "./stripe/account.js";
import { creditNote, isOwed, pay, voidInvoice, voidNote } from "./stripe/invoices.js";
import { chargeBack, keptOf, payOut, refund } from "./stripe/payments.js";
import { PRICES } from "./stripe/prices.js";
import { buy } from "./stripe/sales.js";
import { canChange, cancel, change, hasEnded, subscribe, update } from "./stripe/subscriptions.js";

// What buyers and the seller do at Stripe. Every field but `does` may be left out, and a step that has nothing to act on does
// nothing, so a history stays playable however it is cut down.

/** `nth` counts back from the latest, and goes round. */
const chosen = (items, { nth = 0 }) => items.at(-1 - (nth % items.length));
export const withOne = (itemsOf, act) => (world, customer, step) => {
  const items = itemsOf(world.stripe, customer);
  return items.length > 0 ? act(world, chosen(items, step), step) : undefined;
};

const running = (stripe, customer) => stripe.all("subscription", customer).filter((each) => !hasEnded(each));
const owed = (stripe, customer) => stripe.all("invoice", customer).filter(isOwed);
const billed = (stripe, customer) =>
  stripe.all("invoice", customer).filter(({ status, yen }) => yen > 0 && status !== "draft");
const refundable = (stripe, customer) =>
  stripe.all("payment_intent", customer).filter((payment) => keptOf(payment) > 0 && !payment.dispute);
const voidable = (stripe, customer) => owed(stripe, customer).flatMap(({ notes }) => notes);
const paidUp = (stripe, customer) =>
  running(stripe, customer).filter(
    ({ status, latest, hasFailed }) => status !== "trialing" && latest.payment?.status === "succeeded" && !hasFailed,
  );

export const STRIPE_STEPS = {
  buy({ stripe }, customer, { pack = "pack", quantity = 1, namedBy, paidBy = "card", order, gap = 0 }) {
    stripe.tell(`${customer.name} buys ${quantity} × ${pack}`);
    buy(stripe, customer, { price: PRICES[pack], quantity, namedBy, paidBy, order, gap });
  },
  subscribe({ stripe }, customer, { plan = "pro", quantity = 1, hasTrial, isMetered, namedBy, opensIncomplete }) {
    const meter = isMetered && PRICES[plan].months === 1 ? PRICES.usage : undefined;
    stripe.tell(`${customer.name} subscribes to ${plan}${meter ? ", with a meter" : ""}`);
    subscribe(stripe, customer, { price: PRICES[plan], quantity, hasTrial, meter, namedBy, opensIncomplete });
  },
  mark: withOne(paidUp, ({ stripe }, subscription, { status = "paused" }) => update(stripe, subscription, { status })),
  /** A second time takes it back. */
  "end with the period": withOne(running, ({ stripe }, subscription) => {
    update(stripe, subscription, { endsWithPeriod: !subscription.endsWithPeriod });
  }),
  change: withOne(running, ({ stripe }, subscription, step) => {
    const { plan = "pro", quantity = 1, proration = "always_invoice", resetsAnchor } = step;
    if (!canChange(subscription, PRICES[plan], quantity, proration)) return;
    stripe.tell(`${subscription.id} changes to ${quantity} × ${plan}, with ${proration}`);
    change(stripe, subscription, { price: PRICES[plan], quantity, proration, resetsAnchor });
  }),
  cancel: withOne(running, ({ stripe }, subscription, { prorates }) => {
    if (subscription.status !== "incomplete") cancel(stripe, subscription, { prorates });
  }),
  "pay by"({ stripe }, customer, { method = "card" }) {
    stripe.tell(`${customer.name} now pays by ${method}`);
    customer.method = method;
  },
  coupon({ stripe }, customer, { percentOff = 0 }) {
    stripe.tell(`${customer.name} now has ${percentOff}% off`);
    customer.percentOff = percentOff;
  },
  "pay late": withOne(owed, ({ stripe }, invoice) => pay(stripe, invoice)),
  forgive: withOne(owed, ({ stripe }, invoice) => voidInvoice(stripe, invoice)),
  refund: withOne(refundable, ({ stripe }, payment, { share = 1, statuses, gap }) => {
    refund(stripe, payment, Math.ceil(keptOf(payment) * share), { statuses, gap });
  }),
  "charge back": withOne(refundable, ({ stripe }, payment, { share = 1, statuses, gap }) => {
    chargeBack(stripe, payment, Math.ceil(keptOf(payment) * share), { statuses, gap });
  }),
  "pay out": ({ stripe }, customer, { share = 1, forgets }) => payOut(stripe, customer, { share, forgets }),
  "credit note": withOne(billed, ({ stripe }, invoice, { share = 1, line, toCard }) => {
    const charged = invoice.lines.filter(({ yen }) => yen > 0);
    creditNote(stripe, invoice, { share, toCard, line: line === undefined ? line : chosen(charged, { nth: line }) });
  }),
  "void note": withOne(voidable, ({ stripe }, note) => voidNote(stripe, note)),
  /** So that all the seller's cash has bought something. An open invoice holds what the balance paid of it. */
  "use the balance"({ stripe }, customer) {
    for (const invoice of owed(stripe, customer)) voidInvoice(stripe, invoice);
    if (customer.balance === 0) return;
    customer.method = "card";
    const yen = (PRICES.pro.yen * (100 - customer.percentOff)) / 100;
    STRIPE_STEPS.subscribe({ stripe }, customer, { quantity: Math.ceil(customer.balance / (yen || PRICES.pro.yen)) });
  },
};

/** A Stripe account that takes a history's steps as its clock is run. */
export function stripeFor({ shop, steps }, tell) {
  const stripe = new StripeAccount(shop, tell);
  for (const step of steps.filter(({ does }) => does))
    stripe.schedule(stripe.start + step.at, () => STRIPE_STEPS[step.does]({ stripe }, stripe.customer(step.by), step));
  return stripe;
}
