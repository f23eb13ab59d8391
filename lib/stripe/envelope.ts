import * as v from "valibot";
import { text, wholeNumber } from "../config/checks.js";

/** Stripe's deepest objects nest about 10 levels. */
export const MAX_DEPTH = 64;

/** What snapshot and thin events have in common. */
export interface Envelope {
  readonly id: string;
  readonly type: string;
  readonly createdSeconds: number;
  readonly livemode: boolean;
  /** The connected account that it happened in. A thin event has only `context` to say so. */
  readonly account?: string;
  /** Whose it is, as the destination's owner sees it: `acct_1`, or `acct_1/acct_2` for an account connected to that. */
  readonly context?: string;
  readonly objectKind?: string;
  readonly objectId?: string;
  /** Absent until it is read from Stripe, if the event is thin, erased or too large to store. */
  readonly object?: Readonly<Record<string, unknown>>;
  /** The object was read from Stripe, so it may have changed since the event. */
  readonly isReadLater: boolean;
  readonly thin: boolean;
  readonly twinId?: string;
  /** The whole event. */
  readonly body: Readonly<Record<string, unknown>>;
}

export class NotAnEventError extends Error {
  override readonly name = "NotAnEventError";
}

export const stripeId: v.GenericSchema<string> = text(255);
/** No later than a `Date` can hold, or every answer that shows the time would fail. */
export const unixSeconds: v.GenericSchema<number> = wholeNumber(0, 8.64e12);
const maybeId = v.fallback(v.optional(stripeId), undefined);
const anObject = v.custom<Record<string, unknown>>(
  (value) => typeof value === "object" && value !== null && !Array.isArray(value),
);
const common = {
  id: stripeId,
  type: stripeId,
  livemode: v.boolean(),
  // Only in stored events: null if the object was left out, or the object as it was read from Stripe since.
  paidonce_object: v.nullish(anObject),
};

const event = v.variant("object", [
  v.object({
    ...common,
    object: v.literal("event"),
    created: unixSeconds,
    account: v.nullish(v.string()),
    context: maybeId,
    // The oldest pings have no object.
    data: v.nullish(v.object({ object: v.nullish(anObject) })),
  }),
  v.object({
    ...common,
    object: v.literal("v2.core.event"),
    created: v.pipe(v.string(), v.transform(Date.parse), v.minValue(0)),
    context: v.nullish(v.string()),
    snapshot_event: maybeId,
    related_object: v.nullish(v.object({ id: maybeId, type: maybeId })),
  }),
]);

export function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeper(inner, levels - 1));
}

/** Messages name fields and never values, since they are logged. */
export function envelopeOf(body: unknown): Envelope {
  if (!v.is(anObject, body)) throw new NotAnEventError("The body is not a JSON object.");
  if (nestsDeeper(body, MAX_DEPTH)) throw new NotAnEventError(`The body nests more than ${MAX_DEPTH} levels deep.`);
  const { success, output, issues } = v.safeParse(event, body, { abortEarly: true });
  if (!success) {
    throw new NotAnEventError(
      `The body is not a Stripe event: its \`${v.getDotPath(issues[0])}\` is missing or malformed.`,
    );
  }

  const { id, type, livemode, paidonce_object: replacement } = output;
  const base = { id, type, livemode, body, object: replacement ?? undefined, isReadLater: !!replacement };
  if (output.object === "event") {
    const object = output.data?.object ?? {};
    return {
      ...base,
      ...(replacement === undefined && { object }),
      thin: false,
      createdSeconds: output.created,
      account: output.account || undefined,
      context: output.context,
      objectKind: v.parse(maybeId, object.object),
      objectId: v.parse(maybeId, object.id),
    };
  }
  return {
    ...base,
    thin: true,
    createdSeconds: Math.floor(output.created / 1000),
    context: output.context || undefined,
    objectKind: output.related_object?.type,
    objectId: output.related_object?.id,
    twinId: output.snapshot_event,
  };
}

export function parseEnvelope(bytes: Uint8Array): Envelope {
  try {
    return envelopeOf(JSON.parse(new TextDecoder().decode(bytes)));
  } catch (error) {
    // The parser's message quotes the body.
    throw error instanceof SyntaxError ? new NotAnEventError("The body is not JSON.") : error;
  }
}

export function withObject({ body }: Envelope, object: object): Envelope {
  return envelopeOf({ ...body, paidonce_object: object });
}

/** Ids alone: enough to read the object again, and nothing personal. */
export function withoutObject({ body, thin, objectId, objectKind }: Envelope): Envelope {
  const { id, object, type, livemode, created, account, context, snapshot_event, related_object } = body;
  const kept = { id, object, type, livemode, created, account, context, snapshot_event, related_object };
  const data = thin ? undefined : { object: { id: objectId, object: objectKind } };
  return envelopeOf({ ...kept, data, paidonce_object: null });
}

/**
 * A connected account's event has an `account`, or a path for its context. An organization's destination gives every
 * event a context, and a platform's own gives one to connected accounts' thin events. Only our id tells those from ours.
 */
export function originOf({ account, context }: Envelope): "own" | "connected" | { readonly account: string } {
  if (account !== undefined || context?.includes("/")) return "connected";
  return context === undefined ? "own" : { account: context };
}

/** The type that a snapshot event of the same change has. */
export function snapshotType({ thin, type }: Envelope): string {
  return thin ? type.replace(/^v1\./, "") : type;
}
