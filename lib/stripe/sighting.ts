import * as v from "valibot";
import type { PaidTime, Witness } from "../billing/facts.js";
import { type Observed, RANK, type Stamped } from "../billing/merge.js";
import type { Settings } from "../config/types.js";
import { label, UnreadableObjectError } from "./objects.js";

/** When and how an object was seen. */
export interface Sighting {
  readonly keys: Settings["metadataKeys"];
  readonly atSeconds: number;
  /** Absent for a plain read from Stripe. */
  readonly event?: { readonly id: string; readonly type: string };
  /** The object is not the event's own, and shows how things stood at some later time. */
  readonly isReadLater?: boolean;
  /** The event's `previous_attributes`. */
  readonly previous?: unknown;
}

/** These also come when a bank debit starts or a hold is placed, days before the money. */
const MAY_ANNOUNCE_PAYMENT = new Set(["checkout.session.completed", "charge.succeeded"]);
const ANNOUNCES_PAYMENT = new Set([
  "checkout.session.async_payment_succeeded",
  "payment_intent.succeeded",
  "charge.captured",
  "invoice.paid",
  "invoice.payment_succeeded",
]);

/** Any other sighting may be months after the payment, so only the object's own creation says anything. */
export function paidTime({ event, atSeconds, isReadLater }: Sighting, createdSeconds: number | undefined): PaidTime {
  const type = event?.type ?? "";
  if (MAY_ANNOUNCE_PAYMENT.has(type)) return isReadLater ? { afterSeconds: atSeconds } : { bySeconds: atSeconds };
  return ANNOUNCES_PAYMENT.has(type) ? { bySeconds: atSeconds } : { afterSeconds: createdSeconds ?? atSeconds };
}

/** Within one second, what the paid object says is the later word. */
export function stamped<Value>(
  { atSeconds }: Sighting,
  value: Value | undefined,
  paid = false,
): Stamped<Value> | undefined {
  return value === undefined || value === "" ? undefined : { value, stamp: atSeconds * 2 + Number(paid) };
}

export function customerOf(
  sighting: Sighting,
  { customer, customer_account }: { readonly customer?: string; readonly customer_account?: string },
  paid = false,
): Stamped<string> | undefined {
  return stamped(sighting, customer ?? customer_account, paid);
}

export function observed<Value>(
  { event, atSeconds }: Sighting,
  value: Value,
  stage?: "opening" | "final",
): Observed<Value> {
  if (!event) return { value, atSeconds, rank: RANK.readFromStripe, eventId: "" };
  const rank = RANK[stage ?? (event.type.endsWith(".created") ? "opening" : "ordinary")];
  return { value, atSeconds, rank, eventId: event.id };
}

/** Stripe's own limit. */
const MAX_VALUE_LENGTH = 500;

type Metadata = Readonly<Record<string, unknown>> | undefined;

/** Stripe stores metadata as text. A number can only come from a fixture, and means the same. */
export function metadataValue(metadata: Metadata, key: string): string | undefined {
  const value = metadata?.[key];
  if (typeof value === "string" && !v.is(label, value)) {
    throw new UnreadableObjectError(`The object's \`metadata.${key}\` is missing or malformed.`);
  }
  return (typeof value === "string" || typeof value === "number") && value !== "" ? `${value}` : undefined;
}

/** Ids are kept exactly as written. A `sku` is ours to match, so the space around it is dropped. */
export function witnessOf(
  sighting: Sighting,
  metadata: Metadata,
  paid: boolean,
  reference?: string,
): Witness | undefined {
  const { keys } = sighting;
  const sku = metadataValue(metadata, keys.sku)?.trim();
  const forwarded = (keys.forwarded ?? []).flatMap((key) => {
    const value = metadata?.[key];
    return typeof value === "string" && value !== "" ? [[key, [...value].slice(0, MAX_VALUE_LENGTH).join("")]] : [];
  });
  const witness = {
    product: stamped(sighting, sku ? { sku, quantity: metadataValue(metadata, keys.quantity) } : undefined, paid),
    account: stamped(sighting, metadataValue(metadata, keys.account), paid),
    order: stamped(sighting, metadataValue(metadata, keys.order), paid),
    reference: stamped(sighting, reference, paid),
    metadata: stamped(sighting, forwarded.length > 0 ? Object.fromEntries(forwarded) : undefined, paid),
  };
  return Object.values(witness).some(Boolean) ? witness : undefined;
}
