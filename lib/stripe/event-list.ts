import type Stripe from "stripe";
import { NOTICE_TYPES } from "../config/notices.js";
import type { CallStripe } from "./client.js";
import { listed } from "./paging.js";

/** What an endpoint should send. Other types do no harm: they are read if their object is known, and else ignored. */
export const EVENT_TYPES = [
  "checkout.session.completed",
  "checkout.session.async_payment_succeeded",
  "checkout.session.async_payment_failed",
  "checkout.session.expired",
  "payment_intent.succeeded",
  "payment_intent.processing",
  "payment_intent.payment_failed",
  "payment_intent.canceled",
  "charge.refunded",
  "charge.refund.updated",
  "refund.created",
  "refund.updated",
  "refund.failed",
  "charge.dispute.created",
  "charge.dispute.updated",
  "charge.dispute.closed",
  "invoice.paid",
  "invoice.payment_failed",
  "invoice.voided",
  "invoice_payment.paid",
  "credit_note.created",
  "credit_note.voided",
  "customer.subscription.created",
  "customer.subscription.updated",
  "customer.subscription.deleted",
  "subscription_schedule.created",
  "subscription_schedule.updated",
  "subscription_schedule.released",
] as const satisfies readonly Stripe.Event["type"][];

/** How far back Stripe's list reaches. */
export const LISTED_DAYS = 30;
const TYPES_PER_CALL = 20;

export interface EventFilter {
  /** Both ends are included. */
  readonly fromSeconds: number;
  readonly toSeconds: number;
  readonly types: readonly string[];
  readonly undeliveredOnly?: boolean;
}

export interface ListedEvent {
  /** Unchecked. */
  readonly body: unknown;
  readonly id: string | undefined;
  /** Nothing after it in the list is newer. An event with no usable time has its predecessor's. */
  readonly atSeconds: number;
}

/** The types that billing needs, and those of `handled` that Stripe's list can hold. */
export function eventTypesWith(handled: Iterable<string> = []): string[] {
  const isListed = (type: string): boolean => !type.startsWith("v2.") && !NOTICE_TYPES.some((ours) => ours === type);
  return [...new Set([...EVENT_TYPES, ...[...handled].filter(isListed)])];
}

async function* listOne(call: CallStripe, filter: EventFilter): AsyncGenerator<ListedEvent, undefined> {
  const params = {
    created: { gte: filter.fromSeconds, lte: filter.toSeconds },
    types: [...filter.types],
    delivery_success: filter.undeliveredOnly ? false : undefined,
  };
  let atSeconds = filter.toSeconds;
  for await (const body of listed(call, "events", (stripe, page) => stripe.events.list({ ...params, ...page }))) {
    if (Number.isInteger(body?.created) && body.created >= filter.fromSeconds) {
      atSeconds = Math.min(atSeconds, body.created);
    }
    yield { body, id: typeof body?.id === "string" && body.id !== "" ? body.id : undefined, atSeconds };
  }
}

/** Newest first, however many calls the types take, so that one time says how far a reader has come. */
export async function* listEvents(call: CallStripe, filter: EventFilter): AsyncGenerator<ListedEvent> {
  const unlisted = [...new Set(filter.types)];
  const lists: { rest: AsyncGenerator<ListedEvent, undefined>; head: ListedEvent | undefined }[] = [];
  while (unlisted.length > 0) {
    const rest = listOne(call, { ...filter, types: unlisted.splice(0, TYPES_PER_CALL) });
    lists.push({ rest, head: (await rest.next()).value });
  }
  for (;;) {
    const [newest] = lists.sort((one, other) => (other.head?.atSeconds ?? -1) - (one.head?.atSeconds ?? -1));
    if (!newest?.head) return;
    yield newest.head;
    newest.head = (await newest.rest.next()).value;
  }
}
