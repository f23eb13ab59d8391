import { sweep } from "../../lib/sweeper/stalled-events.js";
import { startStripeApi } from "../stripe-api.js";

const HOUR_MS = 3_600_000;

/** A deployment with a key, and a Stripe that holds these objects. */
export async function worldWithKey(newWorld, held = [], options = {}) {
  const api = await startStripeApi();
  api.holds(held);
  const world = await newWorld({ stripeBase: api.url, ...options });
  return {
    api,
    world,
    points: async () => (await world.account("ann")).balances.points,
    status: async () => (await world.account("ann")).subscriptions[0]?.status,
    async sweepLater() {
      world.advance(2 * HOUR_MS);
      await sweep(world.app);
      await world.drain();
    },
  };
}
