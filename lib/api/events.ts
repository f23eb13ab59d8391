import type { WaitingFor } from "../billing/records.js";
import { type EventItem, readEvent } from "../inbox/event-item.js";
import type { EventView } from "./answers.js";
import { found, iso, isoOrNull, type Route, route } from "./route.js";

const ADVICE: Readonly<Record<WaitingFor, string>> = {
  // Not "edit its metadata": Stripe sends no event when a payment's or a Session's is changed.
  account: "Nothing says whose this is. Link its Stripe customer to an account, or run `paidonce assign`.",
  sku: "The catalog has no product with its sku. Add the product and deploy.",
  quantity: "Its quantity is not a positive whole number, or is too large. Give the right one with `paidonce assign`.",
  interval:
    "It has a proration, and no event has shown that price's billing interval yet. Send the subscription's events, or let the API key read prices.",
  payment:
    "It is an invoice of no subscription, and its payment is not known yet. Send `invoice_payment.paid`, or store an API key.",
  api_key:
    "It is thin, too large, cut off, or from an organization's destination, so Stripe must be asked. Store an API key.",
};

export function eventView(event: EventItem): EventView {
  const { id, type, state, deliveries, processedAt } = event;
  const failure = event.failures?.at(-1);
  const waitingFor = state === "waiting" ? event.waitingFor : undefined;
  return {
    id,
    type,
    objectId: event.objectId ?? null,
    state,
    outcome: event.outcome ?? null,
    deliveries,
    attempts: state === "dead" ? (event.deadAfter ?? 0) : event.attempts,
    account: event.account ?? null,
    orderId: event.orderId ?? null,
    waitingFor: waitingFor ?? null,
    advice: waitingFor ? ADVICE[waitingFor] : null,
    lastError: failure
      ? { class: failure.errorClass, message: failure.errorMessage, detail: failure.errorDetail, at: iso(failure.at) }
      : null,
    receivedAt: iso(event.receivedAt),
    processedAt: isoOrNull(processedAt),
  };
}

export const EVENT_ROUTES: readonly Route[] = [
  route("GET", "/v1/events/{id}", {
    name: "getEvent",
    summary: "Read what became of a Stripe event",
    answer: "EventView",
    errors: ["not_found"],
    async handle({ table }, { params }) {
      const event = await readEvent(table, params.id);
      return eventView(found(event, "No event with this id is stored. It has not arrived, or it has expired."));
    },
  }),
];
