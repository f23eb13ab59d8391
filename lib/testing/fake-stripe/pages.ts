import type { Session } from "../stripe-events.js";
import type { Subscription } from "../stripe-subscriptions.js";
import {
  cancelAtPeriodEnd,
  declineSavedCards,
  linesOf,
  paySession,
  runningSubscriptions,
  switchPlan,
} from "./sales.js";
import { objectIn, priceIn, Refusal, type Store } from "./store.js";

export type Page = { readonly html: string } | { readonly redirect: string };

const escaped = (text: unknown): string => `${text}`.replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);

function page(title: string, body: string): Page {
  const head = `<!doctype html><html lang="en"><title>${title}</title>`;
  return { html: `${head}<h1>${title}</h1><p>This is paidonce's fake Stripe. No money moves.</p>${body}</html>` };
}

/** `form` is what the buyer has sent, if they pressed a button. */
export function buyerPage(store: Store, path: string, form: URLSearchParams | undefined): Page {
  const [, place, id = ""] = path.split("/");
  if (place === "checkout") return checkout(store, objectIn(store, "checkout.session", id), form);
  if (place === "portal") return portal(store, id, form);
  throw new Refusal(404, "This is paidonce's fake Stripe. Open the `url` of a Checkout Session or a portal session.");
}

function checkout(store: Store, session: Session, form: URLSearchParams | undefined): Page {
  if (session.status === "expired") return page("Expired", "<p>This Session can no longer be paid.</p>");
  if (form) paySession(store, session);
  if (form || session.status !== "open") {
    if (!session.success_url) return page("Paid", "");
    return { redirect: `${session.success_url}`.replaceAll("{CHECKOUT_SESSION_ID}", session.id) };
  }
  const lines = linesOf(store, store.requests.get(session.id) ?? new URLSearchParams());
  const list = lines.map(([{ id }, quantity]) => `<p>${quantity} × ${escaped(id)}</p>`).join("");
  const label = session.amount_total === 0 ? "Start trial" : "Pay";
  return page("Checkout", `${list}<form method="post"><button>${label}</button></form>`);
}

function portal(store: Store, id: string, form: URLSearchParams | undefined): Page {
  const { customer, return_url: back, url } = objectIn(store, "billing_portal.session", id);
  const running = runningSubscriptions(store).filter((each) => each.customer === customer);
  if (!form) {
    const forms = running.map((each) => planForm(store, each)).join("") || "<p>No subscription is running.</p>";
    return page("Customer portal", forms + (back ? `<p><a href="${escaped(back)}">Return</a></p>` : ""));
  }
  const chosen = running.find((each) => each.id === form.get("subscription"));
  if (!chosen) throw new Refusal(400, "This customer has no such running subscription.");
  if (form.has("cancel")) cancelAtPeriodEnd(store, chosen);
  else if (form.has("decline")) declineSavedCards(store, chosen.customer);
  else switchPlan(store, chosen, priceIn(store, form.get("price") ?? ""));
  return { redirect: `${back ?? url}` };
}

function planForm({ prices }: Store, { id, items, status, cancel_at }: Subscription): string {
  const current = items.data[0]?.price.id;
  const buttons = [...prices.values()]
    .filter((price) => price.recurring && price.id !== current)
    .map((price) => `<button name="price" value="${escaped(price.id)}">Switch to ${escaped(price.id)}</button>`);
  if (!cancel_at) buttons.push('<button name="cancel" value="yes">Cancel plan</button>');
  buttons.push('<button name="decline" value="yes">Make the card fail</button>');
  return `<form method="post"><input type="hidden" name="subscription" value="${id}">
<p>${escaped(current)}: ${status}${cancel_at ? ", and ends with its period" : ""}</p>${buttons.join(" ")}</form>`;
}
