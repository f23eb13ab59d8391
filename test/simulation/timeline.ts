import { TZDate } from "@date-fns/tz";
import { StripeUnavailableError } from "../../lib/stripe/client.js";
import { skuOf } from "../shops/catalog.js";
import { apiOf, sentBy } from "../shops/endpoint.js";
import { stripeFor } from "../shops/steps.js";
import { wireOf } from "../shops/stripe/wire.js";
import { DAY, SECOND } from "./scheduler.js";

const msOf = (seconds) => Math.round(seconds * SECOND);

/** Whether the event says nothing that another does not. */
function isSpare({ event: { type, data }, subject }) {
  if (type === "payment_intent.succeeded") return Boolean(subject.invoice ?? subject.session?.metadata.account_id);
  if (type.startsWith("payment_intent")) return subject.sale !== undefined;
  if (type === "refund.updated") return data.object.status === "failed";
  if (type === "credit_note.created")
    return subject.isBefore && !subject.isVoid && !subject.line && subject.invoice.status === "paid";
  return type.startsWith("charge.refund");
}

/** What really happens at Stripe in a history. Nothing that the product does can change it, so it is known beforehand. */
export class Timeline {
  story = [];

  constructor(history) {
    const { shop, steps } = history;
    const stripe = stripeFor(history, (text) => this.story.push(`${(stripe.time - stripe.start).toFixed(3)} ${text}`));
    const end = stripe.start + (steps.at(-1)?.at ?? 0);
    stripe.runUntil(end);
    Object.assign(this, { history, stripe, end, startMs: msOf(stripe.start) });
    this.events = sentBy(stripe, shop).map((entry) => ({
      event: entry.event,
      atMs: msOf(entry.at),
      spare: isSpare(entry),
      // A later read would not show that a trial which was cancelled had ever run.
      neverThin: entry.event.data.object.status === "trialing",
    }));
    this.lastEventMs = this.events.at(-1)?.atMs ?? this.startMs;
    /** The app's calls that link a customer to an account. */
    this.links = steps.flatMap(({ namedBy, by, at, gap = 0 }) => {
      const { id: customer, account } = stripe.customer(by);
      return namedBy === "link" && !shop.byCustomer ? { customer, account, atMs: msOf(stripe.start + at + gap) } : [];
    });
    const { does, pack = "pack", plan = "pro" } = steps.find((step) => ["buy", "subscribe"].includes(step.does)) ?? {};
    /** The product that the history begins with. */
    this.firstSku = skuOf(does === "buy" ? pack : plan, shop);
  }

  all(kind) {
    return [...this.stripe.objects.values()].filter((each) => each.kind === kind);
  }

  /** When credits are first due to expire, for people to act at. */
  firstExpiryMs() {
    const { shop, terms } = this.history;
    const lines = this.all("invoice").flatMap(({ lines, paidAt }) => lines.map((line) => ({ ...line, paidAt })));
    const times = [...this.all("sale"), ...lines].flatMap(({ price, paidAt, period }) => {
      const { days, periods } = (paidAt && terms[skuOf(price.name, shop)]?.expires) ?? {};
      // An allowance ends at its renewal or after the grace. Steps bring the first, and this aims at the second.
      if (!days) return periods ? msOf(period.end) + DAY : [];
      return new TZDate(msOf(paidAt) + days * DAY, shop.timeZone ?? "UTC").setHours(24, 0, 0, 0);
    });
    return Math.min(...times);
  }

  /** The same history played again: a function that gives Stripe as it stands at the clock's time. */
  replay(clock) {
    const stripe = stripeFor(this.history);
    return () => {
      // Half a millisecond covers the rounding of an event's time.
      stripe.runUntil(Math.min(this.end, (clock.now + 0.5) / SECOND));
      return stripe;
    };
  }

  /** For the model. */
  truth() {
    const isTold = ({ kind, status, invoice }) =>
      kind === "payment_intent" ? !invoice || status === "succeeded" : kind !== "sale" && status !== "draft";
    const sessions = this.all("checkout.session").filter(({ sale }) => sale);
    const paidAtOf = (payment) => [payment.id, payment.charge?.created ?? payment.paidAt];
    return {
      objects: [...this.stripe.objects.values()].filter(isTold).map(wireOf),
      lineItems: Object.fromEntries(sessions.map(({ id, sale }) => [id, [sale]])),
      paidAt: Object.fromEntries([...this.all("payment_intent"), ...sessions].map(paidAtOf)),
      links: Object.fromEntries(this.links.map(({ customer, account }) => [customer, account])),
    };
  }
}

/** A `CallStripe` whose calls wait at the gate. `stripeNow` is a timeline's replay. */
export function gatedStripe({ gate, count, history }, stripeNow) {
  return async (what, call) => {
    try {
      return await gate.pass({ kind: "stripe", label: what }, () => {
        count(`Stripe was asked to ${what.replace(/( of)? \w+_\w+$/, "")}`);
        return call(apiOf(stripeNow(), history.shop));
      });
    } catch (error) {
      throw error.injected ? new StripeUnavailableError(`Could not ${what}.`) : error;
    }
  };
}
