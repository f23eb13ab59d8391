import { type StripeEvent, stripeId } from "../lib/testing/stripe-events.js";

/** The thin event of the same change, which names its object and does not hold it. */
export function thinEvent({ type, created, livemode, data }: StripeEvent, fields: object = {}) {
  const { id, object } = data.object;
  return {
    id: stripeId("evt_test"),
    object: "v2.core.event",
    type: `v1.${type}`,
    created: new Date(created * 1000).toISOString(),
    livemode,
    related_object: { id, type: object, url: `/v1/${object.replace(".", "/")}s/${id}` },
    ...fields,
  };
}
