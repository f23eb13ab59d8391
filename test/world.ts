import { inflateRawSync } from "node:zlib";
import { afterAll, beforeAll } from "vitest";
import { settingsOf } from "../lib/config/settings.js";
import { readEvent } from "../lib/inbox/event-item.js";
import { readAccount } from "../lib/ledger/accounts.js";
import { readEntries } from "../lib/ledger/entries.js";
import { connectStripe } from "../lib/stripe/client.js";
import { allItems, createSandbox } from "../lib/testing/sandbox.js";
import { startQuickEngines } from "./quick-engines.js";

export { httpRequest, SANDBOX_SECRET as SECRET, SANDBOX_TOKEN as TOKEN } from "../lib/testing/sandbox.js";

export const CATALOG = {
  "pack-100": { prices: ["price_pack"], credits: { points: 100 } },
  ebook: { entitlements: ["ebook"] },
  pro: { prices: ["price_pro"], credits: { points: 500 }, entitlements: ["pro"] },
  team: { prices: ["price_team"], credits: { points: 2000 }, entitlements: ["pro", "team"] },
};

/**
 * Starts the engines for a test file. The function that it returns makes a sandbox (lib/testing/sandbox.ts), on which the
 * test runs each step of the pipeline by hand. A test may replace any part of `app`, or make its clients fail.
 */
export function useWorlds() {
  let engines;
  beforeAll(async () => {
    engines = await startQuickEngines();
  });
  afterAll(() => engines.close());
  return (options) => newWorld(engines, options);
}

async function newWorld(engines, { config, stripeBase, stripeKey = "rk_test_tests" } = {}) {
  const settingsWith = (more) => settingsOf({ catalog: CATALOG, retryDelaysSeconds: [0, 0], ...config, ...more });
  const world = await createSandbox(engines, settingsWith());
  const { app, table } = world;
  for (const { client } of [app.table, app.queue, app.outboxQueue]) engines.shortcut(client);
  const options = { mode: app.settings.mode, callsPerSecond: 1000, base: stripeBase };
  const stripe = stripeBase && connectStripe(stripeKey, options);
  let aheadMs = 0;
  Object.assign(app, { now: () => Date.now() + aheadMs, stripe: async () => stripe });

  return Object.assign(world, {
    /** Moves the functions' clock. The queue keeps real time. */
    advance(ms) {
      aheadMs += ms;
    },
    /** A deploy with these changes to the configuration. */
    reconfigure(more) {
      app.settings = settingsWith(more);
    },
    /** Delivers each event and lets the queue empty before the next. */
    async play(...list) {
      for (const event of list.flat()) {
        const { status, body } = await world.deliver(event);
        if (status !== 200) throw new Error(`${event.type} got ${status}: ${JSON.stringify(body)}`);
        await world.drain();
      }
    },
    row: (event) => readEvent(table, event.id),
    account: (id) => readAccount(table, id, app.now(), app.settings),
    /** Oldest first. */
    entries: async (id) => (await readEntries(table, id, 1000)).entries.toReversed(),
    /** The stored items whose partition key starts with `prefix`, such as `key#` for the business keys. */
    items: async (prefix = "") => (await allItems(table)).filter(({ pk }) => pk.startsWith(prefix)).map(asText),
  });
}

/** A record that is stored compressed would hide its values from a test that searches for them. */
function asText(item) {
  const isPacked = "version" in item && item.data instanceof Uint8Array;
  return isPacked ? { ...item, data: inflateRawSync(item.data).toString() } : item;
}
