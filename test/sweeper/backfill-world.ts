import { pinDeployment } from "../../lib/aws/deployment.js";
import { MINUTE_MS, sale } from "../inbox/sale.js";
import { startEventList } from "./backfill-stripe.js";

export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

/** A deployment with an API key, installed at `world.installedAt`. Its clock moves only when it is advanced. */
export async function installed(newWorld, config) {
  const list = await startEventList();
  const world = await newWorld({ stripeBase: list.url, config });
  const installedAt = Math.floor(Date.now() / 1000) * 1000;
  let now = installedAt;
  world.app.now = () => now;
  await pinDeployment(world.table, world.app.settings, installedAt);
  const secondsAt = (ms) => (installedAt + ms) / 1000;
  return Object.assign(world, {
    list,
    installedAt,
    secondsAt,
    advance(ms) {
      now += ms;
    },
    /** A sale that Stripe lists, made this long after the installation. */
    listed(ms, fields) {
      const event = sale({}, { created: secondsAt(ms), ...fields });
      list.events.push(event);
      return event;
    },
    total: (metric) => world.metrics.reduce((sum, values) => sum + (values[metric] ?? 0), 0),
  });
}
