import type { Charge, Session } from "../stripe-events.js";
import type { Subscription } from "../stripe-subscriptions.js";
import { cardOf, declineSavedCards, refundPayment } from "./payments.js";
import { declineCard, endVoucher, issueVoucher, payByCard, takesKonbini, visitLink } from "./sales.js";
import { allOf, cartOf, objectIn, priceIn, Refusal, type Store } from "./store.js";
import { cancelAtPeriodEnd, replaceCard, resume, runningSubscriptions, switchPlan } from "./subscriptions.js";

type Form = URLSearchParams | undefined;
export type Page = { readonly html: string } | { readonly redirect: string };

const escaped = (text: unknown): string => `${text}`.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

function page(title: string, body: string): Page {
  const head = `<!doctype html><html lang="en"><title>${title}</title>`;
  return { html: `${head}<h1>${title}</h1><p>This is paidonce's fake Stripe. No money moves.</p>${body}</html>` };
}

function button(label: string, name: string, value = "yes"): string {
  return `<button name="${name}" value="${escaped(value)}">${escaped(label)}</button>`;
}

const formOf = (...parts: readonly unknown[]): string =>
  `<form method="post">${parts.filter(Boolean).join(" ")}</form>`;

/** `form` is what the buyer has sent, if they pressed a button. */
export function buyerPage(store: Store, path: string, query: URLSearchParams, form: Form): Page {
  const [, place, id = ""] = path.split("/");
  if (place === "") return dashboard(store, form);
  if (place === "checkout") return checkout(store, objectIn(store, "checkout.session", id), form);
  if (place === "voucher") return voucher(store, objectIn(store, "checkout.session", id), form);
  if (place === "link") return { redirect: `${visitLink(store, decodeURIComponent(id), query).url}` };
  if (place === "portal") return portal(store, id, form);
  throw new Refusal(404, "This is paidonce's fake Stripe. Open the `url` of a Checkout Session or a portal session.");
}

function dashboard(store: Store, form: Form): Page {
  if (form) return refundPayment(store, form) && { redirect: store.url };
  const payments = allOf<Charge>(store, "charge").map(({ id, amount, amount_refunded: back, ...paid }) => {
    const refund = `<input name="amount" aria-label="Amount" value="${amount - back}"> ${button("Refund", "charge", id)}`;
    return formOf(
      `${paid.payment_intent}: ${amount} ${escaped(paid.currency)}, ${back} refunded`,
      back < amount && refund,
    );
  });
  const links = [...store.prices.keys()].map(
    (id) => `<p><a href="/link/${escaped(encodeURIComponent(id))}">${escaped(id)}</a></p>`,
  );
  return page("Dashboard", `<h2>Payments</h2>${payments.reverse().join("")}<h2>Payment Links</h2>${links.join("")}`);
}

function afterCheckout({ id, success_url: url }: Session): Page {
  return url ? { redirect: `${url}`.replaceAll("{CHECKOUT_SESSION_ID}", id) } : page("Thank you", "");
}

/** A Session that is complete already stays as it is, so a second click pays nothing. */
function checkout(store: Store, session: Session, form: Form): Page {
  if (session.status === "expired") return page("Expired", "<p>This Session can no longer be paid.</p>");
  if (session.status !== "open") return afterCheckout(session);
  if (form?.has("decline")) declineCard(store, session);
  else if (form?.has("konbini")) {
    issueVoucher(store, session);
    return { redirect: `${store.url}/voucher/${session.id}` };
  } else if (form) {
    payByCard(store, session);
    return afterCheckout(session);
  }
  const lines = cartOf(store, session).lines.map(([{ id }, count]) => `<p>${count} × ${escaped(id)}</p>`);
  const buttons = formOf(
    `<button>${session.amount_total === 0 ? "Start trial" : "Pay"}</button>`,
    button("Use a card that is declined", "decline"),
    takesKonbini(session) && button("Get a konbini voucher", "konbini"),
  );
  const total = `<p>${session.amount_total} ${escaped(session.currency)}, in minor units</p>`;
  return page("Checkout", lines.join("") + total + (form ? "<p>The card was declined.</p>" : "") + buttons);
}

function voucher(store: Store, session: Session, form: Form): Page {
  if (form) endVoucher(store, session, !form.has("expire"));
  if (form || !session.voucher) return afterCheckout(session);
  return page("Konbini voucher", formOf(button("Pay at the store", "pay"), button("Let it run out", "expire")));
}

function portal(store: Store, id: string, form: Form): Page {
  const session = objectIn(store, "billing_portal.session", id);
  const [customer, back] = [`${session.customer}`, session.return_url];
  const running = runningSubscriptions(store).filter((each) => each.customer === customer);
  if (!form) {
    const plans = running.map((each) => planForm(store, each)).join("") || "<p>No subscription is running.</p>";
    const works = cardOf(store, customer)?.declines === false;
    const card = formOf(works ? button("Make the card fail", "decline") : button("Add a card that works", "card"));
    return page("Customer portal", plans + card + (back ? `<p><a href="${escaped(back)}">Return</a></p>` : ""));
  }
  const chosen = running.find((each) => each.id === form.get("subscription"));
  if (form.has("decline")) declineSavedCards(store, customer);
  else if (form.has("card")) replaceCard(store, customer);
  else if (!chosen) throw new Refusal(400, "This customer has no such running subscription.");
  else if (form.has("cancel")) cancelAtPeriodEnd(store, chosen);
  else if (form.has("resume")) resume(store, chosen);
  else switchPlan(store, chosen, priceIn(store, form.get("price") ?? ""));
  return { redirect: `${back ?? session.url}` };
}

function planForm({ prices }: Store, { id, items, status, currency, cancel_at }: Subscription): string {
  const current = items.data[0]?.price.id;
  const others = [...prices.values()].filter(
    (price) => price.recurring && price.id !== current && currency in price.currency_options,
  );
  return formOf(
    `<input type="hidden" name="subscription" value="${id}">`,
    `<p>${escaped(current)}: ${status}${cancel_at ? ", and ends with its period" : ""}</p>`,
    ...others.map((price) => button(`Switch to ${price.id}`, "price", price.id)),
    cancel_at ? button("Resume plan", "resume") : button("Cancel plan", "cancel"),
  );
}
