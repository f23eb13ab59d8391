import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { settingsOf } from "../../config/settings.js";
import type { Config } from "../../config/types.js";
import { listen } from "../../local/loopback.js";
import { styled } from "../../local/terminal.js";
import { FAKE_KEY, type Listening, startFakeStripe } from "../../testing/fake-stripe/server.js";
import { onClock } from "../../testing/time.js";
import { consoleLink } from "../child.js";
import { invocation } from "../hints.js";
import { note, print } from "../output.js";
import { CATALOG, playHistory } from "./history.js";
import { type Running, withStage } from "./stage.js";

const ATTEMPTS_PER_NOTIFICATION = 2;
const PATIENCE_MS = 30_000;

/** As a module's text, since it has a handler. */
function configFor(url: string): string {
  const config: Config = {
    catalog: CATALOG,
    eventRetentionDays: 120,
    retryDelaysSeconds: [0, 0],
    outboxRetryDelaysSeconds: Array(ATTEMPTS_PER_NOTIFICATION - 1).fill(0),
    notify: { shop: { url: `${url}/notifications` } },
  };
  return `class LicenceError extends Error { name = "LicenceError"; }
async function checkLicences({ data }) {
  if (!data.entitlements.includes("handbook") || (await fetch("${url}/licences")).ok) return;
  throw new LicenceError("The licence server does not answer.");
}
export default { ...${JSON.stringify(config)}, handlers: { "purchase.paid": checkLicences } };`;
}

/** Plays the shop's history, and leaves its runner and its console up until `stop`. */
export async function openShop(stop: AbortSignal): Promise<void> {
  let isDown = false;
  const refusals = new Map<unknown, number>();
  const server = createServer(({ headers: { "webhook-id": id } }, response) => {
    if (isDown && id) refusals.set(id, (refusals.get(id) ?? 0) + 1);
    response.writeHead(isDown ? 503 : 200).end();
  });
  const shop = await listen(server);
  let [runner, isLosing]: [Running | undefined, boolean] = [undefined, false];
  const deployment: Listening = {
    now: () => runner?.now() ?? new Date(),
    deliver: async (event) => (isLosing && !event.type.startsWith("customer.subscription.")) || runner?.deliver(event),
  };
  const report = (error: unknown): unknown => stop.aborted || note(String(error));
  const stripe = await startFakeStripe(settingsOf({ catalog: CATALOG }).catalog, deployment, 0, report);
  try {
    await withStage(configFor(shop.url), stop, async (start) => {
      const started = await start({ STRIPE_API_KEY: FAKE_KEY, STRIPE_API_BASE: stripe.url });
      runner = started;
      const loseInvoices = (isOn: boolean): unknown => (isLosing = isOn);
      const beginOutage = (): unknown => (isDown = true);
      await onClock(started.now, () => playHistory(started, { stripe, loseInvoices, beginOutage }));
      const hasGivenUp = (): boolean => [...refusals.values()].includes(ATTEMPTS_PER_NOTIFICATION);
      for (const deadline = Date.now() + PATIENCE_MS; !hasGivenUp() && Date.now() < deadline; ) await sleep(50);
      isDown = false;
      print(
        "",
        "Open the console:",
        `  ${styled("cyan", await consoleLink(runner.child))}`,
        "",
        "The shop has just had an outage, and one buyer has paid without an account. The overview lists what to fix.",
        "Search for user_1 to see an account, or for user_9, whose last invoice never arrived.",
        `Books has refunds of earlier months' sales, and compares with a fake Stripe at ${stripe.url}.`,
        "",
        "The command line works on it too, in another terminal:",
        `  ${styled("cyan", invocation("show user_9", { local: true, port: started.port }))}`,
        "",
        "Ctrl-C ends the demo, and throws its data away.",
      );
      if (!stop.aborted) await Promise.race([once(stop, "abort"), runner.child.exited]);
      if (!stop.aborted) throw new Error(`Its runner ended. It printed:\n${runner.child.output()}`);
    });
  } finally {
    await Promise.all([shop.close(), stripe.close()]);
  }
}
